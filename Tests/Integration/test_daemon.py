"""The daemon's jobs: sharing, changing, failing, and coming back."""

import asyncio
import base64
import fnmatch
import io
import json
import os
import re
import shutil
import signal
import socket
import time

import av
import pytest

from support import marks
from support.daemon import ControlError, start_daemon
from support.processes import MEDIA_THREADS, PEERD, free_port, thread_names, until


def threads(process, pattern):
    return len(fnmatch.filter(thread_names(process.pid), pattern))


def numbers(peer):
    return [number for _, number in peer.tally.frames]


async def more_frames(peer, count):
    wanted = len(peer.pictures) + count
    await until(lambda: len(peer.pictures) >= wanted)


@pytest.mark.real_time
async def test_jobs_share_a_source_and_change_alone(daemon, far_end, small_clip, media):
    control, (one, other) = daemon.control, [await far_end() for _ in range(2)]
    ids = [(await control.call("publish", source=str(small_clip), loop=True, to=one.url))["id"]]
    await more_frames(one, 20)
    ids.append((await control.call("publish", source=str(small_clip), loop=True, to=other.url))["id"])
    await more_frames(other, 20)
    assert threads(daemon, "source") == 1 and numbers(other)[0] >= 20
    # One encode: the very same bytes reach both.
    assert {each.payload for each in other.video_packets[:20]} <= {each.payload for each in one.video_packets}

    await control.call("update", id=ids[0], mute=True)
    await until(lambda: one.pictures[-1].to_ndarray(format="gray").max() < 10)
    await control.call("update", id=ids[0], mute=False, bitrate="120k")
    await until(lambda: numbers(one)[-1] is not None)
    rates = [(await control.call("stats", id=each))["connections"][0]["video"]["targetBitrate"] for each in ids]
    assert rates[0] == 120_000 < rates[1] and threads(daemon, "source") == 1

    await control.call("update", id=ids[0], pause=True)
    await more_frames(other, 10)
    paused_at = len(one.pictures)
    await more_frames(other, 10)
    assert len(one.pictures) == paused_at

    with pytest.raises(ControlError, match="absent.mp4"):
        await control.call("update", id=ids[0], source="/absent.mp4")
    await control.call("update", id=ids[0], pause=False, source=str(media("tiny.mp4", size="224x160")))
    await until(lambda: one.tally.sizes[-1] == "224x160")
    timestamps = [each.timestamp for each in one.video_packets]
    assert all((b - a) % 2**32 < 90_000 * 20 for a, b in zip(timestamps, timestamps[1:], strict=False))
    marks.assert_in_order(other.tally.summary(), at_least=40)

    for each in ids:
        await control.call("stop", id=each)
    await until(lambda: threads(daemon, "source") == 0)


@pytest.mark.real_time
async def test_twenty_jobs_come_back_after_sigkill_and_leave_on_sigterm(processes, tmp_path, server, enter, media):
    source = str(media("light.webm", "-c:v", "libvpx", "-g", "15", "-b:v", "100k", size="224x160", fps=15))
    first, out = await start_daemon(processes, tmp_path), tmp_path / "out"
    call, place = first.control.call, {"to": server.url, "room": "lab"}
    finished = (await call("publish", source=source, user="brief", duration=0.3, **place))["id"]
    ids = [(await call("publish", source=source, loop=True, user=f"cam{n}", **place))["id"] for n in range(19)]
    options = {"from": server.url, "room": "lab", "out": str(out), "only": ["cam1", "cam2"], "token": "hunter2"}
    ids.append((await call("record", **options))["id"])
    await first.control.until_state("live", *ids)
    await first.control.until_state("ended", finished)
    await call("update", id=ids[0], muteAudio=True)
    state = tmp_path / "state/jobs.json"
    assert state.stat().st_mode & 0o777 == 0o600 and json.loads(state.read_text())["jobs"][0]["muted"] == ["audio"]
    assert "hunter2" not in json.dumps(await call("list"))
    await first.stop(signal.SIGKILL)
    shutil.rmtree(out)

    second = await start_daemon(processes, tmp_path)
    assert list(await second.control.jobs()) == ids
    await second.control.until_state("live", *ids, seconds=30)
    await until(lambda: sum(path.stat().st_size > 30_000 for path in out.glob("*.webm")) == 2)
    assert (await second.control.call("serve", listen="127.0.0.1:0"))["id"] not in [finished, *ids]
    assert len((await enter(server.url, "before")).joined["value"]) == 20
    asked = time.monotonic()
    (await second.stop()).passed()
    assert time.monotonic() - asked < 3 and not second.socket.exists()
    assert [each["id"] for each in (await enter(server.url, "after")).joined["value"]] == ["before"]
    for path in out.glob("*.webm"):
        seen = marks.read(str(path), fps=15)
        assert seen["frames"] > 3 and seen["unreadable"] == 0 and seen["declaredSeconds"]
    assert len(json.loads(state.read_text())["jobs"]) == 21


