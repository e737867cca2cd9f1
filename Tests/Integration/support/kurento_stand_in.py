"""A stand-in for Kurento Media Server on aiortc, with its protocol at /kurento.

It has pipelines, WebRtcEndpoints, PassThroughs and RecorderEndpoints, and holds objects for sessions as Kurento does.
/report lists the objects, the media that came, what was released by whom, and protocol faults.
A POST to /break-sockets drops every socket, and keeps their sessions from resuming until a POST to /mend.
It is a model, written from Kurento's source and its behaviour: where the two differ, Kurento is right.
"""

import argparse
import asyncio
import contextlib
import json
import time
import uuid
from collections import defaultdict

from aiohttp import web
from aiortc import MediaStreamTrack
from aiortc.mediastreams import MediaStreamError

from support import kurento_media, strict_room
from support.kurento_media import faults
from support.strict_room import Publication, Refusal, publications, relay, required, spawn

KINDS = ("audio", "video")
FLOW_TIMEOUT = 2
SERVER_ID = str(uuid.uuid4())

objects = {}
sockets = {}
used_ids = defaultdict(set)
releases = []
may_resume = asyncio.Event()


def find(name):
    if name not in objects:
        raise Refusal(40101, f"Object '{name}' not found")
    return objects[name]


async def send(socket, message):
    with contextlib.suppress(ConnectionError):
        await socket.send_json(message | {"jsonrpc": "2.0"})


class MediaObject:
    """Its operations are named do_<operation>."""

    hierarchy = ("kurento.MediaObject",)

    def __init__(self, maker, parent=None, name=None):
        self.type = type(self).__name__
        self.id = name or f"{parent.id + '/' if parent else ''}{uuid.uuid4()}_kurento.{self.type}"
        self.maker, self.parent, self.name, self.tags = maker, parent, self.id, {}
        # Whoever holds a pipeline holds each new element of it.
        self.holders = set(parent.holders) if parent else set()
        self.listeners = defaultdict(set)
        objects[self.id] = self
        self.hold(maker)

    @property
    def children(self):
        return [each for each in objects.values() if each.parent is self]

    def hold(self, session):
        self.holders.add(session)
        if self.parent:
            self.parent.hold(session)

    async def let_go(self, session):
        for child in self.children:
            await child.let_go(session)
        self.holders.discard(session)
        for sessions in self.listeners.values():
            sessions.discard(session)
        if not self.holders:
            await self.destroy()

    async def destroy(self):
        for child in self.children:
            await child.destroy()
        if objects.pop(self.id, None):
            await manager.emit("ObjectDestroyed", objectId=self.id)

    async def emit(self, event, **data):
        data |= {"source": self.id, "tags": [], "timestampMillis": str(round(time.time() * 1000))}
        value = {"type": event, "object": self.id, "data": data}
        for session in self.listeners[event] & sockets.keys():
            await send(sockets[session], {"method": "onEvent", "params": {"value": value}})

    async def do_getName(self):
        return self.name

    async def do_setName(self, name):
        self.name = name

    async def do_addTag(self, key, value):
        self.tags[key] = value

    async def do_getTags(self):
        return [{"__module__": "kurento", "__type__": "Tag", "key": k, "value": v} for k, v in self.tags.items()]

    async def do_getChildren(self):
        return [child.id for child in self.children]

    async def do_getMediaPipeline(self):
        return (self.parent or self).id


class ServerManager(MediaObject):
    async def do_getInfo(self):
        return {"version": "7.3.0"}

    async def do_getPipelines(self):
        """Kurento holds every object for a nameless session when it lists them, so none goes with its holders."""
        for each in objects.values():
            each.hold("")
        return sorted(each.id for each in objects.values() if isinstance(each, MediaPipeline))


class MediaPipeline(MediaObject):
    racers = 0
    all_named = asyncio.Event()

    async def do_setName(self, name):
        """With --racers, that many pipelines get their first name at the same moment."""
        self.name = name
        MediaPipeline.racers -= 1
        if self.racers <= 0:
            self.all_named.set()
        await self.all_named.wait()


