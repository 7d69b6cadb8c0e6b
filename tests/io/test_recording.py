import os
import resource
import shutil
import signal
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from streamact import Frame, Refusal, Sender
from streamact.core.message import Message
from streamact.io.decoder import Decoder
from streamact.io.files import TrackFile
from streamact.io.recorder import Recorder
from streamact.io.recording import RecordingWriter
from streamact.io.wire import encode
from tests.io.helpers import csv_rows, pair_walking, process, refusal, rows, run, saved, table
from tests.servers import eventually

VERSION_1 = Path(__file__).with_name("recording-v1.rec")
RECORD = ("-m", "streamact", "record")


def record(path, times):
    with closing(RecordingWriter(path)) as recorder:
        for t in times:
            recorder.append(encode(Message(t, [1], np.zeros((1, 2)))))
    return path.stat().st_size


def times(path):
    return [message.t for message in TrackFile(path)]


def test_version_1_opens_and_a_newer_one_is_refused():
    assert rows(VERSION_1) == [(0.0, 3, 0.0, 1.0), (0.0, "a", 0.6, 1.1), (0.4, 3, 0.5, 1.0)]
    with pytest.raises(Refusal, match="version 2"):
        rows(saved("streamact recording 2\n"))


def test_a_cut_at_any_byte_keeps_the_whole_frames_and_can_be_carried_on():
    whole, cut = Path("whole"), Path("cut")
    first, second = record(whole, [0.0]), record(whole, [1.0])
    for size in range(first, second):
        for zeros in (0, 100):  # a power cut can leave a file padded with zeros
            cut.write_bytes(whole.read_bytes()[:size] + bytes(zeros))
            if cut.read_bytes().startswith(whole.read_bytes()):
                continue  # The frame itself ends in zeros.
            assert times(cut) == [0]
            record(cut, [2.0])
            assert times(cut) == [0, 2]


def test_any_flipped_bit_costs_at_most_its_frame_and_is_reported():
    path = Path("whole")
    header, first = record(path, []), record(path, [0.0])
    record(path, [1.0, 2.0])
    for place in range(first):
        content = bytearray(path.read_bytes())
        content[place] ^= 1 << (place % 8 if place != header - 2 else 6)
        Path("copy").write_bytes(content)
        file = TrackFile("copy")
        assert [message.t for message in file] == [0] * (place < header) + [1, 2]
        assert "damaged at byte" in file.notes[0]
        record(Path("copy"), [3.0])
        assert times("copy")[-3:] == [1, 2, 3]


def test_reading_goes_on_after_a_long_run_of_rubbish():
    first = record(path := Path("whole"), [0.0])
    record(path, [1.0])
    content = path.read_bytes()
    for size in (2**16 - 5, 200_000):
        path.write_bytes(content[:first] + np.random.default_rng(0).bytes(size) + content[first:])
        assert times(path) == [0, 1]


def test_only_a_recording_is_carried_on():
    with pytest.raises(Refusal, match="not a recording"):
        RecordingWriter(table(["0,1,0,0"]))


@pytest.mark.parametrize("out", ["-", os.devnull])
def test_a_recording_must_be_a_file(out):
    assert "must name a file" in refusal("record", "inproc://feed", "--out", out)


def test_two_recorders_cannot_share_a_file():
    shutil.copy(VERSION_1, "shared")
    with closing(RecordingWriter(Path("shared"))), pytest.raises(Refusal, match="another process"):
        RecordingWriter(Path("shared"))


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_a_recorded_feed_replays_as_its_file_does(ending):
    path, out = table(pair_walking()), Path("feed.rec").absolute()
    with (
        Sender("tcp://127.0.0.1:*", lossless=True) as sender,
        process(*RECORD, sender.endpoint, "--out", out) as recorder,
    ):
        assert sender.wait(60)
        for message in TrackFile(path):
            sender.send(message)
        eventually(lambda: out.exists() and out.stat().st_size > 200 and len(times(out)) == 40)
        recorder.send_signal(ending)
        assert recorder.wait() == (0 if ending == signal.SIGTERM else -9)
    assert run("replay", out).stdout == run("replay", path).stdout
    assert len(csv_rows(run("replay", out, "--states", "-").stdout)) == 80
    assert out.stat().st_mode & 0o077 == 0


def test_a_full_disk_is_reported_and_what_came_before_is_kept():
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    out = Path("feed.rec").absolute()
    with (
        Sender("tcp://127.0.0.1:*") as sender,
        process("-B", *RECORD, sender.endpoint, "--out", out, preexec_fn=small_disk) as recorder,
    ):
        assert sender.wait(60)
        for t in range(50):
            sender.send(Frame(t, [1], [[0, 0]]))
        assert recorder.wait(60) == 1
        assert f"the {len(times(out))} frames before that are kept" in recorder.stderr.read()


def test_bad_messages_and_gaps_are_counted_and_recording_goes_on():
    with closing(RecordingWriter(Path("feed.rec"))) as recorder:
        taper = Recorder(Decoder(), recorder)
        for payload in (encode(Message(0.0, [], seq=0)), b"?", encode(Message(1.0, [], seq=4))):
            taper.take(payload)
    assert taper.summary() == "2 frames recorded, 3 lost on the way, 1 skipped (undecodable)"
    assert times("feed.rec") == [0, 1]
