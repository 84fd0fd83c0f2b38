"""Saving a home, running or not, and bringing one back."""

import os
import shutil
import sqlite3
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import IO

import asyncpg

from cli.stack import archive
from cli.stack.archive import Manifest
from cli.stack.home import DATABASE, LOOPBACK, Home
from cli.stack.postgres import major_version, postgres_part, program_for
from cli.stack.probes import with_database
from cli.stack.processes import Processes
from cli.stack.stopping import ignore_stop_signals
from contracts.errors import AlreadyRunning, BadBackup, SetupError
from contracts.settings import Settings
from store.database import Database
from store.restored import end_stale_turns, keep_access, list_access
from store.schema import applied_migration, latest_migration, migrate


def back_up(settings: Settings, file: Path) -> None:
    home = Home(settings.home)
    major = major_version(home)
    if major is None:
        raise SetupError(f"{home.folder} holds no data to back up.", action="Check SAYSO_HOME.")
    with archive.writing(file) as saved, running_postgres(home, settings):
        # Temporal first: a workflow that is behind the store catches up from it, as after a reset.
        with _temporal_snapshot(home, file.parent) as snapshot:
            archive.add(saved, archive.TEMPORAL, snapshot)
        manifest = Manifest(
            format=archive.FORMAT,
            made_at=datetime.now().astimezone(),
            migration=with_database(home.database_url, applied_migration),
            postgres_major=major,
            edge_port=settings.port,
        )
        with _client(home, settings, "pg_dump", "--format=custom", "--compress=0", "--no-unlogged-table-data") as dump:
            archive.add(saved, archive.POSTGRES, dump)
        saved.writestr(archive.IDENTITY, home.identity.model_dump_json(indent=2))
        saved.writestr(archive.MANIFEST, manifest.model_dump_json(indent=2))


def restore(settings: Settings, file: Path, *, replace: bool) -> str:
    """Returns what to tell the operator. The home is not touched until the whole backup has been loaded beside it."""
    manifest = archive.read_manifest(file)
    if manifest.migration > latest_migration():
        raise BadBackup(f"{file} was made by a newer Sayso.", action="Upgrade this installation.")
    home = Home(settings.home)
    with ExitStack() as exits:
        try:
            exits.enter_context(home.lock())
        except AlreadyRunning as error:
            raise AlreadyRunning(error.message, action="Stop it first, or restore into another SAYSO_HOME.") from None
        had_data = any(path.exists() for path in home.data)
        if had_data and not replace:
            raise SetupError(
                f"{home.folder} already holds data.",
                action="Add --replace to set that aside, or restore into another SAYSO_HOME.",
            )
        processes = exits.enter_context(Processes(home, os.environ))
        staged = Home(home.folder / "restoring")
        shutil.rmtree(staged.folder, ignore_errors=True)
        exits.callback(shutil.rmtree, staged.folder, ignore_errors=True)
        _unpack(file, staged)
        access = _present_access(home, processes, staged.identity.secret, settings)
        ended = _load(staged, manifest, access, settings)
        # Stopped between these moves, the home would be neither the old one nor the new.
        ignore_stop_signals()
        aside = _set_aside(home) if had_data else None
        for source, target in zip(staged.data, home.data, strict=True):
            source.replace(target)
        home.load()
        home.write_stack_file({"port": manifest.edge_port})
    lines = [f"Restored {home.folder} as it was at {manifest.made_at:%Y-%m-%d %H:%M}."]
    if access is None:
        lines.append("Whoever had access then has it again. Check `sayso users list`.")
    if ended:
        lines.append(f"Commands that were open then are marked as failed, so that none acts twice: {ended}.")
    if aside:
        lines.append(f"What the home held is now in {aside}, which is a home of its own.")
    return "\n".join([*lines, "Start it with `sayso up`."])


