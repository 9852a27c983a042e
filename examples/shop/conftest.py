import os

import django
import pytest
from django.core.management import call_command
from django.db import connection

from tactful.testing import Simulation

os.environ["DJANGO_SETTINGS_MODULE"] = "shop.settings"
django.setup()


@pytest.fixture
def tactful(tmp_path):
    """A simulation that shares a new database with Django, and takes the calls that the shop makes."""
    from shop.notifications import notifications

    connection.settings_dict["NAME"] = database = tmp_path / "shop.db"
    call_command("migrate", run_syncdb=True, verbosity=0)
    with Simulation(database=f"sqlite:///{database}") as simulation, simulation.standing_in_for(notifications):
        yield simulation
    connection.close()
