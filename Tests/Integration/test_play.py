"""`peerd play`, `record --mix` and `publish --speaker`. FFmpeg reads back each sink."""

import asyncio
import fcntl
import json
import os

import av
import pytest

from support import files, marks, sound, whip
from support.daemon import ControlError
from support.processes import free_port, until

H264 = ("-profile:v", "baseline", "-g", "15")
VP8 = ("-c:v", "libvpx", "-deadline", "realtime", "-g", "15", "-c:a", "libopus")


@pytest.fixture
def h264(media):
    return media("play.mp4", *H264, seconds=30, size="192x144")


@pytest.fixture
def vp8(media):
    return media("play.webm", *VP8, seconds=30, size="192x144")


@pytest.fixture
def publish(processes, server):
    async def publish(source, user, *options, **settings):
        publisher = await processes.peerd("publish", source, "--to", server.url, "--user", user, *options, **settings)
        await until(lambda: "Publishing" in publisher.err)
        return publisher

    return publish


@pytest.fixture
def play(processes, server):
    return lambda user, *options, **settings: processes.peerd(
        "play", "--from", server.url, "--user", user, *options, **settings
    )


def assert_plays_in_step(path, frames, may_repeat=False):
    seen = marks.read(str(path))
    assert seen["frames"] >= frames and seen["beeps"] >= 2 and abs(seen["audioLagMs"]) <= 45, seen
    # A grid is black until its first picture.
    assert seen["wentBack"] == 0 and seen["unreadable"] <= 15 * may_repeat and (may_repeat or not seen["repeated"]), (
        seen
    )


def codecs(path):
    return sorted(stream["codec_name"] for stream in files.ffprobe(path, "-show_streams")["streams"])


@pytest.mark.real_time
async def test_each_format_is_read_back_from_standard_output(publish, play, h264, tmp_path):
    await publish(h264, "ana")
    formats = {
        "matroska": [],
        "s16le": ["--sample-rate", "16k", "--channels", "1"],
        "y4m": ["--size", "192x144", "--fps", "15"],
    }
    players = []
    for name, options in formats.items():
        with open(tmp_path / name, "wb") as output:
            common = "--only", "ana", "--to", "-", "--duration", "4", "--format", name
            players.append(await play(name, *common, *options, stdout=output))
    for player in players:
        (await player.finish()).passed()

    assert_plays_in_step(tmp_path / "matroska", frames=100)
    assert codecs(tmp_path / "matroska") == ["h264", "pcm_s16le"] and "copied" in players[0].err
    pcm = (tmp_path / "s16le").read_bytes()
    assert len(pcm) / 32_000 == pytest.approx(4, abs=0.4) and sound.pitches(pcm, 16_000).count(1000) >= 27
    raw = marks.read(str(tmp_path / "y4m"))
    assert raw["frames"] == pytest.approx(60, abs=6) and raw["last"] - raw["first"] > 90 and not raw["wentBack"], raw


@pytest.mark.real_time
async def test_rtmp_srt_and_rtsp_are_read_back_through_mediamtx(processes, publish, play, h264, vp8, tmp_path):
    ports = {name: free_port() for name in ("rtsp", "rtmp", "srt")}
    mediamtx = await whip.start_mediamtx(processes, tmp_path, also=ports)
    await asyncio.gather(publish(h264, "ana"), publish(vp8, "ben"))
    sinks = {
        "rtmp": ("ana", f"rtmp://127.0.0.1:{ports['rtmp']}/rtmp"),
        "srt": ("ana", f"srt://127.0.0.1:{ports['srt']}?streamid=publish:srt"),
        "rtsp": ("ana", f"rtsp://127.0.0.1:{ports['rtsp']}/rtsp"),
        "encoded": ("ben", f"rtmp://127.0.0.1:{ports['rtmp']}/encoded", "--size", "192x144"),
    }
    players = [await play(name, "--only", user, "--to", *rest) for name, (user, *rest) in sinks.items()]

    async def read_back(name):
        await until(lambda: f"is publishing to path '{name}'" in mediamtx.out)
        # Over RTSP, FFmpeg would put the tracks in step only at the first sender report.
        source = "-i", f"srt://127.0.0.1:{ports['srt']}?streamid=read:{name}"
        reader = await processes.start(
            "ffmpeg", "-v", "error", *source, "-t", 5, "-c", "copy", tmp_path / f"{name}.mkv"
        )
        (await reader.finish()).passed()

    await asyncio.gather(*map(read_back, sinks))
    for name in sinks:
        assert_plays_in_step(tmp_path / f"{name}.mkv", frames=80, may_repeat=name == "encoded")
    assert ["copied" in player.err for player in players] == [True, True, True, False]
    assert not any("warning" in player.err for player in players)

    await mediamtx.stop()
    mediamtx = await whip.start_mediamtx(processes, tmp_path, also=ports)
    await until(lambda: all(f"is publishing to path '{name}'" in mediamtx.out for name in sinks), 30)
    for player in players:
        (await player.stop()).passed()


