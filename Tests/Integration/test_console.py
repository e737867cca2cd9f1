"""`peerd console` on a pseudo-terminal, with what it sends read at the server."""

import asyncio
import base64
import json
import os
import re
import signal
import termios
from pathlib import Path
from random import Random

import pytest

from support.processes import PEERD, until
from support.scripted_server import error
from support.terminal import BLUE, BOLD, FAINT, GREEN, RED, WHITE, YELLOW
from support.web_service import WebService

pytest_plugins = ["support.console"]

STUDIO = {
    "iface": [
        {"enum": "Quality", "values": ["low", "lossless", "high"]},
        {"struct": "Track", "typedef": {"name": {"@type": "string", "required": True}, "levels": [["int32"]]}},
        {
            "rpc": "mix",
            "description": "Blends some tracks.",
            "params": {
                "title": {"@type": "string", "required": True, "description": "Shown on the sleeve."},
                "quality": "Quality",
                "tracks": ["Track"],
                "notes": {"@map": "string"},
            },
        },
        {"rpc": "label", "params": {"front": "string", "back": "string", "spine": "string", "copies": "int32"}},
        {"rpc": "logIn", "params": {"user": {"@type": "string", "required": True}, "password": "string"}},
        {"rpc": "cover", "params": {"picture": "binary", "tags": ["string"]}},
        {"rpc": "book", "result": {"id": "string"}},
        {"rpc": "cancel", "params": {"id": "string"}},
        {"rpc": "add", "params": ["int32"]},
        {"notification": "hum", "from": "client", "params": {"pitch": "double"}},
        {"notification": "booked", "params": {"id": "string"}},
    ]
}


@pytest.fixture
def studio(scripted, tmp_path):
    """The arguments that reach the scripted server under the description above."""
    (tmp_path / "Studio.json").write_text(json.dumps(STUDIO))
    return [scripted.url, "--spec", "Studio.json"]


def sent(scripted, method):
    return [each.get("params") for each in scripted.requests(method)]


async def test_a_newcomer_joins_a_room_and_sends_a_message(console, strict_room, enter):
    room = await strict_room()
    ben = await enter(room.url, "ben")
    terminal = await console(room.url, then=r"user\* \(string\):$", columns=110)
    await terminal.enter("ana", then=r"room\*")
    await terminal.enter("lab", then="dataChannels")
    assert "✓ joinRoom" in await terminal.enter("")
    assert "sendMessage" in await terminal.enter("help")
    assert "Your own name." in await terminal.enter("sendMessage", then=r"userMessage\*")
    await terminal.enter("ana", then=r"roomMessage\*")
    await terminal.enter("lab", then=r" message\*")
    await terminal.enter("Hello, it's $5 ✓", then="Send it")
    await terminal.enter("")
    assert (await until(lambda: ben.notified("sendMessage")))[0]["message"] == "Hello, it's $5 ✓"
    await terminal.shows("← sendMessage")
    assert (await room.report())["faults"] == []
    # For docs/reference/console.svg.
    if path := os.environ.get("PEERD_SCREENSHOT"):
        Path(path).write_text(terminal.screen.svg())


async def test_it_goes_on_only_after_the_opening_request_and_remembers_no_secret(console, scripted, studio, tmp_path):
    (tmp_path / "Studio.json").write_text(json.dumps(STUDIO | {"opening": "logIn"}))
    scripted.replies["logIn"] = lambda call: error(104) if call["params"]["user"] == "taken" else {"result": {}}
    terminal = await console(scripted.url + "?token=s3cret", *studio[1:], then=r"user\*")
    await terminal.enter("taken", then="password")
    assert "✗ logIn" in await terminal.enter("s3cret", then=r"user\* \(string\) \[taken\]")
    await terminal.enter("ana", then=r"password \(string\) \[\*\*\*\]")
    await terminal.enter("")
    assert sent(scripted, "logIn")[-1] == {"user": "ana", "password": "s3cret"}
    assert '"password": "***"' in await terminal.enter(":show " + re.findall(r"#(\d+) +→", terminal.raw)[-1])
    assert "s3cret" not in terminal.raw
    for line in [
        "label front=rtsp://cam:s3cret@example.org/",
        ":set apiKey s3cret",
        "logIn password=$1s3cret",
        "label front=kept",
        ":save mine",
    ]:
        assert "s3cret" not in await terminal.enter(line)
    await terminal.enter(":connect")
    assert sent(scripted, "logIn")[1:] == [{"user": "ana", "password": "s3cret"}] * 2
    terminal.type("\x04")
    assert (await terminal.process.finish()).status == 0
    assert termios.tcgetattr(terminal.device)[3] & termios.ECHO
    files = [path for path in tmp_path.glob(".*/**/*") if path.is_file()]
    assert len(files) == 3 and not any("s3cret" in path.read_text() for path in files)

    terminal = await console("--last")
    assert sent(scripted, "logIn")[-1] == {"user": "ana"}
    await terminal.enter("\x1b[A" * 3)
    assert sent(scripted, "label")[-2:] == [{"front": "kept"}] * 2
    await console(*studio, then=r"user\* \(string\) \[ana\]")