async def test_saved_state_of_format_1_opens_and_other_files_are_kept(processes, tmp_path):
    (state := tmp_path / "state/jobs.json").parent.mkdir()
    job = {"id": "job-7", "kind": "publish", "paused": True, "muted": ["video"]}
    job["options"] = {"source": ["test"], "listen": "127.0.0.1:0", "video-bitrate": "200k"}
    state.write_text(json.dumps({"version": 1, "lastNumber": 7, "jobs": [job]}))
    daemon = await start_daemon(processes, tmp_path)
    await daemon.control.until_state("sending", "job-7")
    stats = await daemon.control.call("stats", id="job-7")
    assert (stats["options"], stats["source"]) == (job["options"], "paused")
    await daemon.stop()

    state.write_text('{"version": 2}')
    outcome = await processes.run_peerd("run", "--socket", daemon.socket, "--state-dir", state.parent)
    assert outcome.status == 1 and "newer peerd" in outcome.err and state.read_text() == '{"version": 2}'
    state.write_text('{"version": 1, "jo')
    assert await (await start_daemon(processes, tmp_path)).control.jobs() == {}
    assert next(state.parent.glob("jobs.json.damaged-*")).read_text() == '{"version": 1, "jo'


@pytest.mark.real_time
async def test_sighup_applies_only_what_changed(processes, tmp_path, far_end, small_clip, http):
    steady, config, port = await far_end(), tmp_path / "peerd.yaml", free_port()
    start = f"""
metrics: 127.0.0.1:{port}
publish:
  steady: {{source: {small_clip}, to: "{steady.url}", room: "${{env:PASSWORD}}"}}
  'la"te':
    source: late.mp4
    size: 160x120
    to: ws://ana:${{env:PASSWORD}}@127.0.0.1:9/${{env:PASSWORD}}
serve:
"""
    config.write_text(start + "  old: {listen: '127.0.0.1:0'}\n")
    daemon = await start_daemon(processes, tmp_path, "--config", config, env=os.environ | {"PASSWORD": "hunter2"})
    control = daemon.control
    await control.until_state("live", "steady", "old")
    await control.until_state("failed", 'la"te')
    assert (await http.get(f"http://127.0.0.1:{port}/health")).status == 503
    shutil.copy(small_clip, tmp_path / "late.mp4")

    config.write_text(start + "  new: {listn: '127.0.0.1:0'}\n")
    daemon.child.send_signal(signal.SIGHUP)
    await until(lambda: "not reloaded" in daemon.err)
    assert f"{config}:10: There is no setting 'listn' here. Did you mean 'listen'?" in daemon.err
    config.write_text("")
    with pytest.raises(ControlError, match="is empty"):
        await control.call("reload")
    assert list(await control.jobs()) == ["steady", 'la"te', "old"]

    config.write_text(start + "  new: {listen: '127.0.0.1:0'}\n")
    daemon.child.send_signal(signal.SIGHUP)
    await until(lambda: "Reloaded" in daemon.err and '[la"te] Trying again' in daemon.err)
    jobs = await control.jobs()
    assert list(jobs) == ["steady", 'la"te', "new"] and "cannot be reached" in jobs['la"te']["error"]
    await more_frames(steady, 20)
    marks.assert_in_order(steady.tally.summary(), at_least=20)
    assert daemon.err.count("in the room '***'") == 1 and "hunter2" not in daemon.err + json.dumps(jobs)

    assert (await http.get(f"http://127.0.0.1:{port}/health")).status == 200
    metrics = await (await http.get(f"http://127.0.0.1:{port}/metrics")).text()
    assert 'peerd_job_state{id="la\\"te",kind="publish",state="connecting"} 1\n' in metrics
    assert int(re.search(r'peerd_sent_frames_total{id="steady".*"video"} (\d+)', metrics)[1]) >= 20


