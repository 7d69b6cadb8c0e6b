"""What the formation detectors write down."""

from streamact.config.grammar import FORMATIONS
from streamact.core.compiled.jit import step
from streamact.core.compiled.records import Record, record
from streamact.core.compiled.spatial_hash import length

RING, RANK, FILE, MASS, TRAIL = map(FORMATIONS.index, ("ring", "rank", "file", "mass", "trail"))
ABREAST_METRES = 1.0

FORMED = record(  # by row
    ("i8", "kind"),  # one of the formations, or NOBODY
    ("i8", "root"),  # the lowest row in the same formation
    ("i8", "ahead"),  # the row that they are directly behind, or NOBODY
    ("i8", "hurried"),  # the last tick at which they walked too fast for a queue
    ("i8", "joined"),  # what that was when they joined a file, so when their wait began
    ("i8", "queued"),  # the last tick at which they were in a file
    ("f8", "strength"),  # of the evidence for it, from 0 to 1
    ("f8", "close", "on_ring"),  # running means: close neighbours, and standing on a large ring
    ("f8", "anchor_x", "anchor_y"),  # where their last step ended
    ("f8", "heading_x", "heading_y"),  # of that step, or zero if they have taken none
    ("i8", "stepped", "lined_up"),  # its tick, and the last at which they stood in a line
    ("f8", "facing_x", "facing_y"),  # along their line if they stand in one, or else the heading
)


@step
def are_pressed(a: Record, b: Record, dx: float, dy: float) -> bool:
    """Whether a formation explains why two people are near. Those abreast in a file chose to be."""
    if a.kind == MASS or b.kind == MASS:
        return True
    if a.kind != FILE and b.kind != FILE and not (a.kind == TRAIL and a.root == b.root):
        return False
    along = abs(dx * a.facing_x + dy * a.facing_y) + abs(dx * b.facing_x + dy * b.facing_y)
    distance = length(dx, dy)
    return not (a.root == b.root and along < distance < ABREAST_METRES)
