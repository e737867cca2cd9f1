"""WebRTC subscribers as Locust users. Each worker starts one peerd daemon, which carries all of its media.

    locust -f Examples/locustfile.py --host ws://127.0.0.1:8443/room --load 'publishers=1 room=lab-{worker}'

A user joins, watches, leaves and reports, again and again. $PEERD names the program, if it is not on the PATH.
"""

import argparse
import json
import logging
import os
import shlex
import socket
import subprocess
import tempfile
from typing import Any, ClassVar

import gevent
from gevent.lock import Semaphore
from locust import User, events, task
from locust.env import Environment
from locust.exception import StopUser
from locust.runners import MasterRunner

JSON = dict[str, Any]


class PeerdError(Exception):
    pass


class Daemon:
    """`peerd run`, and its control socket."""

    def __init__(self) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="peerd-")
        path = f"{self._folder.name}/control.sock"
        command = [os.environ.get("PEERD", "peerd"), "run", "--socket", path, "--state-dir", self._folder.name]
        # In a session of its own, so that Ctrl-C reaches only Locust, which then asks for the report.
        self._process = subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True)
        if not (self._process.stdout and self._process.stdout.readline()):
            raise PeerdError("peerd did not start. See its message above.")
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.connect(path)
        self._replies = self._socket.makefile("rb")
        self._turn = Semaphore()

    def call(self, method: str, params: JSON | None = None) -> Any:
        """Runs in a greenlet of its own, so that a user who is stopped leaves no reply unread."""
        reply: JSON = gevent.spawn(self._exchange, method, params or {}).get()
        if "error" in reply:
            raise PeerdError(reply["error"]["message"])
        return reply["result"]

    def close(self) -> None:
        self._process.terminate()
        self._process.wait()
        self._socket.close()
        self._folder.cleanup()

    def _exchange(self, method: str, params: JSON) -> JSON:
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        with self._turn:
            self._socket.sendall(json.dumps(request).encode() + b"\n")
            line = self._replies.readline()
        return json.loads(line) if line else {"error": {"message": "peerd has ended. See its log."}}


def report(name: str, milliseconds: float | None, failure: str | None = None) -> None:
    if milliseconds is not None or failure:
        error = PeerdError(failure) if failure else None
        events.request.fire(
            request_type="WebRTC", name=name, response_time=milliseconds or 0, response_length=0, exception=error
        )


class Subscriber(User):
    daemon: ClassVar[Daemon | None] = None

    @task
    def watch(self) -> None:
        if not (daemon := self.daemon):
            raise StopUser
        options = self.environment.parsed_options
        try:
            subscriber = daemon.call("load.join")
            try:
                gevent.sleep(options.watch)
            finally:
                result = daemon.call("load.leave", subscriber)
        except (PeerdError, OSError) as error:
            report("generator", None, str(error))
            raise StopUser from error
        for name in ("join", "firstFrame", "delay", "longestGap"):
            report(name, result[name])
        report("watch", options.watch * 1000, self.complaint(result, options.max_loss))

    @staticmethod
    def complaint(result: JSON, max_loss: float) -> str | None:
        if failure := result["failure"]:
            return f"{failure['stage']}: {failure['reason']}"
        if result["firstFrame"] is None:
            return "firstFrame: No frame came while it watched."
        return f"loss: Over {max_loss}% of the frames were lost." if result["loss"] > max_loss else None


@events.init_command_line_parser.add_listener
def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--load", default="", help="Params of load.start, as NAME=VALUE. {worker} is the worker's index"
    )
    parser.add_argument("--watch", type=float, default=10.0, help="Seconds that a user watches each time")
    parser.add_argument("--max-loss", type=float, default=1.0, help="Percent of frames that a user may lose")


@events.test_start.add_listener
def start(environment: Environment, **_: Any) -> None:
    if isinstance(environment.runner, MasterRunner) or not (options := environment.parsed_options):
        return
    worker = str(getattr(environment.runner, "worker_index", 0))
    try:
        pairs = (each.partition("=") for each in [f"to={environment.host}", *shlex.split(options.load)])
        params = {name: value.replace("{worker}", worker) if equals else True for name, equals, value in pairs}
        daemon = Daemon()
        try:
            daemon.call("load.start", params)
        except BaseException:
            daemon.close()
            raise
        Subscriber.daemon = daemon
    except (PeerdError, OSError, ValueError) as error:
        logging.error("The load could not start. %s", error)
        report("generator", None, str(error))


@events.test_stop.add_listener
def stop(**_: Any) -> None:
    daemon, Subscriber.daemon = Subscriber.daemon, None
    if not daemon:
        return
    try:
        result = daemon.call("load.stop")
        lag = result["loopLag"] or {}
        report("generator", lag.get("p99"), " ".join(result["generator"]["limits"]))
    finally:
        daemon.close()
