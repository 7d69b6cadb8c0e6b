"""What both pictures have in common. The colours are those of the live page."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure

from streamact.config.grammar import GAITS
from streamact.core.atomic import replacing

GAIT_COLOURS = dict(zip(GAITS, ("#0072b2", "#009e73", "#d55e00"), strict=True))
MEET = "#a23b91"
INK = "#1c2530"
SOFT = "#5d6a79"
FAINT = "#8793a1"
RULE = "#e1e5ea"

_SETTINGS: dict[Any, Any] = {
    "font.size": 9,
    "text.color": INK,
    "text.parse_math": False,  # ids and names are the user's text, dollar signs and all
    "text.usetex": False,
    "axes.edgecolor": FAINT,
    "axes.labelcolor": SOFT,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "xtick.color": SOFT,
    "ytick.color": SOFT,
    "grid.color": RULE,
    "legend.frameon": False,
    "svg.fonttype": "none",
}


def save(draw: Callable[[], Figure], path: Path) -> None:
    """Draw a figure in our style, and write it in the format that the path's suffix names."""
    with mpl.rc_context(_SETTINGS), replacing(path) as file:
        draw().savefig(file, format=path.suffix[1:].lower(), dpi=130, bbox_inches="tight")


def clipped(name: object, most: int) -> str:
    text = "".join(letter if letter.isprintable() else " " for letter in str(name))
    return text if len(text) <= most else text[: most - 1] + "…"


def short_id(id: object) -> str:
    """Keep the end of a long id, since in "camera-1/17" that is what differs."""
    return clipped(str(id)[::-1], 8)[::-1]
