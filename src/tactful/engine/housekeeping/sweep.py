"""One pass over the database that deletes what is no longer needed, in short transactions."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from tactful.config.settings import Settings
from tactful.engine.core import Engine, UnitOfWork
from tactful.store.maintenance import upkeep
from tactful.store.maintenance.upkeep import CHORES, Chore, Term

PAGE = 500


def terms_of(settings: Settings) -> list[Term]:
    """Exact names first, then patterns from the longest."""
    patterns = sorted({"*", *settings.topics.tables}, key=lambda each: (each.endswith("*"), -len(each)))
    topics = zip(patterns, map(settings.topics.get, patterns), strict=True)
    return [Term(pattern, float(topic.keep), float(min(topic.keep, topic.keep_read))) for pattern, topic in topics]


def shortest_term(settings: Settings) -> float:
    return min(term.keep_read for term in terms_of(settings))


def sweep(engine: Engine, dry_run: bool = False) -> Iterator[Counter[str]]:
    """Yields what each step deleted. Between steps it holds no lock and no connection."""
    for chore in CHORES:
        after: object = chore.before_all
        while after is not None:
            ids, after = engine.read(_look, chore, after, dry_run)
            if dry_run:
                yield Counter({chore.what: len(ids)})
                continue
            yield Counter()  # the look is a step too
            for start in range(0, len(ids), chore.at_once):
                yield engine.write(_remove, chore, ids[start : start + chore.at_once])


def _look(work: UnitOfWork, chore: Chore, after: object, dry_run: bool) -> tuple[list[Any], object]:
    """The spent rows of one page, and where the next begins, if one is worth a look."""
    rows = upkeep.page(work.tx, chore, after, PAGE)
    if not rows or min(born for _, born in rows) > work.now - shortest_term(work.settings):
        return [], None
    ids = upkeep.spent(work.tx, chore, [id for id, _ in rows], terms_of(work.settings), work.now, dry_run)
    return ids, rows[-1][0] if len(rows) == PAGE else None


def _remove(work: UnitOfWork, chore: Chore, ids: list[Any]) -> Counter[str]:
    chore.lock(work.tx, ids)
    # Asked again under the locks: one may have been pinned or resent since the look.
    ids = upkeep.spent(work.tx, chore, ids, terms_of(work.settings), work.now, dry_run=False)
    return Counter(chore.remove(work.tx, ids))
