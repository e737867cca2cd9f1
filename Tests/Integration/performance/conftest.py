"""`make bench`: peerd beside its peers. It writes docs/internals/performance.md, its chart and the README's figures."""

import pytest

from support.bench.report import Report


@pytest.fixture(scope="session")
def report(request):
    yield (report := Report())
    with request.config.pluginmanager.getplugin("capturemanager").global_and_fixture_disabled():
        print("\n" + report.table())
    if not request.session.testsfailed and not request.config.option.keyword:
        report.publish()


@pytest.fixture(scope="session")
def h264(media):
    return media("bench.mp4", "-preset", "veryfast", "-crf", "18", seconds=60, size="640x480")


@pytest.fixture(scope="session")
def vp8(media):
    options = "-c:v libvpx -deadline realtime -cpu-used 8 -b:v 1M -minrate 1M -maxrate 1M -g 60 -ac 2 -b:a 64k"
    return media("bench.webm", *options.split(), seconds=90, size="640x480")
