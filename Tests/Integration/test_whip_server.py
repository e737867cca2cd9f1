"""WHIP into the embedded server and WHEP out of it, with aiortc or Chromium at the other end."""

import asyncio
import re
from pathlib import Path

from support import in_step, marks, whip
from support.hosts import Host
from support.page import BROWSER_CLIENT, BROWSER_PEER, MARKED_CAMERA, assert_tile_plays, open_page, texts
from support.processes import until
from support.whip import FRAGMENT, SDP


def sockets(pid):
    return sum(each.is_socket() for each in Path(f"/proc/{pid}/fd").iterdir())


async def test_whip_in_reaches_whep_and_the_room(server, http, enter, aiortc, small_clip):
    ben = await enter(server.url, "ben")
    (camera := aiortc()).play(small_clip)
    session = await whip.post_offer(http, server.page + "lab/Zo%C3%AB%20B/whip", camera)
    assert (await until(lambda: ben.notified("participantPublished")))[0]["id"] == "Zoë B"
    await whip.watch(http, server.page + "lab/whep", player := aiortc())
    await ben.watch(member := aiortc(), "Zoë B")
    for viewer in (player, member):
        await whip.assert_plays(viewer)
    assert (await http.post(server.page + "lab/Zoë B/whip", data=session.offer, headers=SDP)).status == 409
    assert ben.notified("participantJoined") == [{"id": "Zoë B"}]

    assert (await http.delete(session.url)).status == 200
    await until(lambda: ben.notified("participantLeft") and player.connection.connectionState == "closed")
    assert (await http.delete(session.url)).status == 404


async def test_whep_out_of_a_room(processes, http, aiortc, small_clip):
    host = await processes.host("publish", small_clip, "--room", "lab", "--user", "cam", "--token", "s3cret")
    url, viewer = host.page.split("?")[0] + "lab/cam/whep", aiortc()
    refused = await http.post(url, data="v=0", headers=SDP)
    assert (refused.status, refused.headers["WWW-Authenticate"]) == (401, "Bearer")
    assert (await http.options(url)).status == 401
    assert (await http.options(url, headers={"Access-Control-Request-Method": "POST"})).status == 200
    # A player may post before it has candidates, and never send any.
    offer = viewer.offer

    async def bare_offer():
        return re.sub("a=(candidate:|end-of-candidates).*\n", "", await offer())

    viewer.offer = bare_offer
    session = await whip.watch(http, url + "?token=s3cret", viewer)
    await whip.assert_plays(viewer)
    assert (await http.delete(session.url.with_query(None))).status == 401
    assert (await http.delete(session.url)).status == 200
    await until(lambda: viewer.connection.connectionState == "closed")


async def test_the_http_rules(server, http, aiortc, small_clip):
    (camera := aiortc()).play(small_clip)
    url, offer, page = server.page + "cam/whip", await camera.offer(), {"Origin": "http://localhost:3000"}
    preflight = await http.options(url, headers=page | {"Access-Control-Request-Method": "POST"})
    assert (preflight.headers["Access-Control-Allow-Origin"], preflight.headers["Accept-Post"]) == (
        page["Origin"],
        "application/sdp",
    )
    baseline = sockets(server.pid)
    for status, target, body, headers in [
        (415, url, offer, {"Content-Type": "text/plain"}),
        (400, url, "nonsense", SDP),
        (400, url, b"\xff\0", SDP),
        (413, url, "x" * 70_000, SDP),
        (422, url, re.sub("VP8|H264", "H263", offer), SDP),
        (403, url, offer, SDP | {"Origin": "https://other.example"}),
        (404, server.page + "cam/whep", offer, SDP),
        (400, server.page + "x" * 300 + "/whip", offer, SDP),
        (405, server.page + "whip", offer, SDP),
    ]:
        response = await http.post(target, data=body, headers=headers)
        assert (response.status, bool(await response.text())) == (status, True)
    assert await (await http.get(server.page + "getAllRooms")).json() == []

    session = await whip.post_offer(http, url, camera, page)
    assert "Location" in session.headers["Access-Control-Expose-Headers"] and "a=end-of-candidates" in session.answer
    tag = session.headers["ETag"]
    candidate = "m=audio 9 RTP/AVP 0\r\na=mid:0\r\na=candidate:9 1 udp 1 10.77.0.1 9 typ host\r\n"
    for status, body, headers in [
        (428, candidate, FRAGMENT),
        (412, candidate, FRAGMENT | {"If-Match": '"old"'}),
        (415, candidate, SDP | {"If-Match": tag}),
        (400, "nonsense", FRAGMENT | {"If-Match": tag}),
        (204, candidate, FRAGMENT | {"If-Match": tag}),
    ]:
        assert (await http.patch(session.url, data=body, headers=headers)).status == status
    assert [(await http.request(verb, url)).status for verb in ("GET", "PUT")] == [204, 405]
    await http.delete(session.url)
    await until(lambda: sockets(server.pid) <= baseline)


