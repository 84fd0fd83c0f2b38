"""Times everything that users call, on a usual input and on one ten times its size, and prints Markdown tables."""

import argparse
import asyncio
import time

from benchmarks.breadth_parts.audio import time_audio
from benchmarks.breadth_parts.bench import Bench
from benchmarks.breadth_parts.chat import time_chat
from benchmarks.breadth_parts.commands import QUICK, time_commands
from benchmarks.breadth_parts.ingress import time_ingress
from benchmarks.breadth_parts.routes import time_routes
from benchmarks.breadth_parts.screens import time_screens
from benchmarks.breadth_parts.table import Table
from benchmarks.breadth_parts.tools import time_tools
from benchmarks.targets import Targets
from tests.support.model import ScriptedModel
from tests.support.stack import Stack
from workers.connections import open_database

QUICK_MS = 300
SECTIONS = {
    "chat": ("Chat commands", time_chat),
    "routes": ("HTTP routes", time_routes),
    "screens": ("The panel and the web pages", time_screens),
    "tools": ("Page tools", time_tools),
    "audio": ("Audio commands and routes", time_audio),
    "ingress": ("The ingress", time_ingress),
    "cli": ("The command line", time_commands),
}


async def run(stack: Stack, model: ScriptedModel, sections: list[str], times: int, rounds: int) -> Table:
    table = Table(times)
    async with open_database(stack.settings) as db:
        for heading, time_section in (SECTIONS[name] for name in sections):
            table.begin(heading)
            model.reset()
            await time_section(Bench(stack, model, db, table, rounds))
            print(table.markdown(heading), end="\n\n", flush=True)
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=list(SECTIONS), help="run these sections")
    parser.add_argument("--times", type=int, choices=range(2, 301), default=10, metavar="N", help="the large input")
    parser.add_argument("--rounds", type=int, choices=range(1, 16), default=3, metavar="N", help="for each median")
    options, began, targets = parser.parse_args(), time.monotonic(), Targets()
    with ScriptedModel() as model, Stack(llm_url=model.url, asr_model="small", asr_device="cpu") as stack:
        stack.ensure("core", "llm")
        table = asyncio.run(run(stack, model, options.only, options.times, options.rounds))
    table.check_growth(targets)
    rows = {name: row for section in table.sections.values() for name, row in section.items()}
    for name in QUICK & rows.keys():
        targets.at_most(name, rows[name].medians[0], QUICK_MS, " ms")
    targets.finish(f"{len(rows)} things timed in {time.monotonic() - began:.0f} s")


if __name__ == "__main__":
    main()
