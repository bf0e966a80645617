/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the BPF programs and user space share: map keys and values, updates and uprobe cookies. */
#ifndef BPF_ABI_SHARED_H
#define BPF_ABI_SHARED_H

#include <linux/types.h>

#include "abi/verbs.h"

#define COMM_SIZE 16
#define KERNEL_NAME_SIZE 32
#define DEVICE_NAME_SIZE 64
#define GID_SIZE 16

/* What util/job.c calls the processes that run its jobs. */
#define WORKER_NAME "snoop-worker"

/* What a QP lets its peer do, with the values of enum ibv_access_flags. */
#define ACCESS_REMOTE_WRITE (1 << 1)
#define ACCESS_REMOTE_READ (1 << 2)
#define ACCESS_REMOTE_ATOMIC (1 << 3)
#define ACCESS_REMOTE_ALL (ACCESS_REMOTE_WRITE | ACCESS_REMOTE_READ | ACCESS_REMOTE_ATOMIC)

#define ATOMIC_BYTES 8
/* The byte count of a UD receive includes the space for the GRH. */
#define GRH_BYTES 40

/* Why the programs dropped something. */
enum loss {
	LOSS_COUNTS_MAP, /* no room for a cell */
	LOSS_POLL_TOO_LONG,
	LOSS_CALL_MAP, /* no room to note a call that is under way */
	LOSS_QP_MAP,
	/* After these, the registry may be out of date. */
	LOSS_DISCOVERY_MAP, /* no room for a child, or for a uverbs command */
	LOSS_RING_BUFFER,
	LOSS_MISSED_RETURN, /* of a function that kprobes hook */
	/* This one concerns `rdmasnoop events` alone. */
	LOSS_RAW_EVENT,
	LOSS_CAUSES,
};

/* The single value of the `state` map, which user space maps into its memory. */
struct shared_state {
	__u64 lost[LOSS_CAUSES];
	__u64 destroyed; /* QPs */
	__u32 tracer_pidns;
	__u32 tracer_pid;
	__u32 page_size;
	__u32 backlog_quarters; /* how full the ring buffer's backlog in user space is */
	__u32 reads_rxe_queues; /* so uprobes must not count those QPs too */
};

/* Identifies a QP uniquely. Addresses and QP numbers are reused, but never at the same time. */
struct qp_id {
	__u64 address; /* of the kernel's ib_qp */
	__u64 born_ns;
};

/*
 * A second key for a QP: its pid and ibv_qp address, or its ib_device address and its QP number.
 * For QP 1, that number is gsi_number().
 */
struct qp_alias {
	__u64 scope; /* zero: no alias */
	__u64 name;
};

static inline __u64 gsi_number(__u64 port)
{
	return port << 32 | 1;
}

/* The value of the `qps` map, keyed by ib_qp address, and of the `aliases` map. */
struct qp_binding {
	struct qp_id id;
	struct qp_alias by_handle;
	struct qp_alias by_number;
	__u16 type;
	__u16 user;
	/* Of its send queue on rxe; in the `qps` map only. */
	__u32 sq_shift;
	__u64 sq_position; /* how far it is counted */
	__u64 sq_buffer;
	__u64 sq_mask;
};

/* Before anything is counted, `sq_position` says whether the programs saw the QP's creation. */
#define SQ_NEW 0
#define SQ_OLDER 1

/* Stands for the doorbell record of a CQ that is read without one. */
#define NO_DBREC 1

struct cq_place {
	/* The kernel's ib_cq or, without BTF, the process's ibv_cq. For DEVX, the ib_uobject. */
	__u64 object;
	__u64 address;
	__u64 dbrec; /* zero: the CQ is not known */
	__u64 found_ns;
	__u32 entries;
	__u32 entry_size;
	__u64 serial; /* tells it from an earlier CQ at the same address */
};

/* The serial of a CQ whose creation was not seen, without BTF. */
#define CQ_SERIAL_UNKNOWN (~0ULL)

