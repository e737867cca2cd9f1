"""`peerd console` with the daemon: uploads, job ids, and the modules that ship, with their media decoded."""

import hashlib
import json
import re
import shutil
import signal
import wave
from pathlib import Path
from random import Random

import numpy as np
import pytest

from support import files, marks
from support.daemon import start_daemon
from support.processes import until

pytest_plugins = ["support.console"]


@pytest.fixture
async def daemon(processes, tmp_path_factory):
    """It runs in another folder than the console."""
    folder = tmp_path_factory.mktemp("daemon")
    return await start_daemon(processes, folder, cwd=folder)


async def states(daemon):
    return [job["state"] for job in (await daemon.control.jobs()).values()]


async def test_an_upload_and_live_job_ids(console, daemon, tmp_path):
    content = Random(1).randbytes(1_200_000)
    (tmp_path / "big file.bin").write_bytes(content)
    (tmp_path / "empty").touch()
    terminal = await console(PEERD_SOCKET=str(daemon.socket))
    await terminal.enter("putF\tda\tbig\t")
    assert re.search(r"Sending \[#+ +\] 65% of 1.2 MB", terminal.raw) and "Sending" not in terminal.recent
    stored = Path(re.search(r'"path": "(.*)"', (await terminal.enter(":show")).replace("\n", ""))[1].split('"')[0])
    assert stored.name == "big file.bin" and stored.read_bytes() == content

    for keys, prompt in [("putFile", r"data\* \(file\)"), ("em\t", r"name \(string\)"), ("none", "Send it")]:
        await terminal.enter(keys, then=prompt)
    await terminal.enter("")
    assert stored.with_name("none").read_bytes() == b""
    assert "✗ putFile" in await terminal.enter(f"putFile data=big\tname=bad sha256={hashlib.sha256().hexdigest()}")
    assert not stored.with_name("bad").exists()

    await daemon.control.call("stop", **await daemon.control.call("serve", listen="127.0.0.1:0"))
    job = (await daemon.control.call("serve", listen="127.0.0.1:0"))["id"]
    assert f'→ stop id="{job}"' in await terminal.enter("sto\t\t\t")
    await terminal.shows(f'← jobState id="{job}" state="ended"')


@pytest.mark.real_time
async def test_streaming_sends_a_video_file_and_an_audio_file(console, processes, daemon, strict_room, media, home):
    room = await strict_room()
    shutil.copy(media("three.mp4"), home["cwd"] / "clip.mp4")
    terminal = await console("--socket", daemon.socket)
    for keys, prompt in [(":run str\t", r"source\*"), ("cl\t", r"to \("), (room.url, "seconds")]:
        await terminal.enter(keys, then=prompt)
    values = [f"source={media('a.wav', '-vn')}", f"to={room.url}", "user=radio"]
    radio = await processes.peerd("console", "--socket", daemon.socket, "--run", "streaming", *values, **home)
    assert "✓ streaming passed" in await terminal.enter(":done")
    assert re.search(r"320x240  [1-9]\d fps  [1-9]\d* kbit/s  0.0% loss", terminal.raw)
    assert re.search(r"\d s  [1-9]\d* kbit/s", (await radio.finish()).passed().out)
    sound, video = sorted((await room.report())["publications"], key=lambda each: each["frames"])
    marks.assert_in_order(video, at_least=86)
    assert (sound["name"], sound["frames"], sound["beeps"], video["beeps"]) == ("radio", 0, 3, 3)


async def test_a_module_stops_its_job_however_it_ends(console, processes, daemon, home):
    terminal = await console("--socket", daemon.socket)
    await terminal.enter(":run streaming source=test", then="Ctrl-C stops")
    terminal.type("\x03")
    await terminal.asks()
    failure = await terminal.enter(":run streaming source=absent.mp4")
    assert "absent.mp4" in failure.replace("\n", "") and "✗" in failure  # The screen may wrap within the path.
    script = await processes.peerd("console", "--socket", daemon.socket, "--run", "streaming", "source=test", **home)
    await until(lambda: "kbit/s" in script.out)
    assert (await script.stop(signal.SIGTERM)).status == 1
    assert set(await states(daemon)) == {"ended"}


async def test_audio_capture_has_the_chosen_rate_width_and_length(console, daemon, strict_room, media, tmp_path):
    room = await strict_room("--speaker", media("three.mp4"))
    terminal = await console("--socket", daemon.socket, "--timeout", "30")
    line = f":run audio-capture from={room.url} participant="
    assert "✓ audio-capture passed" in await terminal.enter(line + "speaker rate=22050 width=24 seconds=3 out=takes")
    (path,) = (tmp_path / "takes").glob("speaker-*.wav")
    with wave.open(str(path)) as file:
        assert (file.getframerate(), file.getsampwidth(), file.getnchannels()) == (22050, 3, 1)
        samples = np.frombuffer(file.readframes(file.getnframes()), np.int8)[2::3].astype(float)
    manifest = json.loads(path.with_suffix(".json").read_text())
    assert len(samples) == 3 * 22050 and (manifest["seconds"], manifest["bytes"]) == (3, path.stat().st_size)
    assert files.pitch(samples, 22050) == pytest.approx(1000, abs=20)
    assert marks.read(str(path))["beeps"] in (3, 4)
    await terminal.enter(":timeout 1")
    assert "✗" in await terminal.enter(line + "nobody")
    assert await states(daemon) == ["ended"] * 2
