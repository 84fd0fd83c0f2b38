"""The manifest against what Chrome documents."""

import json
import re
from pathlib import Path

from playwright.async_api import expect

from tests.support.browser import chromium

FOLDER = Path(__file__).parents[2] / "extension"
MANIFEST = json.loads((FOLDER / "static/chrome/manifest.json").read_text())
LOOK = """async () => {
    const call = (name, ...args) => chrome.runtime.sendMessage({ name, args });
    return call("perform", await call("front"), { name: "look" });
}"""


def test_no_chrome_api_is_newer_than_the_oldest_chrome_that_may_install_the_extension():
    source = "".join(path.read_text(encoding="utf-8") for path in (FOLDER / "src").rglob("*.ts*"))
    declared = (FOLDER / "node_modules/@types/chrome/index.d.ts").read_text(encoding="utf-8")
    since = {}
    for namespace, body in re.findall(r"^    (?:export )?namespace (\w+) \{(.*?)^    \}", declared, re.M | re.S):
        documented = r"@since Chrome (\d+)(?:(?!\*/).)*\*/\s*(?:export )?(?:function|const) (\w+)"
        for version, name in re.findall(documented, body, re.S):
            since[namespace, name] = int(version)
    used = since.keys() & set(re.findall(r"\bchrome\.(\w+)\.(\w+)", source))
    assert ("sidePanel", "open") in used
    assert {api for api in used if since[api] > int(MANIFEST["minimum_chrome_version"])} == set()


def test_the_pairing_and_the_record_of_calls_cannot_be_evicted():
    assert "unlimitedStorage" in MANIFEST["permissions"]


async def test_the_panel_and_the_tools_say_when_chromes_site_access_keeps_them_out(stack, site):
    async with chromium() as browser:
        await browser.pair(stack)
        page = await browser.visit(site.add("Tea"))
        settings, notice = await browser.open("chrome://extensions"), browser.panel.locator(".withheld")
        change = "(change) => chrome.developerPrivate.updateExtensionConfiguration(change)"
        extension = {"extensionId": browser.origin.rpartition("/")[2]}
        await settings.evaluate(change, extension | {"hostAccess": "ON_CLICK"})
        await expect(notice).to_contain_text(stack.url)
        await page.bring_to_front()
        assert "Site access" in (await browser.panel.evaluate(LOOK))["error"]["message"]
        await settings.evaluate(change, extension | {"hostAccess": "ON_ALL_SITES"})
        await expect(notice).to_be_hidden()
