import gzip
import json
import threading
import time
import traceback
from contextlib import suppress
from email.utils import formatdate
from urllib.parse import quote

import pytest

from agents.llm import transport
from agents.llm.client import complete
from agents.llm.errors import ModelError, NoAnswer, Overflow, Unavailable
from agents.models import ApiKey, ModelServer
from tests.agents.llm.fakes import MESSAGES, SCHEMA, STEP, Generic, completion, refusal, unused_address
from tests.loopback import serving

KEY = "sk-Zq8/very+secret=Wx7"


def ask(url, **fields):
    fields.setdefault("api_key", ApiKey(secret=KEY))
    return complete(ModelServer(name="m", base_url=f"{url}/v1", model="small", **fields), MESSAGES, SCHEMA)


@pytest.fixture
def fake(start):
    return start(Generic())


def failure(fake, *answer):
    fake.script = [answer]
    with pytest.raises(ModelError) as raised:
        ask(fake.url)
    return raised.value


def test_the_step_is_found_however_it_is_packed(fake):
    for answer in [
        completion(f"<think>\n\n</think>\n\n{STEP}"),
        completion(f'I could say {{"tool": "ask"}}.</think>{STEP}'),
        completion(f'{{\n "step" : {STEP}\n}}'),
        completion(None, reasoning_content=STEP),
        completion("<think></think>", reasoning=STEP),
        completion(STEP, reasoning_content='{"tool": "a draft"}'),
        completion([{"type": "thinking"}, {"type": "text", "text": STEP}]),
    ]:
        fake.script = [(200, answer)]
        assert ask(fake.url).text == STEP, answer


@pytest.mark.parametrize("text", ['{"thought":"</think>{} ``` ```"}', "Sure!", ""])
def test_other_text_is_left_for_validation(fake, text):
    fake.script = [(200, completion(text))]
    assert ask(fake.url).text == text


def test_a_reply_can_always_be_stored(fake):
    fake.script = [(200, completion("a\ud83d", usage=(10**30, "many")))]
    reply = ask(fake.url)
    assert (reply.text, reply.tokens_in, reply.tokens_out) == ("a?", 0, 0)


def test_a_reply_cut_by_its_length_says_so_and_one_cut_by_the_context_overflows(fake):
    fake.script = [(200, completion(finish_reason="length", usage=used)) for used in [(100, 512), (4090, 6)]]
    assert ask(fake.url, context=4096).cut_off
    with pytest.raises(Overflow) as raised:
        ask(fake.url, context=4096)
    assert (raised.value.prompt_tokens, raised.value.context) == (4090, 4096)


def test_failures_are_sorted_by_what_helps_and_never_retried_here(fake):
    cases = [
        (refusal("Loading model", 503), Unavailable),
        (refusal("Slow down", 429), Unavailable),
        (refusal("Tokens a minute exceed the limit for this context", 429), Unavailable),
        (refusal("Timeout", 408), Unavailable),
        (refusal("context deadline exceeded", 500), Unavailable),
        ((502, "<html>Bad Gateway</html>"), Unavailable),
        (refusal("Provider is down", 200, code=502), Unavailable),
        ((200, {"choices": [{"error": {"code": 429, "message": "Busy"}, "message": {}}]}), Unavailable),
        ((200, {"choices": []}), Unavailable),
        ((200, '{"choices": [{"mess'), Unavailable),
        ((200, "[" * 100_000), Unavailable),
        (refusal("Too long", 500, type="exceed_context_size_error"), Overflow),
        (refusal("You exceeded your current quota", 429, code="insufficient_quota"), ModelError),
        (refusal("Pay up", 200, code=402), ModelError),
        (refusal("Who are you?", 401), ModelError),
        ((404, {"error": "model 'small' not found"}), ModelError),
        ((422, {"detail": [{"msg": "Bad field"}]}), ModelError),
        ((400, ""), ModelError),
        ((200, "<!doctype html>"), ModelError),
    ]
    for answer, expected in cases:
        assert type(failure(fake, *answer)) is expected, answer
    assert len(fake.bodies) == len(cases)


