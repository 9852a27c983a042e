"""Playing steps through a simulation."""

from dataclasses import dataclass
from pathlib import Path

from tactful.cli import logs
from tactful.cli.fates import EVENTS_SHOWN, some_explanations, why_unsent
from tactful.cli.files.lines import Lines
from tactful.cli.files.spool import Spool
from tactful.cli.files.steps import Outage, Step
from tactful.cli.receipts import receipts_in
from tactful.model import limits
from tactful.model.errors import ConfigError
from tactful.model.message import Message
from tactful.model.results import MessageReport, Receipt
from tactful.testing.simulation import START, Simulation


@dataclass(slots=True)
class Run:
    """What one configuration made of the steps."""

    name: str  # of the configuration
    events: int
    sent: list[Message]
    failed: list[MessageReport]
    zones: dict[str, str]  # by recipient, for those with a message
    why_unsent: str | None  # if there were events, and none became a message


def replay(config: Path | None, lines: Lines, steps: Spool[Step]) -> Run:
    logs.silence()
    with Simulation(config, start=next((step.time for step in steps), START)) as simulation:
        settings, events = simulation.settings, 0
        first: list[Receipt] = []
        if settings.broken:
            raise ConfigError(settings.broken)
        for place, (time, action) in steps.placed():
            with lines.blaming(place):
                simulation.advance_to(time)
                if isinstance(action, Outage):
                    simulation.outage(action.channel, action.until)
                else:
                    new = [receipt for receipt in receipts_in(simulation.perform(action)) if not receipt.duplicate]
                    events += len(new)
                    first += new[: EVENTS_SHOWN - len(first)]
        simulation.settle()
        failed = _failed(simulation)
        ids = {each.recipient for each in simulation.sent} | {each.recipient for each in failed}
        zones = {id: getattr(simulation.get_recipient(id), "timezone", None) or settings.timezone for id in ids}
        name = config or (settings.file.name if settings.file else "the environment")
        why = why_unsent(some_explanations(simulation, first)) if events and not ids else None
        return Run(str(name), events, simulation.sent, failed, zones, why)


def _failed(simulation: Simulation) -> list[MessageReport]:
    page = simulation.messages(state="failed", limit=limits.PAGE)
    failed = page.items
    while page.cursor:
        page = simulation.messages(state="failed", limit=limits.PAGE, cursor=page.cursor)
        failed += page.items
    return failed
