"""`peerd record`, read back with FFmpeg and Chromium."""

import asyncio
import base64
import datetime
import glob
import json
import os
import signal
import subprocess
import time
import wave

import av
import numpy as np
import pytest
from aiortc import MediaStreamTrack

from support import files, marks
from support.limits import own_user
from support.page import open_page, share_marked_camera
from support.processes import PEERD, until


@pytest.fixture
def out(tmp_path):
    return tmp_path / "new folder" / "recordings"


@pytest.fixture
def record(processes, out):
    async def record(url, *options, **settings):
        recorder = await processes.peerd("record", "--from", url, "--room", "lab", "--out", out, *options, **settings)
        await until(lambda: "Recording the room" in recorder.err)
        return recorder

    return record


@pytest.fixture
def publish(processes, server):
    return lambda source, user, *options: processes.peerd(
        "publish", source, "--to", server.url, "--room", "lab", "--user", user, *options
    )


def recordings(folder, user=""):
    return sorted(path for path in folder.glob(f"{user}*") if path.suffix != ".json" and not path.name.startswith("."))


def manifest(path):
    return json.loads(path.with_suffix(".json").read_text())


def seek_in_chromium(browser, path, seconds):
    """The file's duration, and the number in the picture at that time."""
    browser.get("about:blank")
    script = """const [data, seconds, bits] = arguments;
      const video = document.createElement("video");
      video.src = URL.createObjectURL(new Blob([Uint8Array.from(atob(data), (letter) => letter.charCodeAt(0))]));
      await new Promise((done, fail) => Object.assign(video, { onloadeddata: done, onerror: fail }));
      await new Promise((done) => Object.assign(video, { onseeked: done, currentTime: seconds }));
      const canvas = new OffscreenCanvas(bits * 4, 40).getContext("2d");
      canvas.drawImage(video, 0, 0, bits * 4, 40);
      const row = (y) => [...canvas.getImageData(0, y, bits * 4, 1).data].filter((_, index) => index % 16 === 9);
      return [video.duration, [row(2), row(6)]];"""
    duration, rows = browser.execute_script(script, base64.b64encode(path.read_bytes()).decode(), seconds, marks.BITS)
    return duration, marks.number_in(np.array(rows))


@pytest.mark.real_time
async def test_each_publisher_gets_a_file_with_its_own_bytes(server, record, publish, media, out, browser):
    sources = {
        "vp8": media("copy.webm", "-c:v", "libvpx", "-deadline", "realtime", "-g", "30", "-c:a", "libopus", seconds=5),
        "h264": media("copy.mp4", "-profile:v", "baseline", "-g", "30", seconds=5),
    }
    recorder = await record(server.url, "--only", "vp8", "--only", "h264", "--json")
    for publisher in [await publish(source, user) for user, source in (sources | {"other": sources["vp8"]}).items()]:
        (await publisher.finish()).passed()
    events = [json.loads(line)["event"] for line in (await recorder.stop()).passed().out.splitlines()]
    assert sorted(events) == ["closed", "closed", "opened", "opened"]

    for path, user, suffix in zip(recordings(out), ("h264", "vp8"), (".mkv", ".webm"), strict=True):
        read, about = marks.read(str(path)), manifest(path)
        assert path.suffix == suffix and files.decoded_pictures(path) == files.decoded_pictures(sources[user])
        assert abs(read["audioLagMs"]) < 45 and read["declaredSeconds"] == pytest.approx(5, abs=0.3)
        assert (about["user"], about["complete"], about["gaps"], about["bytes"]) == (
            user,
            True,
            [],
            path.stat().st_size,
        )
        assert 0 < time.time() - datetime.datetime.fromisoformat(about["start"]).timestamp() < 30
        first = files.ffprobe(path, "-select_streams", "v", "-read_intervals", "3.5%+#1", "-show_packets")["packets"][0]
        assert float(first["pts_time"]) == pytest.approx(3, abs=0.3)
        duration, number = seek_in_chromium(browser, path, 3.5)
        assert duration == pytest.approx(5, abs=0.3) and number == pytest.approx(105, abs=9)


