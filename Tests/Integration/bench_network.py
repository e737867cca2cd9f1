"""`make bench-network`: peerd and aiortc send one clip through the same bad links, and a table is printed."""

import asyncio
import itertools
import signal
import sys
import time

import pytest

from support.page import chromium_as_room, shown, statistics
from support.processes import PEERD, ROOT, free_port, until

HEAVY_LOSS = ("--loss", "15%", "--delay", "50ms", "--duration", "30")
HEAVY_LOSS_ROW = "15% loss, 100 ms round trip"
pytestmark = pytest.mark.timeout(300)
each_sender = pytest.mark.parametrize("sender", ["peerd", "aiortc"])


@pytest.fixture(scope="module")
def table():
    yield (rows := [])
    print("\n\n| Condition | Receiver | Sender | Result |\n|---|---|---|---|")
    for row in sorted(rows):
        print("| " + " | ".join(row) + " |")


@pytest.fixture(scope="module")
def clip(media):
    return media("bench.mp4", "-preset", "veryfast", seconds=90, size="640x480")


@pytest.fixture
def publish(sender, host, processes, clip):
    async def publish(url, *impairment):
        command = [sys.executable, "-m", "support.aiortc_publisher", url, clip]
        if sender == "peerd":
            verb = ["load", "--subscribers", "0", "--json", *impairment] if impairment else ["publish"]
            command = [PEERD, *verb, clip, "--to", url, "--user", sender]
        return await processes.start(*host.prefix, *command, cwd=ROOT / "Tests/Integration")

    return publish


async def publication(room):
    return next(iter((await room.report())["publications"]), {"last": None})


async def until_picture(look, seconds=30):
    async def has_picture():
        return (await look())["last"] is not None

    await until(has_picture, seconds)


@pytest.fixture
async def start(sender, receiver, host, publish, request, strict_room):
    """Starts the call, and returns a function that sums up what the receiver has decoded."""
    if receiver == "Chromium":
        browser = request.getfixturevalue("browser")
        room = await chromium_as_room(browser, host.gateway)

        async def look():
            sound = statistics(browser, "audio")
            return shown(browser).summary() | {
                "frames": statistics(browser, "video").get("framesDecoded", 0),
                "madeUpSeconds": sound.get("concealedSamples", 0) / 48000,
                "soundPacketsLost": sound.get("packetsLost", 0),
            }
    else:
        room = await strict_room("--host", host.gateway)

        async def look():
            return await publication(room)

    async def start(*impairment):
        start.process = await publish(room.url, *impairment)
        await until_picture(look)
        return look

    yield start
    if receiver == "Chromium":
        await room.stop()


def loss_result(frames, sent, longest_gap_ms):
    return f"{min(1, frames / sent):.1%} of frames; longest freeze {longest_gap_ms:.0f} ms"


@each_sender
@pytest.mark.parametrize("receiver", ["Chromium", "strict room"])
async def test_loss(sender, receiver, host, start, table):
    host.lose(5)
    look = await start()
    await asyncio.sleep(30)
    seen = await look()
    assert seen["last"] is not None
    result = loss_result(seen["frames"], max(seen["last"], 30 * 30) + 1, seen["longestGapMs"])
    table.append(("5% loss each way", receiver, sender, result))


@each_sender
async def test_loss_at_peerd(sender, host, processes, publish, driver, table):
    """The embedded server repairs the lossy leg, and the library decodes what it forwards."""
    server, arrivals = await processes.peerd("serve", "--listen", f"{host.gateway}:8443"), []

    async def note(event):
        if event["event"] == "picture":
            arrivals.append(time.monotonic())

    await until(lambda: server.out)
    driver.listeners.append(note)
    host.lose(5)
    await publish(url := f"ws://{host.gateway}:8443/room")
    await driver.watch(url, "lobby", sender)
    await until(lambda: arrivals, 30)
    await asyncio.sleep(30)
    gap = max(later - earlier for earlier, later in itertools.pairwise([*arrivals, time.monotonic()]))
    seen = driver.tally("viewer").summary()
    result = loss_result(seen["frames"] - seen["unreadable"], max(seen["last"], 30 * 30) + 1, 1000 * gap)
    table.append(("5% loss each way", "peerd", sender, result))