/* The value of the `places` map, keyed by ib_qp address: where an mlx5 QP's queues are. */
struct mlx5_places {
	__u64 mm; /* the addresses are in this address space */
	__u64 sq;
	__u64 sq_dbrec;
	__u32 sq_wqebbs; /* zero if the QP has no send queue */
	__u32 qpn;
	__u16 type;
	__u8 separate_sq;  /* the SQ has its own buffer, as in raw Ethernet and IPoIB QPs */
	__u8 ignored;	   /* no filter matches the QP */
	__u8 is_connected; /* it is in RTR or a later state */
	__u8 is_devx;
	__u8 lacks_sq; /* it has a send queue that has not been found yet */
	__u8 lacks_cqs;
	__u8 has_rq;		/* of its own, and not an SRQ */
	struct cq_place cqs[2]; /* for sends, and for receives */
};

/* What user space is told of those places. */
struct mlx5_summary {
	__u32 sq_wqebbs;
	__u8 known;
	__u8 separate_sq;
	__u8 has_cqs;
	__u8 lacks_sq;
	__u8 lacks_cqs;
};

static inline struct mlx5_summary mlx5_summarise(const struct mlx5_places *all)
{
	return (struct mlx5_summary){ .sq_wqebbs = all->sq_wqebbs,
				      .known = true,
				      .separate_sq = all->separate_sq,
				      .has_cqs = all->cqs[0].dbrec || all->cqs[1].dbrec,
				      .lacks_sq = all->lacks_sq,
				      .lacks_cqs = all->lacks_cqs };
}

enum devx_method {
	METHOD_OTHER,
	METHOD_CREATE,
	METHOD_MODIFY,
	METHOD_DESTROY,
	METHOD_REGISTER_UMEM,
	METHOD_CREATE_VERBS_CQ,
};

/* The value of the `devx_calls` map: the uverbs command that a thread is in. */
struct devx_call {
	__u64 ioctl; /* the address of its header */
	__u64 file;
	__u32 node;
	__u16 method;
	/* For a change of a QP's state. */
	__u16 state;
	__u64 qp;
};

enum op {
	OP_WRITE,
	OP_READ,
	OP_SEND,
	OP_ATOMIC,
	OP_RECV,
	OP_OTHER,
	OP_COUNT,
};

/* Bucket 0 holds empty WRs, and bucket N the sizes from 2^(N-1) to 2^N - 1. */
#define SIZE_BUCKETS 41

/* Cells that count something other than WRs, and what their `index` then is. */
enum {
	CELL_ERROR = OP_COUNT, /* see error_index() */
	CELL_MISSED,	       /* an enum miss */
	CELL_WRITTEN,	       /* zero; receives consumed by an RDMA write with immediate */
	/* These five: the size bucket of an MR that a kernel ULP registered for its peer. */
	CELL_TO_BE_READ, /* in full, unless the I/O fails */
	CELL_TO_BE_WRITTEN,
	CELL_MAY_BE_READ, /* in part, or not at all */
	CELL_MAY_BE_WRITTEN,
	CELL_EXPOSED, /* its length or its direction is not known */
	CELL_UCX,     /* this and higher kinds belong to a process; see ucx.h */
};

/*
 * Marks the kind of every cell that the reader of mlx5's queues counts in, since uprobes may count
 * the same QP. Its CELL_ERROR cells have a CQE's syndrome in place of the status. See reader.h.
 */
#define CELL_OF_READER 0x100

#define ERROR_STATUS_BITS 8

/* A completion's status, and the vendor's own code for it. */
static inline __u32 error_index(__u32 status, __u32 vendor_error)
{
	return vendor_error << ERROR_STATUS_BITS | (__u8)status;
}

enum miss {
	MISS_NONE,
	MISS_TOO_LONG,
	MISS_UNREADABLE,
	MISS_BEGUN_EARLIER,
	MISS_COUNT,
};

/* The `counts` map has a cell for each QP, kind of WR and size bucket. Cells only grow. */
struct cell_key {
	struct qp_id qp;
	__u32 kind; /* an enum op, or CELL_* */
	__u32 index;
};

