"""`make bench-network`: peerd and Chromium send one clip to Chromium, over the links that people have."""

import asyncio
import itertools
import re
import subprocess
import sys

import pytest

from support.bench import chromium_sender
from support.bench.report import END
from support.bench.timeline import Timeline, chart
from support.hosts import HERE, Host
from support.page import chromium_as_room, open_page, shown, statistics
from support.processes import ROOT, free_port, until

SENDERS = ["peerd", "Chromium"]
START = "<!-- make bench-network -->"
# Chromium starts at 300 kbit/s.
WARM_UP = 7
UPLOAD = """import socket, sys
upload = socket.socket()
upload.setsockopt(socket.IPPROTO_TCP, socket.TCP_CONGESTION, sys.argv[1].encode())
upload.connect((sys.argv[2], int(sys.argv[3])))
upload.sendall(bytes(50_000_000))"""
DROPOUTS = """table inet dropouts {
  set dead { type inet_proto; flags timeout; }
  chain through { type filter hook forward priority 0; meta l4proto @dead drop; }
}"""

pytestmark = pytest.mark.timeout(300)
each_sender = pytest.mark.parametrize("sender", SENDERS)


@pytest.fixture(scope="module")
def results(request):
    """By row and sender. A whole run rewrites the page."""
    yield (rows := {})
    timelines = rows.pop("timelines", {})
    lines = [["Link", "Target", *SENDERS], ["---"] * 4]
    lines += [[*row, *(figures.get(sender, "") for sender in SENDERS)] for row, figures in rows.items()]
    print("\n\n" + (table := "".join(f"| {' | '.join(line)} |\n" for line in lines)))
    page = ROOT / "docs/internals/congestion.md"
    if not request.config.getoption("keyword") and not request.session.testsfailed:
        page.write_text(re.sub(f"(?s){START}.*{END}", f"{START}\n{table}{END}", page.read_text()))
    if len(timelines) == len(SENDERS):
        page.with_suffix(".svg").write_text(chart(timelines, [(0, 2.5e6), (5, 6e5), (20, 2.5e6)], 40))


@pytest.fixture
def note(results, sender):
    return lambda link, target, figure: results.setdefault((link, target), {}).update({sender: figure})


@pytest.fixture(scope="module")
def clip(media, tmp_path_factory):
    """Noise uses up whatever bitrate an encoder is given, and a warble shows Opus something like speech."""
    plain = media("links.mp4", "-preset", "ultrafast", "-qp", "10", seconds=60, size="640x480")
    path = tmp_path_factory.mktemp("links") / "grainy.mp4"
    filters = "-vf", "noise=alls=7:allf=t", "-af", "aeval=0.3*sin(2*PI*200*t+20*sin(30*t))*(1+sin(17*t)):c=same"
    subprocess.run(["ffmpeg", "-v", "error", "-i", plain, *filters, "-preset", "ultrafast", path], check=True)
    return path


@pytest.fixture
async def camera(processes):
    return await Host().attach_behind_router(processes)


@pytest.fixture
async def publish(sender, camera, processes, clip, tmp_path):
    pages = []

    async def publish(url, bitrate=1_000_000, source=clip, red=False):
        if sender == "peerd":
            await camera.peerd("publish", source, "--to", url, "--video-codec", "vp8", "--video-bitrate", bitrate)
        else:
            pages.append(await chromium_sender.start(processes, camera, HERE, url, source, bitrate, tmp_path, red))

    yield publish
    for page in pages:
        await page.cleanup()


@pytest.fixture
async def call(browser, publish):
    """Starts a call straight to Chromium, and returns its timeline."""
    room = await chromium_as_room(browser, HERE)

    async def call(warm_up=WARM_UP, **options):
        await publish(room.url, **options)
        await until(lambda: shown(browser).frames, 30, step=0.2)
        await asyncio.sleep(warm_up)
        return Timeline(browser)

    yield call
    await room.stop()


def kbps(rate):
    return f"{rate / 1000:.0f} kbit/s"


def seconds(time, limit):
    return f"over {limit} s" if time is None else f"{time:.1f} s"


@each_sender
@pytest.mark.parametrize("algorithm", ["cubic", "bbr"])
async def test_beside_tcp(sender, algorithm, camera, call, processes, note):
    received = 0

    async def drain(reader, _):
        nonlocal received
        while chunk := await reader.read(65536):
            received += len(chunk)

    camera.parent.narrow("2mbit")
    seen = await call()
    server = await asyncio.start_server(drain, HERE, port := free_port())
    await processes.start(*camera.prefix, sys.executable, "-c", UPLOAD, algorithm, HERE, port)
    await asyncio.sleep(10)
    before = received
    await asyncio.sleep(20)
    upload = 8 * (received - before) / 20
    seen.end()
    server.close()
    figure = f"{kbps(seen.rate(10, 30))}; TCP {kbps(upload)}"
    note(f"2 Mbit/s beside a {algorithm.upper()} upload", "500 kbit/s each", figure)


