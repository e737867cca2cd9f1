"""The embedded page, in Chromium."""

import os
import re
import sys

import numpy as np
import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By

from support import marks, whip
from support.page import assert_tile_plays, open_page, shown, statistics, texts
from support.processes import ROOT, free_port, until

STEADY_MICROPHONE = """
navigator.mediaDevices.getUserMedia = async () => {
  const context = new AudioContext();
  const [tone, output] = [context.createOscillator(), context.createMediaStreamDestination()];
  tone.connect(output);
  tone.start();
  return output.stream;
};"""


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

    def resize(width, height):
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)

    resize(360, 740)
    try:
        open_page(browser, server.page + "?room=lobby")
        await until(lambda: texts(browser, ".tile .note") == ["", ""])
        assert browser.execute_script("return document.documentElement.scrollWidth") <= 360
        first, second = (tile.rect for tile in browser.find_elements(By.CLASS_NAME, "tile"))
        assert first["width"] > 300 and second["y"] >= first["y"] + first["height"]

        resize(740, 360)
        browser.find_element(By.TAG_NAME, "video").click()
        assert browser.execute_script("return document.documentElement.scrollWidth") <= 740
        tile = browser.find_element(By.CLASS_NAME, "tile").rect
        assert tile["width"] > 680 and 300 < tile["height"] <= 360
    finally:
        browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


async def test_tiles_keep_their_order_and_obey_the_keyboard(processes, server, browser, media, tmp_path):
    silent = media("mute.mp4", "-an")
    open_page(browser, server.page + "?room=lobby")
    for count, user in enumerate(["cam10", "cam2", "attic"], 1):
        await processes.peerd("publish", silent, "--loop", "--to", server.url, "--user", user)
        await until(lambda: texts(browser, ".tile .note") == [""] * count)  # noqa: B023
    assert texts(browser, ".tile .name") == ["attic", "cam2", "cam10"]
    assert not any(button.is_displayed() for button in browser.find_elements(By.CLASS_NAME, "sound"))

    tile = browser.find_elements(By.CLASS_NAME, "tile")[1]
    small = tile.rect["width"]
    tile.send_keys(Keys.ENTER)
    assert tile.rect["width"] > 1.9 * small
    tile.send_keys(Keys.ESCAPE)
    assert tile.rect["width"] == small

    browser.execute_cdp_cmd("Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(tmp_path)})
    tile.send_keys("s")
    (saved,) = await until(lambda: list(tmp_path.glob("cam2 *.jpg")))
    assert marks.read(str(saved))["unreadable"] == 0
    tile.send_keys("f")
    await until(lambda: browser.execute_script("return document.fullscreenElement?.dataset.user") == "cam2")
    browser.execute_script("return document.exitFullscreen()")


async def test_the_microphone_is_heard_only_while_the_button_is_held(server, browser, driver):
    open_page(browser, server.page + "?room=lab&user=web")
    browser.execute_script(STEADY_MICROPHONE)
    talk = browser.find_element(By.ID, "talk")
    await until(talk.is_enabled)

    def is_loud():
        return np.abs(driver.sound("viewer")[-9600:]).max(initial=0) > 0.05

    ActionChains(browser).click_and_hold(talk).perform()
    await driver.watch(server.url, "lab", "web")
    await until(is_loud)
    ActionChains(browser).release().perform()
    await until(lambda: not is_loud())
    browser.find_element(By.ID, "mute").click()
    await until(is_loud)
    assert not driver.seen("picture") and texts(browser, "#microphone") == ["Stop microphone"]
    browser.find_element(By.ID, "microphone").click()
    await until(lambda: driver.seen("room", text='participantUnpublished("web")'))


@pytest.mark.parametrize("path", ["own room", "room", "whip"])
async def test_the_arrow_keys_steer_the_example_robot(processes, server, browser, path):
    port = free_port()
    destination, page = {
        "own room": (["--listen", port], f"http://127.0.0.1:{port}/"),
        "room": (["--to", server.url], server.page),
        "whip": (["--to", server.page + "lobby/robot/whip"], server.page),
    }[path]
    messages, sink = os.pipe()
    robot = await processes.start(sys.executable, ROOT / "Examples/robot.py", stdin=messages)
    options = ["--size", "160x120", "--print-messages", "--json", *destination]
    publisher = await processes.peerd("publish", "test", *options, stdout=sink)
    for end in (messages, sink):
        os.close(end)
    await until(lambda: "Publishing" in publisher.err)
    open_page(browser, page + "?room=lobby")
    await until(lambda: texts(browser, ".tile .note") == [""] and texts(browser, ".steer"))

    browser.execute_script("document.querySelector('.tile').focus()")
    ActionChains(browser).send_keys(Keys.ARROW_LEFT).key_down(Keys.ARROW_UP).perform()
    await until(lambda: robot.out.splitlines() == ["wheels -1 1", "wheels 0 0", "wheels 1 1"])
    browser.execute_script("connections.at(-1).close()")
    await until(lambda: robot.out.splitlines()[3:] == ["wheels 0 0"])
    ActionChains(browser).key_up(Keys.ARROW_UP).perform()


async def test_a_publishers_channel_reaches_the_page(server, browser, http, aiortc, small_clip):
    (robot := aiortc()).play(small_clip)
    telemetry = robot.connection.createDataChannel("telemetry")
    await whip.post_offer(http, server.page + "lab/robot/whip", robot)
    open_page(browser, server.page + "?room=lab")
    await until(lambda: telemetry.readyState == "open")
    await until(
        lambda: telemetry.send("<b>battery 80%</b>") or texts(browser, ".reply") == ["<b>battery 80%</b>"], step=0.2
    )
