"""What a process costs."""

import asyncio
import time


def cpu_seconds(pid):
    """User and system time of all its threads. The id is the one that clock_getcpuclockid(3) makes."""
    return time.clock_gettime(~pid << 3 | 2)


async def shares_of_a_core(processes, seconds):
    """In percent, by name, over one stretch of time."""
    start, before = time.monotonic(), {name: cpu_seconds(each.pid) for name, each in processes.items()}
    await asyncio.sleep(seconds)
    elapsed = time.monotonic() - start
    return {name: 100 * (cpu_seconds(each.pid) - before[name]) / elapsed for name, each in processes.items()}
