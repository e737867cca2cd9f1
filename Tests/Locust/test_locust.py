"""Examples/locustfile.py, with a master and two workers on loopback."""

import csv
import os
from types import SimpleNamespace

import pytest

from support import whip
from support.processes import PEERD, ROOT, Processes, free_port

LOCUST = (ROOT / ".build/locust/bin/locust", "-f", ROOT / "Examples/locustfile.py")


@pytest.fixture
async def processes():
    assert os.environ.get("PEERD_ISOLATED"), "run it with 'make test-locust'"
    yield (started := Processes())
    await started.end_all()


@pytest.fixture
def swarm(processes, tmp_path_factory):
    async def swarm(url, load, seconds):
        port, folder, scratch = free_port(), tmp_path_factory.mktemp("csv"), tmp_path_factory.mktemp("t")
        role = ("--master", "--master-bind-host", "127.0.0.1", "--master-bind-port", port, "--expect-workers", 2)
        plan = ("--headless", "--users", 6, "--spawn-rate", 6, "--run-time", seconds, "--watch", 3, "--max-loss", 10)
        master = await processes.start(*LOCUST, *role, *plan, "--host", url, "--load", load, "--csv", folder / "run")
        environment = os.environ | {"PEERD": str(PEERD), "TMPDIR": str(scratch)}
        workers = [await processes.start(*LOCUST, "--worker", "--master-port", port, env=environment) for _ in "12"]
        outcome = await master.finish()
        for worker in workers:
            assert "Traceback" not in (await worker.finish()).err
        assert list(scratch.iterdir()) == [], "a daemon was left"

        def rows(name):
            return list(csv.DictReader((folder / f"run_{name}.csv").read_text().splitlines()))

        stats = {row["Name"]: row for row in rows("stats")}
        return SimpleNamespace(outcome=outcome, stats=stats, failures=rows("failures"))

    return swarm


async def test_two_workers_load_mediamtx(swarm, processes, tmp_path):
    server = await whip.start_mediamtx(processes, tmp_path)
    run = await swarm(server.url + "/cam{worker}/whip", "size=320x240 fps=15 verify=100%", seconds=14)

    # On a busy machine, the generator may rightly blame itself.
    assert [row for row in run.failures if row["Name"] != "generator"] == []
    for name in ("join", "firstFrame", "delay", "longestGap", "watch"):
        assert int(run.stats[name]["Request Count"]) >= 12 and float(run.stats[name]["Min Response Time"]) > 0
    for path in ("cam0", "cam1"):
        assert server.out.count(f"is publishing to path '{path}'") == 1
        assert server.out.count(f"is reading from path '{path}'") >= 6
    assert run.outcome.err.count(" generator ") + run.outcome.out.count(" generator ") >= 1


async def test_a_server_that_is_not_there_fails_the_run(swarm):
    run = await swarm(f"ws://127.0.0.1:{free_port()}/room", "size=160x120", seconds=6)
    assert run.outcome.status == 1
    assert [row["Occurrences"] for row in run.failures if "cannot be reached" in row["Error"]] == ["2"]
