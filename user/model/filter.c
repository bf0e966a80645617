// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "model/filter.h"

#include <string.h>

#include "model/cgroup.h"
#include "model/job_filter.h"
#include "util/text.h"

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

/* Pyxis turns --container-name=NAME into pyxis_NAME, or pyxis_JOB_NAME. */
static bool matches_pyxis(const char *wanted, const struct tags *tags)
{
	const char *name = text_after(tags->of[TAG_CONTAINER_NAME] ?: "", "pyxis_"), *in_job;

	if (!name || !tags_is(tags, TAG_RUNTIME, RUNTIME_ENROOT))
		return false;
	in_job = text_after(name, tags->of[TAG_JOB_ID] ?: "");
	return is(wanted, name) || (in_job && is(wanted, text_after(in_job, "_")));
}

static bool matches_container(const char *wanted, const struct tags *tags)
{
	const char *id = tags->of[TAG_CONTAINER_ID];

	return is(wanted, tags->of[TAG_CONTAINER_NAME]) || is(wanted, id) ||
	       (cgroup_id_is_hex(id) && starts_id(wanted, id)) || matches_pyxis(wanted, tags);
}

bool filter_matches_tenant(const struct filter *filter, const struct tags *tags, const char *cgroup)
{
	return matches_container(filter->container, tags) &&
	       (is(filter->pod, tags->of[TAG_POD_NAME]) ||
		starts_id(filter->pod, tags->of[TAG_POD_UID])) &&
	       is(filter->namespace, tags->of[TAG_NAMESPACE]) &&
	       (!filter->job || job_filter_matches(filter->scheduler, filter->job, tags)) &&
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
