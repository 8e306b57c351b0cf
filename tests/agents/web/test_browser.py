"""Pages that need JavaScript, in a real Chromium. Every server here is the test's own."""

import select
import socket
import sys
import tomllib

import pytest
from django.core.management import call_command

from agents.web.browser import installation
from agents.web.browser.rendering import Need, read_rendered
from agents.web.errors import Failure, FetchError
from agents.web.fetch import WebFetcher
from agents.web.site_secrets import SiteSecret, SiteSecrets
from tests.agents.web.test_fetch import PUBLIC
from tests.process import ROOT

SHOW = """const show = price => root.innerHTML =
    `<h1>Kettle</h1><p class="price">$${price}</p><button>Add to cart</button>`;"""


def shell(script):
    banner = '<div>From <b class="amount">$5</b></div>'
    return f'<title>Kettle</title>{banner}<div id="root"></div><script>{SHOW}{script}</script>'


def visit(url, check=lambda url: None, part="", **options):
    fetcher = WebFetcher(**{"seconds": 90} | options)
    return read_rendered(
        fetcher.fetch(url, check=check), fetcher, check, Need(price=True, part=part), lambda *both: both
    )


def pages(found, seen=None):
    def respond(handler):
        if seen is not None:
            seen.append((handler.command, handler.path, handler.headers["Cookie"], handler.body()))
        reply = found.get(handler.path, ("", 404))
        kind = {"Content-Type": "text/javascript" if handler.path.endswith(".js") else "text/html"}
        handler.reply(reply, headers=kind | {"ETag": "1"}) if isinstance(reply, str) else handler.reply(
            *reply
        )

    return respond


@pytest.fixture(autouse=True)
def switched_on(settings):
    settings.THOLOS_BROWSER = ""


@pytest.mark.parametrize("html", [shell(""), '<h1>Kettle</h1><p class="price"></p><script>go()</script>'])
def test_without_the_extra_the_message_names_the_command(site, monkeypatch, html):
    monkeypatch.setattr(installation, "has_extra", lambda: False)
    with pytest.raises(FetchError, match=r"Needs JavaScript.*`tholos add_browser`"):
        visit(site(pages({"/": html})))


def test_a_page_that_merely_has_no_price_is_read_without_the_extra(site, monkeypatch):
    monkeypatch.setattr(installation, "has_extra", lambda: False)
    assert visit(site(pages({"/": "<h1>About us</h1><script>go()</script>"})))[1].text == "About us"


def test_add_browser_installs_the_extra_and_a_chromium_where_they_are_missing(monkeypatch):
    commands = []
    monkeypatch.setattr(installation, "has_extra", lambda: False)
    monkeypatch.setattr("shutil.which", lambda name: None)
    monkeypatch.setattr("subprocess.run", lambda command, check: commands.append(command))
    call_command("add_browser")
    extra = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"][
        "browser"
    ]
    assert list(commands[0][-len(extra) :]) == extra
    assert commands[1][:4] == (sys.executable, "-m", "playwright", "install")


@pytest.mark.browser
def test_scripts_fill_the_page_with_a_fresh_profile_and_leave_no_process(site):
    import psutil

    script = """localStorage.visits = +(localStorage.visits || 0) + 1;
        fetch("/api", {method: "POST", body: localStorage.visits}).then(r => r.text()).then(show)"""
    html = shell("") + '<img src="/p.png"><iframe src="/frame"></iframe><script src="/old.js"></script>'
    seen = []
    found = {
        "/": (html, 200, {"Content-Type": "text/html", "Set-Cookie": "a=1", "ETag": "1"}),
        "/old.js": ("", 302, {"Location": "/app.js"}),
        "/app.js": script,
        "/api": "39.00",
    }
    url, before = site(pages(found, seen)), set(psutil.Process().children(recursive=True))
    for _ in range(2):
        seen.clear()
        document, page = visit(url)
        assert (page.offer.price, page.stock, document.etag) == (39, "in", "")
        assert [path for _, path, *_ in seen] == ["/", "/", "/old.js", "/app.js", "/api"]
        assert (seen[1][2], seen[-1]) == (None, ("POST", "/api", "a=1", b"1"))
    assert set(psutil.Process().children(recursive=True)) <= before


@pytest.mark.browser
def test_a_price_that_comes_late_and_at_another_address_is_waited_for(site):
    script = 'setTimeout(() => document.querySelector("p").append("$39"), 1500)'
    late = f'<h1>Kettle</h1><p class="price"></p><script>{script}</script>'
    url = site(pages({"/": shell('location = "/a"'), "/a": ("", 302, {"Location": "/b"}), "/b": late}))
    page = visit(url)[1]
    assert (page.url, page.offer.price) == (f"{url}/b", 39)


