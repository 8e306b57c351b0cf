"""What agents did. The database is the truth about runs: the queue only wakes workers."""

from typing import Any, TypedDict

from django.db import models
from django.db.models import Q

from agents.models.team import Agent, Schedule
from policies.models import Approval
from workspace import clock
from workspace.fields import OrderedJSONField
from workspace.models import Changeset, Task

OPEN = ("queued", "running", "waiting")


class EarlierTurn(TypedDict):
    """A message and its answer, as a later run of the conversation is shown them."""

    opening: str
    owners_words: str  # Empty if untrusted text shaped the message.
    steps: list[dict[str, Any]]  # Each with its thought, tool, args and result.
    thought: str
    answer: str
    untrusted: bool


class Run(models.Model):
    class Trigger(models.TextChoices):
        SCHEDULE = "schedule"
        TASK = "task"
        FOLLOW_UP = "follow_up", "Follow-up"
        MESSAGE = "message"
        DECISION = "decision"  # Carries on with one step that a routine's finished run left held.
        CLIENT = "client", "MCP client"

    class Status(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        WAITING = "waiting"
        DONE = "done"
        FAILED = "failed"
        STOPPED = "stopped"

    agent = models.ForeignKey(Agent, models.PROTECT, related_name="runs")
    trigger = models.CharField(max_length=10, choices=Trigger)
    text = models.TextField(
        blank=True, help_text="The schedule's prompt, the follow-up's note or the message."
    )
    task = models.ForeignKey(Task, models.PROTECT, null=True, related_name="runs")
    schedule = models.ForeignKey(Schedule, models.SET_NULL, null=True, related_name="runs")
    parent = models.ForeignKey("self", models.SET_NULL, null=True, related_name="children")
    chain = models.BigIntegerField(
        null=True, db_index=True, help_text="The first run of those that led to it."
    )
    depth = models.PositiveIntegerField(default=0, help_text="How many handoffs led to it.")
    conversation = models.BigIntegerField(
        null=True, help_text="The first run of the one that it is a turn of."
    )
    untrusted_trigger = models.BooleanField(default=False)
    routine = models.CharField(max_length=20, blank=True, help_text="Empty when the model drives it.")
    client = models.CharField(
        max_length=40, blank=True, db_default="", help_text="The session of the MCP client that drives it."
    )
    changeset = models.OneToOneField(Changeset, models.PROTECT, related_name="run")

    status = models.CharField(max_length=8, choices=Status, default=Status.QUEUED)
    due_at = models.DateTimeField(
        null=True, help_text="When a worker may take it. None while the owner must act."
    )
    notice = models.TextField(blank=True, help_text="Why it isn't moving.")
    retries = models.PositiveIntegerField(default=0, help_text="Failed tries to reach the model, in a row.")
    summary = models.TextField(blank=True)
    error = models.TextField(blank=True)
    changed = models.TextField(
        blank=True, default="", help_text="What it wrote, in a line, once it has ended."
    )

    lease = models.CharField(max_length=32, blank=True)
    lease_until = models.DateTimeField(null=True)
    holder = models.CharField(max_length=300, blank=True, help_text="The process that has the lease.")
    lane = models.CharField(
        max_length=300, blank=True, help_text="The model server that it uses or queues for."
    )
    slot = models.PositiveSmallIntegerField(null=True, help_text="Which of that server's places it has.")

    # Kept as first written: one changed row count would cost the server its whole prompt cache.
    system_message = models.TextField(blank=True)
    first_message = models.TextField(blank=True)
    carried = OrderedJSONField(null=True, help_text="The earlier turns that its model is shown.")
    model_name = models.CharField(max_length=200, blank=True)
    model_calls = models.PositiveIntegerField(default=0)
    invalid_replies = models.PositiveIntegerField(default=0)
    tokens_in = models.PositiveIntegerField(default=0)
    tokens_out = models.PositiveIntegerField(default=0)
    tokens_cached = models.PositiveIntegerField(default=0)
    model_seconds = models.FloatField(default=0)

    created_at = models.DateTimeField(default=clock.now)
    started_at = models.DateTimeField(null=True)
    ended_at = models.DateTimeField(null=True)
    pruned = models.BooleanField(default=False, help_text="Its steps and its prompt are no longer kept.")

    class Meta:
        indexes = [
            models.Index(fields=["status", "due_at"], name="run_due"),
            models.Index(fields=["agent", "created_at"], name="run_recent"),
            models.Index(fields=["agent", "ended_at"], name="run_ended"),
            models.Index(fields=["agent", "ended_at"], condition=Q(pruned=False), name="run_unpruned"),
            models.Index(fields=["agent", "id"], condition=Q(conversation__isnull=False), name="run_turns"),
        ]
        constraints = [
            # A client's calls take moments and no model, so they don't queue behind the agent's own work.
            models.UniqueConstraint(
                fields=["agent"], condition=Q(status="running", client=""), name="one_run_an_agent"
            ),
            models.UniqueConstraint(
                fields=["schedule"], condition=Q(status__in=OPEN), name="one_run_a_schedule"
            ),
            models.UniqueConstraint(fields=["task"], condition=Q(status__in=OPEN), name="one_run_a_task"),
            models.UniqueConstraint(fields=["lane", "slot"], condition=~Q(slot=None), name="one_run_a_slot"),
        ]

    def __str__(self) -> str:
        return f"Run {self.pk}"

    @property
    def is_open(self) -> bool:
        return self.status in OPEN

    @property
    def untrusted(self) -> bool:
        """Says whether the run has read untrusted text."""
        return self.changeset.untrusted

    @property
    def trusts_trigger(self) -> bool:
        return not (self.untrusted_trigger or (self.task and self.task.untrusted))

    @property
    def trigger_text(self) -> str:
        return f"{self.task.title}\n{self.task.details}" if self.task else self.text

    @property
    def earlier_turns(self) -> list[EarlierTurn]:
        return self.carried or []

    @property
    def earlier_words(self) -> list[str]:
        """Returns the owner's own messages among the earlier turns."""
        return [turn["owners_words"] for turn in self.earlier_turns]


class Step(models.Model):
    class Status(models.TextChoices):
        PENDING = "pending"
        HELD = "held"
        DONE = "done"
        FAILED = "failed"
        DENIED = "denied"
        CANCELLED = "cancelled"
        MOVED = "moved"  # Decided after its run had finished, and carried out by a later one.

    class Sent(models.TextChoices):
        NO = ""
        UNANSWERED = "unanswered"  # It may or may not have been carried out.
        ANSWERED = "answered"

    run = models.ForeignKey(Run, models.CASCADE, related_name="steps", db_index=False)
    number = models.PositiveIntegerField()
    tool = models.CharField(max_length=40)
    args = OrderedJSONField()
    thought = models.TextField(blank=True)
    key = models.TextField(blank=True, help_text="What a routine knows this step by.")
    options = models.JSONField(default=dict, help_text="What a routine adds to the call.")

    status = models.CharField(max_length=10, choices=Status, default=Status.PENDING)
    result = OrderedJSONField(null=True)
    repeated = models.BooleanField(default=False, help_text="The same call as the step before.")
    trimmed = models.BooleanField(default=False, help_text="Its result no longer fits the model's context.")
    seen = models.JSONField(default=dict, help_text="The versions of the rows and notes in its result.")
    untrusted = models.BooleanField(
        default=False, db_column="marked", help_text="The run had read untrusted text by the end of it."
    )
    choice_bits = models.FloatField(
        default=0, help_text="How much the choice of its address could tell the site."
    )
    sent = models.CharField(
        max_length=10, choices=Sent, default="", blank=True, help_text="Of a call that can't be undone."
    )

    approval = models.OneToOneField(Approval, models.PROTECT, null=True, related_name="step")
    granted = models.JSONField(default=list, help_text="The targets that the owner approved for it.")
    proposed_args = OrderedJSONField(null=True, help_text="What the agent asked for, if the owner edited it.")

    tokens_in = models.PositiveIntegerField(default=0)
    tokens_out = models.PositiveIntegerField(default=0)
    tokens_cached = models.PositiveIntegerField(default=0)
    model_seconds = models.FloatField(default=0)
    prompt_tokens = models.PositiveIntegerField(default=0, help_text="Of the history alone, without a retry.")
    tool_seconds = models.FloatField(default=0)
    created_at = models.DateTimeField(default=clock.now)

    class Meta:
        ordering = ["run_id", "number"]
        indexes = [
            models.Index(fields=["run", "status"], name="step_status"),
            models.Index(fields=["run", "tool"], name="step_tool"),
            models.Index(fields=["tool"], condition=~Q(sent=""), name="step_sent"),
        ]
        constraints = [models.UniqueConstraint(fields=["run", "number"], name="step_number")]

    @property
    def error(self) -> str:
        return str((self.result or {}).get("error", ""))


class Dismissal(models.Model):
    """The owner has dealt with this failed run."""

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="dismissal")


class DryRun(models.Model):
    """The latest dry run that was started on a page. Nothing else of it outlives its sandbox."""

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="+")
    message = models.TextField(blank=True)
    holder = models.CharField(max_length=300, help_text="The process that runs it. Empty once it has ended.")
    report = OrderedJSONField(default=dict)
    created_at = models.DateTimeField(default=clock.now)


class FetchedPage(models.Model):
    """The page behind a model's fetch, so that the run can be replayed as a scenario."""

    step = models.OneToOneField(Step, models.CASCADE, related_name="page")
    url = models.TextField(help_text="As it was asked for, before any redirect.")
    content_type = models.TextField(blank=True)
    compressed = models.BinaryField(help_text="The body, through zlib.")


class KnownAddress(models.Model):
    """An address that the owner wrote or a page held. Any other was composed by a model."""

    digest = models.CharField(max_length=32)
    origin = models.PositiveSmallIntegerField(help_text="A value of policies.facts.Origin.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["digest", "origin"], name="known_address")]


class AddressCursor(models.Model):
    """How far the workspace's history has been read for the owner's addresses: one record."""

    change_id = models.BigIntegerField(default=0)