class Inlet(MediaStreamTrack):
    """One kind of an element's input, which goes on when its source is replaced."""

    def __init__(self, kind):
        super().__init__()
        self.kind, self.source, self.track, self.is_fed = kind, None, None, asyncio.Event()

    def feed(self, source):
        self.source, self.track = source, relay.subscribe(source.outputs[self.kind])
        self.is_fed.set()

    async def recv(self):
        while await self.is_fed.wait():
            track = self.track
            try:
                return await track.recv()
            except MediaStreamError:
                if track is self.track:
                    self.is_fed.clear()


class MediaElement(MediaObject):
    hierarchy = ("kurento.MediaElement", *MediaObject.hierarchy)

    def __init__(self, maker, parent):
        super().__init__(maker, parent)
        self.inlets = {kind: Inlet(kind) for kind in KINDS}
        self.outputs = {}

    async def do_connect(self, sink, mediaType=None):
        if find(sink).parent is not self.parent:
            raise Refusal(40004, "Media elements do not share pipeline")
        for kind in self.outputs:
            if mediaType in (None, kind.upper()):
                find(sink).inlets[kind].feed(self)

    async def do_getSourceConnections(self):
        fed = [inlet for inlet in self.inlets.values() if inlet.source and inlet.source.id in objects]
        return [{"source": inlet.source.id, "sink": self.id, "type": inlet.kind.upper()} for inlet in fed]


class PassThrough(MediaElement):
    def __init__(self, maker, parent):
        super().__init__(maker, parent)
        self.outputs = self.inlets

    async def do_isMediaFlowingOut(self, mediaType):
        source = self.inlets[mediaType.lower()].source
        return bool(source) and await source.do_isMediaFlowingOut(mediaType)


class RecorderEndpoint(MediaElement):
    async def do_record(self):
        publications.append(recorded := Publication("recorder"))
        for inlet in self.inlets.values():
            recorded.add(inlet)


class WebRtcEndpoint(MediaElement):
    def __init__(self, maker, parent):
        super().__init__(maker, parent)
        self.peer, self.candidates, self.media = strict_room.Endpoint(), [], Publication("")
        self.outputs = self.media.tracks
        self.last_frame = dict.fromkeys(KINDS, -FLOW_TIMEOUT)

    async def destroy(self):
        spawn(self.peer.connection.close())
        await super().destroy()

    async def watch_flow(self, track):
        with contextlib.suppress(MediaStreamError):
            while await track.recv():
                self.last_frame[track.kind] = time.monotonic()

    async def do_addTag(self, key, value):
        self.tags[key] = self.media.name = value

    async def do_setMaxVideoSendBandwidth(self, maxVideoSendBandwidth):
        pass

    async def do_processOffer(self, offer):
        async def keep(candidate):
            self.candidates.append(candidate | {"__module__": "kurento", "__type__": "IceCandidate"})

        if self.peer.connection.remoteDescription:
            raise Refusal(40208, "Endpoint already negotiated")
        sent = None if "a=recvonly" in offer else self.media
        returned = None if "a=sendonly" in offer else Publication("", self.inlets)
        answer = await self.peer.answer(offer, keep, sent, returned)
        for track in self.outputs.values():
            spawn(self.watch_flow(relay.subscribe(track)))
        return answer

    async def do_gatherCandidates(self):
        if not self.candidates:
            raise Refusal(40400, "Error gathering candidates")
        for candidate in self.candidates:
            await self.emit("IceCandidateFound", candidate=candidate)

    async def do_addIceCandidate(self, candidate):
        await self.peer.add_candidate(candidate)

    async def do_isMediaFlowingOut(self, mediaType):
        return time.monotonic() - self.last_frame[mediaType.lower()] < FLOW_TIMEOUT


manager = ServerManager("server", name="manager_ServerManager")
TYPES = {each.__name__: each for each in (MediaPipeline, WebRtcEndpoint, PassThrough, RecorderEndpoint)}


