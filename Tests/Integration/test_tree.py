"""Kurento Tree: peerd as the client of a strict server, and as the server of aiortc."""

import pytest

from support import marks, whip
from support.processes import until


@pytest.mark.real_time
async def test_a_source_and_a_sink_free_what_they_made(processes, strict_room, small_clip, tmp_path):
    server = await strict_room()
    tree = [whip.tree_url(server), "--tree", "oak"]
    source = await processes.peerd("publish", small_clip, "--to", *tree)
    await until(lambda: "Publishing" in source.err)
    sink = await processes.peerd("record", "--out", tmp_path, "--duration=3", "--from", *tree)
    await until(lambda: "Writing" in sink.out)
    rival = await processes.run_peerd("publish", "test", "--to", *tree)
    assert rival.status == 1 and "has a source already" in rival.err
    (await sink.finish()).passed()
    assert "oak" in whip.assert_recorded(tmp_path, frames=30).name
    assert (await server.report())["trees"] == {"oak": 0}

    (await source.stop()).passed()
    report = await server.report()
    assert (report["trees"], report["faults"]) == ({}, []) and "addIceCandidate" in report["requests"]
    marks.assert_in_order(report["publications"][0], at_least=80)
    assert report["publications"][0]["beeps"] >= 3


async def negotiate(socket, peer, method):
    result = await socket.result(method, treeId="oak", offerSdp=await peer.offer())
    await peer.accept(result["answerSdp"])
    for ice in await until(lambda: socket.notified("iceCandidate")):
        assert (ice["treeId"], ice.get("sinkId")) == ("oak", result.get("sinkId"))
        await peer.add_candidate(ice)
    return result


async def test_the_embedded_server_speaks_tree(server, enter, http, aiortc, small_clip):
    source, sink = await enter(whip.tree_url(server)), await enter(whip.tree_url(server))
    chosen = (await source.result("createTree"))["value"]
    for _ in range(2):
        assert list(await source.result("createTree", treeId="oak")) == ["sessionId"]
    for code, method, params in [
        (2, "addTreeSink", {"treeId": "oak", "offerSdp": "v=0"}),
        (2, "setTreeSource", {"treeId": "oak", "offerSdp": "nonsense"}),
        (2, "releaseTree", {"treeId": "elm"}),
        (1, "setTreeSource", {"treeId": "oak"}),
        (1, "joinRoom", {"user": "ana", "room": "lab"}),
    ]:
        assert await sink.refusal(method, **params) == code

    (camera := aiortc()).play(small_clip)
    await negotiate(source, camera, "setTreeSource")
    await source.socket.close()
    (viewer := aiortc()).receive_only()
    name = (await negotiate(sink, viewer, "addTreeSink"))["sinkId"]
    await sink.result("addIceCandidate", treeId="oak", sinkId="", candidate="", sdpMid="0", sdpMLineIndex=0)
    await whip.watch(http, server.page + "oak/whep", player := aiortc())
    for each in (viewer, player):
        await whip.assert_plays(each, frames=35)

    await sink.result("removeTreeSink", treeId="oak", sinkId=name)
    await until(lambda: viewer.connection.connectionState == "closed")
    await sink.result("removeTreeSource", treeId="oak")
    await until(lambda: camera.connection.connectionState == player.connection.connectionState == "closed")
    for tree in ("oak", chosen):
        await sink.result("releaseTree", treeId=tree)
    assert await sink.refusal("removeTreeSource", treeId="oak") == 2
