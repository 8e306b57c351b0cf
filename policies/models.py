"""What the owner allows. No tool writes to these models."""

from django.db import models

from workspace import clock
from workspace.fields import OrderedJSONField
from workspace.models import Member

ANY = "*"


class Decision(models.TextChoices):
    ALLOW = "allow"
    ASK = "ask"
    DENY = "deny"


class Rule(models.Model):
    member = models.ForeignKey(
        Member, models.CASCADE, null=True, blank=True, related_name="rules", verbose_name="agent"
    )
    tool = models.CharField(max_length=40, default=ANY)
    match = models.CharField(
        "target",
        max_length=500,
        default=ANY,
        help_text="A site, table, note or assignee. * stands for any text, as in *.example.com.",
    )
    decision = models.CharField(max_length=5, choices=Decision)
    any_address = models.BooleanField(
        "also addresses that a model made up",
        default=False,
        help_text="On an allow rule for one site: don't ask even when the address may carry your data to it.",
    )
    expires_at = models.DateTimeField("ends", null=True, blank=True)
    # Written by "Always allow". It wins a tie, so that the question ends without loosening a wider ask rule.
    granted = models.BooleanField(default=False, editable=False)

    class Meta:
        ordering = ["tool", "match", "id"]

    def __str__(self) -> str:
        tool = "any tool" if self.tool == ANY else self.tool
        target = "" if self.match == ANY else f" on {self.match}"
        return f"{self.decision.capitalize()} {tool}{target} for {self.member or 'everyone'}"


class Access(models.Model):
    """One line of an agent's scope. An agent with none may read and write everything."""

    class Kind(models.TextChoices):
        TABLE = "table"
        NOTE = "note"

    member = models.ForeignKey(Member, models.CASCADE, related_name="accesses")
    kind = models.CharField(max_length=5, choices=Kind)
    name = models.CharField(
        max_length=500, help_text="A table's name or a note's title. * stands for any text."
    )
    write = models.BooleanField("may write", default=False)
    columns = models.JSONField(default=list, blank=True, help_text="Empty means every column.")

    class Meta:
        ordering = ["id"]
        verbose_name = "scope line"

    def __str__(self) -> str:
        columns = f" ({', '.join(self.columns)})" if self.columns else ""
        return f"{'Write' if self.write else 'Read'} the {self.kind} {self.name}{columns}"


class Approval(models.Model):
    """A held call with its exact arguments, or a question. It is decided once."""

    class Status(models.TextChoices):
        PENDING = "pending"
        APPROVED = "approved"
        DENIED = "denied"
        ANSWERED = "answered"
        WITHDRAWN = "withdrawn"

    member = models.ForeignKey(Member, models.PROTECT, related_name="approvals")
    tool = models.CharField(max_length=40)
    args = OrderedJSONField()
    target = models.TextField(blank=True)
    reason = models.TextField()
    guard = models.CharField(max_length=20, blank=True)
    status = models.CharField(max_length=10, choices=Status, default=Status.PENDING, db_index=True)
    answer = models.TextField(blank=True, help_text="The answer to a question, or why a call was denied.")
    untrusted = models.BooleanField(default=False, help_text="A script sent the answer, or edited the call.")
    created_at = models.DateTimeField(default=clock.now)
    decided_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["id"]

    @property
    def is_question(self) -> bool:
        return self.tool == "ask"
