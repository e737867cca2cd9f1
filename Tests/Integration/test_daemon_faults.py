"""The daemon at its limits, and on disks and pipes that stop working."""

import asyncio
import contextlib
import fcntl
import json
import os
import shutil
import signal

import pytest

from support.daemon import ControlError, connect, start_daemon
from support.limits import own_user
from support.mounts import network_share, small_disk
from support.processes import ROOT, descriptors, free_port, memory_kib, until

MIB = 1024  # In KiB.
MAX_TASKS = 16 + 4 * min(os.cpu_count(), 16)


@pytest.fixture
def tiny_clip(media):
    """It plays for a minute, and is copied, so that many jobs cost little."""
    return str(media("crawl.webm", "-c:v", "libvpx", "-g", "2", "-an", size="224x160", fps=1, seconds=60))


async def refusal(call):
    with pytest.raises(ControlError) as caught:
        await call
    return caught.value


async def ask_aside(daemon, method, **params):
    """Over a socket of its own, so that it waits for no other request."""
    control = await connect(daemon.socket)
    with contextlib.closing(control.writer):
        return await control.call(method, **params)


def saved_jobs(folder):
    return {job["id"]: job for job in json.loads((folder / "jobs.json").read_text())["jobs"]}


async def test_two_updates_at_once_both_hold(daemon, far_end, processes, media, tmp_path):
    clip = media("piped.mkv", size="224x160", fps=10, seconds=20)
    peer, control = await far_end(), daemon.control
    job = (await control.call("publish", source="test", size="320x240", to=peer.url))["id"]
    await until(lambda: peer.pictures)
    os.mkfifo(pipe := tmp_path / "pipe")
    slow = asyncio.create_task(ask_aside(daemon, "update", id=job, source=str(pipe)))
    with await asyncio.to_thread(open, pipe, "wb") as writer:
        quick = asyncio.create_task(ask_aside(daemon, "update", id=job, bitrate="50k"))
        await asyncio.wait([quick], timeout=0.5)
        await processes.start("cat", clip, stdout=writer)
    await asyncio.gather(slow, quick)

    await until(lambda: peer.tally.sizes[-1] != "320x240")

    async def target_bitrate():
        """The last update's encoder has none until its first frame."""
        return (await control.call("stats", id=job))["connections"][0]["video"]["targetBitrate"]

    assert await until(target_bitrate) <= 50_000
    options = saved_jobs(tmp_path / "state")[job]["options"]
    assert (options["source"], options["video-bitrate"]) == ([str(pipe)], "50k")


async def play_to_the_end(daemon, source, url, count):
    for _ in range(count):
        job = (await daemon.control.call("publish", source=str(source), to=url, videoCodec="vp8"))["id"]
        await daemon.control.until_state("ended", job)
    return job


async def test_an_ended_job_keeps_its_figures_and_lets_its_encoder_go(daemon, server, media):
    source = media("blink.mp4", size="1280x720", seconds=0.1)
    await play_to_the_end(daemon, source, server.url, 2)
    before = memory_kib(daemon.pid)
    job = await play_to_the_end(daemon, source, server.url, 6)
    # Each encoder takes about 30 MiB.
    assert memory_kib(daemon.pid) < before + 90 * MIB
    assert (await daemon.control.call("stats", id=job))["connections"][0]["video"]["framesSent"] > 0


@pytest.mark.slow
@pytest.mark.timeout(1800)
async def test_memory_is_level_over_a_thousand_jobs(daemon, server, media):
    source, sizes = str(media("flash.mp4", size="320x240", seconds=0.1)), []
    # Twenty at a time. The first hundred fill the list of ended jobs.
    for batch in range(1, 51):
        options = {"source": source, "to": server.url, "videoCodec": "vp8"}
        ids = [(await daemon.control.call("publish", room=f"room{n}", **options))["id"] for n in range(20)]
        await daemon.control.until_state("ended", *ids, seconds=60)
        if batch % 5 == 0:
            await asyncio.sleep(3)  # Free memory goes back to the system 2 s after a job ends.
            sizes.append((memory_kib(daemon.pid), descriptors(daemon.pid)))
    print("KiB and descriptors after each 100 jobs:", sizes)
    early, late = min(sizes[1:4]), min(sizes[-3:])
    assert late[0] < early[0] + 10 * MIB and late[1] <= early[1] + 5


