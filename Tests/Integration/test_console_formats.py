"""The console with other projects' kinds of description, and over TCP and HTTP."""

import asyncio
import json

import pytest
from aiohttp import web

from support.processes import BUILD, ROOT, free_port
from support.web_service import WebService

pytest_plugins = ["support.console"]

LAMPS = {
    "openrpc": "1.3.2",
    "info": {"title": "Lamps", "version": "1"},
    "methods": [
        {
            "name": "dim",
            "paramStructure": "by-position",
            "params": [
                {"$ref": "#/components/contentDescriptors/Level"},
                {"name": "fade", "schema": {"type": "number", "exclusiveMinimum": 0}},
                {
                    "name": "lamps",
                    "schema": {"type": "array", "maxItems": 2, "items": {"$ref": "#/components/schemas/Lamp"}},
                },
            ],
            "result": {"name": "done", "schema": {"type": "boolean"}},
        }
    ],
    "components": {
        "contentDescriptors": {
            "Level": {"name": "level", "required": True, "schema": {"type": "integer", "minimum": 0, "maximum": 100}}
        },
        "schemas": {
            "Named": {"properties": {"name": {"type": "string", "maxLength": 4}}, "required": ["name"]},
            "Lamp": {"allOf": [{"$ref": "#/components/schemas/Named"}, {"properties": {"hue": {"enum": ["red"]}}}]},
        },
    },
}

DASHBOARD = """<?xml version="1.0" standalone="no"?>
<interface name="Dashboard" version="2.0">
  <enum name="Tone"><element name="LOW"/><element name="SHRILL" until="2.0"/></enum>
  <function name="Chime" functionID="ChimeID" messagetype="request">
    <description>Rings &amp; flashes.</description>
    <param name="words" type="String" array="true" minsize="1" maxsize="2" maxlength="3" mandatory="true"/>
    <param name="tone" type="Tone" mandatory="false"/>
    <param name="millis" type="Integer" minvalue="30" maxvalue="100" defvalue="50" mandatory="false">
      <history><param name="millis" type="Integer" maxvalue="60" mandatory="true" until="2.0"/></history>
    </param>
  </function>
  <function name="Chime" functionID="ChimeID" messagetype="response">
    <param name="success" type="Boolean" mandatory="true"/>
  </function>
</interface>"""

# Kurento's files have comments, and line ends inside strings.
MODULE = """{"remoteClasses": [{"name": "Blur", "extends": "Filter", "doc": "Softens
  a picture.",
  "constructor": {"params": [{"name": "mediaPipeline", "type": "MediaPipeline"}]},  // Of another file.
  "properties": [{"name": "radius", "type": "int"}],
  "methods": [{"name": "mask", "params": [{"name": "shapes", "type": "Shape[]"}]}]}],
 "complexTypes": [{"name": "Shape", "typeFormat": "ENUM", "values": ["DISC"]}]}"""


@pytest.fixture
def run(processes, home, tmp_path):
    async def run(url, description, *lines):
        (tmp_path / "spec").write_bytes(description if isinstance(description, bytes) else description.encode())
        (tmp_path / "lines").write_text("".join(line + "\n" for line in lines))
        with (tmp_path / "lines").open() as typed:
            outcome = await processes.run_peerd("console", url, "--spec", "spec", stdin=typed, **home)
        outcome.text = outcome.out + outcome.err
        return outcome

    return run


