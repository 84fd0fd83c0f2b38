"""The map page in Chromium, with no extension."""

import asyncio

import httpx
from playwright.async_api import expect

from cli.stack.parts import SERVERS
from cli.stack.probes import with_database
from store.users import has_paired
from tests.support.browser import chromium, invite, reaches
from tests.support.flight import REQUEST, planner
from tests.support.turns import closed_history, until
from tests.support.weather import FOG, KEY


async def open_map_page(browser, link):
    """Follows the welcome page's link. Returns the page, and a list that gathers what it should not have done."""
    page = browser.panel = await browser.context.new_page()
    edge, faults = link.partition("/welcome")[0], []
    page.on("pageerror", faults.append)
    page.on("request", lambda request: request.url.startswith(edge) or faults.append(request.url))
    page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
    await page.goto(link)
    await page.get_by_role("link", name="flight map").click()
    await expect(page.locator(".airport")).to_have_count(64)
    return page, faults


async def test_a_plan_survives_a_restart_is_recomputed_when_stale_and_is_saved_once(
    stack, model, openweather, db, temporal
):
    openweather.reports = {"UWGG": FOG}
    tiles = f"{openweather.url}/base/{{z}}/{{x}}/{{y}}.png?appid={KEY}"
    await asyncio.to_thread(stack.start, "core", **openweather.settings, map_tiles_url=tiles)
    await until(lambda: db.fetchval("SELECT count(reading) = 64 FROM flight_weather"))
    [run] = (await temporal.get_schedule_handle("weather").describe()).info.recent_actions
    history = await closed_history(temporal, run.action.workflow_id)
    model.respond(planner)
    user, link = invite(stack)
    async with chromium(installed=False) as browser:
        page, faults = await open_map_page(browser, link)
        await expect(page.get_by_text("not for navigation")).to_be_visible()
        turn = await browser.send(REQUEST)
        await expect(turn.locator(".ask")).to_contain_text("aircraft → UUEE")
        await expect(turn.locator(".answer")).to_contain_text("Moscow (UUEE), 239 km")
        await expect(page.locator('.airport[data-found="true"]')).to_have_count(3)

        for name in ("core", "llm", *SERVERS):
            await asyncio.to_thread(stack.stop, name)
        await asyncio.to_thread(stack.ensure, *SERVERS)
        await asyncio.to_thread(stack.ensure, "core", "llm")
        await page.reload()
        await expect(turn.locator(".answer")).to_contain_text("Moscow (UUEE), 239 km")
        await expect(page.locator(".drafted")).to_contain_text("UUEE")
        chosen = page.locator('[data-code="UUEE"]')
        await chosen.click()
        await expect(page.locator(".airport-card")).to_contain_text("good weather")
        await page.get_by_role("switch", name="Airport open").click()
        await expect(chosen).to_contain_text("closed")

        await browser.button("Approve").click()
        await expect(turn.locator(".ask")).to_contain_text("aircraft → UUDD")
        await expect(page.locator(".saved")).to_have_count(0)
        generations = len(model.requests)
        await browser.button("Approve").dblclick()
        await reaches(turn, "done")
        await expect(turn.locator(".answer")).to_contain_text("Moscow (UUEE), 239 km")
        await expect(turn.locator(".answer")).to_contain_text("Saved: aircraft → UUDD")
        await expect(page.locator(".saved")).to_contain_text("version 1: aircraft → UUDD")
        plans = """
            SELECT array_agg(version) FROM flight_plans
            JOIN chats ON chats.id = chat_id JOIN users ON users.id = user_id WHERE name = $1
        """
        assert await db.fetchval(plans, user) == [1]
        assert len(model.requests) == generations

        await page.get_by_label("Weather layer").select_option("clouds")
        await expect(page.locator(".weather-layer .leaflet-tile-loaded").first).to_be_attached()
        await expect(page.get_by_text("could not be loaded")).to_have_count(0)
        await expect(page.get_by_role("link", name="OpenWeather")).to_be_visible()
        assert {path.split("/")[1] for path in openweather.tiles} == {"base", "map"}
        assert faults == []
        token = await page.evaluate("JSON.parse(localStorage.account).token")

    openweather.status = 429
    address = f"{stack.url}/flight/tiles/wind/1/1/0"
    refused = httpx.get(address, headers={"Authorization": f"Bearer {token}"})
    assert (refused.status_code, httpx.get(address).status_code) == (502, 401)
    assert len(openweather.asked) == 64
    assert KEY not in refused.text + stack.log("core") + history.to_json()


async def test_the_page_hears_speech_and_keeps_its_aircraft(asr, model):
    asr.ensure("ingress")
    _, link = invite(asr)
    async with chromium(installed=False) as browser:
        page, faults = await open_map_page(browser, link)
        await browser.speak("What time is it?")
        await reaches(browser.turn(), "done")
        assert model.requests[0]["tools"][0]["function"]["name"] == "run_python"

        aircraft = page.locator(".aircraft")
        before = await aircraft.bounding_box()

        async def east_of_moscow():
            return (await aircraft.bounding_box())["x"] - (await page.locator('[data-code="UUEE"]').bounding_box())["x"]

        assert await east_of_moscow() < 50
        await aircraft.hover()
        await page.mouse.down()
        await page.mouse.move(before["x"] + 200, before["y"] - 80, steps=3)
        await page.mouse.up()
        # The server takes a client's commands in order, so the move is stored once this is answered.
        await browser.ask("Hello")
        await page.reload()
        assert await east_of_moscow() > 150
        assert faults == []


async def test_a_link_that_fails_says_who_is_still_connected_and_settings_lead_to_the_extension(stack):
    (first, link), (second, next_link) = invite(stack), invite(stack)
    async with chromium(installed=False) as browser:
        page, _ = await open_map_page(browser, link)
        page.on("dialog", lambda dialog: dialog.accept())
        card = page.locator(".connection")
        await page.route("**/auth/invite", lambda route: route.abort(), times=1)
        await page.goto(next_link.replace("/welcome", "/flight/"))
        await expect(card.get_by_role("alert")).to_contain_text("no connection")
        await expect(card).to_contain_text(f"Connected as {first}")
        await browser.button("Try again").click()
        await page.wait_for_url(f"{stack.url}/flight/")

        await browser.button("Settings").click()
        await browser.button("Connection and setup").click()
        await expect(card).to_contain_text(f"Connected as {second}")
        await card.get_by_role("link", name="Add the extension").click()
        await expect(page.get_by_role("link", name="Download the extension")).to_be_visible()


def test_a_link_that_paired_a_page_gives_one_token_and_nothing_more(stack):
    user, link = invite(stack)
    secret = {"secret": link.partition("#")[2]}
    assert set(httpx.post(f"{stack.url}/auth/page", json=secret).json()) == {"user", "access_token"}
    for route in ("page", "pair", "invite"):
        assert httpx.post(f"{stack.url}/auth/{route}", json=secret).json()["code"] == "invite_invalid"
    assert not with_database(stack.home.database_url, lambda db: has_paired(db, user))