struct cell {
	__u64 count;
	__u64 bytes; /* for CELL_ERROR, the time of the latest */
};

struct process_info {
	__u64 start_ns;
	__u32 pid; /* in rdmasnoop's pid namespace; zero if it has none there */
	__u32 uid;
	char comm[COMM_SIZE];
};

enum update_kind {
	UPDATE_CREATE,
	UPDATE_MODIFY,
	UPDATE_DESTROY,
	UPDATE_FOUND,	/* by a walk */
	UPDATE_QUERIED, /* by one of our own queries */
	UPDATE_RESCAN,	/* a QP may exist that the programs cannot describe; see `device_address` */
	UPDATE_FORK,	/* only `owner` is set */
	UPDATE_THREAD_EXIT,   /* only `owner` and `thread` are set */
	UPDATE_DEVX,	      /* `file` has DEVX objects that no other update describes */
	UPDATE_UCX_LOADED,    /* only `owner` is set */
	UPDATE_UCX_INHERITED, /* likewise */
	UPDATE_CGROUP,	      /* a struct cgroup_update, and no other */
	UPDATE_RAW_EVENT,     /* likewise, a struct raw_event */
};

/* Which parts of an update are filled in. */
enum update_has {
	HAS_IDENTITY = 1 << 0, /* from `device` to `kernel_name` */
	HAS_STATE = 1 << 1,
	HAS_PEER_QPN = 1 << 2,
	HAS_PEER_ADDRESS = 1 << 3,
	HAS_SQ_PSN = 1 << 4,
	HAS_UNTRACKED = 1 << 5, /* netlink does not list this QP */
	HAS_RQ_PSN = 1 << 6,
	HAS_RESET = 1 << 7, /* its queues restart at index zero */
	HAS_OUTSTANDING = 1 << 8,
	HAS_DEVX = 1 << 9,	 /* from a firmware command; with HAS_IDENTITY, of a DEVX QP */
	HAS_LIVE_PSNS = 1 << 10, /* both, as a query that began at `time_ns` found them */
	HAS_RD_ATOMIC = 1 << 11,
	HAS_DEST_RD_ATOMIC = 1 << 12,
};

/* Sent when a QP is created, modified, destroyed or found, and never for a WR. */
struct kernel_update {
	__u32 kind;
	__u32 has;
	__u64 time_ns;
	struct qp_binding binding; /* id.born_ns is zero if the maps do not hold it */
	struct process_info owner;
	struct verbs_qp verbs;
	struct mlx5_summary queues;
	__u32 thread; /* in rdmasnoop's pid namespace for an exit, else in the host's */

	__u32 device; /* its index; for DEVX, the dev_t of its uverbs node */
	__u32 driver;
	__u32 port;
	__u32 qpn;
	__u32 handle; /* the QP's uverbs handle within `file` */
	union {
		__u64 file;
		__u64 device_address; /* of the ib_device to rescan; zero: all of them */
	};
	__u64 mm;	 /* the owner's, for DEVX */
	__u32 gid_index; /* for DEVX and without BTF, in place of `local_gid` and `gid_type` */
	__u8 local_gid[GID_SIZE];
	char device_name[DEVICE_NAME_SIZE];
	char kernel_name[KERNEL_NAME_SIZE];

	__u32 state;
	__u32 mtu; /* in bytes; zero if not given */
	__u32 sq_psn;
	__u32 rq_psn;
	__u32 peer_qpn;
	__u32 peer_lid;
	__u8 peer_gid[GID_SIZE];
	__u8 gid_type;
	__u8 access;
	__u8 access_given; /* those of ACCESS_REMOTE_ALL that `access` is about */
	__u8 max_rd_atomic;
	__u8 max_dest_rd_atomic;
	__u32 outstanding;
	__u32 completed; /* changes whenever a WR completes */
};

