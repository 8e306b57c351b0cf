"""The lines to paste into a client's settings."""

import json
import os
from urllib.parse import quote

from django.conf import settings

from agents.models import Agent
from tholos_site import addresses
from tholos_site.service.installing import PROGRAM
from workspace import database


def for_stdio(agent: Agent | None = None) -> str:
    """Returns settings that start this very installation on this data, from any folder and with any PATH."""
    args = [
        *PROGRAM[1:],
        "mcp",
        "--home",
        str(settings.THOLOS_HOME),
        *([f"--agent={agent}"] if agent else []),
    ]
    # A client passes on almost none of its environment.
    env = {"THOLOS_EMBEDDINGS": chosen} if (chosen := os.environ.get("THOLOS_EMBEDDINGS")) else {}
    if not database.is_file():
        env["DATABASE_URL"] = "PUT YOUR DATABASE_URL HERE"  # It may hold a password.
    elif os.environ.get("DATABASE_URL"):
        env["DATABASE_URL"] = f"sqlite:///{quote(str(database.file()))}"
    return _lines({"command": PROGRAM[0], "args": args} | ({"env": env} if env else {}))


def for_http(secret: str) -> str:
    url = f"{addresses.last_origin()}/mcp"
    return _lines({"type": "http", "url": url, "headers": {"Authorization": f"Bearer {secret}"}})


def _lines(server: object) -> str:
    return json.dumps({"mcpServers": {"tholos": server}}, ensure_ascii=False, indent=2)
