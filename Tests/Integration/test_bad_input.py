"""Each mistake gets one line with the cause and the fix, and a non-zero exit."""

import re
import ssl
import subprocess

import pytest

from support.processes import free_port, until
from support.scripted_server import ScriptedServer


def assert_refused(outcome, status, *phrases):
    assert outcome.status == status, outcome.err
    (line,) = outcome.err.splitlines()
    assert line.startswith("peerd: ") and all(phrase in line for phrase in phrases), line


@pytest.mark.parametrize(
    ("arguments", "phrases"),
    [
        ("pubish test", ["no command 'pubish'", "'publish'"]),
        ("publish test --lop", ["no option '--lop'", "'--loop'"]),
        ("publish", ["A source", "is missing"]),
        ("publish test --room", ["--room needs a value"]),
        ("publish test --room a --room b", ["given twice"]),
        ("publish test --duration soon", ["--duration cannot be 'soon'", "seconds"]),
        ("publish test --duration nan", ["--duration cannot be 'nan'"]),
        ("publish test --size 640", ["640x480"]),
        ("publish test --to example.org/room", ["not a URL", "wss://"]),
        ("publish test --to ftp://me:secret@host/", ["'ftp://host/' is not a URL"]),
        ("publish test --to ws://127.0.0.1/room --listen 9000", ["--to and --listen"]),
        ("serve --listen nowhere", ["not an address", "127.0.0.1:8443"]),
        ("publish test --ice-server turn:me:secret@", ["--ice-server cannot be"]),
        ("publish test --relay-only", ["A TURN --ice-server"]),
        ("serve --ports 9-1", ["50000-50100"]),
        ("loopback --delay 50", ["a time with its unit"]),
        ("record --from ws://127.0.0.1/room", ["--out FOLDER is missing"]),
        ("serve now", ["'now' is not expected"]),
    ],
)
async def test_wrong_usage(processes, arguments, phrases):
    assert_refused(await processes.run_peerd(*arguments.split()), 2, *phrases)


async def test_help_lists_options_and_examples(processes):
    assert "loopback" in (await processes.run_peerd("--help")).passed().out
    text = (await processes.run_peerd("publish", "--help")).passed().out
    assert "Main options:\n  --to URL" in text and "Network:" in text and "Examples:" in text
    assert max(map(len, text.splitlines())) <= 80


@pytest.mark.parametrize(
    ("slip", "hint"),
    [
        ("reload", "'peerd ctl reload'"),
        ("-v", "'peerd --version'"),
        ("publish test -v", "'--verbose'"),
        ("--json status", "peerd COMMAND --json"),
        ("run site.yaml", "peerd run --config site.yaml"),
    ],
)
async def test_a_hint_fits_the_slip(processes, slip, hint):
    outcome = await processes.run_peerd(*slip.split())
    assert outcome.status == 2 and hint in outcome.err


async def test_ctl_lists_its_methods_and_says_when_there_is_nothing_to_reload(processes, daemon):
    assert "\n  reload " in (await processes.run_peerd("ctl")).passed().out
    outcome = await processes.run_peerd("ctl", "reload", "--socket", daemon.socket)
    assert "no config file" in outcome.passed().out


async def test_config_check_shows_a_turn_server_without_its_login(processes, tmp_path):
    job = "{source: test, to: 'ws://example.org/room', ice-server: 'turn:ana:s3cret@example.org?transport=tcp'}"
    (tmp_path / "a.yaml").write_text(f"publish:\n  door: {job}\n")
    shown = (await processes.run_peerd("config", "check", tmp_path / "a.yaml", "--json")).passed().out
    assert "turn:example.org:3478?transport=tcp" in shown and "s3cret" not in shown


