"""A tab that Chrome itself has hidden: it draws no frames, and runs its timers once a second."""

import json
import re
from contextlib import asynccontextmanager

from tests.support.browser import ref
from tests.support.model import CallTool, Hang
from tests.support.plain_browser import plain_chromium

# Each stage waits in one of the ways that libraries do. The timers are as slow as after five minutes out of sight.
PAGE = """<button onclick="show()">Show</button><a href="/next">Next</a><div id="box" style="opacity: 0">Faded in</div>
<p id="state"></p><script>
document.onvisibilitychange = () => (state.textContent = "The tab is " + document.visibilityState);
const frame = () => new Promise(requestAnimationFrame);
const throttled = setTimeout;
setTimeout = (run, _, ...given) => throttled(run, 60_000, ...given);
const timer = (done, left = 3) => (left ? setTimeout(timer, 20, done, left - 1) : done());
async function show() {
  timer(() => document.body.append("On time"));
  await frame(); await frame();
  await new Promise((done) => (box.animate({ scale: 1 }, 100).onfinish = done));
  box.style.cssText = "transition: opacity 0.1s";
  box.ontransitionend = () => box.append(", " + document.visibilityState);
}</script>"""


ENDS = """<button onclick="show()">Show</button><div id="box" style="opacity: 0">Box</div><p id="state"></p><script>
const ends = [], older = new Animation(new KeyframeEffect(box, { scale: 1 }, 100));
older.onfinish = () => ends.push("older");
const frame = () => new Promise(requestAnimationFrame);
document.onvisibilitychange = async () => {
  if (!document.hidden) await frame().then(frame);
  state.textContent = `The tab is ${document.visibilityState}. Ended: ${ends.sort()}.`;
};
function show() {
  box.style.cssText = "transition: opacity 0.1s";
  box.ontransitionend = () => ends.push("style");
  box.animate({ scale: 1 }, 100).onfinish = () => ends.push("script");
  const built = new Animation(new KeyframeEffect(box, { scale: 1 }, 100));
  built.addEventListener("finish", () => ends.push("built"));
  built.play();
  older.play();
}</script>"""


@asynccontextmanager
async def hidden(stack, model, address):
    """Gives a function that has the model call a tool on that tab, and returns the result."""
    async with plain_chromium() as (browser, let_go):
        await browser.pair(stack)
        await browser.visit(address)
        model.script(thinking := Hang())
        await browser.send("Show it, and go on")
        await thinking.opened
        await browser.panel.bring_to_front()
        await let_go()

        async def use(name, **arguments):
            nonlocal thinking
            model.script(following := Hang())
            thinking.release(CallTool(name, arguments))
            thinking = following
            await thinking.opened
            return json.loads(model.requests[-1]["messages"][-1]["content"])["result"]

        await use("wait_for", text="The tab is hidden")
        try:
            yield use
        finally:
            thinking.release("Done.")


async def test_a_command_goes_on_in_a_hidden_tab(stack, model, site):
    site.add("<h1>The next page</h1>", "/next")
    async with hidden(stack, model, site.add(PAGE)) as use:
        shown = await use("click", ref=ref(model.requests[0], "Show"))
        arrived = await use("click", ref=ref(model.requests[0], "Next"))
    assert shown["changed"] == ["+ Faded in, hidden", "+ On time"]
    assert "The next page" in arrived["new_page"]


async def test_an_animation_does_not_end_again_when_the_tab_is_shown(stack, model, site):
    async with hidden(stack, model, site.add(ENDS)) as use:
        await use("click", ref=ref(model.requests[0], "Show"))
        await use("switch_tab", tab=int(re.search(r"tab (\d+):.* current", await use("list_tabs"))[1]))
        await use("wait_for", text="The tab is visible")
        assert "Ended: built,older,script,style." in await use("look")
