/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Which processes and devices the user asked for. Every part that is set must match. */
#ifndef MODEL_FILTER_H
#define MODEL_FILTER_H

#include <sys/types.h>

#include "model/snapshot.h"

struct filter {
	pid_t *pids;
	size_t pid_count;
	const char *comm;
	const char *container; /* its name, or the start of its id */
	const char *pod;       /* likewise */
	const char *namespace; /* only with `pod` */
	const char *job;       /* as it was typed, with any step */
	const char *scheduler; /* only with `job` */
	const char *cgroup;
	const char *device;
	uint32_t port; /* zero: any */
	bool children; /* of `pids` */
};

static inline bool filter_names_tenants(const struct filter *filter)
{
	return filter->container || filter->pod || filter->job || filter->cgroup;
}

static inline bool filter_names_processes(const struct filter *filter)
{
	return filter->pid_count || filter->comm || filter_names_tenants(filter);
}

static inline bool filter_admits_ulps(const struct filter *filter)
{
	return !filter->pid_count && !filter_names_tenants(filter);
}

bool filter_matches_process_name(const struct filter *filter, const char *comm);
/* Checks only the container, pod, job and cgroup. `cgroup` is /proc/PID/cgroup's text, or NULL. */
bool filter_matches_tenant(const struct filter *filter, const struct tags *tags,
			   const char *cgroup);
/* Checks everything except the pids and the device. */
bool filter_matches_owner(const struct filter *filter, const struct owner_identity *owner,
			  const char *cgroup);

#endif
