// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/counts.h"

#include "collect/registry/cells.h"
#include "collect/source/source.h"
#include "collect/source/uprobe/ucx_usage.h"
#include "host/bpf/entries.h"
#include "util/util.h"

/* A cell can be read before its QP's event. After this long, that event was lost. */
#define ORPHAN_AGE_NS (10 * NS_PER_SECOND)

static void take_cell(struct qp *qp, const struct cell_key *key, struct cell now)
{
	struct qp_cell *cell = cells_get(qp, key->kind, key->index);

	/* Probes that are there for another QP of the process see this one's posts too. */
	if (qp->sends.source != &mlx5_source) {
		cell->total.count += now.count - cell->mapped.count;
		cell->total.bytes += now.bytes - cell->mapped.bytes;
	}
	cell->mapped = now;
}

/* A process is an owner before it has probes, so the cells of one that is not have been reported.
 */
static void take_ucx(const struct registry *registry, const struct cell_key *key, struct cell now)
{
	const struct process_info process = { .start_ns = key->qp.born_ns, .pid = key->qp.address };
	struct owner *owner = owners_find(&registry->owners, &process);

	if (owner && owner->ucx)
		ucx_usage_take(owner->ucx, key, now);
	else
		entries_remove(registry->maps->fds[MAP_COUNTS], key);
}

static void take_entry(void *context, const void *entry_key, const void *value)
{
	const struct registry *registry = context;
	const struct cell_key *key = entry_key;
	struct qp *qp = registry_find_id(registry, &key->qp);

	if (key->kind >= CELL_UCX)
		take_ucx(registry, key, *(const struct cell *)value);
	else if (qp)
		take_cell(qp, key, *(const struct cell *)value);
	else if (key->qp.born_ns + ORPHAN_AGE_NS < clock_ns())
		entries_remove(registry->maps->fds[MAP_COUNTS], key);
}

int counts_read(struct registry *registry)
{
	return entries_each(registry->maps->fds[MAP_COUNTS], sizeof(struct cell_key),
			    sizeof(struct cell), take_entry, registry);
}

void counts_release(const struct registry *registry, const struct qp *qp)
{
	for (size_t i = 0; i < qp->cell_count; i++) {
		struct cell_key key = { qp->binding.id, qp->cells[i].kind, qp->cells[i].index };

		entries_remove(registry->maps->fds[MAP_COUNTS], &key);
	}
}