async def test_completion(console, scripted, studio, tmp_path):
    (tmp_path / "my art").mkdir()
    (tmp_path / "my art/façade.png").write_bytes(b"\x00\xff")
    terminal = await console(*studio)
    terminal.type("l\t")
    await terminal.shows("label  logIn")
    terminal.type("\x15mi\tti\tA q\tlo\t")
    await terminal.shows("lossless  low")
    assert terminal.line.startswith("peerd> mix title=A quality=lo")
    await terminal.enter("s\ttr\t\tn\tbass")
    await terminal.enter("cov\tp\tmy\t\t")
    assert sent(scripted, "mix") == [{"title": "A", "quality": "lossless", "tracks": [{"name": "bass"}]}]
    assert sent(scripted, "cover") == [{"picture": base64.b64encode(b"\x00\xff").decode()}]
    assert "Shown on the sleeve." in await terminal.enter("he\tmi\tti\t")
    found = await terminal.enter(":me\tSLEEVE")
    assert "Blends some tracks." in found and "label" not in found


async def test_the_form_steps_into_nested_arrays(console, scripted, studio):
    terminal = await console(*studio)
    await terminal.enter("mix", then=r"title\* \(string\):$")
    assert "is required" in await terminal.enter("", then=r"title\*")
    await terminal.enter("Side A", then=r"quality \(enum\)")
    assert "must be one of" in await terminal.enter("best", then="quality")
    steps = [
        ("h\t", r"tracks \(\[Track\]"),
        ("+", "tracks.0 "),
        ("+", r"tracks.0.name\*"),
        ("bass", "tracks.0.levels "),
    ]
    steps += [("+", "levels.0 "), ("1", "levels.0.1 "), ("x", "levels.0.1 "), ("2", "levels.0.2 "), ("", "levels.1 ")]
    steps += [('""', "levels.2 "), ("[3]", "levels.3 "), ("", "tracks.1 "), ("+", "tracks.1.name"), ("007", "levels ")]
    steps += [("", "tracks.2 "), ("", "notes "), ("+", "A name in"), ("by", "notes.by"), ('"me"', "A name in")]
    for keys, prompt in [*steps, ("", "Send it")]:
        await terminal.enter(keys, then=prompt)
    await terminal.enter("y")
    # The form leaves its one-line equal in the history.
    await terminal.enter("\x1b[A")
    tracks = [{"name": "bass", "levels": [[1, 2], [], [3]]}, {"name": "007"}]
    assert (
        sent(scripted, "mix") == [{"title": "Side A", "quality": "high", "tracks": tracks, "notes": {"by": "me"}}] * 2
    )


async def test_a_value_an_empty_one_and_none_differ_on_the_screen_and_the_wire(console, scripted, studio):
    terminal = await console(*studio)
    assert '→ label front="Hi" back=""\n' in await terminal.enter("label front=Hi back=")
    for keys, prompt in [(":form label", "front"), ("Hi", "back"), ('""', "spine")]:
        await terminal.enter(keys, then=prompt)
    summary = await terminal.enter(":done", then="Send it")
    assert summary.splitlines()[:3] == ["  front  = Hi", "  back   = (empty)", "  spine    left out"]
    assert [terminal.style_of(text) for text in ("Hi", "(empty)", "left out")] == [BOLD, 0, FAINT]
    await terminal.enter("")
    await terminal.enter("label copies=")
    await terminal.enter("cover tags= picture=")
    assert sent(scripted, "label") == [{"front": "Hi", "back": ""}] * 2 + [{"copies": None}]
    assert sent(scripted, "cover") == [{"tags": [], "picture": ""}]


