"""Live media for programs, through the Python client and on the bare socket."""

import asyncio
import json
import os
import signal
import sys
import time
from types import SimpleNamespace

import av
import numpy as np
import pytest

import peerd
from support import marks, sound, whip
from support.driver import Driver
from support.kurento_launcher import StandIn
from support.processes import BUILD, ROOT, until
from support.videoroom import VideoRoom

FPS = 10


@pytest.fixture(autouse=True)
def peerd_on_the_path(monkeypatch):
    monkeypatch.setenv("PATH", f"{BUILD}:{os.environ['PATH']}")
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "python"))


@pytest.fixture
def pictures(media):
    with av.open(str(media("calls.mp4", seconds=20, size="160x120", fps=FPS))) as container:
        return [frame.to_ndarray(format="rgb24").tobytes() for frame in container.decode(video=0)]


@pytest.fixture(params=["embedded", "kurento-room", "kurento", "janus", "tree", "mediamtx"])
async def place(request, processes, http, strict_room, tmp_path):
    """Where to publish, where to receive, and the options for both."""
    options = {}
    match request.param:
        case "embedded":
            to = source = (await processes.host("serve")).url
        case "kurento-room":
            to = source = (await strict_room()).url
        case "kurento":
            to = source = (await StandIn(processes, http).start()).url
        case "janus":
            to = source = (await VideoRoom().start(processes, http, tmp_path / "janus", options="publishers = 6")).url
            options = {"room": "1234"}
        case "tree":
            to = source = whip.tree_url(await processes.host("serve"))
            options = {"tree": "oak"}
        case "mediamtx":
            url = (await whip.start_mediamtx(processes, tmp_path)).url
            to, source = url + "/bot/whip", url + "/bot/whep"
    flags = [word for name, value in options.items() for word in (f"--{name}", value)]
    return SimpleNamespace(to=to, source=source, options=options, flags=flags, kind=request.param)


def collect(reader):
    """A list that fills until the call ends."""
    items = []

    async def read():
        async for item in reader:
            items.append(item)

    collect.task = asyncio.create_task(read())
    return items


def heard(chunks, rate=16_000):
    return sound.pitches(b"".join(chunk.pcm for chunk in chunks), rate)


def number(picture):
    rgb = np.frombuffer(picture.rgb, np.uint8).reshape(picture.height, picture.width, 3)
    return marks.frame_number(av.VideoFrame.from_ndarray(rgb, format="rgb24"))


async def show_all(call, pictures):
    for picture in pictures:
        await call.show(picture, 160, 120)
        await asyncio.sleep(1 / FPS)


@pytest.mark.real_time
async def test_a_bot_is_heard_seen_played_and_mixed_on_each_kind_of_server(place, processes, pictures, tmp_path):
    speaker = sound.FileSpeaker(tmp_path)
    async with (
        peerd.connect() as daemon,
        daemon.join(place.to, user="bot", shows_video=True, **place.options) as bot,
    ):
        showing = asyncio.create_task(show_all(bot, pictures))
        source = "--from", place.source, *place.flags, "--wait"
        player = await processes.peerd("play", *source, "--to", speaker.device, env=speaker.env)
        recorder = await processes.peerd("record", *source, "--mix", "--size", "160x120", "--out", tmp_path / "out")
        await until(lambda: "Writing" in recorder.out)
        async with daemon.join(place.source, user="guest", speaks=False, **place.options) as guest:
            chunks, seen = collect(guest.audio(rate=16_000)), collect(guest.video())
            await until(lambda: chunks and seen)
            assert await bot.say(sound.tone(700, 1), rate=24_000) == 1
            await until(lambda: heard(chunks).count(700) >= 90 and speaker.pitches().count(700) >= 90)
            await asyncio.sleep(0.3)
        showing.cancel()
        for process in (recorder, player):
            (await process.stop()).passed()

    assert {each.user for each in chunks + seen} == {place.options.get("tree", "bot")}
    numbers = [number(picture) for picture in seen]
    assert numbers == sorted(numbers) and len(set(numbers)) >= FPS
    assert all(0 < time.monotonic() - each.time < 15 for each in (chunks[-1], seen[-1]))
    (path,) = (tmp_path / "out").glob("mix*.webm")
    mixed = marks.read(str(path))
    assert mixed["last"] - mixed["first"] >= FPS and not mixed["wentBack"] and mixed["beeps"] == 1, mixed


