"""What is wrong with this installation, and what to do about it. It works on a broken one."""

import shlex
import shutil
import sqlite3
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from enum import StrEnum
from pathlib import Path

from django.conf import settings
from django.db import DatabaseError
from django.template.defaultfilters import filesizeformat

from agents.llm import downloads, engine_support, probe
from agents.llm.errors import ModelError
from agents.llm.gguf import check_file
from agents.llm.servers import default_server, key_of
from agents.mcp_client.launching import program_of
from agents.models import Agent, McpServer, ModelServer, Run
from agents.queries import inbox
from agents.queries.mcp_servers import tools_of
from agents.runs import leases
from tholos_site import addresses, heartbeat
from tholos_site.data import archive, backups, data_folder, stored_secrets, upkeep
from workspace import database, encryption, preferences
from workspace.errors import Refused
from workspace.portable import IS_WINDOWS
from workspace.postgres.locks import Lock, held
from workspace.text import counted

LOW_DISK_BYTES = 2**30
OLD_BACKUP_DAYS = 3
MAX_NAMED = 5


class Level(StrEnum):
    OK = "ok"
    WARNING = "warning"
    PROBLEM = "problem"


@dataclass(frozen=True)
class Finding:
    subject: str
    level: Level
    text: str
    advice: str = ""


Verdict = tuple[Level, str, str]


def examine() -> Iterator[Finding]:
    # Permissions come first: preparing the folder, as the database's check does, closes it.
    yield from _findings("permissions", _place if IS_WINDOWS else _permissions)
    yield from _findings("disk", _disk)
    found = _findings("database", _database)
    yield from found
    if found[0].level == Level.OK:
        checks = {"backups": _backups, "secrets": _secrets, "workers": _workers, "models": _models}
        for subject, check in (checks | {"tools": _mcp_servers}).items():
            yield from _findings(subject, check)


def _findings(subject: str, check: Callable[[], Iterator[Verdict]]) -> list[Finding]:
    try:
        return [Finding(subject, *verdict) for verdict in check()]
    except (Refused, OSError, DatabaseError, sqlite3.Error) as error:
        advice = "" if isinstance(error, Refused) else "Check the data folder, the disk and DATABASE_URL."
        return [Finding(subject, Level.PROBLEM, str(error), advice)]


def _permissions() -> Iterator[Verdict]:
    folder = settings.THOLOS_HOME
    inside = [
        *folder.glob("*"),
        *backups.folder().glob("*"),
        *([database.file()] if database.is_file() else []),
    ]
    loose = sorted({path for path in [folder, *inside] if path.exists() and path.stat().st_mode & 0o077})
    # A database that doesn't answer is the next check's news.
    with suppress(DatabaseError):
        data_folder.prepare(migrate=False)
    if not loose:
        yield Level.OK, f"Only you can open {folder}.", ""
        return
    names = ", ".join(str(path) if path == folder else path.name for path in loose[:MAX_NAMED])
    # Behind a closed folder, a loose file is out of reach all the same.
    exposed = any(path.is_file() and (folder in loose or folder not in path.parents) for path in loose)
    still = [shlex.quote(str(path)) for path in loose if path.exists() and path.stat().st_mode & 0o077]
    advice = f"Run: chmod go-rwx {' '.join(still)}" if still else "Tholos has now made them private."
    if exposed:
        advice = f"If others use this computer, replace your API keys and tokens. {advice}"
    yield Level.PROBLEM if exposed else Level.WARNING, f"These were open to other users: {names}.", advice


def _place() -> Iterator[Verdict]:
    """Checks where the folder is: Windows has no permission bits, and keeps a user's folder private."""
    folder = settings.THOLOS_HOME
    with suppress(DatabaseError):
        data_folder.prepare(migrate=False)
    if folder.is_relative_to(Path.home().resolve()):
        yield Level.OK, f"{folder} is inside your user folder.", ""
    else:
        advice = "If others use this computer, check who may open it under Properties, Security."
        yield Level.WARNING, f"{folder} is outside your user folder.", advice


def _disk() -> Iterator[Verdict]:
    free = shutil.disk_usage(settings.THOLOS_HOME).free
    needed = archive.SPARE_BYTES + (2 * database.size() if database.is_file() else 0)
    text = f"{filesizeformat(free)} is free."
    advice = f"Free some space. Downloaded models and backups take the most in {settings.THOLOS_HOME}."
    if free < needed:
        yield Level.PROBLEM, f"{text} A backup needs {filesizeformat(needed)}.", advice
    elif free < max(LOW_DISK_BYTES, 2 * needed):
        yield Level.WARNING, f"Only {text}", advice
    else:
        yield Level.OK, text, ""


def _database() -> Iterator[Verdict]:
    taken = [one.path for kind in backups.Kind for one in backups.automatic(kind)]
    newest = max(taken, key=lambda path: path.stat().st_mtime, default=None)
    restore = f"Stop Tholos, then run: tholos restore {shlex.quote(str(newest)) if newest else 'YOUR_BACKUP'}"
    if database.is_file() and (fault := database.damage_in(database.file())):
        yield Level.PROBLEM, f"{database.file()} is damaged: {fault}.", restore
        return
    data_folder.prepare()
    yield Level.OK, f"It is sound and up to date, and takes {filesizeformat(database.size())}.", ""
    if backups.automatic(backups.Kind.DAILY) and not upkeep.has_data():
        yield Level.WARNING, "It is empty, but there are backups of one that wasn't.", restore


