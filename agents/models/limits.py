"""The owner's ceilings on what agents do by themselves."""

from django.core.validators import MinValueValidator
from django.db import models


def _limit(name: str, default: int, help_text: str) -> "models.PositiveIntegerField[int, int]":
    return models.PositiveIntegerField(
        name, default=default, help_text=help_text, validators=[MinValueValidator(1)]
    )


class Limits(models.Model):
    """One record. A chain is all the runs that one schedule, task or message of the owner's led to."""

    handoff_depth = _limit("handoffs in a row", 8, "How often work may pass from one agent to the next.")
    chain_handoffs = _limit("handoffs in a chain", 50, "Counting every branch.")
    chain_follow_ups = _limit("follow-ups in a chain", 50, "How often agents may come back to the same work.")
    model_writes = _limit("writes in a model's run", 500, "Rows, notes, tasks and memories.")
    routine_writes = _limit("writes in a routine's run", 20_000, "A routine writes once for each item.")
    pending_approvals = _limit("pending approvals", 100, "For each agent, questions included.")
    daily_runs = _limit("runs a day", 400, "For each agent. Your own tasks and messages always run.")
    daily_model_minutes = _limit("model minutes a day", 240, "For each agent.")

    class Meta:
        verbose_name = verbose_name_plural = "limits"

    def __str__(self) -> str:
        return "Limits"
