"""The rows by name, in the order in which they run. Each takes the options, and gives what it measured."""

from benchmarks.rows import feel, races, scale, server, wide

ROWS = {
    **races.RACES,
    "one-process": races.one_process,
    "templated": races.templated_email,
    "digests": scale.digests,
    "history": scale.history,
    "tenfold": scale.tenfold,
    "idle": feel.idle,
    "calls": feel.calls,
    "commands": feel.commands,
    "posts": server.posts,
    "inbox-page": server.inbox_page,
    "streams": server.streams,
    "wide": wide.wide,
}
