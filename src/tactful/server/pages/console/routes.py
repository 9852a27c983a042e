"""The routes for operators: the console and the metrics."""

from tactful.server.pages import metrics
from tactful.server.pages.console import overview, people, records, session, trials
from tactful.server.pages.visit import View

_SIGNED_IN: dict[str, View] = {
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

OPERATOR_ROUTES: dict[str, View] = {
    "GET /metrics": metrics.scrape,
    "GET /": session.enter,
    "GET /console/": session.enter,
    "GET /console/login": session.enter,
    "POST /console/login": session.sign_in,
} | {route: session.required(view) for route, view in _SIGNED_IN.items()}
