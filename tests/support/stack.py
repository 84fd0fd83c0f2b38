"""A real stack in a temporary home, for tests and benchmarks. It runs on the code of `sayso up`."""

import os
import subprocess
import sys
import tempfile
import uuid
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from cli.stack.home import Home, free_port
from cli.stack.parts import SERVERS, role_part
from cli.stack.probes import with_database
from cli.stack.processes import QUIET, Processes
from contracts.settings import STACK_FILE, Settings
from store.schema import migrate
from store.users import add_user

SAYSO = (sys.executable, "-P", "-m", "cli")


def clean_environment():
    """This process's environment, less the developer's own settings. The download cache stays shared."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("SAYSO_") or name == "SAYSO_CACHE"}
    # With it, each of some hundred processes would compile Sayso again.
    kept.pop("PYTHONDONTWRITEBYTECODE", None)
    return kept | QUIET


class Stack:
    """`with Stack(**settings) as stack` runs postgres, nats and temporal; `start` or `ensure` adds roles.

    Settings go by their field names (`llm_url=...`). Roles are named core, asr and llm; further copies core-2, asr-2.
    A role's `env={...}` has variables that are not settings.
    """

    def __init__(self, **settings):
        self.chosen = settings
        self._overrides = {}

    def __enter__(self):
        with ExitStack() as exits:
            self.home = Home(Path(exits.enter_context(tempfile.TemporaryDirectory(prefix="sayso-"))))
            exits.enter_context(self.home.claim())
            self._processes = exits.enter_context(Processes(self.home, clean_environment()))
            self._ports = {"core": free_port()}
            self.home.settle_ports(self._ports["core"])
            self.configure()
            self.ensure(*SERVERS)
            self._exits = exits.pop_all()
        return self

    def __exit__(self, *_):
        self._exits.close()

    def configure(self, **settings):
        """Add settings for every role and command that starts from now on."""
        self.chosen |= settings
        self.home.write_stack_file({"port": self._ports["core"], **self.chosen})

    @property
    def settings(self):
        return Settings(_env_file=self.home.folder / STACK_FILE, home=self.home.folder)

    @property
    def env(self):
        """The environment in which `sayso` talks to this stack. Once a role has run, it holds an operator's token."""
        return clean_environment() | {"SAYSO_HOME": str(self.home.folder)}

    @property
    def url(self):
        return self.url_of("core")

    def url_of(self, core):
        return f"http://127.0.0.1:{self._ports[core]}"

    def sayso(self, *args, **env):
        """Run the command to its end. `env` has whole variable names, as in SAYSO_TOKEN="..."."""
        return subprocess.run(
            [*SAYSO, *map(str, args)],
            env=self.env | {name: str(value) for name, value in env.items()},
            cwd=self.home.folder,
            capture_output=True,
            text=True,
        )

    def new_user(self, operator=False, name=None):
        """The access token of a new user."""

        async def add(database):
            await migrate(database)
            return await add_user(database, name or f"user-{uuid.uuid4().hex[:8]}", operator=operator)

        return with_database(self.home.database_url, add)

    def start(self, name, **overrides):
        """Start a part, or start it again, with these settings, and wait until it is ready."""
        self._spawn(name, overrides)
        self._processes.wait_ready(name)

    def ensure(self, *names):
        """Start whichever of these parts is not running, with the settings that it last had."""
        missing = [name for name in names if not self.is_running(name)]
        for name in missing:
            self._spawn(name, self._overrides.get(name, {}))
        self._processes.wait_ready(*missing)

    def is_running(self, name):
        return name in self._processes.children and self._processes.children[name].alive

    def pid(self, name):
        return self._processes.children[name].process.pid

    def kill(self, name):
        self._processes.kill(name)

    def stop(self, name):
        if name in self._processes.children:
            self._processes.stop(name)

    def reset(self):
        """Stop what a test left behind: further copies of roles, and roles with settings of their own."""
        for name in list(self._overrides):
            if "-" in name or self._overrides[name]:
                self.stop(name)
                del self._overrides[name]

    @contextmanager
    def configured(self, name, **overrides):
        """Run a role with other settings for the length of a block."""
        was_running, before = self.is_running(name), self._overrides.get(name, {})
        try:
            self.start(name, **overrides)
            yield self
        finally:
            self.stop(name)
            self._overrides[name] = before
            if was_running:
                self.ensure(name)

    def log(self, name):
        return self.home.log_file(name).read_text(errors="replace")

    def _spawn(self, name, overrides):
        self.stop(name)
        self._overrides[name] = overrides
        if name in SERVERS:
            self._processes.spawn(SERVERS[name](self.home, self.settings.cache))
            return
        if not self.home.identity.token:
            self.home.identity.token = self.new_user(operator=True, name="operator")
            self.configure()
        settings = dict(overrides)
        env = settings.pop("env", {})
        if name.startswith("core"):
            # The port of a part that is not running looks free.
            taken = (*self._ports.values(), *self.home.identity.ports.values())
            settings.setdefault("port", self._ports.setdefault(name, free_port(*taken)))
        part = role_part(name, self.home, settings, cwd=self.home.folder)
        self._processes.spawn(replace(part, env={**part.env, **env}))
