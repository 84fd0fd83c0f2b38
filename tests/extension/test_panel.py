from uuid import uuid4

import pytest
from playwright.async_api import expect

from cli.client import Connection, Microphone
from cli.stack.probes import with_database
from store.users import add_token
from tests.support.browser import VOICES, chromium, page_seen, reaches
from tests.support.model import CallTool, Hang, Refuse
from tests.support.site import COUNTER
from tests.support.speech import noise

pytestmark = pytest.mark.asyncio(loop_scope="module")

STORED = """() => new Promise((resolve) => { indexedDB.open("keyval-store").onsuccess = ({target}) => {
    target.result.transaction("keyval").objectStore("keyval").getAll().onsuccess =
        ({target}) => resolve(JSON.stringify(target.result)) } })"""


async def test_markdown_streams_and_loads_nothing(browser, model, elsewhere):
    url = elsewhere.add("")
    model.script(answer := Hang("**Bold** so far"))
    turn = await browser.send("Tell me")
    await expect(turn.locator(".answer strong")).to_have_text("Bold")
    answer.release(f"""![chart]({url}) <img src="{url}" onerror="document.title = 'run'"> [run](javascript:alert(1))
[setup](setup.html#link=x) [site]({url})

<iframe src="{url}"></iframe><link rel="preconnect" href="{url}"><style>@import "{url}";</style>""")
    await reaches(turn, "done")

    shown = turn.locator(".markdown *")
    assert set(await shown.evaluate_all("all => all.map(one => one.localName)")) == {"p", "strong", "a", "br"}
    assert await shown.evaluate_all("all => all.flatMap(one => one.getAttribute('href') ?? [])") == [url, url]
    assert elsewhere.connections == 0


async def test_a_growing_answer_keeps_what_is_selected_in_it_and_mends_an_earlier_link(browser, model):
    model.script(first := Hang("One.\n\nTwo"), second := Hang("See [it].\n\nTwo"))
    turn = await browser.send("Tell me")
    await expect(turn).to_contain_text("Two")
    await turn.get_by_text("One.").select_text()
    first.release(" more.\n\n- three")
    await expect(turn.locator(".markdown > *")).to_have_text(["One.", "Two more.", "three"])
    assert await browser.panel.evaluate("getSelection().toString().trim()") == "One."

    turn = await browser.send("And then?")
    await expect(turn).to_contain_text("Two")
    second.release("\n\n[it]: http://127.0.0.1/")
    await expect(turn.locator(".markdown > *")).to_have_text(["See it.", "Two"])


async def test_a_failure_shows_its_cause_remedy_stage_and_id(browser, model):
    model.script(Refuse(401))
    turn = await browser.send("Hello")
    for part in ("refused the API key", "SAYSO_LLM_API_KEY", "model ·", (await turn.get_attribute("data-id"))[:8]):
        await expect(turn.get_by_role("alert")).to_contain_text(part)


async def test_continue_goes_on_after_the_action_budget_whatever_noise_follows(stack, asr, browser, model, site):
    page = await browser.visit(site.add(COUNTER))
    model.respond(lambda _: CallTool("click", {"ref": "e1"}))
    await reaches(await browser.send("Keep saving"), "failed")
    await expect(page.locator("#count")).to_have_text(str(stack.settings.max_tool_actions))

    async with await browser.second_client(asr) as chat, Microphone(chat, 16_000) as microphone:
        await microphone.say(noise(1))
    await reaches(browser.turn(1), "rejected")

    model.respond(lambda _: "Finished.")
    await browser.button("Continue").click()
    await expect(browser.turn(2).locator(".answer")).to_have_text("Finished.")


async def test_a_refused_message_keeps_its_text_and_runs_when_sent_again(browser, model):
    model.script(thinking := Hang())
    await browser.send("One")
    await thinking.opened
    await reaches(second := await browser.send("Two"), "queued")
    await reaches(third := await browser.send("Three"), "unsent")
    thinking.release("OK")
    await reaches(second, "done")
    assert len(model.requests) == 2

    await browser.button("Send again").click()
    await reaches(third, "done")
    assert page_seen(model.requests[-1]).endswith("Three")


async def test_a_refused_message_outlasts_another_chat_and_can_be_discarded_or_corrected(browser, model):
    model.script(thinking := Hang())
    await browser.send("One")
    await thinking.opened
    await reaches(await browser.send("Two"), "queued")
    await reaches(await browser.send("Three"), "unsent")
    await reaches(await browser.send("Four"), "unsent")
    thinking.release("OK")
    await reaches(browser.turn(1), "done")
    await browser.panel.bring_to_front()
    await browser.button("New chat").click()
    await browser.button("Chats").click()
    await browser.panel.locator("li", has_text="Not sent").get_by_role("button", name="One", exact=True).click()

    await browser.button("Discard").first.click()
    await expect(browser.turn(2)).to_contain_text("Four")
    await browser.turn(2).get_by_label("Edit and resend").press("Enter")
    await browser.panel.locator(".editor textarea:focus").fill("Five")
    await browser.panel.keyboard.press("Enter")
    await expect(browser.panel.locator(".said")).to_have_text(["You: One", "You: Two", "You: Five"])
    await reaches(browser.turn(), "done")


