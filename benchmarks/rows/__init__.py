"""The rows by name, in the order in which they run. Each takes the options, and gives what it measured."""

from benchmarks.rows import comparisons, large_inputs, latency, overheads, scale, server

_SETS = {
    "comparisons": comparisons.COMPARISONS,
    "overheads": {"templated": overheads.templated, "tenants": overheads.tenants, "limits": overheads.limits},
    "scale": {
        "one-process": scale.one_process,
        "digests": scale.digests,
        "history": scale.history,
        "tenfold": scale.tenfold,
    },
    "latency": {"idle": latency.idle, "calls": latency.calls, "commands": latency.commands},
    "server": {"posts": server.posts, "inbox-page": server.inbox_page, "streams": server.streams},
    "large-inputs": {"large-inputs": large_inputs.large_inputs},
}
ROWS = {name: row for rows in _SETS.values() for name, row in rows.items()}
SETS = {name: list(rows) for name, rows in _SETS.items()}
