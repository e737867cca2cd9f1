"""WHIP into the embedded server and WHEP out of it, with aiortc at the other end."""

import asyncio
import re
from pathlib import Path

from support import whip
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
        (422, url, re.sub("VP8|H264", "AV1", offer), SDP),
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
