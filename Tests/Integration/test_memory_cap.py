"""Input far beyond each stated limit is refused by a peerd whose memory is capped, and which then goes on serving."""

import asyncio
import contextlib
import json
import os
import resource
import select
import socket
import struct
import time
from types import SimpleNamespace

import aiohttp
import pytest
from yarl import URL

from support import whip
from support.daemon import ControlError, connect, start_daemon
from support.hosts import HERE
from support.processes import MEDIA_THREADS, cannot_run, memory_kib, until

KIB, MIB = 1 << 10, 1 << 20
# RLIMIT_DATA counts each thread's whole stack, and a further core can bring a worker and half a media loop.
STACK = 8 * MIB
MEDIA_THREAD_STACK = 2 * MIB
MORE_STACKS = max(0, os.cpu_count() - 2) * STACK * 3 // 2 + (MEDIA_THREADS - 1) * MEDIA_THREAD_STACK
CAP_MIB = 128
TEXT, CONTINUATION, CLOSE, FINAL = 1, 0, 8, 0x80


def cap(mib):
    return ["prlimit", f"--data={mib * MIB + MORE_STACKS}", f"--stack={STACK}"]


def beyond_the_cap(chunk):
    return [chunk] * (2 * (CAP_MIB * MIB + MORE_STACKS) // len(chunk))


def assert_alive(process):
    assert process.child.returncode is None, process.err
    print({field: memory_kib(process.pid, field) // KIB for field in ("VmData", "VmHWM")}, "MiB")


@pytest.fixture(autouse=True)
def many_descriptors():
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (before[1], before[1]))
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, before)


@pytest.fixture
async def http():
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
        yield session


@pytest.fixture
async def server(processes):
    return await processes.host("serve", under=cap(CAP_MIB))


@pytest.fixture
async def daemon(processes, tmp_path):
    return await start_daemon(processes, tmp_path, under=cap(CAP_MIB))


async def assert_serves(server, enter):
    newcomer = await enter(server.url, "newcomer")
    assert "m=audio 9 " in (await newcomer.result("publishVideo", sdpOffer=offer(), doLoopback=False))["sdpAnswer"]
    assert_alive(server)


async def assert_obeys(daemon):
    newcomer = await connect(daemon.socket)
    assert "m=audio 9 " in (await newcomer.call("peer.processOffer", connectionId="newcomer", sdp=offer()))["sdp"]
    assert_alive(daemon)


def offer(sections=1, candidates=(), direction="sendonly"):
    lines = ["v=0", "o=- 1 1 IN IP4 0.0.0.0", "s=-", "t=0 0", "a=group:BUNDLE 0", "a=setup:actpass"]
    lines += ["a=ice-ufrag:test", "a=ice-pwd:" + "p" * 22, "a=fingerprint:sha-256 " + ":".join(["AB"] * 32)]
    lines += ["m=audio 9 UDP/TLS/RTP/SAVPF 111", "a=mid:0", f"a={direction}", "a=rtcp-mux", "a=rtpmap:111 opus/48000/2"]
    lines += [f"a={each}" for each in candidates]
    for mid in range(1, sections):
        lines += ["m=audio 0 RTP/AVP 0", f"a=mid:{mid}"]
    return "\r\n".join(lines) + "\r\n"


def request(method, size=0, **params):
    """Padded with spaces to `size` bytes."""
    return json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode().ljust(size)


def pour(stream, chunks):
    """Sends until the far end stops listening, and reads until it closes.

    asyncio would drop what is still unread when a write fails, and that is the refusal.
    """
    received, chunks, rest, is_sending, is_cut_short = bytearray(), iter(chunks), b"", True, False
    stream.setblocking(False)
    poll = select.poll()
    with stream, contextlib.suppress(ConnectionResetError):
        while True:
            poll.register(stream, select.POLLIN | (select.POLLOUT if is_sending else 0))
            assert poll.poll(15_000), "peerd neither reads, answers nor closes"
            with contextlib.suppress(BlockingIOError):
                while data := stream.recv(MIB):
                    received += data
                break
            if is_sending and (rest := rest or memoryview(next(chunks, b""))):
                try:
                    rest = rest[stream.send(rest) :]
                except BlockingIOError:
                    pass
                except ConnectionError:
                    is_sending, is_cut_short = False, True
            elif is_sending:
                is_sending = False
                # peerd may have reset the connection by now.
                with contextlib.suppress(OSError):
                    stream.shutdown(socket.SHUT_WR)
    return SimpleNamespace(received=bytes(received), is_cut_short=is_cut_short or any(chunks))


def frame_header(flags, length):
    """With a mask of zeros, which leaves the payload as it is."""
    if length < 126:
        return struct.pack("!BB4x", flags, 0x80 | length)
    return (
        struct.pack("!BBH4x", flags, 0xFE, length) if length < 1 << 16 else struct.pack("!BBQ4x", flags, 0xFF, length)
    )


def frame(payload, flags=FINAL | TEXT):
    return frame_header(flags, len(payload)) + payload


async def pour_frames(server, chunks):
    """Adds the server's `replies`, and its `close_code`."""
    url = URL(server.url)
    stream = socket.create_connection((url.host, url.port), 15)
    stream.sendall(
        f"GET {url.path} HTTP/1.1\r\nHost: {url.authority}\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
        f"Sec-WebSocket-Key: {'A' * 22}==\r\nSec-WebSocket-Version: 13\r\n\r\n".encode()
    )
    with stream.makefile("rb") as response:
        assert b" 101 " in response.readline()
        while response.readline().strip():
            pass
    outcome = await asyncio.to_thread(pour, stream, chunks)
    outcome.replies, outcome.close_code, rest = [], None, memoryview(outcome.received)
    while rest:
        start, length = (4, int.from_bytes(rest[2:4])) if rest[1] == 126 else (2, rest[1])
        payload = bytes(rest[start : start + length])
        if rest[0] == FINAL | CLOSE:
            outcome.close_code = int.from_bytes(payload)
        else:
            outcome.replies.append(json.loads(payload))
        rest = rest[start + length :]
    return outcome


async def pour_lines(daemon, chunks):
    """Adds the daemon's `replies`."""
    (stream := socket.socket(socket.AF_UNIX)).connect(str(daemon.socket))
    outcome = await asyncio.to_thread(pour, stream, chunks)
    outcome.replies = [json.loads(line) for line in outcome.received.splitlines()]
    return outcome


async def refusal_of(call):
    with pytest.raises(ControlError) as refusal:
        await call
    return refusal.value.code, str(refusal.value)


# Message size


async def test_a_websocket_message_has_256_kib(server, enter):
    largest = await enter(server.url)
    await largest.socket.send_str(request("ping", 256 * KIB).decode())
    assert (await until(lambda: largest.replies(1)))[0]["result"] == {"value": "pong"}
    assert (await pour_frames(server, [frame(request("ping", 256 * KIB + 1))])).close_code == 1009

    one_frame = [frame_header(FINAL | TEXT, 1 << 40), *beyond_the_cap(b" " * 64 * KIB)]
    fragments = [frame(b"[", TEXT), *beyond_the_cap(frame(b" " * KIB, CONTINUATION) * 64)]
    for chunks in (one_frame, fragments):
        outcome = await pour_frames(server, chunks)
        assert (outcome.replies, outcome.close_code, outcome.is_cut_short) == ([], 1009, True)
    await assert_serves(server, enter)


async def test_an_http_body_has_64_kib(server, enter, http):
    async def post(body):
        async with http.post(server.page + "cam/whip", data=body, headers=whip.SDP) as response:
            return response.status, await response.text()

    async def flood():
        for chunk in beyond_the_cap(b"\n" * MIB):
            yield chunk

    for body in (flood(), offer().ljust(64 * KIB + 1, "\n")):
        status, text = await post(body)
        assert status == 413 and "at most 65536 bytes" in text
    assert (await post(offer().ljust(64 * KIB, "\n")))[0] == 201
    await assert_serves(server, enter)


async def test_a_control_message_has_1_mib(daemon):
    served, refused = (await pour_lines(daemon, [request("list", size) + b"\n" for size in (MIB, MIB + 1)])).replies
    assert served["result"] == {"jobs": []}
    assert refused["error"]["code"] == -32600 and "at most 1 MiB" in refused["error"]["message"]

    outcome = await pour_lines(daemon, beyond_the_cap(b"x" * 64 * KIB))
    assert (outcome.replies, outcome.is_cut_short) == ([refused], True)
    await assert_obeys(daemon)


# Nesting


def nested(method, levels):
    """The request and its params are the first two levels."""
    return request(method, deep="?").replace(b'"?"', b"[" * (levels - 2) + b"0" + b"]" * (levels - 2))


def too_deep(method, size):
    return [nested(method, 65), nested(method, size // 2 - 100), b"[" * size, b'{"a":' * (size // 5)]


def assert_too_deep(reply):
    assert reply["error"]["code"] == -32700 and "at most 64 levels of nesting" in reply["error"]["message"]


async def test_json_at_the_server_has_64_levels(server, enter, http):
    client = await http.ws_connect(server.url)
    for text in too_deep("ping", 256 * KIB):
        await client.send_str(text.decode())
        assert_too_deep(await client.receive_json(timeout=15))
    await client.send_str(nested("ping", 64).decode())
    assert (await client.receive_json(timeout=15))["result"] == {"value": "pong"}
    await assert_serves(server, enter)


async def test_json_at_the_daemon_has_64_levels(daemon):
    lines = [*too_deep("list", MIB), nested("absent", 64)]
    *refused, parsed = (await pour_lines(daemon, [line + b"\n" for line in lines])).replies
    assert len(refused) == len(lines) - 1
    for reply in refused:
        assert_too_deep(reply)
    assert (parsed["id"], parsed["error"]["code"]) == (1, -32601)
    await assert_obeys(daemon)


# Sections


async def test_an_offer_to_the_server_has_64_sections(server, enter):
    ana = await enter(server.url, "ana")
    for sections in (65, 6000):
        error = (await ana.call("publishVideo", sdpOffer=offer(sections), doLoopback=False))["error"]
        assert error["code"] == 302 and "more than 64 media sections" in error["message"]
    assert (await ana.result("publishVideo", sdpOffer=offer(64), doLoopback=False))["sdpAnswer"].count("\nm=") == 64
    await assert_serves(server, enter)


async def test_an_offer_to_the_daemon_has_64_sections_and_256_kib(daemon):
    def answer(sdp):
        return daemon.control.call("peer.processOffer", connectionId="a", sdp=sdp)

    for sdp, words in [
        (offer(65), "more than 64 media sections"),
        (offer(6000), "more than 64 media sections"),
        (offer().ljust(256 * KIB + 1), "the limit is 262144"),
        (offer(25_000), "the limit is 262144"),
    ]:
        code, message = await refusal_of(answer(sdp))
        assert code == -32000 and words in message
    assert (await answer(offer(64).ljust(256 * KIB)))["sdp"].count("\nm=") == 64
    await assert_obeys(daemon)


# Candidates


@pytest.mark.parametrize("inline", [1500, 0], ids=["in the offer", "trickled"])
async def test_only_the_first_64_candidates_are_checked(processes, enter, inline):
    # On its shared port a server checks none.
    server = await processes.host("serve", "--ports", "20000-20100", under=cap(CAP_MIB))
    with contextlib.ExitStack() as stack:
        ports = [stack.enter_context(socket.socket(type=socket.SOCK_DGRAM)) for _ in range(1500)]
        for port in ports:
            port.bind((HERE, 0))
            port.setblocking(False)
        # Each outranks those before it, so one that was wrongly kept would be checked ahead of them.
        candidates = [
            f"candidate:{index} 1 udp {1000 + index} {HERE} {port.getsockname()[1]} typ host"
            for index, port in enumerate(ports)
        ]
        ana = await enter(server.url, "ana")
        await ana.result("publishVideo", sdpOffer=offer(candidates=candidates[:inline]), doLoopback=False)
        for start in range(inline, len(candidates), 250):  # Fewer than may wait in a session.
            for candidate in candidates[start : start + 250]:
                params = {"endpointName": "ana", "candidate": candidate, "sdpMid": "0", "sdpMLineIndex": 0}
                last = await ana.send("onIceCandidate", params)
            await until(lambda last=last: ana.replies(last))
        assert [each for each in ana.received if "error" in each] == []

        checked = set()

        def are_checked():
            for index, port in enumerate(ports):
                with contextlib.suppress(BlockingIOError):
                    port.recv(2048)
                    checked.add(index)
            return len(checked) >= 64

        await until(are_checked, step=0.1)
        assert checked == set(range(64))
        await assert_serves(server, enter)


# Connections


async def test_the_daemon_has_256_clients(daemon):
    clients = [await connect(daemon.socket) for _ in range(255)]  # The fixture has one.
    for client in clients:
        assert await client.jobs() == {}
    for _ in range(3):
        crowd = [await asyncio.open_unix_connection(daemon.socket) for _ in range(100)]
        for reader, writer in crowd:
            assert "256 clients" in json.loads(await asyncio.wait_for(reader.read(), 15))["error"]["message"]
            writer.close()
    for client in clients:
        client.writer.close()

    async def has_room():
        return "result" in (await pour_lines(daemon, [request("list") + b"\n"])).replies[0]

    await until(has_room)
    await assert_obeys(daemon)


async def test_the_daemon_has_1024_connections(processes, tmp_path):
    daemon = await start_daemon(processes, tmp_path, under=cap(320))
    lines = [request("peer.generateOffer", connectionId=str(number)) + b"\n" for number in range(4096)]
    replies = [each for each in (await pour_lines(daemon, lines)).replies if "id" in each]
    refusal = {"code": -32000, "message": "1024 connections are open, which is the limit. Close some."}
    assert [each.get("error") for each in replies] == [None] * 1024 + [refusal] * 3072
    await daemon.control.call("peer.close", connectionId="0")
    await assert_obeys(daemon)


@pytest.mark.slow
async def test_the_server_has_4096_connections(processes, enter, http):
    if resource.getrlimit(resource.RLIMIT_NOFILE)[1] < 16_384:
        cannot_run("4,096 connections need a hard limit of 16,384 file descriptors")
    server = await processes.host("serve", under=cap(896))

    async def publish(number):
        url = f"{server.page}room-{number // 16}/user-{number}/whip"
        async with http.post(url, data=offer(), headers=whip.SDP) as response:
            return response.status, response.headers.get("Location") or (await response.text()).strip()

    replies = []
    for start in range(0, 8192, 64):
        replies += await asyncio.gather(*map(publish, range(start, start + 64)))
    assert [status for status, _ in replies[:4096]] == [201] * 4096
    assert set(replies[4096:]) == {(503, "4096 connections are open, which is the limit. Close some.")}
    for _, session in replies[:64]:
        assert (await http.delete(URL(server.page).join(URL(session)))).status == 200
    await assert_serves(server, enter)


# Rooms


async def test_the_server_has_1024_rooms(processes, enter, http):
    server = await processes.host("serve", under=cap(160))
    names, holders = ["lab", *map(str, range(1023))], []
    for start in range(0, len(names), 128):
        holders += await asyncio.gather(*(enter(server.url, "ana", name) for name in names[start : start + 128]))
    late = await enter(server.url)
    for start in range(0, 1000, 250):
        calls = (late.call("joinRoom", user="ana", room=f"further-{start + each}") for each in range(250))
        for reply in await asyncio.gather(*calls):
            assert reply["error"] == {"code": 204, "message": "The server has 1024 rooms, which is its limit"}
    assert await (await http.get(server.page + "getAllRooms")).json() == sorted(names)
    await assert_serves(server, enter)


# Request rate


async def test_a_client_has_500_messages_a_second_after_2000(server, enter):
    start = time.monotonic()
    outcome = await pour_frames(server, beyond_the_cap(frame(request("ping")) * 1000))
    earned = 500 * (time.monotonic() - start)
    assert (outcome.close_code, outcome.is_cut_short) == (1008, True)
    assert 2000 <= len(outcome.replies) <= 2000 + earned
    assert all(each["result"] == {"value": "pong"} for each in outcome.replies)
    await assert_serves(server, enter)


@pytest.mark.parametrize("member", ["params", "id", "method"])
async def test_waiting_requests_have_2_mib(server, enter, http, member):
    assert (await http.post(server.page + "oak/whip", data=offer(), headers=whip.SDP)).status == 201
    client = await enter(whip.tree_url(server))
    await client.result("createTree", treeId="oak")
    # This holds up the session for a second, while the server listens for the publisher that it would replace.
    await client.send("setTreeSource", {"treeId": "oak", "offerSdp": offer()})

    def refusals():
        return [each["error"] for each in client.received if each.get("error", {}).get("code") == 999]

    ballast = {"params": {"a": "x" * 250_000}} if member == "params" else {member: "x" * 250_000}
    with contextlib.suppress(ConnectionError):
        for number in range(100, 600):  # Fewer than may wait, so only their size can be refused.
            if refusals():
                break
            await client.socket.send_json({"id": number, "method": "absent"} | ballast)
            await asyncio.sleep(0.001)
    await until(lambda: refusals() or client.closed.done())
    assert refusals(), server.err[:500]
    assert "Too many requests are waiting" in refusals()[0]["message"]
    await assert_serves(server, enter)
