// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/discovery/children.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "children.skel.h"
#include "host/bpf/maps.h"
#include "host/bpf/object.h"
#include "host/proc.h"
#include "util/util.h"

struct search {
	struct owners *owners;
	const struct children_bpf *children;
	bool found;
};

int children_name_roots(struct owners *owners)
{
	for (size_t i = 0; i < owners->filter->pid_count; i++) {
		pid_t pid = owners->filter->pids[i];
		struct owner *owner = owners_get_thread(owners, pid);

		if (!owner) {
			log_line("no process has pid %d; `rdmasnoop qps` lists those that hold QPs",
				 pid);
			return -ESRCH;
		}
		if (owner->identity.pid != pid)
			log_line("%d is a thread; taking its process, %" PRId64, pid,
				 owner->identity.pid);
		owners_name(owners, owner);
	}
	return 0;
}

static void track(const struct children_bpf *children, const struct owner *owner)
{
	uint32_t pid = owner->identity.pid;

	if (children)
		entries_put(bpf_map__fd(children->maps.children), &pid, &pid, BPF_ANY);
}

static bool name_if_descendant(pid_t pid, void *context)
{
	struct search *search = context;
	struct owner *owner;

	if (!owners_is_descendant(search->owners, pid))
		return false;
	owner = owners_get_thread(search->owners, pid);
	if (owner && !owner->named) {
		track(search->children, owner);
		owners_name(search->owners, owner);
		search->found = true;
	}
	return false;
}

int children_follow(struct children_bpf **children, struct owners *owners, const struct maps *maps)
{
	struct search search = { .owners = owners };
	struct owner *owner;

	if (maps) {
		int err;

		*children = children_bpf__open_opts(object_options());
		err = *children ? object_start((*children)->skeleton, maps) : -errno;
		if (err) {
			log_line("cannot follow new children: %s; -v says more", strerror(-err));
			return err;
		}
		search.children = *children;
	}
	LIST_FOREACH(owner, &owners->list, link)
		if (owner->named)
			track(search.children, owner);
	/*
	 * A descendant may fork before it is tracked, so search again. Once they are all tracked
	 * the kernel reports new ones, which is why a second search is enough.
	 */
	proc_each(name_if_descendant, &search);
	if (search.found)
		proc_each(name_if_descendant, &search);
	return 0;
}

void children_forget(const struct children_bpf *children, const struct owner *owner)
{
	uint32_t pid = owner->identity.pid;
	struct proc_stat stat;

	/* If the pid is in use again, the program has already judged the new process. */
	if (children && owner->named && (proc_stat((pid_t)pid, &stat) || stat.ended))
		entries_remove(bpf_map__fd(children->maps.children), &pid);
}

void children_stop(struct children_bpf *children)
{
	children_bpf__destroy(children);
}

void children_hint(struct owners *owners)
{
	struct owner *owner;

	if (!owners->filter->pid_count || owners->filter->children)
		return;
	LIST_FOREACH(owner, &owners->list, link) {
		if (owner->named || owner->hinted || !owner_is_process(owner) ||
		    (!owner->qps && !owner->has_unlisted_qps))
			continue;
		owner->hinted = true;
		if (owners_is_descendant(owners, (pid_t)owner->identity.pid))
			log_line("descendant %" PRId64
				 " (%s) holds QPs; add --children to include it",
				 owner->identity.pid, owner->identity.comm);
	}
}
