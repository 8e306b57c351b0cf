"""The owner's own runs as examples."""

from collections.abc import Iterator

from agents.drivers.advice import without_advice
from agents.drivers.prompt import history
from agents.models import Run
from training.examples import Example
from training.models import GoodRun
from workspace.errors import Refused

CATEGORY = "own"


def mark_good(*, run: Run) -> None:
    if run.status != Run.Status.DONE or run.routine or run.client:
        raise Refused("Only a finished run that a model drove can be marked as good.")
    if not run.system_message:
        raise Refused(f"The steps of run {run.pk} have been pruned, so there is nothing to learn from.")
    steps = list(run.steps.all())
    # Earlier replies went by results that are trimmed now, so they would teach the model to make things up.
    learnt = 1 if any(step.trimmed for step in steps) else len(steps)
    GoodRun.objects.update_or_create(
        run=run, defaults={"messages": without_advice(history(run, steps)), "steps": learnt}
    )


def unmark_good(*, run: Run) -> None:
    GoodRun.objects.filter(run=run).delete()


def good_examples() -> Iterator[Example]:
    """Yields each good run as an example. An agent's runs are much alike, so it stands for the template."""
    for good in GoodRun.objects.select_related("run__agent__member").order_by("pk").iterator(chunk_size=100):
        run = good.run
        yield Example(good.messages, f"run-{run.pk}", CATEGORY, run.agent.name, run.model_name, good.steps)
