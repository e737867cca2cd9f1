"""Loss and narrow links on real sockets, against Chromium and aiortc."""

import asyncio
import time

import pytest
from aiortc.rtp import RtcpPsfbPacket, pack_remb_fci

from support.marks import assert_in_order
from support.page import all_statistics, open_page, share_marked_camera, shown, statistics
from support.processes import until


async def watch_in_chromium(host, browser, source):
    publisher = await host.peerd("publish", source, "--loop", "--listen", "0.0.0.0:8443", "--json")
    await until(lambda: "Publishing" in publisher.err)
    open_page(browser, f"http://{host.address}:8443/?room=lobby")
    await until(lambda: shown(browser).frames)
    return publisher


@pytest.mark.real_time
async def test_chromium_gets_its_frames_through_five_percent_loss(host, browser, clip):
    host.lose(5)
    await watch_in_chromium(host, browser, clip)
    await until(lambda: statistics(browser, "video")["framesDecoded"] > 200)
    video = statistics(browser, "video")
    assert video["retransmittedPacketsReceived"] > 10 and video["rtxSsrc"] and video["framesDropped"] <= 2
    assert video["keyFramesDecoded"] <= 2 and shown(browser).summary()["unreadable"] == 0


async def test_loss_turns_on_opus_fec(processes, host, browser, media):
    # Opus adds its spare copies only to sound that might be speech.
    warble = "aeval=0.3*sin(2*PI*200*t+20*sin(30*t))*(1+sin(17*t)):c=same"
    server = await processes.peerd("serve", "--listen", f"{host.gateway}:8443")
    await until(lambda: server.out)
    host.lose(10)
    source = media("warble.wav", "-vn", "-af", warble, "-ar", "48000")
    await host.peerd("publish", source, "--loop", "--to", f"ws://{host.gateway}:8443/room")
    open_page(browser, f"http://{host.gateway}:8443/?room=lobby")
    await until(lambda: statistics(browser, "audio").get("fecPacketsReceived", 0) > 10)


@pytest.mark.real_time
async def test_a_far_end_without_rtx_gets_and_gives_resends(host, strict_room, small_clip):
    room = await strict_room("--host", host.gateway)
    host.lose(5)
    publisher = await host.peerd("publish", small_clip, "--to", room.url, "--duration", "6", "--json")
    await until(lambda: "Publishing" in publisher.err)
    report = (await host.run_peerd("loopback", small_clip, "--via", room.url, "--duration", "6", "--json")).json
    assert (await publisher.finish()).passed().json["connections"][0]["video"]["retransmittedPacketsSent"] > 0
    assert_in_order((await room.report())["publications"][0], at_least=160)
    assert report["video"]["framesDecoded"] >= 155 and report["video"]["framesUnreadable"] == 0
    assert report["audio"]["continuity"] > 0.9  # The room does not make up what it lost.


@pytest.mark.real_time
async def test_the_server_repairs_what_chromium_publishes(host, browser, driver):
    server = await host.peerd("serve", "--listen", "0.0.0.0:8443")
    await until(lambda: server.out)
    open_page(browser, f"http://{host.address}:8443/?room=lab&user=web")
    await share_marked_camera(browser)
    await until(lambda: statistics(browser, "video", "outbound-rtp").get("framesSent"))
    host.lose(5)
    await driver.watch(f"ws://{host.address}:8443/room", "lab", "web")
    await until(lambda: len(driver.seen("picture")) > 150)
    # Most packets are sound, which may have had all the losses so far.
    await until(lambda: statistics(browser, "video", "outbound-rtp")["retransmittedPacketsSent"] > 0)
    # Chromium skips pictures of its own accord when it is busy. A loss that was not repaired would show as a PLI.
    seen, sent = driver.tally("viewer").summary(), statistics(browser, "video", "outbound-rtp")
    assert (seen["unreadable"], seen["wentBack"]) == (0, 0)
    assert sent["pliCount"] <= 3