@pytest.mark.real_time
async def test_aiortc_and_a_bot_hear_and_see_each_other(server, enter, aiortc, small_clip, pictures):
    room, sender, receiver = await enter(server.url, "ana"), aiortc(), aiortc()
    sender.play(small_clip)
    await room.negotiate(sender, "publishVideo", "ana", doLoopback=False)
    async with peerd.join(server.url, room="lab", user="bot") as call:
        assert await call.participants() == [peerd.Participant("ana", True)]
        assert (await call.stats())["users"] == {}
        chunks = collect(call.audio("ana", rate=8000, channels=2, format="f32le"))
        seen = collect(call.video("ana", fps=2, width=160, height=120))

        await room.result("sendMessage", message="<b>hi</b>", userMessage="ana", roomMessage="lab")
        assert await anext(call.events()) == peerd.Event("message", "ana", "<b>hi</b>")
        await call.send_message("hello")
        await until(lambda: [each for each in room.notified("sendMessage") if each["message"] == "hello"])

        await call.show(pictures[7], 160, 120)
        await until(lambda: room.notified("participantUnpublished") and len(room.notified("participantPublished")) == 2)
        await room.watch(receiver, "bot")
        await until(lambda: receiver.pictures and receiver.sounds)
        assert receiver.tally.frames[-1][1] == 7

        speech = asyncio.create_task(call.say(sound.tone(500, 60), rate=24_000))
        await asyncio.sleep(1)
        played = await call.interrupt()
        assert await speech == played == pytest.approx(1, abs=0.1)
        await until(lambda: len(seen) >= 6)
        await asyncio.sleep(0.3)

    pcm = b"".join(frame.to_ndarray().tobytes() for frame in receiver.sounds)
    assert sound.pitches(pcm, 48_000, channels=2).count(500) == pytest.approx(100 * played, abs=4)
    assert all(12 <= step <= 18 for step in np.diff([number(picture) for picture in seen])[1:])
    floats = np.frombuffer(b"".join(chunk.pcm for chunk in chunks), "<f4")
    assert sound.pitches((floats * 32_767).astype("<i2").tobytes(), 8000, channels=2).count(1000) >= 18


@pytest.mark.real_time
async def test_a_slow_reader_misses_video_and_no_audio(processes, server, daemon, small_clip):
    await processes.peerd("publish", small_clip, "--to", server.url, "--user", "ana")
    async with peerd.join(server.url, socket=daemon.socket, speaks=False) as call:
        chunks, seen = collect(call.audio(rate=16_000)), collect(call.video(width=1280, height=960))
        await until(lambda: chunks and seen)
        time.sleep(2)
        before = len(seen)
        assert await daemon.control.jobs() == {}
        await until(lambda: len(seen) > before + 15)
    assert seen[-1].missed > 30 and chunks[-1].missed == 0
    assert max(np.diff([chunk.time for chunk in chunks])) < 0.1
    assert number(seen[-1]) - number(seen[0]) + 1 == len(seen) + seen[-1].missed


async def test_a_call_outlives_its_server_and_ends_with_its_daemon(processes, server, daemon, small_clip):
    address = server.url.split("/")[2]
    await processes.peerd("publish", small_clip, "--loop", "--to", server.url, "--user", "ana")
    async with peerd.join(server.url, socket=daemon.socket) as call:
        chunks = call.audio()
        await anext(chunks)
        await server.stop(signal.SIGKILL)
        await processes.peerd("serve", "--listen", address)
        returned = time.monotonic() + 1
        while (chunk := await anext(chunks)).time < returned or not sound.pitches(chunk.pcm, 48_000):
            pass
        assert await call.say(sound.tone(500, 0.1), rate=24_000) == 0.1

        speech = await call.queue(sound.tone(500, 60), rate=24_000)
        await daemon.stop(signal.SIGKILL)
        with pytest.raises(peerd.DaemonUnavailable, match="has gone"):
            await speech
        with pytest.raises(peerd.DaemonUnavailable):
            async for _ in chunks:
                pass


