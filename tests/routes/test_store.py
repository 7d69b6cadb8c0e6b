import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

from streamact import load_routes, save_routes
from streamact.core.errors import Refusal
from tests.routes.sites import WAYS, backwards, follow, junction, traffic

FROZEN = Path(__file__).with_name("junction-v1.routes")  # never regenerate this


def altered(folder, changes):
    """Copy the frozen model with some members changed by a function, or left out for None."""
    with zipfile.ZipFile(FROZEN) as old, zipfile.ZipFile(folder / "new.routes", "w") as new:
        for name in old.namelist():
            if change := changes.get(name, bytes):
                new.writestr(name, change(old.read(name)))
    return folder / "new.routes"


def header(**fields):
    return {"header.json": lambda data: json.dumps(json.loads(data) | fields)}


def array(name, change):
    def rewrite(data):
        np.save(file := io.BytesIO(), change(np.load(io.BytesIO(data))))
        return file.getvalue()

    return {f"{name}.npy": rewrite}


def test_a_saved_model_says_the_same_and_saves_the_same(tmp_path):
    tracks, _ = traffic(1, seed=1)
    save_routes(junction().model, tmp_path / "a")
    save_routes(loaded := load_routes(tmp_path / "a"), tmp_path / "b")
    assert follow(loaded, tracks) == follow(junction().model, tracks)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


def test_a_version_2_model_still_opens_and_means_what_it_did():
    tracks, _ = traffic(1, seed=1)
    model = load_routes(FROZEN.with_name("junction-v2.routes"))  # never regenerate this either
    _, states = follow(model, tracks | {4: backwards(tracks[0])})
    assert [states[id][-1]["route"] for id in tracks] == list(WAYS)
    assert [states[1][row]["route_p"] for row in (0, 40, 80)] == pytest.approx(
        [0.507, 0.678, 0.69], abs=2e-3
    )
    assert states[4][-1]["unusual"] == pytest.approx(8.88, abs=0.01)


def test_a_version_1_model_still_opens_and_means_what_it_did():
    tracks, _ = traffic(1, seed=1)
    _, states = follow(load_routes(FROZEN), tracks | {4: backwards(tracks[0])})
    assert [states[id][-1]["route"] for id in tracks] == list(WAYS)
    probabilities = [states[1][row]["route_p"] for row in (0, 40, 80)]
    assert probabilities == pytest.approx([0.513, 0.537, 0.668], abs=2e-3)
    assert states[4][-1]["unusual"] == pytest.approx(6.79, abs=0.01)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        (header(version=3), "of version 3.*upgrade"),
        (header(format="other"), "not a route model"),
        (header(names=["a", "b"]), "damaged.*names"),
        (header(names=["a", "a", "b", "c"]), "two routes are named 'a'"),
        (header(field_grid=[0, 0, 1, 900, 900]), "damaged.*wrong shape"),
        (header(place_grid=[0, 0, 0, 2, 2]), "damaged.*no cells"),
        (header(scale=[0, 1, 1]), "damaged.*scale"),
        ({"header.json": None}, "not a route model"),
        ({"weights.npy": None}, "damaged.*weights"),
        (array("weights", lambda values: values * np.nan), "damaged.*not finite"),
        (array("weights", lambda values: values.astype(object)), "damaged.*pickle"),
        (array("used", lambda values: values + 1), "damaged.*wrong shape"),
        (array("used", lambda values: values - 1), "damaged.*missing field"),
        (array("route_of", lambda values: values - 1), "damaged.*names"),
        (array("motions/spread", lambda values: values * 0), "damaged"),
    ],
)
def test_a_newer_or_inconsistent_model_is_refused_with_the_cause(tmp_path, changes, cause):
    with pytest.raises(Refusal, match=f"new.routes: .*{cause}"):
        load_routes(altered(tmp_path, changes))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "is empty"),
        (b"t,id,x,y\n", "is not a route model"),
        (FROZEN.read_bytes()[:-200], "damaged"),
        (None, "No such file"),
    ],
    ids=["empty", "tracks", "cut short", "missing"],
)
def test_what_is_no_model_is_refused_with_the_cause(tmp_path, data, cause):
    if data is not None:
        (tmp_path / "model").write_bytes(data)
    with pytest.raises(Refusal, match=cause):
        load_routes(tmp_path / "model")


def test_a_changed_byte_is_refused_or_changes_nothing(tmp_path):
    original, refused = FROZEN.read_bytes(), 0
    save_routes(load_routes(FROZEN), tmp_path / "due")
    for at in np.random.default_rng(0).integers(len(original), size=60):
        data = bytearray(original)
        data[at] ^= 0x10
        (tmp_path / "model").write_bytes(data)
        try:
            save_routes(load_routes(tmp_path / "model"), tmp_path / "read")
            assert (tmp_path / "read").read_bytes() == (tmp_path / "due").read_bytes()
        except Refusal:
            refused += 1
    assert refused > 40
