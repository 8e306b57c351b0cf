"""Keys, tokens and notice addresses are in no copy of the database."""

import shutil
import sqlite3
import zipfile
from contextlib import closing
from io import StringIO

import pytest
from django.core.management import call_command

from agents.llm.errors import ModelError
from agents.llm.servers import key_of
from agents.models import ApiKey, Channel, ModelServer
from agents.notify import channels, outbox
from agents.notify.errors import Undelivered
from tests.factories import ModelServerFactory, NoteFactory
from tests.site.test_releases import RELEASED
from tholos_site.data import archive, backups, data_folder
from tholos_site.models import ApiToken
from workspace import database, encryption
from workspace.models import Note

pytestmark = [
    pytest.mark.sqlite,
    pytest.mark.django_db(transaction=True),
    pytest.mark.usefixtures("own_folder"),
]

KEY, ADDRESS, TOKEN = "sk-hush-1234", "json://localhost:1/hush-topic", "123:hush-token"


@pytest.fixture
def backup(tmp_path):
    ModelServerFactory(api_key=ApiKey.objects.create(name="Work", secret=KEY))
    channels.add_channel(address=ADDRESS, name="Phone")
    Channel.objects.create(name="Telegram", is_telegram=True, secret=TOKEN, service="my_bot")
    NoteFactory(title="Kept")
    return backups.back_up(target=tmp_path / "backup.zip")


def in_clear(*files):
    def content(file):
        if file.suffix != ".zip":
            return file.read_bytes()
        with zipfile.ZipFile(file) as packed:
            return b"".join(map(packed.read, packed.namelist()))

    return [file.name for file in files if file.exists() and b"hush" in content(file)]


def restored(file):
    call_command("restore", file, stdout=(out := StringIO()))
    return out.getvalue()


def test_neither_a_backup_nor_a_copy_holds_a_secret_and_a_restore_here_keeps_them(backup, tmp_path):
    database.copy(database.file(), tmp_path / "copy.db")
    assert in_clear(backup, tmp_path / "copy.db") == []
    assert encryption.key_file().stat().st_mode & 0o077 == 0
    assert "again" not in restored(backup)
    assert (key_of(ModelServer.objects.get()), [one.secret for one in Channel.objects.all()]) == (
        KEY,
        [ADDRESS, TOKEN],
    )


def test_a_restore_elsewhere_keeps_all_else_and_says_what_to_enter_again(backup, tmp_path):
    shutil.move(encryption.key_file(), tmp_path / "old.key")
    said = restored(backup)
    assert all(part in said for part in ("the API key Work", "the channel Phone", "the token of @my_bot"))
    assert Note.live.get().title == "Kept"
    with pytest.raises(ModelError, match="Enter it again"):
        key_of(ModelServer.objects.get())
    with pytest.raises(Undelivered, match="Enter it again"):
        outbox.send_test(channel=Channel.objects.get(name="Phone"))

    ApiKey.objects.get().save()
    shutil.move(tmp_path / "old.key", encryption.key_file())
    assert key_of(ModelServer.objects.get()) == KEY


def test_what_a_release_stored_in_clear_is_encrypted_and_leaves_no_trace(tmp_path):
    archive.unpack(RELEASED / "0.1.0.zip", file := tmp_path / "old.db")
    with closing(sqlite3.connect(file, isolation_level=None)) as old:
        insert = "INSERT INTO agents_apikey (name, secret, env_var) VALUES (?, ?, '')"
        old.executemany(insert, [("Work", KEY), ("Gone", "sk-hush-" + "0" * 3000)])
        old.execute("PRAGMA secure_delete=OFF")
        old.execute("DELETE FROM agents_apikey WHERE name = 'Gone'")
    with database.using(file):
        data_folder.prepare()
        assert ApiKey.objects.get(name="Work").secret == KEY
    [before_upgrade] = backups.automatic(backups.Kind.UPGRADE)
    assert in_clear(before_upgrade.path, *database.files_of(file)) == []
    with database.using(tmp_path / "restored.db"):
        restored(before_upgrade.path)
        assert ApiKey.objects.get(name="Work").secret == KEY


def test_a_backup_signs_nobody_in_and_brings_back_no_revoked_token(admin_client, tmp_path):
    for name in ("Kept", "Leaked"):
        call_command("create_token", name, stdout=StringIO())
    session = admin_client.session.session_key
    file = backups.back_up(target=tmp_path / "backup.zip")
    assert session.encode() not in zipfile.ZipFile(file).read("tholos.db")
    admin_client.post(
        f"/admin/tholos_site/apitoken/{ApiToken.objects.get(name='Leaked').pk}/delete/", {"post": "yes"}
    )
    restored(file)
    assert [token.name for token in ApiToken.objects.all()] == ["Kept"]
