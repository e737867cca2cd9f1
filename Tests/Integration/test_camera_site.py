"""Cameras on the embedded server: opened on demand, starting late, and as the example config has them."""

import asyncio
import re
import time
import zlib

import av
import pytest

from support import marks, whip
from support.daemon import start_daemon
from support.files import is_no_signal
from support.processes import ROOT, cannot_run, free_port, until, until_listening
from support.rtsp_camera import RTSPCamera

GOP_SECONDS = 0.5


@pytest.fixture
def clip(media):
    return media("raw.h264", "-an", "-profile:v", "baseline", "-g", "15", seconds=20)


def camera_frames(peer):
    return [picture for picture in peer.pictures if marks.frame_number(picture) is not None]


async def assert_copied(peer, clip):
    """H.264 decodes exactly, so a frame that was encoded again would differ. Copying begins at a key frame."""
    with av.open(str(clip)) as container:
        own = [zlib.crc32(frame.to_ndarray()) for frame in container.decode(video=0)]

    def are_the_cameras_own():
        latest = [(marks.frame_number(picture), picture) for picture in peer.pictures[-20:]]
        return len(latest) == 20 and all(
            number is not None and own[number] == zlib.crc32(picture.to_ndarray()) for number, picture in latest
        )

    await until(are_the_cameras_own, step=0.2)


async def publishers_in_lobby(http, port):
    """As the page learns them."""
    async with http.ws_connect(f"ws://127.0.0.1:{port}/room") as socket:

        async def call(method, **params):
            await socket.send_json({"jsonrpc": "2.0", "id": method, "method": method, "params": params})
            while (message := await socket.receive_json()).get("id") != method:
                pass
            return message["result"]

        others = (await call("joinRoom", user="visitor", room="lobby"))["value"]
        await call("leaveRoom")
    return {other["id"] for other in others if other.get("streams")}


@pytest.mark.real_time
async def test_an_on_demand_camera_is_open_only_while_it_is_watched(processes, tmp_path, http, aiortc, clip):
    camera, absent, port, metrics = await RTSPCamera(clip).start(), RTSPCamera(clip), free_port(), free_port()
    (config := tmp_path / "peerd.yaml").write_text(f"""
metrics: 127.0.0.1:{metrics}
publish:
  door: {{source: "{camera.url}", on-demand: true, user: door, listen: "127.0.0.1:{port}"}}
""")
    control = (await start_daemon(processes, tmp_path, "--config", config)).control
    server = f"ws://127.0.0.1:{port}/room"
    down = (await control.call("publish", source=absent.url, onDemand=True, to=server, room="yard"))["id"]
    await control.until_state("live", "door", down)

    async def flags(name):
        return {id for id, job in (await control.jobs()).items() if job.get(name)}

    async def until_flagged(name, *ids):
        async def are_flagged():
            return await flags(name) == set(ids)

        await until(are_flagged)

    async def health():
        return (await http.get(f"http://127.0.0.1:{metrics}/health?sources")).status

    assert await publishers_in_lobby(http, port) == {"door"}
    assert (camera.plays, await flags("idle"), await health()) == (0, {"door", down}, 200)
    figures = await (await http.get(f"http://127.0.0.1:{metrics}/metrics")).text()
    assert 'peerd_job_idle{id="door",kind="publish"} 1\n' in figures

    start = time.monotonic()
    sessions = [await whip.watch(http, f"http://127.0.0.1:{port}/lobby/whep", viewer := aiortc())]
    await until(lambda: camera_frames(viewer))
    print(f"appeared after {(delay := time.monotonic() - start):.2f} s")
    assert delay < 2 + GOP_SECONDS
    await assert_copied(viewer, clip)

    sessions.append(await whip.watch(http, f"http://127.0.0.1:{port}/yard/whep", disappointed := aiortc()))
    await until(lambda: disappointed.pictures and is_no_signal(disappointed.pictures[-1]))
    await until_flagged("noSignal", down)
    assert (camera.plays, await flags("idle"), await health()) == (1, set(), 503)

    for session in sessions:
        await http.delete(session.url)
    await until_flagged("idle", "door", down)
    assert await health() == 200 and await publishers_in_lobby(http, port) == {"door"}

    # A recorder counts too. It gets nothing that is left over from the first session.
    recorder = (await control.call("record", **{"from": server, "out": str(tmp_path / "out")}))["id"]
    await until(lambda: camera.plays == 2)

    async def has_recorded():
        users = (await control.call("stats", id=recorder))["users"]
        return any((each.get("video") or {}).get("packetsReceived", 0) > 60 for each in users.values())

    await until(has_recorded)
    await control.call("stop", id=recorder)
    (path,) = (tmp_path / "out").rglob("*.mkv")
    marks.assert_in_order(summary := marks.read(str(path)), at_least=5)
    assert summary["first"] <= 15, summary


