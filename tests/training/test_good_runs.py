import io
import json

import pytest
from django.core.management import CommandError, call_command
from django.urls import reverse

from agents.drivers.prompt import history
from agents.models import Run
from tests.factories import RunFactory
from tests.scripted import call, play
from training import good_runs
from workspace.errors import Refused

pytestmark = pytest.mark.django_db


def exported():
    call_command("export_good_runs", stdout=(out := io.StringIO()))
    return [json.loads(line) for line in out.getvalue().splitlines()]


def test_a_run_marked_on_its_page_is_exported_even_after_pruning(admin_client):
    run, _ = play(RunFactory(), call("remember", fact="Tea at four.")), play(RunFactory())
    messages = history(run, run.steps.all())
    assert "Mark as good" in admin_client.get(reverse("run", args=[run.pk])).text
    assert "Unmark as good" in admin_client.post(reverse("run_good", args=[run.pk]), follow=True).text
    run.steps.all().delete()
    [line] = exported()
    assert (line["messages"], line["meta"]["id"], line["meta"]["steps"]) == (messages, f"run-{run.pk}", 2)
    admin_client.post(reverse("run_good", args=[run.pk]), {"good": "no"})
    with pytest.raises(CommandError, match="No run is marked"):
        exported()


def test_only_the_last_reply_of_a_trimmed_run_is_learnt():
    run = play(RunFactory(), call("search", query="tea"))
    run.steps.filter(number=1).update(trimmed=True)
    good_runs.mark_good(run=run)
    assert exported()[0]["meta"]["steps"] == 1


def test_a_failed_run_is_refused():
    run = RunFactory()
    Run.objects.update(status=Run.Status.FAILED)
    run.refresh_from_db()
    with pytest.raises(Refused, match="Only a finished run"):
        good_runs.mark_good(run=run)


@pytest.mark.parametrize("name", ["finetune", "export_model"])
def test_without_the_extra_a_command_says_how_to_install_it(name, monkeypatch):
    monkeypatch.setattr("training.tuning.find_spec", lambda name: None)
    with pytest.raises(CommandError, match=r"pip install -e '\.\[training\]'"):
        call_command(name)
