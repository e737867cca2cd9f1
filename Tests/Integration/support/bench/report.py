"""The benchmark's rows, as a table and as a chart."""

import re

from support.processes import ROOT

START, END = "<!-- make bench -->", "<!-- end -->"
# The README's words for a row of the table, and for what its ratio is of.
HEADLINES = {
    ("Eight cameras, offered and recorded", "MediaMTX"): (
        "Offering and recording eight RTSP cameras",
        "MediaMTX's CPU",
    ),
    ("Forwarding to 100, AES-GCM", "Janus"): ("Forwarding to 100 viewers", "Janus's CPU"),
    ("A room of 12 who all publish and watch", "Janus"): ("A room of 12 who all publish and watch", "Janus's CPU"),
    ("H.264 file, re-encoded: CPU", "webrtcbin"): ("Re-encoding an H.264 file", "GStreamer's CPU"),
    ("VP8 file, copied to 20 connections", "webrtcbin"): ("Copying a VP8 file to 20 connections", "GStreamer's CPU"),
    ("Process start to first video packet", "aiortc"): ("Start to first packet", "aiortc's time"),
}
VERDICTS = {True: "Met", False: "**Missed**", None: ""}


def figure(value):
    return f"{value:.0f}" if value >= 100 else f"{value:.1f}"


class Report:
    def __init__(self):
        self.rows, self.ratios = [], []

    def add(self, work, unit, figures, target, against=None):
        """Less is better. The ratio is to `against`, or else to the better peer."""
        against = against or min((name for name in figures if name != "peerd"), key=figures.get)
        ratio = figures["peerd"] / figures[against]
        self.ratios.append((work, against, ratio, target))
        self.note(work, unit, figures, f"{target:.2f}", ratio <= target, f"{ratio:.2f} of {against}")

    def note(self, work, unit, figures, target="", is_met=None, ratio=""):
        peers = ", ".join(f"{name} {figure(value)}" for name, value in figures.items() if name != "peerd")
        self.rows.append([work, f"{figure(figures['peerd'])} {unit}", peers, ratio, target, VERDICTS[is_met]])

    def remark(self, work, outcome, target="", is_met=None):
        self.rows.append([work, outcome, "", "", target, VERDICTS[is_met]])

    def table(self):
        rows = [["Work", "peerd", "Peers", "Ratio", "Target", ""], ["---"] * 6, *self.rows]
        return "".join(f"| {' | '.join(row)} |\n" for row in rows)

    def chart(self):
        left, scale, height = 330, 260, 44 + 28 * len(self.ratios)
        parts = [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="760" height="{height}" style="font: 13px sans-serif">',
            f'<rect width="760" height="{height}" fill="white"/>',
            '<text x="270" y="20">peerd\'s cost (blue) against the peer\'s (grey), and the target (line)</text>',
        ]
        for index, (work, against, ratio, target) in enumerate(self.ratios):
            top = 34 + 28 * index
            parts += [
                f'<text x="{left - 10}" y="{top + 14}" text-anchor="end">{work}</text>',
                f'<rect x="{left}" y="{top}" width="{scale:.0f}" height="20" fill="#d9dde3"/>',
                f'<rect x="{left}" y="{top}" width="{scale * min(ratio, 1.1):.0f}" height="20" fill="#2563b8"/>',
                f'<rect x="{left + scale * target:.0f}" y="{top - 2}" width="2" height="24"/>',
                f'<text x="{left + 296}" y="{top + 14}">{ratio:.2f} of {against}</text>',
            ]
        return "\n".join([*parts, "</svg>\n"])

    def headlines(self):
        ratios = {(work, against): ratio for work, against, ratio, _ in self.ratios}
        rows = [f"| {work} | {ratios[row]:.2f} of {cost} |\n" for row, (work, cost) in HEADLINES.items()]
        return "| Work | Share of the peer's cost |\n| --- | --- |\n" + "".join(rows)

    def publish(self):
        (ROOT / "docs/internals/performance.svg").write_text(self.chart())
        for name, table in {"docs/internals/performance.md": self.table(), "README.md": self.headlines()}.items():
            page = ROOT / name
            page.write_text(re.sub(f"(?s){START}.*{END}", f"{START}\n{table}{END}", page.read_text()))