async def test_chromium_reads_a_queue_from_the_servers_feedback(host, browser):
    server = await host.peerd("serve", "--listen", "0.0.0.0:8443")
    await until(lambda: server.out)
    open_page(browser, f"http://{host.address}:8443/?room=lab&user=web")
    await share_marked_camera(browser)

    def estimate():
        return max((each.get("availableOutgoingBitrate", 0) for each in all_statistics(browser)), default=0)

    await until(lambda: estimate() > 250_000 and statistics(browser, "video", "remote-inbound-rtp"))
    # This link queues and loses nothing, so only transport-cc can tell Chromium that it is narrow.
    host.parent.sh(f"tc qdisc add dev {host.link} root tbf rate 130kbit burst 2k latency 30s")
    await until(lambda: 0 < estimate() < 150_000)
    assert statistics(browser, "video", "remote-inbound-rtp")["packetsLost"] == 0


@pytest.mark.real_time
async def test_a_copied_stream_is_encoded_to_fit_a_narrowed_link(host, browser, media):
    source = media("copy1M.mp4", "-profile:v", "baseline", "-g", "60", "-b:v", "1M", seconds=30, size="640x480")
    publisher = await watch_in_chromium(host, browser, source)
    assert "copied" in publisher.err
    await asyncio.sleep(1)
    start, first = time.monotonic(), shown(browser).frames[-1][1]
    host.narrow("400kbit")
    await asyncio.sleep(10)
    video, audio = statistics(browser, "video"), statistics(browser, "audio")
    await asyncio.sleep(4)

    behind = (time.monotonic() - start) - (shown(browser).frames[-1][1] - first) / 30
    assert (statistics(browser, "video")["framesDecoded"] - video["framesDecoded"]) / 4 >= 24 and behind < 0.5
    assert statistics(browser, "audio")["packetsLost"] == audio["packetsLost"] and video["frameWidth"] < 640
    assert publisher.statuses[-1]["connections"][0]["video"]["targetBitrate"] < 400_000


async def test_the_output_follows_remb_and_the_status_names_the_server(processes, far_end, clip):
    peer = await far_end()
    publisher = await processes.peerd("publish", clip, "--loop", "--to", peer.url, "--json")
    await until(lambda: peer.pictures)
    video = peer.transceiver("video")
    video.receiver._RTCRtpReceiver__remote_bitrate_estimator = None  # aiortc's own estimate stays out of it.
    for rate in (100_000, 300_000, 600_000):
        estimate = pack_remb_fci(rate, [peer.video_packets[0].ssrc])
        await video.receiver._send_rtcp([RtcpPsfbPacket(fmt=15, ssrc=video.sender._ssrc, media_ssrc=0, fci=estimate)])
        await asyncio.sleep(2)
        start, count = time.monotonic(), len(peer.video_packets)
        await asyncio.sleep(1.5)
        sent = 8 * sum(len(packet.payload) for packet in peer.video_packets[count:]) / (time.monotonic() - start)
        assert sent == pytest.approx(rate, rel=0.3)
        assert (publisher.statuses[-1]["state"], publisher.statuses[-1]["connections"][0]["limitedBy"]) == (
            "live",
            "server",
        )


@pytest.mark.real_time
async def test_the_descriptions_limit_is_kept(processes, far_end, clip):
    peer = await far_end()
    answer = peer.answer

    async def answer_with_limit(offer):
        return (await answer(offer)).replace("a=mid:1", "b=AS:450\r\na=mid:1")

    peer.answer = answer_with_limit
    status = (await processes.run_peerd("publish", clip, "--duration", "2.5", "--to", peer.url, "--json")).passed().json
    assert 8 * sum(len(packet.payload) for packet in peer.video_packets) / 2.5 < 520_000
    assert status["connections"][0]["limitedBy"] == "description"


@pytest.mark.real_time
async def test_the_harness_impairs_its_own_path(processes):
    options = ["--loss", "15%", "--delay", "50ms", "--jitter", "5ms", "--rate", "2M", "--seed", "3", "--json"]
    video = (await processes.run_peerd("loopback", "--duration", "8", *options)).json["video"]
    assert video["framesDecoded"] >= 0.9 * video["framesSent"] > 150
    assert video["delayMs"]["p50"] > 100 and video["delayMs"]["max"] > 200
