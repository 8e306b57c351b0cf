from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils import timezone

from agents.actions.pruning import DEFAULT_DAYS


class SignInLink(models.Model):
    """A link that has not been used yet. Only a digest of its token is kept."""

    digest = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()


class Upkeep(models.Model):
    """How the data is looked after: one record."""

    detail_days = models.PositiveIntegerField(
        "days to keep the steps of a run",
        default=DEFAULT_DAYS,
        validators=[MinValueValidator(1), MaxValueValidator(36_500)],
    )
    warning = models.ForeignKey(
        "workspace.Task",
        models.PROTECT,
        null=True,
        related_name="+",
        help_text="Told the owner that the daily backup fails. None while it works.",
    )


class ApiToken(models.Model):
    """A token that lets a script use the JSON API or MCP. Only a digest of its secret is kept."""

    class Access(models.TextChoices):
        READ = "read", "Read"
        WRITE = "write", "Read and write"
        APPROVE = "approve", "Read, and decide approvals"
        MCP = "mcp", "Only MCP, under an agent's rules"

    name = models.CharField(max_length=100, unique=True, help_text="History shows it with what it writes.")
    access = models.CharField(max_length=7, choices=Access, default=Access.WRITE)
    trusted = models.BooleanField(
        "trust its text",
        default=False,
        help_text="Count what it sends as typed by you. Leave it off if it relays mail, pages or messages.",
    )
    agent = models.ForeignKey(
        "agents.Agent",
        models.PROTECT,
        null=True,
        blank=True,
        related_name="+",
        verbose_name="acts as",
        help_text="With MCP access: the agent whose tools, scope and rules it has.",
    )
    digest = models.CharField(max_length=64, unique=True, editable=False)
    created_at = models.DateTimeField("created", default=timezone.now, editable=False)
    used_at = models.DateTimeField("last used", null=True, editable=False)

    class Meta:
        ordering = ["name"]
        verbose_name = "API token"

    def __str__(self) -> str:
        return self.name


class Submission(models.Model):
    """A form that was just sent, so that sending it again does nothing more."""

    digest = models.CharField(max_length=64, unique=True)
    location = models.TextField(blank=True, help_text="Where it led. Empty while it is being carried out.")
    expires_at = models.DateTimeField()
