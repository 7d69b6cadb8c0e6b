"""Fills NUMBA_CACHE_DIR with every kernel that `serve` needs. The image's build runs this."""

from streamact.engine import warm_up
from streamact.routes.store import load_routes
from streamact.tools import bundled

# The route filter is compiled only if there is a model to run it on. Any model will do.
warm_up(load_routes(bundled.ROUTES))