@pytest.mark.slow
@pytest.mark.timeout(1800)
@pytest.mark.parametrize("limit", [{}, {"duration": "1h"}], ids=["endless", "timed"])
async def test_memory_is_level_over_twenty_thousand_updates(daemon, server, limit):
    control, sizes = daemon.control, []
    job = (await control.call("publish", source="test", size="160x120", to=server.url, **limit))["id"]
    await control.until_state("live", job)
    for count in range(1, 20_001):
        change = {"mute": count % 4 == 0} if count % 2 == 0 else {"bitrate": f"{100 + count % 50}k"}
        await control.call("update", id=job, **change)
        if count % 2000 == 0:
            sizes.append(memory_kib(daemon.pid))
    print("KiB after each 2,000 updates:", sizes)
    assert min(sizes[-3:]) < min(sizes[1:4]) + 4 * MIB


@pytest.mark.parametrize(
    ("under", "words"),
    [(["prlimit", "--nofile=112"], "LimitNOFILE"), ([*own_user(), "prlimit", f"--nproc={MAX_TASKS}"], "TasksMax")],
    ids=["descriptors", "tasks"],
)
async def test_at_a_limit_one_job_is_refused_and_saved_jobs_wait(processes, tmp_path, server, tiny_clip, under, words):
    first, ids = await start_daemon(processes, tmp_path, under=under), []

    async def is_settled(daemon):
        return all(job["state"] in ("sending", "live", "failed") for job in (await daemon.control.jobs()).values())

    with pytest.raises(ControlError, match=words) as refused:
        for number in range(100):
            ids.append((await first.control.call("publish", source=tiny_clip, to=server.url, room=f"r{number}"))["id"])
            await until(lambda: is_settled(first))
    assert refused.value.code == -32003 and ids and list(await first.control.jobs()) == ids
    await first.control.call("update", id=ids[0], pause=True)
    await first.control.call("stop", id=ids[0])
    (await first.stop()).passed()

    options = {"source": [tiny_clip], "to": [server.url]}
    crowd = [{"id": f"job-{n}", "kind": "publish", "options": options | {"room": f"r{n}"}} for n in range(MAX_TASKS)]
    (tmp_path / "state/jobs.json").write_text(json.dumps({"version": 1, "lastNumber": 100, "jobs": crowd}))
    second = await start_daemon(processes, tmp_path, under=under)

    async def some_play_and_others_say_why_not():
        jobs = (await second.control.jobs()).values()
        return any(job["state"] == "live" for job in jobs) and any(words in job.get("error", "") for job in jobs)

    await until(some_play_and_others_say_why_not, 30, step=0.2)
    (await second.stop()).passed()
    assert len(saved_jobs(tmp_path / "state")) == MAX_TASKS


@pytest.mark.real_time
async def test_a_hung_mount_holds_up_only_what_is_on_it(processes, tmp_path, server, far_end, media, certificate, http):
    (disk := tmp_path / "disk").mkdir()
    mount = await network_share(processes, share := tmp_path / "share", of=disk)
    clip, port, peer = media("second.mp4", seconds=1), free_port(), await far_end()
    for name, original in {"playing.mp4": clip, "next.mp4": clip, "ca.pem": certificate}.items():
        shutil.copy(original, disk / name)
    (disk / "peerd.yaml").write_text("# No jobs.")
    options = "--metrics", f"127.0.0.1:{port}", "--config", share / "peerd.yaml"
    daemon = await start_daemon(processes, tmp_path, *options, under=mount.prefix)
    # This one has its state and one of its allowed folders there.
    options = "--state-dir", share / "state", "--allow-path", share, "--allow-path", clip.parent
    other = await processes.peerd("run", "--socket", tmp_path / "other.sock", *options, under=mount.prefix)
    await until(lambda: other.out)
    other.socket, control = tmp_path / "other.sock", daemon.control
    stuck = (await control.call("publish", source=f"{share}/playing.mp4", loop=True, to=server.url))["id"]
    sound = (await control.call("publish", source=str(clip), loop=True, to=peer.url))["id"]
    await control.until_state("live", stuck, sound)

    mount.process.send_signal(signal.SIGSTOP)
    try:
        place, tls = {"to": server.url, "room": "lab"}, server.url.replace("ws:", "wss:")
        commands = [
            ("serve", "--listen", "127.0.0.1:0", "--tls-cert", share / "ca.pem"),
            ("publish", "test", "--to", tls, "--ca-file", share / "ca.pem"),
            ("publish", "test", "--to", tls.replace("wss:", "https:"), "--ca-file", share / "ca.pem"),
        ]
        commands = [await processes.peerd(*command, under=mount.prefix) for command in commands]
        requests = [
            ask_aside(daemon, "publish", source=f"{share}/next.mp4", **place),
            ask_aside(daemon, "publish", source="test", tokenFile=f"{share}/token", **place),
            ask_aside(daemon, "serve", listen="127.0.0.1:0", tlsCert=f"{share}/ca.pem"),
            ask_aside(daemon, "update", id=sound, source=f"{share}/next.mp4"),
            ask_aside(daemon, "peer.generateOffer", connectionId="c", record=f"{share}/out/c.webm"),
            ask_aside(daemon, "load.start", source=f"{share}/next.mp4", **place),
            ask_aside(daemon, "reload"),
            ask_aside(other, "publish", source=f"{share}/next.mp4", **place),
            ask_aside(other, "serve", listen="127.0.0.1:0"),
            ask_aside(other, "putFile", name="a", size=0, offset=0, data="", sha256="0" * 64),
            ask_aside(other, "deleteFile", name="a"),
        ]
        messages = [str(error) for error in await asyncio.gather(*map(refusal, requests))]
        messages += [(await command.finish(15)).err for command in commands]
        assert [text for text in messages if f"'{share}/" not in text or "has not answered" not in text] == []
        assert "sdp" in await ask_aside(other, "peer.generateOffer", connectionId="c", source=str(clip))

        async def stuck_jobs():
            return [job for job in (await control.jobs()).values() if job.get("stuck")]

        (shown,) = await until(stuck_jobs)
        assert shown["id"] == stuck and "playing.mp4" in shown["error"]
        table = (await processes.run_peerd("status", "--socket", daemon.socket)).out.splitlines()
        assert [line.split()[2] for line in table[1:3]] == ["stuck", "live"]
        health = await http.get(f"http://127.0.0.1:{port}/health")
        assert (health.status, await health.text()) == (503, f"Stuck: '{stuck}'.\n")
        await control.call("update", id=stuck, mute=True)
        count = len(peer.pictures)
        await until(lambda: len(peer.pictures) > count + 10)

        await control.call("update", id=stuck, source=str(clip))
        assert await stuck_jobs() == []
        # The kernel may keep the process until the mount answers, since it has a file open there.
        daemon.child.terminate()
        await until(lambda: not daemon.socket.exists())
    finally:
        mount.process.send_signal(signal.SIGCONT)
    (await daemon.finish(10)).passed()
    (await other.stop()).passed()
    assert saved_jobs(disk / "state") == {}


