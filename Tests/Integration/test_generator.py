"""`peerd-gen` as a program, and what it writes under the compiler and the formatter."""

import itertools
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support.marks import assert_in_order
from support.processes import BUILD, ROOT
from support.web_service import WebService

pytestmark = pytest.mark.timeout(600)
PEERD_GEN = BUILD / "peerd-gen"
VERBS = ["procedure", "get", "head", "post", "put", "delete", "patch", "options", "trace"]
SCALARS = ["int32", "int64", "bool", "double", "string", "raw", "rawstr", "date", "isodate", "binary"]
# Swift's keywords, what generated code names itself, and what is no identifier at all.
WORDS = """associatedtype class deinit enum extension fileprivate func import init inout internal let open operator
    private precedencegroup protocol public rethrows static struct subscript typealias var break case catch continue
    default defer do else fallthrough for guard if in repeat return throw switch where while Any as await async false is
    nil self Self super throws true try Type Protocol some any each copy consume borrowing consuming discard isolated
    nonisolated sending unsafe package actor get set _ call call2 transport json fields decoding encoded encode dispatch
    method params result known rawValue allCases hashValue hash description 2fa user_id userId user-id a.b[c]
    $ref""".split()  # noqa: SIM905
HOSTILE = 'a"b\\(c) */ `d`\n}\u2028\x00'


def run(*command, cwd=ROOT, status=0):
    # Compilers must not take the processor from tests that play media meanwhile.
    outcome = subprocess.run(["chrt", "--idle", "0", *map(str, command)], cwd=cwd, capture_output=True, text=True)
    assert outcome.returncode == status, (outcome.stdout + outcome.stderr)[-6000:]
    return outcome


def files_under(folder):
    return {path.relative_to(folder): path.read_text() for path in folder.rglob("*") if path.is_file()}


def test_generated_files_are_not_stale(tmp_path):
    run("scripts/generate", PEERD_GEN, tmp_path)
    folders = {path.parent for path in files_under(tmp_path)}
    assert {Path("Sources/Interfaces/Generated"), Path("docs/reference/interfaces")} <= folders
    for folder in folders:
        assert files_under(ROOT / folder) == files_under(tmp_path / folder), f"{folder} is stale. Run 'make generate'."


def every_combination():
    names = [*WORDS, "", HOSTILE]
    shapes = [*SCALARS, "Tree", "Word", ["rawstr"], [["Tree"]], {"@map": ["date"]}, {}, {"in": "bool"}, [{"a": "raw"}]]
    shapes += [{"self": {"b": "int32"}}, {"a": "int32", "class": {"@type": "Word", "default": "default"}}]
    defaults = [("int64", -(2**63)), ("int32", "7"), ("double", 1e20), ("double", 3), ("bool", 1), ("string", HOSTILE)]
    defaults += [("raw", {"a": [None, 1.5, {}]}), ("rawstr", "[]"), ("date", 1500), ("isodate", "2024-05-17T09:30:00Z")]
    defaults += [("binary", "AP8="), (["Word"], ["self", "nil"]), ({"@map": "bool"}, {}), (["Tree"], []), ("Code", -1)]
    entries = [
        {"enum": "Word", "values": names, "description": HOSTILE},
        {"enum": "Code", "values": {"a": -1}},
        {"struct": "Words", "typedef": dict.fromkeys(names, "string")},
        {"struct": "Shapes", "typedef": {f"f{n}": shape for n, shape in enumerate(shapes)}},
        {"struct": "Defaults", "typedef": {f"f{n}": {"@type": t, "default": v} for n, (t, v) in enumerate(defaults)}},
        {"struct": "Tree", "typedef": {"left": "Tree", "all": ["Tree"], "via": {"leaf": "Leaf"}}},
        {
            "struct": "Leaf",
            "extends": "Tree",
            "typedef": {"left": "Leaf", "json": "raw", "up": {"@type": "Tree", "required": True}},
        },
        *({"struct": name, "typedef": {"a": "date"}} for name in ("String", "Date", "Type", "Error", "3d", "Every")),
        {"post": "words", "endpoint": "${self}/${class}/${self}" + HOSTILE, "request": dict.fromkeys(names, "bool")},
        *({"rpc": name} for name in names if name),
        *({"notification": name} for name in names if name),
    ]
    long = "a_rather_long_name_of_the_kind_that_services_have"
    wordy = {
        long: {"@type": ["Word"], "default": ["self"], "description": long + " and so on" * 20},
        "b": {"c": "bool"},
    }
    entries += [
        {"get": long, "endpoint": f"projects/${{project}}/{long}/${{page}}", "url_params": wordy, "response": [wordy]},
        {"get": long + "_too", "response": {"all": [wordy]}},
        {"rpc": long, "params": wordy, "result": {long: "string"}},
        {"rpc": long + "_too", "result": wordy},
        {"notification": long, "params": wordy},
    ]
    sections = ["endpoint", "url_params", "request", "response", "custom_params"]
    subsets = [subset for size in range(6) for subset in itertools.combinations(sections, size)]
    verbs, any_shape = itertools.cycle(VERBS), itertools.cycle(shapes)
    queries = itertools.cycle([{"a": "int32", "in": ["string"]}, "Tree", {}, "raw", {"@map": "string"}])
    for number, subset in enumerate(subsets):
        values = {"endpoint": "x/${a}", "url_params": next(queries)}
        entries.append({next(verbs): f"m{number % 20}"} | {key: values.get(key, next(any_shape)) for key in subset})
    for number, shape in enumerate(shapes):
        params = [shape] if shape in SCALARS else shape
        entries += [
            {next(verbs): f"h{number}", "request": shape, "response": shape, "extra": shape},
            {"rpc": f"r{number}", "params": params, "result": shape},
            {"notification": f"n{number}", "params": params, "from": ["server", "client"][number % 2]},
        ]
    return entries


