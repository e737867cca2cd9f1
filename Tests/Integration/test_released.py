"""Programs and files of a released peerd go on working. See Tests/Released."""

import asyncio
import json
import os
import re
import shutil

import pytest

from support.daemon import ControlError, start_daemon
from support.processes import BUILD, ROOT, free_port, until

ROOM = "ws://127.0.0.1:8452/room"
SMALL = "--size 160x120 --fps 15 --duration 2"


@pytest.fixture
def old(tmp_path):
    """A copy of the released files, whose paths lead into it."""
    folder = shutil.copytree(ROOT / "Tests/Released/files", tmp_path / "old")
    saved = folder / "state/jobs.json"
    saved.write_text(saved.read_text().replace("/tmp/peerd-compat", str(folder / "state")))
    return folder


def members(value, path=""):
    """The path of every member, at any depth."""
    if isinstance(value, dict):
        return {found for key, inner in value.items() for found in {f"{path}.{key}"} | members(inner, f"{path}.{key}")}
    return {found for inner in value for found in members(inner, path)} if isinstance(value, list) else set()


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


async def test_the_released_program_passes(processes):
    assert " 0 failed" in (await (await processes.start(BUILD / "ReleasedProgram")).finish(100)).passed().out


async def test_every_command_keeps_its_flags(processes, old):
    for command, *flags in map(str.split, (old / "flags.txt").read_text().splitlines()):
        text = (await processes.run_peerd(command, "--help")).passed().out
        assert set(flags) <= set(re.findall(r"^\s+(--[\w.-]+)", text, re.MULTILINE)), command


async def test_the_control_api_keeps_its_description(daemon, old):
    def facts(description):
        """Each field and value, with all that is said of it except in words, under the name of its entry."""
        for entry in description["iface"]:
            name = next(iter(entry.items()))
            for path, value in leaves(entry):
                if path[-1] != "description":
                    yield name, path, value

    def leaves(value, path=()):
        if isinstance(value, dict):
            return [leaf for key, inner in value.items() for leaf in leaves(inner, (*path, key))]
        if isinstance(value, list):
            return [leaf for inner in value for leaf in leaves(inner, (*path, "[]"))]
        is_explanation = path[0] == "values" and isinstance(value, str) and path[-1] != "[]"
        return [(path, None if is_explanation else value)]

    then = set(facts(json.loads((old / "control/describe.json").read_text())))
    now = set(facts(await daemon.control.call("describe")))
    assert len(then) > 300 and then - now == set()


async def test_released_control_calls_get_the_members_that_they_got(processes, old, tmp_path, http):
    port = free_port()
    options = "--allow-scheme", "ws", "--metrics", f"127.0.0.1:{port}"
    control = (await start_daemon(processes, tmp_path, *options, cwd=old / "state")).control

    async def lacks(request, reply):
        try:
            result = await control.call(request["method"], **request.get("params", {}))
        except ControlError as error:
            return set() if error.code == reply.get("error", {}).get("code") else {str(error)}
        return members(reply["result"]) - members(result) if "result" in reply else {"an error"}

    for call in json_lines((old / "control/calls.jsonl").read_text()):
        # Figures and rosters take a moment to fill.
        if call["request"]["method"] in ("stats", "snapshot", "room.participants"):

            async def is_complete(call=call):
                return not await lacks(**call)

            await until(is_complete, step=0.2)
        else:
            await asyncio.sleep(1.5 if call["request"]["method"] == "load.leave" else 0)
            assert await lacks(**call) == set(), call["request"]

    def series(text):
        return set(re.findall(r"^# TYPE (.*)", text, re.MULTILINE))

    metrics = await (await http.get(f"http://127.0.0.1:{port}/metrics")).text()
    assert series((old / "control/metrics.txt").read_text()) <= series(metrics)


@pytest.mark.real_time
async def test_stored_files_open_and_commands_print_what_they_printed(processes, old):
    control = (await start_daemon(processes, old)).control
    await control.until_state("live", "job-1", "job-2", "job-3")
    assert len(await control.jobs()) == 4
    environment = os.environ | {"PEERD_COMPAT_SECRET": "sesame", "HOME": str(old)}
    for name, command in {
        "config-check": "config check config/every-setting.yaml",
        "publish": f"publish test --to {ROOM} --user cam {SMALL}",
        "probe": "probe state/clip.webm",
        "loopback": f"loopback {SMALL}",
        "doctor": f"doctor {ROOM}",
        "rooms": f"rooms {ROOM}",
        "load": f"load state/clip.webm --to {ROOM} --room crowd --subscribers 2 --duration 2 --assert join.p95<5s",
        "status": "status --socket c.sock",
        "ctl-list": "ctl list --socket c.sock",
        "ctl-stats": "ctl stats id=job-3 --socket c.sock",
        "record-keep": f"record --from {ROOM} --room lab --only door --out recording --duration 1 --keep 1",
        "console": f"console {ROOM} --run console/every-line.rpc",
    }.items():
        outcome = (await processes.run_peerd(*command.split(), "--json", cwd=old, env=environment)).passed()
        assert members(json_lines((old / f"json/{name}.jsonl").read_text())) - members(json_lines(outcome.out)) == set()
    assert not list(old.glob("recording/ana-*")), "--keep did not know the old manifest"
    (await processes.run_peerd("console", ROOM, "--run", "console/saved.rpc", cwd=old, env=environment)).passed()


async def test_released_descriptions_still_generate(processes, old):
    files = sorted(old.glob("interfaces/*.json"))
    (await (await processes.start(BUILD / "peerd-gen", "-o", old / "generated", *files)).finish()).passed()
    assert {path.stem for path in old.glob("generated/*.swift")} == {path.stem for path in files}
