"""The REST client, generated clients and `peerd rooms`, read back by aiohttp."""

import asyncio
import contextlib
import gzip
import hashlib
import json
import os
import ssl
import subprocess

import pytest
from aiohttp import web

from support.driver import Refused
from support.processes import descriptors, free_port, memory_kib, until

AWKWARD = "a+b&c=d é \"q\" 'r' 100%41 #?;\\"
ARGUMENTS = {"text": AWKWARD, AWKWARD: "", "n": [1, 2.5, None, True], "none": None, "when": {"date": 1715938200.123}}
PAIRS = [["text", AWKWARD], [AWKWARD, ""], ["n", "1"], ["n", "2.5"], ["n", "true"], ["when", "1715938200123"]]


pytest_plugins = ["support.web_service"]


@pytest.fixture
def invoke(driver, service, capfd):
    yield lambda **options: driver("web.invoke", **{"url": service.url} | options)
    assert "CRITICAL" not in (err := capfd.readouterr().err) and "WARNING **" not in err, err


def upload(path):
    with path.open("rb") as file:
        return {"name": path.name, "sha256": hashlib.file_digest(file, "sha256").hexdigest()}


def endless(status, chunk=bytes(65536)):
    async def handler(request):
        await (response := web.StreamResponse(status=status)).prepare(request)
        with contextlib.suppress(ConnectionError):
            while True:
                await response.write(chunk)
                await asyncio.sleep(0)
        return response

    return handler


async def test_arguments_go_in_the_query_or_in_a_form(invoke, service):
    for method in ("get", "put", "patch", "delete"):
        seen = await invoke(method=method, arguments=ARGUMENTS)
        assert (seen["method"], seen["query"], seen["body"]) == (method.upper(), PAIRS, "")
    for multipart, kind in [(False, "application/x-www-form-urlencoded"), (True, "multipart/form-data")]:
        seen = await invoke(method="post", arguments=ARGUMENTS, multipart=multipart)
        assert (seen["type"], seen["form"], seen["query"]) == (kind, PAIRS, [])
    seen = await invoke(method="post", arguments=ARGUMENTS, content="v=0 é", type="application/sdp")
    assert (seen["type"], seen["body"], seen["query"]) == ("application/sdp", "v=0 é", PAIRS)
    assert (await invoke(method="post"))["headers"]["content-length"] == "0"

    seen = await invoke(url=service.url + "/v1/?key=k", path="/é x/a%2Fb?p=1", arguments={"q": 2})
    assert (seen["segments"], seen["query"]) == (["v1", "é x", "a/b"], [["key", "k"], ["p", "1"], ["q", "2"]])


async def test_a_path_parameter_is_one_segment(invoke, service):
    for value in (AWKWARD, "../x/..", "\u0301a\r\n"):
        assert (await invoke(segment=value))["segments"] == ["echo", value, "end"]
    for value in ("", ".", ".."):
        with pytest.raises(Refused, match="cannot be a segment"):
            await invoke(segment=value)
    assert len(service.seen) == 3


async def test_files_are_uploaded_under_their_names(invoke, tmp_path):
    files = [tmp_path / name for name in ("a+b & c é.txt", "say \"hi\" 'there'.bin", "100%41;x\\y", "empty")]
    for file in files:
        file.write_bytes(b"" if file.name == "empty" else b"\r\n--\0" + file.name.encode())
    seen = await invoke(method="post", arguments={"f": [{"file": str(file)} for file in files], "after": "a\r\nb"})
    assert seen["form"] == [*(["f", upload(file)] for file in files), ["after", "a\r\nb"]]

    (forged := tmp_path / "a\r\nX-Forged: 1").write_text("x")
    seen = await invoke(method="post", arguments={"f": {"file": str(forged)}})
    assert seen["form"][0][1]["name"] == "a%0D%0AX-Forged: 1"
    for method, path, phrase in [
        ("post", tmp_path / "absent", "No such file"),
        ("post", tmp_path, "not an ordinary file"),
        ("put", files[0], "a query cannot carry"),
    ]:
        with pytest.raises(Refused, match=phrase):
            await invoke(method=method, arguments={"f": {"file": str(path)}})


