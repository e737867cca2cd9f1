"""RTSP cameras and pipes."""

import asyncio
import itertools
import os
import signal
import time

import pytest

from support.files import is_no_signal
from support.marks import assert_in_order, frame_number
from support.processes import ROOT, cannot_run, free_port, until, until_listening
from support.rtsp_camera import RTSPCamera


@pytest.fixture
def raw_h264(media):
    return media("raw.h264", "-an", "-profile:v", "baseline", "-g", "15", seconds=20)


def shows_the_camera(peer):
    return peer.pictures and frame_number(peer.pictures[-1]) is not None


def shows_the_filler(peer):
    return peer.pictures and is_no_signal(peer.pictures[-1])


@pytest.mark.real_time
@pytest.mark.parametrize("place", ["sdp", "stream"])
async def test_parameter_sets_precede_every_idr(processes, far_end, raw_h264, place):
    camera, peer = await RTSPCamera(raw_h264, place).start(), await far_end()
    publisher = await processes.peerd("publish", camera.url, "--to", peer.url)
    await until(lambda: len(peer.pictures) > 50)
    assert "copied" in (await publisher.stop()).passed().err

    def types(packets):
        return [(each.payload[1] if each.payload[0] & 31 == 28 else each.payload[0]) & 31 for each in packets]

    pictures = [types(group) for _, group in itertools.groupby(peer.video_packets, lambda packet: packet.timestamp)]
    key_frames = [units for units in pictures if 5 in units]
    assert len(key_frames) >= 4 and all(units[:3] == [7, 8, 5] for units in key_frames)
    assert_in_order(peer.tally.summary(), at_least=50)


@pytest.mark.real_time
async def test_a_camera_comes_and_goes_on_one_connection(processes, far_end, raw_h264):
    camera, peer = RTSPCamera(raw_h264, "sdp"), await far_end()
    publisher = await processes.peerd("publish", camera.url, "--to", peer.url, "--verbose")
    await until(lambda: shows_the_filler(peer))
    await camera.start()
    await until(lambda: shows_the_camera(peer) and len(peer.pictures) > 30)
    camera.is_silent = True
    await until(lambda: shows_the_filler(peer))
    camera.is_silent = False
    await until(lambda: shows_the_camera(peer))
    await until(lambda: publisher.err.count("is delivering") == 2)
    log = (await publisher.stop()).passed().err

    assert "Connection refused" in log and "has stopped delivering" in log and "s3cret" not in log
    assert len(peer.server.requests("publishVideo")) == 1
    assert all(a.pts < b.pts for a, b in itertools.pairwise(peer.pictures))
    elapsed = peer.tally.frames[-1][0] - peer.tally.frames[0][0]
    assert (peer.pictures[-1].pts - peer.pictures[0].pts) / 90000 == pytest.approx(elapsed, abs=0.5)


async def test_a_wrong_password_is_named_and_not_shown(processes, raw_h264):
    camera = await RTSPCamera(raw_h264, "sdp").start()
    outcome = await processes.run_peerd("probe", camera.url.replace("s3cret", "hunter2"), "--verbose")
    assert outcome.status == 1 and "401" in outcome.err and "hunter2" not in outcome.err + outcome.out


@pytest.mark.parametrize("transport", ["tcp", "udp"])
async def test_a_camera_behind_mediamtx_starts_late_and_reboots(processes, far_end, media, tmp_path, transport):
    if not (mediamtx := ROOT / ".build/conda/bin/mediamtx").exists():
        cannot_run("MediaMTX is not installed, which takes micromamba")
    port, peer = free_port(), await far_end()
    others = "".join(f"{name}: no\n" for name in ("rtmp", "hls", "webrtc", "srt"))
    (tmp_path / "mediamtx.yml").write_text(f"rtspAddress: 127.0.0.1:{port}\n{others}paths:\n  all_others:\n")
    await processes.start(mediamtx, tmp_path / "mediamtx.yml", cwd=tmp_path)
    await until_listening(port)
    url, source = f"rtsp://127.0.0.1:{port}/cam", media("camera.mp4", "-profile:v", "baseline", "-g", "30", seconds=20)
    await processes.peerd("publish", url, "--rtsp-transport", transport, "--to", peer.url)

    for _ in ("late start", "reboot"):
        await until(lambda: shows_the_filler(peer))
        start, beeps = time.monotonic(), len(peer.tally.beeps)
        camera = await processes.start(
            "ffmpeg", "-v", "error", "-re", "-i", source, "-c", "copy", "-f", "rtsp", "-rtsp_transport", "tcp", url
        )
        await until(lambda: shows_the_camera(peer))
        print(f"appeared after {(delay := time.monotonic() - start):.2f} s")
        assert delay < 3
        await until(lambda beeps=beeps: len(peer.tally.beeps) > beeps)
        await camera.stop(signal.SIGKILL)


@pytest.mark.real_time
async def test_a_live_pipe_is_passed_on_at_its_own_rate(processes, far_end, media):
    # As from rpicam-vid: no timestamps. The stream claims 25 fps, and comes at 40.
    source = media("claims25.h264", "-an", "-profile:v", "baseline", "-g", "25", seconds=7, fps=25)
    (reading, writing), peer = os.pipe(), await far_end()
    publisher = await processes.peerd("publish", "-", "--to", peer.url, stdin=reading)
    camera = await processes.start(
        "ffmpeg", "-v", "error", "-readrate", "1.6", "-i", source, "-c", "copy", "-f", "h264", "-", stdout=writing
    )
    os.close(reading), os.close(writing)
    await camera.finish()
    behind = 174 - frame_number(peer.pictures[-1])
    assert "copied" in (await publisher.finish()).passed().err
    assert_in_order(peer.tally.summary(), at_least=170)
    assert behind < 15 and (peer.pictures[-1].pts - peer.pictures[-81].pts) / 90000 == pytest.approx(2, abs=0.3)


@pytest.mark.real_time
async def test_a_file_poured_into_a_pipe_is_paced(processes, receive, media):
    reading, writing = os.pipe()
    await processes.start("cat", media("a.mkv", "-c:a", "flac"), stdout=writing)
    os.close(writing)
    with open(media("second.mp4", seconds=1), "rb") as redirected:
        piped, direct = await asyncio.gather(receive("-", stdin=reading), receive("-", stdin=redirected))
    os.close(reading)
    assert_in_order(piped.tally.summary(), at_least=88)
    assert piped.tally.summary()["videoSeconds"] == pytest.approx(3, abs=0.3) and len(piped.tally.beeps) == 3
    assert_in_order(direct.tally.summary(), at_least=28)


async def test_a_silent_pipe_does_not_hold_up_a_stop(processes):
    reading, writing = os.pipe()
    publisher = await processes.peerd("publish", "-", stdin=reading)
    await until(lambda: len(os.listdir(f"/proc/{publisher.pid}/task")) >= 4)
    assert (await publisher.stop()).status == 0
    os.close(reading), os.close(writing)


@pytest.mark.real_time
async def test_absent_devices_are_explained(processes, far_end):
    assert "No camera was found" in (await processes.run_peerd("devices")).passed().out or os.path.exists("/dev/video0")
    outcome = await processes.run_peerd("loopback", "/dev/video99", "--json")
    assert outcome.json["failedStage"] == "source" and "peerd devices" in outcome.err
    peer = await far_end()
    publisher = await processes.peerd("publish", "/dev/video99", "--audio-from", "alsa:hw:99", "--to", peer.url)
    await until(lambda: shows_the_filler(peer) and "'alsa:hw:99' is not available" in publisher.err)
