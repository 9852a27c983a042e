"""Putting the ASGI application together."""

from starlette.applications import Starlette

from tactful.app.awaited import AsyncTactful
from tactful.app.calls import Tactful
from tactful.server.api.backend import Backend
from tactful.server.api.routes import api_routes
from tactful.server.key import api_key
from tactful.server.lifecycle import Lifecycle
from tactful.server.pages import add_pages
from tactful.server.problems import add_problem_handlers
from tactful.server.public import public_routes


def create_app(app: Tactful | AsyncTactful | None = None, *, worker: bool = True) -> Starlette:
    """The API, the live inbox and the pages, to run as they are or to mount under any prefix."""
    app = app.sync if isinstance(app, AsyncTactful) else app or Tactful()
    key = api_key(app.settings.folder).value
    backend = Backend(app, key)
    lifecycle = Lifecycle(app, backend.hub, worker)
    api = Starlette(lifespan=lifecycle.lifespan)
    api.add_middleware(lifecycle.middleware)
    add_problem_handlers(api)
    api.state.backend = backend
    api.router.routes.extend(api_routes(backend))
    api.router.routes.extend(public_routes(app))
    add_pages(api, app, key)
    return api
