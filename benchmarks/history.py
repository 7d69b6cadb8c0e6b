"""How long a query of a week's history takes, in CPU time.

python -m benchmarks.history [EVENTS_A_DAY]

The week has 8 feeds, 20 rules, and 8 zones with 9 stays a minute each. Each query opens the file
and builds its JSON, as `/history` does.
"""

import random
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

import orjson

from benchmarks.harness import cpu_seconds
from benchmarks.serve import print_table
from streamact.analytics.history.query import Query
from streamact.analytics.history.reader import History
from streamact.analytics.history.store import Records, Store
from streamact.analytics.tally import Tally

DAY, HOUR = 86_400, 3600
START = 1_800_000_000
END = START + 7 * DAY
EVENTS = {
    "the newest 100": Query(),
    "the newest 1,000": Query(limit=1000),
    "one rule in one feed": Query(type="alert", label="rule 3", feed="feed 3"),
    "five minutes, six days ago": Query(since=START + DAY, until=START + DAY + 300),
    "a page from the first day": Query(page=f"{START + HOUR}_0"),
    "a rule that never fired": Query(label="none"),
    "a severity that no alert had, so the whole week is searched": Query(severity="critical"),
}
COUNTS = {
    "a page of counts": Query(since=START + DAY, limit=1000),
    "one place's entries by the hour": Query(
        place="place 3", measure="entries", interval=HOUR, limit=1000
    ),
    "every count by the day": Query(interval=DAY, limit=1000),
}


def fill(path: Path, events_a_day: int) -> None:
    rng = random.Random(0)
    with closing(Store(path)) as store:
        for hour in range(START, END, HOUR):
            times = sorted(hour + HOUR * rng.random() for _ in range(events_a_day // 24))
            minutes = range(hour, hour + HOUR, 60)
            tallies = [_tally(minute, place, rng) for minute in minutes for place in range(8)]
            events = [_alert(t, rng) for t in times]
            store.write("run", events, [("feed 0", Records(tallies=tallies))], hour)


def _tally(minute: int, place: int, rng: random.Random) -> Tally:
    tally = Tally(minute, minute + 60, "feed 0", f"place {place}", "zone", Counter(entries=9))
    for _ in range(9):
        tally.dwell.add(rng.expovariate(1 / 30))
    return tally


def _alert(t: float, rng: random.Random) -> dict[str, Any]:
    until = t + rng.expovariate(1 / 60)
    fields = {"run": "run", "feed": f"feed {rng.randrange(8)}", "id": f"x{t}", "type": "alert"}
    fields |= {"label": f"rule {rng.randrange(20)}", "severity": "warning", "change": "end"}
    more = {"members": [1, 2, 3], "detail": "3 people gathered in lounge for 12 s", "p": 0.9}
    return {**fields, **more, "since": t, "until": until, "t": until, "time": until}


def ask(path: Path, read: Callable[[History, Query], Any], query: Query) -> str:
    def answer() -> bytes:
        with History(path) as history:
            return orjson.dumps(read(history, query))

    return f"{sorted(cpu_seconds(answer)[0] for _ in range(5))[2] * 1e3:.1f}"


def main(events_a_day: int = 100_000) -> None:
    with tempfile.TemporaryDirectory() as folder:
        fill(path := Path(folder, "history.sqlite"), events_a_day)
        print(f"{7 * events_a_day:,} events, {path.stat().st_size / 1e6:.0f} MB\n")
        rows = [[name, ask(path, History.page_of_events, q)] for name, q in EVENTS.items()]
        rows += [[name, ask(path, History.page_of_counts, q)] for name, q in COUNTS.items()]
        print_table(["query", "median of five, ms"], rows)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
