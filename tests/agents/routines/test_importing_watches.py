"""A changedetection.io backup, or a list of addresses, becomes watches that work."""

import io
import json
import zipfile

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from django.urls import reverse
from lxml import html

from agents.loop import runner
from agents.models import Agent
from agents.queries.watches import watchers
from agents.routines.watch.line_patterns import is_ignored
from agents.runs import lifecycle
from agents.teams.watches import files, filters
from agents.teams.watches.importing import MAX_INTERVALS, import_watches
from agents.web.fetch import FixtureFetcher
from policies.models import Rule
from workspace.errors import Refused
from workspace.models import Cell, Change, Note, Row, Task

pytestmark = pytest.mark.django_db

NEWS, SHOP = "https://town.test/news", "https://shop.test/kettle"
SETTINGS = {
    "requests": {"time_between_check": {"weeks": None, "hours": 6, "minutes": None}},
    "application": {"global_ignore_text": ["Advert"], "notification_urls": ["tgram://SECRET/1"]},
}
TAGS = {
    "t1": {"title": "Town", "ignore_text": ["/^updated \\d+ minutes ago/i"]},
    "t2": {"title": "Shops", "url_match_pattern": "shop."},
}
WATCHES = {
    "a": {
        "url": NEWS,
        "title": "Council",
        "tags": ["t1"],
        "include_filters": ["//div[@id='main']"],
        "ignore_text": ["Visitors", "/(a|b)+/"],
    },
    "b": {
        "url": SHOP,
        "page_title": "Kettle",
        "processor": "restock_diff",
        "time_between_check": {"days": 1, "hours": 12},
        "time_between_check_use_default": False,
    },
    "c": {
        "url": "https://me:SECRET@club.test/",
        "paused": True,
        "headers": {"Cookie": "SECRET"},
        "time_between_check": {"minutes": 9},
        "time_between_check_use_default": True,
    },
    "d": {"url": "https://day.test/{% now 'utc' %}"},
    "e": {"url": "file:///etc/hosts"},
}
RESTOCK = {"follow_price_changes": True, "in_stock_processing": "in_stock_only", "price_change_min": 29.5}


def archive(members):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as written:
        for name, content in members.items():
            written.writestr(name, content if isinstance(content, str) else json.dumps(content))
    return packed.getvalue()


def older(watches=WATCHES | {"b": WATCHES["b"] | {"restock_settings": RESTOCK}}):
    settings = SETTINGS | {"application": SETTINGS["application"] | {"tags": TAGS}}
    return json.dumps({"watching": watches, "settings": settings})


def newer(folder=""):
    members = {
        "changedetection.json": {"settings": SETTINGS},
        "url-watches.json": {"watching": {"z": {"url": "https://deleted.test/"}}},
        "b/restock_diff.json": {"restock_diff": RESTOCK},
        "a/history.txt": "1,2",
        **{f"{key}/watch.json": watch for key, watch in WATCHES.items()},
        **{f"{key}/tag.json": tag for key, tag in TAGS.items()},
    }
    return archive({folder + name: content for name, content in members.items()})


def load(content, allow=True, **options):
    content = content.encode() if isinstance(content, str) else content
    return import_watches(watches=files.watches_in(io.BytesIO(content), **options), allow=allow)


def rows():
    every = Row.live.order_by("pk")
    return [{name: value for name, value in row.values(row.table.columns).items() if value} for row in every]


def check(name, pages):
    """Runs the agent, and returns the titles of the open tasks."""
    run = lifecycle.run_now(agent=Agent.live.get(member__name=name))
    runner.advance(run.pk, runner.Runtime(fetcher=FixtureFetcher(pages)))
    assert not run.steps.exclude(status="done").exists()
    return list(Task.live.filter(status="todo").order_by("pk").values_list("title", flat=True))


def product(price, stock="InStock", name="Kettle"):
    offer = {
        "@type": "Offer",
        "price": price,
        "priceCurrency": "EUR",
        "availability": f"https://schema.org/{stock}",
    }
    data = json.dumps({"@type": "Product", "name": name, "offers": offer})
    return (
        f'<title>{name}</title><script type="application/ld+json">{data}</script><h1>{name}</h1>'
        f"<p>{price} €</p>"
    )


