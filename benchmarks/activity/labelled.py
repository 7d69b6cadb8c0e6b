"""Public scenes with human labels, for fitting the defaults and measuring them.

A scene is a folder of `tracks.csv` (`t,id,x,y`) and `groups.csv` (`group,id,t_start,t_end,label`).
In a crowd scene the label is `together`, and whoever is not listed is alone. Empty times mean
always. In an acted scene the labels are incomplete, so only labelled people are judged.
"""

from pathlib import Path
from typing import NamedTuple

import polars as pl

from streamact.core.frame import Frame
from streamact.io.reading import read_frames

GAIT_OF = {"stand_together": "STAND", "walk_together": "WALK", "run_together": "RUN"}


class LabelledScene(NamedTuple):
    name: str
    frames: list[Frame]
    truth: pl.DataFrame | None  # in the form that `streamact score` reads

    @property
    def site(self) -> str:
        """Clips from one camera are left out of a fit together."""
        return self.name.split("_")[0]


def load_scene(folder: Path) -> LabelledScene:
    rows = pl.read_csv(
        folder / "tracks.csv", columns=["t", "id"], schema_overrides={"t": pl.Float64}
    )
    times = dict.fromkeys(("t_start", "t_end"), pl.Float64)
    spans = pl.read_csv(folder / "groups.csv", schema_overrides={"group": pl.String, **times})
    spans = spans.with_columns(pl.col("t_start").fill_null(-1e18), pl.col("t_end").fill_null(1e18))
    now = rows.join(spans, "id").filter(pl.col("t").is_between("t_start", "t_end"))
    label = pl.col("label")
    truth = now.group_by("t", "id").agg(
        pl.col("group").filter(label.is_in(["together", *GAIT_OF])).min(),
        gait=label.replace_strict(GAIT_OF, default=None, return_dtype=pl.String).min(),
        judged=label.is_in([*GAIT_OF, "approach", "split"]).any() & (label != "other").all(),
    )
    if "together" in spans["label"]:
        truth = rows.join(truth, ["t", "id"], "left")
    else:
        truth = truth.filter("judged")
    frames = [reading.frame for reading in read_frames(folder / "tracks.csv")]
    return LabelledScene(folder.name, frames, truth.drop("judged").fill_null("").sort("t", "id"))
