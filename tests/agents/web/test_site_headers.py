"""A cookie or header that the owner sets for a site."""

import io

import pytest
from django.core.management import call_command
from django.db import connection
from django.urls import reverse

from agents.models import SiteHeader
from agents.tools.site_headers import owners_fetcher, remove_header, set_header
from agents.web.errors import FetchError
from agents.web.site_secrets import SiteSecret
from tests.agents.routines.world import add, column, product, run, starter
from tests.agents.web.test_fetch import fetch, redirect
from tholos_site.data import stored_secrets
from workspace.errors import Refused

pytestmark = pytest.mark.django_db
TOKEN = "k3y/with+signs"
COOKIE = f"region=north; session={TOKEN}"


def test_a_watch_sees_the_price_behind_the_cookie_and_nothing_stores_it_in_clear(site, monkeypatch, capsys):
    def respond(handler):
        sent = handler.headers["Cookie"]
        handler.reply(product(39 if sent == COOKIE else 59).replace("Kettle", f"Kettle {sent}"))

    url = site(respond)
    monkeypatch.setattr("sys.stdin", io.StringIO(f"cookie: {COOKIE}\r\n"))
    call_command("site_header", f"{url}/kettle?a=1")
    starter("price-watch")
    add("prices", url=url)
    run("Watcher")
    assert column("prices", "price") == [39]
    call_command("site_header")
    call_command("export_workspace")
    assert TOKEN not in capsys.readouterr().out
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f"SELECT * FROM {connection.ops.quote_name(table)}")
            assert TOKEN not in str(cursor.fetchall())


def test_it_goes_to_its_site_alone_and_beside_the_sites_own_cookie(site):
    seen = []

    def respond(handler):
        seen.append((handler.headers["Cookie"], handler.headers["X-Key"]))
        onward = {"/": "/on", "/on": f"{other}/end"}.get(handler.path)
        handler.reply(status=302 if onward else 200, headers={"Location": onward, "Set-Cookie": "a=1"})

    url, other = site(respond), site(respond)
    set_header(site=url, name="cookie", value="b=2")
    set_header(site=url, name="x-key:", value="old")
    set_header(site=url, name="X-KEY", value="new")
    fetch(url, owners_fetcher())
    assert seen[:2] == [("b=2", "new"), ("b=2; a=1", "new")]
    assert "b=2" not in str(seen[2]) and seen[2][1] is None
    remove_header(site=url, name="Cookie")
    fetch(f"{url}/end", owners_fetcher())
    assert seen[-1] == (None, "new")


@pytest.mark.parametrize(
    ("url", "goes"),
    [
        ("https://SHOP.test./a", True),
        ("http://shop.test/", False),
        ("https://shop.test:8443/", False),
        ("https://cdn.shop.test/", False),
        ("https://shop.test.other.test/", False),
        ("https://shop.test@other.test/", False),
    ],
)
def test_it_is_sent_to_no_other_host_and_not_in_clear(url, goes):
    assert SiteSecret("https://shop.test", "Cookie", COOKIE).goes_to(url) is goes


def test_a_page_or_an_address_that_repeats_it_loses_it(site):
    def respond(handler):
        if handler.path == "/":
            return redirect("/a?s=k3y%2Fwith%2Bsigns")(handler)
        return handler.reply(f"{TOKEN} k3y\\/with+signs in the north")

    url = site(respond)
    set_header(site=url, name="Authorization", value=f"Bearer {TOKEN}")
    document = fetch(url, owners_fetcher())
    assert (document.url, document.text) == (f"{url}/a?s=REDACTED", "REDACTED REDACTED in the north")


@pytest.mark.parametrize(
    "wrong",
    [
        {"value": f"{COOKIE}\nX: 1"},
        {"value": "é=1"},
        {"value": TOKEN},
        {"name": "Host"},
        {"name": COOKIE},
        {"site": ""},
    ],
)
def test_bad_input_is_refused_without_quoting_it_and_keeps_what_was_saved(wrong):
    right = {"site": "shop.test", "name": "Cookie", "value": "a=1"}
    set_header(**right)
    with pytest.raises(Refused) as refusal:
        set_header(**right | wrong)
    assert TOKEN not in str(refusal.value)
    assert SiteHeader.objects.get().secret == "a=1"


def test_under_another_key_the_site_is_not_read_without_it(settings, tmp_path):
    set_header(site="shop.test", name="Cookie", value=COOKIE)
    settings.THOLOS_KEY_FILE = tmp_path / "other.key"
    with pytest.raises(FetchError, match="again, in Settings"):
        fetch("https://shop.test", owners_fetcher())
    assert "Cookie for https://shop.test" in stored_secrets.to_enter_again()[0]


def test_settings_saves_lists_and_removes_it_and_never_shows_it(admin_client):
    form = {"site": "www.shop.test", "name": "Cookie"}
    saved = admin_client.post(reverse("site_header_save"), form | {"value": COOKIE})
    for response in (saved, admin_client.get(reverse("settings"))):
        assert "https://www.shop.test" in response.text and TOKEN not in response.text
    assert "www.shop.test" not in admin_client.post(reverse("site_header_remove"), form).text
