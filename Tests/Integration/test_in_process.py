"""Jobs that name a server of their own process meet it in the hub."""

import os
import shutil
from pathlib import Path

from support import marks, whip
from support.hosts import HERE
from support.processes import free_port, until


def udp_sockets(pid):
    """Those of its connections. A server's shared port is bound to every address, and they are not."""
    tables = [Path(f"/proc/{pid}/net/{name}") for name in ("udp", "udp6")]
    rows = [row.split() for table in tables if table.exists() for row in table.read_text().splitlines()[1:]]
    held = {os.path.realpath(each).rpartition("/")[2] for each in Path(f"/proc/{pid}/fd").iterdir()}
    return [row[1] for row in rows if f"socket:[{row[9]}]" in held and row[1].partition(":")[0].strip("0")]


def camera(media):
    """It is copied, and has one key frame in 20 s."""
    return str(media("camera.mp4", "-profile:v", "baseline", "-g", "600", seconds=20))


async def test_a_daemon_serves_publishes_and_records_with_no_connection(daemon, media, tmp_path, http, aiortc):
    control, port = daemon.control, free_port()
    await control.call("serve", listen=f"0.0.0.0:{port}", token="s3cret")
    ways = {
        "room": {"url": f"ws://localhost:{port}/room", "room": "lab"},
        "tree": {"url": f"ws://{HERE}:{port}{whip.TREE}", "tree": "oak"},
        "whip": {"url": f"http://127.0.0.1:{port}/door/whip"},
    }

    async def start(kind, way, token="s3cret"):
        options = dict(ways[way], token=token)
        url = options.pop("url")
        if kind == "publish":
            # Jobs that shared a file would not all start at its key frame.
            options |= {"source": str(shutil.copy(camera(media), tmp_path / f"{way}-{token}.mp4")), "to": url}
        else:
            options |= {"from": url.replace("/whip", "/whep"), "out": str(tmp_path / way)}
        return (await control.call(kind, **options))["id"]

    async def video(job):
        return (await control.call("stats", id=job))["connections"][0]["video"]

    publishers = [await start("publish", way) for way in ways]
    await control.until_state("live", *publishers)

    async def have_sent(frames):
        return all([(await video(job))["framesSent"] >= frames for job in publishers])

    await until(lambda: have_sent(20))
    recorders = [await start("record", way) for way in ways]
    await control.until_state("live", *recorders)
    await until(lambda: have_sent(70))
    assert udp_sockets(daemon.pid) == []
    (connection,) = (await control.call("stats", id=publishers[0]))["connections"]
    assert (connection["route"]["remote"]["port"], connection["video"]["packetsLost"]) == (port, 0)

    for job in recorders:
        await control.call("stop", id=job)
    for way in ways:
        # The recorders came late, and got the frames since the key frame with their true times.
        seen = marks.read(str(whip.assert_recorded(tmp_path / way, frames=65)))
        assert seen["first"] == 0 and abs(seen["videoSeconds"] - seen["last"] / 30) < 0.1, seen

    await whip.watch(http, f"http://127.0.0.1:{port}/oak/whep?token=s3cret", viewer := aiortc())
    await until(lambda: len(viewer.pictures) >= 10)
    assert viewer.tally.summary()["unreadable"] == 0

    async def is_refused(job):
        summary = (await control.jobs())[job]
        return summary["state"] == "connecting" and "answered with HTTP 401" in summary.get("error", "")

    for kind, way in [("publish", "whip"), ("publish", "tree"), ("record", "room")]:
        job = await start(kind, way, token="wrong")
        await until(lambda job=job: is_refused(job))


async def test_jobs_find_a_listener_that_starts_later_and_restarts(daemon, media):
    control, port = daemon.control, free_port()
    urls = [f"ws://127.0.0.1:{port}/room", f"http://127.0.0.1:{port}/door/whip"]
    jobs = [(await control.call("publish", source=camera(media), to=url, wait=True))["id"] for url in urls]
    for _ in range(2):
        server = (await control.call("serve", listen=f"127.0.0.1:{port}"))["id"]
        await control.until_state("live", *jobs)
        await until(lambda: not udp_sockets(daemon.pid))
        await control.call("stop", id=server)
        await control.until_state("reconnecting", *jobs)
    assert "The server closed the room 'lobby'" in daemon.err
    assert "The other side closed the media connection" in daemon.err
