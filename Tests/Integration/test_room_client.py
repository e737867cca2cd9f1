"""The Room client against the strict room, and against scripted replies for what that never sends."""

import pytest

from support.driver import Refused
from support.marks import assert_in_order
from support.processes import until
from support.scripted_server import error

CANDIDATE = {"candidate": "candidate:1 1 UDP 1 10.77.0.1 5000 typ host", "sdpMid": "0", "sdpMLineIndex": 0}


async def join(driver, url, user="ana", room="lab", **options):
    await driver("room.new", client=user + room, url=url, room=room, user=user, **options)
    await driver("room.join", client=user + room)
    return lambda action, **arguments: driver("room." + action, client=user + room, **arguments)


async def test_one_process_is_in_many_rooms(driver, strict_room):
    room = await strict_room()
    ana, ben, elsewhere = [
        await join(driver, room.url, *who) for who in (("ana", "lab"), ("ben", "lab"), ("ana", "hall"))
    ]
    await ben("message", text="héllo")
    await until(lambda: len(driver.seen("room", text='message("héllo", from: "ben")')) == 2)
    assert [await each("participants") for each in (ana, ben, elsewhere)] == [[["ben", False]], [["ana", False]], []]
    assert not driver.seen("room", client="anahall")

    for action, arguments, code in [
        ("custom", {"params": {"a": 1}}, -1),
        ("unpublish", {}, 105),
        ("receive", {"user": "cy"}, 102),
    ]:
        with pytest.raises(Refused) as refusal:
            await ana(action, **arguments)
        assert refusal.value.code == code
    await ben("leave")
    await elsewhere("closeSession")
    await until(lambda: driver.seen("room", client="analab", text='participantLeft("ben")'))
    report = await room.report()
    assert await ana("participants") == [] and report["faults"] == []
    assert {"leaveRoom", "closeSession", "ping"} <= set(report["requests"])


@pytest.mark.real_time
async def test_a_subscriber_decodes_the_speaker(driver, strict_room, small_clip):
    room = await strict_room("--speaker", small_clip)
    await driver.watch(room.url, "lab", "speaker")
    await until(lambda: len(driver.seen("picture")) >= 60)
    await driver("room.unsubscribe", client="viewer", user="speaker")
    tally = driver.tally("viewer")
    assert_in_order(tally.summary(), at_least=60)
    assert len(tally.beeps) >= 2 and (await room.report())["faults"] == []


async def test_every_notification_is_reported_and_keeps_the_roster(driver, scripted):
    scripted.replies["joinRoom"] = {
        "value": [{"id": "ben", "streams": [{"id": "webcam"}]}, {"id": "cy"}],
        "sessionId": "S",
    }
    ana = await join(driver, scripted.url)
    start = [["ben", True], ["cy", False]]
    assert await ana("participants") == start
    for method, params, text, roster in [
        ("participantPublished", {"id": "dee", "streams": []}, 'participantPublished("dee")', [*start, ["dee", True]]),
        ("participantJoined", {"id": "dee"}, 'participantJoined("dee")', [*start, ["dee", True]]),
        ("participantUnpublished", {"name": "dee"}, 'participantUnpublished("dee")', [*start, ["dee", False]]),
        ("participantLeft", {"name": "dee"}, 'participantLeft("dee")', start),
        ("mediaError", {"error": "X: y(errCode=1)"}, 'mediaError("X: y(errCode=1)")', start),
        ("participantEvicted", {}, "evicted", []),
        ("roomClosed", {"room": "lab"}, "roomClosed", []),
    ]:
        await scripted.notify(method, {"id": 5})  # Malformed for most, and then ignored.
        await scripted.notify(method, params)
        await until(lambda text=text: driver.seen("room", text=text))
        assert await ana("participants") == roster


async def test_every_error_code_is_known(driver, scripted):
    scripted.replies = {"joinRoom": {"value": []}, "customRequest": lambda request: error(request["params"]["code"])}
    ana = await join(driver, scripted.url)
    for code in [-1, *range(101, 106), *range(201, 205), *range(301, 308), 801, 802, 803, 999, 40007]:
        with pytest.raises(Refused, match=rf"\(error {code}\)\. \w") as refusal:
            await ana("custom", params={"code": code})
        assert refusal.value.code == code


async def test_nothing_is_resent_and_candidates_never_precede_their_offer(driver, scripted):
    answers = iter([None, error(303), {"result": {"sdpAnswer": "v=0"}}])
    scripted.replies = {"joinRoom": {"value": []}, "publishVideo": lambda _: next(answers)}
    ana = await join(driver, scripted.url, timeout=0.5)
    await ana("candidate", endpoint="ana", **CANDIDATE)
    with pytest.raises(Refused, match="did not answer 'publishVideo'"):
        await ana("publish", sdp="v=0")
    assert len(scripted.requests("publishVideo")) == 1 and not scripted.requests("onIceCandidate")

    assert await ana("publish", sdp="v=0", loopback=True) == "v=0"
    assert len({request["id"] for request in scripted.requests("publishVideo")}) == 3
    assert (await until(lambda: scripted.requests("onIceCandidate")))[0]["params"] == {
        "endpointName": "ana"
    } | CANDIDATE
    await ana("unpublish")
    await ana("candidate", endpoint="ana", **CANDIDATE)
    await ana("message", text="after")
    assert len(scripted.requests("onIceCandidate")) == 1
    with pytest.raises(Refused, match="may take only 8192"):
        await ana("message", text="x" * 9000)


async def test_an_unanswered_ping_is_noticed_and_the_session_resumes(driver, scripted):
    scripted.replies = {"joinRoom": {"value": [], "sessionId": "S1"}, "ping": lambda _: None}
    ana = await join(driver, scripted.url, timeout=0.3)
    await until(lambda: any("did not answer 'ping'" in event["text"] for event in driver.seen("room")))
    assert scripted.requests("ping")[0]["params"] == {"interval": 300}
    await ana("resume")
    (connect,) = scripted.requests("connect")
    assert connect["params"] == {"sessionId": "S1"} and connect["id"] > scripted.requests("ping")[0]["id"]
    assert len(scripted.sockets) == 2
