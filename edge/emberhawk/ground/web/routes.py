"""What the server answers. `?job=` chooses a job other than the current one."""

import time
from io import BytesIO
from typing import Annotated, TypeVar

from flask import Flask, Response, abort, jsonify, request, send_file
from pydantic import BaseModel, Field, ValidationError

from emberhawk.ground.exports import FORMATS
from emberhawk.ground.exports.contents import Contents
from emberhawk.ground.job.marking import MarkRequest
from emberhawk.ground.job.reports import FireKey
from emberhawk.ground.station import Station
from emberhawk.ground.tiles import Tiles
from emberhawk.ground.web import views

MAX_JOB_NAME = 80
MAX_NUMBER_BITS = 62  # SQLite holds no larger integer
KEEP = {"Cache-Control": "private, max-age=86400"}

Body = TypeVar("Body", bound=BaseModel)


class JobRequest(BaseModel):
    """A new job. With no name, it is named after its start."""

    name: Annotated[str, Field(max_length=MAX_JOB_NAME)] = ""
    bring: frozenset[str] = frozenset()


class ExportRequest(BaseModel):
    """The keys of the fires to download, in their order."""

    fires: list[str]


def add_routes(app: Flask, station: Station, tiles: Tiles | None) -> None:
    _add_fires(app, station)
    _add_jobs(app, station)
    _add_pictures(app, station)
    _add_exports(app, station, tiles)
    _add_tiles(app, tiles)


def _add_fires(app: Flask, station: Station) -> None:
    @app.get("/api/changes")
    def changes() -> Response:
        run = request.args.get("run", "")
        version = request.args.get("version", 0, type=int)
        return Response(station.feed(_job_id()).changes(run, version), mimetype="application/json")

    @app.post("/api/marks")
    def mark() -> Response:
        station.mark(_job_id(), _body(MarkRequest))
        return Response(status=204)

    @app.get("/api/heat-sources")
    def heat_sources() -> Response:
        return jsonify([views.heat_source_view(mark) for mark in station.heat_sources()])

    @app.post("/api/heat-sources/<mark_id>/forget")
    def forget_heat_source(mark_id: str) -> Response:
        station.forget_heat_source(mark_id)
        return Response(status=204)


def _add_jobs(app: Flask, station: Station) -> None:
    @app.get("/api/jobs")
    def jobs() -> Response:
        current = station.job(None).row.id
        summaries = station.folder.database.summaries()
        listed = (each for each in summaries if each.job.id == current or not each.is_empty)
        folder = str(station.folder.database.path.parent)
        return jsonify({"folder": folder, "jobs": [views.job_view(each) for each in listed]})

    @app.post("/api/jobs")
    def start_job() -> Response:
        asked = _body(JobRequest)
        station.start_job(asked.name, asked.bring)
        return Response(status=204)

    @app.post("/api/jobs/<int:job_id>/continue")
    def continue_job(job_id: int) -> Response:
        station.continue_job(job_id)
        return Response(status=204)


def _add_pictures(app: Flask, station: Station) -> None:
    @app.get("/api/pictures")
    def pictures() -> Response:
        place = station.place(_job_id(), _fire_key())
        return jsonify([views.evidence_view(each) for each in station.pictures(place)])

    @app.get("/api/picture")
    def picture() -> Response:
        jpegs = {p.message.camera: p.message.jpeg for p in station.report_pictures(_fire_key())}
        jpeg = jpegs.get(request.args["camera"]) or abort(404)
        return Response(jpeg, mimetype="image/jpeg", headers=KEEP)

    @app.get("/api/previews")
    def previews() -> Response:
        return jsonify([views.preview_view(p) for p in station.previews(request.args["aircraft"])])


def _add_exports(app: Flask, station: Station, tiles: Tiles | None) -> None:
    @app.route("/export/<name>", methods=["GET", "POST"])
    def export(name: str) -> Response:
        stem, dot, suffix = name.partition(".")
        form = FORMATS.get(dot + suffix)
        if form is None or stem != form.stem:
            abort(404)
        chosen = _body(ExportRequest).fires if request.method == "POST" else None
        title = station.job(_job_id()).row.name
        situation = station.situation(_job_id())
        contents = Contents.of(situation, station.pictures, title, chosen, tiles)
        saved_as = time.strftime(f"{stem}-%Y%m%d-%H%MZ.{suffix}", time.gmtime(contents.made))
        file = BytesIO(form.write(contents))
        return send_file(file, form.media, as_attachment=True, download_name=saved_as)


def _add_tiles(app: Flask, tiles: Tiles | None) -> None:
    @app.get("/api/tiles")
    def layer() -> Response:
        return jsonify(tiles and tiles.view())

    @app.get("/tiles/<int:zoom>/<int:x>/<int:y>")
    def tile(zoom: int, x: int, y: int) -> Response:
        found = tiles.read(zoom, x, y) if tiles else None
        return Response(found.picture, mimetype=found.media) if found else Response(status=204)


def _job_id() -> int | None:
    return request.args.get("job", type=int)


def _fire_key() -> FireKey:
    number = request.args.get("id", -1, type=int)
    if number.bit_length() > MAX_NUMBER_BITS:
        abort(404)
    return FireKey(request.args["vehicle"], request.args["incident"], number)


def _body(kind: type[Body]) -> Body:
    if not request.is_json:
        abort(415, "Expected JSON.")
    try:
        return kind.model_validate_json(request.data)
    except ValidationError as error:
        first = error.errors()[0]
        abort(400, ": ".join(map(str, [*first["loc"], first["msg"]])))