@pytest.mark.real_time
async def test_a_recorder_acts_in_its_room(daemon, strict_room, enter, small_clip, tmp_path):
    control, room = daemon.control, await strict_room()
    await control.call("subscribe")
    options = {"from": room.url, "room": "lab", "user": "rec", "out": str(tmp_path / "out"), "only": "nobody"}
    job = (await control.call("record", **options))["id"]
    await control.until_state("live", job)
    ana = await enter(room.url, "ana")
    await ana.result("sendMessage", userMessage="ana", roomMessage="lab", message="hello")
    await until(lambda: control.seen("message") == [{"id": job, "user": "ana", "message": "hello"}])
    await control.call("room.sendMessage", id=job, message="hi")
    await until(lambda: [each["user"] for each in control.seen("message")] == ["ana", "rec"])
    camera = (await control.call("publish", source=str(small_clip), to=room.url, room="lab", user="cam"))["id"]
    await until(lambda: control.seen("participantPublished"))
    assert (await control.call("room.participants", id=job))["participants"] == [
        {"user": "ana", "publishing": False},
        {"user": "cam", "publishing": True},
    ]

    await control.call("room.subscribe", id=job, user="cam")
    await until(lambda: control.seen("fileOpened"))
    for each in (camera, job):
        jpeg = base64.b64decode((await control.call("snapshot", id=each))["jpeg"])
        (picture,) = av.open(io.BytesIO(jpeg)).decode(video=0)
        assert (picture.width, picture.format.name) == (320, "yuvj420p") and marks.frame_number(picture) is not None
    assert (await control.call("stats", id=job))["users"]["cam"]["video"]["packetsReceived"] > 0
    await control.call("room.unsubscribe", id=job, user="cam")
    (closed,) = await until(lambda: control.seen("fileClosed"))
    marks.assert_in_order(marks.read(closed["path"]), at_least=1)
    await control.call("stop", id=job)
    assert [each["state"] for each in control.seen("jobState") if each["id"] == job][-2:] == ["live", "ended"]


async def test_a_custom_request_goes_through(daemon, far_end):
    peer = await far_end()
    peer.server.replies["customRequest"] = {"answer": 42}
    job = (await daemon.control.call("publish", source="test", size="160x120", to=peer.url))["id"]
    await until(lambda: peer.pictures)
    assert (await daemon.control.call("room.customRequest", id=job, params={"ask": 1}))["answer"] == 42


