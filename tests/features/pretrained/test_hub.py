"""Downloading a model, from a stand-in for the hub on this machine."""

import hashlib
import json
import logging
import random
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from fastanno.errors import FastannoError, InputError
from fastanno.features.pretrained import hub
from fastanno.features.pretrained.weights import download_size, find_model
from fastanno.parallel import map_threads

NAME, PINNED, LATEST = "maker/model", "a" * 40, "b" * 40
WEIGHTS = random.Random(0).randbytes(3_000_000)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, file = self.server, self.path.rpartition("/")[2]
        server.requests.append((self.path, dict(self.headers)))
        if self.path.startswith(f"/api/models/{NAME}/"):
            listing = {"sha": LATEST, "siblings": [{"rfilename": name} for name in server.files]}
            self.answer(200, json.dumps(listing).encode())
        elif self.path.startswith(f"/{NAME}/resolve/"):
            self.answer(302, b"", Location=f"/storage/{file}")
        elif self.path.startswith("/storage/"):
            start = int(self.headers.get("Range", "bytes=0-")[6:-1]) if server.ranges else 0
            self.answer(206 if start else 200, server.files[file][start:], max(server.cut - start, 0))
        else:
            self.answer(404, b"")

    def answer(self, status, body, most=None, **headers):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[:most])
        self.server.sent += len(body[:most])

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.files = dict.fromkeys(["config.json", "preprocessor_config.json", "own.py", "pytorch_model.bin"], b"{}")
    server.files["model.safetensors"] = WEIGHTS
    server.requests, server.sent, server.cut, server.ranges = [], 0, len(WEIGHTS), True
    threading.Thread(target=server.serve_forever, args=[0.01]).start()
    monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("HF_HOME", str(tmp_path))
    for name in "HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "HF_HUB_OFFLINE":
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setitem(hub.PINS, NAME, hub.Pin(PINNED, len(WEIGHTS), hashlib.sha256(WEIGHTS).hexdigest()))
    yield server
    server.shutdown()
    server.server_close()


def test_a_download_says_its_size_shows_progress_and_happens_once(server, caplog):
    caplog.set_level(logging.INFO, "fastanno")
    assert download_size(NAME) == len(WEIGHTS)
    steps = []
    folder = find_model(NAME, downloading=lambda *step: steps.append(step))
    assert (folder / "model.safetensors").read_bytes() == WEIGHTS
    assert {path.name for path in folder.iterdir()} == {"config.json", "preprocessor_config.json", "model.safetensors"}
    assert folder.name == PINNED and not any(LATEST in path or "main" in path for path, _ in server.requests)
    assert "3 MB" in caplog.text and len(caplog.records) == 1
    assert steps == sorted(steps) and len(steps) > 2 and steps[-1] == (len(WEIGHTS), len(WEIGHTS))

    server.requests.clear()
    assert (find_model(NAME), download_size(NAME), server.requests) == (folder, 0, [])


def test_no_saved_token_is_sent(server, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "made-up")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    (tmp_path / "token").write_text("made-up")
    (tmp_path / "netrc").write_text("default login someone password made-up")
    find_model(NAME)
    sent = {name for _, headers in server.requests for name in headers}
    assert sent == {"Host", "User-Agent", "Accept-Encoding", "Connection"}


@pytest.mark.parametrize("ranges", [True, False])
def test_a_later_run_resumes_a_broken_download(server, ranges):
    server.cut = 2_000_000
    with pytest.raises(FastannoError, match="broke off"):
        find_model(NAME)
    server.cut, server.sent, server.ranges = len(WEIGHTS), 0, ranges
    assert (find_model(NAME) / "model.safetensors").read_bytes() == WEIGHTS
    assert server.sent < 1_001_000 or not ranges


def test_a_download_stopped_after_its_last_byte_is_finished(server):
    weights = find_model(NAME) / "model.safetensors"
    weights.rename(f"{weights}.partial")
    server.sent = 0
    assert (find_model(NAME) / weights.name).read_bytes() == WEIGHTS and server.sent < 1000


def test_damaged_weights_are_not_kept(server):
    server.files["model.safetensors"] = WEIGHTS[::-1]
    with pytest.raises(FastannoError, match="arrived damaged"):
        find_model(NAME)
    server.files["model.safetensors"] = WEIGHTS
    assert (find_model(NAME) / "model.safetensors").read_bytes() == WEIGHTS


def test_two_at_once_download_it_once(server):
    assert len(set(map_threads(find_model, [NAME] * 2, 2))) == 1
    assert server.sent < len(WEIGHTS) + 1000


def test_a_model_without_a_pin_stays_at_the_revision_first_fetched(server, monkeypatch):
    monkeypatch.delitem(hub.PINS, NAME)
    assert download_size(NAME) is None
    assert find_model(NAME).name == LATEST
    server.requests.clear()
    assert (find_model(NAME).name, server.requests) == (LATEST, [])


@pytest.mark.deep
def test_the_hubs_own_client_finds_the_files(request, tmp_path):
    look_up = pytest.importorskip("huggingface_hub").try_to_load_from_cache
    request.getfixturevalue("server")  # only now: the client keeps the settings that it was imported with
    path = find_model(NAME) / "config.json"
    assert look_up(NAME, path.name, tmp_path / "hub", PINNED) == str(path)


def test_a_model_with_no_text_half_is_refused_before_its_weights_are_fetched(server):
    with pytest.raises(InputError, match=r"has no tokenizer\.model"):
        find_model(NAME, text=True)
    assert server.sent < 1000


@pytest.mark.parametrize("cause", ["offline", "no server", "no such model"])
def test_without_the_download_one_line_says_what_to_do(server, monkeypatch, cause):
    if cause == "offline":
        monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    elif cause == "no server":
        server.shutdown()
        server.server_close()
    with pytest.raises(FastannoError, match=r"^[^\n]*model\.safetensors from http[^\n]*--embedding$"):
        find_model("maker/typo")
    assert bool(server.requests) == (cause == "no such model")
