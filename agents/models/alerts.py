"""Alerts, and the rows that have come to match them."""

from django.db import models
from django.db.models import Q

from agents.models.team import Agent
from workspace.models import Changeset, Column, Member, Row, Table, Task


class Alert(models.Model):
    table = models.ForeignKey(Table, models.CASCADE, related_name="+")
    when = models.TextField()
    reading = models.PositiveSmallIntegerField(
        default=0, help_text="Which of the query's readings was meant."
    )
    to = models.ForeignKey(Member, models.PROTECT, related_name="+", db_index=False)
    # The newest change and row when it was made. Only later ones are news.
    since = models.BigIntegerField(default=0)
    last_row = models.BigIntegerField(default=0)
    # The same for all of a table's alerts, and new whenever one of them may mean something else.
    token = models.CharField(max_length=32, default="")
    checked_for = models.CharField(max_length=16, default="", help_text="The day or minute, if it names one.")
    trouble = models.ForeignKey(Task, models.SET_NULL, null=True, related_name="+", db_index=False)
    # For the alert that a price watch keeps for its targets.
    watcher = models.OneToOneField(Agent, models.SET_NULL, null=True, related_name="+")
    name_column = models.ForeignKey(Column, models.SET_NULL, null=True, related_name="+", db_index=False)
    price_column = models.ForeignKey(Column, models.SET_NULL, null=True, related_name="+", db_index=False)

    class Meta:
        ordering = ["pk"]


class AlertMatch(models.Model):
    """One crossing. It has no task if the row already matched when the alert was made."""

    class Status(models.TextChoices):
        OPEN = "open"
        ENDED = "ended"
        PAST = "past"  # The row has a later one.

    alert = models.ForeignKey(Alert, models.CASCADE, related_name="matches")
    row = models.ForeignKey(Row, models.CASCADE, related_name="+", db_index=False)
    status = models.CharField(max_length=5, choices=Status, default=Status.OPEN)
    task = models.ForeignKey(Task, models.SET_NULL, null=True, related_name="alert_matches")
    changeset = models.ForeignKey(Changeset, models.SET_NULL, null=True, related_name="+")
    # Changes to the row count from `since`. Those up to `told` are in its task, with `number` as the amount.
    since = models.BigIntegerField(default=0)
    told = models.BigIntegerField(default=0)
    number = models.FloatField(null=True)
    title = models.TextField(default="")
    details = models.TextField(default="")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["row", "alert"], condition=~Q(status="past"), name="one_match")
        ]
