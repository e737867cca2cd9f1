"""The engine's public API against aiortc."""

import asyncio
import base64
import datetime
import re
import sys

import av
import numpy as np
import pytest
from aiortc import RTCCertificate, rtcdtlstransport, rtcrtpsender
from aiortc.rtp import RtcpPsfbPacket
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import rsa

from support.driver import Refused, connect
from support.marks import assert_in_order, frame_number
from support.processes import descriptors, thread_names, until


def use_rsa(peer, bits=2048):
    key, name, now = (
        rsa.generate_private_key(65537, bits),
        x509.Name.from_rfc4514_string("CN=test"),
        datetime.datetime.now(),
    )
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now, now + datetime.timedelta(days=1))
    peer.connection._RTCPeerConnection__certificates = [RTCCertificate(key, builder.sign(key, hashes.SHA256()))]


@pytest.mark.real_time
@pytest.mark.parametrize("role", ["offerer", "answerer"])
@pytest.mark.parametrize(
    ("key", "profile"),
    [("ecdsa", "SRTP_AEAD_AES_128_GCM"), ("rsa", "SRTP_AES128_CM_SHA1_80"), ("rsa4096", "SRTP_AEAD_AES_256_GCM")],
)
async def test_media_flows_both_ways(driver, aiortc, small_clip, monkeypatch, role, key, profile):
    monkeypatch.setattr(rtcdtlstransport, "SRTP_PROFILES", [getattr(rtcdtlstransport, profile)])
    peer = aiortc()
    if key != "ecdsa":
        use_rsa(peer, 4096 if key == "rsa4096" else 2048)
    peer.play(small_clip)
    await connect(driver, peer, role, send=True)
    await until(lambda: len(peer.tally.frames) >= 50 and len(driver.seen("picture")) >= 50)

    assert peer.transceiver("video").sender.transport._role == ("client" if role == "offerer" else "server")
    for tally, size in ((peer.tally, "336x240"), (driver.tally("a"), "320x240")):
        assert_in_order(tally.summary(), at_least=50)
        assert tally.sizes == [size] and tally.beeps


async def test_a_wrong_fingerprint_ends_the_connection_before_any_media(driver, aiortc, small_clip):
    for role in ("offerer", "answerer"):
        peer = aiortc()
        peer.play(small_clip)
        forge = lambda sdp: re.sub(r"(fingerprint:\S+ )(.)", lambda m: m[1] + ("1" if m[2] == "0" else "0"), sdp)  # noqa: E731
        await connect(driver, peer, role, name=role, alter=forge, send=True)
        (failure,) = await until(lambda role=role: driver.seen("failed", connection=role))
        assert "does not match the fingerprint" in failure["reason"]
        assert not peer.tally.frames and not driver.seen("picture") and await driver("peer.list") == []


@pytest.mark.real_time
async def test_one_encode_feeds_every_connection(driver, aiortc):
    peers = [aiortc() for _ in range(3)]
    for index, peer in enumerate(peers):
        await connect(driver, peer, name=f"c{index}", send=True, receive=False)
    await until(lambda: all(len(peer.pictures) > 30 for peer in peers))
    assert await driver("peer.list") == ["c0", "c1", "c2"]

    # The last to join made a key frame, which all three got if they share the encoder.
    key_frames = [{frame_number(picture) for picture in peer.pictures if picture.key_frame} for peer in peers]
    assert frame_number(peers[2].pictures[0]) in key_frames[0] & key_frames[1]

    await driver("peer.close", connection="c1")
    assert await driver("peer.list") == ["c0", "c2"]
    await until(lambda: peers[1].connection.connectionState == "closed")
    count = len(peers[0].pictures)
    await until(lambda: len(peers[0].pictures) > count + 10)


