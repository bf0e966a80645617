"""Made-up connections for the recordings of recordings.py."""
TENANT = {"job": {"id": "42", "step": None},
          "container": {"id": "f" * 64, "name": "torch", "runtime": "docker"}}


def connection(pid, qpn, peer, **fields):
    return {"pid": pid, "start": 1, "comm": f"rank{pid}", "rank": pid, **TENANT, "device": "mlx5_0",
            "port": 1, "serial": pid * 1000 + qpn, "qp_type": "RC", "state": "RTS",
            "local": {"qpn": qpn, "gid": "192.0.2.1"}, "peer": {"qpn": peer, "gid": "192.0.2.1"},
            "in_flight": 0, "outstanding": 0, "stalled_seconds": 0.0, "idle_seconds": 0.0, **fields}
