"""Tracks that come and go on a connection of the control socket's."""

import re

import pytest

from support import marks
from support.daemon import ControlError
from support.processes import until
from support.track_peers import BrowserTracks


def ufrag(sdp):
    return re.search(r"a=ice-ufrag:(\S+)", sdp)[1]


def mid_of(track, sdp):
    (section,) = [each for each in sdp.split("\nm=") if track["trackId"] in each]
    return re.search(r"a=mid:(\S+)", section)[1]


@pytest.mark.real_time
async def test_tracks_come_and_go_on_both_sides(daemon, browser, media, small_clip, tmp_path):
    control, far = daemon.control, BrowserTracks(browser)

    async def call(method, **params):
        return await control.call("peer." + method, connectionId="a", **params)

    async def offer(**params):
        sdp = (await call("createOffer", trickle=False, **params))["sdp"]
        await call("processAnswer", sdp=await far.answer(sdp))
        return sdp

    async def answer(**params):
        sdp = (await call("processOffer", sdp=await far.offer(), trickle=False, **params))["sdp"]
        await far.accept(sdp)
        return sdp

    async def until_decoded(mid, count):
        async def decoded():
            received = (await far.report())[1].get(mid)
            return received.frames if received and received.number is not None else 0

        async def has_more():
            return await decoded() >= before + count

        before = await decoded()
        await until(has_more, step=0.1)

    async def until_asked_for_offer():
        await until(lambda: control.seen("peer.negotiationNeeded"))
        control.events[:] = [each for each in control.events if each["method"] != "peer.negotiationNeeded"]

    # The browser's first offer has no room for the source's audio.
    await far.add("video", first=100)
    first = await answer(source=str(small_clip), record=str(tmp_path / "far.webm"))
    main = {track["kind"]: track for track in (await call("tracks"))["sent"]}
    await until_asked_for_offer()
    await call("removeTrack", trackId=main["audio"]["trackId"])
    await until_decoded(mid_of(main["video"], first), 5)

    with pytest.raises(ControlError, match="video"):
        await call("addTrack", source=str(small_clip))
    (rear,) = (await call("addTrack", source=str(media("rear.mp4", "-an", size="192x144")), loop=True, stream="rear"))[
        "tracks"
    ]
    await until_asked_for_offer()

    # Both sides offer at once. The daemon gives way, and then asks again.
    await call("createOffer")
    second_camera = await far.add("video", first=1000)
    await call("addTrack", source=str(media("short.mp4", "-an", seconds=1)), stream="short")
    await answer()
    await until_asked_for_offer()
    await call("createOffer")
    await call("rollback")
    await until_asked_for_offer()
    restart = await offer(iceRestart=True)
    assert ufrag(restart) != ufrag(first) and "a=candidate:" in restart
    await until_decoded(mid_of(rear, restart), 20)
    stats = await call("stats")
    assert {track["stream"]: track["framesSent"] > 0 for track in stats["sent"]["tracks"]}.items() >= {
        (None, True),
        ("rear", True),
    }
    assert [track["stream"] for track in stats["received"]["tracks"]] == [None, "2"]

    # A source that ends takes only its own track with it.
    (ended,) = await until(lambda: control.seen("peer.trackEnded"))
    assert "error" not in ended
    await call("removeTrack", trackId=main["video"]["trackId"])
    await until_asked_for_offer()
    assert main["video"]["trackId"] not in await offer()
    await far.remove(second_camera, ends_section=False)
    await answer()
    await until_decoded(mid_of(rear, restart), 10)
    assert (await call("tracks"))["sent"] == [rear]
    assert [track.get("stream") for track in control.seen("peer.remoteTrackAdded")] == [None, "2"]
    assert [track["trackId"] for track in control.seen("peer.remoteTrackRemoved")] == [second_camera]

    (closed,) = await until(lambda: control.seen("fileClosed"))
    assert closed["path"] == str(tmp_path / "far+2.webm")
    await call("close")
    for name, numbers in {"far.webm": range(100, 1000), "far+2.webm": range(1000, 2000)}.items():
        seen = marks.read(str(tmp_path / name))
        assert seen["frames"] >= 5 and seen["first"] in numbers and seen["last"] in numbers, seen
