"""Putting a process where the system's limits bind it."""

import os
from pathlib import Path


def own_user():
    """A prefix for a command. The limit on tasks is by user, and binds neither the real root nor its capabilities."""
    if Path("/proc/self/uid_map").read_text().split()[2] == "1":
        return ["unshare", "--user"]
    roots_files = ["--inh-caps=+dac_override", "--ambient-caps=+dac_override"]
    return ["setpriv", f"--reuid={50_000 + os.getpid() % 10_000}", "--securebits=+no_setuid_fixup", *roots_files]