@pytest.mark.parametrize(
    "content",
    [newer(), newer("backup/"), archive({"url-watches.json": older()}), older()],
    ids=["newer", "in a folder", "older", "unpacked"],
)
def test_each_form_of_backup_gives_the_same_watches(content):
    imported = load(content)
    assert rows() == [
        {"page": "Council", "url": NEWS, "select": 'div[id="main"]', "tags": "Town"},
        {"url": "https://club.test/", "paused": "yes"},
        {"product": "Kettle", "url": SHOP, "target": 29.5, "tags": "Shops", "on_stock": "restock"},
    ]
    assert {(one.table.name, one.agent.schedules.get().when) for one in watchers()} == {
        ("pages every 6h", "6h"),
        ("prices every 36h", "36h"),
    }
    assert list(Cell.objects.filter(untrusted=True).values_list("value", flat=True)) == ["Kettle"]
    lost = {words.split(".")[0]: labels for words, labels in imported.left_out.items()}
    assert lost == {
        "Ignoring “/(a|b)+/”": [NEWS],
        "Where its notices went": [NEWS, SHOP, "https://club.test/"],
        "The name and password in its address": ["https://club.test/"],
        "Its request headers and cookies": ["https://club.test/"],
        "Not imported: its address is a template": [WATCHES["d"]["url"]],
        "Not imported: it has no web address": ["file:///etc/hosts"],
    }
    assert "SECRET" not in str(list(Change.objects.values_list("after")))


def test_the_watches_go_by_their_selectors_ignored_lines_and_targets():
    def page(text, number):
        lines = (
            f"<p>{text}</p><p>Visitors: {number}</p><p>Updated {number} minutes ago</p><p>An advert "
            f"{number}</p>"
        )
        return {NEWS: f"<title>Council</title><p>Weather {number}</p><div id=main>{lines}</div>"}

    load(newer())
    assert check("Lookout 6h", page("Open", 1)) == check("Lookout 6h", page("Open", 25)) == []
    assert check("Lookout 6h", page("Shut", 3)) == ["Council changed"]
    Task.objects.update(status="done")
    assert check("Watcher 36h", {SHOP: product(40, "OutOfStock")}) == []
    assert len(check("Watcher 36h", {SHOP: product(38)})) == 1
    assert check("Watcher 36h", {SHOP: product(29)})[1:] == ["Kettle is at 29 EUR"]


def test_a_change_of_price_is_told_as_it_was():
    def watch(name, **settings):
        return {
            "url": f"https://shop.test/{name}",
            "processor": "restock_diff",
            "restock_settings": {"follow_price_changes": True} | settings,
        }

    def pages(price):
        return {f"https://shop.test/{name}": product(price, name=name) for name in ("Pot", "Pan")}

    load(older({"a": watch("Pot"), "b": watch("Pan", price_change_threshold_percent=10)}))
    assert check("Watcher 6h", pages(100)) == []
    assert ["Pot" in title for title in check("Watcher 6h", pages(95))] == [True]
    assert ["Pan" in title for title in check("Watcher 6h", pages(120))] == [False, True]


def test_the_oldest_keys_and_odd_values_are_read():
    watching = {
        "a": {"url": NEWS, "tag": "town, news", "css_filter": "#main", "minutes_between_check": 90},
        "b": {
            "url": "source:https://wiki.test/Why?",
            "title": 7,
            "tags": 3,
            "include_filters": None,
            "time_between_check": {"seconds": "40", "days": []},
        },
        "c": {
            "url": SHOP,
            "method": "POST",
            "browser_steps": [{"operation": "Choose one"}],
            "time_between_check": 1,
        },
        "d": None,
    }
    imported = load(json.dumps({"watching": watching}))
    assert [table.name for table in imported.added] == ["pages every 5m", "pages every 90m", "pages every 3h"]
    assert rows()[1:] == [
        {"url": NEWS, "select": "#main", "tags": "town, news"},
        {"url": SHOP, "paused": "yes"},
    ]
    assert imported.unusable == 1


def test_rare_intervals_share_an_agent():
    watching = {
        str(n): {"url": f"{NEWS}/{n}", "time_between_check": {"hours": n}}
        for n in range(1, MAX_INTERVALS + 2)
    }
    watches = files.watches_in(io.BytesIO(older(watching).encode()))
    assert len(import_watches(watches=watches, allow=False).added) <= MAX_INTERVALS
    assert watches[-1].minutes < 60 * (MAX_INTERVALS + 1) and "rare interval" in watches[-1].left_out[-1]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_list_of_addresses(encoding):
    lines = [
        "# Mine",
        f"{NEWS} town, Café news",
        "",
        f"- Kettle v1.2: {SHOP}",
        "wiki.test/a maps",
        "Buy milk",
        f"{NEWS} []",
    ]
    imported = load("\r\n".join(lines).encode(encoding))
    assert rows() == [
        {"url": NEWS, "tags": "town, Café news"},
        {"page": "Kettle v1.2", "url": SHOP},
        {"url": "https://wiki.test/a", "tags": "maps"},
    ]
    assert (imported.known, list(imported.left_out.values())) == (1, [["Line 6"]])


@pytest.mark.parametrize(
    ("form", "column"),
    [
        ("{url},{name}", "tags"),
        ("{url};{name}", "tags"),
        ('"{name}","{url}"', "page"),
        ("- [{name}]({url})", "page"),
    ],
)
def test_a_list_from_a_spreadsheet_or_in_markdown(form, column):
    named = {NEWS: "Town news", SHOP: "Kettle"}
    load("\n".join(form.format(url=url, name=name) for url, name in named.items()).encode())
    assert rows() == [{"url": url, column: name} for url, name in named.items()]


