import re
from pathlib import Path

import pytest

from streamact.config.site import Site, load_site
from streamact.core.errors import Refusal
from streamact.core.limits import MAX_SITE_BYTES

FIXTURE = Path(__file__).with_name("site-v1.toml")
TEXT = FIXTURE.read_text()


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "site.toml").write_bytes(text.encode(encoding))
        return load_site(tmp_path / "site.toml")

    return load


def test_a_version_1_file_opens():
    site = load_site(FIXTURE)
    assert site.engine.occlusion_seconds == 2.5
    assert site.zones[0].polygon == ((0, 0), (12, 0), (12, 8.5), (0, 8.5))
    assert [(r.activity, r.line, r.for_seconds) for r in site.rules] == [
        ("MEET", None, 10),
        (None, "door", None),
    ]


def test_an_empty_file_is_the_defaults(load):
    assert load("") == Site()


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + TEXT,
        TEXT.replace("\n", "\r\n"),
        re.sub(r"(?m)^[\[\w]+", lambda key: key[0].upper(), TEXT),
        TEXT.replace("_", "-"),
        TEXT.replace('"MEET"', '" meet"').replace("webhook", "Webhook"),
        TEXT.replace("left-to-right", "Left to right").replace('zone = "lobby', 'zone = "LOBBY'),
        TEXT.replace("= 10", '= "10"'),
    ],
    ids=["BOM", "CRLF", "capitals", "hyphens", "words", "names", "quoted number"],
)
def test_a_file_as_people_type_it_reads_like_a_clean_one(load, text):
    assert load(text) == load_site(FIXTURE)


@pytest.mark.parametrize(
    ("right", "wrong", "words"),
    [
        ("for_seconds", "for_secs", ["rules[1] ('gathering')", "did you mean 'for_seconds'"]),
        ("cooldown_seconds", "cooldown", ["'cooldown'", "did you mean 'cooldown_seconds'"]),
        ("[[zones]]", "[[zone]]", ["did you mean 'zones'"]),
        ("[[zones]]", "[zones]", ["[[zones]]"]),
        ("[engine]", "[[engine]]", ["engine: should be a table"]),
        ('zone = "lobby"', 'zone = "loby"', ["'gathering'", "did you mean 'lobby'"]),
        ('line = "door"', 'line = "gate"', ["line = 'gate'", "choose from door"]),
        ('"MEET"', '"MEETING"', ["activity = 'MEETING'", "'MEET'"]),
        ("= 10", '= "10s"', [".for_seconds", "no unit"]),
        ("= 10", "= -1", [".for_seconds", "0"]),
        ("= 10", "= nan", [".for_seconds", "finite"]),
        ("= 10", "= true", ["for_seconds", "true or false"]),
        ("= 10", "= 10\nFor_Seconds = 5", ["for_seconds is given twice"]),
        ("= 2.5", "= 2,5", ["line 4", "1.5"]),
        ("[12, 8.5]", "[12, 8,5]", ["zones[1] ('lobby').polygon[3]", "[x, y]"]),
        ("[12, 0], [12, 8.5]", "[12, 8.5], [12, 0]", ["polygon", "edges cross"]),
        (", [12, 8.5], [0, 8.5]", "", ["polygon", "three or more"]),
        ("[12, 8.5], [0, 8.5]", "[5, 0]", ["polygon", "encloses nothing"]),
        ("[2, 0]]", "[0, 0]]", ["points", "two different ends"]),
        ('name = "way-out"', "", ["rules[2].name", "missing"]),
        ('"way-out"', '"Gathering"', ["rules", "named 'gathering'"]),
        ('line = "door"', "", ["rules[2]", "needs a condition"]),
        ('line = "door"', 'line = "door"\nfor_seconds = 3', ["for_seconds does not go with line"]),
        ('"MEET"', '"MEET"\nroute = "exit"', ["route does not go with activity"]),
        ('"MEET"', '"RUN"\nphase = "forming"', ["phase needs"]),
        ("= 10", '= 10\nhours = "22:00-06:00"', ["'gathering' has hours", "timezone ="]),
        ("= 10", '= 10\nhours = "10pm-6am"', [".hours", "24-hour"]),
        ("= 10", '= 10\nhours = "08:00-08:00"', [".hours", "whole day"]),
        ("= 10", "= 10\nhours = 22:00:00", [".hours", "in quotes"]),
        ("= 10", '= 10\ndays = "Montag"', [".days", "Mon-Fri"]),
        ("version = 1", 'timezone = "Berlin"', ["timezone", "'Europe/Berlin'"]),
        ("version = 1", 'timezone = "../../etc"', ["timezone", "a region and a city"]),
        ("= 10", '= 10\nheading = "up"', [".heading", "north-east"]),
        ("= 10", '= 10\nclass = "car"', ["did you mean 'classes'"]),
        ("= 10", '= 10\nnear = "forklift"', ["'forklift', which no feed follows"]),
        ("= 10", "= 10\ndistance = 3", ["distance needs near or away_from"]),
        ("= 10", "= 10\nmax_people = 2", ["can never fire"]),
        ("= 10", "= 10\nmin_wait_seconds = 60", ['needs activity = "QUEUE"']),
        ('zone = "lobby"', "min_density = 2", ["min_density needs zone"]),
        ("polygon =", "exclude = true\npolygon =", ["'lobby', where nobody is followed"]),
        ('line = "door"\ndirection = "left-to-right"', 'feed_event = "degarded"', ["'degraded'"]),
        ("version = 1", "version = 2\nnovelty = 1", ["version 2", "upgrade"]),
        ("= 10", "= " + "[" * 5000, ["nested"]),
        ("= 10", "= 10" + " " * MAX_SITE_BYTES, ["at most"]),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_mistake_is_refused_with_its_key_and_fix(load, right, wrong, words):
    with pytest.raises(Refusal) as refusal:
        load(TEXT.replace(right, wrong, 1))
    assert [word for word in words if word not in str(refusal.value)] == []
    assert "\n" not in str(refusal.value)


def test_a_file_that_cannot_be_read_is_refused(load, tmp_path):
    with pytest.raises(Refusal, match="save it as UTF-8"):
        load(TEXT, "utf-16")
    with pytest.raises(Refusal, match=r"absent\.toml: No such file"):
        load_site(tmp_path / "absent.toml")


@pytest.mark.parametrize("line", ['secret = "hunter2"', "secret = hunter2", 'key = "hunter2"'])
def test_a_refusal_repeats_no_secret(load, line):
    with pytest.raises(Refusal) as refusal:
        load(TEXT + line)
    assert "hunter2" not in str(refusal.value)
