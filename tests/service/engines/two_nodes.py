"""A Ray cluster of two nodes on loopback. It prints the environment with which to join it.

A line on standard input kills the second node, and the end of input stops both.
"""

import json
import os
import sys

from streamact.service.engines.cluster import private_nodes

if __name__ == "__main__":
    with private_nodes() as options:
        from ray.cluster_utils import Cluster

        cluster = Cluster()
        prompt = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 300}
        try:
            cluster.add_node(**options, num_cpus=1, _system_config=prompt)
            second = cluster.add_node(**options, num_cpus=1)
            assert cluster.address.startswith("127.0.0.1:")
            ours = {name: value for name, value in os.environ.items() if name.startswith("RAY_")}
            print(json.dumps(ours | {"RAY_ADDRESS": cluster.address}), flush=True)
            for _ in sys.stdin:
                cluster.remove_node(second, allow_graceful=False)
        finally:
            cluster.shutdown()
