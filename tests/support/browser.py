"""Headless Chromium with the built extension, driven as a user would drive it."""

import asyncio
import base64
import itertools
import json
import re
import shutil
import tempfile
import uuid
from contextlib import asynccontextmanager
from functools import cached_property
from pathlib import Path
from urllib.parse import quote

from playwright.async_api import async_playwright, expect

from cli.client import Chat
from cli.stack.probes import with_database
from contracts.bundle import EXTENSION
from store import users
from tests.support.model import CallTool
from tests.support.speech import recording

expect.set_options(timeout=30_000)

PANEL_SIZE = {"width": 380, "height": 720}
OFFLINE = (
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    # WebRTC gathers none of the machine's addresses, and so announces no mDNS names. The ingress offers only loopback.
    "--force-webrtc-ip-handling-policy=default_public_interface_only",
    "--webrtc-ip-handling-policy=default_public_interface_only",
    "--allow-loopback-in-peer-connection",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)
# Stands in for the microphone, in the document that opens it.
ROOM = """var room = new AudioContext(), air = room.createMediaStreamDestination();
navigator.mediaDevices.getUserMedia = async () => air.stream.clone();
var play = async (wav) => {
    const buffer = await room.decodeAudioData(Uint8Array.from(atob(wav), (byte) => byte.charCodeAt(0)).buffer);
    const voice = new AudioBufferSourceNode(room, {buffer});
    voice.connect(air);
    await new Promise((ended) => { voice.onended = ended; voice.start() });
};
room.resume()"""
# Headless Chromium has no voices.
VOICES = """var spoken = [], SpeechSynthesisUtterance = class { constructor(text) { this.text = text } };
Object.assign(speechSynthesis, {speak: (utterance) => spoken.push(utterance), getVoices: () => [
    {name: "remote", lang: "en-US", default: true, localService: false},
    {name: "local", lang: "en-GB", localService: true}]})"""


def invite(stack, operator=False):
    """A new user's name and pairing link."""
    name = f"user-{uuid.uuid4().hex[:8]}"
    stack.new_user(operator=operator, name=name)
    secret = with_database(stack.home.database_url, lambda database: users.create_invite(database, name))
    return name, f"{stack.url}/welcome#{secret}"


@asynccontextmanager
async def chromium(*flags, grant_microphone=True, installed=True, locale="en-US"):
    """A fresh profile that can reach loopback only."""
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "The browser tests need Chromium on PATH."
    with tempfile.TemporaryDirectory(prefix="sayso-chromium-", ignore_cleanup_errors=True) as folder:
        microphone = Path(folder, "microphone.wav")
        recording(microphone, 1.0)
        async with async_playwright() as playwright:
            context = await playwright.chromium.launch_persistent_context(
                Path(folder, "profile"),
                executable_path=program,
                locale=locale,
                ignore_default_args=["--disable-extensions"],
                args=[
                    f"--load-extension={EXTENSION}" if installed else "--enable-unsafe-extension-debugging",
                    "--use-fake-device-for-media-stream",
                    f"--use-file-for-fake-audio-capture={microphone}%noloop",
                    "--use-fake-ui-for-media-stream" if grant_microphone else "--deny-permission-prompts",
                    *OFFLINE,
                    *flags,
                ],
            )
            try:
                if installed and not context.service_workers:
                    await context.wait_for_event("serviceworker")
                yield Browser(context, microphone)
            finally:
                await context.close()


