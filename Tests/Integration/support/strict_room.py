"""A strict Kurento Room and Tree server on aiortc, to check peerd against a stack that it does not share.

/room and /kurento-tree/websocket are the protocols. /report says what each publisher delivered, which trees and sinks
are still held, and lists protocol faults.
Like Kurento Media Server it trickles its candidates ahead of the response, and has no RTX, no transport-cc, no MID
extension and no AES-GCM. With --speaker, every room holds a user "speaker" who loops a clip. A POST to
/restart-media-server does what that does to Kurento Room. Further quirks are options, from kurento_media.py.
It is a model, written from Kurento's source and its behaviour: where the two differ, Kurento is right.
"""

import argparse
import asyncio
import contextlib
import json
import re
import ssl
import time
import uuid
from collections import defaultdict
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass, field
from typing import Any, ClassVar

from aiohttp import web
from aiortc import MediaStreamTrack, RTCConfiguration, RTCIceServer, RTCPeerConnection, RTCSessionDescription, codecs
from aiortc.contrib.media import MediaRelay
from aiortc.mediastreams import MediaStreamError
from aiortc.sdp import candidate_from_sdp

from support import aiortc_vp8, in_step, kurento_media  # noqa: F401
from support.kurento_media import faults
from support.marks import Tally

JSON = dict[str, Any]
CandidateSink = Callable[[JSON], Awaitable[None]]

GRACE_SECONDS = 10
LARGEST_MESSAGE = 8192

relay = MediaRelay()
publications: list["Publication"] = []
requests: list[str] = []
asked_codecs: list[str] = []
background: set[asyncio.Task[None]] = set()


class Refusal(Exception):
    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


