"""What Chrome keeps from an extension: some pages, some tabs, and the frames of a page that it has cached."""

import re

import pytest
import pytest_asyncio

from tests.support.pages import click
from tests.support.plain_browser import plain_chromium
from tests.support.site import COUNTER

pytestmark = pytest.mark.asyncio(loop_scope="module")

CACHED = """<a href="/next">Next</a><iframe src="/inner" height="400"></iframe>
<script>onpageshow = ({ persisted }) => (document.title = persisted ? "Restored" : "Loaded")</script>"""
# A test can neither drag a tab nor freeze one that it drives, so these give Chrome's answers in its place.
DRAGGING = """() => { for (const name of ["create", "update", "remove"]) {
    const real = chrome.tabs[name];
    chrome.tabs[name] = async () => {
        chrome.tabs[name] = real;
        throw new Error("Tabs cannot be edited right now (user may be dragging a tab).");
    };
} }"""
# Every frame is then slower to introduce itself than one that is asked alone may be.
SLOW_FRAMES = """() => {
    const { executeScript } = chrome.scripting;
    globalThis.hurry = () => void Object.assign(chrome.scripting, { executeScript });
    chrome.scripting.executeScript = async (script) => {
        const answers = await executeScript(script);
        if (answers[0]?.result?.path?.length) await new Promise((wake) => setTimeout(wake, 600));
        return answers;
    };
}"""
FROZEN = """() => {
    const { get, update } = chrome.tabs;
    chrome.tabs.get = async (id) => ({ ...(await get(id)), frozen: true, active: false });
    chrome.tabs.update = (...given) => Object.assign(chrome.tabs, { get, update }).update(...given);
}"""


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def _chromium():
    """Playwright's own launch turns the back/forward cache off."""
    async with plain_chromium() as (browser, _):
        yield browser


async def test_frames_work_after_going_back_to_a_cached_page_and_not_before(browser, hands, site):
    site.add(f"{COUNTER}<a href=/slow>On</a><iframe srcdoc='<button>Deep</button>'></iframe>", "/inner")
    site.add("The slow page", "/slow")
    site.delays["/slow"] = 0.2
    await browser.visit(site.add(CACHED))
    _, away, back, saved, on = await hands.run(click("Next"), click("Save"), ("back", {}), click("Save"), click("On"))
    assert away["code"] == "stale_ref"
    assert re.search('Restored.*button "Save".*button "Deep"', back["new_page"], re.DOTALL)
    assert "+ Saved 1 times" in saved["changed"]
    assert "The slow page" in on["new_page"]


async def test_a_slow_frame_of_a_cached_page_is_not_taken_for_gone(browser, hands, site):
    site.add(COUNTER, "/inner")
    site.add("The next page", "/next")
    await browser.visit(site.add(CACHED))
    assert "Restored" in (await hands.run(click("Next"), ("back", {})))[1]["new_page"]
    worker = browser.context.service_workers[0]
    await worker.evaluate(SLOW_FRAMES)
    try:
        saved = await hands.run(click("Save"))
    finally:
        await worker.evaluate("hurry()")
    assert "+ Saved 1 times" in saved["changed"]


async def test_a_pdf_is_not_taken_for_an_empty_page(browser, hands, site):
    await browser.visit(site.add("", "/paper.pdf"))
    assert "This is a PDF file" in await hands.snapshot()


async def test_the_tab_tools_wait_while_a_tab_is_dragged(browser, hands, site):
    await browser.visit(site.add(COUNTER))
    await browser.context.service_workers[0].evaluate(DRAGGING)

    def newest(body):
        return {"tab": max(map(int, re.findall(r"tab (\d+):", str(body["messages"]))))}

    calls = ("open_tab", {"url": site.origin}), ("list_tabs", {}), ("switch_tab", newest), ("close_tab", newest)
    turn = await hands.begin(*calls)
    await hands.answer(turn)
    opened, _, switched, closed = await hands.finish(turn, 4)
    assert all("Counter" in outcome["new_page"] for outcome in (opened, switched, closed))


async def test_the_model_is_told_how_to_wake_a_frozen_tab(browser, hands, site):
    await browser.visit(site.add(COUNTER))
    await browser.context.service_workers[0].evaluate(FROZEN)

    def as_told(body):
        return {"tab": int(re.search(r"switch_tab (\d+)", body["messages"][-1]["content"])[1])}

    frozen, woken = await hands.run(("look", {}), ("switch_tab", as_told))
    assert frozen["code"] == "page_busy"
    assert "Counter" in woken["new_page"]