async def test_a_daemon_counts_what_a_stalled_pipe_loses_and_waits_for_its_next_reader(
    processes, server, daemon, publish, play, h264, tmp_path
):
    await publish(h264, "ana", "--loop")
    os.mkfifo(pipe := tmp_path / "pipe")
    job = (await daemon.control.call("play", to=str(pipe), only="ana", **{"from": server.url}))["id"]
    assert (await daemon.control.jobs())[job]["state"] == "opening"
    stalled = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    fcntl.fcntl(stalled, fcntl.F_SETPIPE_SZ, 4096)

    async def has_dropped():
        return min((await daemon.control.call("stats", id=job))["framesDropped"].values()) > 50

    await until(has_dropped)
    assert "Its reader does not keep up" in daemon.err
    os.close(stalled)
    await until(lambda: daemon.err.count("Waiting for a program") == 2)
    reader = await processes.start("ffmpeg", "-v", "error", "-i", pipe, "-t", 1, "-c", "copy", tmp_path / "next.mkv")
    (await reader.finish()).passed()
    marks.assert_in_order(marks.read(str(tmp_path / "next.mkv")), at_least=10)
    await daemon.control.call("stop", id=job)

    player = await play("once", "--to", pipe, "--format", "s16le")
    (await (await processes.start("head", "-c", 1000, pipe)).finish()).passed()
    assert "warning" not in (await player.finish()).passed().err.lower()


async def test_what_cannot_be_played_to_is_named(processes, server, daemon, publish, h264, tmp_path):
    await publish(h264, "ana")
    (file := tmp_path / "kept.mkv").write_text("kept")
    cases = [
        (1, "is not a named pipe", file),
        (1, "alsa:nothing", "alsa:nothing"),
        (1, "does not take the stream", f"rtmp://127.0.0.1:{free_port()}/live/s3cret", "--only", "ana"),
        (2, "Give alsa:DEVICE, -, a named pipe", "ftp://example.org"),
        (2, "--json and --to -", "-", "--json"),
        (2, "--format, which is for pipes", "alsa:default", "--format", "y4m"),
        (2, "--format s16le", "-", "--channels", "1"),
        (2, "--no-audio and a sink", "-", "--format", "s16le", "--no-audio"),
    ]
    for status, words, *options in cases:
        outcome = await processes.run_peerd("play", "--from", server.url, "--to", *options)
        assert outcome.status == status and words in outcome.err and "s3cret" not in outcome.err, outcome
    assert file.read_text() == "kept"
    with pytest.raises(ControlError, match="standard input or output"):
        await daemon.control.call("play", to="-", **{"from": server.url})
    outcome = await processes.run_peerd(
        "publish", "test", "--to", "http://localhost/a/whip", "--speaker", "alsa:default"
    )
    assert outcome.status == 2 and "--speaker-from" in outcome.err