class Client:
    """One socket. Its methods are named on_<method>."""

    def __init__(self, socket):
        self.socket, self.session = socket, str(uuid.uuid4())

    def held(self, params):
        (found := find(required(params, "object"))).hold(self.session)
        return found

    async def handle(self, request):
        params = request.get("params") or {}
        self.session = params.get("sessionId", self.session)
        if request["id"] in used_ids[self.session]:
            faults.append(f"id {request['id']} was used before in this session, and Kurento would repeat its reply")
        used_ids[self.session].add(request["id"])
        try:
            if not (handler := getattr(self, "on_" + request["method"], None)):
                raise Refusal(-32601, "Method not found.")
            result = await handler(params)
        except Refusal as refusal:
            error = {"code": refusal.code, "message": str(refusal)}
            return await send(self.socket, {"id": request["id"], "error": error})
        if result is not None:
            result["sessionId"] = self.session
            sockets[self.session] = self.socket
        await send(self.socket, {"id": request["id"], "result": result})

    async def on_connect(self, params):
        if "sessionId" in params:
            if not any(self.session in each.holders for each in objects.values()):
                raise Refusal(40007, "Invalid session")
            await may_resume.wait()
        return {"serverId": SERVER_ID}

    async def on_ping(self, _):
        return {"value": "pong"}

    async def on_create(self, params):
        if not (kind := TYPES.get(required(params, "type"))):
            raise Refusal(40100, f"Factory '{params['type']}' not found")
        parent = None if kind is MediaPipeline else find(required(params["constructorParams"], "mediaPipeline"))
        made = kind(self.session, parent)
        await manager.emit("ObjectCreated", object=made.id)
        return {"value": made.id}

    async def on_invoke(self, params):
        target, name = self.held(params), required(params, "operation")
        if not (operation := getattr(target, "do_" + name, None)):
            faults.append(f"a {target.type} has no operation {name}")
            raise Refusal(40105, f"Method '{name}' not found")
        return {"value": await operation(**params.get("operationParams", {}))}

    async def on_describe(self, params):
        target = self.held(params)
        return {"type": target.type, "qualifiedType": "kurento." + target.type, "hierarchy": target.hierarchy}

    async def on_subscribe(self, params):
        self.held(params).listeners[required(params, "type")].add(self.session)
        return {"value": str(uuid.uuid4())}

    async def on_release(self, params):
        if target := objects.get(required(params, "object")):
            releases.append({"type": target.type, "tags": target.tags, "byMaker": target.maker == self.session})
            await target.destroy()
        return {}

    async def on_unref(self, params):
        if target := objects.get(required(params, "object")):
            await target.let_go(self.session)
        return {}

    async def on_closeSession(self, params):
        if params.get("release"):
            faults.append("closeSession with release destroys whatever the session has looked at")
        for each in list(objects.values()):
            await each.let_go(self.session)


async def serve(request):
    socket = web.WebSocketResponse()
    await socket.prepare(request)
    if request.path != "/kurento":
        await socket.close(code=1002, message=b"Invalid path")
        return socket
    socket.transport, client = request.transport, Client(socket)
    async for message in socket:
        await client.handle(json.loads(message.data))
    return socket


async def report(_):
    listed = [
        {"id": each.id, "type": each.type, "name": each.name, "tags": each.tags, "holders": len(each.holders - {""})}
        for each in objects.values()
        if each is not manager
    ]
    media = [each.report() for each in publications]
    return web.json_response({"objects": listed, "publications": media, "releases": releases, "faults": faults})


async def break_sockets(_):
    may_resume.clear()
    for socket in sockets.values():
        socket.transport.abort()
    sockets.clear()
    return web.Response()


async def mend(_):
    may_resume.set()
    return web.Response()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--port", type=int, default=8888)
    parser.add_argument("--racers", type=int, default=0)
    args = parser.parse_args()
    MediaPipeline.racers = args.racers
    kurento_media.negotiate_only("VP8")
    kurento_media.buffer_as_kurento("VP8")
    kurento_media.repeat_nacks()
    app = web.Application()
    app.add_routes([web.get("/report", report), web.post("/break-sockets", break_sockets), web.post("/mend", mend)])
    app.add_routes([web.get("/{path}", serve)])
    web.run_app(app, host="127.0.0.1", port=args.port, shutdown_timeout=0.2)


if __name__ == "__main__":
    main()
