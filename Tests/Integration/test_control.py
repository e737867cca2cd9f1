"""The control socket, and the commands that use it."""

import asyncio
import base64
import hashlib
import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from support import marks
from support.daemon import ControlError, connect, start_daemon
from support.processes import MEDIA_THREADS, PEERD, ROOT, memory_kib, until


async def exchange(daemon, data):
    """Writes, closes that half as socat does, and reads to the end."""
    reader, writer = await asyncio.open_unix_connection(daemon.socket)
    writer.write(data)
    writer.write_eof()
    replies = [json.loads(line) for line in (await reader.read()).splitlines()]
    writer.close()
    return replies


async def code_of(call):
    with pytest.raises(ControlError) as refusal:
        await call
    return refusal.value.code


async def test_json_rpc_as_the_specification_has_it(daemon):
    lines = [
        b'\xef\xbb\xbf{"jsonrpc":"2.0","id":"a","method":"list"}\r',
        b"",
        b'{"jsonrpc":"2.0","method":"list"}',
        b'[{"jsonrpc":"2.0","method":"list"}]',
        b"{nope",
        b"\xff",
        b"[]",
        b"[" * 5000,
        b'{"jsonrpc":"2.0","id":1,"method":5}',
        b'{"jsonrpc":"2.0","id":2,"method":"lst"}',
        b'{"jsonrpc":"2.0","id":3,"method":"stop","params":["x"]}',
        b'{"jsonrpc":"2.0","id":4,"method":"stop","params":{"id":"x"}}',
        b'[1,{"jsonrpc":"2.0","method":"list"},{"jsonrpc":"2.0","id":null,"method":"list"}]',
    ]
    first, *errors, batch = await exchange(daemon, b"\n".join(lines))
    assert first == {"jsonrpc": "2.0", "id": "a", "result": {"jobs": []}}
    assert [(each["id"], each["error"]["code"]) for each in errors] == [
        *[(None, -32700), (None, -32700), (None, -32600), (None, -32700)],
        *[(1, -32600), (2, -32601), (3, -32602), (4, -32001)],
    ]
    assert batch[0]["error"]["code"] == -32600 and batch[1:] == [{"jsonrpc": "2.0", "id": None, "result": {"jobs": []}}]
    assert await daemon.control.call("describe") == json.loads((ROOT / "interfaces/ControlAPI.json").read_text())


@pytest.mark.parametrize(
    ("params", "code", "words"),
    [
        ({"source": "test", "lop": True}, -32602, "Did you mean 'loop'?"),
        ({"source": "test", "video-bitrate": "fast"}, -32602, "'video-bitrate' cannot be 'fast'"),
        ({"source": "a\0b"}, -32602, "none of them zero"),
        ({"source": "/absent.mp4"}, -32000, "absent.mp4"),
        ({"source": "test", "audioFrom": "alsa:tee:default,'|id'"}, -32002, "plain ALSA"),
        ({"source": "exec:true rtsp://127.0.0.1:9/"}, -32002, "allow-exec"),
        ({"source": "test", "tokenFile": "/dev/zero"}, -32602, "an ordinary file"),
        ({}, -32602, "'source' is missing"),
    ],
)
async def test_a_job_that_cannot_start_is_refused_and_not_kept(daemon, params, code, words):
    with pytest.raises(ControlError) as refusal:
        await daemon.control.call("publish", **params)
    assert (refusal.value.code, words in str(refusal.value)) == (code, True), refusal.value
    assert await daemon.control.jobs() == {}


async def test_the_socket_is_private_and_has_one_daemon(daemon, processes, tmp_path):
    assert daemon.socket.stat().st_mode & 0o777 == 0o600
    for socket, words in [(daemon.socket, "already running"), (tmp_path / "other", "keeps its state")]:
        second = await processes.run_peerd("run", "--socket", socket, "--state-dir", tmp_path / "state")
        assert second.status == 1 and words in second.err
    assert await (await connect(daemon.socket)).jobs() == {}
    (notes := tmp_path / "notes").write_text("mine")
    assert (await processes.run_peerd("run", "--socket", notes)).status == 1 and notes.read_text() == "mine"


