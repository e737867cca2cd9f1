"""WHIP, WHEP, Tree and relay where it takes timeouts, a TURN server or a browser. `make test` leaves it out."""

import asyncio
import re
import signal

import pytest
from aiohttp import web

from support import marks, whip
from support.hosts import HERE, Host
from support.page import BROWSER_CLIENT, BROWSER_PEER, MARKED_CAMERA, open_page, shown, statistics
from support.processes import free_port, until

pytest_plugins = ["support.web_service"]


def open_client(browser, service):
    service.answer("/", text="<body></body>", content_type="text/html")
    open_page(browser, service.url)
    browser.execute_script(BROWSER_PEER + MARKED_CAMERA + BROWSER_CLIENT)


async def test_chromium_publishes_by_whip_and_restarts_ice(server, browser, service, http, aiortc, request):
    await asyncio.to_thread(open_client, browser, service)
    browser.execute_script("return start(arguments[0], true)", server.page + "cam/whip")
    await whip.watch(http, server.page + "cam/whep", viewer := aiortc())
    await until(lambda: len(viewer.pictures) > 30 and viewer.tally.beeps)
    port = whip.attribute(browser.execute_script("return peer.remoteDescription.sdp"), "candidate").split()[5]
    Host().rule("filter", "input", f"udp dport {port} drop")
    request.addfinalizer(lambda: Host().sh("nft delete table inet t"))
    await until(lambda: browser.execute_script("return peer.iceConnectionState") == "disconnected")
    await asyncio.to_thread(browser.execute_script, "return restart()")
    count = len(viewer.pictures)
    await until(lambda: len(viewer.pictures) > count + 30)
    assert [viewer.tally.summary()[name] for name in ("unreadable", "wentBack")] == [0, 0]


async def test_chromium_watches_by_whep(processes, server, browser, service, small_clip):
    publisher = await processes.peerd("publish", small_clip, "--loop", "--to", server.page + "cam/whip")
    await asyncio.to_thread(open_client, browser, service)
    await until(lambda: "Publishing" in publisher.err)
    browser.execute_script("return start(arguments[0], false)", server.page + "cam/whep")
    await until(lambda: len(shown(browser).frames) > 45 and statistics(browser, "audio")["totalSamplesReceived"])
    assert [shown(browser).summary()[name] for name in ("unreadable", "wentBack")] == [0, 0]


@pytest.mark.parametrize("via", ["mediamtx", "strict tree", "own whip", "own tree"])
async def test_loopback_and_doctor(processes, server, strict_room, tmp_path, via):
    if via == "mediamtx":
        where = [(await whip.start_mediamtx(processes, tmp_path)).url + "/cam/whip"]
    elif via == "own whip":
        where = [server.page + "cam/whip"]
    else:
        where = [whip.tree_url(server if via == "own tree" else await strict_room()), "--tree=oak"]
    report = (await processes.run_peerd("loopback", "--size=320x240", "--duration=3", "--json", "--via", *where)).json
    assert report["passed"] and report["video"]["framesDecoded"] > 80 and report["audio"]["beepsHeard"] >= 2, report
    assert "frames came back" in (await processes.run_peerd("doctor", *where)).passed().out


async def test_doctor_at_an_address_that_goes_one_way(processes, service, aiortc, small_clip):
    whip.answer_with(service, "/in/whip", viewer := aiortc())
    service.answer("/in/whep", status=405)
    outcome = (await processes.run_peerd("doctor", service.url + "/in/whip")).passed()
    assert re.search(r"dtls +passed.*\nmedia +skipped +The server takes the stream, but", outcome.out), outcome.out
    assert viewer.connection.remoteDescription

    (camera := aiortc()).play(small_clip)
    whip.answer_with(service, "/out/whep", camera)
    assert "was decoded" in (await processes.run_peerd("doctor", service.url + "/out/whep")).passed().out


async def test_link_servers_are_used_when_no_direct_path_works(host, turn, service, aiortc, small_clip, http):
    port = turn["udp"].rpartition(":")[2]
    link = f'<stun:{HERE}:{port}>; rel="ice-server", <turn:{HERE}:{port}?transport=udp>; rel="ice-server"'
    peers = []

    async def create(request):
        peers.append(aiortc())
        headers = {"Location": "/session", "Link": link + '; username="ana"; credential="s3cret"'}
        return web.Response(status=201, text=await peers[-1].answer(await request.text()), headers=headers)

    service.routes["/whip"] = create
    await web.TCPSite(service._runner, HERE, service.port).start()
    host.rule("filter", "input", f"udp sport != {port} drop")
    publisher = await host.peerd("publish", small_clip, "--to", f"http://{HERE}:{service.port}/whip", "--json")
    await until(lambda: len(peers) == 2)
    await whip.assert_plays(peers[1])
    assert publisher.statuses[-1]["connections"][0]["route"]["local"]["candidateType"] == "relay"
    assert [each["method"] for each in service.seen[:3]] == ["POST", "DELETE", "POST"]


