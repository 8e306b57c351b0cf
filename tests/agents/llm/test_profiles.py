import json

import pytest

from agents.llm.client import complete
from agents.llm.errors import ModelError, Overflow
from agents.llm.servers import describe_server
from tests.agents.llm import fakes
from tests.agents.llm.fakes import MESSAGES, SCHEMA, STEP, refusal

KINDS = {
    "llamacpp": fakes.LlamaCpp,
    "ollama": fakes.Ollama,
    "lmstudio": fakes.LmStudio,
    "vllm": fakes.Vllm,
    "openrouter": fakes.OpenRouter,
    "openai": fakes.OpenAi,
    "generic": fakes.Generic,
}


def described(fake, kind=None, **options):
    server = describe_server(base_url=fake.url, model=fake.model, **options)
    # OpenAI is known by its host name alone.
    if kind == "openai":
        server.kind = kind
    return server


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_is_recognised_and_gives_the_bare_step(start, kind):
    server = described(start(KINDS[kind]()), kind)
    reply = complete(server, MESSAGES, SCHEMA)

    assert server.kind == kind
    assert server.context == (16_384 if kind in ("openai", "generic") else 4096)
    assert server.json_mode == ("object" if kind == "ollama" else "schema")
    assert (reply.text, reply.tokens_in, reply.tokens_out, reply.cut_off) == (STEP, 100, 20, False)
    assert reply.seconds > 0


@pytest.mark.parametrize("kind", sorted(KINDS.keys() - {"generic"}))
def test_each_kind_of_overflow_is_an_overflow(start, kind):
    server = described(start(KINDS[kind]()), kind)
    with pytest.raises(Overflow) as raised:
        complete(server, [{"role": "user", "content": "word " * 5000}], SCHEMA)
    sizes = (raised.value.prompt_tokens, raised.value.context)
    assert sizes == ((None, None) if kind == "ollama" else (5000, 4096))


def test_llama_cpp_gets_the_schema_in_its_order_and_reports_its_cache(start):
    fake = start(fakes.LlamaCpp())
    reply = complete(described(fake), MESSAGES, SCHEMA, temperature=0)

    [body] = fake.bodies
    expected = {"type": "json_schema", "json_schema": {"name": "step", "strict": True, "schema": SCHEMA}}
    assert json.dumps(body["response_format"]) == json.dumps(expected)
    assert (body["messages"], body["temperature"], body["max_tokens"]) == (MESSAGES, 0, 512)
    assert (reply.tokens_cached, reply.writing_seconds) == (64, 0.5)


@pytest.mark.parametrize(("mode", "sent"), [("object", {"type": "json_object"}), ("none", None)])
def test_the_json_mode_can_be_loosened(start, mode, sent):
    fake = start(fakes.Generic())
    complete(described(fake, json_mode=mode), MESSAGES, SCHEMA)
    assert fake.bodies[0].get("response_format") == sent


@pytest.mark.parametrize(("mode", "sent"), [(None, "json"), ("schema", SCHEMA), ("none", None)])
def test_ollama_is_told_its_context_and_format(start, mode, sent):
    fake = start(fakes.Ollama())
    fake.context = 131_072
    complete(described(fake, json_mode=mode), MESSAGES, SCHEMA)
    assert fake.bodies[0].get("format") == sent
    assert fake.bodies[0]["options"] == {"num_ctx": 16_384, "num_predict": 512, "temperature": 0.2}


def test_an_unknown_server_that_acts_like_openai_is_argued_with_only_once(start):
    fake = start(fakes.OpenAi())
    fake.fields = fake.fields - {"temperature"}
    server = described(fake)

    assert complete(server, MESSAGES, SCHEMA).text == STEP
    fake.bodies.clear()
    assert complete(server, MESSAGES, SCHEMA).text == STEP
    assert len(fake.bodies) == 1


def test_a_model_that_must_reason_reasons_as_little_as_it_can(start):
    fake = start(fakes.OpenAi())
    fake.fields = fake.fields | {"reasoning_effort"}
    fake.script = [refusal("Unsupported value: 'reasoning_effort' does not support 'none' with this model.")]
    complete(described(fake, "openai"), MESSAGES, SCHEMA)
    assert [body["reasoning_effort"] for body in fake.bodies] == ["none", "minimal"]


def test_openrouter_gives_up_reasoning_but_never_the_schema(start):
    fake = start(fakes.OpenRouter())
    fake.script = [refusal("No endpoints found that can handle the requested parameters.", 404)] * 9
    with pytest.raises(ModelError, match="No endpoints found"):
        complete(described(fake), MESSAGES, SCHEMA)

    assert ["reasoning" in body for body in fake.bodies] == [True, False, False]
    assert all(body["provider"]["require_parameters"] and body["response_format"] for body in fake.bodies)
