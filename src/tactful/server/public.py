"""What needs no credentials: the health check, the API reference and the inbox's scripts."""

from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse
from starlette.staticfiles import StaticFiles

from tactful.engine.core import Engine
from tactful.server.api import openapi, reference
from tactful.store import schema

_HERE = Path(__file__).parent
_REFERENCE_POLICY = "default-src 'none'; style-src 'self'; img-src 'self'; base-uri 'none'; frame-ancestors 'none'"
_SCRIPT_HEADERS = {
    "Access-Control-Allow-Origin": "*",  # modules load across origins only with this
    "Cross-Origin-Resource-Policy": "cross-origin",
    "Cache-Control": "no-cache",  # asks each time, so that no page runs a mix of two releases
    "X-Content-Type-Options": "nosniff",
}


def add_public(api: FastAPI, engine: Engine) -> None:
    scripts = StaticFiles(directory=_HERE / "inbox")

    @api.api_route("/healthz", methods=["GET", "HEAD"])
    def healthz() -> Response:
        engine.read(lambda work: schema.is_current(work.tx))
        return JSONResponse({"status": "ok"}, headers={"Cache-Control": "no-store"})

    @api.get("/openapi.json")
    def openapi_json(request: Request) -> Response:
        return JSONResponse(openapi.document() | {"servers": [{"url": request.scope.get("root_path") or "/"}]})

    @api.get("/docs")
    def docs() -> Response:
        return HTMLResponse(reference.page(), headers={"Content-Security-Policy": _REFERENCE_POLICY})

    @api.get("/inbox.js")
    async def inbox_js(request: Request) -> Response:
        return await script(request, "loader.js")

    @api.get("/inbox/{name}")
    async def script(request: Request, name: str) -> Response:
        response = await scripts.get_response(name, request.scope)
        response.headers.update(_SCRIPT_HEADERS)
        return response
