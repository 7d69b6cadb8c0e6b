"""What an alert costs the frame that raises it, and how fast a backlog is delivered.

python -m benchmarks.sinks
"""

import http.server
import logging
import tempfile
import threading
import time
from pathlib import Path
from typing import Any

import httpx
import numpy as np

from streamact.config.sinks import SinkSettings
from streamact.config.site import Site
from streamact.sinks.dispatcher import Dispatcher
from streamact.sinks.spool.outbox import MAX_MESSAGES

BACKLOG = 1000


class Receiver(http.server.BaseHTTPRequestHandler):
    status = 503

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["content-length"]))
        self.send_response(self.status)
        self.end_headers()

    def log_message(self, format: str, *args: Any) -> None:
        pass


def alert(seq: int) -> dict[str, Any]:
    change = "end" if seq % 2 else "start"
    event = {"type": "alert", "change": change, "id": f"x{seq // 2}", "label": "gathering"}
    about = {"members": [3, 7, 9], "t": 18.4, "since": 12.0, "p": 0.93, "position": [4.2, 1.0]}
    return event | about | {"feed": "lobby", "seq": seq, "run": "run", "time": time.time()}


def submit_all(sink: SinkSettings, folder: Path, count: int) -> None:
    dispatcher, spent = Dispatcher(Site(sinks=(sink,)), folder), []
    for event in map(alert, range(count)):
        began = time.perf_counter()
        dispatcher.submit(event)
        spent.append(time.perf_counter() - began)
    dispatcher.close(5)
    median, high, worst = 1e3 * np.percentile(spent, [50, 99, 100])
    print(
        f"| storing one of {count:,} alert events, sink down "
        f"| median {median:.2f} ms, 99% {high:.2f} ms, worst {worst:.0f} ms |"
    )


def main() -> None:
    logging.disable()
    print("| step | cost |\n| --- | --- |")
    with (
        http.server.HTTPServer(("127.0.0.1", 0), Receiver) as server,
        tempfile.TemporaryDirectory() as folder,
    ):
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        sink = SinkSettings(kind="webhook", url=url)
        submit_all(sink, Path(folder, "overflowing"), 2 * MAX_MESSAGES)
        submit_all(sink, Path(folder, "backlog"), BACKLOG)

        Receiver.status = 204
        began = time.process_time()
        Dispatcher(Site(sinks=(sink,)), Path(folder, "backlog")).close(600)
        ours, began = time.process_time() - began, time.process_time()
        with httpx.Client() as client:
            for seq in range(BACKLOG):
                client.post(url, json=alert(seq))
        bare = time.process_time() - began
        server.shutdown()
    print(f"| delivering one to a webhook | {ours / bare:.2f}x the CPU time of a bare POST |")


if __name__ == "__main__":
    main()
