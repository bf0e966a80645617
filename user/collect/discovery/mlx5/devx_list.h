/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Lists the DEVX objects of a uverbs file from the kernel's memory, given their handles. It assumes
 * no module's layout: each field is found by what it has to hold.
 */
#ifndef COLLECT_DISCOVERY_MLX5_DEVX_LIST_H
#define COLLECT_DISCOVERY_MLX5_DEVX_LIST_H

#include "host/uverbs.h"

/* Answers a question, as bpf/discovery/devx_probe.bpf.c does. */
struct devx_prober {
	void (*ask)(void *context, struct devx_probe *probe);
	void *context;
};

/* A umem, a CQ, a QP or a DCT. */
struct devx_entry {
	uint64_t key; /* the address of its ib_uobject */
	struct devx_object object;
	struct devx_context context;
	struct mlx5_places places; /* of a QP */
	uint64_t buffer; /* of a QP whose doorbell record is all that has yet to be found */
	bool is_queried;
	bool is_newly_placed;
};

struct devx_list {
	struct devx_entry *entries; /* oldest first; the caller's to free */
	size_t count;
};

/*
 * Sets each entry's key and object, with no serial. Returns -EAGAIN if the objects changed under
 * it, and -EPROTO if the kernel's structures were not recognised.
 */
int devx_list_objects(struct devx_list *list, const struct devx_prober *prober, uint64_t file,
		      uint64_t mm, const struct uverbs_handles *objects,
		      const struct uverbs_handles *umems);
/* For a file whose handles cannot be listed. Returns false only if it has no DEVX queue. */
bool devx_may_have_queues(const struct devx_prober *prober, uint64_t file);
/* The address of an ib_uobject, or zero. */
uint64_t devx_find_uobject(const struct devx_prober *prober, uint64_t file, uint32_t handle);
/* The address of the process's own object for a verbs ib_uobject. */
uint64_t devx_user_handle(const struct devx_prober *prober, uint64_t uobject);

#endif
