"""NAT, firewalls and TURN, with coturn; ICE restart with Chromium; and the doctor."""

import asyncio
import json
import re

import pytest
from aiortc import rtcdtlstransport

from support import whip
from support.hosts import HERE, Host
from support.marks import assert_in_order
from support.page import BROWSER_PEER, open_page, shown
from support.processes import until, until_listening


@pytest.mark.real_time
@pytest.mark.parametrize("transport", ["udp", "tcp", "tls"])
async def test_turn_carries_the_media(host, strict_room, turn, certificate, media, transport):
    room = await strict_room("--host", host.gateway)
    if transport != "udp":
        host.rule("filter", "output", "meta l4proto udp drop")
    options = [
        "--ice-server",
        turn[transport],
        "--ca-file",
        certificate,
        *(["--relay-only"] if transport == "udp" else []),
    ]
    outcome = (
        await host.run_peerd(
            "publish", media("second.mp4", seconds=1), "--to", room.url, "--json", "--verbose", *options
        )
    ).passed()
    assert outcome.json["connections"][0]["route"]["local"]["candidateType"] == "relay" and "s3cret" not in outcome.err
    assert_in_order((await room.report())["publications"][0], at_least=28)
    assert transport != "udp" or host.address not in outcome.err


@pytest.mark.real_time
async def test_both_ends_behind_nat_meet_by_stun(processes, strict_room, turn, media):
    near, far = [await Host().attach_behind_nat(processes) for _ in range(2)]
    room = await strict_room("--host", "0.0.0.0", "--stun", turn["stun"], behind=far)
    outcome = await near.run_peerd(
        "publish", media("second.mp4", seconds=1), "--to", room.url, "--ice-server", turn["stun"], "--json"
    )
    route = outcome.passed().json["connections"][0]["route"]
    assert route["remote"]["address"] == far.outside and route["local"]["candidateType"] == "srflx"
    assert_in_order((await room.report())["publications"][0], at_least=28)


async def test_a_container_announces_its_public_address_and_says_when_its_ports_are_full(processes, enter, aiortc):
    inside = await Host().attach_behind_nat(processes)
    for match in ("tcp dport 8443", "udp dport 50000-50001"):
        inside.parent.rule("nat", "prerouting", f"iifname eth0 {match} dnat ip to {inside.address}")
    options = [
        "--listen",
        "0.0.0.0:8443",
        "--ports",
        "50000-50001",
        "--public-address",
        inside.outside,
        "--interface",
        "eth0",
    ]
    publisher = await inside.peerd("publish", "test", "--size", "160x120", "--user", "cam", "--room", "lab", *options)
    await until(lambda: "Publishing" in publisher.err)

    # The publisher is in the server's process, and takes no port.
    ana, ben, cy = [await enter(f"ws://{inside.outside}:8443/room", name) for name in ("ana", "ben", "cy")]
    await ana.result("onIceCandidate", endpointName="cam", candidate="candidate:1 1 udp 1 nobody.local 9 typ host")
    await ana.watch(viewer := aiortc(), "cam")
    await until(lambda: len(viewer.pictures) > 10)
    await cy.watch(aiortc(), "cam")
    refusal = await ben.call("receiveVideoFrom", sender="cam_webcam", sdpOffer=viewer.connection.localDescription.sdp)
    assert "Every UDP port from 50000 to 50001 is in use" in refusal["error"]["message"]


async def test_a_whip_client_that_tries_only_the_first_host_candidate_gets_through_a_nat(
    processes, http, aiortc, media
):
    inside = await Host().attach_behind_nat(processes)
    inside.parent.rule("nat", "prerouting", f"iifname eth0 dnat ip to {inside.address}")
    server = await inside.peerd("serve", "--listen", "0.0.0.0:8443", "--public-address", inside.outside)
    await until_listening(8443, inside.outside)
    camera, viewer = aiortc(), aiortc()
    accept = camera.accept

    def as_ffmpeg_reads(answer):
        first = re.search("a=candidate:.* typ host.*\n", answer)[0]
        assert inside.outside in first
        return accept(re.sub("(a=candidate:.*\n)+", first, answer))

    camera.accept = as_ffmpeg_reads
    camera.play(whip.light_clip(media))
    await whip.post_offer(http, f"http://{inside.outside}:8443/cam/whip", camera, {"Host": "cam.example:8443"})
    await whip.watch(http, f"http://{inside.outside}:8443/cam/whep", viewer)
    await whip.assert_plays(viewer, frames=12)
    (await server.stop()).passed()


