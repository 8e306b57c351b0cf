import pytest


@pytest.fixture
def own_folder(settings, tmp_path):
    """An empty data folder, with the test's database."""
    settings.THOLOS_HOME = tmp_path / "home"
    settings.THOLOS_HOME.mkdir(mode=0o700)
    settings.SECRET_KEY = settings.SECRET_KEY  # So that the one which preparing sets is dropped afterwards.
    return settings.THOLOS_HOME
