"""HTTP, media over UDP and media over TCP on one port number, with everything else closed."""

import asyncio
import random
import socket

import pytest
from aioice import stun

from support import marks, whip
from support.hosts import Host
from support.one_port import PORT, publish_beside, serve
from support.page import all_statistics, assert_tile_plays, open_page, share_marked_camera, shown, texts
from support.processes import descriptors, memory_kib, until

both_protocols = pytest.mark.parametrize("protocol", ["udp", "tcp"])
CAM = ("--room", "lab", "--user", "cam")


@pytest.fixture
def camera(media):
    return media("port.mp4", "-profile:v", "baseline", "-g", "30", seconds=30)


def far_end_of_path(browser):
    report = {each["id"]: each for each in all_statistics(browser)}
    (transport,) = (each for each in report.values() if each["type"] == "transport")
    remote = report[report[transport["selectedCandidatePairId"]]["remoteCandidateId"]]
    return remote["protocol"], remote["address"], remote["port"]


@both_protocols
async def test_chromium_watches_and_publishes(host, browser, camera, tmp_path, protocol):
    server = await serve(host, udp=protocol == "udp")
    await publish_beside(host, camera, *CAM)
    open_page(browser, server.page + "?room=lab&user=web")
    await assert_tile_plays(browser, "cam", "320x240")
    assert far_end_of_path(browser) == (protocol, host.address, PORT)

    recorder = await host.peerd("record", "--from", server.url, "--room", "lab", "--only", "web", "--out", tmp_path)
    await share_marked_camera(browser)
    await until(lambda: "Writing" in recorder.out)
    await asyncio.sleep(2.5)
    assert far_end_of_path(browser) == (protocol, host.address, PORT)
    (await recorder.stop()).passed()
    summary = marks.read(str(next(tmp_path.glob("*.webm"))))
    assert summary["frames"] > 25 and summary["unreadable"] == 0 and summary["beeps"], summary


async def test_peerd_publishes_and_records_with_no_udp(processes, host, camera, tmp_path):
    server = await serve(host, udp=False)
    recorder = await processes.peerd("record", "--from", server.url, "--out", tmp_path)
    await processes.peerd("publish", camera, "--to", server.url)
    await until(lambda: "Writing" in recorder.out, 20)
    await asyncio.sleep(3)
    (await recorder.stop()).passed()
    whip.assert_recorded(tmp_path)


async def test_pion_watches(processes, http, aiortc, host, camera, tmp_path):
    """MediaMTX pulls with Pion, and hands the stream on."""
    await serve(host)
    await publish_beside(host, camera, *CAM)
    relay = await whip.start_mediamtx(processes, tmp_path, source=f"whep://{host.address}:{PORT}/lab/cam/whep")
    await whip.watch(http, relay.url + "/pulled/whep", viewer := aiortc())
    await whip.assert_plays(viewer)


@both_protocols
async def test_over_ipv6_alone(host, browser, camera, protocol):
    Host().sh(f"sysctl -qw net.ipv6.conf.{host.link}.disable_ipv6=0; ip addr add fd78::1/64 dev {host.link} nodad")
    host.sh("sysctl -qw net.ipv6.conf.eth0.disable_ipv6=0; ip addr add fd78::2/64 dev eth0 nodad")
    host.rule("filter", "input", "iifname eth0 meta nfproto ipv4 drop")
    host.address = "fd78::2"
    await serve(host, udp=protocol == "udp", listen=f"[::]:{PORT}")
    await publish_beside(host, camera, *CAM)
    open_page(browser, f"http://[{host.address}]:{PORT}/?room=lab")
    await assert_tile_plays(browser, "cam", "320x240")
    assert far_end_of_path(browser) == (protocol, host.address, PORT)


@both_protocols
async def test_in_a_container_whose_one_port_is_published(processes, browser, camera, protocol):
    inside = await Host().attach_behind_nat(processes)
    protocols = "tcp, udp" if protocol == "udp" else "tcp"
    forwarding = f"iifname eth0 meta l4proto {{ {protocols} }} th dport {PORT} dnat ip to {inside.address}"
    inside.parent.rule("nat", "prerouting", forwarding)
    inside.address = inside.outside
    server = await serve(inside, "--public-address", inside.outside)
    await publish_beside(inside, camera, *CAM)
    open_page(browser, server.page + "?room=lab")
    await assert_tile_plays(browser, "cam", "320x240")
    assert far_end_of_path(browser) == (protocol, inside.outside, PORT)


@pytest.mark.real_time
async def test_a_tcp_viewer_whose_link_stalls_comes_back_live(host, browser, camera):
    server = await serve(host, udp=False)
    await publish_beside(host, camera, *CAM)
    open_page(browser, server.page + "?room=lab")
    await assert_tile_plays(browser, "cam", "320x240")
    host.narrow("40kbit")
    await asyncio.sleep(4)
    host.narrow(None)
    widened = browser.execute_script("return performance.now() / 1000")
    time_then, number_then = shown(browser).frames[9]

    def is_live():
        time, number = shown(browser).frames[-1]
        return time > widened and (time - time_then) - (number - number_then) / 30 < 1

    await until(is_live, 12, 0.2)
    summary = shown(browser).summary()
    assert summary["skipped"] > 60 and summary["unreadable"] == 0, summary


async def test_unknown_senders_cost_no_state(host, http, aiortc, camera):
    server = await serve(host)
    chance = random.Random(1)

    async def send_strays(rounds):
        for _ in range(rounds):
            check = stun.Message(stun.Method.BINDING, stun.Class.REQUEST)
            check.attributes["USERNAME"] = f"{chance.randbytes(4).hex()}:x"
            check.add_message_integrity(b"wrong")
            with socket.socket(type=socket.SOCK_DGRAM) as sender:
                for datagram in (bytes(check), b"\x16" + chance.randbytes(200), b"\x80" + chance.randbytes(1000)):
                    sender.sendto(datagram, (host.address, PORT))
                await asyncio.sleep(0)
                with pytest.raises(BlockingIOError):
                    sender.recv(1500, socket.MSG_DONTWAIT)

    await send_strays(2000)
    memory, opened = memory_kib(server.pid), descriptors(server.pid)
    await send_strays(20_000)
    assert memory_kib(server.pid) < memory + 1024 and descriptors(server.pid) == opened
    await publish_beside(host, camera, *CAM)
    await whip.watch(http, server.page + "lab/cam/whep", viewer := aiortc())
    await whip.assert_plays(viewer)


async def test_clients_are_told_only_of_the_servers_that_are_meant_for_them(processes, http, aiortc, turn, camera):
    given = "turn:guest:open@192.0.2.9:3478?transport=tcp"
    server = await processes.host("publish", camera, *CAM, "--ice-server", turn["udp"], "--client-ice-server", given)
    session = await whip.watch(http, server.page.partition("?")[0] + "lab/cam/whep", aiortc())
    (link,) = session.headers.getall("Link")
    assert link.startswith('<turn:192.0.2.9:3478?transport=tcp>; rel="ice-server"') and 'credential="open"' in link
    told = await (await http.get(server.page.partition("?")[0] + "session")).json()
    assert told["iceServers"] == [{"urls": given.replace("guest:open@", ""), "username": "guest", "credential": "open"}]


@pytest.mark.real_time
async def test_the_page_says_why_media_does_not_arrive(host, browser, camera):
    server = await serve(host, "--ports", "50000-50020")
    await publish_beside(host, camera, *CAM)
    open_page(browser, server.page + "?room=lab")
    await until(lambda: "No media path" in "".join(texts(browser, ".tile .note")), 10)
