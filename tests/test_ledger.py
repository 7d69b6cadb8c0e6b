import json
import pickle

import pytest

from streamact.ledger import Ledger


def test_an_id_holds_from_start_to_end_and_seq_has_no_gaps():
    ledger = Ledger("lobby")
    id = ledger.start("group", "GROUP", (3, 7), since=1.0, p=0.9, position=(0.0, 1.0))
    ledger.t = 2.0
    ledger.update(id, members=(3, 7, 9))
    assert ledger.open[id].members == (3, 7, 9)
    ledger.end(id, "left", until=1.5)

    events = ledger.drain()
    assert [(e.id, e.change, e.seq) for e in events] == [
        (id, "start", 1),
        (id, "update", 2),
        (id, "end", 3),
    ]
    assert (events[-1].members, events[-1].until, events[-1].t) == ((3, 7, 9), 1.5, 2.0)
    assert not ledger.open and not ledger.drain()


def test_nothing_ends_before_it_began():
    ledger = Ledger("lobby")
    ledger.end(ledger.start("group", "GROUP", (1, 2), 5.0, 0.9, None), "retracted", until=4.0)
    assert ledger.drain()[-1].until == 5.0


def test_an_event_is_a_frozen_record_that_reads_as_its_wire_map():
    ledger = Ledger("lobby")
    ledger.start("activity", "MEET", (3, 7), 1.0, 0.9, (0.0, 1.0), phase="gathered")
    (event,) = ledger.drain()

    assert dict(event) == json.loads(json.dumps(event.as_dict()))
    assert event["phase"] == event.phase == "gathered"
    assert "eta" not in event
    assert pickle.loads(pickle.dumps(event)) == event
    with pytest.raises(AttributeError):
        event.p = 1.0