async def test_a_silent_publisher_makes_way_even_for_a_client_that_hangs_up(server, http, aiortc, enter, small_clip):
    (camera := aiortc()).play(small_clip)
    ben, offer = await enter(server.url, "ben", room="cam"), await camera.offer()
    first = await http.post(server.page + "cam/whip", data=offer, headers=SDP)
    impatient = asyncio.create_task(http.post(server.page + "cam/whip", data=offer, headers=SDP))
    await asyncio.wait([impatient], timeout=0.3)
    impatient.cancel()
    await until(lambda: len(ben.notified("participantPublished")) == 2)
    assert (await http.get(server.page + first.headers["Location"][1:])).status == 404


async def test_each_track_reaches_the_page_and_whep(server, http, enter, aiortc, browser, media):
    (cameras := aiortc()).play(whip.light_clip(media))
    for track in (rear := in_step.looped_tracks(media("rear.mp4", size="224x160", fps=10, seconds=20))):
        if track.kind == "video":
            cameras.connection.addTrack(track)
    session = await whip.post_offer(http, server.page + "lab/car/whip", cameras)
    ben = await enter(server.url, "ben")
    assert ben.joined["value"] == [{"id": "car", "streams": [{"id": "webcam"}, {"id": "2"}]}]

    await asyncio.to_thread(open_page, browser, server.page + "?room=lab")
    for tile, size in [("car", "320x240"), ("car · 2", "224x160")]:
        await assert_tile_plays(browser, tile, size)

    both, main = aiortc(), aiortc()
    both.connection.addTransceiver("video", "recvonly")
    wide, narrow = [await whip.watch(http, server.page + "lab/whep", each) for each in (both, main)]
    assert "msid:peerd.2" in wide.answer and "msid:peerd.2" not in narrow.answer
    assert narrow.headers["Peerd-Streams"] == "2"

    def numbers(viewer, width):
        return [marks.frame_number(frame) for frame in viewer.pictures if frame.width == width]

    for viewer, width in [(both, 320), (both, 224), (main, 320)]:
        await until(lambda viewer=viewer, width=width: len(numbers(viewer, width)) >= 5)
        assert numbers(viewer, width) == sorted(set(numbers(viewer, width)))
    assert main.tally.sizes == ["320x240"]
    await until(lambda: main.tally.beeps and both.tally.beeps)

    await http.delete(session.url)
    await until(lambda: not texts(browser, ".tile"))
    for track in rear:
        track.stop()


async def test_too_many_streams_are_refused(server, http, aiortc):
    peer = aiortc()
    for _ in range(9):
        peer.connection.addTransceiver("video", "sendonly")
    response = await http.post(server.page + "cam/whip", data=await peer.offer(), headers=SDP)
    assert (response.status, "9 streams, and the limit is 8" in await response.text()) == (422, True)


async def test_chromium_restarts_ice_when_its_path_is_cut(server, browser, http, aiortc, request):
    await asyncio.to_thread(open_page, browser, server.page + "getAllRooms")
    browser.execute_script(BROWSER_PEER + MARKED_CAMERA + BROWSER_CLIENT)
    browser.execute_script("return start(arguments[0], true)", server.page + "cam/whip")
    await whip.watch(http, server.page + "cam/whep", viewer := aiortc())
    await until(lambda: len(viewer.pictures) > 10)

    first = browser.execute_script("return peer.remoteDescription.sdp")
    for port in set(
        re.findall(r"a=candidate:.* (\d+) typ", browser.execute_script("return peer.localDescription.sdp"))
    ):
        Host().rule("filter", "input", f"udp sport {port} drop")
    request.addfinalizer(lambda: Host().sh("nft delete table inet t"))
    await asyncio.to_thread(browser.execute_script, "return restart()")
    second = browser.execute_script("return peer.remoteDescription.sdp")
    assert whip.attribute(first, "ice-ufrag") != whip.attribute(second, "ice-ufrag")

    count = len(viewer.pictures)
    await until(lambda: len(viewer.pictures) > count + 25)
    assert [viewer.tally.summary()[name] for name in ("unreadable", "wentBack")] == [0, 0]
