"""What every stack with data channels has to do with peerd."""

import asyncio
import random

import pytest
from aiortc.rtcsctptransport import DataChunk

from support.driver import Refused, connect
from support.processes import until


async def until_state(peer, label, state):
    async def is_there():
        channel = await peer.describe_channel(label)
        return channel.get("readyState") == state and channel

    return await until(is_there)


async def until_messages(peer, label, count):
    async def has_enough():
        return len(messages := await peer.messages(label)) >= count and messages

    return await until(has_enough)


async def until_stalled(progress):
    """Returns the count, once it is above zero and has stood still for half a second."""
    before = 0
    while (count := await progress()) != before or not count:
        before = count
        await asyncio.sleep(0.5)
    return count


def drop_chunks(peer, is_dropped):
    """Makes aiortc lose the DATA chunks that `is_dropped` picks."""
    receive = peer.connection.sctp._receive_chunk

    async def filtered(chunk):
        if not (isinstance(chunk, DataChunk) and is_dropped(chunk)):
            await receive(chunk)

    peer.connection.sctp._receive_chunk = filtered


async def connect_channel(driver, peer, role="answerer", **options):
    """Connects without media unless told otherwise, and waits for the channel 'theirs', which the peer opens."""
    await peer.open_channel("theirs", protocol="chat")
    await connect(driver, peer, role, **{"channels": "on", "receive": False} | options)
    await until(lambda: driver.seen("channel", label="theirs", protocol="chat", ordered=True, reliability="reliable"))
    await until_state(peer, "theirs", "open")


async def check_channels(driver, peer, largest):
    """Follows `connect_channel`. `largest` is the most that the peer takes in a message."""
    assert await driver.channel("open", "ours ü", connection="a", protocol="p") == largest
    messages = ["héllo 🎥", "", b"\0\xff", b"", random.Random(1).randbytes(largest), "last"]
    for label in ("ours ü", "theirs"):
        with pytest.raises(Refused, match=f"has {largest + 1} bytes, and the channel's limit is {largest}"):
            await driver.send(label, bytes(largest + 1))
        for message in messages:
            await driver.send(label, message)
        assert await until_messages(peer, label, len(messages)) == messages
        for message in messages:
            await peer.send(label, message)
        assert [await driver.receive(label) for _ in messages] == messages
    assert (await peer.describe_channel("ours ü"))["protocol"] == "p"

    for ours, theirs, value, seen in [
        ("retransmissions", "maxRetransmits", 2, "retransmissions(2)"),
        ("lifetime", "maxPacketLifeTime", 5000, "lifetime(milliseconds: 5000)"),
    ]:
        await driver.channel("open", ours, connection="a", ordered=False, **{ours: value})
        assert {"ordered": False, theirs: value}.items() <= (await until_state(peer, ours, "open")).items()
        await driver.send(ours, "out")
        assert await until_messages(peer, ours, 1) == ["out"]
        await peer.open_channel(theirs, ordered=False, **{theirs: value})
        await until_state(peer, theirs, "open")
        await peer.send(theirs, "in")
        await until(lambda seen=seen: driver.seen("channel", ordered=False, reliability=seen))
        assert await driver.receive(theirs) == "in"

    # What is sent just before a close still arrives, whichever side closes.
    await driver.send("theirs", "goodbye")
    await driver.channel("close", "theirs")
    await until_state(peer, "theirs", "closed")
    assert (await peer.messages("theirs"))[-1] == "goodbye"
    await peer.send("ours ü", "farewell")
    await peer.close_channel("ours ü")
    assert [await driver.receive("ours ü") for _ in range(2)] == ["farewell", None]
    with pytest.raises(Refused, match="channel is closed"):
        await driver.send("ours ü", "late")
    await until_state(peer, "ours ü", "closed")

    # The peer may now take the closed channel's stream again.
    await peer.open_channel("again")
    await until_state(peer, "again", "open")
    await until(lambda: driver.seen("channel", label="again"))
    await driver.send("again", "anew")
    assert await until_messages(peer, "again", 1) == ["anew"]
