"""`/metrics`. It reads the database, so every node reports the whole installation."""

from collections.abc import Iterator
from itertools import accumulate

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString
from starlette.responses import Response

from tactful.engine.core import Engine, UnitOfWork
from tactful.engine.housekeeping.statistics import totals
from tactful.engine.sending.record import BUCKETS
from tactful.server.pages.visit import Visit
from tactful.server.problems import Unauthorized, problem_response
from tactful.store.reports import backlog
from tactful.store.tables import workers
from tactful.store.tables.tallies import Tally

# By the tally's name: the metric's name and its help.
_OVERALL = {
    "accepted": ("events_accepted", "Events accepted, counted as they are fanned out."),
    "notified": ("notifications", "Notifications made: one for each event and recipient."),
}
_BY_CHANNEL = {
    "sent": ("messages_sent", "Messages sent."),
    "items_sent": ("items_sent", "Notifications carried by the messages sent."),
    "failed": ("messages_failed", "Messages that failed for good."),
    "retried": ("messages_retried", "Attempts that failed and led to a retry."),
}
_HISTOGRAMS = {
    "lateness": ("lateness_seconds", "How long after it came due a message left."),
    "send_time": ("send_seconds", "How long a channel took over a message."),
}


def scrape(visit: Visit) -> Response:
    scheme, _, key = visit.request.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not visit.is_key(key):
        return problem_response(Unauthorized('send the header "Authorization: Bearer" with the API key'))
    return Response(generate_latest(DatabaseCollector(visit.app.engine)), media_type=CONTENT_TYPE_PLAIN_0_0_4)


class DatabaseCollector(Collector):
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def collect(self) -> list[Metric]:
        return self._engine.read(lambda work: [*_counts(work, totals(work)), *_gauges(work)])


def _counts(work: UnitOfWork, tally: Tally) -> Iterator[Metric]:
    channels = sorted({*work.settings.channels, *(channel for name, channel, _ in tally if name in _BY_CHANNEL)})
    for counted, (name, text) in _OVERALL.items():
        yield CounterMetricFamily(f"tactful_{name}", text, tally[counted, "", ""])
    for counted, (name, text) in _BY_CHANNEL.items():
        counter = CounterMetricFamily(f"tactful_{name}", text, labels=["channel"])
        for channel in channels:
            counter.add_metric([channel], tally[counted, channel, ""])
        yield counter
    skipped = CounterMetricFamily("tactful_skipped", "Notifications not sent.", labels=["channel", "reason"])
    for (counted, channel, reason), count in sorted(tally.items()):
        if counted == "skipped":
            skipped.add_metric([channel, reason], count)
    yield skipped
    for counted, (name, text) in _HISTOGRAMS.items():
        histogram = HistogramMetricFamily(f"tactful_{name}", text, labels=["channel"])
        for channel in channels:
            within = accumulate(tally[counted, channel, str(bound)] for bound in BUCKETS)
            buckets = list(zip(map(floatToGoString, BUCKETS), within, strict=True))
            histogram.add_metric([channel], buckets, tally[counted, channel, "sum"] / 1000)
        yield histogram


def _gauges(work: UnitOfWork) -> Iterator[Metric]:
    waiting = backlog.measure(work.tx, list(work.settings.channels), work.now)
    yield GaugeMetricFamily("tactful_backlog_events", "Events that are due to be fanned out.", waiting.events)
    yield GaugeMetricFamily("tactful_failed_messages", "Failed messages that can be retried.", waiting.failed)
    messages = GaugeMetricFamily("tactful_backlog_messages", "Messages not yet sent.", labels=["channel", "state"])
    age = GaugeMetricFamily("tactful_backlog_age_seconds", "How long the oldest has been due.", labels=["channel"])
    for name, channel in waiting.channels.items():
        for state in ("due", "held", "sending"):
            messages.add_metric([name, state], getattr(channel, state))
        age.add_metric([name], channel.late_by)
    yield from (messages, age)
    alive = workers.seen_since(work.tx, work.now - workers.SILENCE_UNTIL_DEAD)
    yield GaugeMetricFamily("tactful_workers", "Live workers that deliver.", sum(each.delivers for each in alive))
