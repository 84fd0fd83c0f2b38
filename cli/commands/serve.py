import gc
import os
from enum import StrEnum
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer


def _use_credentials(file: Path | None) -> None:
    if file:
        os.environ["SAYSO_CREDENTIALS"] = str(file)


Credentials = Annotated[
    Path | None,
    typer.Option(
        help="A role's file from `sayso team credentials`, for a team.", readable=False, callback=_use_credentials
    ),
]


class Role(StrEnum):
    core = "core"
    asr = "asr"
    llm = "llm"
    ingress = "ingress"


def serve(
    role: Annotated[
        Role,
        typer.Argument(
            help="core: the edge and workflows. asr: the recogniser. llm: model steps. "
            "ingress: WebRTC and WebSocket audio."
        ),
    ],
    credentials: Credentials = None,
) -> None:
    """Run one role against the servers that the settings name."""
    from contracts.errors import BadSettings
    from contracts.settings import load_settings
    from workers.process import run_role

    settings = load_settings()
    if settings.credentials and settings.credentials_role != role:
        raise BadSettings(
            f"{settings.credentials} is for the role {settings.credentials_role}, not {role}.",
            action=f"Use the file of the role {role}.",
        )
    # What imports create lives for ever. Scanning it slows a restart, and later pauses a command for tens of ms.
    gc.disable()
    module = import_module(f"workers.{role}")
    gc.freeze()
    gc.enable()
    run_role(role, module.serve, settings)
