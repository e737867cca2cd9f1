"""Paths that are near, late, quiet or one-sided, with aiortc at the far end."""

import asyncio
import re

import pytest
from aiohttp import web
from aioice import ice, stun

from support import whip
from support.hosts import HERE, Host
from support.processes import until

pytest_plugins = ["support.web_service"]

# Longer than the 50 s that checks may go unanswered.
PAST_CONSENT = 60


def ice_of(peer):
    return peer.connection.getTransceivers()[0].receiver.transport.transport._connection


async def passive_server(service, peer):
    """A WHIP address whose peer, like an ICE-lite server, sends no check until it gets one."""
    answer = peer.answer
    peer.answer = lambda offer: answer(re.sub("a=(candidate:|end-of-candidates).*\n", "", offer))
    whip.answer_with(service, "/whip", peer)
    await web.TCPSite(service._runner, HERE, service.port).start()
    return f"http://{HERE}:{service.port}/whip"


async def test_a_server_that_announces_only_loopback(processes, service, aiortc, media, monkeypatch):
    monkeypatch.setattr(ice, "get_host_addresses", lambda **_: ["127.0.0.1"])
    await processes.peerd("publish", whip.light_clip(media), "--to", await passive_server(service, peer := aiortc()))
    await whip.assert_plays(peer, frames=12)


async def test_a_server_behind_a_container_bridge(host, service, aiortc, media, monkeypatch):
    Host().sh(f"""ip link add to0 type veth peer name docker0 netns {host.pid}
        ip addr add 172.17.0.2/24 dev to0; ip link set to0 up""")
    host.sh("ip addr add 172.17.0.1/24 dev docker0; ip link set docker0 up")
    host.rule("filter", "output", "oifname eth0 meta l4proto udp drop")
    monkeypatch.setattr(ice, "get_host_addresses", lambda **_: ["172.17.0.2"])
    await host.peerd("publish", whip.light_clip(media), "--to", await passive_server(service, peer := aiortc()))
    await whip.assert_plays(peer, frames=12)


@pytest.mark.parametrize("fault", ["lost", "refused", "relay lost"])
async def test_a_path_that_opens_late(host, service, aiortc, turn, media, fault):
    host.rule("filter", "output" if fault == "refused" else "input", "meta l4proto udp drop")
    if fault == "lost":
        host.parent.rule("filter", "prerouting", f"iifname {host.link} meta l4proto udp drop")
    options = ["--ice-server", turn["udp"], "--relay-only"] if fault == "relay lost" else []
    await host.peerd(
        "publish", whip.light_clip(media), "--to", await passive_server(service, peer := aiortc()), *options
    )
    try:
        await until(lambda: service.seen)
        await asyncio.sleep(2.3)
    finally:
        for each in (host, host.parent):
            each.sh("nft 'add table inet t; delete table inet t'")
    await whip.assert_plays(peer, frames=12)


async def test_consent_checks_go_out_and_are_accepted(processes, service, aiortc, media, monkeypatch):
    await processes.peerd("publish", whip.light_clip(media), "--to", await passive_server(service, peer := aiortc()))
    replies, send = [], ice.StunProtocol.send_stun

    def note_and_send(protocol, message, address):
        if message.message_class != stun.Class.REQUEST and peer.connection.connectionState == "connected":
            replies.append(message.message_class)
        send(protocol, message, address)

    monkeypatch.setattr(ice.StunProtocol, "send_stun", note_and_send)
    await until(lambda: len(replies) >= 2)
    assert set(replies) == {stun.Class.RESPONSE}


@pytest.mark.slow
async def test_a_publisher_that_answers_no_checks_still_gets_reports(server, http, aiortc, media):
    (camera := aiortc()).play(whip.light_clip(media))
    await whip.post_offer(http, server.page + "cam/whip", camera)
    await until(lambda: camera.connection.connectionState == "connected")
    ice_of(camera).request_received = lambda *_: None
    await asyncio.sleep(PAST_CONSENT)

    async def last_report():
        statistics = await camera.transceiver("video").sender.getStats()
        return next(each.timestamp for each in statistics.values() if each.type == "remote-inbound-rtp")

    async def has_new_report():
        return await last_report() > before

    before = await last_report()
    await until(has_new_report)
    await whip.watch(http, server.page + "cam/whep", viewer := aiortc())
    await until(lambda: len(viewer.pictures) > 10)


@pytest.mark.slow
@pytest.mark.timeout(240)
async def test_a_far_end_that_only_answers_checks_stays_until_it_stops(daemon, aiortc, turn, tmp_path):
    control = daemon.control
    paths = {"direct": {}} | {name: {"iceServer": [turn[name]], "relayOnly": True} for name in ("udp", "tcp")}
    peers = {name: aiortc() for name in paths}
    for name, options in paths.items():
        record = str(tmp_path / f"{name}.webm")
        offer = await control.call("peer.generateOffer", connectionId=name, record=record, trickle=False, **options)
        answer = await peers[name].answer(offer["sdp"])
        # aiortc would decline sections that it has nothing to send in.
        await control.call("peer.processAnswer", connectionId=name, sdp=answer.replace("a=inactive", "a=sendonly"))

    def reached(state):
        return {each["connectionId"] for each in control.seen("peer.stateChanged") if each["state"] == state}

    await until(lambda: reached("connected") == set(paths))
    await asyncio.sleep(PAST_CONSENT)
    assert not reached("disconnected")
    for peer in peers.values():
        ice_of(peer).request_received = lambda *_: None
    await asyncio.sleep(30)
    assert not reached("disconnected"), "so it was the answers that counted, and no report"
    await until(lambda: reached("disconnected") == set(paths), PAST_CONSENT - 30)
