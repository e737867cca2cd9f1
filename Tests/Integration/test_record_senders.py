"""`peerd record` against senders with awkward habits."""

import base64
import re

import av
import numpy as np
import pytest
from aiortc import MediaStreamTrack, RTCRtpSender
from aiortc.contrib.media import MediaPlayer

from support import files, marks, whip
from support.processes import until

pytest_plugins = ["support.web_service"]

SPS, PPS = 7, 8


def recordings(folder):
    """The oldest comes first."""
    found = (path for path in folder.glob("*") if path.suffix in (".webm", ".mkv"))
    return sorted(found, key=lambda path: path.stem)


def prefer(peer, *names):
    codecs = RTCRtpSender.getCapabilities("video").codecs
    peer.transceiver("video").setCodecPreferences([each for name in names for each in codecs if each.name == name])


def listing_vp8_first(answer):
    vp8 = re.search(r"a=rtpmap:(\d+) VP8/", answer)[1]

    def reorder(line):
        return line[1] + " ".join(sorted(line[2].split(), key=lambda each: each != vp8))

    return re.sub(r"(m=video \S+ \S+ )([\d ]+)", reorder, answer)


async def test_a_server_may_send_the_second_codec_of_its_answer(processes, service, aiortc, far_end, media, tmp_path):
    for path in ("/recorded", "/relayed"):
        (camera := aiortc()).play(whip.light_clip(media))
        prefer(camera, "H264", "VP8")
        whip.answer_with(service, path, camera, {"Location": "/session"}, edit=listing_vp8_first)
    viewer = await far_end()
    recorder = await processes.peerd("record", "--from", service.url + "/recorded", "--out", tmp_path)
    relay = await processes.peerd("publish", service.url + "/relayed", "--to", viewer.url)
    await whip.assert_plays(viewer, frames=25)
    (await recorder.stop()).passed()
    assert whip.assert_recorded(tmp_path, frames=15).suffix == ".mkv"
    assert re.search(r"video: h264.*; copied", (await relay.stop()).passed().err)


async def test_the_video_codec_that_is_named_is_asked_for_first(processes, service, aiortc, media, tmp_path):
    """Like Kurento, aiortc encodes to the first codec of the offer."""
    (camera := aiortc()).play(whip.light_clip(media))
    whip.answer_with(service, "/whep", camera, {"Location": "/session"})
    command = "record", "--from", service.url + "/whep", "--out", tmp_path, "--video-codec", "h264"
    (await processes.run_peerd(*command, "--duration", 3)).passed()
    assert whip.assert_recorded(tmp_path, frames=10).suffix == ".mkv"

    refused = await processes.run_peerd(*command, "--wav")
    assert refused.status == 2 and "--video-codec" in refused.err and "--wav" in refused.err


@pytest.mark.real_time
@pytest.mark.parametrize("how", ["ahead", "hours"])
async def test_wrong_sender_reports_change_neither_length_nor_sync(processes, strict_room, media, tmp_path, how):
    room = await strict_room("--speaker", whip.light_clip(media), "--wrong-reports", how)
    recorder = await processes.peerd("record", "--from", room.url, "--room", "lab", "--out", tmp_path, "--duration", 6)
    (await recorder.finish()).passed()
    read = marks.read(str(*recordings(tmp_path)), fps=10)
    marks.assert_in_order(read, at_least=35)
    assert read["videoSeconds"] == pytest.approx((read["last"] - read["first"]) / 10, abs=0.25)
    assert read["audioSeconds"] == pytest.approx(read["videoSeconds"], abs=0.5) and abs(read["audioLagMs"]) < 80


def units_of(data):
    return [unit for unit in re.split(b"\0{2,3}\1", data) if unit]


class StoredH264(MediaStreamTrack):
    """A file's own packets, with their presentation times. Only the first `with_sets` keep their SPS and PPS."""

    kind = "video"

    def __init__(self, path, with_sets):
        super().__init__()
        self.track, self.with_sets, self.sent = MediaPlayer(str(path), decode=False).video, with_sets, 0

    async def recv(self):
        stored = await self.track.recv()
        self.sent += 1
        kept = [
            unit for unit in units_of(bytes(stored)) if self.sent <= self.with_sets or unit[0] & 31 not in (SPS, PPS)
        ]
        packet = av.Packet(b"".join(b"\0\0\0\1" + unit for unit in kept))
        packet.pts, packet.time_base = stored.pts, stored.time_base
        return packet


