"""The embedded room, as Kurento's browser and iOS clients and aiortc need it."""

import asyncio
import contextlib
import socket

import aiohttp
import pytest

from support.marks import assert_in_order
from support.processes import PEERD, descriptors, memory_kib, until


@pytest.mark.real_time
async def test_it_forwards_between_aiortc_peers(server, enter, aiortc, small_clip):
    ana, ben = await enter(server.url, "a_na"), await enter(server.url, "ben")
    (camera := aiortc()).play(small_clip)
    await ana.negotiate(camera, "publishVideo", "a_na", doLoopback=True)
    assert await until(lambda: ben.notified("participantPublished")) == [{"id": "a_na", "streams": [{"id": "webcam"}]}]
    await until(lambda: len(camera.tally.frames) > 10)
    await ben.watch(viewer := aiortc(), "a_na")
    await until(lambda: len(viewer.tally.frames) >= 60)
    for peer in (camera, viewer):
        assert_in_order(peer.tally.summary(), at_least=60)
        assert peer.tally.beeps

    order = [each.get("method") or next(iter(each["result"])) for each in ben.received]
    assert order == ["value", "participantPublished", "sdpAnswer", "iceCandidate", "iceCandidate"]  # UDP and TCP.
    assert isinstance(ben.notified("iceCandidate")[0]["sdpMid"], str)
    assert await ben.refusal("receiveVideoFrom", sender="a_na_webcam", sdpOffer="v=0") == 302
    assert await ana.refusal("publishVideo", sdpOffer="v=0", doLoopback=False) == -1
    assert (await ben.result("unsubscribeFromVideo", sender="a_na_webcam"))["sdpAnswer"] == ""
    await until(lambda: viewer.connection.connectionState == "closed")
    await ana.result("unpublishVideo")
    assert await until(lambda: ben.notified("participantUnpublished")) == [{"name": "a_na"}]


async def test_the_dialect(server, enter, http):
    ana = await enter(server.url)
    assert await ana.call("ping") == {"jsonrpc": "2.0", "id": 0, "result": {"value": "pong"}}
    assert await ana.refusal("publishVideo", sdpOffer="v=0", doLoopback=False) == 102
    assert await ana.refusal("joinRoom", user="ana") == 802
    assert await ana.refusal("joinRoom", user="a" * 300, room="lab") == 802
    assert (await ana.result("joinRoom", user="ana", room="lab"))["value"] == []
    ben = await enter(server.url, "ben")
    assert ben.joined["value"] == [{"id": "ana", "streams": []}]
    assert await (await http.get(server.page + "getAllRooms")).json() == ["lab"]

    for code, method, params in [
        (105, "unpublishVideo", {}),
        (105, "receiveVideoFrom", {"sender": "ana_webcam", "sdpOffer": "v=0"}),
        (102, "receiveVideoFrom", {"sender": "cy_webcam", "sdpOffer": "v=0"}),
        (302, "publishVideo", {"sdpOffer": "nonsense", "doLoopback": False}),
        (302, "publishVideo", {"sdpOffer": "v=0\r\n", "doLoopback": False}),
        (102, "sendMessage", {"userMessage": "ana", "roomMessage": "lab", "message": "forged"}),
        (202, "sendMessage", {"userMessage": "ben", "roomMessage": "hall", "message": "astray"}),
        (-1, "customRequest", {}),
        (-32601, "dance", {}),
    ]:
        assert await ben.refusal(method, **params) == code
    assert await (await enter(server.url)).refusal("joinRoom", user="ben", room="lab") == 104
    await ben.result(
        "onIceCandidate",
        endpointName="ben",
        candidate="candidate:1 1 udp 1 10.77.0.1 9 typ host",
        sdpMid="0",
        sdpMLineIndex=0,
    )
    await ben.socket.send_str("{")
    assert (await until(lambda: ben.replies(None)))[0]["error"]["code"] == -32700

    await ben.result("leaveRoom")
    await asyncio.wait_for(ben.closed, 5)
    await until(lambda: ana.notified("participantLeft") == [{"name": "ben"}])
    assert ana.notified("participantJoined") == [{"id": "ben"}]
    assert all("id" not in each for each in ana.received if "method" in each)
    assert (await ana.call("closeSession"))["result"] == "bye"
    assert await (await http.get(server.page + "getAllRooms")).json() == []


async def test_a_resent_request_runs_once(server, enter):
    ana = await enter(server.url, "ana")
    message = {"userMessage": "ana", "roomMessage": "lab", "message": "hi"}
    await ana.send("sendMessage", message, number=70)
    await until(lambda: ana.replies(70))
    await ana.send("sendMessage", message, number=70)
    first, second = await until(lambda: len(ana.replies(70)) == 2 and ana.replies(70))
    assert first == second and ana.notified("sendMessage") == [{"room": "lab", "user": "ana", "message": "hi"}]