async def test_changes_on_a_full_disk_are_saved_once_there_is_room(processes, tmp_path):
    disk = await small_disk(processes, tmp_path / "state", "64k")
    daemon = await start_daemon(processes, tmp_path, under=disk.prefix)
    call, options = daemon.control.call, {"source": "test", "size": "160x120", "listen": "127.0.0.1:0"}
    stopped, muted = [(await call("publish", **options))["id"] for _ in range(2)]
    with contextlib.suppress(OSError):
        (disk.view / "filler").write_bytes(bytes(100_000))

    for change in (call("stop", id=stopped), call("update", id=muted, muteAudio=True)):
        assert "is made, but is not saved yet" in str(await refusal(change))
    assert "No space left" in str(await refusal(call("publish", **options)))
    await until(lambda: sorted(os.listdir(disk.view)) == ["filler", "jobs.json", "lock"])
    (disk.view / "filler").unlink()
    await until(lambda: "saved again" in daemon.err)
    assert {name: job["muted"] for name, job in saved_jobs(disk.view).items()} == {muted: ["audio"]}


@pytest.fixture
def full_pipes():
    pipes = [os.pipe() for _ in range(2)]
    for _, writer in pipes:
        os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 4096)))
    yield {"stdout": pipes[0][1], "stderr": pipes[1][1]}
    for ends in pipes:
        for end in ends:
            os.close(end)


@pytest.mark.real_time
async def test_output_that_nobody_reads_holds_up_nothing(processes, tmp_path, far_end, full_pipes):
    socket, peer = tmp_path / "c.sock", await far_end()
    daemon = await processes.peerd("run", "--socket", socket, "--state-dir", tmp_path, "--verbose", **full_pipes)

    async def client():
        with contextlib.suppress(OSError):
            return await connect(socket)

    control = await until(client)
    job = (await control.call("publish", source="test", size="160x120", to=peer.url))["id"]
    await control.until_state("live", job)
    await until(lambda: len(peer.pictures) > 10)
    assert (await daemon.stop()).status == 0


def test_the_unit_waits_for_the_driver_of_each_device_that_it_allows():
    lines = [line.split("=", 1) for line in (ROOT / "systemd/peerd.service").read_text().splitlines() if "=" in line]

    def values(name):
        return {word for key, value in lines if key == name for word in value.split()}

    drivers = {"char-video4linux": "videodev", "char-alsa": "snd"}
    needed = {f"modprobe@{drivers[device]}.service" for device in values("DeviceAllow") - {"rw"}}
    assert needed and needed <= values("Wants") & values("After")