async def test_a_wrong_value_goes_out_only_on_purpose(console, scripted, studio):
    terminal = await console(*studio)
    refusals = {
        "label fornt=a": "spelled 'front'",
        "lable": "Did you mean 'label'?",
        "mix quality=low": "'title' is missing",
        "label front=two words": "quotes around a value",
        'label front="open': "not closed",
        "label front=a front=b": "given twice",
        "mix title=a tracks.99999999999.name=b": "The next is 0",
        "cover picture=/": "a folder",
        "label front=$nothing": "no variable 'nothing'",
        "quit": "Did you mean ':quit'?",
        "label copies=many": "'copies' must be a whole number",
    }
    for line, phrase in refusals.items():
        assert phrase in (await terminal.enter(line)).replace("\n", "")
    assert scripted.received == []
    for line in [":force", ":force label front:=5", ":force nonesuch a=1 b='1'", "add 0=4 1=5", "hum pitch=1.5"]:
        await terminal.enter(line)
    for keys, prompt in [(":form mix", "title"), (":omit", "quality"), (":force 7", "tracks"), (":done", "Send it")]:
        await terminal.enter(keys, then=prompt)
    await terminal.enter("")
    wanted = [{"copies": "many"}, {"front": 5}, {"a": 1, "b": "1"}, [4, 5], {"pitch": 1.5}, {"quality": 7}]
    assert [each["params"] for each in scripted.received] == wanted
    assert "id" not in scripted.requests("hum")[0]


async def test_colours_symbols_and_full_json(console, scripted, studio):
    scripted.replies = {"book": {"id": "x" * 300, "more": [1]}, "cancel": lambda _: error(7), "label": lambda _: None}
    terminal = await console(*studio)
    assert re.search(
        r"^\d\d:\d\d:\d\d\.\d{3} #4 +✓ book \(\d+\.\d ms\) id=\"x+… :show 4$", await terminal.enter("book"), re.M
    )
    for line in ["cancel", ":timeout 0.1", "label"]:
        await terminal.enter(line)
    await scripted.sockets[-1].send_json({"id": scripted.received[-1]["id"], "result": 1})
    await scripted.sockets[-1].send_str("<html>")
    await scripted.notify("booked", {})
    await terminal.shows("← booked")
    looks = {"· Connected": WHITE, "→ book": BLUE, "✓ book": GREEN, "✗ cancel": RED, "← booked": YELLOW}
    looks |= {"! 'label' timed out": YELLOW, "! Not JSON-RPC": YELLOW, "✓ label (late)": GREEN}
    assert {text: terminal.style_of(text) for text in looks} == looks
    opened = "".join((await terminal.enter(":show 4")).splitlines()[1:-1])
    assert json.loads(opened) == {"jsonrpc": "2.0", "id": 1, "result": scripted.replies["book"]}

    plain = await console(*studio, NO_COLOR="1")
    assert "✓ book" in await plain.enter("book")
    assert not re.search(r"\x1b\[\d*m", plain.raw)


async def test_a_pipe_gets_no_escapes_and_a_status(processes, scripted, studio, home):
    async def piped(text, *options):
        process = await processes.peerd("console", *studio, *options, stdin=asyncio.subprocess.PIPE, **home)
        process.child.stdin.write(text.encode())
        process.child.stdin.close()
        return await process.finish()

    outcome = await piped("\ufeffnonesuch\r\nbook\r\n")
    assert outcome.status == 1 and "✓ book" in outcome.out and not re.search("[\x1b\r]", outcome.out)
    entry = (await piped('label front="\\u202e"', "--json")).passed().out.splitlines()[1]
    assert json.loads(entry)["message"] == scripted.requests("label")[0]


async def test_notifications_leave_the_typed_line_whole_and_cannot_drive_the_terminal(console, scripted, studio):
    terminal = await console(*studio, columns=70)
    text = "日本語" * 9 + "abcdefghi" * 9
    terminal.type(f"label front={text}" + "\x1b[D" * 20)
    await until(lambda: "".join(terminal.screen.lines).endswith(text) and terminal.screen.column == 65)
    before = terminal.screen.lines
    for _ in range(50):
        await scripted.notify("a\x1b[2J", {"\x9b": "\x1b]0;\x07\r\u202e"})
    await until(lambda: terminal.recent.count("←") == 50 and terminal.screen.lines[-3:] == before[-3:])
    assert terminal.screen.lines[:-53] == before[:-3]
    assert all(re.fullmatch(r"\S+ #\d+ +← a\\u\{1b\}\[2J \\u\{9b\}=.*", line) for line in terminal.screen.lines[-53:-3])
    await terminal.enter("!")
    await terminal.enter(":show 3")
    assert sent(scripted, "label") == [{"front": text[:-20] + "!" + text[-20:]}]
    assert "\u202e" not in terminal.raw and "\x07" not in terminal.raw