async def test_an_upload_is_streamed(invoke, driver, tmp_path):
    (large := tmp_path / "large").write_bytes(b"start")
    await invoke(method="post", arguments={"f": {"file": str(large)}})
    os.truncate(large, 100 << 20)
    before = memory_kib(driver.pid, "VmHWM")
    assert (await invoke(method="post", arguments={"f": {"file": str(large)}}))["form"] == [["f", upload(large)]]
    assert memory_kib(driver.pid, "VmHWM") < before + 20 * 1024


async def test_a_file_that_shrinks_fails_the_upload(invoke, tmp_path):
    (file := tmp_path / "file").touch()
    os.truncate(file, 100 << 20)

    async def shrink(reader, writer):
        await reader.readexactly(1000)
        os.truncate(file, 0)
        while await reader.read(1 << 20):
            pass
        writer.close()

    async with await asyncio.start_server(shrink, "127.0.0.1", port := free_port()):
        with pytest.raises(Refused, match="it shrank"):
            await invoke(url=f"http://127.0.0.1:{port}", method="post", arguments={"f": {"file": str(file)}})


@pytest.mark.parametrize(
    ("answer", "phrase"),
    [
        (b"", "broke off"),
        (b"SSH-2.0-server\r\n\r\n", "broke off"),
        (b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n12", "broke off"),
        (b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\n12\r\n", "broke off"),
        (b"HTTP/1.1 200 OK\r\nX: " + b"x" * 100_000, "broke off"),
        (b"HTTP/1.1 302 Found\r\nLocation: http://[\xff\r\nContent-Length: 0\r\n\r\n", "which is not HTTP"),
        (b"HTTP/1.1 400 No\r\nContent-Type: text/plain; charset=odd\r\nContent-Length: 9\r\n\r\nno", "400: 'no'"),
    ],
    ids=["nothing", "not HTTP", "cut", "cut chunks", "huge header", "bad location", "cut error"],
)
async def test_a_broken_answer_is_an_error(invoke, answer, phrase):
    async def reply(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        writer.write(answer)
        writer.close()

    async with await asyncio.start_server(reply, "127.0.0.1", port := free_port()):
        with pytest.raises(Refused, match=phrase):
            await invoke(url=f"http://127.0.0.1:{port}")


@pytest.mark.parametrize("compressed", [False, True])
async def test_a_chunked_response_counts_only_when_it_is_whole(invoke, service, compressed):
    async def chunks(request):
        response = web.StreamResponse(status=int(request.query["status"]))
        response.enable_chunked_encoding()
        if compressed:
            response.enable_compression(web.ContentCoding.gzip)
        await response.prepare(request)
        if response.status == 200 and request.query["end"] != "empty":
            await response.write(b"12")
        if request.query["end"] == "long":
            await response.write(b" " * 300_000)
        if request.query["end"] == "cut":
            request.transport.close()
        return response

    service.routes["/chunks"] = chunks
    for end in ("whole", "long"):
        assert await invoke(path="chunks?status=200&end=" + end) == 12
    assert await invoke(path="chunks?status=200&end=empty") is None
    assert await invoke(path="chunks?status=204&end=whole") is None
    with pytest.raises(Refused, match="broke off"):
        await invoke(path="chunks?status=200&end=cut")


async def test_an_upload_that_stalls_or_is_cut_leaves_nothing_open(invoke, driver, tmp_path):
    (file := tmp_path / "file").touch()
    os.truncate(file, 100 << 20)
    await invoke(method="put", content="warm")
    baseline, writers = descriptors(driver.pid), []

    async def accept(reader, writer):
        writers.append(writer)
        if b"/cut" in await reader.readline():
            writer.close()

    async with await asyncio.start_server(accept, "127.0.0.1", port := free_port()):
        options = {"url": f"http://127.0.0.1:{port}", "method": "post", "arguments": {"f": {"file": str(file)}}}
        for path, timeout, phrase in [("stall", 0.3, "did not finish"), ("cut", 20, "broke off")]:
            with pytest.raises(Refused, match=phrase):
                await invoke(path=path, timeout=timeout, **options)
        await until(lambda: descriptors(driver.pid) <= baseline)
        for writer in writers:
            writer.close()


async def test_a_result_is_json_a_decodable_or_the_response(invoke, service):
    service.answer("/value", text='\ufeff{"name": "é", "at": 1500}')
    assert await invoke(path="value") == {"name": "é", "at": 1500}
    assert await invoke(path="value", reading="decodable") == ["é", 1.5]
    assert service.seen[-1]["query"] == [["a", "1"], ["a", "2"], ["c", "0.5"]]
    service.answer("/empty", status=204)
    assert await invoke(path="empty") is None

    headers = [("Location", "../made/1"), ("Link", "<a>"), ("Link", "<b>")]
    service.answer("/a/whip", status=201, text="v=0", content_type="application/sdp", headers=headers)
    assert await invoke(method="post", path="a/whip", content="v=0", reading="response") == {
        "status": 201,
        "type": "application/sdp",
        "text": "v=0",
        "location": service.url + "/made/1",
        "links": ["<a>", "<b>"],
    }
    with pytest.raises(Refused, match="application/sdp, and not JSON"):
        await invoke(path="a/whip")
    with pytest.raises(Refused, match="'name' is missing"):
        await invoke(reading="decodable")


async def test_an_error_carries_the_status_and_plain_text(invoke, service):
    service.answer("/plain", status=403, text="Clé refusée\x1b", charset="iso-8859-1")
    service.answer("/page", status=500, text="<p>", content_type="text/html")
    outcomes = [await invoke(path=path, reading="response") for path in ("plain", "page")]
    assert [(each["refused"], each["message"]) for each in outcomes] == [(403, "Clé refusée\x1b"), (500, None)]
    with pytest.raises(Refused, match=r"/plain answered with HTTP 403: 'Clé refusée\\u\{1b\}'") as refusal:
        await invoke(url=service.url.replace("//", "//ana:secret@") + "?token=secret", path="plain")
    assert "secret" not in str(refusal.value)

    for options, phrase in [
        ({"url": f"http://127.0.0.1:{free_port()}"}, "cannot be reached"),
        ({"url": service.url.replace("http", "https")}, "use http://"),
        ({"url": "ftp://127.0.0.1"}, "Write it like https://"),
        ({"headers": {"X-A": "a\r\nX-Forged: 1"}}, "header 'X-A' cannot be sent"),
        ({"method": "put", "content": "a", "type": "a/b\nX: 1"}, "header 'Content-Type' cannot be sent"),
    ]:
        with pytest.raises(Refused, match=phrase):
            await invoke(**options)


@pytest.mark.parametrize("sends_headers", [False, True])
async def test_cancelling_and_timing_out_end_the_request(invoke, driver, service, sends_headers):
    ended = []

    async def stall(request):
        if sends_headers:
            await web.StreamResponse().prepare(request)
        try:
            await asyncio.Event().wait()
        finally:
            ended.append(request.path)

    await invoke(method="put", content="warm")
    service.routes["/stall"], baseline = stall, descriptors(driver.pid)
    call = asyncio.create_task(invoke(method="put", path="stall", content="x"))
    await until(lambda: len(service.seen) == 2)
    await driver("web.cancel")
    with pytest.raises(Refused, match="CancellationError"):
        await call
    await until(lambda: ended)
    with pytest.raises(Refused, match=r"did not finish answering in 0\.3 s"):
        await invoke(path="stall", timeout=0.3)
    await until(lambda: len(ended) == len(service.seen) - 1 and descriptors(driver.pid) <= baseline)


async def test_a_response_is_capped(invoke, service):
    service.answer("/ten", text="1234567890")
    service.answer("/packed", body=gzip.compress(bytes(20 << 20)), headers={"Content-Encoding": "gzip"})
    service.routes["/endless"] = endless(200)
    assert await invoke(path="ten", limit=10) == 1234567890
    for path, options in [("ten", {"limit": 9}), ("packed", {}), ("endless", {"limit": 1 << 20})]:
        with pytest.raises(Refused, match=r"has more than \d+ bytes"):
            await invoke(path=path, **options)
    for status in (401, 421, 500):
        service.routes["/endless"] = endless(status)
        with pytest.raises(Refused, match=f"HTTP {status}"):
            await invoke(path="endless", limit=1 << 20, timeout=5)
    assert len(service.seen) == 7


async def test_redirects_keep_credentials_within_their_origin(invoke, service, services, tmp_path):
    other = await services()
    headers = {"X-Api-Key": "key", "Cookie": "a=b", "Accept": "application/json"}
    options = {"url": service.url.replace("//", "//ana:p%40ss@"), "headers": headers}
    service.redirect("/near", 302, "end")
    service.redirect("/far", 307, other.url + "/back")
    other.redirect("/back", 307, service.url + "/end")
    kept = (await invoke(path="near", **options))["headers"]
    assert (kept["authorization"], kept["x-api-key"], kept["cookie"]) == ("Basic YW5hOnBAc3M=", "key", "a=b")
    for seen in (await invoke(path="far", **options), other.seen[0]):
        assert not {"authorization", "x-api-key", "cookie"} & set(seen["headers"])
        assert seen["headers"]["accept"] == "application/json"

    (file := tmp_path / "file").write_text("again")
    for status in (301, 302, 303, 307, 308):
        service.redirect("/moved", status, "/end")
        seen = await invoke(method="post", path="moved", arguments={"f": {"file": str(file)}})
        assert (seen["method"], seen["form"]) == (("POST", [["f", upload(file)]]) if status > 303 else ("GET", []))

    service.redirect("/loop", 302, "/loop")
    service.redirect("/odd", 302, file.as_uri())
    service.seen.clear()
    with pytest.raises(Refused, match="more than 2 times"):
        await invoke(path="loop", redirects=2)
    assert len(service.seen) == 3
    with pytest.raises(Refused, match="which is not HTTP"):
        await invoke(path="odd")
    assert (await invoke(path="near", redirects=0, reading="response"))["of"]["location"] == service.url + "/end"


async def test_https_is_verified_and_never_given_up(invoke, service, services, processes, tmp_path):
    command = (
        "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=t -addext subjectAltName=IP:127.0.0.1 -keyout k -out c"
    )
    subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    (tls := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(certificate := str(tmp_path / "c"), tmp_path / "k")
    tls.set_alpn_protocols(["h2", "http/1.1"])  # aiohttp has no HTTP/2, so a client that offered it would fail.
    secure = await services(tls)
    with pytest.raises(Refused, match="self-signed"):
        await invoke(url=secure.url)
    assert (await invoke(url=secure.url, ca=certificate, method="post", arguments=ARGUMENTS))["form"] == PAIRS

    async def chunks(request):
        await (response := web.StreamResponse()).prepare(request)
        await response.write(b"12")
        if "cut" in request.query:
            request.transport.close()
        return response

    secure.routes["/chunks"] = chunks
    assert await invoke(url=secure.url, ca=certificate, path="chunks") == 12
    with pytest.raises(Refused, match="broke off"):
        await invoke(url=secure.url, ca=certificate, path="chunks?cut")
    secure.redirect("/down", 302, service.url)
    with pytest.raises(Refused, match="would drop TLS"):
        await invoke(url=secure.url, ca=certificate, path="down")
    assert not service.seen

    secure.answer("/app/getAllRooms", text=json.dumps(["lab", "a\nb"]))
    url = secure.url.replace("https", "wss") + "/app/room"
    for options in (["--insecure"], ["--ca-file", certificate]):
        assert (await processes.run_peerd("rooms", url, *options)).passed().out == "lab\na\\nb\n"


async def test_a_generated_client_calls_a_rest_service(driver, service):
    await driver("web.connect", url=service.url + "/api")
    place = {"result": {"street_address": "1 Quai Est", "outline": {"centre": {"lat": -33.5}}, "tags": None}}
    service.answer("/api/landmark/details/json", text=json.dumps(place))
    assert await driver("web.landmark", text=AWKWARD) == ["1 Quai Est", -33.5]
    assert (service.seen[-1]["method"], service.seen[-1]["query"]) == ("GET", [["key", "k"], ["reference", AWKWARD]])

    service.answer(f"/api/owners/{AWKWARD}/parcels/7", text='{"shelf": "B2"}')
    assert await driver("web.store", text=AWKWARD) == "B2"
    seen = service.seen[-1]
    assert (seen["method"], seen["type"], seen["headers"]["x-api-key"]) == ("PUT", "application/json", "key")
    assert seen["query"] == [["tags", AWKWARD], ["tags", "b"], ["since", "1500"], ["speed", "next-day"], ["id", "8"]]
    assert seen["body"] == '{"id":7,"weight_kg":2.5,"speed":"none"}'

    service.answer("/api/scales", text="2.5")
    service.answer("/api/parcels", text="not JSON")
    assert [await driver("web." + name) for name in ("weigh", "probe", "allowed", "trace")] == [2.5, None, None, None]
    assert [each["method"] for each in service.seen[-4:]] == ["POST", "HEAD", "OPTIONS", "TRACE"]
    with pytest.raises(Refused, match="cannot send the section 'audit'"):
        await driver("web.discard")


def abacus(request):
    if "id" in request:
        amount = request["params"]["amount"]
        return {"result": {"total": amount + 1}} if amount else {"error": {"code": 7, "message": "zero"}}


@pytest.mark.parametrize("transport", ["websocket", "unix", "http"])
async def test_a_generated_client_speaks_json_rpc(driver, service, scripted, tmp_path, transport):
    received, overflow = scripted.received, {"method": "overflowed", "params": {"at": 5}}

    def reply(request):
        received.append(request)
        return json.dumps({"jsonrpc": "2.0", "id": request["id"]} | abacus(request)) if "id" in request else ""

    async def lines(reader, writer):
        writer.write(json.dumps(overflow).encode() + b"\r\n")
        async for line in reader:
            writer.write(reply(json.loads(line)).encode() + b"\n")

    async def posted(request):
        return web.Response(text=reply(await request.json()))

    scripted.replies["add"], service.routes["/rpc"] = abacus, posted
    async with await asyncio.start_unix_server(lines, path := str(tmp_path / "s")):
        await driver(
            "web.connect", url={"websocket": scripted.url, "unix": path, "http": service.url + "/rpc"}[transport]
        )
        assert await asyncio.gather(*(driver("web.add", amount=n) for n in range(1, 21))) == list(range(2, 22))
        with pytest.raises(Refused) as refusal:
            await driver("web.add", amount=0)
        assert refusal.value.code == 7 and received[-1]["params"] == {"amount": 0, "times": 1}
        await driver("web.reset")
        await until(lambda: received[-1] == {"jsonrpc": "2.0", "method": "reset"})
        if transport == "websocket":
            await scripted.notify(**overflow)
        if transport != "http":
            await until(lambda: driver.seen("overflowed", at=5))
            with pytest.raises(Refused, match="speaks only JSON-RPC"):
                await driver("web.probe")


async def test_a_unix_socket_fails_clearly_and_recovers(driver, tmp_path):
    async def lines(reader, writer):
        async for line in reader:
            match (request := json.loads(line))["params"]["amount"]:
                case 1:
                    writer.close()
                case 2:
                    writer.write(bytes(5 << 20))
                case 4:
                    writer.write(json.dumps({"id": request["id"]} | abacus(request)).encode() + b"\n")

    for path, phrase in [("/" + "x" * 107, "to 107 bytes"), (str(tmp_path / "s"), "cannot be reached")]:
        await driver("web.connect", url=path, timeout=2)
        with pytest.raises(Refused, match=phrase):
            await driver("web.add", amount=4)
    async with await asyncio.start_unix_server(lines, path):
        for amount, phrase in [(1, "other side closed it"), (2, "too large"), (3, "did not answer 'add'")]:
            with pytest.raises(Refused, match=phrase):
                await driver("web.add", amount=amount)
        assert await driver("web.add", amount=4) == 5


async def test_peerd_rooms_lists_a_servers_rooms(processes, server, enter, service):
    assert (await processes.run_peerd("rooms", server.url)).passed().out == ""
    sockets = [await enter(server.url, "ana", room) for room in ("lab", "salle é")]
    assert all(socket.joined for socket in sockets)
    for url in (server.url, server.page, server.page + "?room=lab", server.page + "getAllRooms"):
        assert (await processes.run_peerd("rooms", url)).passed().out == "lab\nsalle é\n"
    assert (await processes.run_peerd("rooms", server.url, "--json")).passed().json == {"rooms": ["lab", "salle é"]}

    for arguments, status, phrase in [
        ([], 2, "URL is missing"),
        (["127.0.0.1:8443"], 2, "Write it like wss://"),
        ([server.page + "elsewhere/"], 1, "HTTP 404: 'Nothing is here"),
        ([service.url], 1, "must be an array in the reply to 'getAllRooms'"),
    ]:
        outcome = await processes.run_peerd("rooms", *arguments)
        assert outcome.status == status and phrase in outcome.err, outcome.err
