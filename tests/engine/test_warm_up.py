import subprocess
import sys

SCRIPT = """
import gc
from numba.core.dispatcher import Dispatcher
from streamact import Engine, Frame, load_routes, load_site
from streamact.tools import bundled
from streamact.engine import warm_up
from streamact.io.reading import read_frames

def compiled():
    kernels = (o for o in gc.get_objects() if isinstance(o, Dispatcher))
    return {(kernel.__name__, signature) for kernel in kernels for signature in kernel.signatures}

routes = load_routes(bundled.ROUTES)
warm_up(routes)
ready = compiled()
engine = Engine(routes, load_site(bundled.SITE))
for reading in read_frames(bundled.RECORDING):
    engine.push(reading.frame)
    engine.states()
engine.state()
engine.push(Frame(0, ["a", "b"], [[0, 0], [1, 1]], [True, False]))
engine.push(Frame(1, [], []))
engine.silence(60)
engine.close()
print(len(ready) > 5, sorted(name for name, _ in compiled() - ready))
"""


def test_nothing_is_left_to_compile_in_the_middle_of_a_feed():
    done = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert done.stdout == "True []\n", done.stderr
