"""A stream at one server as the source for others."""

import pytest

from support import marks, whip
from support.processes import until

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
