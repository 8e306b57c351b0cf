from pathlib import Path

import pytest
from django.core.exceptions import ImproperlyConfigured

from tholos_site import environment


@pytest.mark.parametrize("name", ["Europe/Berlin", ":Europe/Berlin"])
def test_a_zone_is_read_as_the_system_spells_it(name):
    assert environment.time_zone(name) == "Europe/Berlin"


@pytest.mark.parametrize("name", ["Mars/Base", "Europe", "../passwd", "CET-1CEST"])
def test_a_bad_zone_is_named(name):
    with pytest.raises(ImproperlyConfigured, match=f"'{name}' is not a time zone"):
        environment.time_zone(name)


@pytest.mark.parametrize(
    "url",
    [
        "hunter2",
        "sqlite://",
        "mysql://me:hunter2@localhost/db",
        "postgres://me:hunter2@localhost:port/db",
        "postgres://me:hunter2@localhost",
    ],
)
def test_a_bad_database_address_is_refused_without_being_quoted(url):
    with pytest.raises(ImproperlyConfigured, match="DATABASE_URL") as refusal:
        environment.database(url, Path())
    assert "hunter2" not in str(refusal.value)


def test_another_sqlite_file_keeps_the_options_that_concurrent_writes_need(tmp_path):
    config = environment.database(f"sqlite:///{tmp_path}/other.db", Path())
    assert config["NAME"] == str(tmp_path / "other.db")
    assert config["OPTIONS"]["transaction_mode"] == "IMMEDIATE"


@pytest.mark.parametrize(
    ("url", "origin"),
    [
        ("https://Tholos.example:443/", "https://tholos.example"),
        ("https://t.example:8443", "https://t.example:8443"),
    ],
)
def test_the_proxy_address_becomes_an_origin(url, origin):
    assert environment.proxy_origin(url) == origin


@pytest.mark.parametrize(
    "url", ["t.example", "http://t.example", "https://t.example/app", "https://t.example:x"]
)
def test_a_bad_proxy_address_is_refused(url):
    with pytest.raises(ImproperlyConfigured, match="THOLOS_PROXY_URL"):
        environment.proxy_origin(url)
