"""peerd as a server, beside Janus and MediaMTX."""

import asyncio
import os
import re
from pathlib import Path

import pytest

from support.bench.servers import Audience, JanusServer, MediaMTXServer, PeerdServer
from support.bench.usage import SECONDS, assert_alike, cpu_seconds, shares_of_a_core
from support.daemon import start_daemon
from support.processes import memory_kib

PROFILES = {"AES-GCM": "SRTP_AEAD_AES_128_GCM", "AES-CM": "SRTP_AES128_CM_SHA1_80"}
SERVERS = {"Janus": JanusServer, "MediaMTX": MediaMTXServer}
pytestmark = pytest.mark.timeout(600)


async def serve_together(processes, http, folder, clip, crowds, profile="AES-GCM"):
    """Microseconds for each packet delivered, and KiB for each subscriber, by server."""
    audiences, memory = {}, {}
    for name, (server, _) in crowds.items():
        (own := folder / name.replace(" ", "")).mkdir()
        await server.start(processes, http, own, clip)
        audiences[name] = audience = await Audience().start(processes, own, server, PROFILES[profile])
        await audience.grow_to(5)
        await asyncio.sleep(3)
        memory[name] = memory_kib(server.process.pid)
    for name, (_, count) in crowds.items():
        await audiences[name].grow_to(count)
    await asyncio.sleep(3)
    before = {name: await audience.received() for name, audience in audiences.items()}
    shares = await shares_of_a_core({name: server.process for name, (server, _) in crowds.items()}, SECONDS)
    rates = {name: await audience.rates_since(before[name]) for name, audience in audiences.items()}
    assert_alike({name: rates[name].bits / count for name, (_, count) in crowds.items()}, within=0.1)
    assert all(rate.loss < 0.001 for rate in rates.values()), rates
    return (
        {name: shares[name] * 1e4 / rates[name].packets for name in crowds},
        {
            name: (memory_kib(server.process.pid) - memory[name]) / (count - 5)
            for name, (server, count) in crowds.items()
        },
    )


@pytest.mark.parametrize("peer", SERVERS)
@pytest.mark.parametrize(("count", "profile"), [(50, "AES-GCM"), (100, "AES-GCM"), (50, "AES-CM")])
async def test_forwarding(processes, http, tmp_path, vp8, report, count, profile, peer):
    """One peer at a time, since three servers and their subscribers can fill two cores."""
    crowds = {"peerd": (PeerdServer(), count), peer: (SERVERS[peer](), count)}
    costs, memory = await serve_together(processes, http, tmp_path, vp8, crowds, profile)
    report.add(
        f"Forwarding to {count}, {profile}", "µs a packet", costs, 0.25 if (count, peer) == (100, "Janus") else 0.5
    )
    if (count, profile) == (100, "AES-GCM"):
        report.note("Memory for each subscriber", "KiB", memory, "200 KiB", memory["peerd"] <= 200)


async def test_growth(processes, http, tmp_path, vp8, report):
    few, many = PeerdServer(), PeerdServer()
    costs, _ = await serve_together(processes, http, tmp_path, vp8, {"30": (few, 30), "300": (many, 300)})
    threads = [len(os.listdir(f"/proc/{server.process.pid}/task")) for server in (few, many)]
    growth, met = costs["300"] / costs["30"], costs["300"] <= 1.2 * costs["30"] and threads[1] <= threads[0] + 2
    report.remark(
        "From 30 to 300 subscribers",
        f"{growth:.2f} times the cost a packet; {threads[0]} threads, then {threads[1]}",
        "1.2 times",
        met,
    )


async def test_viewers_on_a_core(processes, http, tmp_path, vp8, report):
    """As many as one machine can also receive."""
    count = 500
    await (server := PeerdServer()).start(processes, http, tmp_path, vp8)
    await (audience := await Audience().start(processes, tmp_path, server)).grow_to(count)
    await asyncio.sleep(3)
    before = await audience.received()
    share = (await shares_of_a_core({"peerd": server.process}, SECONDS))["peerd"]
    rates = await audience.rates_since(before)
    assert rates.bits > count * 1e6 and rates.loss < 0.001, rates
    outcome = f"{count} take {share:.0f}%, so {count * 100 / share:.0f} by extrapolation"
    report.remark("Viewers of 1 Mbit/s on one core", outcome, "1,000", count * 100 / share >= 1000)


async def test_contention(processes, http, tmp_path, vp8, report):
    """A lock that is free takes no system call, so each wait for one shows as a futex call."""
    await (server := PeerdServer("--media-threads", "4")).start(processes, http, tmp_path, vp8)
    await (audience := await Audience().start(processes, tmp_path, server)).grow_to(200)
    await asyncio.sleep(3)
    tasks = [
        task for task in Path(f"/proc/{server.process.pid}/task").iterdir() if "media" in (task / "comm").read_text()
    ]
    trace = ["strace", "-qq", "-e", "trace=futex", "-o", tmp_path / "calls", *(f"-p{task.name}" for task in tasks)]
    before, tracer = await audience.received(), await processes.start(*trace)
    await asyncio.sleep(SECONDS)
    assert tracer.child.returncode is None, tracer.err
    await tracer.stop()
    packets = (await audience.rates_since(before)).packets * SECONDS
    waits = len(re.findall(r"FUTEX_(WAIT|LOCK)", (tmp_path / "calls").read_text()))
    report.remark("Waits for a lock, with 200 viewers on 4 loops", f"{waits} in {packets:,.0f} packets")


async def test_scale(processes, vp8, report):
    server = await processes.host("serve")
    options = ["--subscribers", "300", "--copy", "always", "--verify", "0", "--duration", SECONDS, "--json"]
    load = await processes.peerd("load", vp8, "--to", server.url, *options, "--assert", "loss<=0.1%")
    outcome = await load.finish(200)
    frames, verdict = outcome.json["frames"], " The generator was the limit." * outcome.json["generator"]["wasTheLimit"]
    share = 100 * frames["received"] / frames["expected"]
    report.remark(
        "300 subscribers of `peerd load`, on one machine",
        f"{share:.2f}% of frames.{verdict}",
        "99.9% each",
        outcome.status == 0,
    )


async def test_idle(processes, tmp_path, report):
    daemon = await start_daemon(processes, tmp_path, "--metrics", "127.0.0.1:0")
    await asyncio.sleep(1)
    before = cpu_seconds(daemon.pid)
    await asyncio.sleep(SECONDS)
    share = 100 * (cpu_seconds(daemon.pid) - before) / SECONDS
    report.remark("An idle daemon", f"{share:.3f}% of a core", "0.1%", share < 0.1)