async def test_a_session_outlives_a_dropped_socket(server, enter):
    ana, ben, cy = [await enter(server.url, name) for name in ("ana", "ben", "cy")]
    for dropped in (ben, cy):
        dropped.socket.get_extra_info("socket").shutdown(socket.SHUT_RDWR)
    again = await enter(server.url)
    assert await again.refusal("connect", sessionId="unknown") == 40007
    assert (await again.result("connect", sessionId=ben.joined["sessionId"]))["value"] == "reconnection successful"
    await again.result("sendMessage", userMessage="ben", roomMessage="lab", message="back")
    assert again.notified("sendMessage") and not ana.notified("participantLeft")

    await enter(server.url, "cy")  # A restarted program takes its name back at once.
    assert await until(lambda: ana.notified("participantLeft")) == [{"name": "cy"}]


async def test_other_sites_pages_are_refused(processes, http):
    server = await processes.host("serve", "--allow-origin", "https://app.example")
    for origin in (server.page.rstrip("/"), "http://localhost:3000", "https://app.example"):
        await (await http.ws_connect(server.url, origin=origin)).close()
    for origin in ("https://evil.example", "http://app.example", "null", "http://localhost.evil.example"):
        with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
            await http.ws_connect(server.url, origin=origin)


async def test_a_page_under_a_name_that_resolves_to_loopback_is_refused(processes, server, http):
    page = {"Host": "other.example:8443", "Origin": "http://other.example:8443"}
    for path in ("getAllRooms", "room", "cam/whep"):
        refused = await http.get(server.page + path, headers=page)
        assert refused.status == 403 and "--allow-origin 'http://other.example:8443'" in await refused.text()
    for option in (("--allow-origin", page["Origin"]), ("--token", "sesame")):
        proxied = await processes.host("serve", *option)
        assert (await http.get(proxied.page.split("?")[0] + "getAllRooms?token=sesame", headers=page)).status == 200


async def test_slow_requests_give_way_and_are_cut_off(processes, enter, http):
    server = await processes.host("serve", under=["prlimit", "--nofile=100"])
    ana, port = await enter(server.url, "ana"), int(server.page.split(":")[2].strip("/"))
    starts = [b"GET / HTTP/1.1\r\nX-Slow: ", b"POST /a/whip HTTP/1.1\r\nHost: a\r\nContent-Length: 9999\r\n\r\n"]
    with contextlib.ExitStack() as stack:
        slow = [stack.enter_context(socket.create_connection(("127.0.0.1", port))) for _ in range(100)]

        def dribble(data):
            for number, client in reversed(list(enumerate(slow))):
                try:
                    client.send(data[number % len(data)])
                except OSError:
                    del slow[number]
            return len(slow)

        async def is_served():
            dribble([b"a"])
            with contextlib.suppress(aiohttp.ClientError):
                return (await http.get(server.page + "getAllRooms")).status == 200

        dribble(starts)
        await until(is_served, step=0.2)
        assert dribble([b"a"]) > 10
        await until(lambda: dribble([b"a"]) == 0, 20, step=0.2)
    await ana.result("sendMessage", userMessage="ana", roomMessage="lab", message="A WebSocket has no deadline.")


async def test_it_listens_on_loopback_unless_told_otherwise(processes):
    server = await processes.peerd("serve")
    assert await until(lambda: server.out) == "Open http://127.0.0.1:8443/\n"
    # That address takes media, and no request.
    reader, writer = await asyncio.open_connection("10.77.0.1", 8443)
    writer.write(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n")
    assert await reader.read() == b""
    exposed = await processes.peerd("serve", "--listen", "0.0.0.0:0")
    await until(lambda: "Anyone who can reach" in exposed.err)


async def test_rude_clients_cost_bounded_memory_and_no_descriptors(server, enter, http):
    ana = await enter(server.url, "ana")
    baseline, memory = descriptors(server.pid), memory_kib(server.pid, "VmHWM")

    large = await http.ws_connect(server.url)
    await large.send_str("x" * 300_000)
    assert (await large.receive()).type in (aiohttp.WSMsgType.CLOSE, aiohttp.WSMsgType.CLOSED, aiohttp.WSMsgType.ERROR)

    async def endless_body():
        for _ in range(1000):
            yield bytes(65536)

    async with aiohttp.ClientSession() as other:
        assert (await other.post(server.page, data=endless_body())).status == 405

    deaf = await http.ws_connect(server.url)
    await deaf.send_json({"id": 1, "method": "joinRoom", "params": {"user": "deaf", "room": "lab"}})
    await until(lambda: ana.notified("participantJoined"))
    for _ in range(40):
        sent = [
            await ana.send("sendMessage", {"userMessage": "ana", "roomMessage": "lab", "message": "x" * 16000})
            for _ in range(40)
        ]
        await until(lambda sent=sent: ana.replies(sent[-1]))
        ana.received.clear()
    await until(lambda: descriptors(server.pid) == baseline)
    assert memory_kib(server.pid, "VmHWM") < memory + 40 * 1024


async def test_it_survives_running_out_of_descriptors(processes, enter):
    server = await processes.start("sh", "-c", f'ulimit -n 100; exec "{PEERD}" serve --listen 9123')
    await until(lambda: server.out)
    baseline = descriptors(server.pid)
    crowd = [socket.create_connection(("127.0.0.1", 9123)) for _ in range(200)]
    await until(lambda: descriptors(server.pid) > 45)
    for each in crowd:
        each.close()
    await until(lambda: descriptors(server.pid) == baseline)
    assert (await enter("ws://127.0.0.1:9123/room", "ana")).joined["value"] == []