#define CGROUP_NAME_SIZE 256
/* A path that is longer loses its outer components. One in a node of kind has about 350 bytes. */
#define CGROUP_PATH_SIZE 768

/* A process's cgroup in one hierarchy. */
struct cgroup_path {
	__u32 first; /* the first of the paths that are sent together */
	__u32 size;
	char components[CGROUP_PATH_SIZE + CGROUP_NAME_SIZE]; /* innermost first, each terminated */
};

struct cgroup_update {
	__u32 kind;
	struct process_info owner;
	struct cgroup_path path;
};

/* A walk of the kernel's table of a device's QPs is over when its next id is this. */
#define QP_TABLE_END (1ULL << 32)

/* Without BTF, what the kprobes saw of our latest query of a QP. For a device, only the address. */
#define PEEK_WORDS 64

/* The expected start of struct ib_qp_attr. User space checks it against netlink's answer. */
struct peeked_attributes {
	__u32 state;
	__u32 former_state;
	__u32 mtu; /* an enum ibv_mtu */
	__u32 unused[2];
	__u32 rq_psn;
	__u32 sq_psn;
	__u32 peer_qpn;
	__u32 rest[64]; /* the access flags, and then somewhere the path and the read depths */
};

/* What may be a struct ib_gid_attr. Its port was a byte before Linux 5.13. */
struct peeked_gid {
	__u64 first;
	__u64 device;
	__u8 gid[GID_SIZE];
	__u32 type;
	__u16 index;
	__u8 byte_port;
	__u32 port;
};

#define PEEK_GIDS 4

struct qp_peek {
	__u64 address;
	__u64 targets[PEEK_WORDS]; /* what each of its first words points to */
	struct peeked_attributes attributes;
	struct peeked_gid gids[PEEK_GIDS]; /* those of the same that name its device next */
	__u64 gid_count;
};

/*
 * The value of the `made` map, which is used without BTF: a uverbs object that a process created
 * while tracing. It has two keys: the pid with the address of the process's own object, and
 * KEY_BY_UOBJECT with the address of the kernel's ib_uobject.
 */
#define KEY_BY_UOBJECT (~0ULL)
struct uobject_info {
	struct process_info owner;
	__u64 command[6]; /* the start of the provider's private command to the driver */
	__u64 command_size;
	__u64 made_ns;
};

/* What a probed function does. */
enum probe_role {
	ROLE_NONE,
	ROLE_POST_SEND,
	ROLE_START,
	ROLE_COMPLETE,
	ROLE_ABORT,
	ROLE_SET_SGE,
	ROLE_SET_INLINE,
	ROLE_SET_LIST,
	ROLE_BUILD,			  /* plus an enum op */
	ROLE_UCX = ROLE_BUILD + OP_COUNT, /* plus an enum ucx_function */
};

/* The `trap_counters` map has one for each process whose uprobes have a CPU budget. */
struct trap_counter {
	__u64 traps;
	__u64 closed; /* the uprobes are being detached, and count nothing more */
};

/* A uprobe's cookie: the role, a flag, its index in `trap_counters` or zero, and the pid. */
#define COOKIE_ROLE_MASK 0xff
#define COOKIE_NO_RETURN_PROBE 0x100
#define COOKIE_COUNTER_SHIFT 9
#define COOKIE_PID_SHIFT 32

/* Finds a uprobe's cookie on kernels that have none. Return probes use the address zero. */
struct site_key {
	__u64 pid;
	__u64 address;
};

/* Identifies WRs that a thread has built or posted, and the provider has not yet accepted. */
struct batch_key {
	__u32 pid;
	__u32 thread;
	__u64 handle; /* zero: the call that the thread is in */
};

/* The offset of a batch's 32-bit `live` flag, which is all that user space reads of it. */
#define BATCH_LIVE_OFFSET 72

/* No device takes more in one WR. The bound is for the verifier, and against garbage. */
#define MAX_SGES 128
/* A WR list is walked in two nested loops of this length, which keeps verification short. */
#define WR_LIST_STRIDE 64

#endif
