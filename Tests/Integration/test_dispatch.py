"""What the embedded room must keep while its requests pass through the generated dispatcher."""

import asyncio


async def test_no_notification_overtakes_the_reply_to_a_join(server, enter):
    sockets = [await enter(server.url) for _ in range(60)]
    await asyncio.gather(*(each.result("joinRoom", user=f"u{n}", room="lab") for n, each in enumerate(sockets)))
    assert sorted(len(each.received[0]["result"]["value"]) for each in sockets) == list(range(60))


async def test_a_refusal_names_the_parameter_or_the_nearest_method(server, enter):
    ana = await enter(server.url)
    for method, params, code, phrase in [
        ("joinRoom", {"user": "ana"}, 802, "'room' is missing"),
        ("joinRoom", {"user": "ana", "room": ["lab"]}, 802, "'room' must be a string"),
        ("receiveVideoFrom", {"sender": "ben_webcam"}, 802, "'sdpOffer' is missing"),
        ("joinroom", {}, -32601, "Did you mean 'joinRoom'?"),
    ]:
        error = (await ana.call(method, **params))["error"]
        assert error["code"] == code and phrase in error["message"]