@pytest.mark.real_time
async def test_rude_clients_stall_nothing(daemon, far_end, small_clip):
    peer = await far_end()
    job = (await daemon.control.call("publish", source=str(small_clip), to=peer.url))["id"]
    await until(lambda: len(peer.pictures) > 10)
    before = memory_kib(daemon.pid)
    (_, deaf), (_, endless), (unread, subscriber) = [
        await asyncio.open_unix_connection(daemon.socket) for _ in range(3)
    ]
    deaf.write(b'{"jsonrpc":"2.0","id":1,"method":"describe"}\n' * 20_000)
    endless.write(b"x" * (8 << 20))
    subscriber.write(b'{"jsonrpc":"2.0","id":1,"method":"subscribe","params":{"events":"message"}}\n')
    await unread.readline()
    for _ in range(300):
        await peer.server.notify("sendMessage", {"room": "lobby", "user": "ana", "message": "m" * 50_000})
    await until(lambda: len(peer.pictures) > 70)
    assert len(await asyncio.wait_for(unread.read(), 10)) < 300 * 50_000
    assert memory_kib(daemon.pid) < before + 40_000 and job in await daemon.control.jobs()
    marks.assert_in_order(peer.tally.summary(), at_least=70)


@pytest.mark.real_time
async def test_uploads_and_confinement(processes, tmp_path, far_end, media):
    (allowed := tmp_path / "media").mkdir()
    (allowed / "link").symlink_to(tmp_path)
    options = ["--allow-path", allowed, "--allow-scheme", "ws", "--upload-limit", "1M"]
    call, peer = (await start_daemon(processes, tmp_path, *options)).control.call, await far_end()
    data = media("second.mp4", seconds=1).read_bytes()

    def put(offset, chunk, **changes):
        whole = {"name": "my clip.mp4", "size": len(data), "sha256": hashlib.sha256(data).hexdigest()}
        return call("putFile", offset=offset, data=base64.b64encode(chunk).decode(), **whole | changes)

    assert await code_of(put(0, data, sha256="0" * 64)) == -32602
    assert await code_of(put(0, data, name="../out.mp4")) == -32602
    assert await code_of(put(0, data, size=1_000_001)) == -32003
    assert await put(0, data[:1000]) == {"received": 1000}
    assert await code_of(put(2000, data[2000:])) == -32602
    await call("publish", source=(await put(1000, data[1000:]))["path"], to=peer.url)
    await until(lambda: len(peer.pictures) > 25)
    await call("deleteFile", name="my clip.mp4")
    assert list((tmp_path / "state/uploads").iterdir()) == []

    for path in ("../x", "link/x", "new/../../x", "../media2/x", "a://../../x"):
        assert await code_of(call("publish", source=f"{allowed}/{path}")) == -32002
        assert await code_of(call("record", **{"from": peer.url, "out": f"{allowed}/{path}"})) == -32002
    assert await code_of(call("publish", source=f"{allowed}/list.M3U")) == -32002
    await call("peer.generateOffer", connectionId="open")
    for source in (str(tmp_path / "x.mp4"), "rtsp://127.0.0.1:9/", "exec:true"):
        assert await code_of(call("peer.addTrack", connectionId="open", source=source)) == -32002
    assert await code_of(call("publish", source="rtsp://127.0.0.1:9/")) == -32002
    assert await code_of(call("publish", source="test", tokenFile=str(tmp_path / "x"))) == -32002
    assert await code_of(call("peer.generateOffer", connectionId="a", record=str(tmp_path / "x.webm"))) == -32002
    await call("record", **{"from": "ws://127.0.0.1:9/room", "out": f"{allowed}/new/folder"})


@pytest.mark.real_time
async def test_the_example_connects_the_daemon_to_aiortc(daemon, processes, media, tmp_path):
    script, copy = ROOT / "Examples/own_signaling.py", tmp_path / "copy.mkv"
    (await (await processes.start(sys.executable, script, daemon.socket, media("plain.mp4"), copy)).finish()).passed()
    seen = marks.read(str(copy))
    marks.assert_in_order(seen, at_least=80)
    assert seen["beeps"] >= 2