def test_retry_after_is_read_as_seconds_or_a_date(fake, time_machine):
    time_machine.move_to(1_800_000_000, tick=False)
    later, earlier = (formatdate(time.time() + offset, usegmt=True) for offset in (90, -90))
    for header, seconds in [
        ("7", 7),
        ("0.5", 0.5),
        (later, 90),
        (earlier, 0),
        ("soon", None),
        ("9" * 400, 86_400),
    ]:
        assert failure(fake, 429, "", {"Retry-After": header}).retry_after == seconds


def test_a_key_that_a_server_echoes_is_in_no_error(fake, caplog):
    caplog.set_level("DEBUG")
    for answer in [
        refusal(f"Bad header: Bearer {KEY}"),
        refusal(f"Incorrect key: {KEY[:6]}...{KEY[-3:]}", 401),
        refusal(f"No access for {KEY[:6]}*****{KEY[-3:]}", 403),
        refusal("x" * 290 + KEY, 500),
        refusal(f"{KEY} exceeds the context"),
        (400, {"echo": {"authorization": KEY}}),
        (500, "Not JSON: " + KEY.replace("/", "\\/")),
        (404, quote(KEY, safe="")),
    ]:
        assert "Zq8" not in "".join(traceback.format_exception(failure(fake, *answer))), answer
    assert "Zq8" not in caplog.text
    assert set(fake.keys) == {f"Bearer {KEY}"}


def test_a_stand_in_key_leaves_other_words_alone(fake):
    fake.script = [refusal("The input from x exceeds the context")]
    with pytest.raises(Overflow, match=r"from \[key\] exceeds the context"):
        ask(fake.url, api_key=ApiKey(secret="x"))


def test_an_error_is_one_short_line(fake):
    message = str(failure(fake, *refusal("Bad\n\x1b[31mnews " * 9000)))
    assert message.isprintable() and len(message) < 400


@pytest.mark.parametrize(("value", "problem"), [("", "is not set"), ("Zq8\nX: y", "has spaces")])
def test_a_variable_without_a_usable_key_is_named(fake, monkeypatch, value, problem):
    monkeypatch.setenv("MY_KEY", value)
    with pytest.raises(ModelError, match=f"MY_KEY {problem}"):
        ask(fake.url, api_key=ApiKey(env_var="MY_KEY"))
    assert fake.keys == []


def test_neither_a_redirect_nor_a_proxy_gets_the_request(start, fake, monkeypatch):
    other = start(Generic())
    monkeypatch.setenv("http_proxy", other.url)
    monkeypatch.setenv("no_proxy", "")
    error = failure(fake, 307, "", {"Location": f"{other.url}/v1/chat/completions"})
    assert "redirects" in str(error)
    assert other.keys == []


def test_a_reply_is_capped_after_decompression(fake):
    packed = gzip.compress(b" " * (transport.MAX_BYTES + 1), 1)
    assert "more than 8 MB" in str(failure(fake, 200, packed, {"Content-Encoding": "gzip"}))


def test_a_server_that_is_down_or_dies_mid_reply_is_unavailable(fake):
    with pytest.raises(Unavailable, match="not answering"):
        ask(f"http://{unused_address()}")
    error = failure(fake, 200, json.dumps(completion()), {"Content-Length": 9999})
    assert isinstance(error, Unavailable) and "middle of its reply" in str(error)


@pytest.mark.parametrize("opening", [None, b"HTTP/1.0 200 OK\r\nSlow: ", b"HTTP/1.0 200 OK\r\n\r\n"])
def test_the_deadline_holds_against_silence_and_against_a_trickle(opening):
    over = threading.Event()

    def respond(request):
        with suppress(OSError):
            request.wfile.write(opening or b"")
            while not over.wait(0.01):
                request.wfile.write(b"x" if opening else b"")

    with serving(respond) as url:
        try:
            with pytest.raises(NoAnswer, match=r"no reply within 0\.1 seconds"):
                transport.exchange(url, key="", seconds=0.1)
        finally:
            over.set()
