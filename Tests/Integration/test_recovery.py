"""Coming back unaided."""

import asyncio
import signal
import time

import pytest

from support import marks
from support.processes import free_port, until
from support.scripted_server import error


@pytest.mark.real_time
async def test_publishing_and_recording_return_after_the_server_is_killed(processes, strict_room, small_clip, tmp_path):
    port = free_port()
    url = f"ws://127.0.0.1:{port}/room"
    publisher = await processes.peerd("publish", small_clip, "--loop", "--to", url, "--wait", "--json")
    recorder = await processes.peerd("record", "--from", url, "--out", tmp_path, "--only", "speaker", "--wait")
    await until(lambda: "Trying again" in publisher.err)

    for count in (1, 2):
        room = await strict_room("--speaker", small_clip, port=port)
        returned = time.time()

        async def first_frame(room=room):
            return next(
                (each["firstFrameAt"] for each in (await room.report())["publications"] if each["frames"] > 30), None
            )

        assert await until(first_frame) - returned < 5
        await until(
            lambda count=count: recorder.out.count("Writing") == count and publisher.statuses[-1]["state"] == "live"
        )
        await asyncio.sleep(1)
        assert (await room.report())["faults"] == []
        if count == 1:
            await room.process.stop(signal.SIGKILL)
            await until(lambda: publisher.statuses[-1]["state"] == "reconnecting")
    (await recorder.stop()).passed()
    for path in tmp_path.glob("*.webm"):
        marks.assert_in_order(marks.read(str(path)), at_least=20)


@pytest.mark.real_time
async def test_a_broken_socket_is_resumed_without_touching_the_media(processes, far_end, small_clip):
    peer = await far_end()
    await processes.peerd("publish", small_clip, "--to", peer.url)
    await until(lambda: len(peer.pictures) > 10)
    peer.server.sockets[0]._writer.transport.abort()
    assert (await until(lambda: peer.server.requests("connect")))[0]["params"] == {"sessionId": "S"}
    count = len(peer.pictures)
    await until(lambda: len(peer.pictures) > count + 30)
    marks.assert_in_order(peer.tally.summary(), at_least=40)
    assert len(peer.server.requests("joinRoom")) == 1


async def test_a_taken_name_is_waited_out_and_an_eviction_is_final(processes, far_end, small_clip):
    peer, replies = await far_end(), iter([error(104), error(104), {"result": {"value": [], "sessionId": "S"}}])
    peer.server.replies["joinRoom"] = lambda _: next(replies)
    publisher = await processes.peerd("publish", small_clip, "--to", peer.url, "--wait")
    await until(lambda: peer.pictures)
    await peer.server.notify("participantEvicted", {})
    outcome = await publisher.finish()
    assert outcome.status == 1 and "evicted" in outcome.err.splitlines()[-1] and outcome.err.count("Trying again") == 1


@pytest.mark.real_time
async def test_a_dead_path_is_noticed_and_a_new_address_is_used(host, strict_room, small_clip):
    room = await strict_room("--host", host.gateway)
    publisher = await host.peerd("publish", small_clip, "--loop", "--to", room.url, "--json")
    await until(lambda: publisher.statuses and publisher.statuses[-1]["state"] == "live")
    await host.vanish_and_move(until(lambda: "Trying again" in publisher.err, 10.5))
    await until(lambda: publisher.err.count("Publishing") == 2 and publisher.statuses[-1]["state"] == "live", 40)
    assert publisher.statuses[-1]["connections"][0]["route"]["local"]["address"] == host.address
    marks.assert_in_order((await room.report())["publications"][1] | {"wentBack": 0}, at_least=5)


@pytest.mark.real_time
async def test_lost_ice_checks_do_not_end_a_call_whose_media_flows(host, strict_room, small_clip):
    room = await strict_room("--host", host.gateway)
    publisher = await host.peerd("publish", small_clip, "--duration", "11.5", "--to", room.url)
    await until(lambda: "Publishing" in publisher.err)
    host.rule("filter", "input", "meta l4proto udp @th,64,16 0x0101 drop")  # STUN success responses.
    assert "Trying again" not in (await publisher.finish()).passed().err
    marks.assert_in_order((await room.report())["publications"][0], at_least=335)
