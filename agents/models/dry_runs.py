from django.db import models

from agents.models.team import Agent
from workspace import clock
from workspace.fields import OrderedJSONField


class DryRun(models.Model):
    """The latest dry run that was started on a page. Nothing else of it outlives its sandbox."""

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="+")
    message = models.TextField(blank=True)
    holder = models.CharField(max_length=300, help_text="The process that runs it. Empty once it has ended.")
    report = OrderedJSONField(default=dict)
    created_at = models.DateTimeField(default=clock.now)
