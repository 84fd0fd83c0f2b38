import asyncio
import json
import re

import pytest
from playwright.async_api import expect
from temporalio.client import Client, WorkflowExecutionStatus

from cli.client import Microphone
from tests.support.browser import VOICES, calling, chromium, on, page_seen, reaches
from tests.support.model import Hang
from tests.support.site import COUNTER
from tests.support.speech import noise, speak, words
from tests.support.turns import until
from workers.connections import open_database

pytestmark = pytest.mark.asyncio(loop_scope="module")

METER_MOVED = "() => document.querySelector('.meter')?.style.getPropertyValue('--level') > 0.3"


async def stored_phrase(stack, turn):
    async with open_database(stack.settings) as db:
        return await db.fetchrow("SELECT * FROM phrases WHERE request_id = $1", await turn.get_attribute("data-id"))


async def test_a_spoken_command_changes_the_page_and_is_answered(asr, browser, model, site):
    model.respond(calling("click", on("Save"), "I pressed **Save**."))
    page = await browser.visit(site.add(COUNTER))
    await browser.speak("Press the save button.")

    turn = browser.turn()
    await reaches(turn, "done")
    assert words(await turn.locator(".said").inner_text()) == words("You: Press the save button.")
    await expect(turn.locator(".answer strong")).to_have_text("Save")
    await expect(page.locator("#count")).to_have_text("1")
    await expect(turn.locator("dt", has_text="Recognition")).to_have_count(1)

    links = await turn.locator(".details a").evaluate_all("links => links.map(link => link.href)")
    phrase, command = (link.rpartition("/")[2] for link in links)
    assert re.fullmatch(r"phrase-[0-9a-f-]{36}", phrase)
    assert command == f"command-{await turn.get_attribute('data-id')}"
    temporal = await Client.connect(asr.settings.temporal_address)
    for workflow_id, kind in ((phrase, "PhraseWorkflow"), (command, "CommandWorkflow")):
        await temporal.get_workflow_handle(workflow_id).result()
        workflow = await temporal.get_workflow_handle(workflow_id).describe()
        assert (workflow.workflow_type, workflow.status) == (kind, WorkflowExecutionStatus.COMPLETED)
    await expect(browser.panel.locator(".turn")).to_have_count(1)


async def test_mute_leaves_the_command_running_and_cancel_leaves_the_microphone_on(asr, browser, model):
    model.script(hang := Hang("Let me see"))
    await browser.speak("What time is it?")
    await expect(browser.turn()).to_contain_text("Let me see")
    await browser.button("Mute").click()
    await expect(browser.button("Turn on the microphone")).to_be_visible()
    hang.release(" - noon.")
    await reaches(browser.turn(0), "done")

    model.script(hang := Hang("Let me see"))
    await browser.speak("Press the save button.")
    await hang.opened
    await browser.button("Cancel").click()
    await reaches(browser.turn(1), "cancelled")
    assert "save button" in page_seen(model.requests[-1]).lower()
    await expect(browser.panel.locator(".voice")).to_have_text("Listening")


async def test_a_lost_connection_ends_live_audio_by_name_and_loses_no_speech(asr, browser, model):
    speak("What time is it?")  # A first synthesis takes seconds.
    with asr.configured("core", audio_drop_seconds=4):
        await browser.pair(asr)
        async with browser.room() as say:
            await browser.speak()
            await browser.listening()
            asr.kill("core")
            await say("What time is it?")
            await expect(browser.panel.get_by_role("alert")).to_contain_text("audio_dropped")
        await expect(browser.button("Turn on the microphone")).to_be_visible()
        await expect(browser.panel.locator(".voice")).to_contain_text("Phrases waiting to be sent: 1")

    await reaches(browser.turn(), "done")
    [request] = model.requests
    assert words(page_seen(request)).endswith("what time is it")


async def test_the_early_decode_is_used_with_the_word_list_and_the_chosen_microphone(asr, browser):
    await browser.button("Settings").click()
    await browser.panel.get_by_label("Word list").fill("Sayso\nOkonkwo")
    await browser.panel.get_by_label("Noise suppression").click()
    await browser.panel.get_by_role("combobox").select_option(label="Fake Audio Input 2")
    await browser.panel.keyboard.press("Escape")
    # The key keeps the phrase open until its early decode is done, however busy the machine is.
    await browser.speak(1.0, "Go to the next page.", holding_space=True)
    await browser.panel.wait_for_function(METER_MOVED, polling=20)
    decoded = """
        WITH kept_fresh AS (UPDATE drafts SET created_at = now() WHERE chat_id = $1 AND transcript IS NULL)
        SELECT bool_or(transcript ->> 'text' ILIKE '%next page%'), pg_notify('drafts', '')
        FROM drafts WHERE chat_id = $1
    """
    async with open_database(asr.settings) as db:
        chat_id = await browser.stored("current-chat")
        await until(lambda: db.fetchval(decoded, chat_id))
    await browser.panel.keyboard.up("Space")
    await reaches(browser.turn(), "done")

    phrase = await stored_phrase(asr, browser.turn())
    assert phrase["transcript"]["parameters"]["early"]
    assert phrase["vocabulary"] == "Sayso, Okonkwo"
    assert phrase["capture"]["label"] == "Fake Audio Input 2"
    assert phrase["capture"]["actual"] == {"noiseSuppression": False, "echoCancellation": True, "autoGainControl": True}


