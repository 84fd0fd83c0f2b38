"""Every way in for audio, and the diagnostics pages, in Chromium."""

import hashlib
import re
import wave

import pytest
from playwright.async_api import expect

from tests.support.browser import VOICES, chromium, invite, reaches
from tests.support.speech import speak, words
from tests.support.turns import until
from workers.connections import open_database

pytestmark = pytest.mark.asyncio(loop_scope="module")

SENTENCE = "Click the save button."
LONGER = "Open the settings page and turn on the dark theme for all of my documents."
# WebRTC takes over in the silence before the speech.
LEAD_SECONDS = 4.0
# Lets a test look at the page's connections, and break them.
SPY = """for (const name of ["RTCPeerConnection", "WebSocket"]) {
    const made = (globalThis[`all${name}`] = []);
    globalThis[name] = class extends globalThis[name] { constructor(...given) { super(...given); made.push(this); } };
}"""
# Between two sounds the room gives WebRTC no samples at all, where a microphone gives silence.
STILL_AIR = "const still = new ConstantSourceNode(room, {offset: 0}); still.connect(air); still.start()"
NO_PEER = "allRTCPeerConnection.every(({connectionState}) => connectionState === 'closed')"
ADDRESSES = """async () => [...(await allRTCPeerConnection.at(-1).getStats()).values()]
    .filter(({type}) => type.endsWith("-candidate")).map(({type, address}) => [type, address ?? ""])"""


async def open_page(browser, stack):
    stack.ensure("ingress")
    browser.user, link = invite(stack)
    browser.panel = await browser.context.new_page()
    await browser.panel.add_init_script(SPY)
    browser.panel.on("dialog", lambda dialog: dialog.accept())
    await browser.panel.goto(link.replace("/welcome", "/flight/"))
    await browser.connected()


async def choose(browser, change):
    await browser.button("Settings").click()
    await change(browser.panel)
    await browser.button("Settings").click()


async def open_diagnostics(browser):
    await browser.button("Settings").click()
    async with browser.context.expect_page() as opened:
        await browser.panel.get_by_role("link", name="Open diagnostics").click()
    await browser.button("Settings").click()
    return await opened.value


def fact(monitor, name):
    """Of the latest phrase."""
    return monitor.locator(".phrase").first.locator(f"dt:text-is('{name}') + dd")


async def last_phrase(browser, monitor):
    """Its words, and the way by which it came."""
    await reaches(browser.turn(), "done")
    await browser.button("Mute").click()
    await expect(monitor.locator(".phrase")).to_have_count(await browser.panel.locator(".turn").count())
    card = monitor.locator(".phrase").first
    await expect(card).to_contain_text("done")
    return words(await card.locator("h2").inner_text()), await fact(monitor, "Ingress").inner_text()


async def plays(diagnostics):
    await diagnostics.get_by_role("button", name="Play").click()
    await until(lambda: diagnostics.locator("audio").evaluate("audio => audio.played.length"))


async def test_one_recording_gives_the_same_words_through_all_three_ingresses(browser, asr):
    monitor = await open_diagnostics(browser)
    await browser.speak(LEAD_SECONDS, SENTENCE)
    await expect(monitor.locator(".live-microphone")).to_have_attribute("data-phrase-seen", "true")
    await expect(monitor.locator(".live-microphone")).to_contain_text("noiseSuppression")
    heard = [await last_phrase(browser, monitor)]
    await expect(fact(monitor, "Log probability")).to_have_text(re.compile(r"^-?\d\.\d\d$"))
    await expect(fact(monitor, "No speech")).to_have_text(re.compile(r"^0\.\d\d$"))
    await expect(fact(monitor, "Shown in the panel")).to_have_text("yes")
    await expect(monitor.locator(".waterfall > div").first).to_have_text(re.compile(r"\D[1-9]\d+ ms$"))
    await expect(monitor.locator(".waterfall")).to_contain_text("Recognition")
    link = fact(monitor, "Workflow").get_by_role("link")
    await expect(link).to_have_attribute("href", re.compile(r"/workflows/phrase-[0-9a-f-]{36}$"))

    await open_page(browser, asr)
    monitor = await open_diagnostics(browser)
    await choose(browser, lambda page: page.get_by_label("Audio connection").select_option("websocket"))
    await browser.speak(LEAD_SECONDS, SENTENCE)
    await expect(monitor.locator(".live-microphone")).to_have_attribute("data-phrase-seen", "true")
    heard.append(await last_phrase(browser, monitor))

    await open_page(browser, asr)
    monitor = await open_diagnostics(browser)
    await browser.speak(LEAD_SECONDS, SENTENCE)
    await expect(browser.turn()).to_be_visible()
    addresses = await browser.panel.evaluate(ADDRESSES)
    heard.append(await last_phrase(browser, monitor))
    # This user is no operator.
    await expect(fact(monitor, "Workflow")).to_have_text(re.compile(r"^phrase-"))
    await monitor.get_by_role("button", name="Listen").click()
    await plays(monitor)

    assert heard == [(words(SENTENCE), way) for way in ("Client's detector", "WebSocket", "WebRTC")]
    assert {address for kind, address in addresses if kind == "remote-candidate"} == {"127.0.0.1"}
    # Chromium's own sockets are bound to no address.
    assert {address for _, address in addresses} <= {"127.0.0.1", "0.0.0.0", "::", ""}