@pytest.mark.parametrize("sender", ["peerd"])
@pytest.mark.parametrize("receiver", ["Chromium", "strict room"])
async def test_heavy_loss(sender, receiver, start, table):
    """Only peerd's own impairment can add delay, so aiortc has no such row."""
    look = await start(*HEAVY_LOSS)
    sent = (await start.process.finish(90)).passed().json["frames"]["sent"]
    assert sent > 300
    table.append((HEAVY_LOSS_ROW, receiver, sender, f"{(await look())['frames'] / sent:.1%} of frames"))


async def test_heavy_loss_at_peerd(processes, strict_room, clip, table):
    room = await strict_room("--speaker", clip)
    options = ["--subscribers", "1", "--verify", "100%", *HEAVY_LOSS, "--json"]
    report = (await (await processes.peerd("load", "--from", room.url, *options)).finish(90)).passed().json
    assert report["frames"]["expected"] > 300
    result = f"{report['verified']['pictures'] / report['frames']['expected']:.1%} of frames"
    table.append((HEAVY_LOSS_ROW, "peerd", "strict room", result))


async def test_heavy_loss_there_and_back(processes, strict_room, clip, table):
    harness = await processes.peerd("loopback", clip, "--via", (await strict_room()).url, *HEAVY_LOSS, "--json")
    video = (await harness.finish(90)).json["video"]
    assert video["framesSent"] > 300
    result = f"{video['framesDecoded'] / video['framesSent']:.1%} of frames"
    table.append((HEAVY_LOSS_ROW, "peerd", "peerd, by way of the strict room", result))


@each_sender
async def test_restart(sender, host, publish, strict_room, table):
    room = await strict_room("--host", host.gateway, port=(port := free_port()))
    await publish(room.url)
    await until_picture(lambda: publication(room))
    await room.process.stop(signal.SIGKILL)
    await asyncio.sleep(10)
    room = await strict_room("--host", host.gateway, port=port)
    returned = time.time()
    await asyncio.sleep(10)
    first = (await publication(room)).get("firstFrameAt")
    result = f"A picture {first - returned:.1f} s after its return" if first else "No picture within 10 s"
    table.append(("Server killed for 10 s", "strict room", sender, result))


def missing_sound(before, after, seconds):
    if "madeUpSeconds" in after:
        lost, made_up = (after[name] - before[name] for name in ("soundPacketsLost", "madeUpSeconds"))
        return f"{lost} packets of sound lost, {made_up * 1000:.0f} ms made up"
    return f"{min(1, (after['audioSeconds'] - before['audioSeconds']) / seconds):.0%} of the sound"


@each_sender
@pytest.mark.parametrize("receiver", ["Chromium", "strict room"])
async def test_narrowing(sender, receiver, host, start, table):
    look = await start()
    await asyncio.sleep(3)
    earlier = await host.sending_rate(3)
    began, first = time.monotonic(), (await look())["last"]
    host.narrow("400kbit")
    await asyncio.sleep(10)
    before = await look()
    await asyncio.sleep(10)
    after = await look()
    behind = max(0, time.monotonic() - began - (after["last"] - first) / 30)
    result = f"{(after['frames'] - before['frames']) / 10:.1f} fps; {behind * 1000:.0f} ms further behind"
    table.append(("Narrowed to 400 kbit/s", receiver, sender, f"{result}; {missing_sound(before, after, 10)}"))

    host.narrow(None)
    rates = [await host.sending_rate(2) for _ in range(12)]
    reached = next((f"{2 * index + 2} s" for index, rate in enumerate(rates) if rate >= 0.8 * earlier), "over 24 s")
    assert earlier > 500_000
    table.append(("Widened again", receiver, sender, f"80% of {earlier / 1000:.0f} kbit/s in {reached}"))
