"""A room in which everyone publishes and watches, and what it costs to join a crowd."""

import asyncio

import pytest

from support.bench.servers import Audience, PeerdServer
from support.bench.usage import SECONDS, assert_alike, cpu_seconds, shares_of_a_core
from support.daemon import start_daemon
from support.processes import until
from support.videoroom import VideoRoom

PEOPLE = 12
CROWD, GROUP = 1000, 100
pytestmark = pytest.mark.timeout(600)


async def fill_room(processes, folder, clip, url, **seat):
    """Each person is a job that publishes and one that receives the others, and decodes nothing."""
    folder.mkdir()
    control = (await start_daemon(processes, folder)).control
    names = [f"person{index}" for index in range(PEOPLE)]
    for name in names:
        await control.call("publish", source=[str(clip)], loop=True, copy="always", to=[url], user=name, **seat)
    for name in names:
        others = [other for other in names if other != name]
        await control.call("record", **{"from": url}, out=str(folder / name), user=f"{name}-eyes", only=others, **seat)
    await until(lambda: len(list(folder.rglob("*.webm"))) == PEOPLE * (PEOPLE - 1), 60, step=0.2)
    return lambda: sum(path.stat().st_size for path in folder.rglob("*.webm"))


async def test_a_room_of_twelve(processes, http, tmp_path, media, report):
    options = "-c:v libvpx -deadline realtime -cpu-used 8 -b:v 500k -minrate 500k -maxrate 500k -g 60 -b:a 32k"
    clip = media("person.webm", *options.split(), seconds=60, size="480x360")
    peerd = await processes.host("serve")
    janus = await VideoRoom().start(
        processes, http, tmp_path / "janus", options=f"publishers = {PEOPLE}", settings="event_loops = 1\n"
    )
    received = {
        "peerd": await fill_room(processes, tmp_path / "at-peerd", clip, peerd.url),
        "Janus": await fill_room(processes, tmp_path / "at-janus", clip, janus.url, room=str(janus.room)),
    }
    await asyncio.sleep(4)
    before = {name: count() for name, count in received.items()}
    shares = await shares_of_a_core({"peerd": peerd, "Janus": janus.process}, SECONDS)
    assert_alike({name: count() - before[name] for name, count in received.items()}, within=0.1)
    report.add("A room of 12 who all publish and watch", "% of a core", shares, 0.5)


async def milliseconds_for_each(server, group):
    """The server's processor time for each of a group's joins, less what it spends on those who are in."""
    clock = asyncio.get_running_loop().time
    before = (await shares_of_a_core({"server": server}, 2))["server"]
    start, used = clock(), cpu_seconds(server.pid)
    await group()
    elapsed, used = clock() - start, cpu_seconds(server.pid) - used
    after = (await shares_of_a_core({"server": server}, 2))["server"]
    return 1000 * (used - elapsed * (before + after) / 200) / GROUP


def add_growth(report, work, first, last):
    report.remark(work, f"{first:.2f} ms each for the first 100, {last:.2f} for the last", "2 times", last <= 2 * first)


async def test_joining_by_whep(processes, http, tmp_path, media, report):
    clip = media("slow.webm", "-an", "-c:v", "libvpx", "-g", "4", "-b:v", "10k", seconds=60, size="160x120", fps=2)
    await (server := PeerdServer()).start(processes, http, tmp_path, clip)
    audience = await Audience().start(processes, tmp_path, server)
    await audience.grow_to(5)
    first = await milliseconds_for_each(server.process, lambda: audience.grow_to(5 + GROUP))
    await audience.grow_to(CROWD - GROUP)
    last = await milliseconds_for_each(server.process, lambda: audience.grow_to(CROWD))
    add_growth(report, "1,000 join by WHEP", first, last)


@pytest.mark.parametrize("size", [10, CROWD])
async def test_joining_rooms(server, http, report, size):
    """In rooms of ten the announcements stay the same, so nothing else may grow."""
    sockets = []

    async def join(count):
        for index in range(len(sockets), len(sockets) + count):
            sockets.append(socket := await http.ws_connect(server.url, max_msg_size=0))
            params = {"user": f"person{index}", "room": f"room{index // size}"}
            await socket.send_json({"jsonrpc": "2.0", "id": 1, "method": "joinRoom", "params": params})
            assert "result" in await socket.receive_json()

    first = await milliseconds_for_each(server, lambda: join(GROUP))
    await join(CROWD - 2 * GROUP)
    last = await milliseconds_for_each(server, lambda: join(GROUP))
    if size < CROWD:
        add_growth(report, "1,000 join rooms of ten", first, last)
    else:
        each = 1000 * (last - first) / (CROWD - GROUP)
        report.remark(
            "1,000 join one room", f"{first:.2f} ms each for the first 100, and {each:.1f} µs an announcement"
        )
