import pytest

from agents import sandbox


@pytest.fixture(scope="session")
def box():
    with sandbox.start() as started:
        yield started
