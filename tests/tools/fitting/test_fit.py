import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from sklearn.linear_model import LogisticRegression

from streamact import Engine, load_site
from streamact.activity.parameters import default_model
from streamact.cli import main
from streamact.config.fitted import Affinity, load_model
from streamact.core.errors import Refusal
from streamact.simulation import simulate
from streamact.tools.fitting.estimate import estimate
from streamact.tools.fitting.examples import Examples
from tests.engine.feeds import film

FROZEN = Path(__file__).with_name("model-v1.toml")


def run(*words):
    return CliRunner().invoke(main, list(map(str, words)))


def write_site(folder, seed):
    """People here hurry, at nearly twice the usual pace. One moment in 2 s is labelled."""
    scene = simulate("lobby", seed, fps=2.5, seconds=360)
    scene.table.with_columns(pl.col("t") * 0.5).write_csv(folder / "tracks.csv")
    truth = scene.truth.filter(pl.col("t") % 4 == 0).select(
        pl.col("t") * 0.5, "id", "gait", "group"
    )
    truth.write_csv(folder / "truth.csv")
    return folder / "tracks.csv", folder / "truth.csv"


def test_a_fitted_model_does_better_on_another_recording_of_the_site(tmp_path):
    model, states = tmp_path / "site.model", tmp_path / "states.csv"
    fitted = run("fit", *write_site(tmp_path, 0), "--out", model)
    (line,) = (line for line in fitted.stdout.splitlines() if line.startswith("WALK"))
    before, after = map(float, line.split()[1:])
    assert after > before + 0.05

    tracks, truth = write_site(tmp_path, 1)
    scores = []
    for options in ((), ("--model", model)):
        assert run("replay", tracks, "--states", states, *options).exit_code == 0
        scores.append(json.loads(run("score", states, truth, "--json").stdout)["WALK"]["f1"])
    assert scores[1] > scores[0] + 0.05


def test_the_weights_are_those_of_scikit_learns_logistic_regression():
    rng, names = np.random.default_rng(0), Affinity.model_fields
    features = rng.normal(size=(800, len(names)))
    answers = features @ rng.normal(size=len(names)) > rng.logistic(size=800)
    prior = default_model().model_copy(update={"affinity": Affinity(**dict.fromkeys(names, 0))})
    ours = estimate([{"affinity": Examples(np.zeros(800), features, answers)}], prior, 4.0)
    theirs = LogisticRegression(alpha=4, fit_intercept=False, tol=1e-8).fit(features, answers)
    assert [*ours.affinity.model_dump().values()] == pytest.approx(theirs.coef_[0], abs=0.002)
    assert ours.approach == prior.approach


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        ("t,id,party\n0,1,a\n", "neither a column group nor a column gait"),
        ("t,id,gait\n0,1,WALK\n", "labels 1 moments"),
        ("t,id,gait\n" + "".join(f"{t},9,WALK\n" for t in range(6)), "same tracks"),
        ("t,id,gait\n" + "".join(f"{900 + t},1,WALK\n" for t in range(6)), "no frame from"),
    ],
)
def test_labels_that_cannot_be_fitted_to_are_refused(tmp_path, labels, cause):
    tracks, truth, model = (tmp_path / name for name in ("tracks.csv", "truth.csv", "site.model"))
    tracks.write_text("t,id,x,y\n" + "".join(f"{k / 5},1,{k / 4},0\n" for k in range(50)))
    truth.write_text(labels)
    assert cause in run("fit", tracks, truth, "--out", model).stderr
    assert not model.exists()


def test_a_model_of_version_1_opens_from_beside_the_site_file(tmp_path):
    (tmp_path / "hurried.model").write_bytes(FROZEN.read_bytes())
    (tmp_path / "site.toml").write_text('[engine]\nmodel = "hurried.model"\n')
    gaits = []
    for engine in (Engine(), Engine(config=load_site(tmp_path / "site.toml"))):
        for frame in film(lambda t: {1: (3 * t, 0)}, 5):
            engine.push(frame)
        gaits += engine.states()["gait"]
    assert gaits == ["RUN", "WALK"]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("version = 1", "version = 2", "upgrade streamact"),
        ("[approach]", "[[", "not an activity model"),
        ("crossers", "crosses", "unknown key 'crosses'"),
    ],
)
def test_a_file_that_is_no_model_is_refused(tmp_path, old, new, cause):
    (tmp_path / "site.model").write_text(FROZEN.read_text().replace(old, new))
    with pytest.raises(Refusal, match=cause):
        load_model(tmp_path / "site.model")