async def test_ctrl_c_a_lost_server_and_a_signal(console, scripted, studio):
    scripted.replies["book"] = lambda _: None
    terminal = await console(*studio, "--timeout", "100")
    for line, prompt in [("book", "^$"), ("mix", "title")]:
        await terminal.enter(line, then=prompt)
        await until(lambda: scripted.received)
        terminal.type("\x03")
        await terminal.asks()
    await scripted.sockets[-1].close()
    await terminal.asks("not connected")
    assert "no connection" in await terminal.enter("label")
    await terminal.enter(":connect")
    assert "✓ label" in await terminal.enter("label")
    assert (await terminal.process.stop(signal.SIGTERM)).status == 0
    assert termios.tcgetattr(terminal.device)[3] & termios.ICANON


async def test_a_method_that_is_added_to_a_description_appears(console, scripted, studio, tmp_path):
    terminal = await console(*studio)
    assert "no method 'encore'" in await terminal.enter("encore times=2")
    grown = json.dumps({"iface": [*STUDIO["iface"], {"rpc": "encore", "params": {"times": "int32"}}]})
    (tmp_path / "Studio.json").write_text(grown)
    await terminal.enter(":spec")
    await terminal.enter("enc\t\t2")

    service = await WebService().start()
    service.answer("/v1/Top.json", text='{"iface": [{"import": "../Studio.json"}]}')
    service.answer("/Studio.json", text=grown)
    terminal = await console(scripted.url, "--spec", service.url + "/v1/Top.json")
    await terminal.enter("enc\t\t3")
    await service.stop()
    assert sent(scripted, "encore") == [{"times": 2}, {"times": 3}]


async def test_tree_is_built_in(console, scripted):
    terminal = await console(scripted.url, "--spec", "tree")
    await terminal.enter("createT\ttr\toak")
    assert sent(scripted, "createTree") == [{"treeId": "oak"}]


async def test_a_saved_history_replays_with_the_new_ids(console, processes, scripted, studio, home):
    scripted.replies = {"book": lambda _: {"result": {"id": f"b{len(scripted.received)}"}}, "label": lambda _: error(7)}
    terminal = await console(*studio)
    for line in ["book", "cancel id=b1", "label", "logIn user=ana password=old", "help", ":save visit Books a day"]:
        await terminal.enter(line)
    assert re.search(r"visit +Books a day", await terminal.enter(":modules"))
    assert "File exists" in await terminal.enter(":save visit")
    assert "✓ visit passed" in await terminal.enter(":run vis\tpass\tnew")
    (await processes.run_peerd("console", *studio, "--run", "visit", "password=ci", **home)).passed()
    assert sent(scripted, "cancel") == [{"id": "b1"}, {"id": "b5"}, {"id": "b9"}]
    assert [each["password"] for each in sent(scripted, "logIn")] == ["old", "new", "ci"]
    scripted.replies["label"] = lambda _: error(8)
    outcome = await processes.run_peerd("console", *studio, "--run", "visit", "password=ci", **home)
    assert outcome.status == 1 and "visit.rpc:7: Expected $error.code == 7, and it is 8." in outcome.err


async def test_a_module_of_ones_own(processes, server, enter, home, tmp_path):
    ben = await enter(server.url, "ben")
    steps = """\ufeff# Greets whoever is there.
        :input word default=Hi
        joinRoom user=bot room=lab
        :finally sendMessage userMessage=bot roomMessage=lab message=Bye
        :expect $result.value.count == 1
        :set other $result.value.0.id
        sendMessage userMessage=bot roomMessage=lab message="$word, ${other}!"
        :wait sendMessage user=bot
        :expect $event.message contains Hi
        :timeout 0.2
        """

    async def run(text, *values):
        (tmp_path / "my test.rpc").write_bytes(text.replace("\n", "\r\n").encode())
        return await processes.run_peerd("console", server.url, "--run", "my test.rpc", *values, **home)

    async def heard():
        await until(lambda: ben.notified("participantLeft"))
        said = [each["message"] for each in ben.notified("sendMessage")]
        ben.received.clear()
        return said

    (await run(steps)).passed()
    assert await heard() == ["Hi, ben!", "Bye"]
    failed = await run(steps, "word=Oh no")
    assert failed.status == 1 and "my test.rpc:9: Expected" in failed.err
    assert await heard() == ["Oh no, ben!", "Bye"]
    faults = {
        steps + ":wait sendMessage user=bot": "rpc:11: No 'sendMessage' with those values came",
        steps + ":expcet 1 == 1": "rpc:11: There is no command ':expcet'",
        "leaveRoom": "wants 'joinRoom' first",
        ':run "my test.rpc"': "Remove the loop",
        "# Nothing": "has no steps",
    }
    for text, phrase in faults.items():
        outcome = await run(text)
        assert outcome.status == 1 and phrase in outcome.err


