"""A REST service on aiohttp, which tells what it read."""

import hashlib

import pytest
from aiohttp import web

from support.processes import free_port


class WebService:
    """`routes` maps a path to a handler. Any other path answers with the request as aiohttp decoded it."""

    def __init__(self):
        self.routes, self.seen, self.port = {}, [], free_port()

    async def start(self, tls=None):
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"
        app = web.Application(client_max_size=1 << 30)
        app.router.add_route("*", "/{path:(?s:.*)}", self._serve)
        self._runner = web.AppRunner(app, shutdown_timeout=0.1, handler_cancellation=True)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self.port, ssl_context=tls).start()
        return self

    async def stop(self):
        await self._runner.cleanup()

    def answer(self, path, **response):
        async def handler(_):
            return web.Response(**response)

        self.routes[path] = handler

    def redirect(self, path, status, location):
        self.answer(path, status=status, headers={"Location": location})

    async def _serve(self, request):
        def field(value):
            if isinstance(value, web.FileField):
                with value.file as file:
                    return {"name": value.filename, "sha256": hashlib.file_digest(file, "sha256").hexdigest()}
            return value

        form = [[name, field(value)] for name, value in (await request.post()).items()]
        seen = {
            "method": request.method,
            "segments": list(request.url.parts[1:]),
            "query": [list(pair) for pair in request.query.items()],
            "headers": {name.lower(): value for name, value in request.headers.items()},
            "type": request.content_type,
            "form": form,
            "body": "" if form else await request.text(),
        }
        self.seen.append(seen)
        handler = self.routes.get(request.path)
        return await handler(request) if handler else web.json_response(seen)


@pytest.fixture
async def services():
    started = []

    async def start(tls=None):
        started.append(await WebService().start(tls))
        return started[-1]

    yield start
    for each in started:
        await each.stop()


@pytest.fixture
async def service(services):
    return await services()
