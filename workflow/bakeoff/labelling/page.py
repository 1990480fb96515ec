"""The labelling page's server, on loopback.

Any site that the browser has open can send requests to loopback. So the page's address holds a token, the Host must
be loopback's own name, and a write must come from the page's own origin.
"""

import os
import secrets
import socket
import sys
import webbrowser
from contextlib import suppress
from pathlib import Path
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from bakeoff.core.errors import BakeoffError, explain_os_error
from bakeoff.labelling.labels import Label
from bakeoff.labelling.work import Work, cells_of

_FILES = {
    "": ("page.html", "text/html"),
    "page.js": ("page.js", "text/javascript"),
    "page.css": ("page.css", "text/css"),
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_MOST_BYTES = 1000


def _view(work: Work, at: str | None = None) -> dict[str, Any]:
    """The question of the answer `at`, or else of the first answer without a grade."""
    grades, sample = work.grades, work.sample
    at = at if at in sample.answers else next((name for name in sample.answers if name not in grades), None)
    view = {
        "study": work.study.config.name,
        "rubric": work.rubric,
        "labelled": sample.labelled(grades),
        "goal": work.goal,
        "items": len(sample.items),
        "last": next((name for name in reversed(grades) if name in sample.answers), None),
        "at": at,
    }
    for item in sample.items:
        if current := next((answer for answer in item.answers if answer.id == at), None):
            answers = [
                {"id": answer.id, "messages": answer.messages, "grade": grades.get(answer.id)}
                for answer in item.answers
                if answer.question_id == current.question_id
            ]
            return view | {"question": current.question, "gold": current.gold, "answers": answers}
    return view


async def _grade(work: Work, request: Request) -> Response:
    if request.headers.get("origin") != f"http://{request.headers['host']}":
        return PlainTextResponse("Grades are taken only from the labelling page.", 403)
    length, sent = request.headers.get("content-length", ""), None
    with suppress(ValueError):
        sent = await request.json() if int(length) <= _MOST_BYTES else None
    match sent:
        case {"id": str(name), "grade": True | False | None as grade} if name in work.sample.answers:
            work.save([Label(name, grade, cells_of(work.sample.answers[name]) | {"source": "page"})])
            return JSONResponse(_view(work, name if grade is None else None))
    return PlainTextResponse("That is no grade of an answer of this study.", 400)


def application(work: Work, token: str) -> Starlette:
    async def respond(request: Request) -> Response:
        given, _, name = request.path_params["path"].partition("/")
        local = request.headers.get("host", "").partition(":")[0] in ("127.0.0.1", "localhost")
        if not (local and secrets.compare_digest(given.encode(), token.encode())):
            return PlainTextResponse("Open the address that `bakeoff label` printed when it last started.", 403)
        if request.method == "POST":
            return await _grade(work, request)
        if name == "view":
            return JSONResponse(_view(work, request.query_params.get("at")))
        if name not in _FILES:
            return PlainTextResponse("There is no such page.", 404)
        file, kind = _FILES[name]
        text = (Path(__file__).parent / "static" / file).read_text(encoding="utf-8")
        return Response(text.replace("{{token}}", token), media_type=kind)

    # It runs on the event loop, so that one request's write is whole before the next begins.
    async def endpoint(request: Request) -> Response:
        try:
            response = await respond(request)
        except (BakeoffError, OSError) as error:
            response = PlainTextResponse(explain_os_error(error) or str(error), 500)
        response.headers.update(_HEADERS)
        return response

    return Starlette(routes=[Route("/{path:path}", endpoint, methods=["GET", "POST"])])


def serve(work: Work, port: int) -> None:
    """Until Ctrl-C."""
    try:
        listening = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise BakeoffError(f"--port {port}: {os.strerror(error.errno or 0)}; choose another, or leave it out") from None
    token = secrets.token_urlsafe(16)
    address = f"http://127.0.0.1:{listening.getsockname()[1]}/{token}/"
    config = uvicorn.Config(application(work, token), log_level="error", ws="none", timeout_graceful_shutdown=1)
    with listening, suppress(KeyboardInterrupt):
        print(f"Label at {address}\nEach grade is saved at once. Ctrl-C ends this.", flush=True)
        # Without a display it would start a text browser in this terminal.
        if sys.stdout.isatty() and (sys.platform == "darwin" or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()):
            webbrowser.open(address)
        uvicorn.Server(config).run([listening])
    work.save()