async def test_bad_files(processes, tmp_path, clip):
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "cut.mp4").write_bytes(clip.read_bytes()[:20000])
    (tmp_path / "words.srt").write_text("1\n00:00:00,000 --> 00:00:01,000\nhello\n")
    for name, phrases in {
        "absent\n.mp4": ["absent\\n.mp4", "No such file", "Check the path"],
        "empty.mp4": ["it is empty"],
        "cut.mp4": ["not media that FFmpeg can read", "Check that it is whole"],
        "words.srt": ["no audio or video"],
        ".": ["is a folder"],
    }.items():
        assert_refused(await processes.run_peerd("publish", clip, name, cwd=tmp_path), 1, *phrases)


async def test_bad_servers(processes, server, enter):
    await enter(server.url, "cam", "lobby")
    for url, phrases in {
        f"ws://127.0.0.1:{free_port()}/room": ["Connection refused", "server is running"],
        server.url + "s": ["HTTP 404", "Check the path"],
        server.url.replace("ws:", "wss:"): ["did not answer in 5 s", "use ws://"],
        server.url: ["'cam' is taken", "--user"],
    }.items():
        outcome = await processes.run_peerd("publish", "test", "--user", "cam", "--to", url)
        assert_refused(outcome, 1, *phrases)
    assert_refused(
        await processes.run_peerd("serve", "--listen", server.url.split("/")[2]), 1, "already in use", "--listen"
    )


async def test_a_malformed_answer(processes, scripted):
    scripted.replies = {
        "joinRoom": {"value": [], "sessionId": "S"},
        "publishVideo": {"sdpAnswer": "v=0\r\nm=audio\r\n"},
    }
    assert_refused(
        await processes.run_peerd("publish", "test", "--to", scripted.url), 1, "Line 2 of the SDP is malformed"
    )
    assert scripted.requests("leaveRoom")


async def test_a_wrong_fingerprint(processes, strict_room):
    room = await strict_room("--forge-fingerprint")
    assert_refused(await processes.run_peerd("publish", "test", "--to", room.url), 1, "does not match the fingerprint")
    assert (await room.report())["publications"][0]["frames"] == 0


async def test_a_closed_room_is_reported(processes, server):
    publisher = await processes.peerd("publish", "test", "--to", server.url)
    await until(lambda: "Publishing" in publisher.err)
    (await server.stop()).passed()
    await until(lambda: "Trying again. The server closed the room 'lobby'" in publisher.err)


@pytest.mark.real_time
async def test_a_self_signed_server_needs_a_ca_file_or_insecure(processes, strict_room, tmp_path):
    def certificate(name):
        command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
        subprocess.run(
            [*command.split(), "-keyout", f"{name}.key", "-out", f"{name}.pem"],
            cwd=tmp_path,
            check=True,
            capture_output=True,
        )

    for name in ("own", "other"):
        certificate(name)
    room = await strict_room("--tls", tmp_path / "own.pem", tmp_path / "own.key")

    async def publish(*options):
        url = room.url.replace("ws:", "wss:")
        return await processes.run_peerd("publish", "test", "--duration", "0.5", "--to", url, *options, cwd=tmp_path)

    assert_refused(await publish(), 1, "self-signed", "--ca-file", "--insecure")
    assert_refused(await publish("--ca-file", "other.pem"), 1, "unknown authority")
    assert_refused(await publish("--ca-file", "absent.pem"), 1, "'absent.pem' cannot be used")
    assert_refused(await publish("--ca-file", "own.key"), 1, "'own.key' cannot be used", "Name a PEM certificate")
    for options in (["--ca-file", "own.pem"], ["--insecure"]):
        (await publish(*options)).passed()
    assert [each["frames"] > 10 for each in (await room.report())["publications"]] == [True, True]


async def test_a_certificate_for_another_host_is_refused(processes, tmp_path):
    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=elsewhere -keyout key -out cert"
    subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "cert", tmp_path / "key")
    secure = await ScriptedServer().start(tls)
    url = re.sub("^ws", "wss", secure.url)
    assert_refused(
        await processes.run_peerd("publish", "test", "--to", url, "--ca-file", tmp_path / "cert"), 1, "for another host"
    )
    await secure.stop()
