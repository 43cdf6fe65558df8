"""The app, run as the command or within the test's own process."""

import json
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from http.client import HTTPConnection
from urllib.parse import urlsplit


class Client:
    def __init__(self, address):
        self.address, self.url = address, urlsplit(address)
        assert self.url.hostname == "127.0.0.1"

    def send(self, path, body=None, **headers):
        """The response, with its `body`. A relative `path` comes after the token."""
        connection = HTTPConnection(self.url.hostname, self.url.port, timeout=600)
        path = path if path.startswith("/") else self.url.path + path
        connection.request("GET" if body is None else "POST", path, body, headers)
        response = connection.getresponse()
        response.body = response.read()
        connection.close()
        return response

    def call(self, name, **parameters):
        response = self.send(f"api/{name}", json.dumps(parameters))
        assert response.status == 200, response.body
        return json.loads(response.body)

    def wait_until(self, is_done):
        deadline = time.monotonic() + 900  # the kernels may have to be compiled
        while not is_done(status := self.call("status")):
            assert time.monotonic() < deadline, status
            time.sleep(0.1)
        return status


@contextmanager
def running(*arguments):
    """`fastanno review`, which is killed at the end."""
    command = [sys.executable, "-m", "fastanno", "review", "--no-browser", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            client = Client(process.stdout.readline().strip())
            client.process = process
            yield client
        finally:
            process.kill()


@contextmanager
def serving(library):
    """A server on a thread. It indexes only when the page asks it to learn again."""
    from fastanno.library.session.session import Session
    from fastanno.review.server import Server

    with Session(library) as session:
        server = Server(session)
        thread = threading.Thread(target=server.run)
        thread.start()
        try:
            yield Client(server.address)
        finally:
            server.stop()
            thread.join()
