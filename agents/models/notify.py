"""Where the owner is reached, and what is on its way there."""

from django.db import models
from django.db.models import Q
from django.utils import timezone

from policies.models import Approval
from workspace.encryption import SecretField
from workspace.models import Task


class Event(models.TextChoices):
    APPROVAL = "approval", "Approvals"
    QUESTION = "question", "Questions"
    TASK = "task", "Tasks for me"
    BRIEF = "brief", "Briefs"
    FAILURE = "failure", "Failures"


class Channel(models.Model):
    """An Apprise address, or the owner's chat with their Telegram bot."""

    name = models.CharField(max_length=100)
    is_telegram = models.BooleanField(default=False)
    secret = SecretField(help_text="The Apprise address or the bot's token.")
    service = models.CharField(max_length=100, help_text="What may be shown in place of the secret.")
    events = models.JSONField(default=list)
    quiet_from = models.TimeField(null=True)
    quiet_until = models.TimeField(null=True)

    since = models.DateTimeField(null=True, help_text="Nothing older is sent. None until a bot is paired.")
    collected_at = models.DateTimeField(default=timezone.now, help_text="Earlier events are in the outbox.")

    error = models.TextField(blank=True)
    failures = models.PositiveIntegerField(default=0, help_text="In a row.")
    retry_at = models.DateTimeField(null=True)
    sent_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(fields=["is_telegram"], condition=Q(is_telegram=True), name="one_bot")
        ]

    def __str__(self) -> str:
        return self.name


class Bot(models.Model):
    """What a Telegram channel needs to listen as well."""

    channel = models.OneToOneField(Channel, models.CASCADE, related_name="bot")
    code = models.CharField(max_length=20, blank=True)
    code_expires_at = models.DateTimeField(null=True)
    chat_id = models.BigIntegerField(null=True, help_text="A private chat has its person's id.")
    person = models.CharField(max_length=200, blank=True)
    error = models.TextField(blank=True, help_text="Why it can't listen.")

    @property
    def code_is_valid(self) -> bool:
        return self.code_expires_at is not None and timezone.now() < self.code_expires_at


class HandledUpdate(models.Model):
    """Commits with what an update did, because Telegram repeats it until it hears that it arrived."""

    bot = models.ForeignKey(Bot, models.CASCADE, related_name="handled", db_index=False)
    update_id = models.BigIntegerField()
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["bot", "update_id"], name="update_once")]


class Notice(models.Model):
    """One entry of a channel's outbox. It stays for a while after leaving, so that its key isn't reused."""

    class Status(models.TextChoices):
        WAITING = "waiting"
        OPEN = "open"  # Sent with buttons, which go once its approval is decided.
        CLOSED = "closed"

    channel = models.ForeignKey(Channel, models.CASCADE, related_name="notices", db_index=False)
    key = models.CharField(max_length=100, help_text="Names the event.")
    title = models.TextField()
    body = models.TextField(blank=True)
    is_reply = models.BooleanField(default=False, help_text="It goes first, and in quiet hours too.")
    approval = models.ForeignKey(Approval, models.CASCADE, null=True, related_name="notices")
    task = models.ForeignKey(
        Task, models.CASCADE, null=True, related_name="notices", help_text="Its result is owed here."
    )
    button_id = models.CharField(max_length=32, blank=True)
    message_ids = models.JSONField(default=list, help_text="Telegram's, for each part that has left.")

    status = models.CharField(max_length=7, choices=Status, default=Status.WAITING)
    tries = models.PositiveIntegerField(default=0)
    retry_at = models.DateTimeField(null=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [models.Index(fields=["channel", "status"], name="notice_status")]
        constraints = [models.UniqueConstraint(fields=["channel", "key"], name="notice_once")]

    @property
    def is_brief(self) -> bool:
        return self.key.startswith("brief:")
