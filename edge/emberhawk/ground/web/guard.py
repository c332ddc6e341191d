"""Who may use the page: no other web site, and beyond loopback only those with the token."""

import os
import re
import secrets
from dataclasses import dataclass
from ipaddress import ip_address
from pathlib import Path

from flask import Response, abort, redirect, request
from werkzeug import wrappers

from emberhawk.errors import InputError

TOKEN_FILE = "token"
LEAST_TOKEN = 16
COOKIE_S = 30 * 24 * 3600


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def kept_token(folder: Path) -> str:
    """It is made once, so that a tablet keeps working after a restart."""
    path = folder / TOKEN_FILE
    if not path.exists():
        with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
            file.write(secrets.token_hex(LEAST_TOKEN // 2))
    token = path.read_text("utf-8-sig", "replace").strip()
    if len(token) < LEAST_TOKEN or not (token.isascii() and token.isalnum()):
        raise InputError(f"{path}: expected {LEAST_TOKEN} or more letters and digits; delete it")
    return token


@dataclass(frozen=True)
class Guard:
    """Admits requests, and gives each answer the headers that keep other sites out."""

    token: str | None
    tile_origin: str

    def admit(self) -> wrappers.Response | None:
        origin = request.headers.get("Origin", request.host_url.rstrip("/"))
        site = request.headers.get("Sec-Fetch-Site", "none")
        own = f"{origin}/" == request.host_url and site in ("none", "same-origin")
        if not own and (request.method, request.path) != ("GET", "/"):  # a link may lead here
            abort(403, "Other web sites may not use the ground station.")
        if self.token is None:
            # A site whose name is made to point at this computer would count as our own.
            if not is_loopback(re.sub(r":\d+$", "", request.host)):
                abort(403, "Open this page as 127.0.0.1 or localhost.")
            return None
        return self._check_token(self.token)

    def protect(self, response: Response) -> Response:
        images = f"'self' data: {self.tile_origin}".strip()
        response.headers.update(
            {
                "Content-Security-Policy": f"default-src 'self'; img-src {images}; "
                "base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
                "Cross-Origin-Resource-Policy": "same-origin",
                "Referrer-Policy": "strict-origin",
                "X-Content-Type-Options": "nosniff",
            }
        )
        response.headers.setdefault("Cache-Control", "no-store")
        return response

    def _check_token(self, token: str) -> wrappers.Response | None:
        cookie = f"emberhawk-{request.environ['SERVER_PORT']}"
        bearer = request.headers.get("Authorization", "").removeprefix("Bearer ")
        given = request.args.get("token") or request.cookies.get(cookie) or bearer
        if not secrets.compare_digest(given.encode(), token.encode()):
            abort(403, "The token is missing or has changed. Open the address that was printed.")
        if request.path != "/" or "token" not in request.args:
            return None
        response = redirect("/")  # takes the token out of the address bar
        response.set_cookie(cookie, token, COOKIE_S, httponly=True, samesite="Lax")
        return response
