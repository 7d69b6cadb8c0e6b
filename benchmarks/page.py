"""How smoothly the page draws a live crowd, with and without a day's history behind it.

python -m benchmarks.page

It needs Chromium, which draws without a GPU here. Frames a second are wall-clock time, so they
need an idle machine. The CPU time is that of the page's own thread.
"""

import re
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from benchmarks.harness import FPS, crowd
from streamact import Frame
from streamact.analytics.history.schema import FILE_NAME
from streamact.analytics.history.store import Store
from streamact.sender import Sender

PEOPLE = 1000
SETTLING_SECONDS, MEASURED_SECONDS = 6, 8
DAY = 86_400  # with one alert a second
QUIET = ["--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
COUNT_DRAWINGS = """{
  const canvas = CanvasRenderingContext2D.prototype, { clearRect } = canvas;
  window.drawings = 0;
  canvas.clearRect = function (...box) { drawings++; clearRect.apply(this, box); };
}"""


def write_a_day(folder: Path) -> None:
    now, store = time.time(), Store(folder / FILE_NAME)
    alert = {"type": "alert", "change": "end", "label": "entry", "severity": "info", "p": 1}
    alert |= {"run": "old", "feed": "default", "members": [7], "position": [4, 1]}
    times = enumerate(now - ago for ago in range(DAY, 0, -1))
    events = (alert | {"id": f"x{i}", "t": t, "since": t, "until": t, "time": t} for i, t in times)
    store.write("old", events, [], now)
    store.close()


def play(sender: Sender, frames: Sequence[Frame]) -> None:
    sender.wait(60)
    began = time.monotonic()
    for index, frame in enumerate(frames):
        time.sleep(max(began + index / FPS - time.monotonic(), 0))
        sender.send(frame)


def measure(page: Page, frames: Sequence[Frame], folder: Path) -> str:
    with Sender("tcp://127.0.0.1:*") as sender:
        command = [sys.executable, "-m", "streamact", "serve", "--feed", sender.endpoint]
        command += ["--http=127.0.0.1:0", "--publish=tcp://127.0.0.1:*", f"--state-dir={folder}"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as serve:
            try:
                urls = (re.search(r"http://[\d.:]+", line) for line in serve.stderr or ())
                page.goto(next(url[0] for url in urls if url))
                player = threading.Thread(target=play, args=(sender, frames))
                player.start()
                figures = watch(page)
                player.join()
            finally:
                serve.terminate()
    return figures


def watch(page: Page) -> str:
    devtools = page.context.new_cdp_session(page)
    devtools.send("Performance.enable", {"timeDomain": "threadTicks"})

    def totals() -> tuple[float, float, float]:
        metrics = {
            m["name"]: m["value"] for m in devtools.send("Performance.getMetrics")["metrics"]
        }
        return page.evaluate("drawings"), metrics["TaskDuration"], time.monotonic()

    page.wait_for_timeout(1000 * SETTLING_SECONDS)
    before = totals()
    page.wait_for_timeout(1000 * MEASURED_SECONDS)
    drawings, cpu, seconds = (after - then for then, after in zip(before, totals(), strict=True))
    return f"{drawings / seconds:.0f} | {1000 * cpu / drawings:.1f} ms"


def main() -> None:
    frames = list(crowd(PEOPLE, SETTLING_SECONDS + MEASURED_SECONDS + 2).frames())
    print(f"| {PEOPLE:,} people | frames drawn a second | CPU time for each |\n| --- | --- | --- |")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        for history in ("no history", f"{DAY:,} alerts in the history"):
            with tempfile.TemporaryDirectory() as folder, browser.new_page() as page:
                if history != "no history":
                    write_a_day(Path(folder))
                page.add_init_script(COUNT_DRAWINGS)
                print(f"| {history} | {measure(page, frames, Path(folder))} |")


if __name__ == "__main__":
    main()
