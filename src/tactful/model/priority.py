"""The priorities of the fan-out queue and of the message queue. A lower one goes first.

Urgent and normal work each have several tiers. The more an event, a person or a tenant asks for at once, the later
its tier, so that small work passes a backlog and never the other way round.
"""

TIERS = 5
URGENT, NORMAL = 0, TIERS
PRIORITIES = tuple(range(2 * TIERS))

# Only in the fan-out queue: events that wait for a process with a configuration, and those that were set aside.
UNCONFIGURED, SET_ASIDE = 2 * TIERS, 2 * TIERS + 1


def tier_of(size: int) -> int:
    """Each tier is for ten times as many as the one before."""
    return min(len(str(size)), TIERS) - 1


def one_tier_later(priority: int) -> int:
    return priority if priority % TIERS == TIERS - 1 else priority + 1


def priority_of(is_urgent: bool, tier: int) -> int:
    return (URGENT if is_urgent else NORMAL) + tier
