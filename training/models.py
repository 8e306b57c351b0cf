from django.db import models

from agents.models import Run


class GoodRun(models.Model):
    """A run that the owner wants a model to learn from. It keeps its messages, which pruning would drop."""

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="good")
    messages = models.JSONField()
    steps = models.PositiveIntegerField(help_text="How many of its last replies are to be learnt.")
