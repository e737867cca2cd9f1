"""peerd as a sender, beside GStreamer's webrtcbin and aiortc."""

import asyncio
import statistics
import time

import pytest

from support.bench.senders import Sink, psnr
from support.bench.usage import SECONDS, assert_alike, proportional_mib, shares_of_a_core
from support.processes import memory_kib

pytestmark = pytest.mark.timeout(600)


@pytest.fixture
async def sink(processes, tmp_path):
    yield (started := await Sink().start(processes, tmp_path))
    await started.stop()


async def send_together(sink, names, mode, clip, connections):
    """Each sender's share of a core and its memory, while all deliver the same."""
    senders = {name: await sink.launch(name, mode, clip, connections) for name in names}
    await sink.until_flowing(names, connections, step=0.5)
    await asyncio.sleep(2)
    before = {name: await sink.video_bytes(name) for name in names}
    shares = await shares_of_a_core(senders, SECONDS)
    assert_alike({name: await sink.video_bytes(name) - before[name] for name in names}, within=0.1)
    memory = {name: memory_kib(sender.pid) / 1024 for name, sender in senders.items()}
    proportional = {name: proportional_mib(sender.pid) for name, sender in senders.items()}
    await sink.close_all()
    for name in names:
        assert all(sink.frame_rate(path) > 29.5 for path in sink.files(name)), name
    return shares, memory, proportional


async def test_encoding(sink, h264, report):
    names = ["peerd", "webrtcbin", "aiortc"]
    shares, memory, proportional = await send_together(sink, names, "encode", h264, 1)
    quality = {name: psnr(sink.files(name)[0], h264) for name in names}
    report.add("H.264 file, re-encoded: CPU", "% of a core", shares, against="webrtcbin", target=0.8)
    report.add("H.264 file, re-encoded: RSS", "MiB", memory, against="webrtcbin", target=0.75)
    report.add("H.264 file, re-encoded: PSS", "MiB", proportional, against="webrtcbin", target=0.75)
    report.note(
        "H.264 file, re-encoded: PSNR",
        "dB",
        quality,
        "At most 0.3 below webrtcbin",
        quality["peerd"] >= quality["webrtcbin"] - 0.3,
    )


async def test_copying(sink, vp8, report):
    shares, *_ = await send_together(sink, ["peerd", "webrtcbin", "aiortc"], "copy", vp8, 20)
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
        against="aiortc",
    )


@pytest.fixture(params=["H.264", "H.265"])
def large_clip(request, media):
    """At 1080p, with no sound and no B-frames, as a camera sends it."""
    codec = "libx264" if request.param == "H.264" else "libx265"
    options = f"-an -c:v {codec} -preset ultrafast -tune zerolatency -g 60 -b:v 8M"
    return request.param, media(f"{codec}.mp4", *options.split(), seconds=12, size="1920x1080")


async def test_encoding_large_pictures(sink, large_clip, report):
    """In turns, since the two together would need more than two cores."""
    codec, clip = large_clip
    shares, sizes, quality, rates = {}, {}, {}, {}
    for name in ("peerd", "webrtcbin"):
        sender = await sink.launch(name, codec, clip, 1)
        await sink.until_flowing([name], 1, step=0.1)
        await asyncio.sleep(1)
        before = await sink.video_bytes(name)
        shares |= await shares_of_a_core({name: sender}, 8)
        sizes[name] = await sink.video_bytes(name) - before
        await sink.close_all()
        await sender.stop()
        rates[name] = sink.frame_rate(sink.files(name)[0])
        quality[name] = psnr(sink.files(name)[0], clip, range(90, 210))
    assert_alike(sizes, within=0.1)
    work = f"1080p {codec} to VP8"
    report.add(f"{work}: CPU", "% of a core", shares, 0.8)
    report.note(f"{work}: rate", "fps", rates, "Real time", rates["peerd"] > 29.5)
    report.note(f"{work}: PSNR", "dB", quality, "At most 0.3 below", quality["peerd"] >= quality["webrtcbin"] - 0.3)
