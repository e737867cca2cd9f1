"""`make bench-calls`: live media for programs, and the mix. It prints the table in docs/reference/live-media.md."""

import asyncio
import itertools
import os
import random
import statistics
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import av
import numpy as np
import pytest
from selenium.webdriver import ActionChains

import peerd
from support import marks, sound, whip
from support.bench.report import Report
from support.bench.usage import shares_of_a_core
from support.browser_peer import BrowserPeer
from support.processes import BUILD, ROOT, until

SECONDS = float(os.environ.get("BENCH_SECONDS", "15"))
pytestmark = pytest.mark.timeout(30 + 2 * SECONDS)
TIME_EACH_PACKET = """
const { readable, writable } = connection.getSenders()[0].createEncodedStreams();
window.packets = [];
const note = (frame, next) => (packets.push([Date.now() / 1000, [...new Uint8Array(frame.data)]]), next.enqueue(frame));
readable.pipeThrough(new TransformStream({ transform: note })).pipeTo(writable);
"""


@pytest.fixture(scope="module")
def report(request):
    yield (report := Report())
    with request.config.pluginmanager.getplugin("capturemanager").global_and_fixture_disabled():
        print("\n" + report.table())


def add_times(report, work, seconds, target):
    median, longest = 1000 * statistics.median(seconds), 1000 * max(seconds)
    report.remark(work, f"{median:.0f} ms, and at most {longest:.0f}", f"{target} ms", median <= target)


def decoded(packets):
    """The time of each Opus packet, with its samples."""
    decoder = av.CodecContext.create("opus", "r")
    decoder.sample_rate, decoder.layout = 48_000, "stereo"
    return [(at, frame.to_ndarray()[0]) for at, data in packets for frame in decoder.decode(av.Packet(bytes(data)))]


def onsets(levels):
    return [at for (_, before), (at, level) in itertools.pairwise(levels) if before < 0.1 <= level]


async def test_hearing_chromium(server, daemon, http, browser, report):
    chromium = BrowserPeer(browser)
    ActionChains(browser).click().perform()  # Until then, the page may make no sound.
    browser.execute_script("connection.addTrack(beeps());" + TIME_EACH_PACKET)
    await whip.post_offer(http, server.page.rstrip("/") + "/lobby/ana/whip", chromium)
    levels = []
    async with peerd.join(server.url, socket=daemon.socket, speaks=False) as call:
        async for chunk in call.audio(rate=16_000):
            levels.append((time.time(), np.frombuffer(chunk.pcm, "<i2").max() / 32_768))
            if len(levels) > 50 * SECONDS:
                break
    sent = onsets([(at, samples.max()) for at, samples in decoded(browser.execute_script("return packets"))])
    delays = [heard - max(at for at in sent if at < heard) for heard in onsets(levels)[1:]]
    assert len(delays) > SECONDS - 4
    add_times(report, "From a beep leaving Chromium's encoder to the Python program", delays, 60)


async def test_speaking(far_end, daemon, report):
    peer, packets, turns, pauses = await far_end(), [], [], random.Random(1)
    async with peerd.join(peer.url, socket=daemon.socket) as call:

        async def note(packet, **_):
            packets.append((time.monotonic(), packet.payload))

        peer.transceiver("audio").receiver._handle_rtp_packet = note
        speech = sound.tone(500, 10)
        for _ in range(30):
            await asyncio.sleep(pauses.uniform(0.2, 0.3))
            said = time.monotonic()
            await call.queue(speech, rate=24_000)
            await asyncio.sleep(pauses.uniform(0.2, 0.3))
            turns.append((said, time.monotonic()))
            await call.interrupt()
        await asyncio.sleep(0.2)
    heard = decoded(packets)
    starts = [next(at for at, samples in heard if at > said and samples.max() > 0.1) - said for said, _ in turns]
    ends = [next(at for at, samples in heard if at > cut and samples[-240:].max() < 0.02) - cut for _, cut in turns]
    add_times(report, "From `say` to its first packet", starts, 40)
    add_times(report, "From `interrupt` to the packet that ends in silence", ends, 40)


def spoken(text, voice):
    speech = subprocess.run(["espeak-ng", "-v", voice, "--stdout", text], check=True, capture_output=True).stdout
    convert = ["ffmpeg", "-v", "error", "-i", "-", "-ar", "48000", "-f", "s16le", "-"]
    return np.frombuffer(subprocess.run(convert, input=speech, check=True, capture_output=True).stdout, "<i2") // 2


def decibels(samples):
    return 10 * np.log10(1e-3 + np.mean(samples.astype(float) ** 2))


