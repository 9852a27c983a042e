import os
import tempfile

import django
import pytest
from django.core.management import call_command

from tactful.testing import Simulation

folder = tempfile.TemporaryDirectory()
os.environ.update(DJANGO_SETTINGS_MODULE="shop.settings", SHOP_DATABASE=f"{folder.name}/shop.db")
django.setup()
call_command("migrate", run_syncdb=True, verbosity=0)


@pytest.fixture
def tactful():
    """A simulation in Django's database, which takes the calls that the shop makes."""
    from shop.orders import notifications

    with Simulation(database=os.environ["SHOP_DATABASE"]) as simulation, simulation.standing_in_for(notifications):
        yield simulation
