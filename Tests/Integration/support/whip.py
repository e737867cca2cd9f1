"""WHIP and WHEP by other hands: aiortc as a client and as a server, and MediaMTX."""

import json
import re
from types import SimpleNamespace

from aiohttp import web
from yarl import URL

from support import marks
from support.processes import ROOT, cannot_run, free_port, until, until_listening

SDP = {"Content-Type": "application/sdp"}
FRAGMENT = {"Content-Type": "application/trickle-ice-sdpfrag"}
TREE = "/kurento-tree/websocket"


def tree_url(server):
    return server.url.removesuffix("/room") + TREE


def light_clip(media):
    """At 10 fps, for tests that run many codecs at once."""
    return media("light.mp4", seconds=20, fps=10)


async def post_offer(http, url, peer, headers=None):
    """Connects an aiortc peer, once the server has the stream, and returns the session."""
    offer = await peer.offer()

    async def created():
        response = await http.post(url, data=offer, headers=SDP | (headers or {}))
        assert response.status in (201, 404), await response.text()
        return response.status == 201 and response

    response = await until(created)
    await peer.accept(answer := await response.text())
    location = URL(url).join(URL(response.headers["Location"]))
    return SimpleNamespace(url=location, headers=response.headers, offer=offer, answer=answer)


async def watch(http, url, peer, headers=None):
    peer.receive_only()
    return await post_offer(http, url, peer, headers)


async def assert_plays(peer, frames=45):
    await until(lambda: len(peer.tally.frames) >= frames and peer.tally.beeps)
    marks.assert_in_order(peer.tally.summary(), at_least=frames)


def assert_recorded(folder, frames=45):
    (path,) = (each for each in folder.rglob("*") if each.suffix in (".webm", ".mkv"))
    summary = marks.read(str(path))
    marks.assert_in_order(summary, at_least=frames)
    assert summary["beeps"] >= 1, summary
    return path


def answer_with(service, path, peer, headers=None, edit=lambda answer: answer):
    """Makes a path of a `WebService` a WHIP or WHEP endpoint that ends in an aiortc peer."""

    async def create(request):
        answer = edit(await peer.answer(await request.text()))
        return web.Response(status=201, text=answer, content_type="application/sdp", headers=headers)

    service.routes[path] = create


def without_remb(peer):
    """On a busy machine aiortc would call the path too narrow for a copy. It estimates only from send times."""
    answer = peer.answer
    peer.answer = lambda offer: answer(re.sub("a=extmap:.*abs-send-time\r\n", "", offer))
    return peer


def attribute(sdp, name):
    return re.search(rf"^a={name}:(.*?)\r?$", sdp, re.MULTILINE)[1]


async def start_mediamtx(processes, folder, port=None, also=None, source=None, paths=None):
    """Returns the process, with the `url` of its WebRTC server. `also` has the ports of further protocols.

    It pulls `source` into the path `pulled`. `paths` has the settings of further ones, by name.
    """
    if not (program := ROOT / ".build/conda/bin/mediamtx").exists():
        cannot_run("MediaMTX is not installed, which takes micromamba")
    port = port or free_port()
    also = also or {}
    settings = [f"{name}: no" for name in ("rtsp", "rtmp", "hls", "srt") if name not in also]
    settings += [f"{name}Address: 127.0.0.1:{number}" for name, number in also.items()] + ["rtspTransports: [tcp]"]
    settings += [f"webrtcAddress: 127.0.0.1:{port}", f"webrtcLocalUDPAddress: :{port}", "paths:", "  all_others:"]
    settings += ["  pulled:", f"    source: {source}"] if source else []
    settings += [f"  {name}: {json.dumps(each)}" for name, each in (paths or {}).items()]
    (folder / "mediamtx.yml").write_text("\n".join(settings) + "\n")
    process = await processes.start(program, folder / "mediamtx.yml", cwd=folder)
    await until_listening(port)
    process.url = f"http://127.0.0.1:{port}"
    return process
