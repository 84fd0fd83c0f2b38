import hashlib
import platform
import tarfile
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from cli.stack.nats_install import VERSION, download_release
from cli.stack.programs import NATS, OLLAMA, TEMPORAL, postgres_program
from contracts.errors import InstallFailed


@pytest.mark.parametrize(
    ("program", "says", "is_used"),
    [
        (NATS, "nats-server: v2.9.10", False),
        (NATS, "nats-server: v2.10.4", False),
        (NATS, "nats-server: v2.10.27", True),
        (NATS, "nats-server: v2.15.1", True),
        (TEMPORAL, "temporal version 0.0.0-DEV (Server 1.31.0, UI 2.49.1)", True),
        (TEMPORAL, "temporal version 1.3.0 (Server 1.27.1, UI 2.36.0)", False),
        (OLLAMA, "Warning: client version is 0.24.0", True),
        (postgres_program(None), "postgres (PostgreSQL) 14.9", False),
        (postgres_program(15), "postgres (PostgreSQL) 15.18 (Debian 15.18-0+deb12u1)", True),
        (postgres_program(15), "postgres (PostgreSQL) 18.6", False),
    ],
)
def test_a_program_on_path_is_used_if_its_version_suits(program, says, is_used, tmp_path, monkeypatch):
    on_path = tmp_path / program.command
    on_path.write_text(f"#!/bin/sh\necho '{says}'\n")
    on_path.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert program.find(tmp_path / "cache") == (on_path if is_used else None)


def test_a_release_of_nats_must_match_its_checksum(tmp_path, monkeypatch):
    monkeypatch.setattr(platform, "system", lambda: "Darwin")
    monkeypatch.setattr(platform, "machine", lambda: "x86_64")
    name = f"nats-server-{VERSION}-darwin-amd64"
    archive = tmp_path / f"{name}.tar.gz"
    (tmp_path / "program").write_text("the server")
    with tarfile.open(archive, "w:gz") as files:
        files.add(tmp_path / "program", f"{name}/nats-server")
    (tmp_path / "SHA256SUMS").write_text(f"{hashlib.sha256(archive.read_bytes()).hexdigest()}  {archive.name}\n")

    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            url = f"http://127.0.0.1:{server.server_port}"
            assert download_release(url) == b"the server"
            archive.write_bytes(archive.read_bytes() + b"\0")
            with pytest.raises(InstallFailed):
                download_release(url)
        finally:
            server.shutdown()
