"""A daemon that runs only for this program."""

import asyncio
import contextlib
import ctypes
import os
import shutil
import signal
import tempfile
from collections.abc import AsyncIterator

from peerd._errors import DaemonUnavailable

_PR_SET_PDEATHSIG = 1
_MAX_STOP_SECONDS = 15


@contextlib.asynccontextmanager
async def private_daemon() -> AsyncIterator[str]:
    """Yields its socket's path. Its log goes to this program's standard error."""
    program = shutil.which("peerd")
    if program is None:
        raise DaemonUnavailable("There is no 'peerd' on the PATH. Install it, or name a running daemon with socket=.")
    prctl = ctypes.CDLL(None).prctl
    with tempfile.TemporaryDirectory(prefix="peerd-") as folder:
        socket = os.path.join(folder, "control.sock")
        # It stops if this program is killed. In a session of its own it misses Ctrl-C, so calls can be left first.
        daemon = await asyncio.create_subprocess_exec(
            *(program, "run", "--socket", socket, "--state-dir", folder),
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            start_new_session=True,
            preexec_fn=lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGTERM),
        )
        try:
            # It prints one line, once it listens.
            if not daemon.stdout or not await daemon.stdout.readline():
                raise DaemonUnavailable(f"{program} did not start. Its reason is on standard error.")
            yield socket
        finally:
            await _stop(daemon)


async def _stop(daemon: asyncio.subprocess.Process) -> None:
    with contextlib.suppress(ProcessLookupError):
        daemon.terminate()
    try:
        await asyncio.wait_for(daemon.communicate(), _MAX_STOP_SECONDS)
    except TimeoutError:
        daemon.kill()
        await daemon.wait()
