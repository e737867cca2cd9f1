"""peerd's WHIP and WHEP clients, at servers that are awkward within the rules, or outside them."""

import asyncio
import ssl

from support import whip
from support.processes import until

pytest_plugins = ["support.web_service"]

LINKS = (
    '<stun:10.77.0.1:9>; rel="ice-server", '
    '<turn:10.77.0.1:9?transport=udp>; rel="ice-server"; username="a,b"; credential="c;d"'
)


def requests(service, name):
    return [
        (each["method"], "/".join(each["segments"][1:]), each["headers"].get("authorization"))
        for each in service.seen
        if each["segments"][0] == name
    ]


async def test_redirects_locations_and_where_the_token_goes(processes, services, aiortc, media):
    home, other = await services(), await services()
    peers = {name: aiortc() for name in ("relative", "nowhere", "elsewhere", "moved")}
    home.redirect("/relative/whip", 307, "node/whip")
    headers = {"Location": "../s/1", "ETag": '"one"', "Link": LINKS}
    whip.answer_with(home, "/relative/node/whip", peers["relative"], headers)
    home.answer("/relative/s/1", status=405)
    whip.answer_with(home, "/nowhere/whip", peers["nowhere"])
    whip.answer_with(home, "/elsewhere/whip", peers["elsewhere"], {"Location": other.url + "/elsewhere/s"})
    home.redirect("/moved/whip", 302, other.url + "/moved/whip")
    whip.answer_with(other, "/moved/whip", peers["moved"], {"Location": "s"})

    destinations = [f"--to={home.url}/{name}/whip" for name in peers]
    publisher = await processes.peerd("publish", whip.light_clip(media), *destinations, "--token=s3cret", "--verbose")
    for peer in peers.values():
        await whip.assert_plays(peer, frames=12)
    await until(lambda: sum(each["method"] == "PATCH" for each in home.seen + other.seen) == 3)
    outcome = (await publisher.stop()).passed()

    token = "Bearer s3cret"
    post, session = ("POST", "whip", token), [("PATCH", "s", None), ("DELETE", "s", None)]
    assert requests(home, "relative") == [
        post,
        ("POST", "node/whip", token),
        ("PATCH", "s/1", token),
        ("DELETE", "s/1", token),
    ]
    assert requests(home, "nowhere") == requests(home, "elsewhere") == requests(home, "moved") == [post]
    assert requests(other, "elsewhere") == session
    assert requests(other, "moved") == [("POST", "whip", None), *session]
    assert [each["headers"]["if-match"] for each in home.seen if each["method"] == "PATCH"] == ['"one"']
    assert home.seen[0]["type"] == "application/sdp" and "a=sendonly" in home.seen[0]["body"]
    assert "a=candidate:" in home.seen[0]["body"] and "s3cret" not in outcome.err


async def test_the_token_follows_to_a_named_host_and_to_no_other(processes, services, aiortc, media):
    home, region = await services(), await services()
    by_name = region.url.replace("127.0.0.1", "localhost")
    home.redirect("/named/whip", 307, by_name + "/named/whip")
    whip.answer_with(region, "/named/whip", peer := aiortc(), {"Location": "s"})
    home.redirect("/unnamed/whip", 307, region.url + "/unnamed/whip")
    region.answer("/unnamed/whip", status=401)
    publish = ["publish", whip.light_clip(media), "--token=s3cret", "--token-host=*.example.org", "--token-host"]

    publisher = await processes.peerd(*publish, "localhost", "--to", home.url + "/named/whip")
    await whip.assert_plays(peer, frames=12)
    (await publisher.stop()).passed()
    seen = {(method, token) for method, _, token in requests(region, "named")}
    assert seen == {(method, "Bearer s3cret") for method in ("POST", "PATCH", "DELETE")}

    refused = await processes.run_peerd(*publish, "localhost", "--to", home.url + "/unnamed/whip")
    assert refused.status == 1 and "add --token-host 127.0.0.1" in refused.err and "s3cret" not in refused.err
    assert requests(region, "unnamed") == [("POST", "whip", None)]
    misspelt = await processes.run_peerd(*publish, "https://example.org", "--to", home.url + "/named/whip")
    assert misspelt.status == 2 and "*.example.org" in misspelt.err


