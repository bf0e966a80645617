/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * One process's uverbs file of an mlx5 device: finding the DEVX objects that the hooks did not see
 * created, and querying its QPs. What is found goes to the maps, and to the route's queue.
 */
#ifndef COLLECT_DISCOVERY_MLX5_DEVX_FILE_H
#define COLLECT_DISCOVERY_MLX5_DEVX_FILE_H

#include "collect/discovery/mlx5/devx_programs.h"
#include "collect/discovery/route.h"

struct devx_file {
	LIST_ENTRY(devx_file) link;
	const struct route *route;
	struct devx_programs *programs;
	struct owner *owner;
	struct device *device;
	struct uverbs_file uverbs;
	struct process_info process;
	uint64_t mm;

	bool wants_listing;
	bool is_unexplored;    /* it may have QPs that have not been reported */
	bool has_unlisted;     /* it has queues that get no rows */
	struct devx_list list; /* kept while something in it has yet to be placed */
	bool is_located_once;  /* since it was listed */
	unsigned int failures; /* in a row */
	uint64_t next_ns;
};

void devx_file_free(struct devx_file *file);

/* Whether it has to be scanned, now or again. */
static inline bool devx_file_is_due(const struct devx_file *file)
{
	return file->wants_listing || file->list.count;
}

/* Whether waiting for its scan would find more. */
bool devx_file_is_pending(const struct devx_file *file);
/*
 * Scans it as far as that leaves `reserve` firmware commands, and sets `next_ns`. Unless it
 * `locates` the queues, it only reports the QPs.
 */
void devx_file_scan(struct devx_file *file, bool locates, unsigned int reserve);
/* The caller has taken the cost. */
void devx_file_query(struct devx_file *file, const struct qp *qp);

#endif