async def test_echo(processes, server, daemon, tmp_path, report):
    """The room is this test: it reads the speaker's pipe, and writes the microphone's."""
    far = spoken("The committee has yet to decide whether a meeting should be held in the room upstairs. " * 3, "en")
    near = spoken("Hello, is anybody there? I have a parcel for you.", "en+f3")[:96_000]
    speaker, played, heard = sound.FileSpeaker(tmp_path), bytearray(), []
    os.mkfifo(speaker.path)
    pipe = os.open(speaker.path, os.O_RDWR | os.O_NONBLOCK)
    asyncio.get_running_loop().add_reader(pipe, lambda: played.extend(os.read(pipe, 1 << 16)))
    options = "--to", server.url, "--user", "door", "--speaker", speaker.device
    door = await processes.peerd("publish", "-", *options, env=speaker.env, stdin=subprocess.PIPE)
    voice = bytearray()

    async def be_the_microphone():
        door.child.stdin.write(sound.endless_wav_header(48_000, channels=2))
        start, position = time.monotonic(), None
        for step in itertools.count():
            await asyncio.sleep(start + step / 100 - time.monotonic())
            # ALSA's file holds back 60 ms, which is the echo's delay. A little more allows for this loop's jitter.
            if position is None and len(played) > 48_000:
                position = len(played) - 4 * 960
            block = np.zeros(480)
            if position is not None:
                echo = np.frombuffer(bytes(played[position : position + 1920]).ljust(1920, b"\0"), "<i2")[::2]
                block, position = 0.316 * echo, position + 1920
            block += np.frombuffer(bytes(voice[:960]).ljust(960, b"\0"), "<i2")
            del voice[:960]
            door.child.stdin.write(block.astype("<i2").repeat(2).tobytes())

    microphone = asyncio.create_task(be_the_microphone())
    async with peerd.join(server.url, socket=daemon.socket, user="visitor") as call:
        async for chunk in call.audio("door"):
            heard.append(chunk.pcm)
            if len(heard) == 50:
                await call.queue(far.tobytes())
            if len(heard) == 350:
                voice.extend(near.tobytes())
            if len(heard) == 460:
                break
    microphone.cancel()
    back = np.frombuffer(b"".join(heard), "<i2")[48_000:]
    removed = decibels(0.316 * far[192_000:240_000]) - decibels(back[192_000:240_000])
    kept = decibels(back[290_400:386_400]) - decibels(near)
    outcome = f"{removed:.0f} dB weaker in the fifth second; the near voice changes by {kept:.1f} dB"
    report.remark("An echo of speech, 10 dB down", outcome, "20 dB", removed >= 20 and kept > -3)


async def test_a_bot(processes, server, daemon, media, report):
    await processes.peerd("publish", media("bot.mp4", seconds=60), "--no-video", "--to", server.url, "--user", "ana")
    env = os.environ | {"PATH": f"{BUILD}:{os.environ['PATH']}", "PYTHONPATH": str(ROOT / "python")}
    await asyncio.sleep(1)
    bots = {
        name: await processes.start(
            sys.executable, "-m", "support.bench.bots", name, server.url, cwd=ROOT / "Tests/Integration", env=env
        )
        for name in ("peerd", "aiortc")
    }
    await until(lambda: all(bot.out.count("answering") >= 2 for bot in bots.values()))
    python = bots["peerd"].pid
    private = SimpleNamespace(pid=int(Path(f"/proc/{python}/task/{python}/children").read_text()))
    shares = await shares_of_a_core(bots | {"daemon": private}, SECONDS)
    shares["peerd"] += shares.pop("daemon")
    async with peerd.join(server.url, socket=daemon.socket, speaks=False) as call:
        said = {name: [] for name in bots}
        async for chunk in call.audio(rate=16_000):
            said.get(chunk.user, []).append(chunk.pcm)
            if min(map(len, said.values())) == 150:
                break
    assert all(sound.pitches(b"".join(pcm), 16_000).count(500) > 100 for pcm in said.values())
    report.add("A bot that hears and speaks, with its daemon", "% of a core", shares, target=0.5)


async def test_mixing(processes, server, media, tmp_path, report):
    options = "-c:v libvpx -deadline realtime -cpu-used 8 -b:v 1M -g 60 -c:a libopus"
    clip = media("mixed.webm", *options.split(), seconds=SECONDS + 15, size="640x480")
    recorder = await processes.peerd("record", "--from", server.url, "--mix", "--out", tmp_path / "out")
    await until(lambda: "Recording" in recorder.err)
    # A quarter of a second apart, so that each tile's beep can be told from the others'.
    for index in range(4):
        await processes.peerd("publish", clip, "--to", server.url, "--user", f"user-{index}")
        await asyncio.sleep(0.25)
    await asyncio.sleep(1)
    share = (await shares_of_a_core({"peerd": recorder}, SECONDS))["peerd"]
    (await recorder.stop()).passed()

    tiles, levels = [marks.Tally() for _ in range(4)], []
    with av.open(str(*(tmp_path / "out").glob("*.webm"))) as container:
        for frame in container.decode(video=0, audio=0):
            if isinstance(frame, av.AudioFrame):
                steps = np.abs(frame.to_ndarray()[0]).reshape(-1, 24).max(axis=1)
                levels += [(frame.time + index / 2000, level) for index, level in enumerate(steps)]
            elif frame.time > 2:
                for index, tile in enumerate(tiles):
                    number = marks.number_in_part(frame, 80 + index % 2 * 640, index // 2 * 360, 480, 360)
                    tile.add_picture(number, "", frame.time)
    seen = [tile.summary() for tile in tiles]
    assert all(not each["unreadable"] and not each["wentBack"] for each in seen), seen
    shown = min(1 - each["skipped"] / (each["last"] - each["first"]) for each in seen)
    beeps, lags = onsets(levels), []
    for tile in tiles:
        seconds = [
            at for (_, before), (at, number) in itertools.pairwise(tile.frames) if before < number and not number % 30
        ]
        lags.append(statistics.median(min((beep - at for beep in beeps), key=abs) for at in seconds))
    lag = round(1000 * max(map(abs, lags)))
    outcome = f"{share:.0f}% of a core; {shown:.0%} of each tile's frames, in order; sound within {lag} ms"
    report.remark("Mixing four 640x480 participants", outcome, "One core; 45 ms", share < 100 and lag <= 45)
