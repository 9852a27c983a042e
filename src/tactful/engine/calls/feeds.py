"""Announcing what is new in a polled feed."""

from tactful.engine.calls import intake
from tactful.engine.core import Engine, UnitOfWork
from tactful.model.calls.events import EventFields, FeedItem, Notify, NotifyNew
from tactful.model.errors import InvalidInput
from tactful.model.results import FeedResult
from tactful.rules.watermark import advance
from tactful.store.tables import feeds


def notify_new(engine: Engine, call: NotifyNew) -> FeedResult:
    return FeedResult(engine.write(_poll, call), engine.settings.broken)


def _poll(work: UnitOfWork, call: NotifyNew) -> list[str]:
    stored = feeds.lock(work.tx, call.feed)
    news, watermark = advance(stored, call.items)
    if call.manual and stored is not None:
        return []
    if watermark != stored:
        feeds.save(work.tx, call.feed, watermark)
    try:
        rows = intake.prepare(work.settings, [_event(call, item) for item in news], work.now, from_feed=True)
    except InvalidInput as error:
        raise error.within(f"items[{call.items.index(news[error.position or 0])}]") from None
    return [receipt.id for receipt in intake.accept(work, rows)] if rows else []


def _event(call: NotifyNew, item: FeedItem) -> Notify:
    return Notify.model_construct(
        topic=item.topic or call.topic or call.feed,
        to=call.to if item.to is None else item.to,
        **item.given(*EventFields.model_fields),
    )
