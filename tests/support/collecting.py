"""A real `Tactful` whose one channel, `own`, collects what it is given."""

import threading

from tactful import Tactful

PATIENCE = 60


class Collector:
    def __init__(self):
        self.messages = []
        self._arrived = threading.Condition()

    def send(self, message, address):
        with self._arrived:
            self.messages.append(message)
            self._arrived.notify_all()

    def titles(self, id=None):
        """Of each message's items."""
        return [[item.title for item in each.items] for each in self.messages if id in (None, each.recipient)]

    def wait_for(self, title):
        with self._arrived:
            assert self._arrived.wait_for(lambda: any(title in each for each in self.titles()), PATIENCE)


def tables(topics=None, **channel_keys):
    return {"channels": {"own": {"type": "custom", "addressed": False, **channel_keys}}, "topics": topics or {}}


def collecting(collector, database, topics=None, kind=Tactful, **options):
    app = kind(tables(topics), database=database, **options)
    app.channel("own")(collector)
    return app
