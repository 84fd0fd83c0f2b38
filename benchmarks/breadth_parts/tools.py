"""The page tools, from the call that the assistant makes inside the browser to its result."""

import re
from dataclasses import dataclass
from typing import Any

from benchmarks.breadth_parts import documents
from benchmarks.breadth_parts.bench import Bench
from tests.support.browser import Browser, chromium
from tests.support.pages import Hands
from tests.support.site import Site

# A question is answered with yes, and only the approved call is timed.
PERFORM = """async (operation) => {
    const call = (name, ...args) => chrome.runtime.sendMessage({ name, args });
    for (let approved; ; ) {
        const place = window.place ?? (await call("front"));
        const began = performance.now();
        const reply = await call("perform", place, operation, { sites: [], tabs: [], read: [], said: [], approved });
        if (reply.error) throw new Error(`${operation.name}: ${reply.error.message}`);
        approved = reply.needs_approval;
        window.place = reply.after.place;
        if (!approved) return { ms: performance.now() - began, result: reply.result, tab: place.tabId };
    }
}"""

# Each has a usual size, and a largest one: Chrome itself gives up on very deep nests and very many frames.
ODD_SHAPES = {
    "nested controls": (documents.nest, 100, 1000),
    "password fields": (documents.passwords, 500, 50_000),
    "controls with one label": (documents.one_label, 200, 20_000),
    "frames": (documents.frames, 20, 500),
}


@dataclass
class Tab:
    bench: Bench
    browser: Browser
    size: str

    async def perform(self, name: str, **arguments: object) -> dict[str, Any]:
        return await self.browser.panel.evaluate(PERFORM, {"name": name, **arguments})

    async def use(self, name: str, shows: str, about: str = "", **arguments: object) -> dict[str, Any]:
        """Times a tool, whose result must match `shows`."""
        reply = await self.perform(name, **arguments)
        assert re.search(shows, str(reply["result"])), (name, reply["result"])
        self.bench.table.note(f"`{name}`{about}", self.size, reply["ms"])
        return reply

    async def ref(self, name: str) -> str:
        return re.search(rf'\[(e\d+)\] \w+ "{name}"', (await self.perform("look"))["result"])[1]


async def time_tools(bench: Bench) -> None:
    with Site() as site:
        async with chromium() as browser:
            await browser.pair(bench.stack)
            await browser.visit(start := site.add("Start"))
            for scale in bench.table.scales:
                rows, fields, words = 70 * scale, 200 * scale, 5000 * scale
                address = site.add(documents.orders(rows), "/orders")
                for _ in range(bench.rounds):
                    tab = Tab(bench, browser, f"{3 * rows:,} controls")
                    # Leaving the last round's page of frames is slow, and no part of what comes next.
                    await tab.perform("navigate", url=start)
                    await _travel(tab, address)
                    await _on_table(tab, rows)
                    await _run_script(tab)
                    tab.size = f"{fields:,} fields"
                    await _on_form(tab, site.add(documents.form(fields), "/form"), fields)
                    tab.size = f"{words:,} words"
                    await _on_article(tab, site.add(documents.article(words), "/article"), words)
                    for shape, (document, usual, most) in ODD_SHAPES.items():
                        count = min(usual * scale, most)
                        tab.size = f"{count:,} {shape}"
                        await _on_odd_shape(tab, site.add(document(count), "/odd"), shape)


async def _travel(tab: Tab, address: str) -> None:
    await tab.use("navigate", "Edit 0", url=address)
    await tab.perform("navigate", url=address.replace("orders", ""))
    await tab.use("back", "Edit 0")
    first = (await tab.use("open_tab", "Edit 0", url=address))["tab"]
    second = (await tab.use("list_tabs", "Orders"))["tab"]
    await tab.use("switch_tab", "Edit 0", tab=first)
    await tab.use("close_tab", "is closed", tab=second)


async def _on_table(tab: Tab, rows: int) -> None:
    await tab.use("look", "Edit 0")
    await tab.use("find", f"Edit {rows - 1}", text=f"Edit {rows - 1}")
    await tab.use("wait_for", "Edit 0", text="The last words")
    await tab.use("read_page", "Edit 0")
    await tab.use("read_page", "Order 0", ", tables", part="tables")
    await tab.use("click", r"\+ \d", ref=await tab.ref("Count"))
    await tab.use("hover", "Help", ref=await tab.ref("Menu"))
    await tab.use("check", "checked", ref=await tab.ref("Select 1"), checked=True)
    await tab.use("press", "Select 1", ", Tab", key="Tab")
    await tab.use("scroll", "The last words", to="bottom")


async def _run_script(tab: Tab) -> None:
    """The sandbox is reached only through a command, whose own timings say how long the call took."""
    browser = tab.browser
    outcome = await Hands(browser, tab.bench.model).use("run_js", code='await dom.find({text: "Edit 1"})')
    assert "Edit 1" in outcome["value"], outcome
    request_id = await browser.turn().get_attribute("data-id")
    timings = await tab.bench.db.fetchval("SELECT timings FROM turns WHERE request_id = $1", request_id)
    tab.bench.table.note("`run_js` with one `find`, from the server and back", tab.size, timings["tool_ms"])


async def _on_form(tab: Tab, address: str, fields: int) -> None:
    await tab.perform("navigate", url=address)
    await tab.use("look", "Field 0", ", on a form")
    await tab.use("find", f"Field {fields - 1}", ", on a form", text=f"Field {fields - 1}")
    await tab.use("select", f'= "City {fields - 1}"', ref=await tab.ref("City"), options=[f"City {fields - 1}"])
    values = [{"ref": await tab.ref(f"Field {n}"), "value": "Ada"} for n in range(5)]
    await tab.use("fill", '"Field 4" = "Ada"', ", five fields", fields=values)


async def _on_article(tab: Tab, address: str, words: int) -> None:
    await tab.perform("navigate", url=address)
    await tab.use("look", "morning train", ", on an article")
    await tab.use("find", "last words", ", on an article", text="The last words")
    await tab.use("read_page", "morning train", ", text", part="text")
    await tab.use("read_page", "morning train", ", text near the end", part="text", start=4 * words)


async def _on_odd_shape(tab: Tab, address: str, shape: str) -> None:
    await tab.perform("navigate", url=address)
    await tab.use("look", "Count", f", with {shape}")
    await tab.use("find", "last words", f", with {shape}", text="The last words")
