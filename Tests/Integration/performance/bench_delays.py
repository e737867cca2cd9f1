"""How long things take: a picture from its capture to Chromium's screen, and a command from its start."""

import asyncio
import os
import statistics
import subprocess
import time

import av
import pytest

from support import whip
from support.page import BROWSER_CLIENT, BROWSER_PEER, open_page, shown
from support.processes import PEERD, free_port, until

# At 30, every picture would come at the same point of the screen's refresh, which is worth up to 16 ms.
FPS = 29
# The first seconds hold the start of the stream.
MEASURED = range(4 * FPS, 10 * FPS)
ENCODE = "ffmpeg -v error -probesize 32 -f yuv4mpegpipe -i - -c:v libx264 -preset veryfast -tune zerolatency -g 30"
COPY = "ffmpeg -v error -analyzeduration 1 -fpsprobesize 0 -use_wallclock_as_timestamps 1"
pytestmark = pytest.mark.timeout(600)


async def feed(pipe, pictures, captures):
    """Writes each picture at its time, as a camera would."""
    pipe.write(f"YUV4MPEG2 W640 H480 F{FPS}:1 Ip A1:1 C420jpeg\n".encode())
    start = time.time()
    for number, picture in enumerate(pictures):
        await asyncio.sleep(start + number / FPS - time.time())
        captures.append(time.time())
        pipe.write(b"FRAME\n" + picture)
        await pipe.drain()


async def encode_into(processes, container, *command):
    """Returns the encoder, whose output is piped to the command."""
    reading, writing = os.pipe()
    await processes.start(*command, stdin=reading)
    encoder = await processes.start(*ENCODE.split(), "-f", container, "-", stdin=subprocess.PIPE, stdout=writing)
    os.close(reading)
    os.close(writing)
    return encoder


async def through_peerd(processes, container=None):
    """Returns the process that takes the pictures, and the address to watch."""
    port = free_port()
    publish = ["publish", "-", "--listen", f"127.0.0.1:{port}", "--user", "cam"]
    url = f"http://127.0.0.1:{port}/lobby/cam/whep"
    if container is None:
        return await processes.peerd(*publish, stdin=subprocess.PIPE), url
    return await encode_into(processes, container, PEERD, *publish), url


async def through_mediamtx(processes, folder, container=None):
    port = free_port()
    server = await whip.start_mediamtx(processes, folder, also={"rtsp": port})
    output = ["-rtsp_transport", "tcp", "-f", "rtsp", f"rtsp://127.0.0.1:{port}/cam"]
    url = f"{server.url}/cam/whep"
    if container is None:
        return await processes.start(*ENCODE.split(), *output, stdin=subprocess.PIPE), url
    return await encode_into(
        processes, container, *COPY.split(), "-f", container, *["-i", "-", "-c", "copy"], *output
    ), url


async def delay_to_screen(processes, browser, pictures, chain):
    """The median in milliseconds."""
    first, url = await chain
    captures = []
    feeding = asyncio.create_task(feed(first.child.stdin, pictures, captures))
    await until(lambda: len(captures) > 2 * FPS)
    await asyncio.to_thread(open_page, browser, url.removesuffix("whep") + "nothing")
    script = BROWSER_PEER + BROWSER_CLIENT + "return start(arguments[0], false);"
    await asyncio.to_thread(browser.execute_script, script, url)
    await feeding
    origin = browser.execute_script("return performance.timeOrigin") / 1000
    delays = [origin + at - captures[number] for at, number in shown(browser).frames if number in MEASURED]
    await processes.end_all()
    assert len(delays) > 0.8 * len(MEASURED), len(delays)
    return 1000 * statistics.median(delays)


async def test_capture_to_screen(processes, chromium, tmp_path, h264, report):
    with av.open(str(h264)) as file:
        frames = file.decode(video=0)
        pictures = [next(frames).to_ndarray().tobytes() for _ in range(MEASURED.stop + FPS // 2)]
    for name, container in {"raw frames": None, "H.264 in FLV": "flv", "bare H.264": "h264"}.items():
        delays = {
            "peerd": await delay_to_screen(processes, chromium, pictures, through_peerd(processes, container)),
            "MediaMTX": await delay_to_screen(
                processes, chromium, pictures, through_mediamtx(processes, tmp_path, container)
            ),
        }
        report.add(f"Capture to screen, from a pipe of {name}", "ms", delays, 1)


@pytest.mark.parametrize("command", ["status", "ctl list"])
async def test_a_control_command(daemon, report, command):
    times = []
    for _ in range(21):
        start = time.monotonic()
        subprocess.run([PEERD, *command.split(), "--socket", daemon.socket], check=True, capture_output=True)
        times.append(1000 * (time.monotonic() - start))
    median = statistics.median(times)
    report.remark(f"`peerd {command}`, from start to end", f"{median:.0f} ms", "20 ms", median <= 20)
