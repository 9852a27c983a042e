"""What became of the first few events that a command announced."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import islice

from tactful.app.calls import Tactful
from tactful.model.errors import NotFound
from tactful.model.names import BUILT_IN_CHANNELS
from tactful.model.results import Explanation, Fate, Receipt

EVENTS_SHOWN = 5
_RECIPIENTS_SHOWN = 10
_REASONS_SHOWN = 3


def some_explanations(app: Tactful, receipts: Iterable[Receipt]) -> list[Explanation]:
    explanations = []
    for receipt in islice(receipts, EVENTS_SHOWN):
        with suppress(NotFound):  # a later call deleted its recipient
            explanations.append(app.explain(receipt.id, limit=_RECIPIENTS_SHOWN))
    return explanations


def outbound_fates(explanations: list[Explanation]) -> list[Fate]:
    return [fate for each in explanations for fate in each.fates if fate.channel not in BUILT_IN_CHANNELS]


def why_unsent(explanations: list[Explanation]) -> str:
    reasons = [each.note for each in explanations if each.note]
    reasons += [f"{fate.recipient} {fate.channel}: {fate.text}" for fate in outbound_fates(explanations)]
    otherwise = "the topic has no outbound channel" if explanations else "the events have since been deleted"
    return "; ".join(list(dict.fromkeys(reasons))[:_REASONS_SHOWN]) or otherwise
