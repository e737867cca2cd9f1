"""`make bench`: peerd beside its peers, on one stream. It writes docs/internals/performance.md and its chart."""

import asyncio
import os
import statistics
import time

import pytest

from support.bench.report import Report
from support.bench.senders import Sink, psnr
from support.bench.servers import Audience, JanusServer, MediaMTXServer, PeerdServer
from support.bench.usage import cpu_seconds, shares_of_a_core
from support.daemon import start_daemon
from support.processes import memory_kib

SECONDS = float(os.environ.get("BENCH_SECONDS", "15"))
PROFILES = {"AES-GCM": "SRTP_AEAD_AES_128_GCM", "AES-CM": "SRTP_AES128_CM_SHA1_80"}
SERVERS = {"Janus": JanusServer, "MediaMTX": MediaMTXServer}
pytestmark = pytest.mark.timeout(600)


@pytest.fixture(scope="module")
def report(request):
    yield (report := Report())
    with request.config.pluginmanager.getplugin("capturemanager").global_and_fixture_disabled():
        print("\n" + report.table())
    if not request.session.testsfailed and not request.config.option.keyword:
        report.publish()


@pytest.fixture(scope="module")
def h264(media):
    return media("bench.mp4", "-preset", "veryfast", "-crf", "18", seconds=60, size="640x480")


@pytest.fixture(scope="module")
def vp8(media):
    options = "-c:v libvpx -deadline realtime -cpu-used 8 -b:v 1M -minrate 1M -maxrate 1M -g 60 -ac 2 -b:a 64k"
    return media("bench.webm", *options.split(), seconds=90, size="640x480")


@pytest.fixture
async def sink(processes, tmp_path):
    yield (started := await Sink().start(processes, tmp_path))
    await started.stop()


def assert_alike(rates, within):
    assert max(rates.values()) < min(rates.values()) * (1 + within), rates


async def send_together(sink, names, mode, clip, connections):
    """Each sender's share of a core and its memory, while all deliver the same."""
    senders = {name: await sink.launch(name, mode, clip, connections) for name in names}
    await sink.until_flowing(names, connections, step=0.5)
    await asyncio.sleep(2)
    before = {name: await sink.video_bytes(name) for name in names}
    shares = await shares_of_a_core(senders, SECONDS)
    assert_alike({name: await sink.video_bytes(name) - before[name] for name in names}, within=0.1)
    memory = {name: memory_kib(sender.pid) / 1024 for name, sender in senders.items()}
    await sink.close_all()
    for name in names:
        assert all(sink.frame_rate(path) > 29.5 for path in sink.files(name)), name
    return shares, memory


async def test_encoding(sink, h264, report):
    names = ["peerd", "webrtcbin", "aiortc"]
    shares, memory = await send_together(sink, names, "encode", h264, 1)
    quality = {name: psnr(sink.files(name)[0], h264) for name in names}
    report.add("H.264 file, re-encoded: CPU", "% of a core", shares, against="webrtcbin", target=0.8)
    report.add("H.264 file, re-encoded: memory", "MiB", memory, against="webrtcbin", target=0.75)
    report.note(
        "H.264 file, re-encoded: PSNR",
        "dB",
        quality,
        "At most 0.3 below webrtcbin",
        quality["peerd"] >= quality["webrtcbin"] - 0.3,
    )


async def test_copying(sink, vp8, report):
    shares, _ = await send_together(sink, ["peerd", "webrtcbin", "aiortc"], "copy", vp8, 20)
    report.add("VP8 file, copied to 20 connections", "% of a core", shares, against="webrtcbin", target=1 / 3)


async def test_start(sink, h264, report):
    times = {"peerd": [], "webrtcbin": [], "aiortc": []}
    for _ in range(7):
        for name, taken in times.items():
            started = time.monotonic()
            sender = await sink.launch(name, "encode", h264, 1)
            await sink.until_flowing([name], 1, step=0.003)
            taken.append(1000 * (time.monotonic() - started))
            await sink.close_all()
            await sender.stop()
    report.add(
        "Process start to first video packet",
        "ms",
        {name: statistics.median(each) for name, each in times.items()},
        target=0.5,
    )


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
    report.add(f"Forwarding to {count}, {profile}", "µs a packet", costs, target=0.5)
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
