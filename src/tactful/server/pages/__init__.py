"""The pages that the server renders: for recipients, for operators and for Prometheus."""

from pathlib import Path

from starlette.applications import Starlette
from starlette.staticfiles import StaticFiles

from tactful.app.calls import Tactful
from tactful.server.pages import devices, preferences, unsubscribe
from tactful.server.pages.console.routes import OPERATOR_ROUTES
from tactful.server.pages.visit import View, endpoint

# These check their own credential, which is the signed token in the path.
_SELF_GUARDED: dict[str, View] = {
    "GET /preferences/{token}": preferences.show,
    "POST /preferences/{token}": preferences.save,
    "POST /preferences/{token}/devices": devices.change,
    "GET /unsubscribe/{token}": unsubscribe.offer,
    "POST /unsubscribe/{token}": unsubscribe.confirm,
}


def add_pages(api: Starlette, app: Tactful, api_key: str) -> None:
    """Serves the pages from `api`. Every link in them is relative, so they work under any prefix."""
    for route, view in (_SELF_GUARDED | OPERATOR_ROUTES).items():
        method, path = route.split()
        api.add_route(path, endpoint(app, api_key, path, view), [method])
    api.mount("/assets", StaticFiles(directory=Path(__file__).with_name("assets")))
