"""Encrypting the secrets in the database, with a key that stays out of it and out of backups."""

import base64
import hashlib
import secrets
from pathlib import Path
from typing import TYPE_CHECKING, Any

from django.conf import settings
from django.db import models
from filelock import FileLock

if TYPE_CHECKING:
    from cryptography.fernet import Fernet

PREFIX = "encrypted:"


class Unreadable(str):
    """Stands for a secret under another key. It is empty, and saving it keeps what was stored."""

    stored: str


def key_file() -> Path:
    return Path(settings.THOLOS_KEY_FILE or settings.THOLOS_HOME / "encryption.key").expanduser()


def encrypt(secret: str) -> str:
    if not _key():
        with FileLock(f"{key_file()}.lock", mode=0o600):
            if not _key():
                key_file().touch(mode=0o600)
                key_file().write_text(secrets.token_urlsafe(32), encoding="utf-8")
    return PREFIX + _cipher().encrypt(secret.encode()).decode()


def decrypt(stored: str) -> str:
    """Returns the secret, or an `Unreadable` if this isn't the key that it was encrypted with."""
    from cryptography.fernet import InvalidToken

    try:
        return _cipher().decrypt(stored.removeprefix(PREFIX).encode()).decode()
    except InvalidToken:
        unreadable = Unreadable()
        unreadable.stored = stored
        return unreadable


def _key() -> bytes:
    return key_file().read_bytes().strip() if key_file().exists() else b""


def _cipher() -> "Fernet":
    from cryptography.fernet import Fernet  # Most processes never meet a secret.

    return Fernet(base64.urlsafe_b64encode(hashlib.sha256(_key()).digest()))


class SecretField(models.TextField):
    """Text that is stored encrypted. No query can look inside it, except to see whether it is empty."""

    def from_db_value(self, value: str | None, *args: object) -> str | None:
        return value and decrypt(value)

    def get_prep_value(self, value: Any) -> Any:
        return value.stored if isinstance(value, Unreadable) else value and encrypt(value)