@pytest.fixture
def studio(media):
    """B-frames, and a key frame every two seconds."""
    return media("studio.ts", "-an", "-c:v", "libx264", "-g", "60", "-sc_threshold", "0", "-b_strategy", "0", seconds=5)


@pytest.fixture
def send_stored(server, http, aiortc):
    async def send_stored(path, user, with_sets, fmtp=""):
        peer, track = aiortc(), StoredH264(path, with_sets)
        peer.connection.addTransceiver(track, "sendonly")
        prefer(peer, "H264")
        offer = (await peer.offer()).replace("packetization-mode=1", "packetization-mode=1" + fmtp)
        response = await http.post(f"{server.page}lab/{user}/whip", data=offer, headers=whip.SDP)
        await peer.accept(await response.text())
        return track

    return send_stored


async def test_b_frames_and_parameter_sets_that_come_once_or_never(processes, server, send_stored, studio, tmp_path):
    recorder = await processes.peerd(
        "record", "--from", server.url, "--room", "lab", "--out", tmp_path, "--segment", "1"
    )
    await until(lambda: "Recording the room" in recorder.err)
    tracks = [await send_stored(studio, "once", with_sets=1), await send_stored(studio, "never", with_sets=0)]
    await until(lambda: all(track.sent == 150 for track in tracks))
    await until(lambda: len(recordings(tmp_path)) >= 2 and recordings(tmp_path)[-1].stat().st_size > 5000)
    (await recorder.stop()).passed()

    parts = [marks.read(str(path)) for path in recordings(tmp_path)]
    assert [part["first"] for part in parts[1:]] == [part["last"] + 1 for part in parts[:-1]]
    assert all(part["first"] % 60 == 0 and part["unreadable"] == 0 for part in parts)
    with av.open(str(recordings(tmp_path)[-2])) as container:
        times = [frame.time for frame in container.decode()]
    assert times == sorted(times) and np.median(np.diff(times)) == pytest.approx(1 / 30, abs=0.002)
    assert "without an SPS and a PPS" in server.err


@pytest.mark.real_time
async def test_a_late_recorder_gets_true_times_and_the_parameter_sets_of_the_offer(
    processes, server, send_stored, studio, tmp_path
):
    with av.open(str(studio)) as container:
        sets = [unit for unit in units_of(bytes(next(container.demux()))) if unit[0] & 31 in (SPS, PPS)]
    described = ";sprop-parameter-sets=" + ",".join(base64.b64encode(unit).decode() for unit in sets)
    track = await send_stored(studio, "cam", with_sets=0, fmtp=described)
    await until(lambda: track.sent > 85)
    recorder = await processes.peerd("record", "--from", server.url, "--room", "lab", "--out", tmp_path)
    await until(lambda: track.sent == 150 and recordings(tmp_path))
    (await recorder.stop()).passed()

    read = marks.read(str(*recordings(tmp_path)))
    assert read["first"] in (60, 120) and read["unreadable"] == 0 and read["frames"] >= 140 - read["first"]
    assert read["videoSeconds"] == pytest.approx((read["last"] - read["first"]) / 30, abs=0.2)


async def test_cutting_segments_leaves_a_copied_stream_as_it_is(processes, server, media, tmp_path):
    source = media("camera.mp4", "-profile:v", "baseline", "-g", "66", "-sc_threshold", "0", seconds=5)
    recorder = await processes.peerd(
        "record", "--from", server.url, "--room", "lab", "--out", tmp_path, "--segment", "2.5"
    )
    await until(lambda: "Recording the room" in recorder.err)
    (await processes.run_peerd("publish", source, "--to", server.url, "--room", "lab")).passed()
    (await recorder.stop()).passed()
    first, second = map(files.decoded_pictures, recordings(tmp_path))
    assert len(first) == 132 and first + second == files.decoded_pictures(source)
