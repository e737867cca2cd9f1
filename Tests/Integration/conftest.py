import asyncio
import os
import shutil
import sys
from types import SimpleNamespace

import aiohttp
import pytest
from selenium import webdriver

from support import marks
from support.aiortc_peer import AiortcPeer
from support.driver import Driver
from support.processes import ROOT, Processes, cannot_run, free_port, until_listening
from support.room_socket import RoomSocket
from support.scripted_server import ScriptedServer


@pytest.fixture(autouse=True)
def private_network():
    if not os.environ.get("PEERD_ISOLATED"):
        cause = os.environ.get("PEERD_NO_NAMESPACE", "run it with 'make integration-tests'")
        cannot_run(f"this test needs a network namespace of its own ({cause})")


@pytest.fixture(scope="session")
def media(tmp_path_factory):
    """Makes each marked clip once."""
    folder = tmp_path_factory.mktemp("media")

    def make(name, *options, seconds=3, size="320x240", fps=30):
        if not (path := folder / name).exists():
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
async def driver():
    yield (started := await Driver.start())
    await started.stop()


@pytest.fixture
async def http():
    async with aiohttp.ClientSession() as session:
        yield session


@pytest.fixture
async def server(processes):
    return await processes.host("serve")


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
            "joinRoom": {"value": [], "sessionId": "S"},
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
    async def start(*options, port=None):
        port = port or free_port()
        folder = ROOT / "Tests/Integration"
        process = await processes.start(
            sys.executable, "-m", "support.strict_room", "--port", port, *options, cwd=folder
        )
        await until_listening(port)

        async def report():
            scheme = "https" if "--tls" in options else "http"
            return await (await http.get(f"{scheme}://127.0.0.1:{port}/report", ssl=False)).json()

        return SimpleNamespace(url=f"ws://127.0.0.1:{port}/room", port=port, report=report, process=process)

    return start


@pytest.fixture(scope="session")
def chromium():
    if not shutil.which("chromedriver"):
        cannot_run("chromedriver is not installed")
    options = webdriver.ChromeOptions()
    for flag in (
        "headless=new",
        "no-sandbox",
        "use-fake-device-for-media-stream",
        "use-fake-ui-for-media-stream",
        "window-size=1280,800",
    ):
        options.add_argument("--" + flag)
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as started:
        yield started


@pytest.fixture
def browser(private_network, chromium):
    yield chromium
    chromium.get("about:blank")
    assert [entry for entry in chromium.get_log("browser") if entry["source"] in ("javascript", "security")] == []
