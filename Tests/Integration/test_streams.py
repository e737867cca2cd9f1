"""Cameras, streams by URL, programs and pipes."""

import asyncio
import itertools
import os
import pathlib
import signal
import ssl
import subprocess
import time

import pytest
from aiohttp import web

from support.files import is_no_signal
from support.marks import assert_in_order, frame_number
from support.processes import ROOT, cannot_run, free_port, until, until_listening
from support.rtsp_camera import SIDE_TRACKS, RTSPCamera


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


@pytest.fixture
def play(processes, far_end):
    """Publishes a source until aiortc has decoded so many of its frames in order, and returns the log."""

    async def play(*arguments, frames=10):
        peer = await far_end()
        publisher = await processes.peerd("publish", *arguments, "--to", peer.url)
        await until(lambda: sum(number is not None for _, number in peer.tally.frames) >= frames, 25)
        assert not peer.tally.summary()["wentBack"]
        return (await publisher.stop()).passed().err

    return play


@pytest.fixture
def tls(tmp_path):
    """Makes a server's context and its certificate, for an address."""

    def make(name, address="127.0.0.1"):
        key, certificate = tmp_path / f"{name}.key", tmp_path / f"{name}.pem"
        command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -addext"
        names = f"subjectAltName=IP:{address}"
        subprocess.run([*command.split(), names, "-keyout", key, "-out", certificate], check=True, capture_output=True)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate, key)
        return context, certificate

    return make


@pytest.fixture
async def site(tmp_path):
    """Serves `tmp_path`, and the handlers that it is given. Returns its address."""
    runners = []

    async def start(context=None, **handlers):
        app, port = web.Application(), free_port()
        app.add_routes([*(web.get(f"/{name}", each) for name, each in handlers.items()), web.static("/", tmp_path)])
        runners.append(web.AppRunner(app, shutdown_timeout=0.1))
        await runners[-1].setup()
        await web.TCPSite(runners[-1], "127.0.0.1", port, ssl_context=context).start()
        return f"http{'s' * bool(context)}://127.0.0.1:{port}"

    yield start
    for runner in runners:
        await runner.cleanup()


async def test_a_useless_side_track_does_not_hold_up_the_video(play, raw_h264):
    cameras = [await RTSPCamera(raw_h264, side_track=name).start() for name in SIDE_TRACKS]
    logs = await asyncio.gather(*(play(camera.url) for camera in cameras))
    assert [camera.plays for camera in cameras] == [1] * 4
    assert [log.count("is left out") for log in logs] == [0, 1, 1, 0]


@pytest.mark.real_time
async def test_a_slow_camera_plays_on_one_session(play, media):
    clip = media("slow.h264", "-an", "-profile:v", "baseline", seconds=20, fps=1)
    camera = await RTSPCamera(clip, fps=1, side_track="silent audio").start()
    assert "No signal" not in await play(camera.url, frames=2) and camera.plays == 1


async def test_any_digest_and_any_password_logs_in(play, raw_h264):
    kinds = [["MD5"], ["MD5", "SHA-256"], ["SHA-256"]]
    cameras = [await RTSPCamera(raw_h264, password="Tu#l/i?p", digests=each).start() for each in kinds]
    logs = await asyncio.gather(*(play(camera.url, "--verbose") for camera in cameras))
    assert not any(camera.failed_logins for camera in cameras) and "Tu#" not in "".join(logs)


async def test_a_refused_login_is_tried_once_and_then_left_alone(processes, far_end, raw_h264):
    async def failed_logins(digests):
        camera, peer = await RTSPCamera(raw_h264, digests=digests).start(), await far_end()
        await processes.peerd("publish", camera.url.replace("s3cret", "wrong"), "--to", peer.url)
        await until(lambda: len(peer.pictures) >= 4)
        return camera.failed_logins

    assert await asyncio.gather(failed_logins([]), failed_logins(["SHA-256"])) == [1, 1]


async def test_rtsps_is_verified_on_request(processes, play, raw_h264, tls):
    (context, own), (misnamed, other) = tls("own"), tls("other", "127.0.0.2")
    camera, impostor = [await RTSPCamera(raw_h264, tls=each).start() for each in (context, misnamed)]
    for certificate in (own, other):
        refused = await processes.run_peerd("probe", impostor.url, "--ca-file", certificate)
        assert refused.status == 1 and "certificate" in refused.err and impostor.plays == 0
    unverified, verified = await asyncio.gather(play(impostor.url), play(camera.url, "--ca-file", own))
    assert unverified.count("unverified") == 1 and "unverified" not in verified


async def test_streams_play_by_url(processes, play, site, media, tmp_path):
    clip = media("stream.mp4", "-profile:v", "baseline", "-g", "15", seconds=20)
    subprocess.run(["ffmpeg", "-v", "error", "-i", clip, "-t", "5", "-q:v", "5", tmp_path / "%d.jpg"], check=True)

    async def mjpeg(request):
        response = web.StreamResponse(headers={"Content-Type": "multipart/x-mixed-replace; boundary=b"})
        await response.prepare(request)
        for number in range(1, 151):
            jpeg = (tmp_path / f"{number}.jpg").read_bytes()
            await response.write(
                b"--b\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n" % (len(jpeg), jpeg)
            )
            await asyncio.sleep(1 / 30)
        return response

    async def send(*output):
        await processes.start("ffmpeg", "-v", "error", "-re", "-i", clip, "-c", "copy", *output)

    rtmp, srt, udp = (f"{scheme}://127.0.0.1:{free_port()}" for scheme in ("rtmp", "srt", "udp"))
    await send("-f", "flv", "-listen", "1", rtmp + "/live/key")
    await send("-f", "mpegts", srt + "?mode=listener")
    await send("-f", "mpegts", udp + "?pkt_size=1316")
    await send("-hls_time", "0.5", tmp_path / "live.m3u8")
    address = await site(video=mjpeg)
    (tmp_path / "mirrors.m3u").write_text(f"{address}/absent.ts\n{address}/live.m3u8\n")
    sources = [rtmp + "/live/key", srt, udp, address + "/video", address + "/mirrors.m3u"]
    await asyncio.gather(*(play(source, frames=40) for source in sources))


