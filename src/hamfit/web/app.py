"""The routes. Each one hands its request to the API, the workspace or the jobs."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from hamfit.api.preview import preview
from hamfit.core.errors import HamfitError
from hamfit.core.results import Result
from hamfit.web.choices import RECIPES, choices_from
from hamfit.web.guard import LocalOnly
from hamfit.web.jobs import Jobs
from hamfit.web.workspace import Missing, TooLarge, Workspace

MAX_FORM_BYTES = 100_000


def create_app(workspace: Workspace) -> Starlette:
    jobs = Jobs(workspace)

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        jobs.prepare()
        yield
        jobs.close()

    async def new_upload(request: Request) -> Response:
        return _json({"upload": workspace.new_upload((await _form(request)).get("name", ""))})

    async def add_file(request: Request) -> Response:
        upload, name = request.path_params["upload"], request.query_params.get("name", "")
        size = int(request.headers.get("content-length", 0))
        await workspace.receive(upload, name, size, request.stream())
        return _json({})

    def list_files(request: Request) -> Response:
        return _json([file.name for file in workspace.files(request.path_params["upload"])])

    def example(request: Request) -> Response:
        if (recipe := RECIPES.get(request.path_params["verb"])) is None:
            raise Missing("There is no such example.")
        return _json({"upload": workspace.copy_in(recipe.example)})

    async def show(request: Request) -> Response:
        choices = choices_from(await _form(request), workspace)
        data = await run_in_threadpool(choices.analysis.try_read, [choices.path])
        if isinstance(data, Result):
            raise HamfitError(data.message)
        jobs.prepare()
        return _json(await run_in_threadpool(preview, data) | {"name": choices.path.name})

    async def start(request: Request) -> Response:
        choices = choices_from(await _form(request), workspace)
        return _json({"id": jobs.start(choices.analysis, choices.path)})

    async def list_results(request: Request) -> Response:
        entries = await run_in_threadpool(jobs.entries)
        if all(entry["status"] != "running" for entry in entries):
            jobs.prepare()
        return _json(entries)

    def cancel(request: Request) -> Response:
        jobs.cancel(request.path_params["id"])
        return _json({})

    def result_file(request: Request) -> Response:
        identifier, name = request.path_params["id"], request.path_params["name"]
        return FileResponse(workspace.result_file(identifier, name))

    def archive(request: Request) -> Response:
        return Response(workspace.archive(request.path_params["id"]), media_type="application/zip")

    def refuse(request: Request, error: Exception) -> Response:
        status = 404 if isinstance(error, Missing) else 413 if isinstance(error, TooLarge) else 400
        return _json({"message": workspace.plain(str(error))}, status)

    routes = [
        Route("/uploads", new_upload, methods=["POST"]),
        Route("/uploads/{upload}", add_file, methods=["PUT"]),
        Route("/uploads/{upload}", list_files),
        Route("/examples/{verb}", example, methods=["POST"]),
        Route("/preview", show, methods=["POST"]),
        Route("/results", start, methods=["POST"]),
        Route("/results", list_results),
        Route("/results/{id}.zip", archive),
        Route("/results/{id}/cancel", cancel, methods=["POST"]),
        Route("/results/{id}/{name}", result_file),
        Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True)),
    ]
    return Starlette(
        routes=routes,
        middleware=[Middleware(LocalOnly)],
        exception_handlers=dict.fromkeys([HamfitError, OSError, ClientDisconnect], refuse),
        lifespan=lifespan,
    )


def _json(content: Any, status: int = 200) -> Response:
    return Response(json.dumps(content), status, media_type="application/json")


async def _form(request: Request) -> dict[str, str]:
    body = b""
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_FORM_BYTES:
            raise TooLarge("The request is too large.")
    try:
        form = json.loads(body)
    except (ValueError, RecursionError):
        form = None
    if not isinstance(form, dict) or not all(isinstance(text, str) for text in form.values()):
        raise HamfitError("The request must be a JSON object whose values are text.")
    return form