async def test_mistakes_are_named_and_the_call_goes_on(server, daemon, tmp_path, monkeypatch):
    async with peerd.connect(daemon.socket) as client, client.join(server.url, user="bot") as call:
        mistakes = {
            "8000 to 192000": call.say(bytes(2), rate=1),
            "middle of a sample": call.say(bytes(3)),
            "At most 64 MiB": call.say(bytes(65 << 20)),
            "not one 16x16 picture": call.show(bytes(5), 16, 16),
            "not one -1x0 picture": call.show(b"", -1, 0),
            "16 to 4096": anext(call.video(width=64)),
            "0.1 to 240": anext(call.video(fps=0)),
            "Did you mean 'room'": client.join(server.url, rom="lab").__aenter__(),
            "127.0.0.1:9": client.join("ws://127.0.0.1:9/room").__aenter__(),
            "not in call 99": client.request("call.stats", callId=99),
        }
        for words, mistake in mistakes.items():
            with pytest.raises(peerd.RequestError, match=words):
                await mistake
        assert await call.say(np.full(480, np.nan, "<f4").tobytes(), format="f32le") == 0.01
        async with client.join(server.url, user="quiet", speaks=False) as quiet:
            with pytest.raises(peerd.RequestError, match="only listens"):
                await quiet.say(bytes(2))
        with pytest.raises(peerd.CallEnded):
            await quiet.participants()

    with pytest.raises(peerd.DaemonUnavailable, match="peerd run"):
        await peerd.connect(tmp_path / "absent").__aenter__()
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(peerd.DaemonUnavailable, match="PATH"):
        await peerd.connect().__aenter__()


async def test_the_framing_is_as_documented_and_a_call_ends_with_its_socket(server, daemon, enter):
    room = await enter(server.url, "ana")
    reader, writer = await asyncio.open_unix_connection(daemon.socket)
    writer.write(b'{"id":1,"method":"call.join","params":{"to":"%s","room":"lab"}}\n' % server.url.encode())
    writer.write(b'{"id":2,"method":"call.say","params":{"callId":1,"rate":8000},"bytes":1600}\n' + b"\n" * 1600)
    writer.write(b'{"id":3,"method":"call.listen","params":{"callId":1,"mix":true}}\n')
    messages = []
    while not messages or messages[-1].get("method") != "call.said":
        messages.append(message := json.loads(await reader.readline()))
        assert await reader.readexactly(message.get("bytes", 0)) == bytes(
            1920 * (message.get("method") == "call.audio")
        )
    assert [each["id"] for each in messages if "result" in each] == [1, 2, 3]
    assert messages[-1]["params"] == {"callId": 1, "utterance": 1, "seconds": 0.1}
    writer.write(b'{"id":4,"method":"call.say","params":{"callId":1},"bytes":-1}\n')
    assert b"Give a whole number" in await reader.read()
    await until(lambda: room.notified("participantLeft"))


async def test_the_library_hears_speaks_and_plays(processes, server, small_clip, tmp_path, monkeypatch):
    speaker = sound.FileSpeaker(tmp_path)
    monkeypatch.setenv("HOME", speaker.env["HOME"])
    await processes.peerd("publish", small_clip, "--to", server.url, "--user", "ana")
    driver = await Driver.start()
    try:
        parrot = driver("join.parrot", url=server.url, samples=40_000)
        others, _ = await asyncio.gather(parrot, driver("join.play", url=server.url, device="tape"))
    finally:
        await driver.stop()
    assert others >= 1 and speaker.pitches().count(1000) >= 8


async def test_jobs_are_controlled(small_clip, tmp_path):
    async with peerd.connect() as daemon:
        notifications = await daemon.subscribe()
        url = (await daemon.stats(await daemon.serve(listen="127.0.0.1:0")))["url"]
        publisher = await daemon.publish(small_clip, to=url, video_bitrate="300k")
        await daemon.update(publisher, mute_audio=True)
        await daemon.record(url, tmp_path, duration=2)
        closed = await anext(each async for each in notifications if each.method == "fileClosed")
        await daemon.stop(publisher)
        assert [job["kind"] for job in await daemon.jobs()] == ["serve", "publish", "record"]
    marks.assert_in_order(marks.read(closed.params["path"]), at_least=10)


async def test_the_examples_work_and_leave_no_daemon_behind(processes, server, enter, small_clip):
    room = await enter(server.url, "host")
    parrot, motion = [
        await processes.start(sys.executable, ROOT / f"python/examples/{name}.py", server.url, "lab")
        for name in ("parrot", "motion")
    ]
    await processes.peerd("publish", small_clip, "--loop", "--to", server.url, "--room", "lab", "--user", "ana")
    await until(lambda: "Saying" in parrot.out and "'ana' has moved" in motion.out)
    async with peerd.join(server.url, room="lab", speaks=False) as call:
        chunks = collect(call.audio("parrot", rate=16_000))
        await until(lambda: heard(chunks).count(1000) >= 5)
    # Each ends only when its daemon has let go of its standard error.
    await asyncio.gather(parrot.stop(signal.SIGKILL), motion.stop(signal.SIGINT))
    await until(lambda: {"parrot", "watcher"} <= {each["name"] for each in room.notified("participantLeft")})
