/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The record in which every route of discovery reports, and applying it to the registry. */
#ifndef COLLECT_REGISTRY_UPDATE_H
#define COLLECT_REGISTRY_UPDATE_H

#include "abi/raw_event.h"
#include "collect/registry/registry.h"

/* The kinds of update that come from user space, after the programs' own (enum update_kind). */
enum {
	UPDATE_VERBS = UPDATE_RAW_EVENT + 1, /* what the process's ibv_qp says */
	UPDATE_ANSWER,			     /* netlink's, to a query of one QP */
	UPDATE_ADDRESSES,		     /* the connection manager's */
	UPDATE_LISTED,			     /* one QP of a netlink dump */
	UPDATE_DUMP_DONE,		     /* the dump of `device` that began at `asked_ns` */
};

/* The two ends of a connected QP, and what it allows between them. */
struct qp_path {
	bool is_known;
	bool has_rights; /* the next three */
	uint8_t access;
	uint8_t max_rd_atomic;
	uint8_t max_dest_rd_atomic;
	uint8_t gid_type; /* of `local_gid` */
	uint16_t peer_lid;
	uint32_t peer_qpn;
	uint8_t peer_gid[GID_SIZE];
	uint8_t local_gid[GID_SIZE];
};

struct netlink_answer {
	int error;
	struct nldev_resource resource;
	uint64_t asked_ns;
	/* Without BTF, what a kprobe saw of the query. Each is zero if it is not known. */
	uint64_t address;
	uint32_t mtu;
	struct qp_path path;

	/* Of a dump. */
	struct device *device;
	struct owner *owner; /* NULL: not known */
	uint64_t handle;     /* the address of the owner's ibv_qp, or zero */
	bool nameless;	     /* it is a kernel ULP's, and the name has yet to appear */
	bool is_untracked;   /* it was found beside a listed QP, and netlink does not know it */
	bool was_known;	     /* the registry had a QP at `address` then */
	bool has_hooks;	     /* so a QP that is created now is also reported by the programs */
};

struct update {
	unsigned int kind;
	uint64_t time_ns;
	struct qp_key key;
	/* Of the QP that was asked about. Its key may be another's by the time of the answer. */
	int64_t serial;
	uint64_t read_ns; /* when the read of `verbs` began */
	union {
		const struct kernel_update *kernel;
		const struct cgroup_update *cgroup;
		const struct raw_event *raw;
		struct verbs_qp verbs;
		struct netlink_answer answer;
	};

	/* For observers: what it was applied to, if anything. */
	struct qp *qp;
	struct owner *owner;
	int64_t former_state;
};

/* From a record of the ring buffer, to which it then points. Returns false if that is cut short. */
bool update_from_record(struct update *update, const void *record, size_t size);

/* An update that is for this very QP, and not for a later one with the same key. */
static inline struct update update_of_qp(unsigned int kind, const struct qp *qp)
{
	return (struct update){ .kind = kind, .key = qp->key, .serial = qp->identity.serial };
}

/* What is read while a QP is being modified may describe it as it was before. */
static inline bool qp_has_changed_since(const struct qp *qp, uint64_t asked_ns)
{
	return asked_ns < qp->evidence.modified_ns;
}

/* The kernel_update, if the programs report a QP in this one; else NULL. */
static inline const struct kernel_update *update_from_hook(const struct update *update)
{
	return update->qp && update->kind <= UPDATE_QUERIED ? update->kernel : NULL;
}

/* Applies the update, and then notifies the observers. Only the update queue calls this. */
void registry_apply(struct registry *registry, struct update *update);

#endif
