"""The benchmark's rows, as a table and as a chart."""

import re

from support.processes import ROOT

START, END = "<!-- make bench -->", "<!-- end -->"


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

    def note(self, work, unit, figures, target, is_met, ratio=""):
        peers = ", ".join(f"{name} {figure(value)}" for name, value in figures.items() if name != "peerd")
        self.rows.append(
            [work, f"{figure(figures['peerd'])} {unit}", peers, ratio, target, "Met" if is_met else "**Missed**"]
        )

    def remark(self, work, outcome, target, is_met):
        self.rows.append([work, outcome, "", "", target, "Met" if is_met else "**Missed**"])

    def table(self):
        rows = [["Work", "peerd", "Peers", "Ratio", "Target", ""], ["---"] * 6, *self.rows]
        return "".join(f"| {' | '.join(row)} |\n" for row in rows)

    def chart(self):
        left, scale, height = 270, 330 / max(1, *(each[2] for each in self.ratios)), 44 + 28 * len(self.ratios)
        parts = [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="760" height="{height}" style="font: 13px sans-serif">',
            f'<rect width="760" height="{height}" fill="white"/>',
            f'<text x="{left}" y="20">peerd\'s cost (blue) against the peer\'s (grey), and the target (line)</text>',
        ]
        for index, (work, against, ratio, target) in enumerate(self.ratios):
            top = 34 + 28 * index
            parts += [
                f'<text x="{left - 10}" y="{top + 14}" text-anchor="end">{work}</text>',
                f'<rect x="{left}" y="{top}" width="{scale:.0f}" height="20" fill="#d9dde3"/>',
                f'<rect x="{left}" y="{top}" width="{scale * ratio:.0f}" height="20" fill="#2563b8"/>',
                f'<rect x="{left + scale * target:.0f}" y="{top - 2}" width="2" height="24"/>',
                f'<text x="{left + 340}" y="{top + 14}">{ratio:.2f} of {against}</text>',
            ]
        return "\n".join([*parts, "</svg>\n"])

    def publish(self):
        (ROOT / "docs/internals/performance.svg").write_text(self.chart())
        page = ROOT / "docs/internals/performance.md"
        page.write_text(re.sub(f"(?s){START}.*{END}", f"{START}\n{self.table()}{END}", page.read_text()))
