"""Fixtures for `peerd console`, which has a home and a socket of the test's own."""

import os

import pytest

from support.processes import PEERD
from support.terminal import Terminal


@pytest.fixture
def home(tmp_path):
    """Options for starting the console."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("XDG_", "NO_COLOR", "EDITRC"))}
    own = {"HOME": str(tmp_path), "TERM": "xterm", "PEERD_SOCKET": str(tmp_path / "absent.sock")}
    return {"env": kept | own, "cwd": tmp_path}


@pytest.fixture
async def console(processes, home):
    terminals = []

    async def start(*arguments, then=Terminal.PROMPT, columns=120, command=(PEERD, "console"), **variables):
        terminals.append(terminal := Terminal(columns))
        await terminal.start(processes, *command, *arguments, **home | {"env": home["env"] | variables})
        await terminal.asks(then)
        return terminal

    yield start
    for terminal in terminals:
        terminal.close()
