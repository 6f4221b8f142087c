"""The routes. Each one hands its request to the API, the workspace or the queue."""

import json
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.routing import Route

from hamfit.api.model_controls import model_file_text
from hamfit.core.errors import HamfitError
from hamfit.web.catalogue import RECIPES, Refusal, catalogue
from hamfit.web.forms import Form, Task
from hamfit.web.runs import Runs
from hamfit.web.workspace import Missing, TooLarge, Workspace

MAX_FORM_BYTES = 100_000
STATIC = Path(__file__).with_name("static")
# Python would ask the system's registry, which on some Windows machines calls a script plain text.
TYPES = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".css": "text/css",
    ".json": "application/json",
    ".csv": "text/csv",
    ".png": "image/png",
}


def create_app(workspace: Workspace, runs: Runs, restart: str) -> Starlette:
    """`restart` is the command that brings this server back."""

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        yield
        runs.pool.close()

    def example(verb: str) -> str:
        if not hasattr(RECIPES.get(verb), "example"):
            raise Missing("There is no such example.")
        return workspace.copy_in(RECIPES[verb].example)

    def contents(body: dict[str, Any]) -> dict[str, Any]:
        reference = str(body.get("reference"))
        names = [file.name for file in workspace.files(reference)]
        name = names[0] if len(names) == 1 else workspace.folder(reference).name
        return {"name": name, "files": names}

    def show(body: dict[str, Any]) -> dict[str, Any]:
        shown = Task(Form.from_json(body), workspace).preview()
        runs.pool.prepare()
        return shown

    def start(body: dict[str, Any]) -> str:
        task = Task(Form.from_json(body), workspace)
        task.check()
        return runs.start(task)

    async def add_file(request: Request) -> Response:
        upload, name = f"uploads/{request.path_params['id']}", request.query_params.get("name", "")
        size = int(request.headers.get("content-length", 0))
        file = await workspace.receive(upload, name, size, request.stream())
        return _json(f"{upload}/{file.name}")

    def result_file(request: Request) -> Response:
        return _file(workspace.file("results/{id}/{name}".format(**request.path_params)))

    def archive(request: Request) -> Response:
        return Response(workspace.archive(request.path_params["id"]), media_type="application/zip")

    def refuse(request: Request, error: Exception) -> Response:
        status = 404 if isinstance(error, Missing) else 413 if isinstance(error, TooLarge) else 400
        message = workspace.plain(str(error))
        if request.method == "GET":
            return PlainTextResponse(message, status)
        details = error.details if isinstance(error, Refusal) else {}
        return _json({"message": message, **details}, status)

    routes = [
        Route("/catalogue", lambda _: _json(catalogue() | {"restart": restart})),
        _post("/uploads", lambda body: workspace.new_upload(str(body.get("name", "")))),
        Route("/uploads/{id}", add_file, methods=["PUT"]),
        _post("/examples/{verb}", lambda _, verb: example(verb)),
        _post("/contents", contents),
        _post("/preview", show),
        _post("/model/read", lambda body: workspace.model_controls(str(body.get("reference")))),
        _post("/model/write", lambda body: model_file_text(Form.from_json(body).model)),
        Route("/results", lambda _: _json(runs.records())),
        _post("/results", start),
        _post("/results/{id}/cancel", lambda _, id: runs.cancel(id)),
        _post("/results/{id}/rename", lambda body, id: runs.rename(id, str(body.get("name", "")))),
        _post("/results/{id}/delete", lambda _, id: runs.delete(id)),
        Route("/results/{id}.zip", archive),
        Route("/results/{id}/{name}", result_file),
        Route("/", _static),
        Route("/{name}", _static),
    ]
    return Starlette(
        routes=routes,
        exception_handlers=dict.fromkeys([HamfitError, OSError, ClientDisconnect], refuse),
        lifespan=lifespan,
    )


def _post(path: str, answer: Callable[..., Any]) -> Route:
    """A route from a JSON object and the path's parameters to JSON."""

    async def endpoint(request: Request) -> Response:
        return _json(await run_in_threadpool(answer, await _body(request), **request.path_params))

    return Route(path, endpoint, methods=["POST"])


def _static(request: Request) -> Response:
    name = request.path_params.get("name", "index.html")
    for file in STATIC.iterdir():
        if file.name == name:
            return _file(file)
    raise Missing("There is no such page.")


def _file(path: Path) -> Response:
    return FileResponse(path, media_type=TYPES.get(path.suffix, "application/octet-stream"))


def _json(content: Any, status: int = 200) -> Response:
    return Response(json.dumps(content), status, media_type="application/json")


async def _body(request: Request) -> dict[str, Any]:
    text = b""
    async for chunk in request.stream():
        text += chunk
        if len(text) > MAX_FORM_BYTES:
            raise TooLarge("The request is too large.")
    try:
        body = json.loads(text or "{}")
    except (ValueError, RecursionError):
        body = None
    if not isinstance(body, dict):
        raise HamfitError("The request must be a JSON object.")
    return body
