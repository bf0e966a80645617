"""Prints, as a C header, where a kernel's mlx5_ib keeps what the stand-in imitates.

usage: layout.py VMLINUZ MLX5_IB.KO
"""
import json
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

FIELDS = {
    "QP_SIZE": "mlx5_ib_qp",
    "QP_BUFFER": "mlx5_ib_qp.trans_qp.base.ubuffer.buf_addr",
    "QP_SQ_BUFFER": "mlx5_ib_qp.raw_packet_qp.sq.ubuffer.buf_addr",
    "QP_SQ_OFFSET": "mlx5_ib_qp.sq.offset",
    "QP_SQ_BLOCKS": "mlx5_ib_qp.sq.wqe_cnt",
    "QP_FLAGS": "mlx5_ib_qp.flags",
    "QP_DB": "mlx5_ib_qp.db",
    "CQ_SIZE": "mlx5_ib_cq",
    "CQ_UMEM": "mlx5_ib_cq.buf.umem",
    "CQ_ENTRY_SIZE": "mlx5_ib_cq.cqe_size",
    "CQ_DB": "mlx5_ib_cq.db",
    "DB_PAGE_SIZE": "mlx5_ib_user_db_page",
    "DB_PAGE_UMEM": "mlx5_ib_user_db_page.umem",
    "DEVX_SIZE": "devx_obj",
    "DEVX_ID": "devx_obj.obj_id",
}


def unpack_kernel(image):
    """The boot protocol's header says where the compressed kernel is. Its size follows it."""
    start = (image[0x1f1] + 1) * 512
    offset, length = struct.unpack_from("<II", image, 0x248)
    payload = image[start + offset:][:length - 4]
    program = "xz" if payload.startswith(b"\xfd7zXZ") else "zstd"
    return subprocess.run([program, "-dc"], input=payload, stdout=subprocess.PIPE,
                          check=True).stdout


def module_types(vmlinuz, module):
    with tempfile.NamedTemporaryFile() as base:
        base.write(unpack_kernel(Path(vmlinuz).read_bytes()))
        base.flush()
        dump = subprocess.check_output(["bpftool", "-j", "-B", base.name, "btf", "dump", "file",
                                        module])
    return {entry["id"]: entry for entry in json.loads(dump)["types"]}


def members(types, entry, offset):
    for member in entry["members"]:
        at, inner = offset + member["bits_offset"] // 8, types.get(member["type_id"])
        if member["name"] == "(anon)":
            yield from members(types, inner, at)
        else:
            yield member["name"], (at, inner)


def measure(types, path):
    """The size of a structure, or the offset of a field in it."""
    root, *names = path.split(".")
    offset, entry = 0, next(entry for entry in types.values()
                            if (entry["kind"], entry["name"]) == ("STRUCT", root))
    for name in names:
        offset, entry = dict(members(types, entry, offset))[name]
    return offset if names else entry["size"]


def real_layout(vmlinuz, module):
    types = module_types(vmlinuz, module)
    return {macro: measure(types, path) for macro, path in FIELDS.items()}


def any_layout():
    """With no BTF nobody can look for the fields, so they only have to lie clear of ib_core's."""
    return {macro: 1024 + 48 * place if "." in path else 2048
            for place, (macro, path) in enumerate(FIELDS.items())}


if __name__ == "__main__":
    has_btf = b".BTF" in subprocess.check_output(["readelf", "--sections", sys.argv[2]])
    for name, number in (real_layout(*sys.argv[1:]) if has_btf else any_layout()).items():
        print(f"#define REAL_{name} {number}")