@pytest.mark.real_time
@pytest.mark.parametrize("codec", ["VP8", "H264"])
async def test_a_killed_recording_of_the_speaker_plays_to_the_last_second(strict_room, record, small_clip, out, codec):
    room, seconds = await strict_room("--speaker", small_clip, "--codec", codec), 10 if codec == "VP8" else 4
    recorder = await record(room.url)
    (path,) = await until(lambda: [each for each in recordings(out) if each.with_suffix(".json").exists()])
    start = datetime.datetime.fromisoformat(manifest(path)["start"]).timestamp()
    await asyncio.sleep(start + seconds - time.time())
    await recorder.stop(signal.SIGKILL)
    read = marks.read(str(path))
    marks.assert_in_order(read, at_least=(seconds - 1) * 30)
    assert read["audioSeconds"] >= seconds - 1 and abs(read["audioLagMs"]) < 45 and not manifest(path)["complete"]
    assert (await room.report())["faults"] == []


@pytest.mark.real_time
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
async def test_chromium_is_recorded(server, record, browser, out, how):
    open_page(browser, server.page + "?room=lab&user=web")
    recorder = await record(server.url)
    await share_marked_camera(browser)
    await until(lambda: recordings(out))
    await asyncio.sleep(6)
    await recorder.stop(how)

    read = marks.read(str(recordings(out)[0]), fps=25)
    print(read)
    assert read["frames"] > 100 and read["wentBack"] == 0 and read["unreadable"] == 0 and read["beeps"] >= 5
    assert abs(read["audioLagMs"]) < 45 and (read["declaredSeconds"] is not None) == (how == signal.SIGINT)


@pytest.mark.real_time
async def test_a_full_disk_is_a_clear_error_and_the_file_plays(processes, server, publish, small_clip, out):
    await publish(small_clip, "cam")
    limited = ["prlimit", "--fsize=150000", PEERD, "record", "--from", server.url, "--room", "lab", "--out", out]
    outcome = await (await processes.start(*limited)).finish()
    assert outcome.status == 1 and "File too large. What was recorded so far plays" in outcome.err.splitlines()[-1]
    (path,) = recordings(out)
    read = marks.read(str(path))
    marks.assert_in_order(read, at_least=45)
    with av.open(str(path)) as container:
        assert sum(packet.size for packet in container.demux()) > 130000


@pytest.mark.parametrize("room_left", [0, 400])
async def test_a_disk_with_no_room_for_media_is_left_without_litter(record, server, publish, media, out, room_left):
    await publish(media("light.mp4", seconds=20, fps=10), "cam")
    outcome = await (await record(server.url, under=["prlimit", f"--fsize={room_left}"])).finish()
    assert outcome.status == 1 and "File too large" in outcome.err and list(out.iterdir()) == []


@pytest.mark.real_time
async def test_a_publisher_for_whom_there_is_no_thread_is_tried_again(processes, record, server, publish, media, out):
    async def limit_tasks(count):
        command = [*own_user(), "prlimit", "--pid", recorder.pid, f"--nproc={count}:"]
        (await (await processes.start(*command)).finish()).passed()

    def has_media(user):
        return any(path.stat().st_size > 20_000 for path in recordings(out, user))

    clip = media("light.mp4", seconds=20, fps=10)
    recorder = await record(server.url, under=own_user())
    await publish(clip, "first")
    await until(lambda: recordings(out))
    await limit_tasks(len(os.listdir(f"/proc/{recorder.pid}/task")))
    await publish(clip, "second")
    await until(lambda: "'second' cannot be recorded" in recorder.err)
    assert "TasksMax" in recorder.err and recordings(out, "second") == []

    await limit_tasks(1000)
    await until(lambda: has_media("second"))
    (await recorder.stop()).passed()
    for user in ("first", "second"):
        marks.assert_in_order(marks.read(str(*recordings(out, user)), fps=10), at_least=2)