@pytest.mark.real_time
async def test_a_connection_answers_sends_and_records(daemon, aiortc, small_clip, tmp_path):
    control, peer, path = daemon.control, aiortc(), tmp_path / "new" / "from aiortc.webm"
    peer.play(small_clip)
    options = {"source": str(small_clip), "record": str(path), "trickle": False}
    await peer.accept(
        (await control.call("peer.processOffer", connectionId="a", sdp=await peer.offer(), **options))["sdp"]
    )
    await until(lambda: len(peer.pictures) > 45)
    assert (await control.call("peer.stats", connectionId="a"))["received"]["video"]["packetsReceived"] > 0
    await control.call("peer.close", connectionId="a")
    marks.assert_in_order(peer.tally.summary(), at_least=45)
    marks.assert_in_order(marks.read(str(path)), at_least=15)
    assert [each["state"] for each in control.seen("peer.stateChanged")] == ["connecting", "connected", "closed"]
    assert await code_of(control.call("peer.close", connectionId="a")) == -32001
    assert await code_of(control.call("peer.processOffer", connectionId="a", sdp="nonsense")) == -32000
    assert "m=video" in (await control.call("peer.generateOffer", connectionId="a"))["sdp"]


@pytest.mark.real_time
async def test_ctl_status_and_events(daemon, processes, server, small_clip):
    socket = ["--socket", daemon.socket]
    events = await processes.peerd("events", "jobState", "--json", *socket)
    await until(lambda: "Waiting" in events.err)
    options = [f"source={small_clip.name}", f"to={server.url}", "loop", "video-bitrate=200k"]
    started = await processes.run_peerd("ctl", "publish", *options, *socket, cwd=small_clip.parent)
    assert started.passed().out == "id: job-1\n"
    await until(lambda: '{"event":"jobState","id":"job-1","state":"live"}' in events.out)
    table = (await processes.run_peerd("status", *socket)).out.splitlines()
    assert table[1].split()[:-1] == ["job-1", "publish", "live", str(small_clip), server.url]
    stats = (await processes.run_peerd("ctl", "stats", "id=job-1", "--json", *socket)).json
    assert stats["connections"][0]["video"]["targetBitrate"] == 200_000
    for arguments, status, words in [(["stop", "id=x"], 1, "no job 'x'"), (["stat"], 2, "Did you mean 'stats'?")]:
        outcome = await processes.run_peerd("ctl", *arguments, *socket)
        assert (outcome.status, words in outcome.err) == (status, True)
    (await events.stop(signal.SIGINT)).passed()


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("pub", "publish"), ("run --sta", "--state-dir"), ("ctl sna", "snapshot"), ("ctl update pa", "pause=")],
)
def test_completion(typed, offered):
    script = f'source <("$0" completion bash); COMP_WORDS=(peerd {typed}); COMP_CWORD={len(typed.split())}; _peerd'
    assert (
        subprocess.check_output(["bash", "-c", script + '; echo "${COMPREPLY[@]}"', PEERD], text=True) == offered + "\n"
    )


@pytest.mark.real_time
async def test_a_crowded_loop_sends_each_frame_in_one_call(daemon, far_end, clip):
    def send_calls():
        names, values = (line.split() for line in Path("/proc/net/snmp").read_text().splitlines() if line[:4] == "Udp:")
        return int(values[names.index("OutDatagrams")])

    for name in range(9 * MEDIA_THREADS):
        await daemon.control.call("peer.generateOffer", connectionId=name)
    peer, before = await far_end(), send_calls()
    await daemon.control.call("publish", source=str(clip), to=peer.url, videoBitrate="2M")
    await until(lambda: len(peer.pictures) >= 60)
    assert send_calls() - before < len(peer.video_packets)
    marks.assert_in_order(peer.tally.summary(), at_least=60)