async def test_the_token_never_leaves_tls_even_for_a_named_host(processes, services, aiortc, media, certificate):
    (tls := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(certificate, certificate.with_name("key.pem"))
    plain, secure = await services(), await services(tls)
    secure.redirect("/down/whip", 307, plain.url + "/leak/whip")
    plain.redirect("/up/whip", 307, secure.url + "/up/whip")
    whip.answer_with(secure, "/up/whip", peer := aiortc(), {"Location": plain.url + "/leak/s"})
    publish = ["publish", whip.light_clip(media), "--token=s3cret", "--token-host=127.0.0.1", "--insecure", "--to"]

    assert "would drop TLS" in (await processes.run_peerd(*publish, secure.url + "/down/whip")).err
    publisher = await processes.peerd(*publish, plain.url + "/up/whip")
    await whip.assert_plays(peer, frames=12)
    (await publisher.stop()).passed()
    assert requests(secure, "up") == [("POST", "whip", "Bearer s3cret")] and requests(plain, "leak") == []


async def test_each_refusal_names_its_cause(processes, services, tmp_path):
    home = await services()
    home.answer("/locked/whip", status=401)
    home.answer("/full/whip", status=503, text='{"detail": "No\\nroom"}', content_type="application/problem+json")
    home.answer("/page", text="<html>", content_type="text/html")
    home.answer("/empty/whep", status=404)
    home.answer("/broken/whip", status=201, text="v=0\r\n", headers={"Location": "/broken/s"})
    publish = ["publish", "test", "--size=320x240", "--to"]
    cases = [
        (1, [*publish, home.url + "/locked/whip?key=s3cret"], "HTTP 401. Check the token"),
        (1, [*publish, home.url + "/full/whip"], "HTTP 503 (No\\nroom)"),
        (1, [*publish, home.url + "/page"], "text/html, and not with SDP"),
        (1, [*publish, home.url + "/broken/whip"], "Check that it answers this offer"),
        (1, ["record", "--from", home.url + "/empty/whep", "--out", tmp_path], "stream to receive is live"),
        (1, ["publish", home.url + "/empty/whep", "--to", home.url + "/unused"], "cannot be received"),
        (2, [*publish, home.url + "/cam/whep"], "which is for watching"),
        (2, [*publish, home.url + "/cam/whip", "--tree=oak"], "which --tree needs"),
        (2, [*publish, home.url + "/cam/whip", "--from-user=ana"], "which --from-user is for"),
        (2, [*publish, "ws://127.0.0.1:9" + whip.TREE], "--tree ID"),
    ]
    outcomes = await asyncio.gather(*(processes.run_peerd(*arguments) for _, arguments, _ in cases))
    for (status, _, text), outcome in zip(cases, outcomes, strict=True):
        assert outcome.status == status and text in outcome.err and "s3cret" not in outcome.err, outcome.err
    assert requests(home, "broken")[-1] == ("DELETE", "s", None)


async def test_a_session_that_is_made_while_stopping_is_deleted(processes, services, aiortc):
    home = await services()
    whip.answer_with(home, "/slow/whip", aiortc(), {"Location": "s"})
    create = home.routes["/slow/whip"]

    async def interrupt_then_create(request):
        response = await create(request)
        publisher.child.terminate()
        await asyncio.sleep(0.2)
        return response

    home.routes["/slow/whip"] = interrupt_then_create
    publisher = await processes.peerd("publish", "test", "--to", home.url + "/slow/whip")
    await until(lambda: requests(home, "slow")[1:] == [("DELETE", "s", None)])
    (await publisher.finish()).passed()