async def test_a_refusing_srt_server_is_reported_in_one_line(processes):
    address = f"srt://127.0.0.1:{free_port()}"
    await processes.start(
        "ffmpeg", "-v", "quiet", "-i", address + "?mode=listener&passphrase=0123456789", "-f", "null", "-"
    )
    outcome = await processes.run_peerd("probe", address + "?passphrase=wrong-s3cret")
    assert outcome.status == 1 and len(outcome.err.splitlines()) == 1 and "s3cret" not in outcome.err


async def test_a_playlist_cannot_lead_to_a_file_or_an_untrusted_server(processes, site, media, tls, tmp_path):
    segment = tmp_path / "segment.ts"
    segment.write_bytes(media("segment.ts", seconds=1).read_bytes())
    (context, certificate), (stranger, _) = tls("own"), tls("stranger")
    trusted, untrusted = await site(context), await site(stranger)

    async def is_read(name, address):
        playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{address}\n#EXT-X-ENDLIST\n"
        (tmp_path / name).write_text(playlist if name.endswith("8") else address)
        return (await processes.run_peerd("probe", f"{trusted}/{name}", "--ca-file", certificate)).status == 0

    addresses = [f"{trusted}/segment.ts", f"{untrusted}/segment.ts", f"file:{segment}", f"file://{segment}"]
    for suffix in ("m3u8", "m3u"):
        tries = [is_read(f"{index}.{suffix}", each) for index, each in enumerate(addresses)]
        assert await asyncio.gather(*tries) == [True, False, False, False]
    assert "certificate" in (await processes.run_peerd("probe", f"{trusted}/0.m3u8")).err


async def test_a_program_is_restarted_and_ends_with_the_job(processes, far_end, media, tmp_path):
    clip, peer = media("short.h264", "-an", "-profile:v", "baseline", seconds=0.5), await far_end()
    script = tmp_path / "a camera"
    # The first run ends. The second leaves a child of its own waiting.
    second_run = "sleep 60 >&- & echo $! > child; wait"
    script.write_text(f'#!/bin/sh\necho "$1" >> runs\ncat "{clip}"\n[ -e ran ] && {{ {second_run}; }}\n: > ran\n')
    script.chmod(0o755)
    publisher = await processes.peerd("publish", f"exec:'{script}' $HOME;s3cret", "--to", peer.url, cwd=tmp_path)
    await until(lambda: (tmp_path / "child").exists() and any(number for _, number in peer.tally.frames))
    log = (await publisher.stop()).passed().err
    assert (tmp_path / "runs").read_text() == "$HOME;s3cret\n" * 2
    assert "ended with status 0" in log and "s3cret" not in log
    child = pathlib.Path("/proc", (tmp_path / "child").read_text().strip(), "cmdline")
    await until(lambda: not child.exists() or not child.read_bytes(), 3)


async def test_a_program_that_fails_is_quoted_without_its_secrets(processes):
    absent = await processes.run_peerd("probe", "exec:no-such-program")
    assert absent.status == 1 and "No such file" in absent.err
    failing = await processes.run_peerd("probe", "exec:sh -c 'echo no rtsp://admin:s3cret@camera/ >&2; exit 3'")
    assert "status 3 after saying 'no rtsp://camera/'" in failing.err


async def test_either_kind_can_be_left_out(receive, media):
    clip = media("second.mp4", seconds=1)
    silent, blind = await asyncio.gather(receive(clip, "--no-audio"), receive(clip, "--no-video"))
    assert silent.pictures and not silent.sounds and blind.sounds and not blind.pictures


async def test_an_unknown_scheme_is_named(processes):
    outcome = await processes.run_peerd("probe", "onvif://admin:s3cret@camera/live")
    assert outcome.status == 2 and "'onvif' is an unknown scheme" in outcome.err and "s3cret" not in outcome.err


@pytest.mark.real_time
async def test_a_resting_pipe_keeps_its_picture(processes, far_end, media):
    (reading, writing), peer = os.pipe(), await far_end()
    await processes.peerd("publish", "-", "--to", peer.url, stdin=reading)
    source = media("rest.mkv", "-an", "-profile:v", "baseline", seconds=3)
    await processes.start("ffmpeg", "-v", "error", "-re", "-i", source, "-c", "copy", "-f", "nut", "-", stdout=writing)
    await until(lambda: sum((number or 0) >= 88 for _, number in peer.tally.frames) >= 5)
    assert not any(map(is_no_signal, peer.pictures[-5:]))
    os.close(reading), os.close(writing)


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
async def test_raw_pictures_are_told_from_a_file_by_their_pace_alone(processes):
    """A second of them is more than a file is read ahead."""
    raw = "-f lavfi -i color=s=1280x720:r=15 -t 4 -pix_fmt yuv420p -f yuv4mpegpipe -"

    async def is_live(pace):
        reading, writing = os.pipe()
        probe = await processes.peerd("probe", "-", "--json", stdin=reading)
        await processes.start("ffmpeg", "-v", "quiet", *pace, *raw.split(), stdout=writing)
        os.close(reading), os.close(writing)
        return (await probe.finish()).passed().json["live"]

    assert await is_live(["-re"]) and not await is_live([])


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
