"""`sayso up`, from the first download to the last process stopped."""

import getpass
import os
import shlex
import shutil
import sys
from pathlib import Path
from typing import NoReturn

from typer import echo

from activities.speech import weights
from cli.stack import browser
from cli.stack.blocking import interruptibly
from cli.stack.home import Home, require_free_port
from cli.stack.ollama import LocalModel, Machine
from cli.stack.parts import ROLES, SERVERS, programs_for, role_part
from cli.stack.probes import with_database
from cli.stack.processes import QUIET, Processes
from cli.stack.stopping import interrupt_on_stop_signals
from cli.stack.supervisor import supervise
from contracts.errors import Unauthorized
from contracts.settings import Settings, load_settings
from store import users
from store.clients import token_owner
from store.database import Database
from store.schema import migrate


def run_stack(*, open_browser: bool) -> NoReturn:
    os.environ.update(QUIET)
    interrupt_on_stop_signals()
    try:
        _run(load_settings(with_stack=False), open_browser)
    except KeyboardInterrupt:
        # Every part has stopped. An ordinary exit would still wait for the threads of a download.
        os._exit(0)


def _run(chosen: Settings, open_browser: bool) -> NoReturn:
    home = Home(chosen.home)
    with home.claim(), Processes(home, os.environ) as processes:
        if "retention_days" in chosen.model_fields_set:
            home.identity.retention_days = chosen.retention_days
        edge = _settle_ports(home, chosen)
        local_model = None if chosen.llm_url else LocalModel(home, chosen, Machine.this_one())
        upgraded = home.extension.exists()
        upgraded &= browser.copy_extension(home.extension)
        _download(home, chosen, local_model)
        _start(processes, home, chosen, edge, local_model)
        parts = list(processes.children)
        _greet(processes, home, open_browser=open_browser, upgraded=upgraded)
        supervise(processes, parts)


def _settle_ports(home: Home, chosen: Settings) -> dict[str, object]:
    """Returns the edge's settings. Its port is the user's choice, or else the one that this home last had."""
    port = load_settings().port
    require_free_port(port, chosen.host)
    for name, lost in home.settle_ports(port).items():
        echo(f"Port {lost} is in use, so {name} moves to {home.identity.ports[name]}.")
    return {"host": chosen.host, "port": port, "url": chosen.url}


def _download(home: Home, chosen: Settings, local_model: LocalModel | None) -> None:
    """Says what is missing, then fetches it. The language model comes later, through the running Ollama."""
    missing = [program for program in programs_for(home, chosen) if not program.find(chosen.cache)]
    megabytes: dict[str, int | None] = {program.title: program.megabytes for program in missing}
    whisper, _ = weights.choose_model(chosen)
    if whisper_bytes := weights.download_bytes(whisper, chosen.cache):
        megabytes[f"Whisper {whisper}"] = round(whisper_bytes / 1e6)
    if local_model and not local_model.is_cached:
        megabytes[local_model.model.tag] = local_model.model.megabytes
    if megabytes:
        echo(f"Sayso will download about {sum(filter(None, megabytes.values())):,} MB, once, into {chosen.cache}:")
        for name, size in megabytes.items():
            echo(f"  {name:36} {f'{size:,} MB' if size else 'not counted':>11}")
    for program in missing:
        echo(f"Installing {program.title}…")
        program.ensure(chosen.cache)
    if whisper_bytes:
        echo(f"Downloading Whisper {whisper}…")
    interruptibly(lambda: weights.ensure_model(whisper, chosen.cache))


def _start(
    processes: Processes, home: Home, chosen: Settings, settings: dict[str, object], local_model: LocalModel | None
) -> None:
    echo("Starting…")
    home.write_stack_file(settings)
    for make_part in SERVERS.values():
        processes.spawn(make_part(home, chosen.cache))
    if local_model:
        processes.spawn(local_model.part())
    processes.wait_ready(*processes.children)
    with_database(home.database_url, lambda database: _ensure_first_user(database, home))
    if local_model:
        local_model.fetch()
        settings = settings | local_model.settings()
    home.write_stack_file(settings)
    for role in ROLES:
        processes.spawn(role_part(role, home, settings))
    if local_model:
        local_model.load()
    processes.wait_ready(*ROLES)


async def _ensure_first_user(database: Database, home: Home) -> None:
    """Whoever runs the stack is its operator, and the `sayso` command signs in as them."""
    await migrate(database)
    identity = home.identity
    name = identity.user = identity.user or getpass.getuser()
    if name not in {user.name for user in await users.list_users(database)}:
        identity.token = await users.add_user(database, name, operator=True)
    try:
        await token_owner(database, identity.token or "")
    except Unauthorized:
        identity.token = await users.add_token(database, name)
    home.save()


def _greet(processes: Processes, home: Home, *, open_browser: bool, upgraded: bool) -> None:
    settings, user = load_settings(), home.identity.user
    assert user

    def new_link(page: str = "welcome") -> str:
        secret = with_database(home.database_url, lambda db: users.create_invite(db, user))
        return f"{settings.edge_url}/{page}#{secret}"

    paired = with_database(home.database_url, lambda database: users.has_paired(database, user))
    link = None if paired else new_link()
    lines = [
        "",
        "Sayso is ready",
        f"  Sayso        {settings.edge_url}",
        f"  Flight map   {new_link('flight/')}",
        f"  Temporal UI  {settings.temporal_ui_url}",
        f"  Temporal     {settings.temporal_address}",
        f"  Logs         {home.logs}",
        f"  Audio        kept for {settings.retention_days:g} days",
        "",
    ]
    if settings.llm_notice:
        lines += [settings.llm_notice, ""]
    if open_browser and browser.has_screen():
        if chromium := browser.find_chromium():
            processes.spawn(browser.chromium_part(chromium, home, settings.edge_url, new_link, paired=paired))
            lines.append("Chromium is opening with Sayso loaded and paired, in a profile of its own.")
        elif link:
            browser.open_in_default_browser(home, link)
    sayso = _command_name()
    if link:
        lines += ["To add Sayso to your everyday Chrome, open this one-time link there:", f"  {link}"]
    else:
        lines.append(f"To pair another browser, get a link from `{sayso} users invite {shlex.quote(user)}`.")
    if upgraded:
        lines.append("The extension was updated. In your everyday Chrome, reload it at chrome://extensions.")
    lines.append(f'From another terminal, try `{sayso} ask "Hello"`. Ctrl-C stops everything.')
    echo("\n".join(lines))


def _command_name() -> str:
    """`scripts/start` puts nothing on PATH."""
    program = Path(sys.executable).with_name("sayso")
    if (found := shutil.which("sayso")) and Path(found).resolve() == program.resolve():
        return "sayso"
    return shlex.quote(str(program.relative_to(Path.cwd()) if Path.cwd() in program.parent.parents else program))
