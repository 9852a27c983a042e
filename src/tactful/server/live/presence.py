"""Keeping this server's tabs alive in the database, all in one transaction."""

import asyncio
import time
from collections.abc import Collection

from tactful.engine.core import Engine, UnitOfWork
from tactful.engine.personal import tabs
from tactful.server.api.access import Caller, check_not_revoked
from tactful.server.group_commit import GroupCommit
from tactful.server.live.follower import Follower
from tactful.store.tables.tabs import TabKey

_RENEWAL_PAUSE = tabs.LIFE / 4


class TabKeeper:
    """Opens, renews and closes the tabs of this server's streams."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._closed: set[TabKey] = set()
        self._renewal_at = 0.0
        self._expiries_at: list[float] = []
        self.open = GroupCommit[tuple[TabKey, bool, Caller], None](self._open_all)

    @property
    def is_settled(self) -> bool:
        return not self._closed and not self._expiries_at

    def close(self, tab: TabKey) -> None:
        self._closed.add(tab)

    async def keep(self, followers: Collection[Follower]) -> None:
        """Writes only if a tab has closed, the grace of one is over, or it is time to renew."""
        now = time.monotonic()
        held = {each.tab: each for each in followers if each.tab}
        renewed = set(held) if now >= self._renewal_at else set()
        self._closed.difference_update(held)
        closed = set(self._closed)
        if not (renewed or closed or any(at <= now for at in self._expiries_at)):
            return
        for tab in await asyncio.to_thread(self._engine.write, _keep, renewed, closed):
            held[tab].end()  # its page connects again, and says whether it is visible
        self._closed -= closed
        self._expiries_at = [at for at in self._expiries_at if at > now]
        if renewed:
            self._renewal_at = now + _RENEWAL_PAUSE
        if closed:
            self._expiries_at.append(time.monotonic() + tabs.GRACE)

    def _open_all(self, opened: list[tuple[TabKey, bool, Caller]]) -> list[None]:
        self._engine.write(_open, opened)
        return [None] * len(opened)


def _open(work: UnitOfWork, opened: list[tuple[TabKey, bool, Caller]]) -> None:
    tabs.open_tabs(work, {tab: visible for tab, visible, _ in opened})
    check_not_revoked(work, [caller for _, _, caller in opened])


def _keep(work: UnitOfWork, renewed: set[TabKey], closed: set[TabKey]) -> set[TabKey]:
    gone = tabs.renew_tabs(work, renewed)
    tabs.close_tabs(work, closed)
    tabs.expire_tabs(work)
    return gone
