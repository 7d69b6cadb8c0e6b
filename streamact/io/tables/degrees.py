"""Projects longitude and latitude to metres, in UTM, so that zones can be drawn on any map."""

from statistics import median_low

import numpy as np
import polars as pl
import utm

from streamact.core.errors import Refusal

_FARTHEST = 10  # degrees from the first position; UTM stretches distances there by up to 2.5%


class Projection:
    """Keeps to the UTM zone of a file's first rows."""

    def __init__(self) -> None:
        self._origin: tuple[float, float] | None = None

    def to_metres(self, rows: pl.DataFrame) -> pl.DataFrame:
        lon, lat = rows["x"].to_numpy(), rows["y"].to_numpy()
        # A receiver that has no fix reports 0, 0.
        given = np.isfinite(lon + lat) & ((lon != 0) | (lat != 0))
        usable = given & (np.abs(lon) <= 180) & (lat >= -80) & (lat <= 84)
        if 2 * usable.sum() < given.sum():
            x, y = lon[given & ~usable][0], lat[given & ~usable][0]
            raise Refusal(f"{x:g}, {y:g} is no longitude and latitude: for metres, give --unit m")
        east, north = np.full((2, len(rows)), np.nan)
        if not usable.any():
            return rows.with_columns(x=east, y=north)
        if self._origin is None:
            self._origin = median_low(lat[usable]), median_low(lon[usable])
        zone, northern = utm.latlon_to_zone_number(*self._origin), bool(self._origin[0] >= 0)
        far = usable & (np.abs((lon - self._origin[1] + 180) % 360 - 180) > _FARTHEST)
        if far.sum() > 1 + usable.sum() // 100:
            raise Refusal("the positions are too far apart for one map: give each site a file")
        if (usable := usable & ~far).any():
            east[usable], north[usable], *_ = utm.from_latlon(
                lat[usable], lon[usable], zone, force_northern=northern
            )
        note = f"degrees were projected to metres in UTM zone {zone}{'N' if northern else 'S'}"
        return rows.with_columns(x=east, y=north, note=pl.lit(note))
