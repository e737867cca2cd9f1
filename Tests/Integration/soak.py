"""`make soak`: what takes minutes. SOAK_MINUTES sets the length of the long run."""

import asyncio
import os

import pytest

from support.processes import descriptors, memory_kib, until

MINUTES = float(os.environ.get("SOAK_MINUTES", "60"))
pytestmark = pytest.mark.timeout(60 * MINUTES + 600)


async def test_a_long_run_with_viewers_coming_and_going_stays_level(processes, small_clip, tmp_path):
    host = await processes.host("publish", small_clip, "--loop")
    recorder = await processes.peerd(
        "record", "--from", host.url, "--out", tmp_path, "--segment", "30", "--max-size", "20M"
    )
    samples, failures, end = [], [], asyncio.get_running_loop().time() + 60 * MINUTES
    while asyncio.get_running_loop().time() < end:
        visit = ["--via", host.url, "--size", "160x120", "--duration", "4", "--loss", "2%", "--seed", len(samples)]
        if (outcome := await processes.run_peerd("loopback", *visit)).status != 0 or "CRITICAL" in outcome.err:
            failures.append(outcome.err)
        processes.started.pop()
        await asyncio.sleep(4)
        samples.append([(memory_kib(each.pid), descriptors(each.pid)) for each in (host, recorder)])
    for name, early, late in zip(("publish", "record"), samples[len(samples) // 4], samples[-1], strict=True):
        print(f"{name}: {early[0]} KiB and {early[1]} descriptors after a quarter, {late[0]} and {late[1]} at the end")
        assert late[0] < early[0] + 4096 and late[1] <= early[1] + 1
    assert failures == [], f"{len(failures)} of {len(samples)} visits failed: {failures}"
    assert host.statuses[-1]["state"] == "live" and "Trying again" not in host.err + recorder.err


@pytest.mark.parametrize("transport", ["tcp", "tls"])
async def test_media_survives_three_turn_refreshes(host, strict_room, turn, certificate, small_clip, transport):
    room = await strict_room("--host", host.gateway)
    host.rule("filter", "output", "meta l4proto udp drop")
    options = ["--ice-server", turn[transport], "--ca-file", certificate, "--loop", "--duration", "190"]
    outcome = await (await host.peerd("publish", small_clip, "--to", room.url, *options)).finish(220)
    (seen,) = (await room.report())["publications"]
    assert "Trying again" not in outcome.passed().err and seen["frames"] > 0.99 * 190 * 30


async def test_forty_seconds_of_nothing_and_a_new_address(host, strict_room, small_clip, tmp_path):
    room = await strict_room("--host", host.gateway, "--speaker", small_clip)
    publisher = await host.peerd("publish", small_clip, "--loop", "--to", room.url, "--json")
    recorder = await host.peerd("record", "--from", room.url, "--only", "speaker", "--out", tmp_path)
    await until(lambda: "Writing" in recorder.out and "Publishing" in publisher.err)
    await host.vanish_and_move(asyncio.sleep(40))
    await until(lambda: recorder.out.count("Writing") == 2 and publisher.err.count("Publishing") == 2, 40)
    await until(lambda: publisher.statuses[-1]["state"] == "live")
