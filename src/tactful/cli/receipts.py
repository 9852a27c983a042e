"""The events in the result of any call."""

from tactful.model.results import FeedResult, Receipt


def receipts_in(result: object) -> list[Receipt]:
    if isinstance(result, FeedResult):
        return [Receipt(id) for id in result.announced]
    results = result if isinstance(result, list) else [result]
    return [each for each in results if isinstance(each, Receipt) and each.id.startswith("evt")]  # not a task's