@pytest.mark.parametrize("options", [[], ["--category", "Coding", "--access", "internal", "--prefix", "XY"]])
def test_every_combination_compiles_and_is_formatted(tmp_path, options):
    # The options change nothing in a method, so one is enough with them.
    entries = [each for each in every_combination() if not options or each.keys() & {"struct", "enum"}]
    (tmp_path / "Every.json").write_text(json.dumps({"iface": [*entries, {"rpc": "last", "params": "Leaf"}]}))
    written = run(PEERD_GEN, *options, "Every.json", cwd=tmp_path).stdout.splitlines()
    # No C module is on the search path.
    strict = ["-swift-version", "6", "-warnings-as-errors", "-I", BUILD / "Modules"]
    run("swiftc", "-c", "-wmo", "-parse-as-library", "-module-name", "App", *strict, *written, cwd=tmp_path)
    run("swift", "format", "lint", "--strict", "--configuration", ROOT / ".swift-format", *written, cwd=tmp_path)


def test_options_and_their_mistakes(tmp_path):
    shutil.copytree(ROOT / "Tests/Descriptions", tmp_path / "my idl é")
    depot, atlas = "my idl é/Depot.json", "./my idl é/AtlasClient.json"
    listed = run(PEERD_GEN, "--prefix=XY", "-o", "a/b c", "--category", "Wire", depot, atlas, cwd=tmp_path).stdout
    files = {str(path): text for path, text in files_under(tmp_path / "a/b c").items()}
    names = [f"XY{stem}{part}.swift" for stem in ("Geometry", "AtlasClient", "Depot") for part in ("", "+Wire")]
    assert listed.splitlines() == ["a/b c/" + name for name in names] and set(files) == set(names)
    assert "".join(files.values()).count("struct XYPosition:") == 1
    assert "init(decoding" in files["XYDepot+Wire.swift"] and "init(decoding" not in files["XYDepot.swift"]

    (tmp_path / "Depot.swift").write_text("// Mine\n")
    (tmp_path / "Bad.json").write_text('{"iface": [\n  {"get": "a", "response": "Strnig"}]}')
    os.mkfifo(tmp_path / "pipe")
    for arguments, status, phrase in [
        ([], 2, "at least one IDL file"),
        (["--prefx", "A", depot], 2, "Did you mean '--prefix'?"),
        (["--category", "../x", depot], 2, "letters and digits"),
        ([depot, "-o"], 2, "-o needs a value"),
        (["absent.json"], 1, "No such file"),
        (["pipe"], 1, "not an ordinary file"),
        ([depot, "Bad.json"], 1, "Bad.json:2:28: error: There is no type 'Strnig'. Did you mean 'string'?"),
        (["-o", ".", depot], 1, "'./Depot.swift' was not written by peerd-gen"),
        (["-o", "Bad.json/x", depot], 1, "cannot be written (Not a directory)"),
    ]:
        assert phrase in run(PEERD_GEN, *arguments, cwd=tmp_path, status=status).stderr
    assert [path.read_text() for path in tmp_path.glob("*.swift")] == ["// Mine\n"]
    assert not (tmp_path / "gen-swift").exists()


@pytest.fixture
def example(tmp_path):
    """Builds the example against a git repository that holds the working tree as it is now."""
    repository = tmp_path / "peerd"
    for name in ("Sources", "Tests", "Examples"):
        shutil.copytree(ROOT / name, repository / name, ignore=shutil.ignore_patterns(".*", "Package.resolved"))
    shutil.copy(ROOT / "Package.swift", repository)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]
    for step in ("init --initial-branch main", "add .", "commit --message Snapshot"):
        run(*git, *step.split(), cwd=repository)
    built = run("swift", "build", "--disable-dependency-cache", cwd=(folder := repository / "Examples/PublishFile"))
    assert "warning" not in built.stdout + built.stderr
    yield folder
    shutil.rmtree(repository)


@pytest.mark.slow
async def test_the_example_package_publishes_a_file(example, processes, strict_room, media):
    assert len((example / "Sources/main.swift").read_text().splitlines()) < 30
    room, service = await strict_room(), await WebService().start()
    service.answer("/cameras/door/booking", text=json.dumps({"server_url": room.url, "room": "lab"}))
    program = await processes.start(
        example / ".build/debug/PublishFile", service.url, "door", media("second.mp4", seconds=1)
    )
    (await program.finish()).passed()
    await service.stop()
    report = await room.report()
    assert report["faults"] == [] and report["publications"][0]["name"] == "door"
    assert_in_order(report["publications"][0], at_least=28)
