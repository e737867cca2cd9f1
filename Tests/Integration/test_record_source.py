"""`peerd record --from SOURCE`, and what manifests say of a camera that is away."""

import itertools
import json
import subprocess

import av
import pytest

from support import whip
from support.daemon import ControlError, start_daemon
from support.processes import free_port, until


def manifests(folder):
    return [json.loads(path.read_text()) for path in sorted(folder.glob("*.json"))]


def decoded(path):
    """A hash of each frame that FFmpeg decodes, in the order of presentation."""
    command = "ffmpeg", "-v", "error", "-i", path, "-an", "-fps_mode", "passthrough", "-f", "framemd5", "-"
    lines = subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()
    return [line.split()[-1] for line in lines if not line.startswith("#")]


def clip_that_webrtc_cannot_carry(media):
    video = "-c:v libx265 -preset ultrafast -pix_fmt yuv420p10le"
    settings = "log-level=none:bframes=3:b-adapt=0:keyint=10:open-gop=0"
    return media("deep.mp4", *video.split(), "-x265-params", settings, seconds=2, fps=10)


@pytest.mark.real_time
async def test_a_camera_keeps_its_own_video_across_an_outage(processes, media, tmp_path, monkeypatch):
    url = f"rtsp://127.0.0.1:{(port := free_port())}/door"
    for name, value in {"RTSP": "yes", "RTSPADDRESS": f"127.0.0.1:{port}", "RTSPTRANSPORTS": "tcp"}.items():
        monkeypatch.setenv("MTX_" + name, value)
    server = await whip.start_mediamtx(processes, tmp_path)
    clip, out = clip_that_webrtc_cannot_carry(media), tmp_path / "out"
    looping = "-re", "-stream_loop", -1, "-i", clip
    camera = "ffmpeg", "-v", "error", *looping, "-c", "copy", "-rtsp_transport", "tcp", "-f", "rtsp", url

    def outages():
        return [each for manifest in manifests(out) for each in manifest["noSignal"]]

    first = await processes.start(*camera)
    await until(lambda: "is publishing to path" in server.out)
    recorder = await processes.peerd("record", "--from", url, "--out", out, "--segment", "1s")
    await until(lambda: "Finished" in recorder.out, 30)
    await first.stop()
    await until(lambda: any(each["seconds"] is None for each in outages()), 30)
    finished = recorder.out.count("Finished")
    await processes.start(*camera)
    await until(lambda: recorder.out.count("Finished") >= finished + 2, 30)
    (await recorder.stop()).passed()

    files = manifests(out)
    assert all(each["complete"] and each["user"] == "door" for each in files), files
    assert {each["video"] for each in files} - {None} == {"h265"} and "opus" in {each["audio"] for each in files}
    assert any(each["seconds"] > 0 for each in outages()), files
    frames = [frame for each in files if each["video"] for frame in decoded(out / each["file"])]
    assert len(frames) >= 10 and set(frames) <= set(decoded(clip))


async def test_a_file_keeps_every_frame_and_its_time(processes, media, tmp_path):
    clip = clip_that_webrtc_cannot_carry(media)
    (await processes.run_peerd("record", "--from", clip, "--out", tmp_path / "out")).passed()
    (path,) = (tmp_path / "out").glob("*.mkv")
    assert decoded(path) == decoded(clip)
    with av.open(str(path)) as container:
        times = [frame.time for frame in container.decode(video=0)]
    # A busy machine can make playing slip, which lengthens a step.
    assert min(later - earlier for earlier, later in itertools.pairwise(times)) > 0.09, times


async def test_a_camera_that_never_answers_fails_the_job(processes, tmp_path):
    url = f"rtsp://admin:Tulip@127.0.0.1:{free_port()}/door"
    ended = await processes.run_peerd("record", "--from", url, "--out", tmp_path / "out", "--duration", 2)
    assert ended.status == 1 and "/door" in ended.err and "Tulip" not in ended.err, ended.err
    assert not list((tmp_path / "out").iterdir())


async def test_the_daemon_records_only_the_sources_that_it_allows(processes, tmp_path):
    out = tmp_path / "out"
    (config := tmp_path / "peerd.yaml").write_text(f"allow-path: [{out}]\nallow-scheme: [ws]\n")
    control = (await start_daemon(processes, tmp_path, "--config", config)).control
    refusals = {config: "allow-path", f"rtsp://127.0.0.1:{free_port()}/door": "allow-scheme", "exec:true": "allow-exec"}
    for source, setting in refusals.items():
        with pytest.raises(ControlError, match=setting):
            await control.call("record", **{"from": str(source), "out": str(out)})

    await control.call("record", **{"from": "test", "out": str(out), "segment": "1s"})
    await until(lambda: any(each["complete"] and each["video"] for each in manifests(out)), 30)
    whole = next(each for each in manifests(out) if each["complete"] and each["video"])
    assert whole["video"] == "vp8" and decoded(out / whole["file"])


async def test_a_card_from_the_same_daemon_is_marked(processes, tmp_path):
    port, out = free_port(), tmp_path / "out"
    (config := tmp_path / "peerd.yaml").write_text(f"""
publish:
  door: {{source: "rtsp://127.0.0.1:{free_port()}/absent", listen: "127.0.0.1:{port}", user: door, size: 160x120}}
  yard: {{source: test, listen: "127.0.0.1:{port}", user: yard, size: 160x120, fps: 5}}
record:
  all: {{from: "ws://127.0.0.1:{port}/room", out: "{out}"}}
""")
    daemon = await start_daemon(processes, tmp_path, "--config", config)

    def marked():
        return {each["user"]: bool(each["noSignal"]) for each in manifests(out)}

    await until(lambda: marked() == {"door": True, "yard": False}, 30)
    (await daemon.stop()).passed()
    assert marked() == {"door": True, "yard": False}
