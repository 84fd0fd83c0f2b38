"""`sayso doctor`"""

import typer

from cli import terminal
from cli.commands.serve import Credentials


def doctor(as_json: terminal.JsonFlag = False, credentials: Credentials = None) -> None:
    """Check each part, and say how to mend what is wrong. Exits with 1 if anything is."""
    from cli.doctor import examine

    failed = False
    for finding in examine():
        failed |= not finding.ok
        if as_json:
            terminal.show_json(finding.model_dump())
        else:
            terminal.show(f"{'ok' if finding.ok else 'FAILED':7}{finding.check:15}{finding.detail}")
            if finding.action:
                terminal.show(f"{'':22}{finding.action}")
    if failed:
        raise typer.Exit(1)
