"""The pages that the server renders: for recipients, for operators and for Prometheus."""

from pathlib import Path

from starlette.applications import Starlette
from starlette.staticfiles import StaticFiles

from tactful.app.calls import Tactful
from tactful.server.pages import devices, metrics, preferences, unsubscribe
from tactful.server.pages.console import overview, people, records, session, trials
from tactful.server.pages.visit import View, endpoint

# These check their own credential, which is the signed token in the path or the API key.
_SELF_GUARDED: dict[str, View] = {
    "GET /preferences/{token}": preferences.show,
    "POST /preferences/{token}": preferences.save,
    "POST /preferences/{token}/devices": devices.change,
    "GET /unsubscribe/{token}": unsubscribe.offer,
    "POST /unsubscribe/{token}": unsubscribe.confirm,
    "GET /metrics": metrics.scrape,
    "GET /": session.enter,
    "GET /console/": session.enter,
    "GET /console/login": session.enter,
    "POST /console/login": session.sign_in,
}
_CONSOLE: dict[str, View] = {
    "GET /console": overview.show,
    "POST /console/logout": session.sign_out,
    "GET /console/find": records.find,
    "GET /console/events": records.events,
    "GET /console/event": records.event,
    "GET /console/messages": records.messages,
    "GET /console/failed": records.failed,
    "POST /console/failed": records.retry,
    "GET /console/tasks": records.tasks,
    "GET /console/recipients": people.everyone,
    "GET /console/recipient": people.one,
    "POST /console/recipient": people.open_preferences,
    "GET /console/templates": trials.templates,
    "GET /console/templates/frame": trials.frame,
    "GET /console/send": trials.compose,
    "POST /console/send": trials.send,
    "GET /console/{other}": lambda visit: visit.problem(404, "No such page", "Choose one from the menu."),
}


def add_pages(api: Starlette, app: Tactful, api_key: str) -> None:
    """Serves the pages from `api`. Every link in them is relative, so they work under any prefix."""
    for route, view in (_SELF_GUARDED | {route: session.required(view) for route, view in _CONSOLE.items()}).items():
        method, path = route.split()
        api.add_route(path, endpoint(app, api_key, path, view), [method])
    api.mount("/assets", StaticFiles(directory=Path(__file__).with_name("assets")))
