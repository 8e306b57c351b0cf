"""Who the agents are, and when they work."""

import re
from typing import ClassVar

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.db.models.functions import Lower

from agents.models.servers import ModelServer
from agents.step_format.wire import DEFAULT_MAX_STEPS
from workspace.models import Member
from workspace.text import one_line, shorten

MAX_STEPS = 200
MAX_ROLE = 4_000


class Team(models.Model):
    name = models.CharField(max_length=100)
    description = models.TextField(blank=True)

    class Meta:
        ordering = ["name"]
        constraints = [
            models.UniqueConstraint(
                Lower("name"), name="team_name", violation_error_message="There is already such a team."
            )
        ]

    def __str__(self) -> str:
        return self.name


class LiveAgents(models.Manager["Agent"]):
    def get_queryset(self) -> models.QuerySet["Agent"]:
        return super().get_queryset().filter(member__deleted=False).select_related("member")


class WorkingAgents(LiveAgents):
    def get_queryset(self) -> models.QuerySet["Agent"]:
        return super().get_queryset().filter(member__is_client=False)


class Agent(models.Model):
    """Deleting an agent deletes only its member, softly, so its runs and changes keep their author."""

    member = models.OneToOneField(Member, models.PROTECT, related_name="agent", editable=False)
    team = models.ForeignKey(Team, models.SET_NULL, null=True, blank=True, related_name="agents")
    role = models.TextField(
        max_length=MAX_ROLE, help_text="What it is for. Teammates see the first sentence."
    )
    server = models.ForeignKey(
        ModelServer,
        models.PROTECT,
        null=True,
        blank=True,
        verbose_name="model",
        help_text="Leave it empty for the default model.",
    )
    tools = models.JSONField(default=list)
    max_steps = models.PositiveSmallIntegerField(
        "step limit",
        default=DEFAULT_MAX_STEPS,
        validators=[MinValueValidator(1), MaxValueValidator(MAX_STEPS)],
    )
    paused = models.BooleanField(default=False)
    routine = models.CharField(max_length=20, blank=True)
    routine_settings = models.JSONField(default=dict, blank=True)

    objects: ClassVar[models.Manager["Agent"]] = models.Manager()
    live: ClassVar[LiveAgents] = LiveAgents()
    working: ClassVar[WorkingAgents] = WorkingAgents()  # Those that Tholos runs: all but the MCP client.

    class Meta:
        ordering = ["member__key"]

    def __str__(self) -> str:
        return self.name

    @property
    def name(self) -> str:
        return self.member.name

    @property
    def short_role(self) -> str:
        """Returns the first sentence of its role, which is what others are told of it."""
        return shorten(re.split(r"\.(?: |$)", one_line(self.role), maxsplit=1)[0], 300)


class Schedule(models.Model):
    agent = models.ForeignKey(Agent, models.CASCADE, related_name="schedules")
    when = models.CharField(
        max_length=200, help_text="30m, 2h, daily 09:00, weekdays 9am, mon,thu 16:00, or five cron fields."
    )
    prompt = models.TextField(max_length=MAX_ROLE, blank=True, help_text="What to do at that time.")
    enabled = models.BooleanField(default=True)
    next_at = models.DateTimeField(editable=False, db_index=True)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"{self.agent}: {self.when}"
