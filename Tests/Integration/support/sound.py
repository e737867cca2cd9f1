"""Tones to say, a speaker that is a file, and what is in raw audio."""

import os
import struct

import numpy as np


def endless_wav_header(rate, channels=1):
    layout = channels, rate, 2 * channels * rate, 2 * channels
    return struct.pack("<4si8sIHHIIHH4si", b"RIFF", -1, b"WAVEfmt ", 16, 1, *layout, 16, b"data", -1)


def tone(pitch, seconds, rate=24_000):
    return (12_000 * np.sin(2 * np.pi * pitch * np.arange(round(rate * seconds)) / rate)).astype("<i2").tobytes()


def pitches(pcm, rate, channels=1):
    """Of each 10 ms that is loud, in steps of 100 Hz."""
    samples = np.frombuffer(pcm[: len(pcm) // (2 * channels) * 2 * channels], "<i2")[::channels]
    windows = samples[: len(samples) // (rate // 100) * (rate // 100)].reshape(-1, rate // 100)
    return [100 * int(np.abs(np.fft.rfft(window)).argmax()) for window in windows if window.std() > 2000]


class FileSpeaker:
    """An ALSA device that writes what it is given. Start peerd with its `env`."""

    device = "alsa:tape"

    def __init__(self, folder):
        self.path = folder / "speaker.raw"
        (folder / ".asoundrc").write_text(f'pcm.tape {{ type file; slave.pcm null; file "{self.path}"; format raw }}')
        self.env = os.environ | {"HOME": str(folder)}

    def pitches(self):
        return pitches(self.path.read_bytes(), 48_000, channels=2) if self.path.exists() else []
