"""The app's server: its page, the store's pictures by number, and the methods of a `Session` as JSON."""

import inspect
import json
import secrets
import socket
import threading
from importlib.resources import files
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints, is_typeddict

import anyio
import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Mount, Route

from fastanno.errors import FastannoError, InputError, PhotoError
from fastanno.features.pretrained.cache import cache_folder
from fastanno.library.session.session import CALLS, Session
from fastanno.review.guard import HOST, Guard
from fastanno.review.thumbnails import Cache, Pictures

MAX_REQUEST_BYTES = 32 << 20  # a decision on a million photos
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_KEPT = {"Cache-Control": "private, max-age=86400, immutable"}  # a picture's number stands for its pixels


def _conforms(value: Any, hint: Any) -> bool:
    """Whether JSON has the type that a method declares."""
    if isinstance(hint, UnionType):
        return any(_conforms(value, one) for one in get_args(hint))
    if is_typeddict(hint):
        fields = get_type_hints(hint)
        return (
            type(value) is dict
            and value.keys() == fields.keys()
            and all(map(_conforms, map(value.get, fields), fields.values()))
        )
    if origin := get_origin(hint):
        item = get_args(hint)[0]
        return type(value) is list and issubclass(list, origin) and all(_conforms(one, item) for one in value)
    return type(value) is hint


def _called(session: Session, name: str, body: bytes) -> str:
    method = getattr(session, name)
    try:
        given = inspect.signature(method).bind(**json.loads(body)).arguments
    except (ValueError, TypeError, RecursionError) as error:
        raise InputError(f"not a JSON object of this call's parameters: {error}") from None
    hints = get_type_hints(method)
    if wrong := [key for key, value in given.items() if not _conforms(value, hints[key])]:
        raise InputError(f'"{wrong[0]}" has the wrong type')
    with session.activity.watched():
        return json.dumps(method(**given), separators=(",", ":"))


def _refusal(request: Request, error: Exception) -> Response:
    return PlainTextResponse(str(error).encode(errors="replace"), 404 if isinstance(error, PhotoError) else 400)


def _routes(session: Session, pictures: Pictures) -> list[Route]:
    page = files("fastanno.review") / "page"
    assets = {
        f"{part}/{file.name}": file.read_bytes() for part in ("shared", "app") for file in (page / part).iterdir()
    }

    async def asset(request: Request) -> Response:
        if (name := request.path_params.get("name", "app/page.html")) not in assets:
            raise HTTPException(404)
        return Response(assets[name], media_type=_TYPES.get(name.rpartition(".")[2]))

    def small(request: Request) -> Response:
        return Response(pictures.small(request.path_params["number"]), headers=_KEPT, media_type="image/jpeg")

    def large(request: Request) -> Response:
        data, kind = pictures.large(request.path_params["number"])
        return Response(data, headers=_KEPT, media_type=kind)

    async def call(request: Request) -> Response:
        if (name := request.path_params["name"]) not in CALLS:
            raise HTTPException(404)
        if name != "status":
            pictures.note_activity()
        reply = await anyio.to_thread.run_sync(_called, session, name, await request.body())
        return Response(reply, media_type="application/json")

    return [
        Route("/", asset),
        Route("/page/{name:path}", asset),
        Route("/photo/{number:int}/small", small),
        Route("/photo/{number:int}/large", large),
        Route("/api/{name}", call, methods=["POST"], max_body_size=MAX_REQUEST_BYTES),
    ]


class Server:
    """It listens once it is made, at `address`. `port` 0 takes any free one."""

    def __init__(self, session: Session, port: int = 0) -> None:
        try:
            self._socket = socket.create_server((HOST, port))
        except OSError as error:
            reason = str(error.strerror).partition(" (")[0]
            raise InputError(f"cannot listen on port {port}: {reason}. Name another, or leave out --port.") from None
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or a reply waits 40 ms for an ACK
        port, token = self._socket.getsockname()[1], secrets.token_urlsafe(24)
        self.address = f"http://{HOST}:{port}/{token}/"
        self._session, self._pictures = session, Pictures(session.paths_of, Cache(cache_folder() / "thumbnails"))
        session.expect = self._pictures.expect
        handlers = {FastannoError: _refusal, OSError: _refusal}
        app = Starlette(
            routes=[Mount(f"/{token}", routes=_routes(session, self._pictures))], exception_handlers=handlers
        )
        config = uvicorn.Config(
            Guard(app, port, token),
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,  # it would show the token
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=1,
        )
        self._server = uvicorn.Server(config)

    def run(self) -> None:
        """Serve until `stop` or Ctrl-C."""
        stopped = threading.Event()
        threading.Thread(target=self._pictures.work_ahead, args=(self._session.unseen, stopped), daemon=True).start()
        try:
            self._server.run([self._socket])
        finally:
            stopped.set()

    def stop(self) -> None:
        self._server.should_exit = True