@pytest.mark.real_time
async def test_size_changes_and_high_rates_are_kept(server, record, publish, out, tmp_path):
    sources = {"sizes": files.make(tmp_path, "reschange.h264"), "fast": files.make(tmp_path, "fps60.mp4")}
    recorder = await record(server.url)
    publishers = [await publish(source, user) for user, source in sources.items()]
    publishers.append(await publish(sources["sizes"], "vp8", "--video-codec", "vp8"))
    await asyncio.gather(*(publisher.finish() for publisher in publishers))
    (await recorder.stop()).passed()
    for user, source in sources.items():
        assert files.decoded_pictures(recordings(out, user)[0]) == files.decoded_pictures(source)
    for (path,) in (recordings(out, "sizes"), recordings(out, "vp8")):
        assert marks.read(str(path))["sizes"] == ["320x180", "640x360"]
        assert [(each["width"], round(each["at"])) for each in manifest(path)["sizes"]] == [(320, 0), (640, 1)]


class Withheld(MediaStreamTrack):
    """A track whose first seconds are captured and never sent."""

    def __init__(self, track, seconds):
        super().__init__()
        self.kind, self.track, self.seconds = track.kind, track, seconds

    async def recv(self):
        while (frame := await self.track.recv()).time < self.seconds:
            pass
        return frame


@pytest.mark.real_time
async def test_a_track_that_is_late_or_never_comes(server, record, enter, aiortc, media, out):
    # Four senders share this process, and a larger picture would make them stutter.
    clip = media("tiny.mp4", "-preset", "ultrafast", seconds=12, size="112x80")
    recorder = await record(server.url)
    cases = {"late-video": (0, 1.99), "late-audio": (1.9, 0), "no-video": (0, 99), "no-audio": (99, 0)}
    for user, delays in cases.items():
        (peer := aiortc()).play(clip, lambda track, delays=delays: Withheld(track, delays[track.kind == "video"]))
        await (await enter(server.url, user)).negotiate(peer, "publishVideo", user, doLoopback=False)
    await until(lambda: len(recordings(out)) == 4 and all(path.stat().st_size > 2000 for path in recordings(out)), 2.2)
    await asyncio.sleep(5)
    (await recorder.stop()).passed()

    read = {user: marks.read(str(*recordings(out, user))) for user in cases}
    assert read["no-video"]["beeps"] >= 5 and read["no-video"]["frames"] == 0
    assert read["no-audio"]["frames"] > 150 and read["no-audio"]["audioSeconds"] == 0
    assert read["late-video"]["first"] == 60 and read["late-audio"]["first"] == 0
    for kind in ("video", "audio"):
        (gap,) = manifest(*recordings(out, "late-" + kind))["gaps"]
        assert (gap["kind"], gap["at"]) == (kind, 0) and 1.2 < gap["seconds"] < 2.2  # Less the time to subscribe.
        assert abs(read["late-" + kind]["audioLagMs"]) < 45


async def test_segments_start_at_key_frames_and_lose_nothing(server, record, publish, media, out):
    recorder = await record(server.url, "--segment", "1.5")
    (await (await publish(media("five.mp4", seconds=5), "cam")).finish()).passed()
    (await recorder.stop()).passed()
    parts = [marks.read(str(path)) for path in sorted(recordings(out), key=lambda path: manifest(path)["start"])]
    assert len(parts) in (3, 4) and [part["first"] for part in parts] == [0] + [part["last"] + 1 for part in parts[:-1]]
    assert parts[-1]["last"] == 149 and all(part["unreadable"] == 0 for part in parts)
    assert sum(part["audioSeconds"] for part in parts) == pytest.approx(5, abs=0.25)


async def test_limits_delete_only_its_own_oldest_files(server, record, publish, small_clip, out):
    out.mkdir(parents=True)
    strangers = {"cam-20200101T000000Z.webm": b"x" * 500_000, "cam-20200101T000000Z.json": b"{}", "notes.txt": b"mine"}
    for name, data in strangers.items():
        (out / name).write_bytes(data)
        os.utime(out / name, (1.6e9, 1.6e9))
    await publish(small_clip, "cam")
    recorder = await record(server.url, "--max-size", "150k", "--json")
    await until(lambda: recorder.out.count('"deleted"') >= 2)
    events = [json.loads(line) for line in (await recorder.stop()).passed().out.splitlines()]
    opened, deleted = ([each["path"] for each in events if each["event"] == name] for name in ("opened", "deleted"))
    kept = [path for path in recordings(out, "cam") if path.name not in strangers]
    assert deleted == opened[: len(deleted)] and sorted(opened[len(deleted) :]) == list(map(str, kept))
    assert sum(path.stat().st_size for path in kept) <= 150_000

    os.utime(kept[0], (time.time() - 8 * 86400,) * 2)
    (await (await record(server.url, "--keep", "7d", "--only", "nobody", "--duration", "0.1")).finish()).passed()
    assert [path.exists() for path in kept] == [False] + [True] * (len(kept) - 1) and not kept[0].with_suffix(
        ".json"
    ).exists()
    assert {name: (out / name).read_bytes() for name in strangers} == strangers


