"""One node of a Ray cluster on loopback: `ray_node.py FOLDER PORT [head]`. It prints a line once it is up."""

import sys

from ray._private.node import Node
from ray._private.parameter import RayParams


class QuietNode(Node):
    def start_api_server(self, **_):
        """`ray start` runs this even with no dashboard or statistics, and it asks cloud metadata services about us."""


folder, port, *head = sys.argv[1:]
place = {"gcs_server_port": int(port), "no_monitor": True} if head else {"gcs_address": f"127.0.0.1:{port}"}
parameters = RayParams(
    node_ip_address="127.0.0.1",
    temp_dir=folder,
    num_cpus=1,
    num_gpus=0,
    resources={"TPU": 0},  # Ray would ask a metadata service about any that it found.
    object_store_memory=80_000_000,
    min_worker_port=0,
    max_worker_port=0,
    include_dashboard=False,
    include_log_monitor=False,
    _system_config={"health_check_initial_delay_ms": 0, "health_check_period_ms": 1000} if head else {},
    **place,
)
node = QuietNode(parameters, head=bool(head))
print("up", flush=True)
sys.stdin.read()
