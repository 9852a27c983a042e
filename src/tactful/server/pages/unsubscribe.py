"""One-click unsubscribing, as RFC 8058 has it."""

from starlette.responses import Response

from tactful.engine.personal.self_service import unsubscribe
from tactful.server.pages.preferences import topic_name
from tactful.server.pages.visit import Visit


def offer(visit: Visit) -> Response:
    """Changes nothing, because mail scanners follow links."""
    return _page(visit, done=False)


def confirm(visit: Visit) -> Response:
    """Mail providers post here with no cookie, and must not be redirected."""
    unsubscribe(visit.app.engine, *visit.subject("unsubscribe"))
    return _page(visit, done=True)


def _page(visit: Visit, done: bool) -> Response:
    _, _, patterns = visit.subject("unsubscribe")
    topics = [] if "*" in patterns else [topic_name(visit.app.settings, pattern) for pattern in patterns]
    return visit.page("unsubscribe.html", done=done, topics=topics)
