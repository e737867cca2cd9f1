"""Awkward files, as aiortc receives them."""

import asyncio
import itertools
import shutil
import time

import numpy as np
import pytest

from support import files
from support.marks import assert_in_order, frame_number
from support.processes import until


@pytest.fixture(scope="session")
def awkward(tmp_path_factory):
    folder = tmp_path_factory.mktemp("awkward")
    return lambda name: files.make(folder, name)


def steps(peer):
    """Between pictures, in milliseconds of RTP time."""
    return [round((b.pts - a.pts) / 90) for a, b in itertools.pairwise(peer.pictures)]


def luma(peer):
    return [picture.to_ndarray(format="gray").tobytes() for picture in peer.pictures]


@pytest.mark.parametrize(
    ("arguments", "copied", "reason"),
    [
        ("flat.mp4", True, "as it is"),
        ("odd.webm", True, "as it is"),
        ("opus60.ogg", True, "as it is"),
        ("flat.mp4 --size 320x240 --fps 30 --video-codec h264", True, "as it is"),
        ("bframes.mp4", False, "B-frames"),
        ("bframes.mp4 --copy always", True, "although it has B-frames"),
        ("flat.mp4 --copy never", False, "turned off"),
        ("flat.mp4 --size 160x120", False, "--size"),
        ("flat.mp4 --fps 10", False, "--fps"),
        ("flat.mp4 --video-codec vp8", False, "--video-codec"),
        ("flat.mp4 --video-bitrate 300k", False, "--video-bitrate"),
        ("opus60.ogg --audio-bitrate 24k", False, "--audio-bitrate"),
        ("rot90.mp4", False, "upright"),
        ("tenbit.mkv", False, "8-bit"),
        ("interlaced.ts", False, "interlaced"),
        ("anamorphic.mp4", False, "not square"),
        ("webcam422.avi", False, "does not carry mjpeg"),
    ],
)
async def test_probe_says_what_is_copied_and_why(processes, awkward, arguments, copied, reason):
    name, *options = arguments.split()
    (track,) = (await processes.run_peerd("probe", awkward(name), "--json", *options)).passed().json["tracks"]
    assert track["copied"] == copied and reason in track["reason"]


@pytest.mark.real_time
@pytest.mark.parametrize(
    "sizes",
    [
        {"bframes.mp4": "320x240", "rot90.mp4": "240x320", "rot180.mp4": "320x240", "anamorphic.mp4": "426x240"},
        {"odd.webm": "321x241", "odd444.mkv": "320x240", "tenbit.mkv": "320x240", "interlaced.ts": "320x240"},
        {"webcam422.avi": "320x240", "fullrange.mkv": "320x240", "bt709.mp4": "320x240"},
    ],
)
async def test_pictures_arrive_upright_in_the_right_colours_and_aspect(receive, awkward, sizes):
    paths = [awkward(name) for name in sizes]
    for path, peer in zip(paths, await asyncio.gather(*map(receive, paths)), strict=True):
        assert peer.tally.sizes == [sizes[path.name]] and len(peer.pictures) >= 40 and min(steps(peer)) > 0, path.name
        first = peer.pictures[0]
        error = np.abs(
            first.to_ndarray(format="rgb24").astype(int) - files.as_ffmpeg_shows_it(path, first.width, first.height)
        )
        # A wrong range or matrix shifts whole areas of colour by 10 or more.
        assert np.median(error.max(axis=2)) <= 5 and error.mean() < 8, path.name
        assert path.name != "bframes.mp4" or "B-frames" in peer.outcome.err


@pytest.mark.real_time
async def test_copied_video_is_the_files_own(receive, awkward):
    paths = [awkward(name) for name in ("slices.mp4", "odd.webm", "reschange.h264", "fps60.mp4")]
    slices, odd, resized, fast = peers = await asyncio.gather(*map(receive, paths))
    for path, peer in zip(paths, peers, strict=True):
        original = files.decoded_pictures(path)
        assert luma(peer) == original[: len(peer.pictures)] and len(peer.pictures) >= len(original) - 1, path.name
    pictures = [list(group) for _, group in itertools.groupby(slices.video_packets, lambda packet: packet.timestamp)]
    assert len(pictures) == 45 and all([p.marker for p in group] == [0] * (len(group) - 1) + [1] for group in pictures)
    assert min(map(len, pictures)) >= 4
    assert resized.tally.sizes == ["320x180", "640x360"] and set(steps(resized)) == {33} and set(steps(fast)) == {17}


@pytest.mark.real_time
async def test_variable_rate_and_a_late_start_keep_their_spacing(receive, awkward):
    variable, late, thinned = await asyncio.gather(
        receive(awkward("vfr.mp4")), receive(awkward("late.ts")), receive(awkward("fps60.mp4"), "--fps", "20")
    )
    assert steps(variable)[:34] == [33] * 30 + [333] * 4
    assert set(steps(late)) == {33} and len(late.pictures) >= 44 and late.tally.audio_seconds > 1.3
    assert set(steps(thinned)) == {50}


