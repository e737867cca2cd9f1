"""The embedded page, in Chromium."""

import re

import numpy as np
from selenium.webdriver.common.by import By

from support.page import assert_tile_plays, open_page, shown, statistics, texts
from support.processes import until


async def test_the_page_plays_a_file_within_two_seconds(processes, browser, clip):
    host = await processes.host("publish", clip, "--loop", "--room", "lab", "--user", "cam")
    await until(lambda: "Publishing" in host.err)
    open_page(browser, host.page)
    await until(lambda: len(shown(browser).frames) >= 60)

    tally = shown(browser)
    summary = tally.summary()
    assert tally.frames[0][0] < 2
    assert (summary["unreadable"], summary["wentBack"], summary["sizes"]) == (0, 0, ["640x480"]), tally.frames
    assert texts(browser, ".tile .name") == ["cam"] and texts(browser, ".tile .note") == [""]
    await until(lambda: re.fullmatch(r"640×480 · \d+ fps · \d+ kbit/s · 0\.0% loss", texts(browser, ".figures")[0]))

    video = browser.find_element(By.TAG_NAME, "video")
    assert video.get_property("muted")
    video.click()
    assert not video.get_property("muted") and not video.get_property("paused")
    await until(lambda: statistics(browser, "audio").get("totalAudioEnergy", 0) > 0.01)

    (await host.stop()).passed()
    await until(lambda: not texts(browser, ".tile") and "away" in texts(browser, "#status")[0])


async def test_the_page_plays_streams_that_have_only_one_track(processes, server, browser, media):
    open_page(browser, server.page + "?room=lobby")
    mute = await processes.peerd("publish", media("mute.mp4", "-an"), "--loop", "--to", server.url, "--user", "mute")
    await until(lambda: shown(browser).summary()["last"])
    await mute.stop()
    await processes.peerd("publish", media("a.wav", "-vn"), "--loop", "--to", server.url, "--user", "radio")
    await until(lambda: texts(browser, ".tile .note") == ["Sound only"])
    browser.find_element(By.CLASS_NAME, "sound").click()
    await until(lambda: statistics(browser, "audio").get("totalAudioEnergy", 0) > 0.01)


async def test_the_page_has_a_tile_for_each_stream(processes, browser, media):
    front, rear = (media(f"{size}.mp4", size=size, fps=10, seconds=20) for size in ("320x240", "224x160"))
    host = await processes.host("publish", front, "--also", f"webcam={rear}", "--user", "car")
    await until(lambda: "Publishing" in host.err)
    open_page(browser, host.page)
    for tile, size in [("car", "320x240"), ("car · webcam", "224x160")]:
        await assert_tile_plays(browser, tile, size)
    assert texts(browser, ".tile .name") == ["car", "car · webcam"]


async def test_peerd_decodes_the_browsers_camera(server, browser, driver):
    open_page(browser, server.page + "?room=lab&user=web")
    await until(lambda: browser.find_element(By.ID, "camera").is_enabled())
    browser.find_element(By.ID, "camera").click()
    await driver.watch(server.url, "lab", "web")
    await until(lambda: len(driver.seen("picture")) >= 40 and np.abs(driver.sound("viewer")).max(initial=0) > 0.05)

    # The fake camera shows a moving shape on green.
    pictures = driver.pictures("viewer")
    assert all(np.median(u) < 100 and np.median(v) < 100 for _, u, v in pictures)
    assert len({picture[0].tobytes() for picture in pictures}) > 20
    assert texts(browser, ".tile .name") == ["web (you)"]

    browser.find_element(By.ID, "camera").click()
    await until(lambda: driver.seen("room", text='participantUnpublished("web")'))


async def test_names_and_messages_stay_text(processes, server, browser, enter):
    hostile = "<img src=x onerror=alert(1)>"
    other = await enter(server.url, hostile, "<b>room</b>")
    await processes.peerd(
        "publish", "test", "--size", "160x120", "--to", server.url, "--room", "<b>room</b>", "--user", "<i>cam</i>"
    )
    open_page(browser, server.page + "?user=web")
    await until(lambda: texts(browser, ".tile .name") == ["<i>cam</i>"])
    await other.result(
        "sendMessage", userMessage=hostile, roomMessage="<b>room</b>", message="<script>alert(2)</script>"
    )
    browser.find_element(By.ID, "message").send_keys("hello & <bye>\n")
    await until(lambda: texts(browser, "#messages li") == [hostile + "<script>alert(2)</script>", "webhello & <bye>"])
    await until(lambda: other.notified("sendMessage")[-1]["message"] == "hello & <bye>")
    assert texts(browser, "#rooms a") == texts(browser, "h1") == ["<b>room</b>"]
    assert texts(browser, "body img, body b, body i, body script") == []


async def test_the_page_fits_a_phone(processes, server, browser):
    for user in ("one", "a-name-that-is-far-too-long-" * 5):
        await processes.peerd("publish", "test", "--size", "160x120", "--to", server.url, "--user", user)
    browser.execute_cdp_cmd(
        "Emulation.setDeviceMetricsOverride", {"width": 360, "height": 740, "deviceScaleFactor": 1, "mobile": False}
    )
    try:
        open_page(browser, server.page + "?room=lobby")
        await until(lambda: texts(browser, ".tile .note") == ["", ""])
        assert browser.execute_script("return document.documentElement.scrollWidth") <= 360
        first, second = (tile.rect for tile in browser.find_elements(By.CLASS_NAME, "tile"))
        assert first["width"] > 300 and second["y"] >= first["y"] + first["height"]
    finally:
        browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