@pytest.mark.real_time
async def test_audio_and_video_are_muted_apart(driver, aiortc):
    await connect(driver, peer := aiortc(), send=True, receive=False)

    def is_black():
        return peer.pictures[-1].to_ndarray(format="gray").max() < 10

    def is_silent():
        return all(np.abs(frame.to_ndarray()).max() < 50 for frame in peer.sounds[-60:])

    await until(lambda: len(peer.pictures) > 5 and peer.tally.beeps)
    await driver("peer.mute", kind="video", muted=True)
    await until(is_black)
    beeps = len(peer.tally.beeps)
    await until(lambda: len(peer.tally.beeps) > beeps)
    await driver("peer.mute", kind="video", muted=False)
    await driver("peer.mute", kind="audio", muted=True)
    await until(is_silent)
    assert frame_number(peer.pictures[-1]) is not None


@pytest.mark.real_time
async def test_reports_and_key_frame_requests_work_both_ways(driver, aiortc, small_clip):
    (peer := aiortc()).play(small_clip)
    await connect(driver, peer, send=True, encoded=True)
    await until(lambda: len(peer.pictures) > 15 and len(driver.seen("encoded", codec="vp8")) > 15)
    video = peer.transceiver("video")
    source = video.receiver.getSynchronizationSources()[0].source

    for request in (
        RtcpPsfbPacket(fmt=1, ssrc=video.sender._ssrc, media_ssrc=source),
        RtcpPsfbPacket(fmt=4, ssrc=video.sender._ssrc, media_ssrc=0, fci=source.to_bytes(4) + bytes([1, 0, 0, 0])),
    ):
        seen = len(peer.pictures)
        await video.receiver._send_rtcp([request])
        await until(lambda seen=seen: any(picture.key_frame for picture in peer.pictures[seen:]), 2)

    keys = len(driver.seen("encoded", codec="vp8", isKeyFrame=True))
    await driver("peer.requestKeyFrame", connection="a")
    await until(lambda: len(driver.seen("encoded", codec="vp8", isKeyFrame=True)) > keys, 2)

    async def has_reports():
        theirs = {
            each.type: each
            for each in (await peer.connection.getStats()).values()
            if getattr(each, "kind", "") == "video"
        }
        ours = await driver("peer.statistics", connection="a")
        ready = {"remote-outbound-rtp", "remote-inbound-rtp"} <= theirs.keys() and ours["roundTrip"] is not None
        return ready and theirs["remote-inbound-rtp"].roundTripTime is not None and (theirs, ours)

    theirs, ours = await until(has_reports)
    assert theirs["remote-outbound-rtp"].packetsSent > 0 and theirs["remote-inbound-rtp"].packetsLost == 0
    assert 0 <= theirs["remote-inbound-rtp"].roundTripTime < 1 and ours["roundTrip"] < 1 and ours["reportsReceived"] > 0

    decoder = av.CodecContext.create("vp8", "r")
    packets = [av.Packet(base64.b64decode(each["data"])) for each in driver.seen("encoded", codec="vp8")]
    assert [frame_number(frame) for packet in packets for frame in decoder.decode(packet)] == list(range(len(packets)))


async def test_misuse_is_explained(driver, aiortc):
    offer = await driver("peer.generateOffer", connection="a")
    for action, arguments, complaint in [
        ("peer.generateOffer", {"connection": "a"}, "already open"),
        ("peer.generateOffer", {"connection": "b", "receive": False}, "neither send nor receive"),
        ("peer.processAnswer", {"connection": "b", "sdp": offer}, "no connection 'b'"),
        ("peer.processAnswer", {"connection": "a", "sdp": "v=0\r\ns=-\r\n"}, "Check that it answers this offer"),
        ("peer.processOffer", {"connection": "b", "sdp": "v=0\r\nhello"}, "Line 2 of the SDP is malformed"),
        ("peer.addCandidate", {"connection": "a", "candidate": "candidate:1 1"}, "is malformed"),
    ]:
        with pytest.raises(Refused, match=complaint):
            await driver(action, **arguments)
    await driver("peer.addCandidate", connection="a", candidate="")
    assert await driver("peer.list") == ["a"]