def test_commas_that_belong_to_addresses_stay():
    urls = ["https://maps.test/@52.5,13.4", "https://shop.test/kettle,p12.html"]
    load("\n".join(urls).encode())
    assert [row["url"] for row in rows()] == urls


def test_the_command_adds_nothing_twice_and_allows_sites_only_when_told(tmp_path, capsys):
    (file := tmp_path / "backup.zip").write_bytes(newer())
    call_command("import_watches", file)
    said = capsys.readouterr().out
    assert "2 to pages every 6h" in said and "No rule covers 3 sites" in said and "/(a|b)+/" in said
    assert "SECRET" not in said and not Rule.objects.exists()
    call_command("import_watches", file, "--allow")
    assert "Watched already, and left alone: 3." in capsys.readouterr().out
    assert (Row.objects.count(), Rule.objects.count(), Note.objects.count()) == (3, 3, 1)


def test_in_the_browser(admin_client):
    def upload(content, **more):
        file = SimpleUploadedFile("mine", content)
        return admin_client.post(reverse("import_watches"), {"file": file, **more}, follow=True).text

    assert "mine: The archive is damaged" in upload(newer()[:-30])
    assert "Not imported: its address is a template" in upload(newer(), allow="on")
    assert "1 to prices every 1d" in upload(b"https://shop.test/pan", prices="on")
    assert Rule.objects.count() == 3


def flipped(content):
    return content[:60] + bytes(byte ^ 0xFF for byte in content[60:70]) + content[70:]


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (newer()[:200], "damaged"),
        (flipped(archive({"url-watches.json": older()})), "damaged"),
        (
            archive({"a/watch.json": WATCHES["a"], "b/watch.json": '{"url": '}),
            "b/watch.json: It is not valid JSON",
        ),
        (archive({"a/watch.json": WATCHES["a"], "b/watch.json": "[]"}), "holds no settings"),
        (archive({"url-watches.json": " " * 20_000}), "unpack to more than"),
        (archive({f"{n}.txt": "" for n in range(300)}), "too many files"),
        (archive({"photo.png": ""}), "no web address"),
        (b"x" * 20_000, "MB at most"),
        (b"\xff\xd8\xff\xe0 a picture", "UTF-8"),
        (b"x\n" * 5_001, "more than 5,000"),
        (b"", "no web address"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused(content, reason, monkeypatch):
    monkeypatch.setattr(files, "MAX_READ", 12_000)
    with pytest.raises(Refused, match=reason):
        load(content)
    assert not Change.objects.exists()


PAGE = html.fromstring(
    "<html><body><h1>a</h1><div id='x' class='one two'><b>b</b><p>c</p><p>d<i>e</i></p></div><div>"
    "<p>f</p></div></body></html>"
)


@pytest.mark.parametrize(
    "xpath", ["/html/body/div[2]/p", '//*[@id="x"]/p[2]', "//div[contains(@class, 'two')]//i", "//div/*[1]"]
)
def test_an_xpath_becomes_a_selector_for_the_same_elements(xpath):
    assert PAGE.cssselect(filters.selector([f"xpath:{xpath}"])) == PAGE.xpath(xpath) != []


@pytest.mark.parametrize(
    ("rules", "selector"),
    [
        ([".a", "xpath1://h1/text()"], ".a, h1"),
        (["//a/@href"], "a::attr(href)"),
        (["json:$.a[0]"], "$.a[0]"),
        (["json:a.b"], "$.a.b"),
        (["jq:.items[].price"], "$.items[*].price"),
        (["jq:.a | length"], ""),
        (["json:$.a", "json:$.b"], ""),
        ([".a", "//p[last()]"], ""),
        (["//p[@id='x'][2]"], ""),
        (["//item/title"], ""),
        (["div >"], ""),
    ],
)
def test_other_filters(rules, selector):
    assert filters.selector(rules) == selector


@pytest.mark.parametrize(
    ("rule", "ignored", "kept"),
    [
        ("Last Update", "The last update: never", "Last price"),
        (r"/\d+ views/", "Seen: 1,204 views", "Many views"),
        (r"/^\d{2}:\d{2}$/", "09:41", "Opens 09:41"),
        (r"/^Ad.*\.$|cookie/i", "Ad for tea.", "Ad for tea"),
    ],
)
def test_ignored_text(rule, ignored, kept):
    patterns = filters.line_patterns(rule)
    assert is_ignored(ignored, patterns) and not is_ignored(kept, patterns)


@pytest.mark.parametrize("rule", ["*", "#", "/.*/", "//", "/a?/", "/a.*b/s", r"/\w+/", r"/a\|b/"])
def test_what_would_silence_other_lines_is_left_out(rule):
    assert not filters.line_patterns(rule)