@each_sender
async def test_dropouts(sender, camera, call, note):
    camera.parent.sh(f"nft -f - <<END\n{DROPOUTS}\nEND")
    seen = await call()
    for pause in itertools.islice(itertools.cycle((1.7, 2.2, 1.85, 2.3, 1.95)), 10):
        camera.parent.sh("nft 'add element inet dropouts dead { udp timeout 250ms }'")
        await asyncio.sleep(pause)
    seen.end()
    note("A 250 ms dropout every 2 s", "700 of 1000 kbit/s", kbps(seen.rate(5, 20)))


@each_sender
async def test_after_a_still_picture(sender, camera, publish, clip, strict_room, note, tmp_path):
    """The strict room has no transport-cc, so its REMB is what a sender goes by."""
    still = "-t", "30", "-vf", "drawbox=c=black:t=fill:enable='lt(t,10)'", "-preset", "ultrafast"
    subprocess.run(["ffmpeg", "-v", "error", "-i", clip, *still, source := tmp_path / "still.mp4"], check=True)
    room = await strict_room("--host", HERE)
    await publish(room.url, source=source)

    async def is_moving():
        return any(each["last"] is not None for each in (await room.report())["publications"])

    await until(is_moving, 30, step=0.1)
    rates = [await camera.sending_rate(1) for _ in range(12)]
    reached = next((second for second, rate in enumerate(rates) if rate > 850_000), None)
    note("After 10 s of a still picture, by REMB", "Full rate in 3 s", seconds(reached, 12))


@each_sender
async def test_drop_and_widening(sender, camera, call, note, results):
    camera.parent.narrow("2500kbit")
    seen = await call(warm_up=12, bitrate=2_000_000)
    for time, rate in ((5, "600kbit"), (20, "2500kbit"), (40, "2500kbit")):
        await asyncio.sleep(time - seen.now)
        camera.parent.narrow(rate)
    seen.end()
    results.setdefault("timelines", {})[sender] = seen
    note("From 2.5 to 0.6 Mbit/s: the freeze", "Under 1 s", seconds(seen.longest_freeze(5, 20), 15))
    note("The same: use of the link from 6 s later", "70%", f"{seen.rate(11, 20, with_audio=True) / 6e5:.0%}")
    note("It widens again: 70% of the link", "In 4 s", seconds(seen.time_to_reach(0.7 * 2.5e6, 20, 40), 20))


@each_sender
async def test_narrowed(sender, camera, call, note):
    seen = await call()
    await asyncio.sleep(2)
    camera.parent.narrow("400kbit")
    await asyncio.sleep(20)
    seen.end()
    behind = seen.delay(12, 22) - seen.delay(0, 2)
    note("Narrowed to 400 kbit/s, 10 to 20 s later", "200 ms further behind", f"{1000 * behind:.0f} ms")


@pytest.fixture
async def watch_by_server(browser):
    async def watch(host, address):
        await host.peerd("serve", "--listen", "0.0.0.0:8443", "--allow-origin", f"http://{HERE}:{chromium_sender.PORT}")
        await until(lambda: "8443" in host.sh("ss -Hltn"))
        open_page(browser, f"http://{address}:8443/?room=lobby")
        return f"ws://{address}:8443/room"

    return watch


@pytest.mark.parametrize("sender", ["peerd"])
async def test_new_address(sender, camera, processes, publish, watch_by_server, browser, note):
    """A browser leaves that to its application, so Chromium has no figure."""
    await publish(await watch_by_server(Host(processes), HERE))
    await until(lambda: len(shown(browser).frames) > 60, step=0.2)
    camera.move()
    await asyncio.sleep(12)
    summary = shown(browser).summary()
    assert summary["last"] > 360
    note("This machine's address changes", "Back in 3 s", seconds(summary["longestGapMs"] / 1000, 12))


async def concealed_share(browser):
    await until(lambda: statistics(browser, "audio").get("totalSamplesReceived"), 30, step=0.2)
    await asyncio.sleep(6)
    before = statistics(browser, "audio")
    await asyncio.sleep(20)
    after = statistics(browser, "audio")
    concealed, total = (after[name] - before[name] for name in ("concealedSamples", "totalSamplesReceived"))
    return f"{concealed / total:.1%}"


@each_sender
async def test_sound_by_a_lossy_sender(sender, camera, processes, publish, watch_by_server, browser, note):
    await publish(await watch_by_server(Host(processes), HERE), red=True)
    await until(lambda: shown(browser).frames, 30, step=0.2)
    camera.lose(20)
    note("Sound, with 20% loss on the way to the server", "Under 1% concealed", await concealed_share(browser))


@each_sender
async def test_sound_to_a_lossy_viewer(sender, camera, publish, watch_by_server, call, browser, note):
    """peerd's server adds the copies. Chromium sends straight to the viewer, with RED."""
    if sender == "peerd":
        await publish(await watch_by_server(camera, camera.address))
        await until(lambda: shown(browser).frames, 30, step=0.2)
    else:
        await call(warm_up=0, red=True)
    camera.lose(20)
    note("Sound, with 20% loss on the way to the viewer", "Under 1% concealed", await concealed_share(browser))
