"""The web application's door: who may come in, and what the browser may do with the answer."""

from typing import Any
from urllib.parse import urlsplit

from flask import Flask, Response, abort, g, jsonify, render_template, request
from sqlalchemy.exc import DatabaseError
from werkzeug.exceptions import HTTPException

from ..errors import EigenlabError
from ..files import MB
from . import team
from .routes import routes
from .snapshot import OpenAssignment

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",  # the address holds the token
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_NO_LINK = "This link does not work: it is incomplete, or was revoked. Ask the instructor for one."


def create_app(opened: OpenAssignment) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = 8 * MB
    app.register_blueprint(routes)

    @app.before_request
    def admit() -> None:
        (request.view_args or {}).pop("token", None)
        g.opened, g.db = opened, opened.engine.connect()  # for reading, which holds no lock
        g.marker = team.marker_with(g.db, opened.name, request.path.split("/")[1])
        if not g.marker:
            abort(403, _NO_LINK)
        if _is_cross_site():
            abort(403, "Requests from other sites are refused.")
        if request.method == "POST" and not isinstance(request.json, dict):
            abort(400)

    @app.after_request
    def restrict(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    app.teardown_request(lambda _: g.db.close() if "db" in g else None)
    app.register_error_handler(HTTPException, lambda error: _failure(error.description, error.code))
    app.register_error_handler(EigenlabError, lambda error: _failure(error, 422))
    app.register_error_handler(
        DatabaseError, lambda error: _failure(f"The gradebook cannot be used: {error.orig}.", 503)
    )
    return app


def _is_cross_site() -> bool:
    """A link in an email may open the page. Nothing else may come from elsewhere."""
    headers = request.headers
    if request.endpoint == "marking.page" and headers.get("Sec-Fetch-Dest") == "document":
        return False
    # A proxy may change Host, so the browser's own word comes first, where it gives one.
    if site := headers.get("Sec-Fetch-Site"):
        return site not in ("same-origin", "none")
    return "Origin" in headers and urlsplit(headers["Origin"]).netloc != request.host


def _failure(message: Any, status: int) -> tuple[Response | str, int]:
    if "text/html" in request.headers.get("Accept", ""):
        return render_template("failure.html", message=str(message)), status
    return jsonify(error=str(message)), status
