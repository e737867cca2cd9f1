"""`peerd publish`, read back at the strict room."""

import asyncio
import os
import pty
import re
import signal

import pytest

from support.marks import assert_in_order
from support.processes import until


async def published(room):
    report = await room.report()
    assert report["faults"] == []
    return report["publications"]


@pytest.mark.real_time
async def test_a_clip_arrives_whole_and_in_real_time(processes, strict_room, clip):
    room = await strict_room()
    (await processes.run_peerd("publish", clip, "--to", room.url, "--room", "lab", "--user", "cam")).passed()
    (seen,) = await published(room)
    assert_in_order(seen, at_least=294)
    assert (seen["name"], seen["beeps"], seen["sizes"]) == ("cam", 10, ["640x480"])
    assert seen["videoSeconds"] == pytest.approx(10, abs=0.5)


@pytest.mark.real_time
async def test_ordinary_formats(processes, strict_room, media):
    room = await strict_room()
    files = {
        "webm": media("a.webm", "-c:v", "libvpx-vp9", "-deadline", "realtime", "-c:a", "libvorbis"),
        "mkv": media("a.mkv", "-c:a", "flac"),
        "mp3": media("a.mp3", "-vn"),
        "wav": media("a.wav", "-vn"),
    }
    runs = [processes.run_peerd("publish", path, "--to", room.url, "--user", name) for name, path in files.items()]
    for outcome in await asyncio.gather(*runs):
        outcome.passed()
    seen = {each["name"]: each for each in await published(room)}
    assert {name: each["beeps"] for name, each in seen.items()} == dict.fromkeys(files, 3)
    assert seen["mp3"]["frames"] == seen["wav"]["frames"] == 0
    for name in ("webm", "mkv"):
        assert_in_order(seen[name], at_least=86)


@pytest.mark.real_time
async def test_loop_and_duration(processes, strict_room, media):
    room = await strict_room()
    (
        await processes.run_peerd(
            "publish", media("second.mp4", seconds=1), "--loop", "--duration=3.5", "--to", room.url
        )
    ).passed()
    (seen,) = await published(room)
    assert (seen["wentBack"], seen["beeps"]) == (3, 4)
    assert seen["frames"] == pytest.approx(104, abs=3)


@pytest.mark.real_time
async def test_an_encoded_file_keeps_its_aspect_and_rate_up_to_720p(processes, strict_room, media):
    room = await strict_room()
    large = media("large.mp4", seconds=2, size="1920x800", fps=10)
    (await processes.run_peerd("publish", large, "--to", room.url)).passed()
    (seen,) = await published(room)
    assert_in_order(seen, at_least=18)
    assert seen["sizes"] == ["1280x532"] and seen["frames"] <= 20


@pytest.mark.real_time
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
async def test_a_terminal_shows_one_live_line_and_a_signal_leaves_the_room(processes, strict_room, how):
    room, shown = await strict_room(), bytearray()
    screen, terminal = pty.openpty()
    asyncio.get_running_loop().add_reader(screen, lambda: shown.extend(os.read(screen, 4096)))
    publisher = await processes.peerd("publish", "test", "--size", "320x240", "--to", room.url, stderr=terminal)
    await until(lambda: re.search(rb"\r\x1b\[Klive  00:0\d  \d\d fps  \d+ kbit/s  0\.0% loss", shown))
    (await publisher.stop(how)).passed()
    asyncio.get_running_loop().remove_reader(screen)
    assert (await room.report())["requests"][-2:] == ["unpublishVideo", "leaveRoom"]
    assert (await published(room))[0]["frames"] > 10 and shown.count(b"\n") == 3


@pytest.mark.real_time
async def test_one_source_goes_to_two_servers(processes, strict_room, media):
    rooms = [await strict_room(), await strict_room()]
    (
        await processes.run_peerd("publish", media("second.mp4", seconds=1), "--to", rooms[0].url, "--to", rooms[1].url)
    ).passed()
    for room in rooms:
        assert_in_order((await published(room))[0], at_least=28)
