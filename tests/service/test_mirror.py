"""Catching up, against the truth of a stream that lost nothing."""

from hypothesis import given, settings
from hypothesis import strategies as st

from streamact.ledger import Ledger
from streamact.mirror import Mirror


class Source:
    def __init__(self, run="first"):
        self.run, self.ledger = run, Ledger("hall")

    def act(self, verb, pick=0):
        ledger = self.ledger
        ledger.t += 1
        ids = list(ledger.open)
        if verb == "start" or not ids:
            ledger.start("group", "GROUP", (1, 2), ledger.t, 0.9, None)
        elif verb == "update":
            ledger.update(ids[pick % len(ids)], members=(1, 2, ledger.seq))
        else:
            ledger.end(ids[pick % len(ids)], "left", ledger.t)
        return ledger.drain()[0].as_dict() | {"run": self.run}

    def state(self):
        still_open = [event.as_dict() | {"run": self.run} for event in self.ledger.open.values()]
        feed = {"t": self.ledger.t, "seq": self.ledger.seq, "open": still_open}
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