@pytest.mark.parametrize("status", [204, 405])
async def test_late_candidates_go_by_patch(processes, turn, service, aiortc, small_clip, status):
    whip.answer_with(service, "/whip", viewer := aiortc(), {"Location": "/session", "ETag": '"one"'})
    service.answer("/session", status=status)
    coturn = processes.started[-1].child
    coturn.send_signal(signal.SIGSTOP)
    late = turn["udp"]  # The server is frozen, so its candidate misses the offer.
    await processes.peerd("publish", small_clip, "--to", service.url + "/whip", "--ice-server", late, "--token=t")
    await until(lambda: service.seen)
    coturn.send_signal(signal.SIGCONT)
    patch = (await until(lambda: [each for each in service.seen[1:] if "a=candidate" in each["body"]]))[0]
    assert (patch["method"], patch["type"]) == ("PATCH", whip.FRAGMENT["Content-Type"])
    assert (patch["headers"]["if-match"], patch["headers"]["authorization"]) == ('"one"', "Bearer t")
    assert whip.attribute(patch["body"], "ice-ufrag") == whip.attribute(service.seen[0]["body"], "ice-ufrag")
    assert "typ relay" in patch["body"] and "typ relay" not in service.seen[0]["body"]
    await whip.assert_plays(viewer)


async def test_a_new_address_restarts_ice_in_the_same_session(processes, host, http, aiortc, small_clip):
    url = f"http://{HERE}:{(port := free_port())}/cam/"
    server = await processes.peerd("serve", "--listen", f"{HERE}:{port}")
    await until(lambda: server.out)
    publisher = await host.peerd("publish", small_clip, "--loop", "--to", url + "whip", "--json")
    await whip.watch(http, url + "whep", viewer := aiortc())
    await whip.assert_plays(viewer)
    await host.vanish_and_move(asyncio.sleep(0))
    await until(lambda: "ICE has been restarted" in publisher.err)
    count = len(viewer.pictures)
    await until(lambda: len(viewer.pictures) > count + 45)
    assert publisher.statuses[-1]["connections"][0]["route"]["local"]["address"] == host.address
    assert publisher.err.count("Publishing") == 1 and viewer.tally.summary()["unreadable"] == 0


async def test_publishing_relaying_and_recording_return_after_mediamtx_is_killed(
    processes, http, aiortc, small_clip, tmp_path
):
    server = await whip.start_mediamtx(processes, tmp_path, port := free_port())
    publisher = await processes.peerd("publish", small_clip, "--loop", "--to", server.url + "/cam/whip")
    relay = await processes.host("serve")
    await processes.peerd("publish", server.url + "/cam/whep", "--wait", "--to", relay.url)
    recorder = await processes.peerd("record", "--from", server.url + "/cam/whep", "--out", tmp_path / "out", "--wait")
    await whip.watch(http, relay.page + "lobby/whep", viewer := aiortc())
    await whip.assert_plays(viewer)
    await until(lambda: "Writing" in recorder.out)
    await server.stop(signal.SIGKILL)
    await whip.start_mediamtx(processes, tmp_path, port)
    await until(lambda: viewer.tally.frames[-1][1] is None)  # The filler.
    assert "no longer has this session" in await until(lambda: publisher.err.partition("Trying again")[2])
    await until(lambda: all(number is not None for _, number in viewer.tally.frames[-45:]), 30)
    await until(lambda: recorder.out.count("Writing") == 2)


async def test_a_sink_follows_a_new_source_and_a_source_frees_its_old_tree(host, processes, strict_room, media):
    server, clip = await strict_room("--host", host.gateway), media("small.mp4", seconds=20)
    tree = [whip.tree_url(server), "--tree=oak"]
    source = await host.peerd("publish", clip, "--loop", "--to", *tree)
    await processes.peerd("publish", *tree, "--wait", "--to", server.url, "--user=relay")

    async def relayed():
        return next((each for each in (await server.report())["publications"] if each["name"] == "relay"), {})

    async def until_relayed(beyond):
        async def is_there():
            seen = await relayed()
            return seen.get("frames", 0) - seen.get("unreadable", 0) > beyond + 45

        await until(is_there, 40)

    await until_relayed(0)
    await host.vanish_and_move(until(lambda: "Trying again" in source.err, 20))
    seen = await relayed()
    await until_relayed(seen["frames"] - seen["unreadable"])
    report = await server.report()
    assert (report["trees"], report["faults"]) == ({"oak": 1}, []) and "releaseTree" in report["requests"]


async def test_a_relay_passes_its_destinations_limit_upstream(processes, service, aiortc, small_clip):
    (camera := aiortc()).play(small_clip)
    whip.answer_with(service, "/whep", camera)
    whip.answer_with(
        service, "/whip", viewer := aiortc(), edit=lambda sdp: re.sub("(m=video.*\n)", r"\1b=AS:320\r\n", sdp)
    )
    await processes.peerd("publish", service.url + "/whep", "--to", service.url + "/whip")
    await until(lambda: len(viewer.pictures) > 45)
    encoder = camera.transceiver("video").sender._RTCRtpSender__encoder
    await until(lambda: encoder.target_bitrate < 400_000)
    assert marks.frame_number(viewer.pictures[-1]) is not None


@pytest.mark.parametrize("dropped", ["-an", "-vn"])
async def test_a_stream_with_one_track_is_relayed_through_mediamtx(processes, http, aiortc, media, tmp_path, dropped):
    server = await whip.start_mediamtx(processes, tmp_path)
    await processes.peerd("publish", media(f"one{dropped}.mp4", dropped), "--loop", "--to", server.url + "/in/whip")
    await processes.peerd("publish", server.url + "/in/whep", "--wait", "--to", server.url + "/out/whip")
    await whip.watch(http, server.url + "/out/whep", viewer := aiortc())
    await until(lambda: len(viewer.pictures) > 45 or len(viewer.tally.beeps) > 1)
    summary = viewer.tally.summary()
    assert (bool(summary["frames"]), bool(summary["beeps"]), summary["unreadable"]) == (
        dropped == "-an",
        dropped == "-vn",
        0,
    )
