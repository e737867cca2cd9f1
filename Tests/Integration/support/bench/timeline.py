"""What Chromium receives, four times a second, and a chart of it."""

import itertools
import time

from support.page import shown

SAMPLER = """
window.samples = [];
setInterval(async () => {
  const streams = [...(await connections.at(-1).getStats()).values()].filter(({ type }) => type === "inbound-rtp");
  const bytes = (kind) => streams.filter((each) => each.kind === kind)
    .reduce((sum, each) => sum + each.bytesReceived - (each.retransmittedBytesReceived ?? 0), 0);
  samples.push([performance.now() / 1000, 8 * bytes("video"), 8 * bytes("audio")]);
}, 250);
"""
FPS = 30


class Timeline:
    """Times are seconds from its start. Rates are of payload, without padding and repairs."""

    def __init__(self, browser):
        browser.execute_script(SAMPLER)
        self.browser, self.began = browser, time.monotonic()
        self.origin = browser.execute_script("return performance.now() / 1000")

    @property
    def now(self):
        return time.monotonic() - self.began

    def end(self):
        self.samples = [(at - self.origin, *bits) for at, *bits in self.browser.execute_script("return samples")]
        self.frames = [(at - self.origin, number) for at, number in shown(self.browser).frames if number is not None]
        self.least_delay = min(at - number / FPS for at, number in self.frames if at > 0)

    def rate(self, start, end, with_audio=False):
        first, last = (min(self.samples, key=lambda sample, at=at: abs(sample[0] - at)) for at in (start, end))
        return (last[1] - first[1] + with_audio * (last[2] - first[2])) / max(last[0] - first[0], 0.1)

    def time_to_reach(self, rate, start, end):
        """When the first second at that rate of audio and video began, after `start`."""
        steps = (start + quarter / 4 for quarter in range(int(4 * (end - start - 1))))
        return next((at - start for at in steps if self.rate(at, at + 1, with_audio=True) >= rate), None)

    def delay(self, start, end):
        """The median by which frames were shown later than at best."""
        delays = sorted(at - number / FPS - self.least_delay for at, number in self.frames if start <= at < end)
        return delays[len(delays) // 2] if delays else None

    def longest_freeze(self, start, end):
        times = [start, *(at for at, _ in self.frames if start <= at < end), end]
        return max(later - earlier for earlier, later in itertools.pairwise(times))


def chart(timelines, capacities, end):
    """`capacities` has the times at which the link changes, each with its new rate."""
    left, width, height = 60, 680, 150
    colours = dict(zip(timelines, ("#2563b8", "#d9730d"), strict=True))
    parts = ['<svg xmlns="http://www.w3.org/2000/svg" width="760" height="420" style="font: 13px sans-serif">']
    parts.append('<rect width="760" height="420" fill="white"/>')

    def line(points, top, most, colour):
        places = (
            f"{left + width * at / end:.0f},{top + height * (1 - min(value / most, 1)):.0f}" for at, value in points
        )
        parts.append(f'<polyline points="{" ".join(places)}" fill="none" stroke="{colour}" stroke-width="2"/>')

    def frame(top, title, most):
        parts.append(f'<text x="{left}" y="{top - 8}">{title}</text>')
        parts.append(f'<rect x="{left}" y="{top}" width="{width}" height="{height}" fill="none" stroke="#999"/>')
        for label, level in ((most, top + 10), (0, top + height)):
            parts.append(f'<text x="{left - 6}" y="{level}" text-anchor="end">{label}</text>')

    frame(30, "Audio and video received, and the link (grey), in kbit/s", 3000)
    frame(220, "How much later than at best frames are shown, in ms", 1500)
    spans = itertools.pairwise([*capacities, (end, None)])
    line([(at, rate) for (start, rate), (stop, _) in spans for at in (start, stop)], 30, 3e6, "#bbb")
    halves = [step / 2 for step in range(1, int(2 * end))]
    for index, (name, seen) in enumerate(timelines.items()):
        line([(at, seen.rate(at - 0.5, at + 0.5, with_audio=True)) for at in halves], 30, 3e6, colours[name])
        delays = ((at, seen.delay(at - 0.25, at + 0.25)) for at in halves)
        line([(at, delay) for at, delay in delays if delay is not None], 220, 1.5, colours[name])
        parts.append(f'<text x="{left + 90 * index}" y="410" fill="{colours[name]}">{name}</text>')
    for second in range(0, int(end) + 1, 10):
        parts.append(f'<text x="{left + width * second / end:.0f}" y="388" text-anchor="middle">{second} s</text>')
    return "\n".join([*parts, "</svg>\n"])