async def test_a_bad_start_says_what_to_do(processes, scripted, home):
    cases = [
        ([], 1, "absent.sock' cannot be reached"),
        (["--last"], 1, "No connection is remembered"),
        (["ftp://127.0.0.1:1/"], 2, "Write it like wss://"),
        (["http://127.0.0.1:1/"], 1, "127.0.0.1:1"),
        ([scripted.url, "--last"], 2, "do not go together"),
        ([scripted.url, "--timeout", "nan"], 2, "Give seconds"),
        ([scripted.url, "--spec", "rooms"], 1, "Give a file, a URL, or one of"),
        ([scripted.url, "usr=ana"], 1, "Did you mean 'user'?"),
    ]
    for arguments, status, phrase in cases:
        outcome = await processes.run_peerd("console", *arguments, **home)
        assert (outcome.status, phrase in outcome.err) == (status, True), outcome.err


async def test_any_text_reaches_the_wire_as_typed_and_no_line_ends_the_console(processes, scripted, studio, home):
    random = Random(8)
    pieces = [*"\"'\\$={}[]:.,#@ -", "é", "\u0301", "😀", "0", "1e999", "9" * 20, "\\u", "ud83d", "null", "://", "?"]
    pieces += ["${", "$result", ":=", "tracks", "levels", "notes", "password", "id", " title="]
    texts = ["".join(random.choices(pieces, k=random.randint(1, 9))) for _ in range(600)]
    starts = [
        "mix ",
        "mix tracks.",
        "add ",
        ":force x ",
        ":set a ",
        ":expect 1 == ",
        ":echo ",
        "help mix ",
        ":show ",
        "",
    ]
    lines = ["label front=" + json.dumps(text).replace("$", "\\$") for text in texts[:100]]
    lines += [random.choice(starts) + text for text in texts[100:]] + [":save all", "book"]
    (home["cwd"] / "lines").write_text("\n".join(lines))
    with open(home["cwd"] / "lines") as typed:
        await processes.run_peerd("console", *studio, stdin=typed, **home)
    assert [each["front"] for each in sent(scripted, "label")] == texts[:100]
    assert scripted.received[-1]["method"] == "book"


async def test_a_socket_with_no_description_that_floods_and_then_sends_too_much(console, tmp_path):
    async def serve(reader, writer):
        writer.write(json.dumps({"id": json.loads(await reader.readline())["id"]} | error(-32601)).encode() + b"\n")
        call = json.loads(await reader.readline())
        writer.write(b'{"method": "tick"}\r\n' * 1500 + json.dumps({"id": call["id"], "result": call}).encode() + b"\n")
        await reader.readline()
        writer.write(b"x" * (5 << 20))

    async with await asyncio.start_unix_server(serve, tmp_path / "own.sock"):
        terminal = await console("./own.sock", TERM="dumb")
        assert "nothing is checked" in terminal.raw
        shown = await terminal.enter("anything a.0=1")
        assert shown.count("← tick") == 1500 and 'params={"a":[1]}' in shown
        assert "no such entry" in await terminal.enter(":show 5")
        assert "too large" in await terminal.enter("more")
        assert "\x1b" not in terminal.raw


async def test_ctrl_z_hands_the_terminal_to_the_shell_and_keeps_the_line(console, scripted, studio):
    terminal = await console(then="shell>$", command=["sh", "-i"], PS1="shell>")
    await terminal.enter(" ".join([str(PEERD), "console", *studio]))
    terminal.type("label fr")
    await terminal.asks("label fr$")
    terminal.type("\x1a")
    await terminal.asks("shell>$")
    assert termios.tcgetattr(terminal.device)[3] & termios.ECHO
    await terminal.enter("fg", then="label fr$")
    await terminal.enter("\tback")
    assert sent(scripted, "label") == [{"front": "back"}]