async def test_systemd_is_told_and_can_pass_the_socket(processes, tmp_path):
    notices, listener = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM), socket.socket(socket.AF_UNIX)
    with notices, listener:
        notices.bind(str(tmp_path / "notify"))
        notices.setblocking(False)
        listener.bind(str(tmp_path / "c.sock"))
        listener.listen()
        passed = {"NOTIFY_SOCKET": notices.getsockname(), "WATCHDOG_USEC": "300000", "LISTEN_FDS": "1"}
        script = 'exec 3<&0; LISTEN_PID=$$ exec "$0" run --socket "$1/unused" --state-dir "$1"'
        daemon = await processes.start("sh", "-c", script, PEERD, tmp_path, stdin=listener, env=os.environ | passed)
        heard = [await asyncio.get_running_loop().sock_recv(notices, 100) for _ in range(3)]
        assert heard == [b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1"]
        assert (await processes.run_peerd("status", "--socket", tmp_path / "c.sock", "--json")).json == {"jobs": []}
        (await daemon.stop()).passed()
        assert (tmp_path / "c.sock").exists() and not (tmp_path / "unused").exists()


async def test_a_relay_that_waits_for_its_source_says_why(processes, tmp_path):
    absent = f"http://127.0.0.1:{free_port()}/cam"
    (config := tmp_path / "peerd.yaml").write_text(
        f"publish:\n  relay:\n    source: {absent}/whep\n    to: {absent}/whip\n    wait: true\n"
    )
    daemon = await start_daemon(processes, tmp_path, "--config", config)

    async def reason():
        return (await daemon.control.jobs())["relay"].get("error")

    assert "Connection refused" in await until(reason)


async def test_the_number_of_media_threads_is_the_one_asked_for(daemon, processes, tmp_path):
    await until(lambda: threads(daemon, "media-*") == MEDIA_THREADS)
    publisher = await processes.peerd("loopback", "--size", "160x120", "--media-threads", 4)
    await until(lambda: threads(publisher, "media-*") == 4)
    await publisher.stop()
    refused = await processes.run_peerd("serve", "--media-threads", 0)
    assert refused.status == 2 and "from 1 to 64" in refused.err

    (folder := tmp_path / "other").mkdir()
    (config := folder / "peerd.yaml").write_text("media-threads: 5")
    configured = await start_daemon(processes, folder, "--config", config)
    config.write_text("media-threads: 2")
    await configured.control.call("reload")
    await until(lambda: "takes effect when the daemon is started again" in configured.err)
    assert threads(configured, "media-*") == 5


@pytest.mark.real_time
async def test_cameras_share_a_server_and_a_dead_one_shows(processes, tmp_path, http, small_clip):
    port, metrics = free_port(), free_port()
    (config := tmp_path / "peerd.yaml").write_text(f"""
metrics: 127.0.0.1:{metrics}
publish:
  front: {{source: {small_clip}, listen: {port}}}
  yard: {{source: {small_clip}, listen: {port}}}
  gate: {{source: "rtsp://127.0.0.1:9/absent", size: 160x120, listen: {port}}}
record:
  archive: {{from: "ws://127.0.0.1:{port}/room", out: out, only: yard}}
""")
    daemon = await start_daemon(processes, tmp_path, "--config", config)
    control = daemon.control
    await control.call("subscribe", events="fileClosed")
    await control.until_state("live", "front", "yard", "gate", "archive")

    async def text(path):
        reply = await http.get(f"http://127.0.0.1:{metrics}{path}")
        return reply.status, await reply.text()

    assert await text("/health") == (200, "ok\n")
    assert await text("/health?sources") == (503, "No signal: 'gate'.\n")
    assert re.findall(r'peerd_job_no_signal{id="(\w+)".* 1\n', (await text("/metrics"))[1]) == ["gate"]
    table = (await processes.run_peerd("status", "--socket", daemon.socket)).out.splitlines()
    assert [line.split()[0] for line in table if "no signal" in line] == ["gate"]
    with pytest.raises(ControlError, match="another 'token'"):
        await control.call("publish", source="test", listen=port, token="secret")

    async def recorded():
        stats = await control.call("stats", id="archive")
        return sum(track["packetsReceived"] for track in stats["users"].get("yard", {}).get("tracks", []))

    async def has_more():
        return await recorded() > before + 100

    # The server outlives the job that started it.
    await control.call("stop", id="front")
    await control.call("stop", id="gate")
    before = await recorded()
    await until(has_more)
    assert (await text("/health?sources"))[0] == 200
    await control.call("stop", id="archive")
    (closed,) = await until(lambda: control.seen("fileClosed"))
    marks.assert_in_order(marks.read(closed["path"]), at_least=20)
    await control.call("stop", id="yard")
    await control.call("serve", listen=port)
