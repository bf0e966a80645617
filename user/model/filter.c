// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "model/filter.h"

#include <stdlib.h>
#include <string.h>

#include "model/cgroup.h"

/* Fewer digits would let a name such as "db" match one id in 256. */
#define SHORTEST_ID 4

/* The kernel truncates a process's name, but users type all of it. */
bool filter_matches_process_name(const struct filter *filter, const char *comm)
{
	return !filter->comm || !strncasecmp(filter->comm, comm, COMM_SIZE - 1);
}

/* A kernel ULP's name matches with or without its brackets. */
static bool matches_kernel_name(const char *wanted, const char *comm)
{
	size_t length = strlen(wanted);

	return !strcasecmp(wanted, comm) ||
	       (strlen(comm) == length + 2 && !strncasecmp(wanted, comm + 1, length));
}

static bool is(const char *wanted, const char *actual)
{
	return !wanted || (actual && !strcasecmp(wanted, actual));
}

static bool starts_id(const char *wanted, const char *id)
{
	size_t length = strlen(wanted);

	return id && length >= SHORTEST_ID && !strncasecmp(wanted, id, length);
}

static bool matches_container(const char *wanted, char *const *tags)
{
	const char *id = tags[TAG_CONTAINER_ID];

	return is(wanted, tags[TAG_CONTAINER_NAME]) || is(wanted, id) ||
	       (cgroup_id_is_hex(id) && starts_id(wanted, id));
}

static bool matches_job(const struct filter *filter, const char *id)
{
	return is(filter->job, id) ||
	       (id && filter->job_number && strtoull(id, NULL, 10) == filter->job_number);
}

bool filter_matches_tenant(const struct filter *filter, const struct tags *tags, const char *cgroup)
{
	return matches_container(filter->container, tags->of) &&
	       (is(filter->pod, tags->of[TAG_POD_NAME]) ||
		starts_id(filter->pod, tags->of[TAG_POD_UID])) &&
	       is(filter->namespace, tags->of[TAG_NAMESPACE]) &&
	       matches_job(filter, tags->of[TAG_JOB_ID]) &&
	       is(filter->step, tags->of[TAG_JOB_STEP]) &&
	       (!filter->cgroup || (cgroup && cgroup_is_under(cgroup, filter->cgroup)));
}

bool filter_matches_owner(const struct filter *filter, const struct owner_identity *owner,
			  const char *cgroup)
{
	if (owner->pid == UNKNOWN)
		return !filter_names_tenants(filter) &&
		       (!filter->comm || matches_kernel_name(filter->comm, owner->comm));
	return filter_matches_process_name(filter, owner->comm) &&
	       filter_matches_tenant(filter, &owner->tags, cgroup);
}
