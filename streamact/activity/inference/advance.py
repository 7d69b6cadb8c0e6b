"""All that happens at a tick before the sampler runs, as one call from Python."""

from streamact.activity.evidence.affinity import weigh_pairs
from streamact.activity.evidence.approach import weigh_approaches
from streamact.activity.evidence.formations.detect import find_formations
from streamact.activity.evidence.neighbours import relink
from streamact.activity.evidence.tables import Evidence
from streamact.activity.inference.slide import seed, slide
from streamact.activity.window import Window
from streamact.core.compiled.jit import unchecked_kernel
from streamact.core.compiled.records import Record


@unchecked_kernel
def advance(w: Window, evidence: Evidence, tracks: Record, t: float) -> None:
    """Add the tick at time `t`, weigh its evidence, and extend the tree over it."""
    slide(w, evidence, tracks, t)
    relink(w, evidence.observed, evidence.surroundings, evidence.areas)
    find_formations(w, evidence)
    weigh_pairs(w, evidence)
    weigh_approaches(w, evidence)
    seed(w, evidence.observed)
