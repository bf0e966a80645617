// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/registry/tenant/tenant.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "host/proc.h"
#include "model/cgroup.h"

void tenant_init(struct tenant *tenant)
{
	*tenant = (struct tenant){ .named_uid = UNKNOWN,
				   .environment.rank = UNKNOWN,
				   .environment_stale = true };
}

void tenant_clear(struct tenant *tenant, struct owner_identity *identity)
{
	free(tenant->cgroup);
	environment_clear(&tenant->environment);
	tags_clear(&identity->tags);
}

/* A name is kept as long as its id is unchanged, since the file that it came from may be gone. */
static void set_ids(struct tenant *tenant, struct owner_identity *identity)
{
	struct tags former = identity->tags, *tags = &identity->tags;

	*tags = (struct tags){};
	cgroup_read(tags, tenant->cgroup);
	environment_apply(&tenant->environment, identity);
	tags_set(tags, TAG_USER, former.of[TAG_USER]);
	if (!tags_compare(tags, &former, TAG_CONTAINER_ID)) {
		tags_offer(tags, TAG_CONTAINER_NAME, former.of[TAG_CONTAINER_NAME]);
		tags_set(tags, TAG_RUNTIME, former.of[TAG_RUNTIME]);
	}
	if (!tags_compare(tags, &former, TAG_POD_UID)) {
		tags_offer(tags, TAG_POD_NAME, former.of[TAG_POD_NAME]);
		tags_offer(tags, TAG_NAMESPACE, former.of[TAG_NAMESPACE]);
	}
	tags_clear(&former);
	tenant->named = false;
	tenant->reported = false;
}

bool tenant_refresh(struct tenant *tenant, struct owner_identity *identity, pid_t thread)
{
	char *text = proc_cgroup(thread);
	bool moved = text && (!tenant->cgroup || strcmp(text, tenant->cgroup) != 0);

	/* The kernel shows an exiting thread in the root of each v1 hierarchy. */
	if (!text || (moved && !proc_is_running(thread))) {
		free(text);
		return false;
	}
	free(tenant->cgroup);
	tenant->cgroup = text;
	tenant->cgroup_from_bpf = false;
	if (moved || tenant->environment_stale) {
		tenant->environment_stale = environment_read(&tenant->environment, thread) != 0;
		if (moved || !tenant->environment_stale)
			set_ids(tenant, identity);
	}
	return true;
}

void tenant_set_cgroup(struct tenant *tenant, struct owner_identity *identity,
		       const struct cgroup_path *path)
{
	if (path->first) {
		free(tenant->cgroup);
		tenant->cgroup = NULL;
		tenant->cgroup_from_bpf = true;
	}
	if (!tenant->cgroup_from_bpf)
		return;
	cgroup_append(&tenant->cgroup, path->components, MIN(path->size, sizeof(path->components)));
	set_ids(tenant, identity);
}

void tenant_name(struct tenant *tenant, struct owner_identity *identity,
		 struct name_cache *name_cache)
{
	const char *user;

	if (tenant->named_uid != identity->uid) {
		bool is_known = name_cache_user(name_cache, identity->uid, &user);

		tags_set(&identity->tags, TAG_USER, user);
		tenant->named_uid = is_known ? identity->uid : UNKNOWN;
	}
	if (!tenant->named)
		tenant->named = name_cache_name(name_cache, &identity->tags, (pid_t)identity->pid);
}
