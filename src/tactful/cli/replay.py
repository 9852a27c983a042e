"""Playing steps through a simulation."""

from dataclasses import dataclass
from pathlib import Path

from tactful.cli import logs
from tactful.cli.files.lines import Lines
from tactful.cli.files.spool import Spool
from tactful.cli.files.steps import Outage, Step
from tactful.cli.receipts import receipts_in
from tactful.model import limits
from tactful.model.errors import ConfigError
from tactful.model.message import Message
from tactful.model.results import MessageReport
from tactful.testing.simulation import START, Simulation


@dataclass(slots=True)
class Run:
    """What one configuration made of the steps."""

    name: str  # of the configuration
    events: int
    sent: list[Message]
    failed: list[MessageReport]
    zones: dict[str, str]  # by recipient, for those with a message


def replay(config: Path | None, lines: Lines, steps: Spool[Step]) -> Run:
    logs.silence()
    with Simulation(config, start=next((step.time for step in steps), START)) as simulation:
        settings, events = simulation.settings, 0
        if settings.broken:
            raise ConfigError(settings.broken)
        for place, (time, action) in steps.placed():
            with lines.blaming(place):
                simulation.advance_to(time)
                if isinstance(action, Outage):
                    simulation.outage(action.channel, action.until)
                else:
                    events += sum(not receipt.duplicate for receipt in receipts_in(simulation.perform(action)))
        simulation.settle()
        failed = _failed(simulation)
        ids = {each.recipient for each in simulation.sent} | {each.recipient for each in failed}
        zones = {id: getattr(simulation.get_recipient(id), "timezone", None) or settings.timezone for id in ids}
        name = config or (settings.file.name if settings.file else "the environment")
        return Run(str(name), events, simulation.sent, failed, zones)


def _failed(simulation: Simulation) -> list[MessageReport]:
    page = simulation.messages(state="failed", limit=limits.PAGE)
    failed = page.items
    while page.cursor:
        page = simulation.messages(state="failed", limit=limits.PAGE, cursor=page.cursor)
        failed += page.items
    return failed
