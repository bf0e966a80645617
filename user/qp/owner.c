// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "qp/owner.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "host/proc.h"
#include "util/util.h"

/* Pids reused during the climb could make a loop of the ancestry. */
#define MAX_ANCESTORS 1024

static int compare(const void *a, const void *b)
{
	return owner_identity_compare(&((const struct owner *)a)->identity,
				      &((const struct owner *)b)->identity);
}

void owners_init(struct owners *owners, const struct filter *filter)
{
	*owners = (struct owners){ .index.compare = compare, .filter = filter };
}

void owners_remove(struct owners *owners, struct owner *owner)
{
	index_remove(&owners->index, owner);
	LIST_REMOVE(owner, link);
	free(owner);
}

/* The kernel cuts a process's name short, and users type the whole of it. */
static bool process_name_matches(const char *wanted, const char *comm)
{
	return !strncasecmp(wanted, comm, COMM_SIZE - 1);
}

static bool name_matches(const char *wanted, const struct owner *owner)
{
	const char *comm = owner->identity.comm;
	size_t length = strlen(wanted);

	if (owner_is_process(owner))
		return process_name_matches(wanted, comm);
	return !strcasecmp(wanted, comm) ||
	       (strlen(comm) == length + 2 && !strncasecmp(wanted, comm + 1, length));
}

static void select_if_matching(const struct owners *owners, struct owner *owner)
{
	const struct filter *filter = owners->filter;

	if ((!filter->pid_count || owner->named) &&
	    (!filter->comm || name_matches(filter->comm, owner)))
		owner->selected = true;
}

static struct owner *find(const struct owners *owners, int64_t pid, int64_t start)
{
	struct owner like = { .identity = { .pid = pid, .start = start } };

	return index_find(&owners->index, &like);
}

static struct owner *add(struct owners *owners, const struct owner_identity *identity)
{
	struct owner *owner = must_alloc(sizeof(*owner));

	owner->identity = *identity;
	index_add(&owners->index, owner);
	LIST_INSERT_HEAD(&owners->list, owner, link);
	select_if_matching(owners, owner);
	owners_refresh(owners, owner);
	return owner;
}

bool owners_refresh(struct owners *owners, struct owner *owner)
{
	struct owner_identity *identity = &owner->identity;
	pid_t pid = (pid_t)identity->pid;
	struct container container;
	struct proc_stat stat;

	if (!owner_is_process(owner) || owner->ended)
		return !owner->ended;
	if (proc_stat(pid, &stat) || stat.start != identity->start) {
		owner->ended = true;
		return false;
	}
	owner->ended = stat.ended;
	string_copy(identity->comm, stat.comm);
	select_if_matching(owners, owner);
	if (!owner->thread)
		owner->thread = stat.exiting ? proc_live_thread(pid) : pid;
	/* Runtimes and launchers move a process into place after it has started. */
	if (!owner->qps) {
		proc_thread_group(pid, &pid, &identity->uid);
		if (!proc_container(owner->thread ?: pid, &container) && container.id[0])
			identity->container = container;
	}
	return !owner->ended;
}

struct owner *owners_find(const struct owners *owners, const struct process_info *info)
{
	return find(owners, info->pid, proc_start_ticks(info->start_ns));
}

struct owner *owners_get_process(struct owners *owners, const struct process_info *info)
{
	struct owner_identity identity = {
		.pid = info->pid,
		.start = proc_start_ticks(info->start_ns),
		.uid = info->uid,
	};
	struct owner *owner;

	if (!info->pid)
		return owners_get_kernel(owners, "");
	string_copy_sized(identity.comm, COMM_SIZE, info->comm);
	owner = owners_find(owners, info);
	if (!owner)
		return add(owners, &identity);
	/* It may have called exec since, and be gone already. */
	owner->identity.uid = identity.uid;
	string_copy(owner->identity.comm, identity.comm);
	select_if_matching(owners, owner);
	if (!owner->qps)
		owners_refresh(owners, owner);
	return owner;
}

struct owner *owners_get_kernel(struct owners *owners, const char *name)
{
	struct owner like = { .identity = { .pid = UNKNOWN, .start = UNKNOWN, .uid = UNKNOWN } };

	if (name[0])
		snprintf(like.identity.comm, sizeof(like.identity.comm), "[%.*s]",
			 KERNEL_NAME_SIZE - 1, name);
	return index_find(&owners->index, &like) ?: add(owners, &like.identity);
}

struct owner *owners_get_thread(struct owners *owners, pid_t thread)
{
	struct owner_identity identity = {};
	struct proc_stat stat;
	pid_t pid;

	if (proc_thread_group(thread, &pid, &identity.uid) || proc_stat(pid, &stat) || stat.ended)
		return NULL;
	identity.pid = pid;
	identity.start = stat.start;
	string_copy(identity.comm, stat.comm);
	return find(owners, pid, stat.start) ?: add(owners, &identity);
}

void owners_name(struct owners *owners, struct owner *owner)
{
	owner->named = true;
	select_if_matching(owners, owner);
}

static bool add_if_named_so(pid_t pid, void *context)
{
	struct owners *owners = context;
	struct proc_stat stat;

	if (!proc_stat(pid, &stat) && process_name_matches(owners->filter->comm, stat.comm))
		owners_get_thread(owners, pid);
	return false;
}

void owners_scan(struct owners *owners)
{
	struct owner *owner;

	LIST_FOREACH(owner, &owners->list, link)
		owners_refresh(owners, owner);
	if (owners->filter->comm && !owners->filter->pid_count)
		proc_each(add_if_named_so, owners);
}

bool owners_named_have_ended(struct owners *owners)
{
	struct owner *owner;

	LIST_FOREACH(owner, &owners->list, link)
		if (owner->named && owners_refresh(owners, owner))
			return false;
	return true;
}

bool owners_is_descendant(const struct owners *owners, pid_t pid)
{
	struct proc_stat stat;

	for (int i = 0; i < MAX_ANCESTORS && pid && !proc_stat(pid, &stat); i++) {
		const struct owner *ancestor = i ? find(owners, pid, stat.start) : NULL;

		if (ancestor && ancestor->named)
			return true;
		pid = stat.parent;
	}
	return false;
}