@pytest.mark.real_time
async def test_sound_alone_as_wav_or_webm_under_a_hostile_name(server, record, publish, out, tmp_path):
    recorders = [
        await record(
            server.url, "--user", "a", "--wav", "--sample-rate", "16000", "--sample-width", "24", "--channels", "1"
        ),
        await record(server.url, "--user", "b", "--wav", "--sample-width", "8"),
        await record(server.url, "--user", "c", "--audio-only"),
    ]
    name = "../../\x1b[2J é/x"
    # A recorder subscribes only once the publisher is there, so silence comes first and the tone is measured.
    clip = tmp_path / "tone.ts"
    recipe = f"{files.PATTERN} -f lavfi -i sine=d=1.5 -af adelay=1500 {files.X264} -bf 0 -c:a aac"
    subprocess.run(["ffmpeg", "-v", "error", *recipe.split(), clip], check=True)
    (await (await publish(clip, name)).finish()).passed()
    for recorder in recorders:
        assert "\x1b" not in (await recorder.stop()).passed().out
    paths = recordings(out)
    assert (
        len(paths) == 3
        and len(list(out.parent.rglob("*"))) == 7
        and {manifest(path)["user"] for path in paths} == {name}
    )
    shapes = set()
    for path in paths:
        with av.open(str(path)) as container:
            assert not container.streams.video
            resampler = av.AudioResampler("flt", "mono", 8000)
            sound = np.concatenate(
                [part.to_ndarray()[0] for frame in container.decode() for part in resampler.resample(frame)]
            )
        tone = sound[np.argmax(np.abs(sound) > 0.04) :]
        assert files.pitch(tone, 8000) == pytest.approx(440, abs=2)
        assert len(tone) / 8000 == pytest.approx(1.45, abs=0.2)
        if path.suffix == ".wav":
            with wave.open(str(path)) as header:
                shapes.add((header.getframerate(), header.getsampwidth(), header.getnchannels()))
                assert header.getnframes() / header.getframerate() == pytest.approx(len(sound) / 8000, abs=0.02)
    assert shapes == {(16000, 3, 1), (48000, 1, 2)}


@pytest.mark.real_time
async def test_the_wall_clock_can_step_mid_call(processes, record, small_clip, out, tmp_path):
    (clock := tmp_path / "clock").write_text("@1970-01-01 00:01:00")
    faked = os.environ | {
        "LD_PRELOAD": glob.glob("/usr/lib/*/faketime/libfaketimeMT.so.1")[0],
        "FAKETIME_TIMESTAMP_FILE": str(clock),
        "FAKETIME_NO_CACHE": "1",
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
        "FAKETIME_FORCE_MONOTONIC_FIX": "0",
        "TZ": "UTC",
    }
    host = await processes.host("publish", small_clip, "--room", "lab", "--user", "cam", env=faked)
    recorder = await record(host.url, "--segment", "2", env=faked)
    await until(lambda: recordings(out))
    (step := tmp_path / "step").write_text("+0")
    step.replace(clock)
    await until(lambda: len(recordings(out)) == 3)
    for process in (recorder, host):
        (await process.stop()).passed()
    old, new = (marks.read(str(path)) for path in recordings(out)[:2])
    assert [manifest(path)["start"][:4] for path in recordings(out)[:2]] == ["1970", time.strftime("%Y")]
    assert new["first"] == old["last"] + 1 and max(old["longestGapMs"], new["longestGapMs"]) < 100
    assert new["videoSeconds"] == pytest.approx(2, abs=0.4) and abs(new["audioLagMs"]) < 45
