"""Clips that carry their own proof: a frame number in each picture, and a beep on each second.

The top fifth of the picture holds two rows of blocks: the number in binary, lowest bit on the left, and its
complement. They survive scaling and heavy compression.
"""

import itertools
import statistics
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, field

import av
import numpy as np

BITS = 14
BEEP = "0.5*sin(2*PI*1000*t)*lt(mod(t,1),0.1)"


def make(path: str, seconds: float = 12, size: str = "640x480", fps: int = 30, options: Sequence[str] = ()) -> str:
    boxes = ["drawbox=0:0:iw:ih/5:black:fill"]
    for bit in range(BITS):
        for row in (0, 1):
            boxes.append(
                f"drawbox=iw*{bit}/{BITS}:ih*{row}/10:iw/{BITS}:ih/10:white:fill"
                f":enable='eq(mod(floor(n/{2**bit}),2),{1 - row})'"
            )
    subprocess.run(
        ["ffmpeg", "-v", "error", "-y", "-f", "lavfi", "-i", f"testsrc2=s={size}:r={fps},{','.join(boxes)}"]
        + ["-f", "lavfi", "-i", f"aevalsrc='{BEEP}':s=44100", "-t", str(seconds), *options, path],
        check=True,
    )
    return path


def number_in(rows: np.ndarray) -> int | None:
    """The number in two rows of block brightnesses, or None where they disagree."""
    bits, complement = rows > 128
    return None if (bits == complement).any() else sum(1 << index for index, bit in enumerate(bits) if bit)


def frame_number(frame: av.VideoFrame) -> int | None:
    return number_in(frame.reformat(BITS * 8, 80, "gray").to_ndarray()[[4, 12], 4::8])


def number_in_part(frame: av.VideoFrame, left: int, top: int, width: int, height: int) -> int | None:
    """For a tile of a grid."""
    rows, columns = top + np.array([1, 3]) * height // 20, left + (2 * np.arange(BITS) + 1) * width // (2 * BITS)
    return number_in(frame.to_ndarray(format="gray")[np.ix_(rows, columns)])


def assert_in_order(summary, at_least):
    """Nothing unreadable, repeated or reordered, and at most 2% skipped, as an encoder on a busy machine may."""
    assert summary["frames"] >= at_least, summary
    assert (summary["unreadable"], summary["repeated"], summary["wentBack"]) == (0, 0, 0), summary
    assert summary["skipped"] <= 1 + summary["frames"] // 50, summary


@dataclass
class Tally:
    """What arrived, fed one decoded frame at a time with its time in seconds."""

    frames: list[tuple[float, int | None]] = field(default_factory=list)
    sizes: list[str] = field(default_factory=list)
    beeps: list[float] = field(default_factory=list)
    audio_seconds: float = 0
    _last_loud: float = -1

    def add(self, frame: av.VideoFrame | av.AudioFrame, time: float) -> None:
        if isinstance(frame, av.VideoFrame):
            self.add_picture(frame_number(frame), f"{frame.width}x{frame.height}", time)
            return
        samples = frame.to_ndarray()
        full_scale = 1 if samples.dtype.kind == "f" else np.iinfo(samples.dtype).max
        self.add_sound(samples[0] / full_scale, frame.samples / frame.sample_rate, time)

    def add_picture(self, number: int | None, size: str, time: float) -> None:
        self.frames.append((time, number))
        if size not in self.sizes:
            self.sizes.append(size)

    def add_sound(self, samples: np.ndarray, duration: float, time: float) -> None:
        self.audio_seconds += duration
        if (loud := np.flatnonzero(np.abs(samples) > 0.1)).size:
            onset = time + duration * loud[0] / len(samples)
            if not self.beeps or onset - self._last_loud > 0.4:
                self.beeps.append(onset)
            self._last_loud = onset

    def summary(self) -> dict[str, object]:
        numbers = [number for _, number in self.frames if number is not None]
        steps = [after - before for before, after in itertools.pairwise(numbers)]
        times = [time for time, _ in self.frames]
        return {
            "frames": len(self.frames),
            "unreadable": len(self.frames) - len(numbers),
            "first": numbers[0] if numbers else None,
            "last": numbers[-1] if numbers else None,
            "skipped": sum(step - 1 for step in steps if step > 1),
            "repeated": steps.count(0),
            "wentBack": sum(step < 0 for step in steps),
            "videoSeconds": round(times[-1] - times[0], 3) if times else 0,
            "longestGapMs": round(1000 * max((b - a for a, b in itertools.pairwise(times)), default=0)),
            "sizes": self.sizes,
            "audioSeconds": round(self.audio_seconds, 3),
            "beeps": len(self.beeps),
        }

    def audio_lag_ms(self, fps: int) -> int | None:
        """Median time by which a beep trails the picture that it belongs to."""
        # The picture on the second may have been skipped, and its beep would then be paired with the next second's.
        whole_seconds = [time for time, number in self.frames if number is not None and number % fps == 0]
        whole_seconds += [
            time + 1 / fps
            for (time, number), (_, following) in itertools.pairwise(self.frames)
            if number is not None and number % fps == fps - 1 and following == number + 2
        ]
        whole_seconds.sort()
        # A reader that joins between key frames hears beeps whose pictures it never sees.
        beeps = [beep for beep in self.beeps if whole_seconds and beep > whole_seconds[0] - 0.5]
        if not beeps:
            return None
        lags = [min((beep - time for time in whole_seconds), key=abs) for beep in beeps]
        return round(1000 * statistics.median(lags))


def read(path: str, fps: int = 30) -> dict[str, object]:
    tally = Tally()
    with av.open(path) as container:
        duration = container.duration and container.duration / av.time_base
        for frame in container.decode(*container.streams.video[:1], *container.streams.audio[:1]):
            tally.add(frame, frame.time)
    return tally.summary() | {"audioLagMs": tally.audio_lag_ms(fps), "declaredSeconds": duration}
