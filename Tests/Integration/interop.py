"""peerd against other WebRTC stacks. `make test-interop` runs it, through interop_table.py."""

import asyncio
import contextlib
import itertools
import os
import subprocess
from pathlib import Path

import pytest
from selenium import webdriver
from selenium.webdriver.support.wait import WebDriverWait

from conftest import start_chromium
from support import marks, whip
from support.browser_peer import BrowserPeer
from support.channels import check_channels, connect_channel, until_messages
from support.daemon import start_daemon
from support.driver import connect
from support.hosts import Host
from support.janus import Janus
from support.one_port import publish_beside, serve
from support.page import WATCHER, shown, texts
from support.processes import ROOT, until
from support.webrtcbin_peer import WebrtcbinPeer

both_roles = pytest.mark.parametrize("role", ["offerer", "answerer"])

FIREFOX_PREFERENCES = {
    "media.autoplay.default": 0,
    "media.autoplay.block-webaudio": False,
    "media.peerconnection.ice.obfuscate_host_addresses": False,
    "media.navigator.permission.disabled": True,
    "network.manage-offline-status": False,
}


@contextlib.contextmanager
def silent_speaker(folder):
    """Firefox runs no Web Audio without a sound card. Yields the environment that gives it one."""
    socket = folder / "speaker"
    modules = ["-L", "module-null-sink", "-L", f"module-native-protocol-unix auth-anonymous=1 socket={socket}"]
    private = {"PATH": os.environ["PATH"], "HOME": str(folder), "XDG_RUNTIME_DIR": str(folder)}
    with subprocess.Popen(["pulseaudio", "-n", "--exit-idle-time=-1", *modules], env=private) as server:
        try:
            WebDriverWait(socket, 15, 0.05).until(Path.is_socket)
            yield os.environ | {"PULSE_SERVER": f"unix:{socket}"}
        finally:
            server.terminate()


def start_firefox(environment):
    options = webdriver.FirefoxOptions()
    options.binary_location = "/usr/bin/firefox-esr"
    options.add_argument("-headless")
    for name, value in FIREFOX_PREFERENCES.items():
        options.set_preference(name, value)
    service = webdriver.FirefoxService(str(ROOT / ".build/geckodriver/bin/geckodriver"), env=environment)
    return webdriver.Firefox(options, service)


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def any_browser(request, tmp_path_factory):
    if request.param == "chromium":
        with start_chromium("use-fake-ui-for-media-stream", "autoplay-policy=no-user-gesture-required") as started:
            yield started
    else:
        with silent_speaker(tmp_path_factory.mktemp("sound")) as environment, start_firefox(environment) as started:
            yield started


async def assert_marks_arrive(received, size):
    """50 pictures at the sender's size, all readable and in order, and beeps that come a second apart."""

    async def is_enough():
        tally = await received()
        gaps = [after - before for before, after in itertools.pairwise(tally.beeps)]
        return len(tally.frames) >= 50 and sum(0.8 < gap < 1.2 for gap in gaps) >= 2 and tally

    try:
        summary = (await until(is_enough, 30)).summary()
    finally:
        print((await received()).summary())
    assert (summary["unreadable"], summary["wentBack"]) == (0, 0), summary
    assert summary["frames"] - summary["repeated"] >= 45 and summary["sizes"][0] == size, summary


async def check_both_ways(driver, peer, size):
    """`size` is that of the peer's pictures."""

    async def ours():
        return driver.tally("a")

    await assert_marks_arrive(ours, size)
    # Only the first sender report may move capture times back.
    times = [time for time, _ in driver.tally("a").frames]
    steps = [(at, after - before) for at, (before, after) in enumerate(itertools.pairwise(times))]
    print("jumps:", jumps := [(at, step) for at, step in steps if abs(step) > 0.3])
    assert sum(step < 0 for _, step in jumps) <= 1
    await assert_marks_arrive(peer.received, "336x240")


@both_roles
async def test_browser_media(driver, any_browser, role):
    await (peer := BrowserPeer(any_browser)).call("play")
    await connect(driver, peer, role, send=True)
    await check_both_ways(driver, peer, "336x240")


@both_roles
@pytest.mark.parametrize("media", [False, True], ids=["alone", "bundled"])
async def test_browser_channels(driver, any_browser, role, media):
    peer = BrowserPeer(any_browser)
    if media:
        await peer.call("play")
    await connect_channel(driver, peer, role, send=media, receive=media)
    await check_channels(driver, peer, 256 << 10)


async def test_browser_channels_outlast_a_stall_a_restart_and_idleness(driver, any_browser):
    """Each pause is longer than the 9 s of silence after which peerd takes a path for dead."""
    await connect_channel(driver, peer := BrowserPeer(any_browser), "offerer")
    await peer.call("flood", "theirs", 200, 65536)
    await asyncio.sleep(11)
    assert await peer.call("flooded") < 200
    assert await driver.channel("drain", "theirs", count=200) == 200 * 65536

    driver.events.clear()
    await driver(
        "peer.processAnswer", connection="a", sdp=await peer.answer(await driver("peer.restartICE", connection="a"))
    )
    await until(lambda: driver.seen("gathered"))
    for event in driver.seen("candidate"):
        await peer.add_candidate(event["ice"])
    await asyncio.sleep(11)
    await driver.send("theirs", "still here")
    assert await until_messages(peer, "theirs", 1) == ["still here"] and not driver.seen("disconnected")


