import pytest

from tests.server.pages.visitor import running_site


@pytest.fixture
def site():
    with running_site() as running:
        yield running


@pytest.fixture
def site_on_each_database(database_url):
    with running_site(database_url) as running:
        yield running
