"""Reads a homography from a text file of nine numbers."""

import re
from pathlib import Path

import numpy as np

from streamact.errors import Refusal
from streamact.ground import facing_the_ground
from streamact.inputs.text import named, open_text


def read_homography(path: Path) -> tuple[tuple[float, ...], ...]:
    with named(path), open_text(path) as file:
        text = re.sub(r"#.*", "", file.read(2**16))
        try:
            matrix = np.array(re.findall(r"[^\s,;\[\]]+", text), np.float64).reshape(3, 3)
            np.asarray_chkfinite(matrix)
        except ValueError as error:
            raise Refusal("a homography is nine numbers with decimal points, in 3 rows") from error
        return tuple(map(tuple, facing_the_ground(matrix).tolist()))