@pytest.mark.real_time
async def test_ipv6(host, strict_room, media):
    Host().sh(f"sysctl -qw net.ipv6.conf.{host.link}.disable_ipv6=0; ip addr add fd77::1/64 dev {host.link} nodad")
    host.sh(
        "sysctl -qw net.ipv6.conf.eth0.disable_ipv6=0; ip -4 addr flush eth0; ip addr add fd77::2/64 dev eth0 nodad"
    )
    room = await strict_room("--host", "fd77::1")
    outcome = await host.run_peerd("publish", media("second.mp4", seconds=1), "--to", room.url, "--json")
    assert outcome.passed().json["connections"][0]["route"]["remote"]["address"] == "fd77::1"
    assert_in_order((await room.report())["publications"][0], at_least=28)


@pytest.mark.real_time
async def test_dtls_1_0_needs_its_flag(processes, far_end, media, monkeypatch):
    create = rtcdtlstransport.RTCCertificate._create_ssl_context

    def create_outdated(*arguments, **options):
        context = create(*arguments, **options)
        context.set_cipher_list(b"ECDHE-ECDSA-AES128-SHA:@SECLEVEL=0")
        context.set_min_proto_version(0xFEFF)
        context.set_max_proto_version(0xFEFF)
        return context

    monkeypatch.setattr(rtcdtlstransport.RTCCertificate, "_create_ssl_context", create_outdated)
    source, peer = media("second.mp4", seconds=1), await far_end()
    refused = await processes.run_peerd("publish", source, "--to", (await far_end()).url)
    assert refused.status == 1 and "--allow-dtls-1.0" in refused.err
    (await processes.run_peerd("publish", source, "--to", peer.url, "--allow-dtls-1.0")).passed()
    assert_in_order(peer.tally.summary(), at_least=28)


async def test_ice_restarts_from_either_side_with_chromium(server, driver, wary_browser):
    browser = wary_browser
    open_page(browser, server.page + "style.css")
    browser.execute_script(BROWSER_PEER)

    def describe(kind=None, sdp=None):
        return browser.execute_script("return describe(...arguments)", kind, sdp)

    async def after_exchange():
        """Chromium gets none of peerd's first candidates, so the first path rests on its `.local` name."""
        port = int(driver.seen("candidate")[-1]["ice"]["candidate"].split()[5])
        await until(lambda: f'"port":{port},' in browser.execute_script(selected_remote))
        count = len(shown(browser).frames)
        await until(lambda: len(shown(browser).frames) > count + 20)
        return port

    selected_remote = """return peer.getStats().then((all) => {
        const pair = all.get([...all.values()].find(({ type }) => type === "transport")?.selectedCandidatePairId);
        return JSON.stringify(all.get(pair?.remoteCandidateId) ?? {}) + ","; })"""

    async def trickle():
        await until(lambda: len(driver.seen("candidate")) > len(ports))
        browser.execute_script("return peer.addIceCandidate(arguments[0])", driver.seen("candidate")[-1]["ice"])

    answer = describe("offer", await driver("peer.generateOffer", connection="a", send=True, receive=False))
    assert re.search(r"candidate:.*\.local", answer)
    await driver("peer.processAnswer", connection="a", sdp=answer)
    await until(lambda: driver.seen("candidate"))
    ports = [await after_exchange()]

    await driver(
        "peer.processAnswer", connection="a", sdp=describe("offer", await driver("peer.restartICE", connection="a"))
    )
    await trickle()
    ports.append(await after_exchange())

    browser.execute_script("peer.restartIce()")
    describe("answer", await driver("peer.processOffer", connection="a", sdp=describe()))
    await trickle()
    ports.append(await after_exchange())
    assert len(set(ports)) == 3 and shown(browser).summary()["wentBack"] == 0 and not driver.seen("failed")


