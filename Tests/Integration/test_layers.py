"""A quality for each viewer: Chromium on three links at once."""

import asyncio
import io

import av
import pytest

from support import files, marks, whip
from support.daemon import start_daemon
from support.hosts import Host
from support.marks import BITS
from support.one_port import CLIENTS, PORT, in_page, publish_beside, serve
from support.page import assert_tile_plays, open_page, shown, statistics
from support.processes import free_port, until

LINKS = {"fast": None, "middling": "1mbit", "slow": "300kbit"}

# Publishes numbered pictures of 980x540 at 30 fps in three layers, busy enough to fill each layer's bitrate.
SIMULCAST = """
const track = new MediaStreamTrackGenerator({ kind: "video" });
const writer = track.writable.getWriter();
const canvas = new OffscreenCanvas(BITS * 70, 540).getContext("2d");
let number = 0;
setInterval(() => {
  for (let block = 0; block < 2 * BITS; block++) {
    canvas.fillStyle = (number >> (block >> 1)) % 2 !== block % 2 ? "white" : "black";
    canvas.fillRect((block >> 1) * 70, (block % 2) * 54, 70, 54);
  }
  for (let stripe = 0; stripe < 12; stripe++) {
    canvas.fillStyle = `hsl(${(number * 7 + stripe * 53) % 360} 60% 50%)`;
    canvas.fillRect((number * (stripe + 5)) % 900, 120 + stripe * 35, 120, 30);
  }
  writer.write(new VideoFrame(canvas.canvas, { timestamp: performance.now() * 1000, alpha: "discard" }));
  number++;
}, 33);
const sendEncodings = [["l", 4, 150e3], ["m", 2, 500e3], ["h", 1, 1500e3]].map(
  ([rid, scaleResolutionDownBy, maxBitrate]) => ({ rid, scaleResolutionDownBy, maxBitrate }));
track.contentHint = "motion";
const addTrack = (peer) => peer.addTransceiver(track, { direction: "sendonly", sendEncodings });
return post("source", arguments[0], undefined, addTrack)
  .then(() => {
    const [sender] = clients.source.getSenders();
    return sender.setParameters({ ...sender.getParameters(), degradationPreference: "maintain-resolution" });
  });
""".replace("BITS", str(BITS))


@pytest.fixture
def camera(media):
    """1.5 Mbit/s, with a key frame every two seconds."""
    rate = ["-b:v", "1500k", "-minrate", "1500k", "-maxrate", "1500k", "-bufsize", "700k"]
    options = ["-profile:v", "baseline", "-preset", "ultrafast", "-g", "60", "-sc_threshold", "0", *rate]
    return media("layers.mp4", *options, seconds=40, size="640x360")


class Site:
    """A server that has an address for each link, behind a router that narrows each by itself."""

    async def start(self, processes, browser):
        self.browser, self.host = browser, await Host().attach_behind_router(processes)
        self.addresses = {name: f"{self.host.address}{number}" for number, name in enumerate(LINKS)}
        router = self.host.parent
        router.sh("tc qdisc add dev eth0 root handle 1: htb")
        for band, (name, address) in enumerate(self.addresses.items(), 1):
            self.host.sh(f"ip addr add {address}/24 dev eth0")
            router.sh(f"tc class add dev eth0 parent 1: classid 1:{band} htb rate 1gbit quantum 1500")
            router.sh(f"tc filter add dev eth0 parent 1: protocol ip u32 match ip src {address} flowid 1:{band}")
            self.narrow(name, LINKS[name])
        self.server = await serve(self.host)
        open_page(browser, self.server.page + "getAllRooms")
        browser.execute_script(CLIENTS)
        return self

    def narrow(self, name, rate):
        queue = f"tbf rate {rate or '1gbit'} burst {'4k' if rate else '1m'} latency 300ms"
        self.host.parent.sh(f"tc qdisc replace dev eth0 parent 1:{list(LINKS).index(name) + 1} {queue}")

    async def video(self, name):
        return next(iter(await in_page(self.browser, "return figures(arguments[0], 'inbound-rtp')", name)), {})

    async def watch_on_all_links(self):
        """Each viewer's frame rate from its fifth second on, and the height of its picture then."""
        for name, address in self.addresses.items():
            await in_page(self.browser, "return view(...arguments)", name, "/lab/cam/whep", address)
        await asyncio.sleep(5)
        before = [await self.video(name) for name in LINKS]
        await asyncio.sleep(4)
        after = [await self.video(name) for name in LINKS]
        rates = [
            1000 * (last["framesDecoded"] - first["framesDecoded"]) / (last["timestamp"] - first["timestamp"])
            for first, last in zip(before, after, strict=True)
        ]
        print("fps", rates, "heights", heights := [each["frameHeight"] for each in after])
        return rates, heights

    async def widen_and_expect(self, name, height):
        async def is_on_top():
            return (await self.video(name))["frameHeight"] == height

        self.narrow(name, None)
        await until(is_on_top, 10, 0.2)

    def assert_no_glitch(self):
        for name in LINKS:
            summary = shown(self.browser, name).summary()
            assert (summary["unreadable"], summary["wentBack"]) == (0, 0), (name, summary)

    def frames_of_fast_viewer(self):
        return [bytes(end) for end in self.browser.execute_script("return frameEnds")]


def assert_same_bytes(frame_ends, path):
    """From the first of those frames on, none is left out and none differs."""
    with av.open(str(path)) as container:
        stored = [bytes(packet)[-16:] for packet in container.demux(video=0)]
    start = stored.index(frame_ends[0])
    assert len(frame_ends) > 250 and frame_ends == stored[start : start + len(frame_ends)]


