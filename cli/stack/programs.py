"""The servers' programs: the one on PATH if its version suits, else one installed into the cache."""

import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from cli.stack.blocking import block_on
from contracts import broker
from contracts.errors import InstallFailed, SaysoError

Version = tuple[int, ...]


@dataclass(frozen=True)
class Program:
    title: str
    command: str
    oldest: Version
    conda_spec: str | None
    megabytes: int
    """Roughly what installing it downloads."""
    too_new: Version | None = None
    version_pattern: str = r"(\d+)\.(\d+)"

    def find(self, cache: Path) -> Path | None:
        on_path = shutil.which(self.command)
        if on_path and self._suits(on_path):
            return Path(on_path).absolute()
        prefix = self._prefix(cache)
        return prefix / "bin" / self.command if (prefix / "installed").exists() else None

    def ensure(self, cache: Path) -> Path:
        if found := self.find(cache):
            return found
        prefix = self._prefix(cache)
        # Homes share the cache, and may start at the same moment.
        with FileLock(cache / "programs" / "lock"):
            if not (prefix / "installed").exists():
                shutil.rmtree(prefix, ignore_errors=True)
                self._install(prefix, cache)
                (prefix / "installed").touch()
        return prefix / "bin" / self.command

    def _prefix(self, cache: Path) -> Path:
        return cache / "programs" / re.sub(r"[^\w.]+", "-", self.conda_spec or self.command)

    def _suits(self, path: str) -> bool:
        output = subprocess.run([path, "--version"], capture_output=True, text=True).stdout
        found = re.search(self.version_pattern, output)
        version = tuple(map(int, found.groups())) if found else (0, 0)
        return self.oldest <= version and (self.too_new is None or version < self.too_new)

    def _install(self, prefix: Path, cache: Path) -> None:
        from cli.stack.conda import install_package
        from cli.stack.nats_install import install_nats

        try:
            if self.conda_spec:
                block_on(install_package(self.conda_spec, prefix, cache / "conda"))
            else:
                install_nats(prefix)
        except SaysoError:
            raise
        except Exception as error:  # rattler's errors share no narrower base
            raise InstallFailed(f"{self.title} could not be installed: {error}.") from error


NATS = Program("NATS", "nats-server", broker.OLDEST_SERVER, None, 15, version_pattern=r"(\d+)\.(\d+)\.(\d+)")
TEMPORAL = Program("Temporal", "temporal", (1, 31), "temporalio-cli>=1.7", 50, version_pattern=r"Server (\d+)\.(\d+)")
OLLAMA = Program("Ollama", "ollama", (0, 24), "ollama>=0.24", 25)


def postgres_program(major: int | None, oldest: int | None = None) -> Program:
    """PostgreSQL cannot open the data of another major version, so data that exists decides."""
    if major is None:
        return Program("PostgreSQL", "postgres", (oldest or 15, 0), f"postgresql={max(oldest or 0, 18)}", 45)
    return Program("PostgreSQL", "postgres", (major, 0), f"postgresql={major}", 45, too_new=(major + 1, 0))