async def test_the_room_can_have_tls_and_a_token(processes, browser, certificate, tmp_path):
    (token := tmp_path / "token").write_bytes(b"\xef\xbb\xbfopen&sesame\r\n")
    secure = ["--tls-cert", certificate, "--tls-key", certificate.with_name("key.pem"), "--token-file", token]
    host = await processes.peerd("publish", "test", "--size", "160x120", "--listen", f"{HERE}:8443", *secure)
    await until(lambda: "Publishing" in host.err)
    assert "Anyone who can reach" not in host.err and "sesame" not in host.err + host.out

    client = [f"wss://{HERE}:8443/room", "--ca-file", certificate]
    for wrong in ([], ["--token", "open&sesam"]):
        refused = await processes.run_peerd("loopback", "--via", *client, *wrong)
        assert refused.status == 1 and "HTTP 401" in refused.err and "--token" in refused.err
    assert (await processes.run_peerd("rooms", *client, "--token", "open&sesame")).passed().out == "lobby\n"
    browser.execute_cdp_cmd("Security.setIgnoreCertificateErrors", {"ignore": True})
    open_page(browser, f"https://{HERE}:8443/?token=open%26sesame")
    await until(lambda: len(shown(browser).frames) > 5)
    browser.get_log("browser")


@pytest.mark.real_time
async def test_the_doctor_passes_a_good_path_and_stops_at_the_first_failure(host, strict_room, turn, certificate):
    room = await strict_room("--host", host.gateway)

    async def results(*arguments):
        outcome = await host.run_peerd("doctor", *arguments, "--json")
        checks = {each["check"]: each["result"] for each in map(json.loads, outcome.out.splitlines())}
        assert list(checks) == ["dns", "tls", "signaling", "udp", "stun", "turn", "ice", "dtls", "media"]
        assert outcome.status == ("failed" in checks.values()) and "s3cret" not in outcome.out + outcome.err
        return "".join(result[0] for result in checks.values()), outcome.err

    servers = ["--ice-server", turn["stun"], "--ice-server", turn["tls"]]
    verdicts, complaint = await results(room.url, *servers, "--ca-file", certificate)
    assert verdicts == "psppppppp", complaint
    faults = [
        ([room.url.replace("ws:", "wss:")], "pfsssssss", "use ws://"),
        ([room.url + "s"], "psfssssss", "Check the path"),
        ([room.url, *servers], "pspppfsss", "--ca-file"),
        ([room.url, "--ice-server", turn["udp"].replace("s3cret", "wrong")], "psppsfsss", "user and password"),
    ]
    outcomes = await asyncio.gather(*(results(*fault[0], "--user", index) for index, fault in enumerate(faults)))
    for (_, expected, phrase), (verdicts, complaint) in zip(faults, outcomes, strict=True):
        assert verdicts == expected and phrase in complaint
    host.rule("filter", "output", "meta l4proto udp drop")
    assert (await results(room.url))[0] == "pspfsssss"
    assert (await results("ws://nowhere.invalid/room"))[0] == "fssssssss"


async def test_the_doctor_uses_the_ports_that_a_job_would(host, strict_room, turn):
    room = await strict_room("--host", host.gateway)
    host.rule("filter", "output", "udp sport 50000 drop")
    host.rule("filter", "input", "udp dport 50001 drop")

    async def failed_checks(port):
        options = ["--ice-server", turn["stun"], "--ports", port, "--user", port]
        outcome = await host.run_peerd("doctor", room.url, *options, "--json")
        results = map(json.loads, outcome.out.splitlines())
        return [each["check"] for each in results if each["result"] == "failed"]

    assert await asyncio.gather(failed_checks(50000), failed_checks(50001)) == [["udp"], ["stun"]]
