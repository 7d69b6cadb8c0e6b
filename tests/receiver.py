"""An HTTP server that keeps what it is sent, and answers as the test tells it to."""

import json
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Request(NamedTuple):
    path: str
    headers: dict
    body: bytes

    def json(self):
        return json.loads(self.body)


class Receiver:
    """`answer` maps a request to a status, or to a status, headers and any text. It may block."""

    def __init__(self, answer=lambda request: 200, port=0, tls=None, clock=time.time):
        self.answer = answer
        self.attempts = []
        self.taken = []
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["content-length"]))
                request = Request(self.path, {k.lower(): v for k, v in self.headers.items()}, body)
                receiver.attempts.append(request)
                answer = receiver.answer(request)
                status, headers, *text = answer if isinstance(answer, tuple) else (answer, {})
                if status < 300:
                    receiver.taken.append(request)
                with suppress(ConnectionError):
                    self.send_response(status)
                    for name, value in headers.items():
                        self.send_header(name, value)
                    self.end_headers()
                    self.wfile.write("".join(text).encode())

            def date_time_string(self):
                return super().date_time_string(clock())

            def log_message(self, *args):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", port), Handler)
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.port = self._server.server_port
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}/hook"

    def bodies(self):
        return [request.json() for request in list(self.taken)]

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self._server.shutdown()
        self._server.server_close()
