"""The JSON-RPC client against aiohttp."""

import asyncio
import contextlib

import pytest

from support.driver import Refused
from support.processes import memory_kib, until
from support.scripted_server import error


async def test_named_and_positional_parameters_and_errors(driver, scripted):
    scripted.replies = {"echo": lambda request: {"result": request["params"]}, "fail": lambda _: error(42, "no\nway")}
    await driver("rpc.new", url=scripted.url)
    for params in ({"name": 'é"\n\U0001f3a5', "size": 2.5, "long": "x" * 70000}, [1, None, True]):
        assert await driver("rpc.request", method="echo", params=params) == params
    with pytest.raises(Refused, match=r"no\\nway") as refusal:
        await driver("rpc.request", method="fail")
    assert refusal.value.code == 42


async def test_notifications_and_requests_go_both_ways(driver, scripted):
    await driver("rpc.new", url=scripted.url)
    await driver("rpc.notify", method="hello", params=[1])
    assert await until(lambda: scripted.received) == [{"jsonrpc": "2.0", "method": "hello", "params": [1]}]

    for junk in ("not json", "[]", '{"id": 999, "result": 1}'):
        await scripted.sockets[0].send_str(junk)
    await scripted.notify("news", {"a": 1})
    await until(lambda: driver.seen("notification", method="news", params={"a": 1}))
    for number, method in (("x", "echo"), (7, "unknown")):
        await scripted.sockets[0].send_json({"jsonrpc": "2.0", "id": number, "method": method, "params": [5]})
    await until(lambda: len(scripted.received) == 3)
    assert scripted.received[1] == {"jsonrpc": "2.0", "id": "x", "result": [5]}
    assert (scripted.received[2]["id"], scripted.received[2]["error"]["code"]) == (7, -32601)


async def test_a_request_that_times_out_is_sent_once_more(driver, scripted):
    scripted.replies = {
        "never": lambda _: None,
        "second": lambda _: len(scripted.requests("second")) == 2 and {"result": "ok"},
    }
    await driver("rpc.new", url=scripted.url, timeout=0.5)
    assert await driver("rpc.request", method="second") == "ok"
    with pytest.raises(Refused, match="did not answer 'never' in 0.5 s"):
        await driver("rpc.request", method="never")
    first, second = scripted.requests("never")
    assert first == second


async def test_connecting_on_creation_is_an_option(driver, scripted):
    await driver("rpc.new", client="later", url=scripted.url, connect=False)
    with pytest.raises(Refused, match="Connect first"):
        await driver("rpc.request", client="later", method="m")
    assert not scripted.sockets
    await driver("rpc.connect", client="later")
    await driver("rpc.new", client="now", url=scripted.url)
    await until(lambda: len(scripted.sockets) == 2)


async def test_a_lost_socket_fails_waiting_requests(driver, scripted):
    scripted.replies = {"never": lambda _: None}
    await driver("rpc.new", url=scripted.url)
    waiting = asyncio.create_task(driver("rpc.request", method="never"))
    await until(lambda: scripted.received)
    await scripted.sockets[0].close(code=1001)
    with pytest.raises(Refused, match="closed it with code 1001"):
        await waiting
    await until(lambda: driver.seen("disconnected"))


async def test_endless_fragments_end_the_connection_and_not_the_memory(driver, scripted):
    await driver("rpc.new", url=scripted.url)
    await driver("rpc.request", method="m")
    before, writer = memory_kib(driver.pid, "VmHWM"), scripted.sockets[0]._writer
    with contextlib.suppress(ConnectionError):
        for index in range(3000):
            if not writer.transport.is_closing():
                writer.transport.write(bytes([index == 0, 126, 0x80, 0]) + b"a" * 0x8000)
                await asyncio.sleep(0)
    assert "too large" in (await until(lambda: driver.seen("disconnected")))[0]["reason"]
    assert memory_kib(driver.pid, "VmHWM") < before + 16 * 1024


async def test_urls_codables_the_log_and_a_server_that_is_let_go(driver):
    seen = await driver("tour")
    assert (seen["server"], seen["pong"], seen["connections"]) == ("peerd", "pong", [False, True])
    assert "Anyone who can reach" in seen["warnings"][0]
