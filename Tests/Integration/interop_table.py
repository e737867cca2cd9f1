"""Runs the interoperability tests, and writes the table in docs/internals/interop.md from their results.

The table is written only if every row has tests that ran, and all of them passed. Arguments go to pytest.
"""

import re
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
PAGE = ROOT / "docs/internals/interop.md"
FILES = ["interop.py", "test_data_channels.py", "test_whip_mediamtx.py", "test_whip_server.py", "test_one_port.py"]

MEDIA = "Send and receive VP8 and Opus, with peerd as offerer and as answerer"
CHANNELS = "Data channels, alone and beside media, with peerd in both roles"
ONE_PORT = "The embedded page with one port open, over UDP and over TCP alone"

# Each row is a peer, what its tests show, and a pattern for their ids.
ROWS = [
    ("Chromium", MEDIA, r"test_browser_media\[chromium"),
    ("Chromium", CHANNELS, r"test_browser_channels.*\[chromium"),
    ("Chromium", "100 MB at a stalled reader", r"test_100_mb_at_a_stalled_reader"),
    ("Firefox", MEDIA, r"test_browser_media\[firefox"),
    ("Firefox", CHANNELS, r"test_browser_channels.*\[firefox"),
    ("Chromium", ONE_PORT, r"test_browser_on_one_port\[chromium"),
    ("Firefox", ONE_PORT, r"test_browser_on_one_port\[firefox"),
    ("FFmpeg", "WHIP into the embedded server, with one port open", r"test_ffmpeg_on_one_port"),
    ("MediaMTX", "Pion's WHEP client at the embedded server, with one port open", r"test_pion_watches"),
    ("MediaMTX", "WHIP in and WHEP out, VP8 and H.264", r"test_whip_mediamtx\.py"),
    ("Janus", "Echo test of VP8, Opus and a data channel, through the control API's `peer.*`", r"test_janus"),
    ("GStreamer webrtcbin", MEDIA, r"test_webrtcbin_media"),
    ("GStreamer webrtcbin", "WHEP of audio alone, video alone, and H.264 with no fmtp", r"test_webrtcbin_views"),
    ("aiortc", MEDIA, r"test_aiortc_media"),
    ("aiortc", "Data channels in both SDP forms, with peerd in both roles", r"test_channels_with_aiortc"),
    ("aiortc", "WHIP into the embedded server", r"test_whip_in_reaches_whep_and_the_room"),
]


def version_in(*command):
    return re.search(r"\d+(\.\d+)+", subprocess.run(command, check=True, capture_output=True, text=True).stdout)[0]


def origin(peer):
    """Its version, and where it comes from."""
    if peer == "aiortc":
        return metadata.version("aiortc"), "PyPI"
    if peer == "MediaMTX":
        return next((ROOT / ".build/conda/conda-meta").glob("mediamtx-*.json")).name.split("-")[1], "conda-forge"
    if peer == "FFmpeg":
        return version_in(ROOT / ".build/ffmpeg/bin/ffmpeg", "-version"), "conda-forge"
    package = {"Firefox": "firefox-esr", "GStreamer webrtcbin": "gstreamer1.0-plugins-bad"}.get(peer, peer.lower())
    return version_in("dpkg-query", "--show", "--showformat=${Version}", package), "Debian"


class Results:
    """A pytest plugin that keeps only the rows' tests, and notes which of them passed."""

    def __init__(self):
        self.expected, self.passed = set(), set()

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, items):
        items[:] = [item for item in items if any(re.search(pattern, item.nodeid) for *_, pattern in ROWS)]
        self.expected = {item.nodeid for item in items}

    def pytest_runtest_logreport(self, report):
        if report.when == "call" and report.passed:
            self.passed.add(report.nodeid)
        elif not report.passed:
            self.passed.discard(report.nodeid)


def main():
    results = Results()
    status = pytest.main([*(str(HERE / name) for name in FILES), *sys.argv[1:]], [results])
    lines, is_whole = ["| Peer | Version | From | What ran | Passed |", "|---|---|---|---|---|"], status == 0
    for peer, shown, pattern in ROWS:
        tests = {name for name in results.expected if re.search(pattern, name)}
        is_whole &= bool(tests) and tests <= results.passed
        lines.append(f"| {' | '.join([peer, *origin(peer), shown])} | {len(tests & results.passed)} of {len(tests)} |")
    print(table := "\n".join(lines))
    if not is_whole:
        sys.exit("Not every row ran and passed, so docs/internals/interop.md is left as it was.")
    PAGE.write_text(re.sub(r"^\| Peer \|.*(\n\|.*)*", lambda _: table, PAGE.read_text(), count=1, flags=re.MULTILINE))


if __name__ == "__main__":
    main()