@pytest.mark.real_time
async def test_the_mix_is_one_file_whose_grid_follows_joins_and_leaves(processes, server, publish, h264, vp8, tmp_path):
    options = "--mix", "--size", "768x288", "--out", tmp_path / "out"
    recorder = await processes.peerd("record", "--from", server.url, *options)
    await until(lambda: "Recording" in recorder.err)
    ana = await publish(h264, "ana")
    await asyncio.sleep(2.5)
    await publish(vp8, "ben", "--no-audio")
    await asyncio.sleep(1.5)
    await ana.stop()
    await asyncio.sleep(1)
    (await recorder.stop()).passed()

    (path,) = (tmp_path / "out").glob("mix*.webm")
    assert json.loads(path.with_suffix(".json").read_text())["complete"]
    tally, layouts = marks.Tally(), []
    with av.open(str(path)) as container:
        for frame in container.decode(video=0, audio=0):
            if isinstance(frame, av.AudioFrame):
                tally.add(frame, frame.time)
                continue
            left, middle, right = (marks.number_in_part(frame, start, 0, 384, 288) for start in (0, 192, 384))
            shown = (left, right) if left is not None else (middle,) if middle is not None else ()
            if shown and (not layouts or len(layouts[-1][0]) != len(shown)):
                layouts.append([])
            if shown:
                layouts[-1].append(shown)
            if shown and len(layouts) < 3:
                tally.add_picture(shown[0], "", frame.time)
    assert [len(layout[0]) for layout in layouts] == [1, 2, 1]
    for layout in layouts:
        for tile in zip(*layout, strict=True):
            numbers = [number for number in tile if number is not None]
            assert numbers == sorted(numbers) and len(set(numbers)) >= 15, numbers
    assert len(tally.beeps) >= 4 and abs(tally.audio_lag_ms(30)) <= 45


async def test_a_speaker_plays_the_others_and_not_its_own_publisher(processes, server, daemon, publish, h264, tmp_path):
    speaker = sound.FileSpeaker(tmp_path)
    await publish(files.make(tmp_path, "opus60.ogg"), "door", "--loop", "--speaker", speaker.device, env=speaker.env)
    await publish(h264, "visitor")
    await until(lambda: speaker.pitches().count(1000) >= 18)
    assert 400 not in speaker.pitches()


async def test_a_hosted_rooms_token_does_not_go_to_the_speakers_server(processes, tmp_path):
    speaker, requests = sound.FileSpeaker(tmp_path), []

    async def refuse(reader, writer):
        requests.append(await reader.readuntil(b"\r\n\r\n"))
        writer.close()

    async with await asyncio.start_server(refuse, "127.0.0.1", port := free_port()):
        options = "--speaker", speaker.device, "--speaker-from", f"http://127.0.0.1:{port}/door/whep"
        await processes.host("publish", "test", "--token", "s3cret", *options, env=speaker.env)
        await until(lambda: requests)
    assert b"s3cret" not in requests[0]


@pytest.mark.real_time
async def test_a_pipe_plays_a_burst_whole_and_can_be_cut_off(server, daemon, play, tmp_path):
    speaker = sound.FileSpeaker(tmp_path)
    await play("ear", "--to", speaker.device, env=speaker.env)
    os.mkfifo(pipe := tmp_path / "pipe")
    starting = asyncio.create_task(daemon.control.call("publish", source=str(pipe), to=server.url))
    with await asyncio.to_thread(open, pipe, "wb", buffering=0) as voice:
        voice.write(sound.endless_wav_header(24_000))
        for _ in range(100):
            voice.write(bytes(960))
            await asyncio.sleep(0.02)
        job = (await starting)["id"]
        await daemon.control.until_state("live", job)
        writing = asyncio.create_task(asyncio.to_thread(voice.write, sound.tone(500, 1) + sound.tone(700, 20)))
        await until(lambda: 700 in speaker.pitches())
        await daemon.control.call("update", id=job, interrupt=True)
        await writing
        await asyncio.sleep(0.3)
        voice.write(sound.tone(900, 0.5) + bytes(24_000))
        await until(lambda: speaker.pitches().count(900) >= 45)
    heard = speaker.pitches()
    assert heard.count(500) >= 95 and heard.count(700) < 40, heard
