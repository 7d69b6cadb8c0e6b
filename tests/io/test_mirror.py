"""Catching up, against the truth of a stream that lost nothing."""

from hypothesis import given, settings
from hypothesis import strategies as st

from streamact.core.event_log import EventLog
from streamact.io.mirror import Mirror
from tests.tracking.scenes import people


class Source:
    def __init__(self, run="first"):
        self.run, self.event_log = run, EventLog("hall")

    def act(self, verb, pick=0):
        event_log = self.event_log
        event_log.t += 1
        ids = list(event_log.open)
        if verb == "start" or not ids:
            event_log.start("group", "GROUP", people(1, 2), event_log.t, 0.9, None)
        elif verb == "update":
            event_log.update(ids[pick % len(ids)], people(1, 2, event_log.seq))
        else:
            event_log.end(ids[pick % len(ids)], "left", event_log.t)
        return event_log.drain()[0].as_dict() | {"run": self.run}

    def state(self):
        still_open = [event.as_dict() | {"run": self.run} for event in self.event_log.open.values()]
        feed = {"t": self.event_log.t, "seq": self.event_log.seq, "open": still_open}
        return {"run": self.run, "feeds": {"hall": feed}}


def summary(events):
    return [(e["change"], e["id"], e.get("reason"), e.get("recovered", False)) for e in events]


VERBS = ["start", "update", "end", "deliver", "deliver", "lose", "ask", "quiet", "restart"]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.tuples(st.sampled_from(VERBS), st.integers(0, 5)), min_size=20, max_size=80))
def test_any_losses_and_restarts_leave_whole_life_cycles_and_the_true_state(steps):
    source, mirror, on_the_way, told = Source(), Mirror(), [], []
    for number, (verb, pick) in enumerate([*steps, ("quiet", 0), ("ask", 0), ("quiet", 0)]):
        if verb in ("start", "update", "end"):
            on_the_way.append(source.act(verb, pick))
        elif verb == "deliver" and on_the_way:
            told += mirror.accept(on_the_way.pop(0))
        elif verb == "lose":
            del on_the_way[pick : pick + 2]
        elif verb == "ask":
            mirror.offer(source.state())
        elif verb == "quiet":
            while on_the_way:
                told += mirror.accept(on_the_way.pop(0))
            told += mirror.settle()
        elif verb == "restart" and pick == 0:
            source = Source(f"run {number}")

    seen, still_open = set(), {}
    for event in told:
        key = event["run"], event["id"]
        assert (key not in seen) if event["change"] == "start" else (key in still_open)
        seen.add(key)
        still_open[key] = event["members"]
        if event["change"] == "end":
            del still_open[key]
    truth = source.state()["feeds"]["hall"]["open"]
    assert still_open == {(e["run"], e["id"]): e["members"] for e in truth}
    assert not mirror.has_gaps


def test_a_whole_stream_passes_unchanged_even_if_the_state_overtakes_it():
    source, mirror = Source(), Mirror()
    events = [source.act(verb) for verb in ("start", "update", "end", "start")]
    mirror.offer(source.state())
    assert [told for event in events for told in mirror.accept(event)] + mirror.settle() == events
    assert mirror.missed == 0


def test_a_missed_end_is_counted_and_made_up_for():
    source, mirror = Source(), Mirror()
    mirror.accept(source.act("start"))
    source.act("end")
    mirror.accept(source.act("start"))
    assert mirror.has_gaps and mirror.missed == 1
    mirror.offer(source.state())
    assert summary(mirror.settle()) == [("end", "g1", "missed", True)]


def test_a_restart_ends_the_old_run_before_its_ids_are_used_again():
    mirror = Mirror()
    mirror.accept(Source().act("start"))
    assert summary(mirror.accept(Source("second").act("start"))) == [
        ("end", "g1", "restarted", True),
        ("start", "g1", None, False),
    ]
    assert mirror.restarts == 1