def _unpack(file: Path, staged: Home) -> None:
    staged.folder.mkdir(mode=0o700)
    archive.unpack(file, staged.folder)
    staged.temporal_file.parent.mkdir(mode=0o700)
    (staged.folder / archive.TEMPORAL).rename(staged.temporal_file)
    staged.load()
    # With the old ports and passwords, commands for this home would reach the one that was backed up.
    staged.identity.ports.clear()
    staged.save()


def _present_access(home: Home, processes: Processes, secret: str, settings: Settings) -> list[bytes] | None:
    """The tokens that still hold, if this is the home that was backed up and it can still be read."""
    if not home.postgres.exists():
        return None
    try:
        home.load()
        if home.identity.secret != secret:
            return None
        _start_postgres(home, processes, settings)
        return with_database(home.database_url, list_access)
    except (SetupError, asyncpg.PostgresError):
        return None
    finally:
        processes.stop(*processes.children)


def _load(staged: Home, manifest: Manifest, access: list[bytes] | None, settings: Settings) -> int:
    async def bring_up_to_date(db: Database) -> int:
        await migrate(db)
        if access is not None:
            await keep_access(db, access)
        return await end_stale_turns(db)

    with running_postgres(staged, settings, oldest=manifest.postgres_major):
        options = ("--single-transaction", "--no-owner", "--no-privileges")
        with _client(staged, settings, "pg_restore", *options, staged.folder / archive.POSTGRES):
            pass
        return with_database(staged.database_url, bring_up_to_date)


def _set_aside(home: Home) -> Path:
    aside = Home(Path(tempfile.mkdtemp(prefix=f"replaced-{datetime.now():%Y-%m-%d}-", dir=home.folder)))
    for source, target in zip(home.data, aside.data, strict=True):
        with suppress(FileNotFoundError):
            source.rename(target)
    return aside.folder


@contextmanager
def running_postgres(home: Home, settings: Settings, oldest: int | None = None) -> Iterator[None]:
    """Uses the running stack's server, or else runs one for the length of the block."""
    with ExitStack() as exits:
        try:
            exits.enter_context(home.claim())
        except AlreadyRunning:
            home.load()
        else:
            _start_postgres(home, exits.enter_context(Processes(home, os.environ)), settings, oldest)
        yield


def _start_postgres(home: Home, processes: Processes, settings: Settings, oldest: int | None = None) -> None:
    home.settle_ports(settings.port)
    processes.spawn(postgres_part(home, settings.cache, oldest))
    processes.wait_ready("postgres")


@contextmanager
def _temporal_snapshot(home: Home, scratch: Path) -> Iterator[IO[bytes]]:
    with tempfile.TemporaryDirectory(dir=scratch, prefix=".sayso-backup-") as folder:
        copy = Path(folder, archive.TEMPORAL)
        try:
            with closing(sqlite3.connect(f"{home.temporal_file.as_uri()}?mode=rw", uri=True)) as live:
                live.execute("VACUUM INTO ?", [str(copy)])
        except sqlite3.Error as error:
            raise SetupError(f"{home.temporal_file} could not be copied: {error}.") from None
        with copy.open("rb") as snapshot:
            yield snapshot


@contextmanager
def _client(home: Home, settings: Settings, name: str, *arguments: str | Path) -> Iterator[IO[bytes]]:
    """Runs one of PostgreSQL's programs on the home's database, and gives its output."""
    program = program_for(home).ensure(settings.cache).resolve().with_name(name)
    address = f"--dbname=host={LOOPBACK} port={home.identity.ports['postgres']} user={DATABASE} dbname={DATABASE}"
    with tempfile.TemporaryFile("w+", errors="replace") as errors:
        with subprocess.Popen(
            [program, "--no-password", address, *arguments],
            env={"PGPASSWORD": home.identity.database_password},
            stdout=subprocess.PIPE,
            stderr=errors,
        ) as process:
            assert process.stdout
            yield process.stdout
        if process.returncode:
            errors.seek(0)
            # Its further lines can quote rows.
            raise SetupError(errors.readline().strip() or f"{name} ended with status {process.returncode}.")
