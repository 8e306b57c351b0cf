"""MCP servers, and the tools that they offer."""

import os

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from agents.models.servers import ApiKey
from workspace.encryption import SecretField
from workspace.fields import OrderedJSONField

MAX_SERVER_NAME = 16
MAX_TOOL_NAME = 40


def launcher_variables() -> str:
    """Returns the variables without which npx and uvx don't start, one to a line."""
    windows = ["PATH", "PATHEXT", "SYSTEMROOT", "APPDATA", "LOCALAPPDATA", "USERPROFILE", "TEMP"]
    return "\n".join(windows if os.name == "nt" else ["PATH", "HOME"])


class McpServer(models.Model):
    """A command that speaks MCP on its standard streams, or an address that speaks it over HTTP."""

    name = models.CharField(
        max_length=MAX_SERVER_NAME,
        unique=True,
        help_text="One word, such as files. Its tools and your rules go by it, so it can't be changed.",
    )
    command = models.TextField(
        blank=True,
        max_length=4000,
        help_text="As you would type it in a terminal. It runs as you, in your home folder, with no shell.",
    )
    variables = models.TextField(
        blank=True,
        max_length=4000,
        default=launcher_variables,
        help_text="It gets no others. One to a line: NAME=value, or NAME to pass on Tholos's own.",
    )
    secret = SecretField("secret variables", blank=True)
    url = models.CharField("address", max_length=500, blank=True, help_text="Like https://example.com/mcp.")
    api_key = models.ForeignKey(ApiKey, models.PROTECT, null=True, blank=True, verbose_name="token")
    timeout = models.PositiveSmallIntegerField(
        default=60,
        validators=[MinValueValidator(1), MaxValueValidator(600)],
        help_text="The seconds that it may take to start, and again to answer.",
    )
    error = models.TextField(blank=True, editable=False, help_text="Why its tools couldn't be listed.")

    class Meta:
        verbose_name = "MCP server"
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class McpTool(models.Model):
    """It stays when its server drops it, so that its name, which rules hold, never passes to another."""

    server = models.ForeignKey(McpServer, models.CASCADE, related_name="tools")
    name = models.CharField(max_length=MAX_TOOL_NAME, unique=True, help_text="As in files.read_file.")
    own_name = models.TextField(help_text="What its server calls it.")
    accepted = OrderedJSONField(help_text="The definition that models are shown.")
    offered = OrderedJSONField(null=True, help_text="The server's latest, or None if it is no longer listed.")
    is_off = models.BooleanField(default=False, help_text="It has changed since the owner looked.")

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name
