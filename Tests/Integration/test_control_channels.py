"""Data channels through the control API, against aiortc."""

import asyncio
import base64

import pytest

from support.channels import drop_chunks, until_messages, until_stalled, until_state
from support.daemon import ControlError, start_daemon
from support.processes import until


@pytest.fixture
async def daemon(processes, tmp_path):
    return await start_daemon(processes, tmp_path)


async def answer_channel(control, peer):
    """Answers a peer that opens the channel 'theirs', and returns the params that name it."""
    await peer.open_channel("theirs", protocol="chat", maxPacketLifeTime=60_000)
    offer = {"connectionId": "a", "sdp": await peer.offer(), "trickle": False, "dataChannels": True}
    await peer.accept((await control.call("peer.processOffer", **offer))["sdp"])
    (opened,) = await until(lambda: control.seen("peer.channelOpened"))
    described = {"label": "theirs", "subprotocol": "chat", "ordered": True, "maxPacketLifeTime": 60_000}
    assert described.items() <= opened.items()
    await until_state(peer, "theirs", "open")
    return {"connectionId": "a", "channelId": opened["channelId"]}


async def test_messages_go_both_ways_until_either_side_closes(daemon, aiortc):
    control, peer = daemon.control, aiortc()
    theirs = await answer_channel(control, peer)
    opened = await control.call("peer.openChannel", connectionId="a", label="ours", ordered=False, maxRetransmits=9)
    ours = {"connectionId": "a", "channelId": opened["channelId"]}
    assert {"ordered": False, "maxRetransmits": 9}.items() <= (await until_state(peer, "ours", "open")).items()

    largest = bytes(range(256)) * (opened["maxMessageSize"] // 256)
    with pytest.raises(ControlError, match="has 262145 bytes, and the channel's limit is 262144"):
        await control.call("peer.send", **theirs, data=base64.b64encode(largest + b"!").decode())
    contents = [{"text": "héllo\n"}, {"text": ""}, {"data": base64.b64encode(largest).decode()}, {"data": ""}]
    for content in contents:
        await control.call("peer.send", **theirs, **content)
    assert await until_messages(peer, "theirs", 4) == ["héllo\n", "", largest, b""]
    for message in await peer.messages("theirs"):
        await peer.send("theirs", message)
    await peer.close_channel("theirs")
    assert await until(lambda: control.seen("peer.channelClosed")) == [theirs]
    assert control.seen("peer.message") == [theirs | content for content in contents]

    await control.call("peer.send", **ours, text="goodbye")
    await control.call("peer.closeChannel", **ours)
    await until_state(peer, "ours", "closed")
    assert await peer.messages("ours") == ["goodbye"]
    await until(lambda: control.seen("peer.channelClosed") == [theirs, ours])


async def test_the_older_form_is_offered_on_request(daemon, aiortc):
    control, peer = daemon.control, aiortc()
    offer = (await control.call("peer.generateOffer", connectionId="a", trickle=False, legacyDataChannels=True))["sdp"]
    assert "a=sctpmap:5000 webrtc-datachannel" in offer
    with pytest.raises(ControlError, match="the answer has to be in"):
        await control.call("peer.openChannel", connectionId="a", label="early")
    await control.call("peer.processAnswer", connectionId="a", sdp=await peer.answer(offer))
    opened = await control.call("peer.openChannel", connectionId="a", label="ours")
    await control.call("peer.send", connectionId="a", channelId=opened["channelId"], text="first")
    assert await until_messages(peer, "ours", 1) == ["first"]
    await control.call("peer.close", connectionId="a")
    await until(lambda: control.seen("peer.channelClosed"))


async def test_misuse_is_explained(daemon, aiortc):
    channel = await answer_channel(daemon.control, aiortc())
    opening = {"connectionId": "a", "label": "x"}
    for method, params, complaint in [
        ("peer.send", channel, "'text' or 'data'"),
        ("peer.send", channel | {"text": "a", "data": "YQ=="}, "'text' or 'data'"),
        ("peer.send", channel | {"text": "a", "timeout": 1e300}, "from 0.1 to 3600"),
        ("peer.closeChannel", channel | {"channelId": 99}, "no open channel 99"),
        ("peer.openChannel", opening | {"maxRetransmits": -1}, "from 0 to 65535"),
        ("peer.openChannel", opening | {"maxRetransmits": 1, "maxPacketLifeTime": 1}, "Give either"),
    ]:
        with pytest.raises(ControlError, match=complaint):
            await daemon.control.call(method, **params)


async def test_a_send_that_finds_no_room_fails_and_sends_nothing(daemon, aiortc):
    channel = await answer_channel(daemon.control, peer := aiortc())
    is_stalled, taken = True, []
    drop_chunks(peer, lambda _: is_stalled)
    with pytest.raises(ControlError, match="made no room"):
        for number in range(20):
            await daemon.control.call("peer.send", **channel, text=(text := f"{number:60000}"), timeout=0.5)
            taken.append(text)
    is_stalled = False
    await daemon.control.call("peer.send", **channel, text="end")
    assert taken and await until_messages(peer, "theirs", len(taken) + 1) == [*taken, "end"]


async def test_a_client_that_does_not_read_holds_the_far_end_back(daemon, aiortc):
    control, peer = daemon.control, aiortc()
    await answer_channel(control, peer)
    control.writer.transport.pause_reading()
    texts = [f"{number:65536}" for number in range(128)]
    for text in texts:
        await peer.send("theirs", text)

    async def waiting():
        return peer.channels["theirs"].bufferedAmount

    # 8 MiB is twice what gets a client disconnected for falling behind.
    assert await asyncio.wait_for(until_stalled(waiting), 20) > 4 << 20
    control.writer.transport.resume_reading()
    await until(lambda: len(control.seen("peer.message")) == len(texts), 40)
    assert [each["text"] for each in control.seen("peer.message")] == texts