async def test_audio_shapes_are_heard_at_their_pitch_in_real_time(receive, awkward):
    names = ["mono441.m4a", "centre51.mka", "opus60.ogg", "cover.mp3"]
    paths, start = [awkward(name) for name in names], time.monotonic()
    for name, peer in zip(names, await asyncio.gather(*map(receive, paths)), strict=True):
        left = np.concatenate([frame.to_ndarray()[0, ::2] for frame in peer.sounds]) / 32768
        assert files.pitch(left, 48000) == pytest.approx(440, abs=1) and left.std() > 0.01, name
        assert len(left) / 48000 == pytest.approx(3.9, abs=0.2), name  # aiortc keeps the last four packets.
        assert "m=video" not in peer.server.requests("publishVideo")[0]["params"]["sdpOffer"]
    assert time.monotonic() - start > 4


@pytest.mark.real_time
async def test_a_playlist_and_a_still_picture_under_any_name(receive, media, awkward, tmp_path):
    names = {"http:é 1%d.mp4": media("second.mp4", seconds=1), "-a b:c.wav": media("second.wav", "-vn", seconds=1)}
    names["rtsp: 100%d.png"] = awkward("still.png")
    for name, original in names.items():
        shutil.copy(original, tmp_path / name)
    video, sound, still = names
    playlist, alone = await asyncio.gather(
        receive("--", video, sound, video, cwd=tmp_path), receive(still, "--duration", "2", cwd=tmp_path)
    )
    numbers = [number for _, number in playlist.tally.frames if number is not None]
    assert numbers[:58] == [*range(30), *range(28)] and len(playlist.tally.beeps) == 3 and min(steps(playlist)) > 0
    assert len(alone.pictures) >= 9 and set(steps(alone)[1:]) == {200}


@pytest.mark.real_time
@pytest.mark.parametrize("options", [["--video-codec", "h264"], ["--video-encoder", "libx264"]])
async def test_h264_is_encoded(receive, media, options):
    peer = await receive(media("second.mp4", seconds=1), *options)
    assert peer.outcome.json["connections"][0]["video"]["codec"] == "h264"
    assert_in_order(peer.tally.summary(), at_least=28)


async def test_an_encoder_that_cannot_work_is_refused_at_once(processes):
    for name, phrase in (("h265", "Choose one of: libx264"), ("h264_v4l2m2m", "has its hardware")):
        outcome = await processes.run_peerd("publish", "test", "--video-encoder", name)
        assert outcome.status == 1 and phrase in outcome.err and not outcome.out


@pytest.mark.real_time
async def test_the_far_ends_codec_decides_between_copying_and_encoding(processes, strict_room, media):
    copyable = media("baseline.mp4", "-profile:v", "baseline", seconds=1)
    for codec, source, phrase in (
        ("VP8", copyable, "does not take h264"),
        ("H264", media("second.mp4", seconds=1), "encoded as H264"),
    ):
        room = await strict_room("--codec", codec)
        assert phrase in (await processes.run_peerd("publish", source, "--to", room.url)).passed().err
        assert_in_order((await room.report())["publications"][0], at_least=28)


@pytest.mark.real_time
async def test_h264_is_received(driver, strict_room, small_clip):
    await driver.watch((await strict_room("--codec", "H264", "--speaker", small_clip)).url, "lab", "speaker")
    await until(lambda: len(driver.seen("picture")) >= 30)
    assert_in_order(driver.tally("viewer").summary(), at_least=30)


@pytest.mark.real_time
async def test_a_copied_stream_answers_a_key_frame_request_and_then_copies_again(processes, far_end, media):
    path = media("gop4.mp4", "-profile:v", "baseline", "-g", "120", "-sc_threshold", "0", seconds=5)
    peer = await far_end()
    publisher = await processes.peerd("publish", path, "--to", peer.url)
    await until(lambda: len(peer.pictures) >= 30)
    await peer.ask_for_key_frame()
    (await publisher.finish()).passed()

    assert_in_order(peer.tally.summary(), at_least=145)
    _, answer, own = [frame_number(picture) for picture in peer.pictures if picture.key_frame]
    assert 30 <= answer < 30 + 60 and own == 120
    original = files.decoded_pictures(path)
    copied = [
        frame_number(picture) for picture, data in zip(peer.pictures, luma(peer), strict=True) if data in original
    ]
    assert copied[:answer] == list(range(answer)) and copied[answer] == 120


@pytest.mark.real_time
async def test_a_running_job_is_swapped_paused_and_muted_on_one_connection(driver, far_end, media, awkward):
    peer = await far_end()
    await driver(
        "job.start", source=str(media("long.mp4", "-profile:v", "baseline", "-g", "600", seconds=20)), url=peer.url
    )
    await until(lambda: len(peer.pictures) > 10)

    await driver("job.pause", paused=True)
    await asyncio.sleep(0.3)
    count = len(peer.pictures)
    await asyncio.sleep(0.7)
    assert len(peer.pictures) == count and await driver("job.source") == "paused"
    await driver("job.pause", paused=False)
    await until(lambda: len(peer.pictures) > count + 10)
    assert_in_order(peer.tally.summary(), at_least=20)

    await driver("job.mute", kind="video", muted=True)
    await until(lambda: peer.pictures[-1].to_ndarray(format="gray").max() < 20)
    await driver("job.mute", kind="video", muted=False)
    await until(lambda: frame_number(peer.pictures[-1]))

    with pytest.raises(Exception, match="No such file"):
        await driver("job.replace", source="absent.mp4")
    await driver("job.replace", source=str(awkward("rot90.mp4")))
    await until(lambda: peer.tally.sizes == ["320x240", "240x320"])
    assert min(steps(peer)) > 0 and len(peer.server.requests("publishVideo")) == 1
