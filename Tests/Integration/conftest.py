import asyncio
import functools
import os
import shutil
import signal
import subprocess
import sys
from types import SimpleNamespace

import aiohttp
import pytest
from selenium import webdriver

from support import marks
from support.aiortc_peer import AiortcPeer
from support.daemon import start_daemon
from support.driver import Driver
from support.hosts import HERE, Host, remove_links
from support.processes import MEDIA_THREADS, ROOT, Processes, cannot_run, free_port, until_listening
from support.room_socket import RoomSocket
from support.scripted_server import ScriptedServer

# A shell's background job ignores Ctrl-C, and so would the programs that tests stop with it.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def private_network():
    if not os.environ.get("PEERD_ISOLATED"):
        cause = os.environ.get("PEERD_NO_NAMESPACE", "run it with 'make integration-tests'")
        cannot_run(f"this test needs a network namespace of its own ({cause})")
    yield
    remove_links()


@pytest.fixture(autouse=True)
def several_media_threads(request, monkeypatch):
    """A small machine would get one, and no test would cross from one to another. Benchmarks keep the default."""
    if not request.path.name.startswith("bench"):
        monkeypatch.setenv("PEERD_MEDIA_THREADS", str(MEDIA_THREADS))


@pytest.fixture(scope="session")
def media(tmp_path_factory):
    """Makes each marked clip once."""

    @functools.cache
    def make(name, *options, seconds=3, size="320x240", fps=30):
        path = tmp_path_factory.mktemp("media") / name
        marks.make(str(path), seconds, size, fps, ["-pix_fmt", "yuv420p", *options])
        return path

    return make


@pytest.fixture(scope="session")
def clip(media):
    """H.264 with B-frames and AAC, as most files are."""
    return media("clip.mp4", seconds=10, size="640x480")


@pytest.fixture(scope="session")
def small_clip(media):
    return media("small.mp4", seconds=20)


@pytest.fixture
async def processes():
    yield (started := Processes())
    await started.end_all()


@pytest.fixture
async def host(processes):
    return await Host().attach(processes)


@pytest.fixture
async def driver():
    yield (started := await Driver.start())
    await started.stop()


@pytest.fixture
async def http():
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
        yield session


@pytest.fixture
async def server(processes):
    return await processes.host("serve")


@pytest.fixture
async def daemon(processes, tmp_path):
    return await start_daemon(processes, tmp_path)


@pytest.fixture
async def scripted():
    yield (started := await ScriptedServer().start())
    await started.stop()


@pytest.fixture
def enter(http):
    """Opens a bare socket to a Room server, and joins if given a name."""

    async def enter(url, user=None, room="lab"):
        socket = RoomSocket(await http.ws_connect(url))
        if user:
            socket.joined = await socket.result("joinRoom", user=user, room=room)
        return socket

    return enter


@pytest.fixture
async def aiortc():
    peers = []
    yield lambda: peers.append(AiortcPeer()) or peers[-1]
    await asyncio.gather(*(asyncio.wait_for(peer.close(), 5) for peer in peers), return_exceptions=True)


@pytest.fixture
async def far_end(aiortc):
    """Starts a one-seat Room server whose publisher talks straight to an aiortc peer, which gets its `url`."""
    servers = []

    async def start():
        peer, server = aiortc(), await ScriptedServer().start()

        async def answer(request):
            return {"result": {"sdpAnswer": await peer.answer(request["params"]["sdpOffer"])}}

        async def add_candidate(request):
            await peer.add_candidate(request["params"])
            return {"result": {}}

        server.replies = {
            # Unlike Kurento, aiortc follows a new SPS and keeps the first key frame.
            "joinRoom": {"value": [], "sessionId": "S", "server": "peerd"},
            "publishVideo": answer,
            "onIceCandidate": add_candidate,
        }
        peer.url, peer.server = server.url, server
        servers.append(server)
        return peer

    yield start
    for server in servers:
        await server.stop()


@pytest.fixture
def receive(processes, far_end):
    """Runs `peerd publish` to its end, and returns the aiortc peer that received it."""

    async def receive(*arguments, **options):
        peer = await far_end()
        peer.outcome = (
            await processes.run_peerd("publish", "--to", peer.url, "--json", *arguments, **options)
        ).passed()
        return peer

    return receive


@pytest.fixture
def strict_room(processes, http):
    async def start(*options, port=None, behind=None):
        """`behind` is a host behind a NAT to run it on, which gets a forwarded port."""
        port, address = (
            port or free_port(),
            options[options.index("--host") + 1] if "--host" in options else "127.0.0.1",
        )
        if behind:
            behind.parent.rule("nat", "prerouting", f"iifname eth0 tcp dport {port} dnat ip to {behind.address}")
            address = behind.outside
        command = [*(behind.prefix if behind else []), sys.executable, "-m", "support.strict_room", "--port", port]
        process = await processes.start(*command, *options, cwd=ROOT / "Tests/Integration")
        await until_listening(port, address)
        authority = f"[{address}]:{port}" if ":" in address else f"{address}:{port}"

        async def report():
            scheme = "https" if "--tls" in options else "http"
            return await (await http.get(f"{scheme}://{authority}/report", ssl=False)).json()

        async def restart_media_server():
            (await http.post(f"http://{authority}/restart-media-server")).raise_for_status()

        url = f"ws://{authority}/room"
        return SimpleNamespace(url=url, report=report, process=process, restart_media_server=restart_media_server)

    return start


@pytest.fixture
def certificate(tmp_path):
    command = f"openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:{HERE}"
    subprocess.run(
        [*command.split(), "-keyout", "key.pem", "-out", "cert.pem"], cwd=tmp_path, check=True, capture_output=True
    )
    return tmp_path / "cert.pem"


@pytest.fixture
async def turn(processes, certificate):
    """coturn's URLs. As in Debian's config, it ignores the STUN of RFC 3489."""
    plain, secure, folder = free_port(), free_port(), certificate.parent
    options = f"""-n --no-cli --no-dtls -L {HERE} -E {HERE} -p {plain} --tls-listening-port {secure}
        -a -r test -u ana:s3cret
        --cert cert.pem --pkey key.pem --pidfile pid -b users.db -l log --simple-log --relay-threads 1
        --max-allocate-lifetime 60 --no-rfc5780 --no-stun-backward-compatibility"""
    await processes.start("turnserver", *options.split(), cwd=folder)
    await until_listening(secure, HERE)
    return {
        "stun": f"stun:{HERE}:{plain}",
        "udp": f"turn:ana:s3cret@{HERE}:{plain}",
        "tcp": f"turn:ana:s3cret@{HERE}:{plain}?transport=tcp",
        "tls": f"turns:ana:s3cret@{HERE}:{secure}",
    }


def start_chromium(*flags):
    if not shutil.which("chromedriver"):
        cannot_run("chromedriver is not installed")
    options = webdriver.ChromeOptions()
    for flag in ("headless=new", "no-sandbox", "window-size=1280,800", *flags):
        options.add_argument("--" + flag)
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    return webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver")))


@pytest.fixture(scope="session")
def chromium():
    with start_chromium("use-fake-device-for-media-stream", "use-fake-ui-for-media-stream") as started:
        yield started


@pytest.fixture
def wary_browser(private_network):
    """Without leave to use a camera, Chromium hides its addresses behind `.local` names."""
    with start_chromium() as started:
        yield started


@pytest.fixture
def browser(private_network, chromium):
    yield chromium
    chromium.get("about:blank")
    assert [entry for entry in chromium.get_log("browser") if entry["source"] in ("javascript", "security")] == []
