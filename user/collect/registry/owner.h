/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The processes and kernel modules that hold QPs or that the filter names. */
#ifndef COLLECT_REGISTRY_OWNER_H
#define COLLECT_REGISTRY_OWNER_H

#include <sys/queue.h>

#include "collect/registry/tenant/tenant.h"
#include "model/filter.h"
#include "model/snapshot.h"
#include "util/index.h"

/* An owner's use of one device: calls since the last report, and MRs held. */
struct usage {
	struct device *device; /* NULL: not known */
	struct control_figures figures;
};

#define MAX_OBSERVERS 9

/* What observers keep for a QP or an owner, each in its own slot. */
struct extensions {
	void *of[MAX_OBSERVERS];
};

/* Allocates it, as zeros, if it is new. The registry frees it. */
static inline void *extension_get(struct extensions *extensions, unsigned int slot, size_t size)
{
	if (!extensions->of[slot])
		extensions->of[slot] = must_alloc(size);
	return extensions->of[slot];
}

struct owner {
	LIST_ENTRY(owner) link;
	struct owner_identity identity;
	struct tenant tenant;
	pid_t thread;  /* a live one, for reading memory and attaching uprobes */
	size_t qps;    /* in the registry, ended ones too */
	bool named;    /* by -p, or a descendant under --children */
	bool selected; /* the filter matched it once, and so for good */
	bool is_peer;  /* of a selected QP, so its rank is wanted although it is not selected */
	bool ended;
	unsigned int thread_changes; /* how often `thread` has been replaced */
	bool thread_has_ended;	     /* as of the latest refresh */
	bool thread_had_ended;	     /* as of the report before */
	bool has_unlisted_qps;	     /* passed over, as it was stalled or not selected then */
	bool has_unlisted_targets;   /* without BTF, it may have older DCTs or XRC targets */
	bool has_rows;		     /* in the snapshot being made */
	bool hinted;		     /* the user has been told that this descendant holds QPs */
	int32_t *ancestors;	     /* as an origin has them; NULL unless they are wanted */

	struct usage *usages;
	size_t usage_count;
	struct extensions extensions;
};

struct owners {
	LIST_HEAD(, owner) list;
	struct index index;
	const struct filter *filter;
	struct name_cache name_cache;
	bool wants_ancestors;
	bool has_new_owners; /* since owners_name_tenants() */
};

void owners_init(struct owners *owners, const struct filter *filter);
void owners_clear(struct owners *owners);
void owners_remove(struct owners *owners, struct owner *owner);

/* These three make the owner if it is new. An unknown owner is a kernel ULP with no name. */
struct owner *owners_get_process(struct owners *owners, const struct process_info *info);
struct owner *owners_get_kernel(struct owners *owners, const char *name);
/* NULL if the thread has gone. */
struct owner *owners_get_thread(struct owners *owners, pid_t thread);
struct owner *owners_find(const struct owners *owners, const struct process_info *info);
/* The process or kernel ULP that the programs describe, read from /proc only if it is new. */
struct owner *owners_get_described(struct owners *owners, const struct process_info *info,
				   const char *kernel_name);
/* Creates the figures if they are new. Those for other devices may move. */
struct control_figures *owner_usage(struct owner *owner, struct device *device);

/* Marks a process that -p covers. */
void owners_name(struct owners *owners, struct owner *owner);
/* Marks a process that holds the other end of a selected QP, and reads its rank. */
void owner_note_peer(struct owner *owner);
/* Takes the kernel's report of a process's cgroup, if it is too late to read it from /proc. */
void owners_take_cgroup(struct owners *owners, const struct process_info *info,
			const struct cgroup_path *path);
/* Looks up names and ancestors. It is deferred to here so that it delays no uprobe. */
void owners_name_tenants(struct owners *owners);
/* Brings an owner's name and tenant up to date. Returns whether it is alive. */
bool owners_refresh(struct owners *owners, struct owner *owner);
/* Refreshes all, and adds the processes that the filter has come to match. */
void owners_scan(struct owners *owners);
bool owners_named_have_ended(struct owners *owners);
/* Whether some ancestor of the process is named. */
bool owners_is_descendant(const struct owners *owners, pid_t pid);

/* Whether a read of its memory, its libraries or its /proc files is blocked. */
bool owner_is_stalled(const struct owner *owner);
/* Says so in the rows of those that are. */
void owners_mark_stalled(const struct owners *owners, struct snapshot *snapshot);

/* Reads the owner's ibv_qp. -EFAULT if nothing like one is there, and -EAGAIN if it is stalled. */
int verbs_read(struct verbs_qp *verbs, const struct owner *owner, uint64_t handle);

static inline bool owner_is_process(const struct owner *owner)
{
	return owner->identity.pid != UNKNOWN;
}

/* A kernel ULP, as opposed to a process or an unknown owner. */
static inline bool owner_is_kernel(const struct owner *owner)
{
	return !owner_is_process(owner) && owner->identity.comm[0];
}

#endif