async def test_escape_stops_a_spoken_answer_with_the_focus_on_nothing(browser):
    await (await browser.offscreen())(VOICES)
    await browser.button("Settings").click()
    await browser.panel.get_by_label("Read answers aloud").click()
    await browser.button("Settings").click()
    await browser.ask("Tell me")
    await expect(browser.button("Stop speaking")).to_be_visible()
    await browser.panel.locator("textarea").blur()
    await browser.panel.keyboard.press("Escape")
    await expect(browser.button("Stop speaking")).to_be_hidden()


async def test_typing_asks_first_after_a_command_that_this_browser_knows_nothing_of(stack, browser, model, site):
    await browser.visit(site.add('<input aria-label="Note">'))
    async with await browser.second_client(stack) as chat:
        await chat.outcome(await chat.send("Read my mail"))
    await reaches(browser.turn(), "done")
    model.script(CallTool("fill", {"fields": [{"ref": "e1", "value": "code 4711"}]}))
    await expect((await browser.send("Fill it in")).locator(".ask")).to_contain_text("may come from another site")


async def test_editing_a_running_command_cancels_it_and_sends_the_new_words(browser, model):
    model.script(thinking := Hang())
    first = await browser.send("Call Ida")
    await thinking.opened
    await browser.button("Edit and resend").press("Enter")
    await browser.panel.locator(".editor textarea:focus").fill("Call Ada")
    await browser.panel.keyboard.press("Enter")
    await reaches(first, "cancelled")
    await reaches(browser.turn(1), "done")
    assert page_seen(model.requests[-1]).endswith("Call Ada")


async def test_an_interrupted_command_asks_before_it_acts(stack, browser, model, site):
    with stack.configured("core", late_seconds=1):
        await browser.connected()
        page = await browser.visit(site.add(COUNTER))
        model.script(thinking := Hang())
        turn = await browser.send("Save")
        await thinking.opened
        stack.kill("core")
        thinking.release(CallTool("click", {"ref": "e1"}))
        stack.ensure("core")
        await reaches(turn, "waiting")
        await expect(turn.locator(".ask")).to_contain_text("its next step, “Click”")
        await browser.panel.reload()
        await expect(page.locator("#count")).to_have_text("0")
        await browser.button("Approve").click()
        await reaches(turn, "done")
    await expect(page.locator("#count")).to_have_text("1")


async def test_chats_are_reopened_and_deleted_with_all_that_they_read(browser, model, site):
    await browser.visit(site.add("<p>zebra-marker</p>"))
    await browser.use(model, "read_page")
    assert "zebra-marker" in await browser.panel.evaluate(STORED)
    await browser.panel.bring_to_front()  # a tab behind another draws once a second, which slows each click
    await browser.button("New chat").click()
    await expect(browser.panel.locator(".turn")).to_have_count(0)

    await browser.button("Chats").click()
    await browser.button("Do it").click()
    await expect(browser.turn().locator(".answer")).to_have_text("Done.")
    await browser.button("Chats").click()
    await browser.button("Delete “Do it”").click()
    await browser.button("Delete for good").click()
    await expect(browser.panel.get_by_text("No chats yet")).to_be_visible()
    await browser.button("Chats").click()
    await expect(browser.panel.locator(".turn")).to_have_count(0)
    await browser.connected()
    assert "zebra-marker" not in await browser.panel.evaluate(STORED)


async def test_a_chat_deleted_from_another_client_goes_here_too(stack, browser, model, site):
    await browser.visit(site.add("<p>zebra-marker</p>"))
    await browser.use(model, "read_page")
    token = with_database(stack.home.database_url, lambda database: add_token(database, browser.user))
    async with Connection(stack.url, token, "ui", uuid4()) as other:
        [chat] = (await other.call("chats", {}))["chats"]
        await other.call("delete_chat", {"session_id": chat["session_id"]})

    await expect(browser.panel.locator(".turn")).to_have_count(0)
    await browser.connected()
    assert "zebra-marker" not in await browser.panel.evaluate(STORED)
    await browser.ask("Hello")


async def test_a_revoked_token_shows_as_revoked(stack, browser):
    assert stack.sayso("users", "revoke", browser.user).returncode == 0
    await expect(browser.panel.locator(".notice")).to_contain_text("access was revoked")


async def test_the_panel_speaks_russian_and_shows_a_user_no_workflow_link(stack, model):
    async with chromium(locale="ru-RU") as browser:
        await browser.pair(stack)
        model.script(Refuse(401))
        turn = await browser.send("Привет")
        await expect(turn.get_by_role("alert")).to_contain_text("Сервер модели отклонил ключ.")
        await expect(turn.locator("dt", has_text="Всего")).to_have_count(1)
        await expect(turn.locator("a")).to_have_count(0)