async def test_reordering_across_the_sequence_wrap_authenticates(driver, aiortc, small_clip, monkeypatch):
    starts = {"audio": 1000, "video": 65500}
    monkeypatch.setattr(rtcrtpsender, "random_sequence_number", lambda: starts[sys._getframe(1).f_locals["self"].kind])
    (peer := aiortc()).play(small_clip)
    path, held, delivered = peer.transceiver("audio").sender.transport.transport, [], []  # The bundle's.
    send = path._send

    async def hold_back_one(datagram):
        sequence = int.from_bytes(datagram[2:4]) if datagram[0] >> 6 == 2 and not 192 <= datagram[1] <= 223 else None
        if sequence == 65534:
            return held.append(datagram)
        for each in [datagram, *held] if sequence == 1 else [datagram]:
            delivered.append(int.from_bytes(each[2:4]))
            await send(each)

    path._send = hold_back_one
    await connect(driver, peer, "answerer")
    await until(lambda: len(driver.seen("picture")) >= 60)
    assert [each for each in delivered if each in (65534, 65535, 1)][:3] == [65535, 1, 65534]
    assert (
        driver.tally("a").summary()["skipped"] == 0
        and (await driver("peer.statistics", connection="a"))["packetsLost"] == 0
    )


@pytest.mark.slow
async def test_a_thousand_connections_half_abandoned_leave_nothing_behind(driver):
    await churn_twice(driver, batches=25)


async def test_two_hundred_connections_half_abandoned_leave_nothing_behind(driver):
    await churn_twice(driver, batches=5)


async def churn_twice(driver, batches):
    async def pair(name, fate):
        a, b = f"{name}a", f"{name}b"
        answer = await driver(
            "peer.processOffer", connection=b, sdp=await driver("peer.generateOffer", connection=a, send=True)
        )
        # With both ends sure that they are the DTLS client, the handshake goes nowhere.
        await driver(
            "peer.processAnswer",
            connection=a,
            sdp=answer.replace("setup:active", "setup:passive") if fate == "dtls" else answer,
        )
        if fate != "ice":
            await driver("peer.addCandidate", connection=b, **driver.seen("candidate", connection=a)[0]["ice"])
        if fate == "closed":
            await until(lambda: driver.seen("connected", connection=a))
            await driver("peer.close", connection=a)

    async def is_empty():
        return await driver("peer.list") == []

    async def usage():
        return descriptors(driver.pid), len(thread_names(driver.pid)), await driver("heap")

    async def churn(name):
        for batch in range(batches):
            fates = ["closed", "ice", "closed", "dtls"] * 5
            await asyncio.gather(*(pair(f"{name}{batch}-{index}", fate) for index, fate in enumerate(fates)))
        await until(is_empty, 30)

    await pair("first", "closed")
    await until(is_empty)
    await asyncio.sleep(0.2)
    files, *_ = await usage()
    # Tables grow to fit the first round, so memory is compared across a second.
    await churn("early")
    _, threads, heap = await usage()
    driver.events.clear()
    await churn("late")
    await until(lambda: descriptors(driver.pid) == files)
    _, threads_after, heap_after = await usage()
    assert len(driver.seen("failed")) == 20 * batches and threads_after <= threads + 1 and heap_after < heap + 300_000


@pytest.mark.real_time
async def test_a_client_hello_in_reversed_fragments_is_read(driver, aiortc):
    peer, fragments = aiortc(), []
    answer = peer.answer

    async def answer_and_meddle(offer):
        sdp = await answer(offer)
        path = peer.transceiver("audio").sender.transport.transport
        send = path._send

        async def reverse_hello(datagram):
            if (datagram[0], datagram[13]) != (22, 1):
                return await send(datagram)
            header, offset, body = datagram[13:19], int.from_bytes(datagram[19:22]), datagram[25:]
            # Record numbers from 40 on are ones that this handshake will not reach.
            for start, end in ((len(body) // 2, len(body)), (0, len(body) // 2)):
                fragments.append(header + (offset + start).to_bytes(3) + (end - start).to_bytes(3) + body[start:end])
                await send(
                    datagram[:5] + (40 + len(fragments)).to_bytes(6) + len(fragments[-1]).to_bytes(2) + fragments[-1]
                )

        path._send = reverse_hello
        return sdp

    peer.answer = answer_and_meddle
    await connect(driver, peer, send=True, receive=False)
    await until(lambda: len(peer.pictures) > 5)
    assert len(fragments) >= 2 and frame_number(peer.pictures[-1]) is not None
