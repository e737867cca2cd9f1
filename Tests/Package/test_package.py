"""`make test-package`: the package in a fresh Debian 12, under its own systemd."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support import marks
from support.processes import ROOT

CHECK = """[Unit]
After=peerd.service
SuccessAction=poweroff
FailureAction=poweroff
[Service]
Type=oneshot
TimeoutStartSec=200
ExecStart=/srv/guest.sh
StandardOutput=file:/results/log
"""
# The shipped watchdog would take half a minute to bite.
ADDITIONS = "[Service]\nSetCredential=token:hunter2\nWatchdogSec=6\nTimeoutAbortSec=1\n"


def run(*command):
    return subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True).stdout


@pytest.fixture
def root(tmp_path):
    """With the package installed, and all that it depends on."""
    root = tmp_path / "root"
    architecture = run("dpkg", "--print-architecture").strip()
    run(ROOT / "scripts/debian-root", "bookworm", root, architecture, "systemd", "systemd-sysv", "dbus")
    shutil.copy(max(ROOT.glob(".build/peerd_*.deb"), key=lambda path: path.stat().st_mtime), root / "srv/peerd.deb")
    run("chroot", root, "apt-get", "install", "--yes", "--no-install-recommends", "/srv/peerd.deb")
    yield root
    shutil.rmtree(root)


@pytest.mark.timeout(1500)
def test_the_package_runs_in_its_sandbox(root, tmp_path):
    assert not list(root.glob("usr/**/libswift*"))
    results, units = root / "results", root / "etc/systemd/system"
    for folder in (results, root / "srv/open", units / "peerd.service.d"):
        folder.mkdir()
    (root / "srv/open").chmod(0o777)
    marks.make(str(root / "srv/clip.mp4"), 60, "320x240", options=["-pix_fmt", "yuv420p"])
    shutil.copy(Path(__file__).with_name("guest.sh"), root / "srv")
    (units / "check.service").write_text(CHECK)
    (units / "multi-user.target.wants/check.service").symlink_to("../check.service")
    (units / "peerd.service.d/test.conf").write_text(ADDITIONS)
    options = "--boot --private-network --register=no --keep-unit --console=pipe --quiet"
    subprocess.run(["systemd-nspawn", "--directory", root, *options.split()], stdin=subprocess.DEVNULL, check=False)
    results = shutil.copytree(results, tmp_path / "results")

    assert (results / "finished").exists(), (results / "log").read_text()
    assert json.loads((results / "loopback.json").read_text())["passed"]
    exposure = float(
        re.search(r"exposure level for peerd.service: ([\d.]+)", (results / "security.txt").read_text())[1]
    )
    print(f"systemd-analyze security: {exposure}")
    assert exposure <= 3.0
    process = dict(line.split(":\t", 1) for line in (results / "process.txt").read_text().splitlines() if ":\t" in line)
    assert (process["Seccomp"], process["NoNewPrivs"], int(process["CapBnd"], 16)) == ("2", "1", 0)
    assert not process["Uid"].startswith("0") and "Read-only" in (results / "sandbox.txt").read_text()
    (recording,) = (results / "recordings").glob("*.webm")
    marks.assert_in_order(marks.read(str(recording)), at_least=300)

    journal = [json.loads(line) for line in (results / "journal.json").read_text().splitlines()]
    lines = [f"{entry['PRIORITY']} {entry.get('PEERD_JOB')} {entry['MESSAGE']}" for entry in journal]
    assert any(line.startswith("6 clip [clip] Publishing") for line in lines)
    assert any(line.startswith("3 None /etc/peerd/peerd.yaml:8: There is no setting 'sevre'") for line in lines)
    assert sum("Watchdog timeout" in line for line in lines) == 1 and "hunter2" not in "".join(lines)
