"""Capture and playback on real drivers, vivid and snd-aloop, in one boot of an emulated machine."""

import json
import re
import shutil
import subprocess
import wave
from pathlib import Path

import av
import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
pytestmark = pytest.mark.timeout(900)


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    """The folder in which `guest.sh` left its results."""
    folder = tmp_path_factory.mktemp("guest")
    program = Path(shutil.copy(ROOT / ".build/release/peerd", folder))
    # The guest sees only /usr and /opt, and Swift may be installed elsewhere.
    for library in re.findall(r"=> (\S*/swift/linux/\S+)", subprocess.check_output(["ldd", program], text=True)):
        shutil.copy(library, folder)
    shutil.copy(Path(__file__).with_name("guest.sh"), folder)
    folder.chmod(0o755)
    with wave.open(str(folder / "tone.wav"), "wb") as tone:
        tone.setparams((1, 2, 44100, 0, "NONE", ""))
        tone.writeframes((np.sin(np.arange(44100 * 120) * 2 * np.pi * 440 / 44100) * 9000).astype("<i2").tobytes())
    subprocess.run([ROOT / "scripts/with-devices", "sh guest.sh"], cwd=folder, check=True)
    return folder


def result(guest, name):
    return json.loads((guest / f"{name}.json").read_text())


def test_devices_are_listed_with_modes_and_stable_names(guest):
    listed = result(guest, "devices")
    camera = listed["cameras"][0]
    assert (camera["source"], camera["stableSources"]) == ("/dev/video0", ["/dev/v4l/by-id/test-camera"])
    for name in ("YUYV", "NV12"):
        assert {"format": name, "width": 640, "height": 480, "fps": 25} in camera["modes"]
    microphone = next(each for each in listed["microphones"] if each["source"] == "alsa:hw:CARD=Loopback,DEV=1")
    assert 48000 in microphone["rates"] and microphone["problem"] is None


def test_a_missing_permission_is_explained(guest):
    text = (guest / "unprivileged.txt").read_text()
    assert "usermod -aG video" in text and "usermod -aG audio" in text


def test_the_best_mode_is_chosen(guest):
    assert result(guest, "probe")["tracks"][0]["details"] == "640x360 at 15 fps, sent as 480x270"


@pytest.mark.parametrize("name", ["plain", "with-sound"])
def test_loopback_passes_on_the_camera(guest, name):
    report = result(guest, name)
    assert report["passed"] and report["video"]["framesDecoded"] >= 10, report
    assert (report["audio"] is not None) == (name == "with-sound")


@pytest.mark.parametrize("pattern", ["sound/*.wav", "speaker.wav"], ids=["microphone", "speaker"])
def test_the_tone_is_heard(guest, pattern):
    (path,) = guest.glob(pattern)
    with wave.open(str(path)) as recording:
        samples = np.frombuffer(recording.readframes(-1), "<i2")
    assert len(samples) > 48000 * 3 and np.abs(np.fft.rfft(samples)).argmax() * 48000 / len(samples) == pytest.approx(
        440, abs=5
    )


def test_an_unplugged_camera_gives_way_to_the_filler_and_returns(guest):
    (path,) = guest.glob("unplugged/*.webm")
    with av.open(str(path)) as container:
        pictures = [frame.to_ndarray(format="rgb24").astype(int) for frame in container.decode(video=0)]
    # vivid's bars are white, yellow, cyan, green, magenta, red, blue and black, at three quarters of full strength.
    bars = np.array([[1, 1, 1], [1, 1, 0], [0, 1, 1], [0, 1, 0], [1, 0, 1], [1, 0, 0], [0, 0, 1], [0, 0, 0]]) * 191
    shows_bars = [np.abs(picture[170, 20::40] - bars).max() < 25 for picture in pictures]
    assert shows_bars[0] and not all(shows_bars) and shows_bars[-1]
    assert "No signal" in (guest / "publish.log").read_text()