async def test_visits_do_not_hasten_the_logins_of_an_on_demand_camera(processes, http, aiortc, clip):
    camera = await RTSPCamera(clip).start()
    publisher = await processes.host("publish", camera.url.replace("s3cret", "wrong"), "--on-demand")
    await until(lambda: "Publishing" in publisher.err)
    whep = publisher.page.partition("?")[0] + "lobby/whep"
    session = await whip.watch(http, whep, aiortc())
    await until(lambda: camera.failed_logins == 1)
    await http.delete(session.url)
    await until(lambda: camera.failed_logins == 2)
    await asyncio.sleep(1)
    await whip.watch(http, whep, viewer := aiortc())
    await until(lambda: len(viewer.pictures) >= 3)
    assert camera.failed_logins == 2


async def test_on_demand_refuses_another_server_and_a_pipe(processes):
    server = await processes.host("serve")
    for waiting in ([], ["--wait"]):
        outcome = await processes.run_peerd("publish", "test", "--on-demand", "--to", server.url, *waiting)
        assert outcome.status == 1 and "needs a server in this process" in outcome.err
    outcome = await processes.run_peerd("publish", "-", "--on-demand", "--listen", "127.0.0.1:0")
    assert outcome.status == 1 and "which is a pipe" in outcome.err


@pytest.mark.real_time
@pytest.mark.parametrize("place", ["in process", "elsewhere"])
async def test_a_camera_that_starts_late_is_copied(processes, http, aiortc, clip, place):
    camera = RTSPCamera(clip)
    if place == "in process":
        server = publisher = await processes.host("publish", camera.url)
    else:
        server = await processes.host("serve")
        publisher = await processes.peerd("publish", camera.url, "--to", server.url)
    await until(lambda: "No signal" in publisher.err)
    address = server.url.replace("ws:", "http:").removesuffix("/room")
    await whip.watch(http, address + "/lobby/whep", viewer := aiortc())
    await until(lambda: viewer.pictures and is_no_signal(viewer.pictures[-1]))
    await camera.start()
    await assert_copied(viewer, clip)
    assert camera.plays == 1 and publisher.err.count("Publishing to") == 1


@pytest.mark.real_time
async def test_the_site_config_runs_as_written(processes, tmp_path, http, media):
    if not (mediamtx := ROOT / ".build/conda/bin/mediamtx").exists():
        cannot_run("MediaMTX is not installed, which takes micromamba")
    rtsp, out = free_port(), tmp_path / "recordings"
    others = "".join(f"{name}: no\n" for name in ("rtmp", "hls", "webrtc", "srt"))
    settings = f"rtspAddress: 127.0.0.1:{rtsp}\nrtspTransports: [tcp]\n{others}paths:\n  all_others:\n"
    (tmp_path / "mediamtx.yml").write_text(settings)
    source = media("camera.mp4", "-profile:v", "baseline", "-g", "30", seconds=20)
    server = await processes.start(mediamtx, tmp_path / "mediamtx.yml", cwd=tmp_path)
    await until_listening(rtsp)

    text = (ROOT / "config/camera-site.yaml").read_text().replace("/var/lib/peerd/recordings", str(out))
    text = re.sub(r"rtsp://192\.0\.2\.(\d+)/stream", rf"rtsp://127.0.0.1:{rtsp}/\1", text)
    urls = re.findall(r'rtsp://[^"]+', text)
    assert len(urls) == 3 and all(url.startswith("rtsp://127.0.0.1:") for url in urls)
    for url in urls:
        await processes.start(
            "ffmpeg", "-v", "error", "-re", "-i", source, "-c", "copy", "-f", "rtsp", "-rtsp_transport", "tcp", url
        )
    await until(lambda: server.out.count("is publishing") == 3)

    # The default port is part of what is tested, so it is not changed.
    (config := tmp_path / "site.yaml").write_text(text)
    daemon = await start_daemon(processes, tmp_path, "--config", config)
    await daemon.control.until_state("live", "front", "yard", "gate", "archive")
    names = await publishers_in_lobby(http, 8443)
    assert len(names) == 3 and {"yard", "gate"} < names
    assert (await http.get("http://127.0.0.1:8443/")).status == 200

    await until(lambda: len(list(out.rglob("*.mkv"))) == 3)
    await asyncio.sleep(1.5)
    (await daemon.stop()).passed()
    recordings = list(out.rglob("*.mkv"))
    assert len(recordings) == 3
    for path in recordings:
        marks.assert_in_order(marks.read(str(path)), at_least=15)
