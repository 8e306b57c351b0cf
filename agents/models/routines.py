"""What routines remember. None of it goes when runs and steps are pruned, except the means to undo them."""

from django.db import models

from agents.models.runs import Run
from agents.models.team import Agent
from workspace.models import Row, Table


class RoutineState(models.Model):
    """One fact about one source or row: its validators, its failures, the alert that it raised."""

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="+", db_index=False)
    key = models.CharField(max_length=100)
    value = models.JSONField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["agent", "key"], name="routine_state")]


class StateChange(models.Model):
    """A change to a fact that undoing its run puts back. None stands for no fact."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="state_changes")
    key = models.CharField(max_length=100)
    before = models.JSONField(null=True)
    after = models.JSONField(null=True)


class SeenItem(models.Model):
    """One of the digests by which gather knows an item again."""

    table = models.ForeignKey(Table, models.CASCADE, related_name="+", db_index=False)
    digest = models.CharField(max_length=32)
    source = models.CharField(
        max_length=100, blank=True, help_text="Set if it was only passed over, in this source's archive."
    )

    class Meta:
        constraints = [models.UniqueConstraint(fields=["table", "digest", "source"], name="seen_item")]


class WaitingItem(models.Model):
    """An item that gather has fetched and not yet added. It may have left its feed by then."""

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="+", db_index=False)
    source = models.CharField(max_length=100, help_text="The key of the source's state.")
    item = models.JSONField()

    class Meta:
        indexes = [models.Index(fields=["agent", "source", "id"], name="waiting_items")]


class DigestedRow(models.Model):
    """A digest's cursor. It is kept by row, since a row may come to match long after newer ones did."""

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="+", db_index=False)
    row = models.ForeignKey(Row, models.CASCADE, related_name="+")
    run = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="digested_rows")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["agent", "row"], name="digested_row")]
