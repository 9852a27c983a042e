"""The `tactful` fixture for pytest."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from tactful.config import Config
    from tactful.testing.simulation import Simulation


@pytest.fixture
def tactful_config() -> "Config":
    """Override this to test with another file, or with tables. By default, the usual configuration."""
    return None


@pytest.fixture
def tactful(tactful_config: "Config") -> Iterator["Simulation"]:
    """A `Tactful` with `advance()` and `sent`."""
    from tactful.testing.simulation import Simulation

    with Simulation(tactful_config) as simulation:
        yield simulation
