"""What the app's server refuses, and what it serves."""

import io
import json
import os
import shutil
import socket
from pathlib import Path

import pytest
from PIL import Image

from tests.review.serving import serving


@pytest.fixture
def client(library):
    with serving(library) as client:
        yield client


def decision(client):
    photo = client.call("find", untagged=True)["photos"][0]
    return json.dumps({"changes": [{"word": "intruder", "verdict": "accepted", "photos": [photo]}]})


def test_each_start_has_its_own_token_on_the_loopback_address(library, client):
    with serving(library) as other:
        assert len(other.url.path) > 32
        assert client.send(other.url.path).status == 403
    assert client.send("").status == 200


@pytest.mark.parametrize("path", ["/", "/api/decide", "/wrong/api/decide", "/%ff%00/", "//", "/page/app/main.js"])
def test_a_request_without_the_token_is_refused(client, path):
    for body in None, decision(client):
        response = client.send(path, body)
        assert response.status == 403
        assert client.url.path.strip("/").encode() not in response.body
    assert client.send(client.url.path[:-2] + "/").status == 403


@pytest.mark.parametrize(
    ("header", "value"),
    [
        ("Host", "photos.example:{port}"),
        ("Host", "127.0.0.1.example:{port}"),
        ("Host", "127.0.0.1"),
        ("Origin", "http://photos.example"),
        ("Origin", "http://127.0.0.1:1"),
        ("Origin", "null"),
    ],
)
def test_another_host_or_origin_is_refused_even_with_the_token(library, client, header, value):
    headers = {header: value.format(port=client.url.port)}
    assert client.send("api/decide", decision(client), **headers).status == 403
    assert client.send("", **headers).status == 403
    assert not any("intruder" in photo.keywords for photo in library.keywords())
    assert client.send("api/decide", decision(client), Origin=f"http://{client.url.netloc}").status == 200


def test_every_response_has_a_content_security_policy(client):
    for path in "", "/", "nothing", "page/app/main.js", f"photo/{client.call('sample', count=1)[0]}/large":
        headers = client.send(path).headers
        assert "default-src 'none'" in headers["Content-Security-Policy"]
        assert "unsafe" not in headers["Content-Security-Policy"]
        assert (headers["X-Content-Type-Options"], headers["Access-Control-Allow-Origin"]) == ("nosniff", None)


def test_only_the_stores_photos_are_served_and_only_by_number(client):
    photo = client.call("sample", count=1)[0]
    path = client.call("cards", photos=[photo])[0]["path"]
    assert client.send(f"photo/{photo}/large").body == Path(path).read_bytes()
    assert Image.open(io.BytesIO(client.send(f"photo/{photo}/small").body)).format == "JPEG"
    for wrong in (
        "photo/1/large",
        f"photo/{2**70}/small",
        f"photo/{path}/large",
        "page/../server.py",
        "page/%2e%2e/guard.py",
    ):
        assert client.send(wrong).status == 404
    shutil.copyfile("train.csv", path)  # whatever takes the photo's name is not that photo
    assert [client.send(f"photo/{photo}/{size}").status for size in ("small", "large")] == [404, 404]


@pytest.mark.parametrize(
    ("name", "body", "status"),
    [
        ("status", None, 405),
        ("start", "{}", 404),
        ("_store", "{}", 404),
        ("status", "{", 400),
        ("status", "[]", 400),
        ("status", "[" * 100_000, 400),
        ("status", '{"more": 1}', 400),
        ("screen", "{}", 400),
        ("screen", '{"word": 7}', 400),
        ("screen", '{"word": " | "}', 400),
        ("cards", '{"photos": ["-1"]}', 400),
        ("cards", '{"photos": "1"}', 400),
        ("find", '{"after": "yesterday"}', 400),
        ("decide", '{"changes": [{"word": "a"}]}', 400),
        ("decide", '{"changes": [{"word": "a", "verdict": "maybe", "photos": []}]}', 400),
        ("revert", '{"receipt": 99}', 400),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_call_gets_a_short_reason(client, name, body, status):
    response = client.send(f"api/{name}", body)
    assert response.status == status
    assert 0 < len(response.body) < 200


def test_too_large_a_request_is_refused_unread(client):
    assert client.send("api/decide", "", **{"Content-Length": str(1 << 30)}).status == 413


def test_mistakes_are_named_before_anything_starts(cli, here):
    assert "Name your photos" in cli("review --no-browser", status=1).err
    assert "nowhere" in cli("review nowhere --no-browser", status=1).err
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "cannot listen on port" in cli("review test --no-browser --port", taken.getsockname()[1], status=1).err
    assert not os.path.exists("photos.fastanno")
