"""`peerd run`, and a client of its control socket."""

import asyncio
import itertools
import json

from support.processes import until


class ControlError(Exception):
    def __init__(self, error):
        super().__init__(error["message"])
        self.code = error["code"]


class Control:
    def __init__(self, reader, writer):
        self.writer, self.events, self._waiting, self._ids = writer, [], {}, itertools.count(1)
        self._reading = asyncio.create_task(self._read(reader))

    async def _read(self, reader):
        while line := await reader.readline():
            message = json.loads(line)
            if "method" in message:
                self.events.append(message)
            else:
                self._waiting.pop(message["id"]).set_result(message)

    async def call(self, method, /, **params):
        number = next(self._ids)
        self._waiting[number] = reply = asyncio.get_running_loop().create_future()
        self.writer.write(
            json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": params}).encode() + b"\n"
        )
        if "error" in (message := await asyncio.wait_for(reply, 20)):
            raise ControlError(message["error"])
        return message["result"]

    def seen(self, method):
        return [event["params"] for event in self.events if event["method"] == method]

    async def jobs(self):
        return {job["id"]: job for job in (await self.call("list"))["jobs"]}

    async def until_state(self, state, *ids, seconds=15):
        async def all_are_there():
            jobs = await self.jobs()
            return all(jobs[each]["state"] == state for each in ids)

        await until(all_are_there, seconds)


async def connect(socket):
    return Control(*await asyncio.open_unix_connection(socket, limit=1 << 24))


async def start_daemon(processes, folder, *options, **settings):
    """The process, with its `socket` and a client as `control`. Starting it again in `folder` is a restart."""
    socket = folder / "c.sock"
    daemon = await processes.peerd("run", "--socket", socket, "--state-dir", folder / "state", *options, **settings)
    await until(lambda: daemon.out or daemon.child.returncode is not None)
    assert daemon.out, daemon.err
    daemon.socket, daemon.control = socket, await connect(socket)
    return daemon
