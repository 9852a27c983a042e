"""A worker's turns, taken by hand, so that a test can stop between a claim and its record."""

from tactful import Outcome
from tactful.engine.sending.outlet import Outlet
from tactful.engine.sending.writer import Writer
from tactful.engine.workers.dispatcher import Dispatcher
from tactful.engine.workers.factory import channel_named


class Clock:
    def __init__(self):
        self.now = 1_800_000_000.0

    def __call__(self):
        return self.now


class HandWorker:
    def __init__(self, app, channel="hook"):
        self.engine = app.engine
        self.outlet = Outlet(channel, channel_named(app.engine, app.registry, channel), Writer(app.engine))
        self.dispatcher = Dispatcher(app.engine, [self.outlet], fans_out=True)

    def fan_out(self, step=500):
        while self.dispatcher.fan_out(step, {}).fanned_out:
            pass

    def claim(self, limit=500, fresh=False):
        offers = {self.outlet: self.outlet.offer(limit, self.engine.now())}
        turn = self.dispatcher.fan_out(500, offers) if fresh else self.dispatcher.turn({}, offers)
        deliveries = turn.claimed.get(self.outlet, [])
        if self.outlet in turn.claimed:
            self.outlet.took_off(deliveries, offers[self.outlet], self.engine.now())
        return deliveries

    def finish(self, deliveries, status="sent", **more):
        """`status` may be a function of the address."""
        for delivery in deliveries:
            self.outlet.compose(delivery)
            for address in delivery.addresses:
                self.outlet.note(delivery, address, Outcome(status(address) if callable(status) else status, **more))
            self.outlet.landed(delivery, self.engine.now())
        self.dispatcher.turn({self.outlet: deliveries}, {})


def titles(deliveries):
    return [entry.event.title for delivery in deliveries for entry in delivery.job.entries]
