"""The README and the guides, followed command by command, with stand-ins for devices and other people's servers."""

import re
import shutil
import sys

import pytest

from support import whip
from support.hosts import HERE
from support.processes import BUILD, ROOT, until
from support.rtsp_camera import RTSPCamera
from support.videoroom import VideoRoom

# What each command prints once it has done what its page says. None stands for one that only has to succeed.
EXPECTED = {
    "README": ["Publishing"],
    "camera-on-the-web": ["Publishing", None, "Publishing", "video: h264", "Publishing"],
    "camera-site": ["in order, with 4 jobs", r"\[gate\] Publishing", "lobby/gate", None, None],
    "publishing": ["Publishing"] * 3,
    "recording-a-room": ["Publishing", "Publishing", "(?s)Writing.*Writing", "Writing"],
    "doorbell": ["Publishing", None],
    "voice-bot": ["Publishing", "I hear"],
    "internet": [None, "Open https://", None, "Publishing", "^eyJ"],
    "testing-a-server": ["Open http://", "Result +passed", "passed +frameRate>=15"],
    "it-does-not-connect": ["(?i)media", "Result +passed", "video: h264"],
}
# These build or install what the tests have already.
NOT_RUN = ("make ", "python3 -m venv ")
KEEP_RUNNING = ("peerd publish", "peerd serve", "peerd record", "peerd run", "python3")


def test_every_guide_is_followed():
    assert {page.stem for page in (ROOT / "docs/guides").iterdir()} == EXPECTED.keys() - {"README"}


def test_every_link_leads_somewhere():
    def anchors(page):
        titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}

    broken = []
    for page in [*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")]:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append((page.name, path, anchor))
    assert broken == []


@pytest.fixture
def localize(processes, http, strict_room, media, tmp_path):
    """Starts what a page takes for granted, and returns the page with the addresses of that."""

    async def localize(text):
        text = text.replace("/dev/video0", "test").replace("1280x720", "320x240")
        text = text.replace("wss://rooms.example.org:8443/room", f"wss://{HERE}:8443/room --ca-file cert.pem")
        if (address := "rtsp://admin:PASSWORD@192.168.1.64/live") in text:
            clip = media("raw.h264", "-an", "-profile:v", "baseline", "-g", "15", seconds=20)
            text = text.replace(address, (await RTSPCamera(clip).start()).url)
        if (address := "wss://kurento.example.org:8443/room") in text:
            text = text.replace(address, (await strict_room()).url)
        if (address := "janus+wss://janus.example.org:8989") in text:
            text = text.replace(address, (await VideoRoom().start(processes, http, tmp_path / "janus")).url)
        if (address := "https://whip.example.org") in text:
            text = text.replace(address, (await whip.start_mediamtx(processes, tmp_path)).url)
        return text

    return localize


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=pytest.mark.real_time) if "connect" in name or "testing" in name else name
        for name in EXPECTED
    ],
)
async def test_a_page_works_as_it_is_written(processes, localize, certificate, small_clip, tmp_path, name):
    text = await localize((ROOT / ("README.md" if name == "README" else f"docs/guides/{name}.md")).read_text())
    shutil.copy(small_clip, tmp_path / "clip.mp4")
    (tmp_path / ".asoundrc").write_text("pcm.!default { type null }")
    for file_name, content in re.findall(r"Save this as `(.*?)`.*?```\w+\n(.*?)```", text, re.DOTALL):
        (tmp_path / file_name).write_text(content)
    environment = {
        "PATH": f"{BUILD}:{sys.prefix}/bin:/usr/bin",
        "HOME": str(tmp_path),
        "PYTHONPATH": str(ROOT / "python"),
        "PEERD_SOCKET": str(tmp_path / "c.sock"),
    }
    lines = "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL)).replace("\\\n", "").splitlines()
    commands = [line for line in lines if not line.startswith(NOT_RUN)]

    running = []
    for command, expected in zip(commands, EXPECTED[name], strict=True):
        # Without it, curl takes an HTTP error for success.
        script = "exec " + command.replace("curl ", "curl --fail ")
        process = await processes.start("bash", "-c", script, cwd=tmp_path, env=environment)
        if command.startswith(KEEP_RUNNING):
            running.append(process)
        else:
            (await process.finish()).passed()
        await until(lambda expected=expected, process=process: re.search(expected or "", process.out + process.err))
    assert [process.err for process in running if process.child.returncode is not None] == []
