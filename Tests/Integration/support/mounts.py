"""Disks that fill up or hang, each in a mount namespace of its own."""

import os
import shutil
from pathlib import Path
from types import SimpleNamespace

from support.processes import cannot_run, until


async def _mount(processes, folder, *command):
    """`prefix` runs a command that sees the mount at `folder`, and `view` is where the test sees it."""
    folder.mkdir()
    holder = await processes.start("unshare", "--mount", *command)
    mounts = Path(f"/proc/{holder.pid}/mounts")
    await until(lambda: holder.err or f" {folder} " in mounts.read_text())
    assert not holder.err, holder.err
    prefix = ["nsenter", "--mount", "--target", holder.pid]
    return SimpleNamespace(process=holder.child, prefix=prefix, view=Path(f"/proc/{holder.pid}/root{folder}"))


async def small_disk(processes, folder, size):
    script = 'mount -t tmpfs -o "size=$1" tmpfs "$0" && exec sleep infinity'
    return await _mount(processes, folder, "sh", "-c", script, folder, size)


async def network_share(processes, folder, of):
    """Shows the folder `of` through a file server. While its `process` is stopped, every call on the mount hangs."""
    if not shutil.which("bindfs") or not os.access("/dev/fuse", os.W_OK):
        cannot_run("this test needs bindfs and /dev/fuse")
    options = "-f", "--no-allow-other", "-o", "attr_timeout=0,entry_timeout=0"
    return await _mount(processes, folder, "bindfs", *options, of, folder)