@pytest.mark.real_time
async def test_a_copied_camera_on_three_links(processes, browser, camera, tmp_path):
    site = await Site().start(processes, browser)
    recorder = await site.host.peerd("record", "--from", site.server.url, "--room", "lab", "--out", tmp_path)
    await publish_beside(site.host, camera, "--room", "lab", "--user", "cam")
    await asyncio.sleep(2)
    rates, heights = await site.watch_on_all_links()
    assert min(rates) >= 24 and heights[0] == 360 > max(heights[1:])
    await site.widen_and_expect("slow", 360)
    site.assert_no_glitch()
    assert shown(browser, "fast").sizes == ["640x360"]
    assert_same_bytes(site.frames_of_fast_viewer(), camera)

    (await recorder.stop()).passed()
    (path,) = tmp_path.glob("*.mkv")
    first, recorded = marks.read(str(path))["first"], files.decoded_pictures(path)
    assert len(recorded) > 300 and recorded == files.decoded_pictures(camera)[first : first + len(recorded)]


@pytest.mark.real_time
@pytest.mark.slow
async def test_a_simulcasting_chromium_on_three_links(processes, browser, tmp_path):
    """Three encoders and three decoders need two processors to themselves."""
    site = await Site().start(processes, browser)
    await in_page(browser, SIMULCAST, "/lab/cam/whip")

    async def sends_every_layer():
        layers = await in_page(browser, "return figures('source', 'outbound-rtp')")
        return len(layers) == 3 and all(each.get("framesPerSecond", 0) > 20 for each in layers)

    await until(sends_every_layer, 20, 0.3)
    recorder = await site.host.peerd("record", "--from", site.server.url, "--room", "lab", "--out", tmp_path)
    await asyncio.sleep(2)
    rates, heights = await site.watch_on_all_links()
    assert min(rates) >= 24 and heights == [540, 270, 135]
    await site.widen_and_expect("slow", 540)
    site.assert_no_glitch()
    assert shown(browser, "fast").sizes == ["980x540"]
    watched = site.frames_of_fast_viewer()

    (await recorder.stop()).passed()
    (path,) = tmp_path.glob("*.webm")
    assert_same_bytes(watched[:-5], path)
    summary = marks.read(str(path))
    marks.assert_in_order(summary, at_least=250)
    assert summary["sizes"] == ["980x540"]


async def test_a_tile_gets_the_layer_that_fits_it_and_none_when_off_screen(processes, server, browser, camera):
    await processes.peerd("publish", camera, "--simulcast", "--to", server.url, "--room", "lab", "--user", "cam")
    open_page(browser, server.page + "?room=lab")
    await assert_tile_plays(browser, "cam", "640x360")

    def restyle(**style):
        browser.execute_script("Object.assign(document.querySelector('video').style, arguments[0])", style)

    def latest_size():
        return browser.execute_script("return shown.at(-1)[1]")

    async def has_stopped():
        before = statistics(browser, "video")["framesDecoded"]
        await asyncio.sleep(1)
        return statistics(browser, "video")["framesDecoded"] == before

    restyle(height="170px")
    await until(lambda: latest_size() == "320x180")
    restyle(position="fixed", top="5000px")
    await until(has_stopped)
    restyle(position="", top="", height="")
    await until(lambda: latest_size() == "640x360")
    summary = shown(browser).summary()
    assert (summary["unreadable"], summary["wentBack"]) == (0, 0), summary


async def test_status_metrics_and_snapshots_show_what_is_served(processes, http, aiortc, camera, tmp_path):
    metrics = free_port()
    job = f"{{source: {camera}, listen: '127.0.0.1:{PORT}', room: lab, user: cam, simulcast: true}}"
    (tmp_path / "site.yaml").write_text(f"metrics: 127.0.0.1:{metrics}\npublish:\n  cam: {job}\n")
    daemon = await start_daemon(processes, tmp_path, "--config", tmp_path / "site.yaml")
    await daemon.control.until_state("live", "cam")
    await whip.watch(http, f"http://127.0.0.1:{PORT}/lab/cam/whep", viewer := aiortc())
    await whip.assert_plays(viewer, frames=90)

    (stream,) = (await daemon.control.jobs())["cam"]["streams"]
    assert (stream["room"], stream["user"], stream["viewers"]) == ("lab", "cam", 1) and stream["uptime"] >= 2
    top, *others = stream["layers"]
    assert (top["height"], top["viewers"]) == (360, 1) and 1e6 < top["bitrate"] < 2e6
    assert others[0]["height"] == 180 and others[0]["bitrate"] < top["bitrate"]
    table = (await processes.run_peerd("status", "--socket", daemon.socket)).passed().out
    assert "lab/cam" in table and "640x360" in table and "UPTIME" in table
    page = await (await http.get(f"http://127.0.0.1:{metrics}/metrics")).text()
    assert all(
        name in page for name in ("peerd_stream_viewers{", "peerd_layer_bits_per_second{", "peerd_job_uptime_seconds{")
    )

    response = await http.get(f"http://127.0.0.1:{PORT}/lab/cam/snapshot.jpg")
    assert response.content_type == "image/jpeg"
    with av.open(io.BytesIO(await response.read())) as image:
        picture = next(image.decode())
    assert picture.height == 360 and abs(marks.frame_number(picture) - viewer.tally.summary()["last"]) < 30
    assert (await http.get(f"http://127.0.0.1:{PORT}/lab/nobody/snapshot.jpg")).status == 404