@pytest.mark.parametrize(
    "cut", ["allRTCPeerConnection.at(-1).close()", "allWebSocket.findLast(({url}) => url.endsWith('/ws')).close(4001)"]
)
async def test_a_connection_that_breaks_in_mid_phrase_loses_no_word(browser, asr, cut):
    await open_page(browser, asr)
    monitor = await open_diagnostics(browser)
    await browser.speak(LEAD_SECONDS, LONGER)
    await expect(browser.panel.locator(".voice.hearing")).to_be_visible()
    await browser.panel.evaluate(cut)
    assert await last_phrase(browser, monitor) == (words(LONGER), "WebRTC")


async def test_talking_over_a_spoken_answer_stops_it_and_loses_no_word(browser, asr):
    speak(LONGER)  # A first synthesis takes seconds.
    await open_page(browser, asr)
    await browser.panel.evaluate(VOICES)
    async with browser.room(browser.panel) as say:
        await browser.panel.evaluate(STILL_AIR)
        await browser.speak()
        await browser.listening()
        await until(lambda: browser.panel.evaluate("allRTCPeerConnection.length"))
        await choose(browser, lambda page: page.get_by_label("Read answers aloud").check())
        # WebRTC could carry an answer past its mark.
        await until(lambda: browser.panel.evaluate(NO_PEER))
        await browser.listening()
        await browser.ask("Tell me")
        await expect(browser.button("Stop speaking")).to_be_visible()
        # This voice never ends by itself. The silence shows that the microphone does not hear it.
        await say(3.0, LONGER)
        await reaches(browser.turn(1), "done")
        assert await browser.panel.evaluate(NO_PEER)
    assert words(await browser.turn(1).locator(".said").inner_text()) == words(f"You: {LONGER}")


async def test_a_recording_is_checked_and_a_range_of_it_replays_and_compares(browser, asr):
    with asr.configured("core", compare_models="tiny"):
        await browser.connected()
        await choose(browser, lambda page: page.get_by_label("Record everything").check())
        await expect(browser.panel.get_by_text("Full recording is on")).to_be_visible()
        page = await open_diagnostics(browser)
        await browser.speak("What time is it?", 2.0, SENTENCE)
        await reaches(browser.turn(1), "done")
        await browser.button("Mute").click()
        await browser.button("Turn off").click()
        await expect(browser.panel.get_by_text("Full recording is on")).to_be_hidden()

        await page.get_by_role("button", name="Archive").click()
        entry = page.get_by_role("button", name="complete to the byte")

        async def listed():
            await page.get_by_role("button", name="Refresh").click()
            await expect(page.get_by_role("button", name="save button")).to_be_visible()
            return await entry.count()

        await until(listed)
        await entry.click()
        async with page.expect_download() as download:
            await page.get_by_role("button", name="Download WAV").click()
        with wave.open(str(await (await download.value).path())) as file:
            digest = hashlib.sha256(file.readframes(file.getnframes())).hexdigest()
        await expect(page.get_by_text(digest)).to_be_visible()
        await plays(page)

        await expect(page.locator(".waveform .spoken")).to_have_count(2)
        second = await page.locator(".waveform .spoken").first.bounding_box()
        await page.mouse.move(second["x"], second["y"] + 20)
        await page.mouse.down()
        await page.mouse.move(second["x"] + second["width"] + 10, second["y"] + 20)
        await page.mouse.up()
        await page.get_by_role("button", name="Compare models").click()
        await page.get_by_role("button", name="Run all").click()
        await expect(page.locator(".result .heard")).to_have_count(2, timeout=150_000)
        assert [words(text) for text in await page.locator(".result .heard").all_inner_texts()] == [words(SENTENCE)] * 2
        await expect(browser.panel.locator(".turn")).to_have_count(2)


async def test_in_russian_the_panel_says_why_a_recording_stopped_and_the_archive_shows_it(stack):
    fill = "UPDATE recordings SET bytes = 2^31 WHERE chat_id = $1 RETURNING true"
    async with chromium(locale="ru-RU") as browser, open_database(stack.settings) as db:
        await browser.pair(stack)
        await browser.button("Настройки").click()
        await browser.panel.get_by_label("Записывать всё").check()
        await browser.button("Настройки").click()
        await browser.button("Включить микрофон").click()
        chat_id = await browser.stored("current-chat")
        await until(lambda: db.fetchval(fill, chat_id))
        await expect(browser.panel.get_by_role("alert")).to_contain_text("место для ваших записей кончилось")
        await expect(browser.panel.locator(".voice.listening")).to_be_visible()
        page = await browser.open(f"{browser.origin}/diagnostics.html")
        await page.get_by_role("button", name="Архив").click()
        await expect(page.get_by_text("Занято 2048 из 2048 МиБ")).to_be_visible()