def _backups() -> Iterator[Verdict]:
    taken = backups.automatic(backups.Kind.DAILY)
    by_hand = "The server takes one each day. To take one now: tholos backup FILE"
    if warning := upkeep.current().warning:
        reason = warning.details.partition("\n")[0]
        yield (
            Level.PROBLEM,
            f"{upkeep.FAILING}. {reason}",
            "Once that is fixed, restart Tholos or wait an hour.",
        )
    elif not taken:
        level = Level.WARNING if upkeep.has_data() else Level.OK
        yield level, "There is no daily backup yet.", by_hand if level == Level.WARNING else ""
    elif not archive.is_backup(taken[-1].path):
        yield Level.PROBLEM, f"{taken[-1].path} is damaged.", f"Delete it. {by_hand}"
    elif (backups.today() - date.fromisoformat(taken[-1].day)).days > OLD_BACKUP_DAYS:
        yield Level.WARNING, f"The newest daily backup is from {taken[-1].day}.", by_hand
    else:
        yield Level.OK, f"The newest daily backup is {taken[-1].path}.", ""


def _secrets() -> Iterator[Verdict]:
    advice = f"Enter it again, or put the key that it was saved with in {encryption.key_file()}."
    for secret in stored_secrets.to_enter_again():
        yield Level.PROBLEM, f"This computer's key doesn't open {secret}.", advice


def _mcp_servers() -> Iterator[Verdict]:
    """Yields what is known to be wrong, without starting any server."""
    advice = "Open it in Settings, under MCP servers."
    for server in McpServer.objects.all():
        problem = server.error
        try:
            if server.command:
                program_of(server.command)
        except Refused as error:
            problem = str(error)
        if problem:
            yield Level.PROBLEM, f"{server}: {problem}", advice
        if off := [str(tool.record) for tool in tools_of(server) if tool.state and tool.users]:
            yield Level.WARNING, f"Agents have to do without {', '.join(off)}.", advice


def _workers() -> Iterator[Verdict]:
    log = settings.THOLOS_HOME / "logs" / "tholos.log"
    if not (data_folder.is_served() if database.is_file() else held(Lock.COURIER)):
        yield Level.WARNING, "Tholos is not running, so no schedule fires.", "Start it with: tholos"
    elif heartbeat.is_stalled():
        yield (
            Level.PROBLEM,
            "Tholos is running, but its scheduler has stalled.",
            f"Read {log}, and restart it.",
        )
    elif not database.is_file():
        yield Level.OK, f"Tholos is running. Processes at work: {len(held(Lock.PROCESS))}.", ""
    else:
        yield Level.OK, f"Tholos is running at {addresses.last_origin()}.", ""
    if preferences.current().paused:
        yield Level.WARNING, "Everything is paused.", "Resume it in Settings."
    running = Run.objects.filter(status=Run.Status.RUNNING).select_related("agent__member")
    for run in filter(leases.is_stranded, running):
        resume = f"tholos run_agent {shlex.quote(run.agent.name)} --resume {run.pk}"
        yield (
            Level.WARNING,
            f"Run {run.pk} was cut off.",
            f"A running server carries on with it, as does: {resume}",
        )
    if waiting := inbox.pending().count():
        yield Level.WARNING, f"You are needed for {counted(waiting, 'decision')}.", "See: tholos approvals"


def _models() -> Iterator[Verdict]:
    servers, default = list(ModelServer.objects.select_related("api_key")), default_server()
    if default is None:
        yield (
            Level.WARNING,
            f"No model is set up. {engine_support.obstacle()}".strip(),
            "Add one in Settings, or find one with: tholos detect_models",
        )
        return
    used = {default.pk, *Agent.live.values_list("server", flat=True)}
    with ThreadPoolExecutor() as pool:
        for server, (level, text, advice) in zip(servers, pool.map(_model, servers), strict=True):
            unused = level == Level.PROBLEM and server.pk not in used
            yield Level.WARNING if unused else level, f"{server.name}: {text}", advice


def _model(server: ModelServer) -> Verdict:
    """Checks a model's server or file. It asks for no reply, which might cost money or hold up a run."""
    if server.is_built_in:
        return _model_file(server)
    try:
        listed = probe.survey(server.base_url, key_of(server)).models
    except ModelError as error:
        return Level.PROBLEM, str(error), "Start its server, or correct its address or key in Settings."
    # llama.cpp answers with its one model whatever the id.
    takes_any_id = server.kind == ModelServer.Kind.LLAMA_CPP
    if listed and not takes_any_id and {server.model, f"{server.model}:latest"}.isdisjoint(listed):
        advice = f"It has {', '.join(list(listed)[:MAX_NAMED])}. Load it there, or press Test in Settings."
        return Level.WARNING, f"Its server doesn't list {server.model}.", advice
    return Level.OK, f"Its server answers at {server.base_url}.", ""


def _model_file(server: ModelServer) -> Verdict:
    if obstacle := engine_support.obstacle():
        return Level.PROBLEM, obstacle, "Add one in Settings, or find one with: tholos detect_models"
    download = downloads.status(server.gguf)
    if download.state == "failed":
        return Level.PROBLEM, download.error, "Download it again in Settings."
    if download.state != "done":
        return Level.WARNING, "It isn't fully downloaded.", "Settings shows how far it has come."
    path = downloads.path_of(server.gguf)
    try:
        check_file(path)
    except Refused as error:
        return Level.PROBLEM, str(error), "Put the file back, or choose another in Settings."
    if (gpus := engine_support.gpus()) is None:
        return Level.WARNING, "The built-in engine didn't list its devices.", "Press Test in Settings."
    return Level.OK, f"Its file is {path}, and the engine runs on {', '.join(gpus) or 'the CPU'}.", ""
