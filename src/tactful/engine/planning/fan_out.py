"""From an accepted event to one notification per recipient, each placed in its messages."""

from tactful.config.settings import Settings
from tactful.engine.core import UnitOfWork
from tactful.engine.planning import plans
from tactful.model.event import BULK, NORMAL, SILENT, URGENT, Event
from tactful.model.names import GROUP_PREFIX
from tactful.model.queue import Lane, QueuedItem, Skip
from tactful.rules.planner import Planner
from tactful.rules.routing import Routes, is_left_out, routes_of
from tactful.store.drivers.transaction import to_json
from tactful.store.reports.outlook import Outlook
from tactful.store.tables import events, groups, messages, notifications, pending, recipients
from tactful.store.tables.notifications import ABSENT, HIDDEN, SHOWN, NewNotification
from tactful.store.tables.pending import Target

STEP = 500
BYTES_AT_ONCE = 8 * 2**20

# An event's id and a recipient's. A dict, so that each counts once and the order stays.
Pairs = dict[tuple[str, str], None]


def priorities_of(settings: Settings) -> tuple[int, ...]:
    """With no channels, a process must not route what one with channels accepted."""
    return (SILENT,) if settings.off else (URGENT, BULK, NORMAL, SILENT)


def next_time(outlook: Outlook, settings: Settings) -> float:
    return min(outlook.fan_out[priority] for priority in priorities_of(settings))


def next_pairs(work: UnitOfWork, step: int) -> Pairs | None:
    """Takes the fan-out lock if it is free, and the next events off the queue, urgent ones first."""
    if not pending.lock(work.tx, wait=False):
        return None
    pairs: Pairs = {}
    # Each priority has a step of its own, so that a flood of small events cannot starve a large audience.
    for priority in priorities_of(work.settings):
        if priority == SILENT and pairs:
            break
        if targets := pending.due(work.tx, priority, work.now, step):
            pairs.update(_expand(work, targets, step))
            if priority == URGENT:
                break
    return pairs


def _expand(work: UnitOfWork, targets: list[Target], step: int) -> Pairs:
    pairs: Pairs = {}
    done, weight, last = [], 0, None
    for target in targets:
        if len(pairs) >= step or (weight > BYTES_AT_ONCE and target.event != last):
            break
        if target.event != last:
            weight, last = weight + target.weight, target.event
        work.tally["accepted", "", ""] += target.is_first
        if not target.target.startswith(GROUP_PREFIX):
            pairs[target.event, target.target] = None
        else:
            members = groups.members(work.tx, target.target.removeprefix(GROUP_PREFIX), target.reached, step)
            pairs.update(dict.fromkeys((target.event, member) for member in members))
            if len(members) == step:
                pending.note_progress(work.tx, target, members[-1])
                continue
        done.append(target)
    pending.remove(work.tx, done)
    return pairs


def tell(work: UnitOfWork, pairs: Pairs) -> None:
    plans.save(work, plan(work, pairs))


def plan(work: UnitOfWork, pairs: Pairs) -> Planner:
    """Stores the notifications and plans their messages, passing over pairs that are told already."""
    tx, settings = work.tx, work.settings
    loaded = events.load(tx, list({event for event, _ in pairs}))
    audience = [(loaded[event], id) for event, id in pairs if not is_left_out(loaded[event], id, settings)]
    people = recipients.lock(tx, {id for _, id in audience})
    routed = [
        (number, event, id, routes_of(event, people[id], settings, work.now))
        for number, (event, id) in zip(tx.next_ids(len(audience)), audience, strict=True)
    ]
    repeats = notifications.add(tx, [_notification(work, *each) for each in routed])
    work.tally["notified", "", ""] += len(routed) - len(repeats)

    waiting = []
    for number, event, id, routes in routed:
        if number in repeats:
            continue
        for channel, route in routes.items():
            if isinstance(route, Lane):
                waiting.append((QueuedItem(number, channel, event), id, route))
            elif route and channel in settings.channels:
                work.tally["skipped", channel, route.reason] += 1
    merging = {id for _, id, lane in waiting if lane.merges}
    planner = plans.planner_for(work, people, messages.open_for(tx, merging))
    for entry, id, lane in waiting:
        planner.place(entry, id, lane)
    planner.plan()
    return planner


def _notification(work: UnitOfWork, number: int, event: Event, recipient: str, routes: Routes) -> NewNotification:
    topic = work.settings.topics.get(event.topic)
    in_inbox = "inbox" in routes and not isinstance(routes["inbox"], Skip)
    pinned = topic.pinned if event.content.pinned is None else event.content.pinned
    shelf = (HIDDEN if topic.hidden else SHOWN) if in_inbox else ABSENT
    verdicts = to_json({channel: route for channel, route in routes.items() if not isinstance(route, Lane)})
    return NewNotification(number, recipient, event.id, shelf, int(in_inbox and pinned), None, verdicts)