@pytest.mark.parametrize(
    ("description", "calls", "refusals"),
    [
        (
            json.dumps(LAMPS),
            {"dim level=5 lamps.0.name=hall": ("dim", [5, None, [{"name": "hall"}]]), "dim level=0": ("dim", [0])},
            {
                "dim level=101": "at least 0 and at most 100",
                "dim level=1 fade=0": "over 0",
                "dim level=1 lamps.0.name=attic": "'lamps.0.name' must be at most 4 characters",
                "dim level=1 lamps.0.hue=red": "'lamps.0.name' is missing",
            },
        ),
        (
            DASHBOARD.replace("\n", "\r\n").encode("utf-16"),
            {"Chime words=äöü millis=100": ("Chime", {"words": ["äöü"], "millis": 100})},
            {
                "Chime words=a words=b words=c": "at most 2 items",
                "Chime words=long": "'words.0' must be at least 1 and at most 3 characters",
                "Chime words=a millis=29": "at least 30",
                "Chime words=a tone=SHRILL": 'one of "LOW"',
            },
        ),
        (
            MODULE,
            {
                "Blur.create mediaPipeline=p": (
                    "create",
                    {"type": "Blur", "constructorParams": {"mediaPipeline": "p"}},
                ),
                "Blur.setRadius object=b radius=3": (
                    "invoke",
                    {"object": "b", "operation": "setRadius", "operationParams": {"radius": 3}},
                ),
            },
            {"Blur.mask object=b shapes=STAR": 'one of "DISC"', "Blur.mask shapes=DISC": "'object' is missing"},
        ),
    ],
    ids=["OpenRPC", "SmartDeviceLink", "Kurento"],
)
async def test_calls_are_checked_and_sent_as_the_format_says(run, scripted, description, calls, refusals):
    outcome = await run(scripted.url, description, *refusals, *calls)
    assert [(each["method"], each["params"]) for each in scripted.received] == list(calls.values())
    assert [reason for reason in refusals.values() if reason not in outcome.text] == []


@pytest.mark.parametrize(
    ("description", "complaint"),
    [
        ('{"openapi": "3.1.0"}', "unknown format, which looks like OpenAPI"),
        ("service: lamps\n", "unknown format"),
        ("<definitions/>", "format of this XML is unknown"),
        ("<interface>\n<enum>", "spec:2:7: error: The XML is malformed"),
        ('{"openrpc": "1", "methods": [{"$ref": "#/methods/0"}]}', "form a loop"),
    ],
)
async def test_a_description_that_cannot_be_used_is_named(run, scripted, description, complaint):
    outcome = await run(scripted.url, description)
    assert outcome.status != 0 and complaint in outcome.text


async def test_the_openrpc_of_the_room_protocol_drives_a_room(processes, run, server, tmp_path):
    command = [BUILD / "peerd-gen", "-o", tmp_path, "--openrpc", tmp_path, ROOT / "interfaces/RoomAPI.json"]
    for _ in range(2):
        (await (await processes.start(*command)).finish()).passed()
    lines = ["joinRoom user=ana room=lab", ":expect $result.server == peerd", "leaveRoom", ":sleep 0.5"]
    outcome = (await run(server.url, (tmp_path / "RoomAPI.openrpc.json").read_text(), *lines)).passed()
    assert "connection ended" in outcome.text and " ! " not in outcome.text


async def test_an_sdp_comes_from_a_file_and_other_text_stays_text(run, scripted, tmp_path):
    (tmp_path / "offer.sdp").write_bytes(b"v=0\r\n")
    description = json.dumps({"iface": [{"rpc": "call", "params": {"sdpOffer": "string", "note": "string"}}]})
    (await run(scripted.url, description, "call sdpOffer=@offer.sdp note=@offer.sdp")).passed()
    assert scripted.received[0]["params"] == {"sdpOffer": "v=0\r\n", "note": "@offer.sdp"}


def answer(request):
    level, *_ = request["params"]
    reply = {"result": level * 2} if level else {"error": {"code": 7, "message": "too dark"}}
    return {"jsonrpc": "2.0", "id": request["id"]} | reply


SCENARIO = ["dim level=21", ":expect $result == 42", ":fails dim level=0", ":expect $error.code == 7"]


async def test_over_tcp(run):
    async def serve(reader, writer):
        async for line in reader:
            writer.write(json.dumps(answer(json.loads(line))).encode() + b"\n")
        writer.close()

    async with await asyncio.start_server(serve, "127.0.0.1", port := free_port()):
        (await run(f"tcp://localhost:{port}", json.dumps(LAMPS), *SCENARIO)).passed()
    assert "cannot be reached" in (await run(f"tcp://127.0.0.1:{port}", json.dumps(LAMPS))).text


async def test_over_http(run):
    async def serve(request):
        reply = answer(await request.json())
        return web.json_response(reply, status=500 if "error" in reply else 200)

    service = await WebService().start()
    service.routes["/rpc"] = serve
    try:
        (await run(service.url + "/rpc", json.dumps(LAMPS), *SCENARIO)).passed()
    finally:
        await service.stop()