def spawn(work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
    background.add(task := asyncio.create_task(work))
    task.add_done_callback(background.discard)
    return task


def required(params: JSON, name: str, kind: type = str) -> Any:
    if not isinstance(params.get(name), kind):
        faults.append(f"parameter {name} is missing or not a {kind.__name__}")
        raise Refusal(802, f"Request element '{name}' is missing")
    return params[name]


@dataclass
class Publication:
    """One sender's media: decoded, tallied and open to subscribers."""

    name: str
    tracks: dict[str, MediaStreamTrack] = field(default_factory=dict)
    tally: Tally = field(default_factory=Tally)

    def add(self, track: MediaStreamTrack) -> None:
        self.tracks[track.kind] = track
        spawn(self._count(relay.subscribe(track)))

    async def _count(self, track: MediaStreamTrack) -> None:
        with contextlib.suppress(MediaStreamError):
            while True:
                self.tally.add(await track.recv(), time.time())

    def report(self) -> JSON:
        first = self.tally.frames[0][0] if self.tally.frames else None
        return {"name": self.name, "firstFrameAt": first} | self.tally.summary()


class Endpoint:
    """One peer connection, answered the way Kurento Media Server answers."""

    forges_fingerprint = False
    ice_servers: ClassVar[list[RTCIceServer]] = []

    def __init__(self) -> None:
        self.connection = RTCPeerConnection(RTCConfiguration(iceServers=self.ice_servers))
        self.poisoned = False

    async def answer(
        self, offer: str, emit: CandidateSink, into: Publication | None, out_of: Publication | None
    ) -> str:
        if self.poisoned:
            raise Refusal(304, "Can't add existing ICE candidates to null WebRtcEndpoint")
        if any("a=ssrc:" not in part for part in offer.split("\nm=")[1:] if not part.startswith("application")):
            faults.append("Kurento routes RTP and RTCP by declared SSRC, and a section of the offer declares none")
        kurento_media.arrivals.append(time.monotonic())
        if not into and (first := re.search(r"m=video \S+ \S+ (\d+)", offer)):
            # Kurento transcodes to this codec.
            asked_codecs.extend(re.findall(rf"a=rtpmap:{first[1]} (\w+)", offer)[:1])
        if into:
            publications.append(into)
            self.connection.on("track", into.add)
        try:
            await self.connection.setRemoteDescription(RTCSessionDescription(offer, "offer"))
            for transceiver in self.connection.getTransceivers():
                transceiver._codecs = [codec for codec in transceiver._codecs if not codecs.is_rtx(codec)]
                if out_of and transceiver.kind in out_of.tracks:
                    sender = self.connection.addTrack(relay.subscribe(out_of.tracks[transceiver.kind]))
                    if out_of.name == "speaker":
                        in_step.report_by_the_promptest_frame(sender)
            await self.connection.setLocalDescription(await self.connection.createAnswer())
        except Exception as error:
            faults.append(f"offer refused: {error!r}")
            raise Refusal(302, f"SDP_END_POINT_PROCESS_OFFER_ERROR: {error}") from error
        sdp = self.connection.localDescription.sdp
        for index, mid in enumerate(re.findall(r"a=mid:(\S+)", sdp)):
            for host in dict.fromkeys(re.findall(r"a=candidate:\S+ 1 udp \d+ (\S+ \d+) typ (?:host|srflx)", sdp)):
                unused = f"{host.split()[0]} 9 typ host"
                for text in (
                    f"1 1 UDP 2015363327 {host} typ host",
                    f"2 1 TCP 1015021823 {unused} tcptype active",
                    f"1 2 UDP 2015363326 {unused}",
                ):
                    await emit({"candidate": f"candidate:{text}", "sdpMid": mid, "sdpMLineIndex": index})
        if self.forges_fingerprint:
            sdp = re.sub(r"(fingerprint:\S+ )(.)", lambda match: match[1] + "01"[match[2] == "0"], sdp)
        sdp = re.sub(r"a=(candidate:|end-of-candidates).*\n", "", sdp)
        return re.sub(r"c=IN IP4 \S+", "c=IN IP4 0.0.0.0", re.sub(r"m=(audio|video) [1-9]\d*", r"m=\1 1", sdp))

    async def add_candidate(self, params: JSON) -> None:
        text, mid, index = (
            required(params, "candidate"),
            required(params, "sdpMid"),
            required(params, "sdpMLineIndex", int),
        )
        if not self.connection.remoteDescription:
            faults.append("a candidate came before its offer, so that offer will fail")
            self.poisoned = True
        elif not text.startswith("candidate:"):
            faults.append(f"candidate is not of the form 'candidate:…': {text!r}")
        else:
            candidate = candidate_from_sdp(text.removeprefix("candidate:"))
            candidate.sdpMid, candidate.sdpMLineIndex = mid, index
            await self.connection.addIceCandidate(candidate)


class Session:
    """A client of Kurento's JSON-RPC dialect, which outlives its socket. Methods are named on_<method>."""

    open: ClassVar[dict[str, "Session"]] = {}
    endpoints: dict[str, Endpoint]

    def __init__(self, socket: web.WebSocketResponse) -> None:
        self.socket = socket
        self.id = uuid.uuid4().hex[:26]
        self.used_ids: set[int] = set()
        self.ping_seconds = 0.0
        self.watchdog: asyncio.TimerHandle | None = None
        self.open[self.id] = self

    async def send(self, message: JSON) -> None:
        with contextlib.suppress(ConnectionError):
            await self.socket.send_json(message | {"jsonrpc": "2.0"})

    async def notify(self, method: str, params: JSON) -> None:
        await self.send({"method": method, "params": params})

    def candidates(self, **address: str) -> CandidateSink:
        return lambda candidate: self.notify("iceCandidate", address | candidate)

    def resumed_by(self, request: JSON) -> "Session":
        """The session that this socket belongs to, once the request has been read."""
        earlier = self.open.get((request.get("params") or {}).get("sessionId", ""))
        if request.get("method") != "connect" or not earlier:
            return self
        earlier.socket = self.socket
        return earlier

    async def handle(self, request: JSON) -> None:
        method, params = request.get("method"), request.get("params") or {}
        requests.append(str(method))
        handler = getattr(self, f"on_{method}", None)
        if request.get("jsonrpc") != "2.0" or not isinstance(request.get("id"), int) or not handler:
            faults.append(f"{method}: a request needs jsonrpc 2.0, an integer id and a known method; it gets no reply")
            return
        if request["id"] in self.used_ids:
            faults.append(f"{method}: id {request['id']} was used before, and the request runs again")
        self.used_ids.add(request["id"])
        try:
            result = await handler(params)
            result = result if isinstance(result, dict) else {"value": result}
            await self.send(
                {"id": request["id"], "result": result | ({} if method == "ping" else {"sessionId": self.id})}
            )
        except Refusal as refusal:
            await self.send({"id": request["id"], "error": {"code": refusal.code, "message": str(refusal)}, "data": {}})
        if method in ("leaveRoom", "closeSession"):
            await self.close()
            await self.socket.close()

    async def on_ping(self, params: JSON) -> str:
        self.ping_seconds = self.ping_seconds or params.get("interval", 20000) / 1000
        if self.watchdog:
            self.watchdog.cancel()
        self.watchdog = asyncio.get_running_loop().call_later(3 * self.ping_seconds, lambda: spawn(self.hang_up()))
        return "pong"

    async def on_connect(self, params: JSON) -> str:
        if params.get("sessionId", self.id) != self.id:
            raise Refusal(40007, "reconnection error")
        return "reconnection successful" if "sessionId" in params else "OK"

    async def on_closeSession(self, _: JSON) -> str:
        return "bye"

    async def hang_up(self) -> None:
        await self.socket.close()

    async def expire(self, socket: web.WebSocketResponse) -> None:
        await asyncio.sleep(GRACE_SECONDS)
        if self.socket is socket:
            await self.close()

    async def negotiate(
        self, name: str, offer: str, emit: CandidateSink, into: Publication | None, out_of: Publication | None
    ) -> str:
        try:
            return await self.endpoints[name].answer(offer, emit, into, out_of)
        except Refusal:
            await self.release(name)
            raise

    async def release(self, name: str) -> None:
        if endpoint := self.endpoints.pop(name, None):
            await endpoint.connection.close()

    async def close(self) -> None:
        self.open.pop(self.id, None)


class RoomSession(Session):
    rooms: ClassVar[dict[str, dict[str, "RoomSession"]]] = defaultdict(dict)
    dead_rooms: ClassVar[set[str]] = set()
    speaker: str | None = None
    user = room = ""
    publication: Publication | None = None

    def __init__(self, socket: web.WebSocketResponse) -> None:
        super().__init__(socket)
        self.endpoints = defaultdict(Endpoint)

    def members(self) -> dict[str, "RoomSession"]:
        if not self.user:
            raise Refusal(102, "No participant with this session was found")
        return self.rooms[self.room]

    def check_pipeline(self) -> None:
        if self.room in self.dead_rooms:
            cause = "Object 'b1_kurento.MediaPipeline' not found (Code:40101, Type:null)"
            raise Refusal(-1, f"org.kurento.client.internal.server.KurentoServerException:{cause}")

    async def tell_others(self, method: str, params: JSON) -> None:
        for member in list(self.rooms[self.room].values()):
            if member is not self:
                await member.notify(method, params)

    async def on_joinRoom(self, params: JSON) -> list[JSON]:
        user, room = required(params, "user"), required(params, "room")
        if user in self.rooms[room]:
            raise Refusal(104, f"User '{user}' already exists in room '{room}'")
        streams = {"streams": [{"id": "webcam"}]}
        present = [{"id": name} | (streams if member.publication else {}) for name, member in self.rooms[room].items()]
        self.user, self.room = user, room
        self.rooms[room][user] = self
        await self.tell_others("participantJoined", {"id": user})
        return present + ([{"id": "speaker"} | streams] if self.speaker else [])

    async def on_publishVideo(self, params: JSON) -> JSON:
        self.members()
        offer, loopback = required(params, "sdpOffer"), required(params, "doLoopback", bool)
        if self.publication:
            raise Refusal(-1, "org.kurento.client.internal.server.KurentoServerException:Endpoint already negotiated")
        self.check_pipeline()
        media = Publication(self.user)
        emit = self.candidates(endpointName=self.user)
        answer = await self.negotiate(self.user, offer, emit, media, media if loopback else None)
        self.publication = media
        await self.tell_others("participantPublished", {"id": self.user, "streams": [{"id": "webcam"}]})
        return {"sdpAnswer": answer}

    async def on_unpublishVideo(self, _: JSON) -> JSON:
        if not self.publication:
            raise Refusal(105, f"Participant '{self.user}' is not streaming media")
        self.publication = None
        await self.release(self.user)
        for member in list(self.members().values()):
            await member.release(self.user)
        await self.tell_others("participantUnpublished", {"name": self.user})
        return {}

    async def on_receiveVideoFrom(self, params: JSON) -> JSON:
        members, sender = self.members(), required(params, "sender")
        if "_" not in sender:
            faults.append(f"sender is not of the form USER_webcam: {sender!r}")
        name = sender.split("_")[0]
        if name == "speaker" and self.speaker:
            media = Publication(name, {track.kind: track for track in in_step.looped_tracks(self.speaker)})
        elif name not in members:
            raise Refusal(102, f"User '{name} not found in room '{self.room}'")
        elif not (media := members[name].publication):
            raise Refusal(105, f"User '{name} not streaming media in room '{self.room}'")
        if name in self.endpoints and self.endpoints[name].connection.remoteDescription:
            raise Refusal(302, f"Unable to generate SDP answer when subscribing '{self.user}' to '{name}'")
        self.check_pipeline()
        emit = self.candidates(endpointName=name)
        return {"sdpAnswer": await self.negotiate(name, required(params, "sdpOffer"), emit, None, media)}

    async def on_unsubscribeFromVideo(self, params: JSON) -> JSON:
        await self.release(required(params, "sender").split("_")[0])
        return {}

    async def on_onIceCandidate(self, params: JSON) -> JSON:
        name = required(params, "endpointName")
        if name not in self.members() and name != "speaker":
            faults.append(f"endpointName names no user: {name!r}")
        await self.endpoints[name].add_candidate(params)
        return {}

    async def on_sendMessage(self, params: JSON) -> JSON:
        message = {"room": required(params, "roomMessage"), "user": required(params, "userMessage")}
        for member in list(self.members().values()):
            await member.notify("sendMessage", message | {"message": required(params, "message")})
        return {}

    async def on_customRequest(self, _: JSON) -> JSON:
        raise Refusal(-1, "java.lang.RuntimeException:Unsupported method")

    async def on_leaveRoom(self, _: JSON) -> JSON:
        return {}

    async def close(self) -> None:
        if self.rooms[self.room].get(self.user) is self:
            del self.rooms[self.room][self.user]
            if not self.rooms[self.room]:
                self.dead_rooms.discard(self.room)
            for member in list(self.rooms[self.room].values()):
                await member.release(self.user)
            await self.tell_others("participantLeft", {"name": self.user})
        for name in list(self.endpoints):
            await self.release(name)
        await super().close()


@dataclass
class Tree:
    source: Endpoint | None = None
    media: Publication | None = None
    sinks: dict[str, Endpoint] = field(default_factory=dict)


forest: dict[str, Tree] = {}
NULL_POINTER = "java.lang.NullPointerException:null"


class TreeSession(Session):
    """It holds nothing itself, so whatever a client leaves behind stays in the forest."""

    @staticmethod
    def find(params: JSON, needs_source: bool = True) -> Tree:
        if not (tree := forest.get(name := required(params, "treeId"))):
            raise Refusal(2, f"Unknown tree '{name}'")
        if needs_source and not tree.source:
            raise Refusal(-1, NULL_POINTER)
        return tree

    @staticmethod
    async def drop_source(tree: Tree) -> None:
        if tree.sinks:
            raise Refusal(2, "A source that has sinks cannot be removed")
        if tree.source:
            await tree.source.connection.close()
        tree.source = None

    async def on_createTree(self, params: JSON) -> JSON | str:
        name = params.get("treeId", str(uuid.uuid4()))
        forest.setdefault(name, Tree())
        return {} if "treeId" in params else name

    async def on_setTreeSource(self, params: JSON) -> JSON:
        await self.drop_source(tree := self.find(params, needs_source=False))
        source, media, emit = Endpoint(), Publication(params["treeId"]), self.candidates(treeId=params["treeId"])
        answer = await source.answer(required(params, "offerSdp"), emit, media, None)
        tree.source, tree.media = source, media
        return {"answerSdp": answer}

    async def on_removeTreeSource(self, params: JSON) -> JSON:
        await self.drop_source(self.find(params))
        return {}

    async def on_releaseTree(self, params: JSON) -> JSON:
        """Its sinks hear nothing, and their connections stay up."""
        tree = self.find(params)
        del forest[params["treeId"]]
        tree.sinks = {}
        await self.drop_source(tree)
        return {}

    async def on_addTreeSink(self, params: JSON) -> JSON:
        tree, name = self.find(params), str(uuid.uuid4())
        tree.sinks[name], emit = Endpoint(), self.candidates(treeId=params["treeId"], sinkId=name)
        answer = await tree.sinks[name].answer(required(params, "offerSdp"), emit, None, tree.media)
        return {"sinkId": name, "answerSdp": answer}

    async def on_removeTreeSink(self, params: JSON) -> JSON:
        if sink := self.find(params).sinks.pop(required(params, "sinkId"), None):
            await sink.connection.close()
        return {}

    async def on_addIceCandidate(self, params: JSON) -> JSON:
        tree = self.find(params, needs_source=False)
        if endpoint := tree.sinks.get(params["sinkId"]) if "sinkId" in params else tree.source:
            await endpoint.add_candidate(params)
        else:
            faults.append("a candidate names no source or sink, and is lost")
        return {}


def serving(kind: type[Session]) -> Callable[[web.Request], Awaitable[web.WebSocketResponse]]:
    async def serve(request: web.Request) -> web.WebSocketResponse:
        socket = web.WebSocketResponse(max_msg_size=LARGEST_MESSAGE)
        await socket.prepare(request)
        session = kind(socket)
        try:
            async for message in socket:
                if message.type == web.WSMsgType.TEXT:
                    session = session.resumed_by(body := json.loads(message.data))
                    await session.handle(body)
                else:
                    faults.append(f"not a text message of at most {LARGEST_MESSAGE} bytes: {message.data!s:.80}")
        finally:
            spawn(session.expire(socket))
        return socket

    return serve


async def report(_: web.Request) -> web.Response:
    trees = {name: len(tree.sinks) for name, tree in forest.items()}
    return web.json_response(
        {"publications": [p.report() for p in publications], "requests": requests, "faults": faults, "trees": trees}
        | {"askedCodecs": asked_codecs}
    )


async def restart_media_server(_: web.Request) -> web.Response:
    """All media stops without a word, and each room keeps its dead pipeline until it is empty."""
    for name, members in list(RoomSession.rooms.items()):
        if members:
            RoomSession.dead_rooms.add(name)
        for endpoint in [endpoint for member in members.values() for endpoint in member.endpoints.values()]:
            for transceiver in endpoint.connection.getTransceivers():
                await transceiver.receiver.transport.transport.stop()
    return web.Response()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--host", default="127.0.0.1")
    parser.add_argument("--stun", metavar="URL")
    parser.add_argument("--port", type=int, default=8443)
    parser.add_argument("--speaker", metavar="CLIP")
    parser.add_argument("--codec", choices=["VP8", "H264"], default="VP8")
    parser.add_argument("--tls", nargs=2, metavar=("CERTIFICATE", "KEY"))
    parser.add_argument("--forge-fingerprint", action="store_true")
    parser.add_argument("--wrong-reports", choices=["ahead", "hours"])
    parser.add_argument("--drop-start", type=int, metavar="FRAMES")
    parser.add_argument("--remb", type=int, nargs=2, metavar=("CAP", "DIP_SECONDS"))
    args = parser.parse_args()
    Endpoint.ice_servers = [RTCIceServer(args.stun)] if args.stun else []
    Endpoint.forges_fingerprint = args.forge_fingerprint
    tls = args.tls and ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    if tls:
        tls.load_cert_chain(*args.tls)
    RoomSession.speaker = args.speaker
    kurento_media.negotiate_only(args.codec)
    kurento_media.buffer_as_kurento(args.codec)
    kurento_media.repeat_nacks()
    if args.wrong_reports:
        kurento_media.falsify_sender_reports(args.wrong_reports)
    if args.drop_start:
        kurento_media.drop_the_start(args.drop_start)
    if args.remb:
        kurento_media.cap_remb(*args.remb)
    app = web.Application()
    app.add_routes([web.get("/room", serving(RoomSession)), web.get("/report", report)])
    app.add_routes([web.get("/kurento-tree/websocket", serving(TreeSession))])
    app.add_routes([web.post("/restart-media-server", restart_media_server)])
    web.run_app(app, host=args.host, port=args.port, shutdown_timeout=0.2, ssl_context=tls)


if __name__ == "__main__":
    main()
