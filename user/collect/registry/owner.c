// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/registry/owner.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "host/proc.h"
#include "model/cgroup.h"
#include "model/job_id.h"
#include "util/job.h"
#include "util/util.h"

static int compare(const void *a, const void *b)
{
	return owner_identity_compare(&((const struct owner *)a)->identity,
				      &((const struct owner *)b)->identity);
}

void owners_init(struct owners *owners, const struct filter *filter)
{
	*owners = (struct owners){ .index.compare = compare, .filter = filter };
	name_cache_init(&owners->name_cache);
}

void owners_remove(struct owners *owners, struct owner *owner)
{
	index_remove(&owners->index, owner);
	LIST_REMOVE(owner, link);
	tenant_clear(&owner->tenant, &owner->identity);
	for (size_t i = 0; i < owner->usage_count; i++)
		free(owner->usages[i].figures.buckets);
	free(owner->usages);
	free(owner->ancestors);
	free(owner);
}

void owners_clear(struct owners *owners)
{
	struct owner *owner = LIST_FIRST(&owners->list), *next;

	for (; owner; owner = next) {
		next = LIST_NEXT(owner, link);
		owners_remove(owners, owner);
	}
	name_cache_close(&owners->name_cache);
}

/* Whether the filter could match. Of other owners, only whether they are alive is read. */
static bool is_candidate(const struct owners *owners, const struct owner *owner)
{
	return owner->selected ||
	       ((!owners->filter->pid_count || owner->named) &&
		(!owner_is_process(owner) ||
		 filter_matches_process_name(owners->filter, owner->identity.comm)));
}

static void select_if_matching(struct owners *owners, struct owner *owner)
{
	const struct filter *filter = owners->filter;

	if (owner->selected || !is_candidate(owners, owner))
		return;
	if (filter->container || filter->pod)
		tenant_name(&owner->tenant, &owner->identity, &owners->name_cache);
	owner->selected = filter_matches_owner(filter, &owner->identity, owner->tenant.cgroup);
}

/* A new name is the sign of an exec. */
static void set_comm(struct owner *owner, const char *comm)
{
	owner->tenant.environment_stale |= strcmp(owner->identity.comm, comm) != 0;
	string_copy(owner->identity.comm, comm);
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
	tenant_init(&owner->tenant);
	owners_refresh(owners, owner);
	select_if_matching(owners, owner);
	owners->has_new_owners = true;
	return owner;
}

bool owners_refresh(struct owners *owners, struct owner *owner)
{
	struct owner_identity *identity = &owner->identity;
	pid_t pid = (pid_t)identity->pid;
	struct proc_stat stat;
	int err;

	if (!owner_is_process(owner) || owner->ended)
		return !owner->ended;
	err = proc_stat(pid, &stat);
	identity->state = NULL;
	if (err && err != -ESRCH) {
		owner->thread = owner->thread ?: pid;
		return true;
	}
	if (err || stat.start != identity->start) {
		owner->ended = true;
		return false;
	}
	owner->ended = stat.ended;
	identity->state = stat.state;
	set_comm(owner, stat.comm);
	if (!owner->thread)
		owner->thread = stat.exiting ? proc_live_thread(pid) : pid;
	owner->thread_has_ended =
		owner->thread == pid ? stat.exiting : !proc_is_running(owner->thread);
	/* Runtimes and launchers move a process into place after it has started. */
	if (!owner->qps)
		proc_thread_group(pid, &pid, &identity->uid);
	if (is_candidate(owners, owner) || owner->is_peer)
		tenant_refresh(&owner->tenant, identity, owner->thread ?: pid);
	select_if_matching(owners, owner);
	return !owner->ended;
}

void owner_note_peer(struct owner *owner)
{
	if (owner->selected || owner->is_peer)
		return;
	owner->is_peer = true;
	if (owner_is_process(owner) && !owner->ended)
		tenant_refresh(&owner->tenant, &owner->identity,
			       owner->thread ?: (pid_t)owner->identity.pid);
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
		.rank = UNKNOWN,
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
	set_comm(owner, identity.comm);
	select_if_matching(owners, owner);
	if (!owner->qps)
		owners_refresh(owners, owner);
	return owner;
}

struct owner *owners_get_described(struct owners *owners, const struct process_info *info,
				   const char *kernel_name)
{
	if (!info->pid)
		return owners_get_kernel(owners, kernel_name);
	return owners_find(owners, info) ?: owners_get_process(owners, info);
}

struct control_figures *owner_usage(struct owner *owner, struct device *device)
{
	size_t i = 0;

	while (i < owner->usage_count && owner->usages[i].device != device)
		i++;
	if (i == owner->usage_count) {
		owner->usages =
			must_resize(owner->usages, ++owner->usage_count, sizeof(*owner->usages));
		owner->usages[i] = (struct usage){ .device = device };
	}
	return &owner->usages[i].figures;
}

void owners_take_cgroup(struct owners *owners, const struct process_info *info,
			const struct cgroup_path *path)
{
	struct owner *owner = owners_find(owners, info);

	/* It is making its first QP or MR, and an exec need not have changed its name. */
	if (owner)
		owner->tenant.environment_stale = true;
	owner = owners_get_process(owners, info);
	if (!owner_is_process(owner) || !is_candidate(owners, owner))
		return;
	if (owner->ended || !tenant_refresh(&owner->tenant, &owner->identity, owner->thread))
		tenant_set_cgroup(&owner->tenant, &owner->identity, path);
	select_if_matching(owners, owner);
	owners->has_new_owners = true;
}

