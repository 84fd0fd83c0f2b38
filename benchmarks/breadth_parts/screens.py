"""The panel and the web pages in Chromium, until they show what the user came for."""

import time

from playwright.async_api import Page

from benchmarks.breadth_parts.bench import Bench, markdown, prose
from store import users
from tests.support.browser import Browser, chromium
from tests.support.model import Hang, Say

WORDS_PER_SECOND = 500
OPEN_CHAT = "(id) => chrome.runtime.connect().postMessage({ name: 'openChat', args: [id] })"
# Playwright's own waits look ever less often, which would round the times up.
SHOWS = "([selector, count]) => document.querySelectorAll(selector).length >= count"
# Looking in every frame would be counted as the panel's own work.
ENDS = """(turn) => new Promise((done) => {
    const look = () => turn.dataset.state === "done" && done();
    new MutationObserver(look).observe(turn, { attributes: true });
    look();
})"""
DONE = '.turn[data-state="done"]'


async def shows(page: Page, selector: str, count: int = 1) -> None:
    await page.wait_for_function(SHOWS, arg=[selector, count], timeout=120_000)


async def time_screens(bench: Bench) -> None:
    async with chromium() as browser:
        for scale in bench.table.scales:
            await browser.pair(bench.stack)
            await bench.add_phrases(browser.user, 200 * scale)
            for _ in range(20 * scale - 2):
                await bench.add_chat(browser.user, 1)
            await _stream(bench, browser, scale)
            await _long_chat(bench, browser, 20 * scale)
            for _ in range(bench.rounds):
                await _web_pages(bench, browser, scale)


async def _answered(browser: Browser, text: str) -> float:
    """The milliseconds from Enter to the whole answer."""
    panel = browser.panel
    done = await panel.locator(DONE).count()
    await panel.locator("textarea").fill(text)
    began = time.perf_counter()
    await panel.keyboard.press("Enter")
    await shows(panel, DONE, done + 1)
    return (time.perf_counter() - began) * 1000


async def _work_to_stream(bench: Bench, browser: Browser, words: int) -> float:
    """The milliseconds for which the panel's thread is busy while an answer comes a word at a time."""
    bench.model.script(thinking := Hang())
    turn = await (await browser.send("Tell me more")).element_handle()
    await thinking.opened
    devtools = await browser.context.new_cdp_session(browser.panel)
    await devtools.send("Performance.enable", {"timeDomain": "threadTicks"})
    thinking.release(Say(markdown(words), delay=1 / WORDS_PER_SECOND))
    await turn.evaluate(ENDS)
    metrics = {one["name"]: one["value"] for one in (await devtools.send("Performance.getMetrics"))["metrics"]}
    await devtools.detach()
    return metrics["TaskDuration"] * 1000


async def _stream(bench: Bench, browser: Browser, scale: int) -> None:
    note, words, text = bench.table.note, 300 * scale, prose(2000)[: min(1000 * scale, 10_000)]
    await _answered(browser, "Hello")
    for _ in range(bench.rounds):
        note("panel: a message, to its answer", f"{len(text):,} characters", await _answered(browser, text))
    bench.model.script(markdown(words))
    note("panel: a Markdown answer that comes at once", f"{words:,} words", await _answered(browser, "Tell me"))
    note("panel: CPU time for a streamed answer", f"{words:,} words", await _work_to_stream(bench, browser, words))


async def _long_chat(bench: Bench, browser: Browser, turns: int) -> None:
    panel, table, size = browser.panel, bench.table, f"{turns:,} turns"
    chat_id = await bench.add_chat(browser.user, turns)
    with table.timing("panel: open a chat", size, grows=False):
        await panel.evaluate(OPEN_CHAT, str(chat_id))
        await shows(panel, DONE, 20)
    while (shown := await panel.locator(DONE).count()) < turns:
        await panel.locator("main > button").dispatch_event("click")
        await shows(panel, DONE, shown + 1)
    for _ in range(bench.rounds):
        with table.timing("panel: open, with all of a chat loaded", size):
            await panel.reload(wait_until="commit")
            await shows(panel, DONE, turns)
        await panel.locator("textarea").focus()
        with table.timing("panel: type ten keys", size, grows=False):
            await panel.keyboard.type("Hello Ada.")
        table.note("panel: a message, to its answer, in a long chat", size, await _answered(browser, "Hello"))
        work = await _work_to_stream(bench, browser, 300)
        table.note("panel: CPU time for 300 streamed words, in a long chat", size, work, grows=False)
        with table.timing("panel: list the chats", f"{turns:,} chats"):
            await browser.panel.locator("header button").first.dispatch_event("click")
            await shows(panel, ".chats li", min(turns, 200))


async def _web_pages(bench: Bench, browser: Browser, scale: int) -> None:
    timing, url, phrases = bench.table.timing, bench.stack.url, f"{200 * scale:,} phrases"
    secret, page = await users.create_invite(bench.db, browser.user), await browser.context.new_page()

    async def load(address: str, selector: str, count: int = 1) -> None:
        await page.goto(address, wait_until="commit")
        await shows(page, selector, count)

    with timing("the welcome page"):
        await load(f"{url}/welcome#{secret}", "#connect")
    with timing("the flight map, to its 64 airports"):
        await load(f"{url}/flight/#{secret}", ".airport", 64)
    with timing("the extension's setup page"):
        await load(f"{browser.origin}/setup.html", "code")
    with timing("diagnostics: the monitor", phrases, grows=False):
        await load(f"{browser.origin}/diagnostics.html", ".diagnostics .card", 10)
    with timing("diagnostics: the archive", phrases, grows=False):
        await page.get_by_role("button", name="Archive").dispatch_event("click")
        await shows(page, ".archive nav > button", 50)
    with timing("diagnostics: a phrase's waveform"):
        await page.locator(".archive nav > button").first.dispatch_event("click")
        await shows(page, ".inspector svg path[d^=M]")
    await page.close()
