// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "trace/listing.h"

#include "host/system.h"
#include "loader/object.h"
#include "qp/discover.h"
#include "qp/family.h"
#include "qp/query.h"
#include "trace/preflight.h"
#include "trace/rows.h"
#include "util/util.h"

/* BPF adds to what netlink says. Where it cannot run, the listing does without. */
static void try_programs(struct registry *registry, struct control *control, struct maps **maps,
			 uint32_t max_qps)
{
	if (!system_is_privileged() || !system_has_kernel_btf())
		return;
	object_setup();
	if (maps_create(maps, max_qps))
		return;
	registry->maps = *maps;
	if (control_start(control, registry)) {
		control_stop(control);
		registry->maps = NULL;
	}
}

int listing_take(struct snapshot *snapshot, const struct trace_settings *settings)
{
	const struct filter *filter = &settings->filter;
	struct control control = {};
	struct registry registry;
	struct queries queries;
	struct maps *maps = NULL;
	const struct qp *qp;
	int err;

	registry_init(&registry, filter);
	err = preflight(&registry, settings->host_root, false);
	if (!err && filter->children)
		err = family_follow(NULL, &registry.owners, NULL);
	if (!err) {
		try_programs(&registry, &control, &maps, settings->max_qps);
		err = discover_all(&registry, &control);
		queries_init(&queries, &registry, &control, settings->max_queries);
		queries_introduce(&queries);
		discover_addresses(&registry);
		family_hint(&registry.owners);
		owners_name_tenants(&registry.owners);
		if (control.ring && control_lost(&control))
			log_line("some QPs may be missing; raise --max-qps");
	}
	clock_gettime(CLOCK_REALTIME, &snapshot->time);
	LIST_FOREACH(qp, &registry.qps, link)
		if (!qp->ended && registry_is_shown(&registry, qp))
			rows_add_qp(snapshot, qp);

	control_stop(&control);
	registry_clear(&registry);
	maps_destroy(maps);
	return err;
}
