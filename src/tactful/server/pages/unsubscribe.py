"""The page behind an unsubscribe link, which is also where mail providers post one click (RFC 8058)."""

from starlette.responses import Response

from tactful.engine.personal import unsubscribing
from tactful.engine.sending.links import Link
from tactful.server.pages.hosted import DIGEST_NAMES, HostedVisit


def offer(visit: HostedVisit) -> Response:
    """Changes nothing, because mail scanners follow links."""
    return _page(visit, visit.link("unsubscribe"))


def confirm(visit: HostedVisit) -> Response:
    """Mail providers post here with no cookie, and must not be redirected. Whatever they send stops the least."""
    link, action = visit.link("unsubscribe"), visit.form.get("do")
    if action == "undo":
        unsubscribing.undo(visit.app.engine, link)
    else:
        unsubscribing.unsubscribe(visit.app.engine, link, everything=action == "everything")
    return _page(visit, link)


def _page(visit: HostedVisit, link: Link) -> Response:
    standing = visit.app.engine.read(unsubscribing.standing_of, visit.holder(link))
    say, names = visit.language.say, list(map(visit.row_name, standing.patterns))
    stopped, in_digest = names, []
    if standing.is_everything:
        stopped = [say("All notification emails")]
    elif standing.digest:
        stopped, in_digest = [say(DIGEST_NAMES[standing.digest])], names
    was_undone = visit.form.get("do") == "undo" and standing.gets_these
    return visit.page("unsubscribe", standing=standing, stopped=stopped, in_digest=in_digest, was_undone=was_undone)
