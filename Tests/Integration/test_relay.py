"""A stream at one server as the source for others."""

import asyncio

import pytest

from support import files, marks, whip
from support.processes import free_port, until
from support.videoroom import VideoRoom

pytest_plugins = ["support.web_service"]


def luma_by_number(peer):
    numbered = zip(peer.tally.frames, peer.pictures, strict=False)
    return {number: picture.to_ndarray(format="gray").tobytes() for (_, number), picture in numbered}


async def test_a_room_is_bridged_bit_for_bit_and_key_frame_requests_go_upstream(
    processes, server, service, far_end, http, aiortc, small_clip
):
    whip.answer_with(service, "/whip", by_whip := whip.without_remb(aiortc()))
    by_room = whip.without_remb(await far_end())
    bridge = await processes.peerd(
        "publish", server.url, "--from-room=lab", "--from-user=cam", "--to", service.url + "/whip", "--to", by_room.url
    )
    await until(lambda: "Waiting for 'cam'" in bridge.err)
    (camera := aiortc()).play(small_clip)
    await whip.post_offer(http, server.page + "lab/cam/whip", camera)
    await whip.watch(http, server.page + "lab/cam/whep", direct := aiortc())
    for viewer in (direct, by_whip, by_room):
        await whip.assert_plays(viewer)

    before = len(direct.pictures), len(by_whip.pictures)
    await by_whip.ask_for_key_frame()
    for viewer, count in zip((direct, by_whip), before, strict=True):
        await until(lambda viewer=viewer, count=count: any(each.key_frame for each in viewer.pictures[count:]), 2.5)
    original = luma_by_number(direct)
    for viewer in (by_whip, by_room):
        relayed = luma_by_number(viewer)
        shared = original.keys() & relayed.keys()
        assert len(shared) >= 35 and sorted(number for number in shared if original[number] != relayed[number]) == []
    assert (await bridge.stop()).passed().err.count("; copied") == 4


@pytest.mark.real_time
async def test_whep_goes_to_a_tree_that_lacks_its_codec(processes, service, strict_room, aiortc, media):
    server, camera = await strict_room("--codec", "H264"), aiortc()
    camera.play(whip.light_clip(media))
    whip.answer_with(service, "/whep", camera, {"Location": "/session"})
    bridge = await processes.peerd(
        "publish", service.url + "/whep", "--from-token=in", "--token=out", "--tree=oak", "--to", whip.tree_url(server)
    )

    async def arrived(frames):
        return next((each for each in (await server.report())["publications"] if each["frames"] >= frames), None)

    # What came before the tree was up is caught up on, faster than it can be encoded.
    start = await until(lambda: arrived(10))
    seen = await until(lambda: arrived(start["frames"] + 45))
    marks.assert_in_order(seen | {"skipped": seen["skipped"] - start["skipped"]}, at_least=55)
    assert seen["beeps"]
    assert "encoded as H264: the far end does not take vp8" in (await bridge.stop()).passed().err
    sent = [(each["method"], each["headers"]["authorization"]) for each in service.seen]
    assert sent == [(method, "Bearer in") for method in ("POST", "PATCH", "DELETE")]
    assert (await server.report())["trees"] == {}


@pytest.mark.real_time
async def test_an_origin_feeds_edges_of_each_kind(processes, server, http, aiortc, media, tmp_path):
    options = "-c:v libvpx -deadline realtime -cpu-used 8 -g 10 -b:v 150k"
    clip, listen = media("origin.webm", *options.split(), seconds=40, fps=10), f"127.0.0.1:{free_port()}"
    own = await processes.peerd("serve", "--listen", listen)
    janus = await VideoRoom().start(processes, http, tmp_path / "janus")
    mediamtx = await whip.start_mediamtx(processes, tmp_path)
    await processes.peerd("publish", clip, "--copy", "always", "--to", server.url, "--user", "gate")
    relay = ["publish", server.page + "lobby/gate/whep", "--copy", "always", "--wait"]
    await processes.peerd(*relay, "--to", f"http://{listen}/lobby/gate/whip")
    await processes.peerd(*relay, "--to", *janus.seat, "--user", "gate")
    await processes.peerd(*relay, "--to", f"{mediamtx.url}/gate/whip")

    await whip.watch(http, f"http://{listen}/lobby/gate/whep", at_peerd := aiortc())
    await whip.watch(http, f"{mediamtx.url}/gate/whep", at_mediamtx := aiortc())
    await until(janus.feeds)
    await janus.watch(at_janus := aiortc(), "gate")
    await whip.assert_plays(at_peerd, frames=15)

    await own.stop()
    await processes.peerd("serve", "--listen", listen)
    await asyncio.sleep(1)
    await whip.watch(http, f"http://{listen}/lobby/gate/whep", after_restart := aiortc())
    original = files.decoded_pictures(clip)
    for viewer in (after_restart, at_janus, at_mediamtx):
        await whip.assert_plays(viewer, frames=15)
        assert all(picture == original[number] for number, picture in luma_by_number(viewer).items())
