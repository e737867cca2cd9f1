"""`make bench-network`: peerd and aiortc send one clip through the same bad links, and a table is printed."""

import asyncio
import re
import sys
import time

import pytest

from support.page import BROWSER_PEER, open_page, shown, statistics
from support.processes import PEERD, ROOT, until
from support.scripted_server import ScriptedServer

pytestmark = [
    pytest.mark.timeout(300),
    pytest.mark.parametrize("sender", ["peerd", "aiortc"]),
    pytest.mark.parametrize("receiver", ["Chromium", "strict room"]),
]


@pytest.fixture(scope="module")
def table():
    yield (rows := [])
    print("\n\n| Condition | Receiver | Sender | Result |\n|---|---|---|---|")
    for row in sorted(rows):
        print("| " + " | ".join(row) + " |")


@pytest.fixture
async def start(sender, receiver, host, processes, media, request, strict_room):
    """Starts the call, and returns a function that gives the receiver's frame count, newest frame and longest gap."""
    clip = media("bench.mp4", "-preset", "veryfast", seconds=90, size="640x480")
    if receiver == "Chromium":
        browser, room = request.getfixturevalue("browser"), await ScriptedServer().start(host=host.gateway)
        open_page(browser, "data:text/html,<body>")
        browser.execute_script(BROWSER_PEER)

        async def answer(call):
            sdp = browser.execute_script("return describe('offer', arguments[0])", call["params"]["sdpOffer"])
            candidate = re.sub(r"\S+\.local", "10.77.0.1", re.search(r"a=(candidate:.*)\r", sdp)[1])
            ice = {"endpointName": sender, "candidate": candidate, "sdpMid": "0", "sdpMLineIndex": 0}
            await room.notify("iceCandidate", ice)
            return {"result": {"sdpAnswer": re.sub(r"a=(candidate|end-of-c).*\n", "", sdp)}}

        room.replies = {"joinRoom": {"value": [], "sessionId": "S"}, "publishVideo": answer}

        async def look():
            return shown(browser).summary() | {"frames": statistics(browser, "video").get("framesDecoded", 0)}
    else:
        room = await strict_room("--host", host.gateway)

        async def look():
            return next(iter((await room.report())["publications"]), {"last": None})

    async def start():
        command = [sys.executable, "-m", "support.aiortc_publisher", room.url, clip]
        if sender == "peerd":
            command = [PEERD, "publish", clip, "--to", room.url, "--user", sender]
        await processes.start(*host.prefix, *command, cwd=ROOT / "Tests/Integration")

        async def has_picture():
            return (await look())["last"] is not None

        await until(has_picture, 30)
        return look

    yield start
    if receiver == "Chromium":
        await room.stop()


def sent_bytes(host):
    return int(re.search(r"eth0:(?:\s+\d+){8}\s+(\d+)", host.sh("cat /proc/net/dev"))[1])


async def bitrate(host, seconds):
    before = sent_bytes(host)
    await asyncio.sleep(seconds)
    return 8 * (sent_bytes(host) - before) / seconds


async def test_loss(sender, receiver, host, start, table):
    host.lose(5)
    look = await start()
    await asyncio.sleep(30)
    seen = await look()
    assert seen["last"] is not None
    share = min(1, seen["frames"] / (max(seen["last"], 30 * 30) + 1))
    table.append(
        ("5% loss each way", receiver, sender, f"{share:.1%} of frames; longest freeze {seen['longestGapMs']} ms")
    )


async def test_narrowing(sender, receiver, host, start, table):
    look = await start()
    await asyncio.sleep(3)
    earlier = await bitrate(host, 3)
    began, first = time.monotonic(), (await look())["last"]
    host.narrow("400kbit")
    await asyncio.sleep(10)
    before = await look()
    await asyncio.sleep(10)
    after = await look()
    behind = max(0, time.monotonic() - began - (after["last"] - first) / 30)
    result = f"{(after['frames'] - before['frames']) / 10:.1f} fps; {behind * 1000:.0f} ms further behind"
    table.append(("Narrowed to 400 kbit/s", receiver, sender, result))

    host.narrow(None)
    rates = [await bitrate(host, 2) for _ in range(12)]
    reached = next((f"{2 * index + 2} s" for index, rate in enumerate(rates) if rate >= 0.8 * earlier), "over 24 s")
    assert earlier > 500_000
    table.append(("Widened again", receiver, sender, f"80% of {earlier / 1000:.0f} kbit/s in {reached}"))
