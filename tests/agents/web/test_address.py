import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from agents.web.address import absolute, addresses_in, host_of, normalise
from agents.web.errors import FetchError


@pytest.mark.parametrize(
    ("written", "requested"),
    [
        ("shop.test", "https://shop.test/"),
        ("shop.test:8080/a", "https://shop.test:8080/a"),
        (" HTTP://Shop.TEST.:80/A b?q=1#top", "http://shop.test/A%20b?q=1"),
        ("https://ok.test:pw@shop.test/", "https://shop.test/"),
        ("https://shop.test\\@ok.test/", "https://shop.test/@ok.test/"),
        ("https://bücher.test/a/../b", "https://xn--bcher-kva.test/b"),
        ("https://ｓｈｏｐ。test/", "https://shop.test/"),
        ("https://shop.test/a\r\nX-Injected:1", "https://shop.test/aX-Injected:1"),
    ],
)
def test_an_address_has_one_spelling(written, requested):
    assert normalise(written) == normalise(requested) == requested


@pytest.mark.parametrize("host", ["2130706433", "0x7f.1", "0177.0.0.1", "127.1", "[::ffff:127.0.0.1]"])
def test_rules_see_a_disguised_ip_address_as_the_resolver_does(host):
    assert host_of(f"http://{host}/") == "127.0.0.1"


@pytest.mark.parametrize(
    "url",
    ["", "file:///notes.txt", "ftp://a.test/", "javascript:go()", "http://", "http://a b/", "http://a.test:0/",
     "http://a.test:99999/", "http://[::1", "http://[fe80::1%25eth0]/", "http://a.test/" + "a" * 8000],
    ids=lambda url: url[:30],
)  # fmt: skip
def test_what_is_not_a_web_address_is_refused(url):
    with pytest.raises(FetchError, match="Refused address"):
        normalise(url)


def test_links_resolve_against_their_page():
    links = ["../c#d", "//b.test", "mailto:a@a.test", "http://["]
    assert [absolute("https://a.test/a/b/", link) for link in links] == [
        "https://a.test/a/c#d",
        "https://b.test/",
        None,
        None,
    ]


def test_punctuation_after_an_address_is_not_part_of_it():
    text = "See https://a.test/x. Or (https://b.test/Tea_(drink)), [this](https://c.test/y)!"
    assert addresses_in(text) == ["https://a.test/x", "https://b.test/Tea_(drink)", "https://c.test/y"]


PIECES = [
    *"/\\.?#%@:[] \t\nAaя😀é0",
    "..",
    "%2e",
    "%2F",
    "%zz",
    "//",
    "http://",
    "a.test",
    "。",
    "я" * 700,
    "a" * 3990,
]


@settings(derandomize=True, max_examples=1500, deadline=None)
@given(st.sampled_from(["", "https://a.test/", "http://"]), st.lists(st.sampled_from(PIECES), max_size=12))
@example("https://a.test/", ["я" * 3000])
@example("a.test/", ["a" * 7990])
def test_normalising_twice_equals_normalising_once(start, pieces):
    written = start + "".join(pieces)
    for found in [*addresses_in(written), *filter(None, [absolute("https://a.test/", written)])]:
        assert normalise(found) == found.partition("#")[0]
    try:
        once = normalise(written)
    except FetchError:
        return
    assert normalise(once) == once