async def test_an_unfinished_sentence_and_its_rest_are_one_command(asr, browser, model):
    await browser.speak(1.0, "Set the quantity to", 0.7, "the maximum.")
    await reaches(browser.turn(0), "done")
    await expect(browser.panel.locator(".turn")).to_have_count(1)
    [request] = model.requests
    assert words(page_seen(request)).endswith("set the quantity to the maximum")
    assert (await stored_phrase(asr, browser.turn()))["reason"] == "pause"


async def test_speech_past_the_limit_is_one_command(asr, browser, model):
    with asr.configured("core", phrase_seconds=3):
        await browser.pair(asr)
        await browser.speak(1.0, "Please open the settings page and turn on the dark theme right now.")
        await reaches(browser.turn(0), "done")
    [request] = model.requests
    assert re.search("open the settings .* right now$", words(page_seen(request)))
    assert (await stored_phrase(asr, browser.turn(0)))["reason"] == "limit"


async def test_while_space_is_held_a_pause_ends_nothing(asr, browser, model):
    async with browser.room() as say:
        await browser.speak(holding_space=True)
        await browser.listening()
        await say("What time is it?", 1.0, "Press the save button.", 0.5)
        await expect(browser.panel.locator(".voice.hearing")).to_be_visible()
        await expect(browser.panel.locator(".turn")).to_have_count(0)
        await browser.panel.keyboard.up("Space")
        await reaches(browser.turn(), "done")

    assert words(page_seen(model.requests[0])).endswith("what time is it press the save button")
    await expect(browser.button("Turn on the microphone")).to_be_visible()


async def test_a_rejected_phrase_is_recognised_anyway_and_does_not_run(asr, browser, model):
    async with await browser.second_client(asr) as chat, Microphone(chat, 16_000) as microphone:
        await microphone.say(noise(1))
    await expect(browser.turn()).to_contain_text("no_speech")
    await browser.button("Recognise anyway").click()
    await expect(browser.turn()).to_contain_text(re.compile("recognised_anyway|empty_text"))
    assert model.requests == []


async def test_an_answer_is_read_by_a_local_voice_which_is_not_taken_for_the_user(asr, browser, model):
    offscreen = await browser.offscreen()
    await offscreen(VOICES)
    await browser.button("Settings").click()
    await browser.panel.get_by_label("Read answers aloud").click()
    await browser.panel.keyboard.press("Escape")
    speak("Press the save button.")  # A first synthesis takes seconds.
    model.script(answer := Hang())
    await browser.send("Tell me")
    await answer.opened
    async with browser.room() as say:
        await browser.speak()
        await browser.listening()
        answer.release("Press the **save** button.")
        spoken = await until(lambda: offscreen("spoken[0] && spoken.map(({text, voice}) => [text, voice.name])"))
        # The microphone hears the answer, as if from loudspeakers, even after the browser says that it is over.
        sounding = asyncio.create_task(say("Press the save button.", "Press the save button."))
        await browser.panel.wait_for_function(METER_MOVED, polling=20)
        await expect(browser.button("Stop speaking")).to_be_visible()
        await offscreen("spoken[0].onend()")
        await sounding
        await say(0.8, "What time is it?")
        await reaches(browser.turn(1), "done")

    assert spoken == [["Press the save button.", "local"]]
    assert words(page_seen(model.requests[1])).endswith("what time is it")


async def test_a_phrase_recognised_late_runs_only_when_sent(asr, browser, model, site):
    model.respond(calling("click", on("Save")))
    with asr.configured("core", late_seconds=0.001):
        await browser.connected()
        page = await browser.visit(site.add(COUNTER))
        await browser.speak("Press the save button.")
        await reaches(browser.turn(), "held")
        await browser.button("Mute").click()
    assert model.requests == []

    await browser.turn().get_by_role("button", name="Send", exact=True).click()
    await reaches(browser.turn(), "done")
    await expect(page.locator("#count")).to_have_text("1")


async def test_voice_detection_needs_no_network_and_breaks_no_content_policy(asr, tmp_path):
    net_log = tmp_path / "net.json"
    async with chromium(f"--log-net-log={net_log}") as browser:
        await browser.pair(asr)
        await browser.speak("What time is it?")
        await reaches(browser.turn(), "done")
        # This gives all that the document and its workers have logged so far.
        logged, _ = await (await browser.devtools("offscreen.html"))("Log.enable")
        assert [event["params"]["entry"]["text"] for event in logged] == []

    started = (event.get("params", {}) for event in json.loads(net_log.read_text())["events"])
    addresses = {request["url"] for request in started if request.get("initiator") == browser.origin}
    assert {re.match(r"\w+://([^:/]+)", address)[1] for address in addresses} == {"127.0.0.1"}


async def test_a_refused_microphone_is_explained_and_typing_still_works(stack):
    async with chromium(grant_microphone=False) as browser:
        await browser.pair(stack)
        async with browser.context.expect_page() as opening:
            await browser.speak()
        asking = await opening.value
        for page in (asking, browser.panel):
            await expect(page.get_by_role("alert")).to_contain_text("not allowed to use the microphone")
        await expect(await browser.ask("Hello")).to_contain_text("OK")
