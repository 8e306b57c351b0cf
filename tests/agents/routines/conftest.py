import pytest

from tests.agents.routines.world import Web
from tests.loopback import serving
from workspace import clock


@pytest.fixture
def web(db, settings):
    """A site on loopback, which no rule covers yet."""
    site = Web()
    with serving(site) as site.url:
        settings.THOLOS_FETCH_ALLOW = [site.url.removeprefix("http://")]
        yield site
    clock.pin(None)
