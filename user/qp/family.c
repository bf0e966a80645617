// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "qp/family.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "family.skel.h"
#include "host/proc.h"
#include "loader/entries.h"
#include "loader/object.h"
#include "util/util.h"

struct search {
	struct owners *owners;
	const struct family_bpf *family;
	bool found;
};

int family_name_roots(struct owners *owners)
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

static void enrol(const struct family_bpf *family, const struct owner *owner)
{
	uint32_t pid = owner->identity.pid;

	if (family)
		entries_put(bpf_map__fd(family->maps.family), &pid, &pid, BPF_ANY);
}

static bool name_if_descendant(pid_t pid, void *context)
{
	struct search *search = context;
	struct owner *owner;

	if (!owners_is_descendant(search->owners, pid))
		return false;
	owner = owners_get_thread(search->owners, pid);
	if (owner && !owner->named) {
		enrol(search->family, owner);
		owners_name(search->owners, owner);
		search->found = true;
	}
	return false;
}

int family_follow(struct family_bpf **family, struct owners *owners, const struct maps *maps)
{
	struct search search = { .owners = owners };
	struct owner *owner;

	if (maps) {
		int err;

		*family = family_bpf__open();
		err = *family ? object_start((*family)->skeleton, maps) : -errno;
		if (err) {
			log_line("cannot follow new children: %s; -v says more", strerror(-err));
			return err;
		}
		search.family = *family;
	}
	LIST_FOREACH(owner, &owners->list, link)
		if (owner->named)
			enrol(search.family, owner);
	/*
	 * A descendant may fork before it is enrolled, so look again. Once the members are enrolled
	 * the kernel reports what is new, which is why a second look is enough.
	 */
	proc_each(name_if_descendant, &search);
	if (search.found)
		proc_each(name_if_descendant, &search);
	return 0;
}

void family_forget(const struct family_bpf *family, const struct owner *owner)
{
	uint32_t pid = owner->identity.pid;
	struct proc_stat stat;

	/* If the pid is in use again, the program has already judged the new process. */
	if (family && owner->named && (proc_stat((pid_t)pid, &stat) || stat.ended))
		entries_remove(bpf_map__fd(family->maps.family), &pid);
}

void family_stop(struct family_bpf *family)
{
	family_bpf__destroy(family);
}

void family_hint(struct owners *owners)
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