@pytest.mark.browser
def test_a_selected_part_that_a_script_fills_is_waited_for(site):
    html = '<h1>Concert</h1><p>Seats: <b id="seats"></b></p><script>seats.append(6 * 7)</script>'
    assert "Seats: 42" in visit(site(pages({"/": html})), part="#seats")[1].text


@pytest.mark.browser
def test_a_script_reaches_no_server_that_is_not_allowed(site):
    with socket.create_server(("127.0.0.1", 0)) as tcp, socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        closed, stun = (f"127.0.0.1:{one.getsockname()[1]}" for one in (tcp, udp))
        script = f"""
            const url = "http://{closed}/", ws = "ws://{closed}/";
            const code = text => URL.createObjectURL(new Blob([text]));
            const peer = server => {{
                const one = new RTCPeerConnection({{iceServers: [server]}});
                one.createDataChannel("a");
                one.setLocalDescription();
            }};
            for (const attempt of [
                () => fetch(url), () => fetch("/redirect"), () => import(url), () => open(url),
                () => new WebSocket(ws), () => new EventSource(url), () => new Image().src = url,
                () => new Worker(code(`fetch("${{url}}"); new WebSocket("${{ws}}")`)),
                () => new SharedWorker(code(`fetch("${{url}}")`)), () => navigator.sendBeacon(url),
                () => navigator.serviceWorker.register("/worker.js"),
                () => new WebTransport("https://{stun}/"), () => peer({{urls: "stun:{stun}"}}),
                () => peer({{urls: "turn:{closed}?transport=tcp", username: "a", credential: "b"}}),
            ]) try {{ attempt() }} catch {{}}
            setTimeout(show, 2000, "39.00")"""
        tags = "".join(f'<link rel="{rel}" href="http://{closed}">' for rel in ("preconnect", "prefetch"))
        tags += f'<iframe src="http://{closed}"></iframe>'
        found = {
            "/": shell(script) + tags,
            "/redirect": ("", 302, {"Location": f"http://{closed}/"}),
            "/worker.js": f'fetch("http://{closed}/")',
            "/leaves": shell(f'location = "http://{closed}/"'),
        }
        url = site(pages(found))
        assert visit(url)[1].offer.price == 39
        with pytest.raises(FetchError, match="Refused address"):
            visit(f"{url}/leaves")
        assert select.select([tcp, udp], [], [], 0)[0] == []


@pytest.mark.browser
def test_a_public_page_gets_neither_a_listed_server_nor_another_sites_cookie(site, network):
    inside, bank, own = [], [], []
    listed = site(pages({}, inside))
    script = f"""Promise.allSettled(["{listed}/", "http://bank.test/", "/api"].map(url => fetch(url)))
        .then(all => show(all.filter(one => one.value).length + ".00"))"""
    servers = {
        "shop.test": (PUBLIC, pages({"/": shell(script), "/api": ""}, own)),
        "bank.test": ("93.184.216.35", pages({"/": ""}, bank)),
    }
    for name, (address, respond) in servers.items():
        network.names[name] = [[address]]
        network.routes[address, 80] = int(site(respond, listed=False).rpartition(":")[2])
    secrets = SiteSecrets(tuple(SiteSecret(f"http://{name}", "Cookie", f"at={name[:4]}") for name in servers))
    assert visit("http://shop.test/", secrets=secrets)[1].offer.price == 1
    assert (inside, [one[2] for one in bank], {one[2] for one in own}) == ([], [None], {"at=shop"})


@pytest.mark.browser
@pytest.mark.parametrize(
    ("script", "seconds", "kind"),
    [
        ("for (;;);", 5, Failure.TIMEOUT),
        (
            "const all = []; for (let n = 0; n < 60; n++) all.push(new Uint8Array(2e7).fill(1)); for (;;);",
            90,
            Failure.TOO_LARGE,
        ),
        ("for (let n = 0; n < 40; n++) fetch('/' + n)", 90, Failure.TOO_LARGE),
        ("", 90, Failure.NEEDS_JAVASCRIPT),
    ],
    ids=["time", "memory", "requests", "nothing"],
)
def test_a_page_that_never_shows_its_content_fails_and_gives_no_price(
    site, monkeypatch, script, seconds, kind
):
    if "all.push" in script:
        monkeypatch.setattr("agents.web.browser.chromium.MAX_MEMORY", 600_000_000)
    monkeypatch.setattr("agents.web.browser.relay.MAX_REQUESTS", 20)
    with pytest.raises(FetchError) as caught:
        visit(site(pages({"/": shell(script)})), seconds=seconds)
    assert caught.value.kind is kind