@pytest.fixture
def lose_udp(private_network):
    """Sets the percentage of datagrams that are dropped, in the tests' own network."""
    here = Host()
    yield lambda percent: here.rule("filter", "input", f"meta l4proto udp numgen random mod 100 le {percent - 1} drop")
    here.sh("nft 'add table inet t; delete table inet t'")


async def test_browser_channels_ride_out_loss_and_notice_a_dead_path(driver, any_browser, lose_udp):
    await connect_channel(driver, peer := BrowserPeer(any_browser))
    lose_udp(3)
    await driver.channel("flood", "theirs", count=100, size=10_000)
    await peer.call("flood", "theirs", 100, 10_000)
    assert await driver.channel("drain", "theirs", count=100) == 1_000_000
    assert await until_messages(peer, "theirs", 100) == [bytes([number]) * 10_000 for number in range(100)]
    lose_udp(100)
    await until(lambda: driver.seen("disconnected"))


@both_roles
async def test_webrtcbin_media(driver, processes, media, role):
    peer = await WebrtcbinPeer().start(
        processes, media("long.webm", "-deadline", "realtime", "-cpu-used", "8", "-c:v", "vp8", seconds=40)
    )
    await connect(driver, peer, role, send=True)
    await check_both_ways(driver, peer, "320x240")


@pytest.mark.parametrize(("codec", "kinds"), [("VP8", ["audio"]), ("VP8", ["video"]), ("H264", ["audio", "video"])])
async def test_webrtcbin_views(processes, server, small_clip, tmp_path, codec, kinds):
    tracks = [("-map", f"0:{kind[0]}") for kind in kinds]
    subprocess.run(
        ["ffmpeg", "-i", small_clip, *itertools.chain(*tracks), "-c", "copy", tmp_path / "a.mp4"], check=True
    )
    options = ["--video-codec", codec.lower(), "--to", server.page + "cam/whip"]
    publisher = await processes.peerd("publish", tmp_path / "a.mp4", "--loop", *options)
    await until(lambda: "Publishing" in publisher.err)
    script = ROOT / "Tests/Integration/support/webrtcbin_viewer.py"
    viewer = await processes.start("/usr/bin/python3", "-Es", script, server.page + "cam/whep", codec)
    await until(lambda: all(viewer.out.count(kind) >= 50 for kind in kinds), 30)


@both_roles
async def test_aiortc_media(driver, aiortc, small_clip, role):
    (peer := aiortc()).play(small_clip)
    await connect(driver, peer, role, send=True)
    await check_both_ways(driver, peer, "320x240")


@pytest.mark.parametrize("protocol", ["udp", "tcp"])
async def test_browser_on_one_port(host, any_browser, small_clip, protocol):
    server = await serve(host, udp=protocol == "udp")
    await publish_beside(host, small_clip, "--room", "lab", "--video-codec", "vp8")
    any_browser.get(server.page + "?room=lab")
    await until(lambda: texts(any_browser, ".tile .note") == [""], 30)
    any_browser.execute_script(WATCHER + "document.querySelector('video').dispatchEvent(new Event('loadstart'));")
    await until(lambda: len(shown(any_browser).frames) >= 50, 30)
    summary = shown(any_browser).summary()
    any_browser.get("about:blank")
    assert (summary["unreadable"], summary["wentBack"], summary["sizes"]) == (0, 0, ["320x240"]), summary


async def test_ffmpeg_on_one_port(processes, host, media, tmp_path):
    server = await serve(host)
    source = media("ffmpeg.mkv", "-profile:v", "baseline", "-c:a", "libopus", "-ac", "2", seconds=5)
    recorder = await host.peerd("record", "--from", server.url, "--room", "lab", "--out", tmp_path)
    await until(lambda: "Recording the room" in recorder.err)
    command = ["-re", "-i", source, "-c", "copy", "-f", "whip", server.page + "lab/cam/whip"]
    (await (await processes.start(ROOT / ".build/ffmpeg/bin/ffmpeg", *command)).finish()).passed()
    (await recorder.stop()).passed()
    whip.assert_recorded(tmp_path, frames=120)


async def test_janus_echoes_through_the_control_api(processes, http, media, tmp_path):
    janus = await Janus().start(processes, http, tmp_path / "janus")
    control, echo = (await start_daemon(processes, tmp_path)).control, tmp_path / "echo.webm"
    options = {"source": str(media("echo.mp4", seconds=8)), "videoCodec": "vp8", "record": str(echo)}
    offer = await control.call("peer.generateOffer", connectionId="a", dataChannels=True, **options)
    await control.call("peer.processAnswer", connectionId="a", sdp=await janus.answer(offer["sdp"]))
    await until(lambda: control.seen("peer.gatheringFinished"))
    for candidate in control.seen("peer.iceCandidate"):
        await janus.add_candidate(candidate)

    channel = await control.call("peer.openChannel", connectionId="a", label="echo")
    await control.call("peer.send", connectionId="a", channelId=channel["channelId"], text="ping")
    (reply,) = await until(lambda: control.seen("peer.message"))
    assert reply["text"].endswith("You wrote: ping")

    await until(lambda: control.seen("fileClosed"), 30)
    summary = marks.read(str(echo))
    marks.assert_in_order(summary, at_least=200)
    assert summary["sizes"] == ["320x240"] and summary["beeps"] >= 7 and abs(summary["audioLagMs"]) < 100, summary
