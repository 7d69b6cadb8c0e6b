import json
import pickle

import pytest

from streamact.core.event_log import EventLog
from tests.tracking.scenes import people


def test_an_id_holds_from_start_to_end_and_seq_has_no_gaps():
    event_log = EventLog("lobby")
    id = event_log.start("group", "GROUP", people(3, 7), since=1.0, p=0.9, position=(0.0, 1.0))
    event_log.t = 2.0
    event_log.update(id, people(3, 7, 9))
    assert event_log.open[id].members == (3, 7, 9)
    event_log.end(id, "left", until=1.5)

    events = event_log.drain()
    assert [(e.id, e.change, e.seq) for e in events] == [
        (id, "start", 1),
        (id, "update", 2),
        (id, "end", 3),
    ]
    assert (events[-1].members, events[-1].until, events[-1].t) == ((3, 7, 9), 1.5, 2.0)
    assert not event_log.open and not event_log.drain()


def test_nothing_ends_before_it_began():
    event_log = EventLog("lobby")
    event_log.end(
        event_log.start("group", "GROUP", people(1, 2), 5.0, 0.9, None), "retracted", until=4.0
    )
    assert event_log.drain()[-1].until == 5.0


def test_an_event_is_a_frozen_record_that_reads_as_its_wire_map():
    event_log = EventLog("lobby")
    event_log.start("activity", "MEET", people(3, 7), 1.0, 0.9, (0.0, 1.0), phase="gathered")
    (event,) = event_log.drain()

    assert dict(event) == json.loads(json.dumps(event.as_dict()))
    assert event["phase"] == event.phase == "gathered"
    assert "eta" not in event
    assert pickle.loads(pickle.dumps(event)) == event
    with pytest.raises(AttributeError):
        event.p = 1.0
