"""Counts of what happened, for metrics and charts."""

from collections import Counter

from tactful.store.drivers.transaction import Transaction, to_json

# By name, channel and label. Names: accepted, notified, sent, items_sent, failed, retried, skipped (the label
# is the reason), each status that providers report, and the histograms lateness and send_time
# (the label is a bucket's upper bound, or "sum").
Tally = Counter[tuple[str, str, str]]


def add(tx: Transaction, tally: Tally, at: float) -> None:
    tx.insert("tactful_tallies", "at, counts", [(at, to_json([(*key, count) for key, count in tally.items()]))])
