"""The pages that the server renders: for recipients, for operators and for Prometheus."""

from pathlib import Path

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.staticfiles import StaticFiles

from tactful.app.calls import Tactful
from tactful.server.pages import acknowledge, language, preferences, unsubscribe
from tactful.server.pages.console.routes import OPERATOR_ROUTES
from tactful.server.pages.hosted import dead_link, hosted
from tactful.server.pages.visit import View, endpoint
from tactful.server.problems import problem_response

# These check their own credential, which is the signed token in the path.
_HOSTED: dict[str, View] = {
    "GET /preferences/{token}": hosted(preferences.show),
    "POST /preferences/{token}": hosted(preferences.change),
    "GET /unsubscribe/{token}": hosted(unsubscribe.offer),
    "POST /unsubscribe/{token}": hosted(unsubscribe.confirm),
    "GET /acknowledge/{token}": hosted(acknowledge.offer),
    "POST /acknowledge/{token}": hosted(acknowledge.confirm),
}


def add_pages(api: Starlette, app: Tactful, api_key: str) -> None:
    """Serves the pages from `api`. Every link in them is relative, so they work under any prefix."""

    async def not_found(request: Request, error: Exception) -> Response:
        path = request.scope["path"].removeprefix(request.scope.get("root_path", ""))
        if _is_mangled_link(path):
            return await endpoint(app, api_key, path, hosted(dead_link))(request)
        return problem_response(error)

    language.wordings(app.settings)  # a faulty catalogue stops the start, and not a reader's page
    for route, view in (_HOSTED | OPERATOR_ROUTES).items():
        method, path = route.split()
        api.add_route(path, endpoint(app, api_key, path, view), [method])
    api.mount("/assets", StaticFiles(directory=Path(__file__).with_name("assets")))
    api.add_exception_handler(404, not_found)


def _is_mangled_link(path: str) -> bool:
    """Whether it is a link from a message that was cut before its token, or has text after it."""
    starts = {route.split()[1].removesuffix("{token}") for route in _HOSTED}
    return any(start.startswith(path) or path.startswith(start) for start in starts)
