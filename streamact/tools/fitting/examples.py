"""Runs the model over labelled tracks, and pairs what it saw at each tick with the right answer."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.special import logit

from streamact.activity.parameters import Parameters
from streamact.activity.publish.stage import ActivityStage
from streamact.activity.recogniser import Recogniser
from streamact.config.engine import EngineSettings
from streamact.config.fitted import FittedModel
from streamact.config.grammar import GAITS
from streamact.core.arrays import AnyArray, Floats
from streamact.core.event_log import EventLog
from streamact.scoring.tables import with_labels
from streamact.tracking.stage import Step

# An approach comes true if the two are nearly still and near each other for a while, and soon.
WITHIN_SECONDS, STILL, BESIDE_METRES, LEAST_TICKS = 10.0, 0.3, 2.5, 3


class Examples(NamedTuple):
    """A row of `features` for each time `t` and `answer`."""

    t: Floats
    features: Floats
    answers: AnyArray

    @classmethod
    def joined(cls, parts: Iterable[Examples]) -> Examples:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def before(self, t: float) -> Examples:
        return Examples(*(column[self.t < t] for column in self))


def collect(
    steps: Iterable[Step], truth: pl.DataFrame | None, model: FittedModel
) -> dict[str, Examples]:
    """Return examples for each field of `FittedModel`. With no truth, there are only approaches."""
    ticks = list(_ticks(steps, model.parameters()))
    if not ticks:
        return {}
    people, pairs = (
        pl.DataFrame({name: np.concatenate([part[name] for part in parts]) for name in parts[0]})
        for parts in zip(*ticks, strict=True)
    )
    # Of someone whom several cameras see, a row with a label is kept.
    people = with_labels(people, truth).sort(
        "tick", "group", "gait", nulls_last=True, maintain_order=True
    )
    people = people.unique(["tick", "row"], keep="first", maintain_order=True)
    grouped = people.filter(pl.col("group").is_not_null())
    pairs = _with_both(pairs, grouped).with_columns(together=_together())
    gaits = people.filter(pl.col("gait").is_in(GAITS), "has_velocity")
    gaits = gaits.with_columns(code=pl.col("gait").replace_strict(GAITS, range(len(GAITS))))
    said = pairs.filter(pl.col("p_group") > 0, pl.col("said_group") == pl.col("said_group_b"))
    said_gaits = gaits.filter(pl.col("said_gait") >= 0)
    return {
        "affinity": _examples(pairs.filter("described"), "features", "together"),
        "approach": _examples(_approaches(people), "approach", "arrived"),
        "speed_mean": _examples(gaits, "speed", "code"),
        "ring_radius": _examples(_rings(grouped), "size", "radius"),
        "group_calibration": _log_odds(_examples(said, "p_group", "together")),
        "state_calibration": _log_odds(
            _examples(said_gaits, "p_gait", pl.col("said_gait") == pl.col("code"))
        ),
    }


def _ticks(
    steps: Iterable[Step], parameters: Parameters
) -> Iterator[tuple[dict[str, AnyArray], dict[str, AnyArray]]]:
    """Yield columns for the people who are seen at each tick, and for the pairs of neighbours."""
    stage = None
    for tick, (sighting, after_reset, messages, *_) in enumerate(steps):
        if stage is None or after_reset:
            log = EventLog("")
            stage = ActivityStage(log, Recogniser(0, parameters), EngineSettings().proposals)
        log.t, before = sighting.t, stage.recogniser.ticks
        stage.detect(sighting)
        stage.revise(sighting)
        log.drain()
        if stage.recogniser.ticks == before:
            continue
        window, evidence = stage.recogniser.window, stage.recogniser.evidence
        rows = stage.recogniser.rows_of(np.concatenate([slots for _, slots in messages]))
        names = np.array([(m.feed, str(id)) for m, _ in messages for id in m.ids]).reshape(-1, 2)
        times = np.array([float(m.t) for m, _ in messages for _ in m.ids])
        names, times, rows = names[rows >= 0], times[rows >= 0], rows[rows >= 0]
        observed, links = evidence.observed[rows], np.flatnonzero(window.pairs["span"] & 1)
        people = {
            "tick": np.full(len(rows), tick),
            "row": rows,
            "t": times,
            "feed": names[:, 0].astype(np.str_),
            "id": names[:, 1].astype(np.str_),
            **{name: window.people[name][rows] for name in ("target", "ring_size")},
            "approach": evidence.approaches["features"][rows],
            **{name: observed[name] for name in ("x", "y", "speed", "has_velocity", "born")},
            **stage.beliefs(rows),
        }
        pairs = {
            "tick": np.full(len(links), tick),
            "row": window.pairs["a"][links].astype(np.int64),
            "row_b": window.pairs["b"][links].astype(np.int64),
            **{name: evidence.histories[name][links] for name in ("features", "described")},
        }
        yield people, pairs


def _with_both(pairs: pl.DataFrame, people: pl.DataFrame) -> pl.DataFrame:
    others = people.select("tick", pl.exclude("tick").name.suffix("_b"))
    pairs = pairs.join(people, ["tick", "row"], maintain_order="left")
    return pairs.join(others, ["tick", "row_b"], maintain_order="left")


def _together() -> pl.Expr:
    return (pl.col("group") == pl.col("group_b")) & (pl.col("group") != "")


def _approaches(people: pl.DataFrame) -> pl.DataFrame:
    """The tracks show who stopped by whom. Labels can only say that they were strangers even so."""
    who = ["row", "born", "row_b", "born_b"]
    aims = people.filter(pl.col("target") >= 0).select("tick", "row", row_b="target")
    aims = _with_both(aims, people)
    still = people.filter(pl.col("speed") < STILL, "has_velocity").drop("approach")
    meetings = aims.select(who).unique().join(still, ["row", "born"])
    meetings = meetings.join(
        still.select("tick", pl.col("row", "born", "x", "y", "group").name.suffix("_b")),
        ["tick", "row_b", "born_b"],
    )
    gap = ((pl.col("x") - pl.col("x_b")) ** 2 + (pl.col("y") - pl.col("y_b")) ** 2).sqrt()
    meetings = meetings.filter(gap < BESIDE_METRES, _together().fill_null(True)).sort("t")
    meetings = meetings.select(*who, "t", met=pl.col("t").shift(1 - LEAST_TICKS).over(who))
    aims = aims.sort("t", maintain_order=True).join_asof(
        meetings, on="t", by=who, strategy="forward", check_sortedness=False
    )
    return aims.with_columns(
        arrived=(pl.col("met") - pl.col("t") < WITHIN_SECONDS).fill_null(False)
    )


def _rings(people: pl.DataFrame) -> pl.DataFrame:
    """Return the size and the mean radius of each group that stands."""
    x, y = ((pl.col(axis) - pl.mean(axis)) / pl.col("ring_size") for axis in "xy")
    groups = people.filter(pl.col("group") != "").group_by("tick", "group", maintain_order=True)
    rings = groups.agg(
        pl.first("t"), pl.max("speed"), size=pl.len(), radius=(x**2 + y**2).sqrt().mean()
    )
    return rings.filter(pl.col("size") > 1, pl.col("speed") < STILL)


def _examples(table: pl.DataFrame, features: str, answer: str | pl.Expr) -> Examples:
    values = table[features].to_numpy().astype(np.float64)
    return Examples(table["t"].to_numpy(), values, table.select(answer).to_series().to_numpy())


def _log_odds(examples: Examples) -> Examples:
    odds = logit((examples.features + 0.01) / 1.02)
    return examples._replace(features=np.column_stack([odds, np.ones(len(odds))]))
