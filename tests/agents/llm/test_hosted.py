"""What hosted services refuse, or need."""

import pytest

from agents.drivers.server_check import try_server
from agents.llm.client import complete
from agents.llm.probe import survey
from agents.llm.servers import add_model
from agents.models import ModelServer
from agents.step_format.schema import closed, step_of
from tests.agents.llm import fakes
from tests.agents.llm.test_pages import ObedientOllama

pytestmark = pytest.mark.django_db

ROW = closed({"row": {"const": 7}, "price": {"enum": [3, 4.5]}, "score": {"type": "integer", "minimum": 1}})
SCHEMA = {"anyOf": [step_of("table_update", ROW)]}
MESSAGES = [{"role": "user", "content": "Go."}]


def ask(fake, kind="generic"):
    return complete(
        ModelServer(name="m", kind=kind, base_url=f"{fake.url}/v1", model="small"), MESSAGES, SCHEMA
    )


@pytest.mark.parametrize(
    ("fake", "kind"),
    [(fakes.OpenAi, "openai"), (fakes.OpenRouter, "openrouter"), (fakes.Anthropic, "generic")],
)
def test_a_step_for_one_row_is_taken(start, fake, kind):
    assert ask(start(fake()), kind).text == fakes.STEP


def test_anthropics_models_are_listed_with_its_own_header(start):
    assert list(survey(f"{start(fakes.Anthropic()).url}/v1", "sk-key").models) == ["small"]


def test_a_model_that_must_think_gets_room_for_that_from_then_on(start):
    fake = start(fakes.Thinker())
    assert [ask(fake).cut_off for _ in range(2)] == [False, False]
    assert [body["max_tokens"] > 1000 for body in fake.bodies] == [False, True, True]


@pytest.mark.parametrize(("name", "mode"), [("small", "schema"), ("Tholos-2B", "object")])
def test_an_ollama_that_holds_a_schema_is_given_one_for_an_untuned_model(start, name, mode):
    server = add_model(name=name, base_url=start(ObedientOllama()).url, model="small")
    assert try_server(server).keeps_schema
    assert ModelServer.objects.get().json_mode == mode
