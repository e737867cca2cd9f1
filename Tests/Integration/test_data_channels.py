"""Data channels through the public API, against aiortc and Chromium."""

import asyncio
import os

import pytest
from aiortc.rtcsctptransport import RTCSctpCapabilities, RTCSctpTransport

from support.browser_peer import BrowserPeer
from support.channels import check_channels, connect_channel, drop_chunks, until_messages, until_stalled, until_state
from support.driver import Refused, connect
from support.marks import assert_in_order
from support.processes import until

LARGEST = 256 << 10


@pytest.mark.parametrize("role", ["offerer", "answerer"])
@pytest.mark.parametrize("form", ["on", "legacy"])
async def test_channels_with_aiortc(driver, aiortc, monkeypatch, role, form):
    monkeypatch.setattr(RTCSctpTransport, "getCapabilities", classmethod(lambda _: RTCSctpCapabilities(65536)))
    peer = aiortc()
    peer.connection._sctpLegacySdp = form == "legacy" and role == "answerer"
    await connect_channel(driver, peer, role, channels=form if role == "offerer" else "on")
    ours = peer.connection.remoteDescription.sdp
    lines = {
        "on": ["UDP/DTLS/SCTP webrtc-datachannel", "a=sctp-port:5000"],
        "legacy": [" DTLS/SCTP 5000", "a=sctpmap:5000 webrtc-datachannel 1024"],
    }
    assert all(line in ours for line in lines[form]), ours
    await check_channels(driver, peer, 65536)


@pytest.mark.parametrize("role", ["offerer", "answerer"])
async def test_channels_with_chromium(driver, browser, role):
    await connect_channel(driver, peer := BrowserPeer(browser), role)
    await check_channels(driver, peer, LARGEST)


@pytest.mark.real_time
async def test_channels_share_a_connection_with_media_and_end_with_it(driver, aiortc):
    await connect_channel(driver, peer := aiortc(), "offerer", send=True)
    path, sizes = peer.connection.sctp.transport.transport, []
    receive = path._recv

    async def measure():
        sizes.append(len(datagram := await receive()))
        return datagram

    path._recv = measure
    await until(lambda: len(peer.pictures) >= 10)
    await driver.send("theirs", bytes(60_000))
    assert await until_messages(peer, "theirs", 1) == [bytes(60_000)] and 1100 < max(sizes) <= 1200
    assert_in_order(peer.tally.summary(), at_least=10)

    await peer.send("theirs", "unread")
    await until(lambda: not peer.connection.sctp._sent_queue and not peer.channels["theirs"].bufferedAmount)
    await driver("peer.close", connection="a")
    assert [await driver.receive("theirs") for _ in range(2)] == ["unread", None]
    await until_state(peer, "theirs", "closed")


async def test_a_side_that_did_not_ask_for_channels_has_none(driver, aiortc):
    (peer := aiortc()).receive_only()
    await peer.open_channel("theirs")
    answer = await driver("peer.processOffer", connection="a", sdp=await peer.offer(), send=True)
    assert "m=application 0 " in answer
    with pytest.raises(Refused, match="has no data channels"):
        await driver.channel("open", "ours", connection="a")
    assert "SCTP iterator" not in thread_names(driver)


async def test_a_message_over_our_limit_is_dropped_and_the_channel_lives(driver, aiortc):
    await connect_channel(driver, peer := aiortc())
    assert f"a=max-message-size:{LARGEST}\r" in peer.connection.remoteDescription.sdp
    peer.connection.sctp._remote_max_message_size = 0
    for message in (bytes(LARGEST + 1), "one", bytes(5 * LARGEST), b"\1" * LARGEST):
        await peer.send("theirs", message)
    assert [await driver.receive("theirs") for _ in range(2)] == ["one", b"\1" * LARGEST]


async def test_a_lost_message_is_sent_again_only_on_a_reliable_channel(driver, aiortc):
    await connect_channel(driver, peer := aiortc())
    await driver.channel("open", "lossy", connection="a", retransmissions=0)
    await until_state(peer, "lossy", "open")
    to_lose = {b"lossy 1", b"theirs 1"}
    drop_chunks(peer, lambda chunk: chunk.user_data in to_lose and not to_lose.remove(chunk.user_data))
    for label, arriving in (("lossy", [0, 2, 3, 4, 5]), ("theirs", range(6))):
        for number in range(6):
            await driver.send(label, f"{label} {number}")
        assert await until_messages(peer, label, len(arriving)) == [f"{label} {number}" for number in arriving]
    assert not to_lose


async def test_100_mb_at_a_stalled_reader_wait_at_the_sender(driver, browser):
    await connect_channel(driver, peer := BrowserPeer(browser))
    heap = await driver("heap")
    await peer.call("flood", "theirs", 1600, 65536)
    assert await until_stalled(lambda: peer.call("flooded")) < 100
    assert await driver("heap") < heap + (8 << 20)
    assert sum([await driver.channel("drain", "theirs", count=count) for count in [256] * 6 + [64]]) == 100 << 20


@pytest.mark.parametrize("size", [1, 65536])
async def test_a_sender_waits_for_a_far_end_that_takes_nothing(driver, aiortc, size):
    await connect_channel(driver, peer := aiortc())
    is_stalled = True
    drop_chunks(peer, lambda _: is_stalled)
    heap = await driver("heap")
    await driver.channel("flood", "theirs", count=(100 << 20) // size, size=size)
    sent = await until_stalled(lambda: driver.channel("flooded", "theirs"))
    assert sent * size <= 512 << 10 and await driver("heap") < heap + (8 << 20)

    # The message that was waiting is withdrawn with its task.
    await driver.channel("cancelFlood", "theirs")
    is_stalled = False
    await driver.send("theirs", "end")
    assert await until_messages(peer, "theirs", sent + 1) == [bytes([n % 256]) * size for n in range(sent)] + ["end"]


async def test_a_channel_that_is_let_go_or_badly_named_is_closed(driver, aiortc):
    await connect_channel(driver, peer := aiortc())
    with pytest.raises(Refused, match="may have 1024 bytes each"):
        await driver.channel("open", "x" * 1025, connection="a")
    await peer.open_channel("y" * 1025)
    await driver.channel("forget", "theirs")
    for label in ("theirs", "y" * 1025):
        await until_state(peer, label, "closed")
    assert len(driver.seen("channel")) == 1


def thread_names(driver):
    names = []
    for thread in os.scandir(f"/proc/{driver.pid}/task"):
        with open(f"{thread.path}/comm") as file:
            names.append(file.read().strip())
    return names


async def test_associations_share_one_thread_and_leave_nothing_behind(driver, aiortc):
    async def use(name):
        await (peer := aiortc()).open_channel(name)
        await connect(driver, peer, "answerer", name, channels="on", receive=False)
        await until_state(peer, name, "open")
        await peer.send(name, name)
        await until(lambda: driver.seen("channel", label=name))
        assert await driver.receive(name) == name

    async def churn(batch):
        names = [f"{batch}{index}" for index in range(10)]
        await asyncio.gather(*map(use, names))
        threads = thread_names(driver)
        for name in names:
            await driver("peer.close", connection=name)
            await driver.channel("forget", name)
        return threads

    threads = await churn("early")
    heap = await driver("heap")
    assert (await churn("late")).count("SCTP iterator") == threads.count("SCTP iterator") == 1

    async def is_freed():
        return await driver("heap") < heap + 200_000

    await until(is_freed)
