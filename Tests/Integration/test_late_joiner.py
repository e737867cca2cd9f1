"""Joining a copied stream in the middle of a long group of pictures, through the embedded server."""

import time

import pytest

from support.marks import assert_in_order
from support.page import open_page, shown, statistics
from support.processes import until


@pytest.fixture
def long_gop(media):
    return media("long.mp4", "-profile:v", "baseline", "-g", "600", seconds=20)


@pytest.mark.real_time
async def test_the_cache_serves_an_early_joiner_and_a_new_key_frame_a_later_one(processes, long_gop, enter, aiortc):
    host = await processes.host("publish", long_gop, "--user", "cam", "--room", "lab")
    await until(lambda: "Publishing" in host.err)
    await (await enter(host.url, "clock")).watch(clock := aiortc(), "cam")

    for joined_at, is_replayed in ((30, True), (180, False)):
        await until(lambda joined_at=joined_at: clock.tally.frames and clock.tally.frames[-1][1] >= joined_at)
        socket, start = await enter(host.url, f"late{joined_at}"), time.monotonic()
        await socket.watch(viewer := aiortc(), "cam")
        await until(
            lambda viewer=viewer, joined_at=joined_at: (
                viewer.tally.frames and viewer.tally.frames[-1][1] > joined_at + 20
            )
        )
        assert_in_order(viewer.tally.summary(), at_least=5)
        assert (viewer.tally.frames[0][1] == 0) == is_replayed
        assert next(arrival for arrival, number in viewer.tally.frames if number >= joined_at) - start < 0.5


@pytest.mark.real_time
async def test_chromium_runs_through_the_cache_and_is_then_current(processes, long_gop, browser):
    open_page(browser, (await processes.host("serve")).page)  # Warms the browser.
    host = await processes.host("publish", long_gop, "--user", "cam")
    await until(lambda: "Publishing" in host.err)
    start = time.monotonic()
    await until(lambda: time.monotonic() - start > 2)
    open_page(browser, host.page)
    await until(lambda: len(shown(browser).frames) > 30)

    behind = (time.monotonic() - start) * 30 - shown(browser).frames[-1][1]
    tally, video = shown(browser), statistics(browser, "video")
    assert tally.frames[0][0] - browser.execute_script("return connections[0].madeAt") < 0.5
    assert behind < 15 and tally.summary()["unreadable"] == 0, tally.frames
    assert video["keyFramesDecoded"] == 1 and video["framesDecoded"] > 80
