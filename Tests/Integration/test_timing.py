"""RED and the extensions about time, by way of the server to Chromium, and a change of address."""

import asyncio
import time

import pytest

from support.hosts import HERE
from support.page import BROWSER_CLIENT, BROWSER_PEER, open_page, share_marked_camera, shown, statistics
from support.processes import until

WARBLE = "aeval=0.3*sin(2*PI*200*t+20*sin(30*t))*(1+sin(17*t)):c=same"
# Chromium offers abs-capture-time only if it is told to.
ASK_FOR_CAPTURE_TIMES = """
const add = peer.addTransceiver.bind(peer);
peer.addTransceiver = (...options) => {
  const transceiver = add(...options);
  const extensions = transceiver.getHeaderExtensionsToNegotiate();
  for (const each of extensions) if (each.uri.endsWith("abs-capture-time")) each.direction = "sendrecv";
  transceiver.setHeaderExtensionsToNegotiate(extensions);
};"""
CAPTURE_AGES = """
return peer.getReceivers().map((receiver) => receiver.getSynchronizationSources()[0])
  .map((source) => source?.captureTimestamp && source.timestamp - source.captureTimestamp);"""
NTP_EPOCH_MS = 2_208_988_800_000


async def serve(host, address):
    server = await host.peerd("serve", "--listen", f"{address}:8443")
    await until(lambda: server.out)


@pytest.mark.real_time
async def test_the_server_adds_redundant_audio_for_a_lossy_viewer(host, browser, media):
    source = media("warble.wav", "-vn", "-af", WARBLE, "-ar", "48000")
    publisher = await host.peerd("publish", source, "--loop", "--listen", "0.0.0.0:8443")
    await until(lambda: "Publishing" in publisher.err)
    open_page(browser, f"http://{host.address}:8443/?room=lobby")
    await until(lambda: statistics(browser, "audio").get("totalSamplesReceived"))
    host.lose(20)
    await asyncio.sleep(6)
    before = statistics(browser, "audio")
    await asyncio.sleep(5)
    after = statistics(browser, "audio")
    lost, concealed, samples = (
        after[name] - before[name] for name in ("packetsLost", "concealedSamples", "totalSamplesReceived")
    )
    assert lost > 25 and concealed / samples < 0.05


@pytest.mark.real_time
async def test_the_server_recovers_sound_from_chromiums_copies(host, browser):
    await serve(host, host.address)
    open_page(browser, f"http://{host.address}:8443/?room=lab&user=web")
    await share_marked_camera(browser)
    await until(lambda: statistics(browser, "audio", "outbound-rtp").get("packetsSent"))
    player = await host.peerd(
        "play", "--from", f"ws://{host.address}:8443/room", "--room=lab", "--to=alsa:null", "--json"
    )
    host.lose(10)

    def received():
        users = player.statuses[-1]["users"].values() if player.statuses else []
        return next((each["audio"] for each in users if each["audio"] and each["audio"]["packetsReceived"] > 250), None)

    audio = await until(received)
    assert audio["packetsLost"] < 10 < statistics(browser, "audio", "remote-inbound-rtp")["packetsLost"]


@pytest.mark.real_time
async def test_playout_delay_and_capture_times_pass_through_the_server(processes, server, browser, small_clip):
    options = "--to", server.url, "--user=robot", "--no-audio", "--playout-delay", "400ms-400ms"
    publisher = await processes.peerd("publish", small_clip, *options)
    await until(lambda: "Publishing" in publisher.err)
    open_page(browser, server.page + "style.css")
    browser.execute_script(BROWSER_PEER + BROWSER_CLIENT + ASK_FOR_CAPTURE_TIMES)
    browser.execute_script("return start(arguments[0], false)", server.page + "lobby/robot/whep")
    await until(lambda: statistics(browser, "video").get("framesDecoded", 0) > 45)
    before = statistics(browser, "video")
    await asyncio.sleep(1)
    after = statistics(browser, "video")
    delay, count = (after[name] - before[name] for name in ("jitterBufferDelay", "jitterBufferEmittedCount"))
    assert delay / count == pytest.approx(0.4, abs=0.1)
    (age,) = filter(None, browser.execute_script(CAPTURE_AGES))
    assert 0 < (age + NTP_EPOCH_MS) % NTP_EPOCH_MS < 1000


@pytest.mark.real_time
@pytest.mark.parametrize("path", ["ws://{}:8443/room", "http://{}:8443/lobby/cam/whip"])
async def test_a_new_address_is_used_at_once(processes, host, browser, small_clip, path):
    server = await processes.peerd("serve", "--listen", f"{HERE}:8443")
    await until(lambda: server.out)
    await host.peerd("publish", small_clip, "--to", path.format(HERE))
    open_page(browser, f"http://{HERE}:8443/?room=lobby")
    await until(lambda: len(shown(browser).frames) > 15)
    host.move()
    moved = time.monotonic()
    await asyncio.sleep(0.5)
    last = shown(browser).summary()["last"]
    await until(lambda: shown(browser).summary()["last"] > last + 5)
    # Silence would take 9 s to notice.
    assert time.monotonic() - moved < 5
