"""Servers that compress, label, forward and sign in ways of their own."""

import gzip
import ssl
import zlib
from concurrent.futures import ThreadPoolExecutor, wait
from datetime import UTC, datetime, timedelta

import brotli
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from agents.web.bodies import LARGE_BYTES, one_large_at_a_time
from agents.web.document import Document
from agents.web.errors import Failure, FetchError
from tests.agents.web.test_fetch import PUBLIC, failure, fetch, hello, redirect
from tests.loopback import serving
from workspace.errors import Refused

PAGE = "<p>Crème brûlée, 7 €</p>".encode()


@pytest.mark.parametrize(
    ("body", "claimed"),
    [
        (brotli.compress(PAGE), "br"),
        (zlib.compress(PAGE), "deflate"),
        (gzip.compress(PAGE), "br"),
        (gzip.compress(PAGE), ""),
        *((PAGE, claimed) for claimed in ("gzip", "br", "deflate", "zstd", "UTF-8", "none")),
    ],
)
def test_a_body_is_unpacked_as_it_is_packed_whatever_the_header_claims(site, body, claimed):
    assert (
        fetch(site(lambda handler: handler.reply(body, headers={"Content-Encoding": claimed}))).body == PAGE
    )


def test_damaged_compression_is_a_failure(site):
    body = gzip.compress(PAGE)[:10] + b"\xff" * 40
    url = site(lambda handler: handler.reply(body, headers={"Content-Encoding": "gzip"}))
    assert failure(url) is Failure.UNREADABLE


def test_early_hints_are_passed_over(site):
    def respond(handler):
        handler.wfile.write(b"HTTP/1.1 103 Early Hints\r\nLink: </a.css>; rel=preload\r\n\r\n" * 2)
        hello(handler)

    assert fetch(site(respond)).body == b"hello"


@pytest.mark.parametrize(
    ("body", "charset", "text"),
    [
        (PAGE + b"\xe9", "utf-8", "<p>Crème brûlée, 7 €</p>\ufffd"),
        (b'<meta charset="utf-8">\xff' + PAGE, "", '<meta charset="utf-8">\ufffd' + PAGE.decode()),
        (PAGE, "iso-8859-1", PAGE.decode()),
        *((b"7 \x80", label, "7 €") for label in ("latin1", "ISO-8859-1", "us-ascii", "iso-8859-9")),
        (b"Ka\xfe\xfdk", "iso-8859-9", "Kaşık"),
        ("価格".encode("iso-2022-jp"), "iso-2022-jp", "価格"),
        ("Цена чайника сегодня снижена".encode("cp1251"), "", "Цена чайника сегодня снижена"),
        ("7 €".encode("utf-16"), "", "7 €"),
    ],
)
def test_text_is_decoded(body, charset, text):
    assert Document("", body, f"text/html; charset={charset}").text == text


def refresh(content):
    return f'<meta http-equiv="Refresh" content="{content}">'


@pytest.mark.parametrize(
    ("page", "path"),
    [
        (refresh("0; url=/new"), "/new"),
        (refresh("0;URL='new#top'") + "Words. " * 200, "/new"),
        (refresh("3, /new") + "We have moved.", "/new"),
        (refresh("3; url=/new") + "Words. " * 200, "/old"),
        (refresh("900; url=/signed-out"), "/old"),
        (refresh("0"), "/old"),
        (refresh("0; url=/old"), "/old"),
        (refresh("0; url=app://open"), "/old"),
        (f"<noscript>{refresh('0; url=/new')}</noscript>", "/old"),
        (f"<!-- {refresh('0; url=/new')} -->", "/old"),
    ],
)
def test_a_page_that_only_forwards_is_followed(site, page, path):
    url = site(lambda handler: handler.reply(page if handler.path == "/old" else "hello"))
    assert fetch(f"{url}/old").url == url + path


def test_a_refresh_passes_the_rules_and_the_guard(site, network):
    def deny(url):
        raise Refused("denied by a rule")

    unlisted = site(hello, listed=False)
    url = site(lambda handler: handler.reply(refresh(f"0; url={unlisted}")))
    with pytest.raises(Refused, match="denied"):
        fetch(url, check=deny)
    assert failure(url) is Failure.REFUSED_ADDRESS
    assert len(set(network.dialled)) == 1


def test_validators_stay_with_their_site_and_a_date_with_its_page(site):
    seen = []

    def respond(handler):
        if onward := {"/moved": "/home", "/a": "/a/"}.get(handler.path):
            return redirect(onward)(handler)
        seen.append((handler.headers["If-None-Match"], handler.headers["If-Modified-Since"]))
        return handler.reply("hello", headers={"ETag": "own"})

    url = site(respond)
    starts = (site(redirect(url)), f"{url}/moved", f"{url}/a")
    assert [fetch(start, etag="e", last_modified="d").etag for start in starts] == ["", "own", "own"]
    assert seen == [(None, None), ("e", None), ("e", "d")]


@pytest.fixture
def certificate(tmp_path, network, monkeypatch):
    """Serves https://shop.test under a certificate that signs itself, and gives its file."""
    key, path = ec.generate_private_key(ec.SECP256R1()), tmp_path / "shop.pem"
    name, now = x509.Name.from_rfc4514_string("CN=shop.test"), datetime.now(UTC)
    signed = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("shop.test")]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    path.write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain) + signed.public_bytes(pem)
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path)
    for variable in ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"):
        monkeypatch.delenv(variable, raising=False)
    with serving(hello, tls=context) as url:
        network.names = {"shop.test": [[PUBLIC]], "other.test": [[PUBLIC]]}
        network.routes[PUBLIC, 443] = int(url.rpartition(":")[2])
        yield path


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"])
def test_the_owners_authorities_are_trusted(certificate, monkeypatch, variable):
    assert failure("https://shop.test") is Failure.UNREACHABLE
    monkeypatch.setenv(variable, str(certificate))
    assert fetch("https://shop.test").body == b"hello"
    assert failure("https://other.test") is Failure.UNREACHABLE
    monkeypatch.setenv(variable, f"{certificate}.missing")
    with pytest.raises(FetchError, match=variable):
        fetch("https://shop.test")


def test_a_large_page_waits_until_another_has_been_read_and_a_small_one_does_not(site):
    url = site(
        lambda handler: handler.reply(bytes(LARGE_BYTES + 1) if handler.path == "/large" else b"small")
    )
    in_a_block = one_large_at_a_time()(lambda path: len(fetch(url + path).body))
    with ThreadPoolExecutor() as pool:
        with one_large_at_a_time():
            fetch(f"{url}/large"), fetch(f"{url}/large")
            large = pool.submit(in_a_block, "/large")
            assert pool.submit(in_a_block, "/small").result(20) == 5
            assert not wait([large], 0.2).done
        assert large.result(20) == LARGE_BYTES + 1
