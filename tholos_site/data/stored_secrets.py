"""The secrets in a database as a whole: keeping them out of its copies, and naming those to enter again."""

from pathlib import Path

from agents.models import ApiKey, Channel, McpServer, SiteHeader
from workspace import database, encryption

_TABLES = (ApiKey._meta.db_table, Channel._meta.db_table)


def encrypt_in(file: Path) -> None:
    """Encrypts the secrets in a copy of a database that hasn't been migrated yet, and leaves no trace."""
    with database.connect(file) as copy:
        known = {name for (name,) in copy.execute("SELECT name FROM sqlite_master")}
        for table in known.intersection(_TABLES):
            for pk, secret in copy.execute(f"SELECT id, secret FROM {table} WHERE secret <> ''").fetchall():
                if not secret.startswith(encryption.PREFIX):
                    copy.execute(
                        f"UPDATE {table} SET secret = ? WHERE id = ?", (encryption.encrypt(secret), pk)
                    )
    database.drop_remnants(file)


def drop_sign_ins(file: Path) -> None:
    """Deletes the sessions in a copy of a database: each one's key signs its holder in."""
    with database.connect(file) as copy:
        if copy.execute("SELECT 1 FROM sqlite_master WHERE name = 'django_session'").fetchone():
            copy.executescript("PRAGMA secure_delete=ON; DELETE FROM django_session")


def to_enter_again() -> list[str]:
    """Returns the secrets that this computer's key doesn't open, each in words, with where to enter it."""
    keys = [key for key in ApiKey.objects.filter(env_var="") if not key.secret]
    channels = [channel for channel in Channel.objects.all() if not channel.secret]
    return [
        *(f"the API key {key} (Settings, API keys)" for key in keys),
        *(
            f"the token of @{channel.service} (Settings, Telegram)"
            if channel.is_telegram
            else f"the address of the channel {channel} (Settings, Notices)"
            for channel in channels
        ),
        *(
            f"the header {one} (Settings, Cookies and headers)"
            for one in SiteHeader.objects.all()
            if not one.secret
        ),
        *(
            f"the secret variables of {server} (Settings, MCP servers)"
            for server in McpServer.objects.exclude(secret="")
            if not server.secret
        ),
    ]
