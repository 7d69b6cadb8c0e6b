"""Runs every Python example in the README and the docs."""

import subprocess
import sys

import pytest

from streamact import Frame
from tests.manual import PAGES, ROOT, examples
from tests.serving import serving

EXAMPLES = {
    f"{page}#{number}": code for page in PAGES for number, code in enumerate(examples(page), 1)
}
# These two need a running service. The tracker's loop is run in the tests of the sender.
(TRACKER_LOOP,) = (name for name, code in EXAMPLES.items() if "Sender(" in code)
(SUBSCRIBER,) = (name for name, code in EXAMPLES.items() if "Subscriber(" in code)


@pytest.mark.parametrize("name", sorted(EXAMPLES.keys() - {TRACKER_LOOP, SUBSCRIBER}))
def test_an_example_runs_and_prints_its_result(name, tmp_path, monkeypatch, capsys):
    (tmp_path / "replay_data").symlink_to(ROOT / "replay_data")
    monkeypatch.chdir(tmp_path)
    exec(EXAMPLES[name], {})
    assert capsys.readouterr().out.strip()


def test_the_subscriber_example_hears_of_what_is_already_open():
    with serving(config="[engine]\nsilence_seconds = 600") as service:
        service.send(Frame(step / 10, [3], [[0.13 * step, 0]]) for step in range(30))
        code = EXAMPLES[SUBSCRIBER].replace("tcp://127.0.0.1:5556", service.publish)
        command = [sys.executable, "-u", "-c", code.replace("127.0.0.1:8765", service.address)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as example:
            printed = {example.stdout.readline() for _ in range(2)}
            example.kill()
    assert printed == {"start MOVE_TO [3]\n", "start WALK [3]\n"}
