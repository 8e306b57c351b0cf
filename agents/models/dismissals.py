from django.db import models

from agents.models.runs import Run


class Dismissal(models.Model):
    """The owner has dealt with this failed run."""

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="dismissal")
