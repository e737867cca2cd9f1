"""Cameras that are offered on the page and recorded, beside MediaMTX."""

import asyncio

import pytest

from support.bench.sites import Cameras, MediaMTXSite, PeerdSite
from support.bench.usage import SECONDS, assert_alike, proportional_mib, shares_of_a_core
from support.processes import memory_kib

SITES = {"peerd": PeerdSite, "MediaMTX": MediaMTXSite}
FEW, MANY = 8, 64
pytestmark = pytest.mark.timeout(600)


@pytest.fixture
def sound():
    return "-an"


@pytest.fixture
async def open_sites(processes, tmp_path, media, sound):
    options = f"{sound} -preset veryfast -bf 0 -g 60 -b:v 2M -maxrate 2M -bufsize 2M"
    clip = media("camera.mp4", *options.split(), seconds=20, size="1280x720")
    cameras = await Cameras().start(processes, tmp_path / "cameras", clip)
    await asyncio.sleep(2)

    async def open_sites(count):
        sites = {
            (name, count): await site().start(processes, tmp_path / f"{name}{count}", cameras, count)
            for name, site in SITES.items()
        }
        for site in sites.values():
            await site.until_recording()
        await asyncio.sleep(5)
        return sites

    return open_sites


async def measure(sites):
    """Each site's share of a core, while all write the same."""
    before = {key: site.bytes_for_each() for key, site in sites.items()}
    shares = await shares_of_a_core({key: site.process for key, site in sites.items()}, SECONDS)
    assert_alike({key: site.bytes_for_each() - before[key] for key, site in sites.items()}, within=0.1)
    return shares


async def test_eight_cameras(open_sites, report):
    sites = await open_sites(FEW)
    shares = await measure(sites)
    resident = {name: memory_kib(site.process.pid) / 1024 for (name, _), site in sites.items()}
    proportional = {name: proportional_mib(site.process.pid) for (name, _), site in sites.items()}
    for site in sites.values():
        await site.process.stop()
        site.assert_whole()
    report.add("Eight cameras, offered and recorded", "% of a core", {name: shares[name, FEW] for name in SITES}, 0.9)
    report.note("Eight cameras: RSS", "MiB", resident)
    report.note("Eight cameras: PSS", "MiB", proportional)


@pytest.mark.parametrize("sound", ["-c:a aac -ar 16000 -b:a 32k"], ids=["AAC"])
async def test_cameras_with_sound(open_sites, report):
    """peerd encodes it as Opus, and MediaMTX leaves it out of WebRTC."""
    shares = await measure(await open_sites(FEW))
    report.note("Eight cameras with AAC sound", "% of a core", {name: shares[name, FEW] for name in SITES})


async def test_further_cameras(open_sites, report):
    sites = await open_sites(FEW) | await open_sites(MANY)
    shares = await measure(sites)
    memory = {key: proportional_mib(site.process.pid) for key, site in sites.items()}
    further = {name: (memory[name, MANY] - memory[name, FEW]) / (MANY - FEW) for name in SITES}
    growth = {name: shares[name, MANY] / MANY / (shares[name, FEW] / FEW) for name in SITES}
    report.add("64 cameras", "% of a core", {name: shares[name, MANY] for name in SITES}, 0.9)
    report.note("From 8 to 64 cameras", "times the cost of each", growth, "1.2 times", growth["peerd"] <= 1.2)
    report.add("Each further camera: PSS", "MiB", further, 1)
