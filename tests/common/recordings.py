"""Recordings made up from docs/output.md, as another program would write them."""
import datetime
import json

# The second at which they all begin.
EPOCH = 1800000000


def line(kind, host, after, **fields):
    time = datetime.datetime.fromtimestamp(EPOCH + after, datetime.timezone.utc)
    return {"type": kind, "schema": 1, "host": host, "time": f"{time:%Y-%m-%dT%H:%M:%S.%f}Z",
            **fields}


def row(pid, wrs, size, qpn=17, op="write", **fields):
    low = 1 << size.bit_length() >> 1
    return {"pid": pid, "start": 1, "comm": f"rank{pid}", "rdma_status": "has_qps",
            "device": "mlx5_0", "port": 1, "serial": pid * 1000 + qpn, "local": {"qpn": qpn},
            "qp_type": "RC", "qps": 1, "ops": {op: {"wrs": wrs, "bytes": wrs * size}},
            "histograms": {op: [{"min": low, "max": max(2 * low - 1, 0), "count": wrs}]},
            "passive": False, "source": "ring", "accuracy": "exact", "recv_accuracy": "exact",
            "control_accuracy": "exact", **fields}


def port(size, **fields):
    return {"device": "mlx5_0", "port": 1, "state": "ACTIVE", "tx_bytes": size, "rx_bytes": 0,
            "tx_packets": size // 1000, "rx_packets": 0, **fields}


def recording(intervals, host="node1", gid="192.0.2.1", begin=0, step=0.1):
    """Each interval is a list of rows and events, or a dictionary of its fields."""
    yield line("recording", host, begin, version=1, interval=step, clock={"synchronized": True},
               devices=[{"name": "mlx5_0", "ports": [{"port": 1, "gids": [gid]}]}])
    end = begin
    for number, items in enumerate(intervals, 1):
        end = begin + number * step
        fields = items if isinstance(items, dict) else {
            "rows": [item for item in items if "event" not in item]}
        yield line("interval", host, end, seconds=step, lost=0, **fields)
        for item in items if isinstance(items, list) else []:
            if "event" in item:
                yield line("event", host, end - step / 2, count=1, **item)
    yield line("end", host, end)


def write(path, intervals, **options):
    with path.open("w") as file:
        for item in recording(intervals, **options):
            print(json.dumps(item, separators=(",", ":")), file=file)
    return path
