"""Starting peerd and its peers, and waiting on them."""

import asyncio
import contextlib
import inspect
import itertools
import json
import os
import signal
import socket
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]
BUILD = ROOT / ".build" / os.environ.get("PEERD_BUILD", "release")
PEERD = BUILD / "peerd"
ISOLATED = ROOT / "scripts/isolated"
MEDIA_THREADS = int(os.environ.get("PEERD_MEDIA_THREADS", "3"))
# Below those that the system hands out. One of its own could be given to another socket before a server has bound it.
PORTS = itertools.cycle(range(21_000, 32_000, 2))


def cannot_run(reason):
    if os.environ.get("CI"):
        pytest.fail(f"CI must run every test, and {reason}")
    pytest.skip(reason)


def free_port():
    """Free for TCP and UDP, as is the one after it, since the namespace is this process's own."""
    return next(PORTS)


async def until(condition, seconds=15, step=0.02):
    """Waits for a condition, plain or async, and returns its value."""
    deadline = time.monotonic() + seconds
    while True:
        value = condition()
        if value := await value if inspect.isawaitable(value) else value:
            return value
        assert time.monotonic() < deadline, f"still false after {seconds} s: {inspect.getsource(condition).strip()}"
        await asyncio.sleep(step)


async def until_listening(port, address="127.0.0.1"):
    def is_open():
        with contextlib.suppress(OSError), socket.create_connection((address, port), 1):
            return True

    await until(is_open)


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out.splitlines()[-1])

    def passed(self):
        assert self.status == 0, self.out + self.err
        assert "CRITICAL" not in self.err and "WARNING **" not in self.err, self.err
        return self


class Process:
    def __init__(self, child):
        self.child, self.pid, self.out, self.err = child, child.pid, "", ""
        self._readers = [asyncio.create_task(self._collect(name)) for name in ("out", "err")]

    @property
    def statuses(self):
        """Of `peerd publish --json`."""
        return [each for each in map(json.loads, self.out.splitlines()) if each["event"] == "status"]

    async def _collect(self, name):
        stream = getattr(self.child, "std" + name)
        while stream and (line := await stream.readline()):
            setattr(self, name, getattr(self, name) + line.decode(errors="replace"))

    async def finish(self, seconds=60):
        await asyncio.wait_for(asyncio.gather(self.child.wait(), *self._readers), seconds)
        return Outcome(self.child.returncode, self.out, self.err)

    async def stop(self, how=signal.SIGTERM):
        with contextlib.suppress(ProcessLookupError):
            self.child.send_signal(how)
        return await self.finish(10)


class Processes:
    """Everything that one test starts, which ends with the test."""

    def __init__(self):
        self.started = []

    async def start(self, *command, **options):
        pipes = {
            "stdin": asyncio.subprocess.DEVNULL,
            "stdout": asyncio.subprocess.PIPE,
            "stderr": asyncio.subprocess.PIPE,
        }
        child = await asyncio.create_subprocess_exec(*map(str, command), limit=1 << 24, **(pipes | options))
        self.started.append(process := Process(child))
        return process

    async def peerd(self, *arguments, under=(), **options):
        """`under` is a command that becomes peerd, such as `prlimit` with its options."""
        return await self.start(*under, PEERD, *arguments, **options)

    async def run_peerd(self, *arguments, **options):
        return await (await self.peerd(*arguments, **options)).finish()

    async def host(self, *arguments, **options):
        """Starts a peerd command that hosts a room, and notes its `url` and `page`."""
        process = await self.peerd(*arguments, "--listen", "127.0.0.1:0", "--json", **options)
        await until(lambda: process.out or process.child.returncode is not None)
        assert process.out, process.err
        listening = json.loads(process.out.splitlines()[0])
        process.url, process.page = listening["url"], listening["page"]
        return process

    async def end_all(self):
        # All first, so that none outlives a failure below.
        for process in reversed(self.started):
            with contextlib.suppress(ProcessLookupError):
                process.child.kill()
        for process in reversed(self.started):
            outcome = await process.stop(signal.SIGKILL)
            print(outcome.err[-3000:])
            assert outcome.status not in (-signal.SIGILL, -signal.SIGSEGV, -signal.SIGABRT, -signal.SIGTRAP)


def descriptors(pid):
    return len(os.listdir(f"/proc/{pid}/fd"))


def thread_names(pid):
    """Without Swift's pool, whose workers come and go by themselves."""
    names = []
    for path in Path(f"/proc/{pid}/task").glob("*/comm"):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            names.append(path.read_text().strip())
    return sorted(name for name in names if "qos" not in name)


def memory_kib(pid, field="VmRSS"):
    return next(
        int(line.split()[1]) for line in Path(f"/proc/{pid}/status").read_text().splitlines() if line.startswith(field)
    )
