"""Small feeds with something open from early on."""

from click.testing import CliRunner

from streamact.cli import main

# So that a test which is kept waiting on a busy machine is not taken for a silent tracker.
PATIENT = "[engine]\nsilence_seconds = 600\n"
SCENE = '[feeds.east]\nscene = "hall"\n[feeds.west]\nscene = "Hall"\n'
RULE = """
[[zones]]
name = "bay"
polygon = [[-2, -2], [4, -2], [4, 4], [-2, 4]]

[[rules]]
name = "crowd"
zone = "bay"
min_people = 3
for_seconds = 1
"""


def huddle(start=0.0, seconds=6.0, fps=10):
    """Three people stand together in the bay."""
    return [
        {"t": start + i / fps, "ids": [1, 2, 3], "x": [0.0, 0.8, 0.4], "y": [0.0, 0.0, 0.7]}
        for i in range(int(seconds * fps))
    ]


def sink(receiver):
    return f'[[sinks]]\nkind = "webhook"\nurl = "{receiver.url}"\n'


def numbered(frames, first=0, **more):
    return [frame | {"seq": seq} | more for seq, frame in enumerate(frames, first)]


def streamact(*arguments, env=None):
    done = CliRunner().invoke(main, list(map(str, arguments)), env=env, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout
