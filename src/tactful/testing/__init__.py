"""The real engine on a virtual clock, with a throw-away database and no network."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tactful.testing.simulation import Simulation

__all__ = ["Simulation"]


def __getattr__(name: str) -> Any:
    # pytest imports this package in every project that has Tactful installed, so it loads nothing until used.
    if name != "Simulation":
        raise AttributeError(f"module 'tactful.testing' has no attribute {name!r}")
    from tactful.testing.simulation import Simulation

    return Simulation