static void find_ancestors(struct owner *owner)
{
	pid_t pid = (pid_t)owner->identity.pid;
	struct proc_stat stat;

	owner->ancestors = must_alloc(MAX_ANCESTORS * sizeof(*owner->ancestors));
	for (int i = 0; i < MAX_ANCESTORS && pid && !proc_stat(pid, &stat) &&
			(i || stat.start == owner->identity.start);
	     i++)
		owner->ancestors[i] = pid = stat.parent;
}

void owners_name_tenants(struct owners *owners)
{
	struct owner *owner;

	owners->has_new_owners = false;
	LIST_FOREACH(owner, &owners->list, link) {
		if (!owner->selected)
			continue;
		if (owners->wants_ancestors && !owner->ancestors && owner_is_process(owner))
			find_ancestors(owner);
		tenant_name(&owner->tenant, &owner->identity, &owners->name_cache);
	}
}

struct owner *owners_get_kernel(struct owners *owners, const char *name)
{
	struct owner like = { .identity = OWNER_UNKNOWN };

	if (name[0])
		snprintf(like.identity.comm, sizeof(like.identity.comm), "[%.*s]",
			 KERNEL_NAME_SIZE - 1, name);
	return index_find(&owners->index, &like) ?: add(owners, &like.identity);
}

struct owner *owners_get_thread(struct owners *owners, pid_t thread)
{
	struct owner_identity identity = OWNER_UNKNOWN;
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
	owners_refresh(owners, owner);
	select_if_matching(owners, owner);
}

/* By its cgroups alone, since reading every process's environment would be an intrusion. */
static bool may_be_tenant(struct owners *owners, pid_t pid)
{
	const struct filter *filter = owners->filter;
	char *cgroup = proc_cgroup(pid);
	struct tags tags = {};
	bool may;

	cgroup_read(&tags, cgroup ?: "");
	if (filter->container || filter->pod)
		name_cache_name(&owners->name_cache, &tags, pid);
	may = filter_matches_tenant(filter, &tags, cgroup) ||
	      (filter->job && job_is_unnamed(&tags));
	tags_clear(&tags);
	free(cgroup);
	return may;
}

static bool add_if_matching(pid_t pid, void *context)
{
	struct owners *owners = context;
	const struct filter *filter = owners->filter;
	struct proc_stat stat;

	if ((!filter->comm ||
	     (!proc_stat(pid, &stat) && filter_matches_process_name(filter, stat.comm))) &&
	    (!filter_names_tenants(filter) || may_be_tenant(owners, pid)))
		owners_get_thread(owners, pid);
	return false;
}

void owners_scan(struct owners *owners)
{
	struct owner *owner;

	LIST_FOREACH(owner, &owners->list, link)
		owners_refresh(owners, owner);
	if (filter_names_processes(owners->filter) && !owners->filter->pid_count)
		proc_each(add_if_matching, owners);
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

	for (int i = 0; i < PROC_MAX_ANCESTORS && pid && !proc_stat(pid, &stat); i++) {
		const struct owner *ancestor = i ? find(owners, pid, stat.start) : NULL;

		if (ancestor && ancestor->named)
			return true;
		pid = stat.parent;
	}
	return false;
}

bool owner_is_stalled(const struct owner *owner)
{
	pid_t pid = (pid_t)owner->identity.pid;

	return owner_is_process(owner) && !owner->ended &&
	       (proc_is_stalled(pid) || (owner->thread != pid && proc_is_stalled(owner->thread)));
}

/* Figures that are not exact keep their verdict: an estimate is no lower bound. */
static void mark_stalled(struct quality *quality)
{
	if (quality->accuracy == ACCURACY_EXACT)
		quality_lower(quality, REASON(process_stalled));
	else
		quality->reasons |= REASON(process_stalled);
}

void owners_mark_stalled(const struct owners *owners, struct snapshot *snapshot)
{
	const struct owner *owner;

	LIST_FOREACH(owner, &owners->list, link) {
		if (!owner_is_stalled(owner))
			continue;
		for (size_t i = 0; i < snapshot->count; i++)
			if (!owner_identity_compare(&snapshot->rows[i].owner, &owner->identity))
				mark_stalled(&snapshot->rows[i].sends);
	}
}

static long copy_from_thread(void *thread, void *to, __u32 size, __u64 from)
{
	return proc_read_memory(*(pid_t *)thread, to, size, from);
}

struct verbs_read {
	pid_t thread;
	uint64_t handle;
	struct verbs_qp verbs;
};

static void run_verbs_read(void *data)
{
	struct verbs_read *read = data;

	verbs_qp_read(&read->verbs, read->handle, copy_from_thread, &read->thread);
}

int verbs_read(struct verbs_qp *verbs, const struct owner *owner, uint64_t handle)
{
	static const struct job_kind kind = { JOB_PROCESS_MEMORY, sizeof(struct verbs_read),
					      run_verbs_read, NULL };
	struct verbs_read read = { owner->thread, handle, {} };
	int err = read.thread && !owner->ended && handle ? job_call(&kind, read.thread, &read) : 0;

	*verbs = read.verbs;
	return err ?: verbs->post_send ? 0 : -EFAULT;
}