class Browser:
    """The panel is opened as a tab. Sayso then works on the tab that was in front before it."""

    def __init__(self, context, microphone):
        self.context = context
        self.panel = None
        self.user = None
        self._microphone = microphone

    @cached_property
    def origin(self):
        return self.context.service_workers[0].url.rpartition("/")[0]

    async def install(self):
        """Does what Load unpacked does, in a browser that was started without the extension."""
        session = await self.context.browser.new_browser_cdp_session()
        await session.send("Extensions.loadUnpacked", {"path": str(EXTENSION)})

    async def open(self, address):
        page = await self.context.new_page()
        await page.goto(address)
        return page

    async def pair(self, stack, operator=False):
        """Starts over as a new user, with no tab open but the panel."""
        self.user, link = invite(stack, operator)
        setup = await self.open(f"{self.origin}/setup.html#link={quote(link, safe='')}")
        await expect(setup.locator("code")).to_have_text(stack.url)
        await expect(setup.locator("body")).to_contain_text(self.user)
        await self.open_panel()
        for page in self.context.pages:
            if page is not self.panel:
                await page.close()
        await self.connected()

    async def open_panel(self):
        self.panel = await self.open(f"{self.origin}/panel.html")
        await self.panel.set_viewport_size(PANEL_SIZE)

    async def connected(self, state="online"):
        await expect(self.panel.locator(".panel")).to_have_attribute("data-connection", state)

    async def visit(self, address, allow=True):
        page = await self.open(address)
        await expect(self.panel.locator(".site strong")).to_have_text(re.match(r"http://[^/]+", address)[0])
        if allow:
            await self.panel.locator(".site button").click()
            await expect(self.panel.locator(".site.allowed")).to_be_visible()
        return page

    def button(self, name):
        return self.panel.get_by_role("button", name=name, exact=True)

    def turn(self, index=-1):
        return self.panel.locator(".turn").nth(index)

    async def send(self, text):
        """Returns the new turn's element."""
        turn = self.turn(await self.panel.locator(".turn").count())
        await self.panel.locator("textarea").fill(text)
        await self.panel.locator("textarea").press("Enter")
        return turn

    async def ask(self, text):
        turn = await self.send(text)
        await reaches(turn, "done")
        return turn

    async def speak(self, *parts, holding_space=False):
        """Turns the microphone on. It hears these texts and seconds of silence, and then silence."""
        recording(self._microphone, 0.5, *parts, 1.0)
        if holding_space:
            await self.panel.locator("textarea").focus()
            await self.panel.keyboard.down("Space")
        else:
            await self.button("Turn on the microphone").click()

    @asynccontextmanager
    async def room(self, page=None):
        """For a test that must act before or after the speech. `await say(*parts)` returns once they have sounded.

        Give the page if it, and not the extension, opens the microphone.
        """
        evaluate = page.evaluate if page else await self.offscreen()

        async def say(*parts):
            wav = recording(self._microphone.with_name("room.wav"), 0.2, *parts, 0.2).read_bytes()
            await evaluate(f"play('{base64.b64encode(wav).decode()}')")

        await evaluate(ROOM)
        try:
            yield say
        finally:
            await evaluate("delete navigator.mediaDevices.getUserMedia; room.close()")

    async def listening(self):
        await expect(self.panel.locator(".voice.listening")).to_be_visible()

    async def offscreen(self):
        """A function that evaluates an expression in the extension's offscreen document."""
        devtools = await self.devtools("offscreen.html")

        async def evaluate(expression):
            _, reply = await devtools("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
            assert "exceptionDetails" not in reply
            return reply["result"].get("value")

        return evaluate

    async def stored(self, key):
        """A value in the extension's IndexedDB."""
        return await self.panel.evaluate(
            """(key) => new Promise((resolve) => { indexedDB.open("keyval-store").onsuccess = ({target}) => {
                target.result.transaction("keyval").objectStore("keyval").get(key).onsuccess =
                    ({target}) => resolve(target.result) } })""",
            key,
        )

    async def second_client(self, stack):
        """A Python client, not yet entered, of the chat that the panel shows."""
        token = (await self.stored("account"))["token"]
        return Chat(stack.url, token, uuid.UUID(await self.stored("current-chat")))

    async def use(self, model, name, arguments=None):
        """Has the model call one tool, and returns what it was told. `arguments` may be a function of its input."""
        model.respond(calling(name, arguments or {}))
        await self.ask("Do it")
        return tool_outcomes(model.requests[-1])[-1]

    async def devtools(self, page_name):
        """A function that sends DevTools commands to a part of the extension that Playwright does not attach to."""
        session = await self.context.new_cdp_session(self.panel)
        targets = (await session.send("Target.getTargets"))["targetInfos"]
        [target] = [target["targetId"] for target in targets if target["url"] == f"{self.origin}/{page_name}"]
        attached = await session.send("Target.attachToTarget", {"targetId": target, "flatten": False})
        messages, numbers = asyncio.Queue(), itertools.count(1)
        session.on("Target.receivedMessageFromTarget", lambda event: messages.put_nowait(json.loads(event["message"])))

        async def send(method, **params):
            """Returns the events that came before the reply, and the reply."""
            message = json.dumps({"id": next(numbers), "method": method, "params": params})
            await session.send("Target.sendMessageToTarget", attached | {"message": message})
            received = [await messages.get()]
            while "id" not in received[-1]:
                received.append(await messages.get())
            return received[:-1], received[-1]["result"]

        return send


async def reaches(turn, state):
    await expect(turn).to_have_attribute("data-state", state)


def page_seen(body):
    """The model's last user message, which holds the snapshot."""
    return next(message["content"] for message in reversed(body["messages"]) if message["role"] == "user")


def ref(body, name):
    return re.search(rf'\[(e\d+)\] \w+ "{re.escape(name)}"', page_seen(body))[1]


def tool_outcomes(body):
    return [json.loads(message["content"]) for message in body["messages"] if message["role"] == "tool"]


def calling(name, arguments, answer="Done."):
    """A model that makes one call for each command, and then answers."""

    def respond(body):
        if body["messages"][-1]["role"] == "tool":
            return answer
        return CallTool(name, arguments(body) if callable(arguments) else arguments)

    return respond


def on(name):
    """The arguments of a click on the control with this name."""
    return lambda body: {"ref": ref(body, name)}
