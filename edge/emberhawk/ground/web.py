"""The page's server."""

import logging
import mimetypes
import socket
import time
from errno import EACCES, EADDRINUSE
from io import BytesIO
from threading import Thread

from flask import Flask, Response, abort, jsonify, request, send_file
from pydantic import BaseModel, Field, ValidationError
from waitress.server import create_server
from werkzeug.exceptions import HTTPException

from emberhawk.errors import InputError
from emberhawk.ground.exports import FORMATS
from emberhawk.ground.guard import Guard, is_loopback, kept_token
from emberhawk.ground.records import Key, Verdict
from emberhawk.ground.station import Station
from emberhawk.ground.tiles import Tiles
from emberhawk.ground.views import preview_view

MAX_NOTE, MAX_BODY_BYTES = 1000, 32_000
THREADS = 24  # each open page keeps one waiting for news
KEEP = {"Cache-Control": "private, max-age=86400"}


class MarkRequest(BaseModel):
    fire: Key
    verdict: Verdict | None
    note: str = Field(max_length=MAX_NOTE)


def serve(station: Station, tiles: Tiles | None, host: str, port: int) -> str:
    """Serves until the process ends. Gives the address to open."""
    token = None if is_loopback(host) else kept_token(station.journal.path.parent)
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (")[0]
        option = "--port" if getattr(error, "errno", None) in (EADDRINUSE, EACCES) else "--host"
        raise InputError(f"{host}, port {port}: {cause}; try another {option}") from None
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    app = create_app(station, tiles, token)
    server = create_server(
        app, sockets=[listener], threads=THREADS, max_request_body_size=MAX_BODY_BYTES
    )
    Thread(target=server.run, daemon=True).start()
    name = socket.gethostname() if host in ("", "0.0.0.0", "::") else host
    address = f"http://{f'[{name}]' if ':' in name else name}:{listener.getsockname()[1]}/"
    return f"{address}?token={token}" if token else address


def create_app(station: Station, tiles: Tiles | None, token: str | None) -> Flask:
    for kind, suffix in (("text/javascript", ".js"), ("text/css", ".css")):
        mimetypes.add_type(kind, suffix)  # Windows' registry may say text/plain
    app = Flask(__name__, static_folder="page", static_url_path="/page")
    guard = Guard(token, tiles.origin if tiles else "")
    app.before_request(guard.admit)
    app.after_request(guard.protect)
    app.register_error_handler(HTTPException, lambda e: _text(e.description, e.code))
    app.register_error_handler(InputError, lambda e: _text(str(e), 503))
    app.add_url_rule("/", "page", lambda: app.send_static_file("index.html"))
    _add_fires(app, station)
    _add_pictures(app, station)
    _add_tiles(app, tiles)
    return app


def _add_fires(app: Flask, station: Station) -> None:
    @app.get("/api/changes")
    def changes() -> Response:
        run, version = request.args.get("run", ""), request.args.get("version", 0, type=int)
        return Response(station.feed.changes(run, version), mimetype="application/json")

    @app.post("/api/marks")
    def mark() -> Response:
        if not request.is_json:
            abort(415, "Expected JSON.")
        try:
            asked = MarkRequest.model_validate_json(request.data)
        except ValidationError as error:
            first = error.errors()[0]
            abort(400, ": ".join(map(str, [*first["loc"], first["msg"]])))
        if not station.mark(asked.fire, asked.verdict, asked.note):
            abort(404, "There is no such fire.")
        return Response(status=204)

    @app.get("/export/<stem>.<suffix>")
    def export(stem: str, suffix: str) -> Response:
        form = FORMATS.get(f".{suffix}")
        if form is None or stem != form.stem:
            abort(404)
        name = time.strftime(f"{stem}-%Y%m%d-%H%MZ.{suffix}", time.gmtime())
        file = BytesIO(form.render(station.situation))
        return send_file(file, form.media, as_attachment=True, download_name=name)


def _add_pictures(app: Flask, station: Station) -> None:
    @app.get("/api/picture")
    def picture() -> Response:
        asked = request.args
        key = Key(asked["vehicle"], asked["incident"], asked.get("id", -1, type=int))
        shot = station.shot(key, asked["camera"]) or abort(404)
        return Response(shot.message.jpeg, mimetype="image/jpeg", headers=KEEP)

    @app.get("/api/previews")
    def previews() -> Response:
        return jsonify([preview_view(s) for s in station.previews(request.args["aircraft"])])


def _add_tiles(app: Flask, tiles: Tiles | None) -> None:
    @app.get("/api/tiles")
    def layer() -> Response:
        return jsonify(tiles and tiles.view())

    @app.get("/tiles/<int:zoom>/<int:x>/<int:y>")
    def tile(zoom: int, x: int, y: int) -> Response:
        found = tiles.read(zoom, x, y) if tiles else None
        return Response(found[0], mimetype=found[1]) if found else Response(status=204)


def _text(text: str, status: int) -> Response:
    return Response(text, status, mimetype="text/plain")
