"""What a process costs."""

import asyncio
import os
import time
from pathlib import Path

SECONDS = float(os.environ.get("BENCH_SECONDS", "15"))


def cpu_seconds(pid):
    """User and system time of all its threads. The id is the one that clock_getcpuclockid(3) makes."""
    return time.clock_gettime(~pid << 3 | 2)


async def shares_of_a_core(processes, seconds):
    """In percent, by name, over one stretch of time."""
    start, before = time.monotonic(), {name: cpu_seconds(each.pid) for name, each in processes.items()}
    await asyncio.sleep(seconds)
    elapsed = time.monotonic() - start
    return {name: 100 * (cpu_seconds(each.pid) - before[name]) / elapsed for name, each in processes.items()}


def proportional_mib(pid):
    """PSS: a page that is shared with other processes counts by its share."""
    lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("Pss:")) / 1024


def assert_alike(rates, within):
    assert max(rates.values()) < min(rates.values()) * (1 + within), rates
