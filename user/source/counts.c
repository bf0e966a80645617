// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "source/counts.h"

#include <bpf/bpf.h>
#include <errno.h>

#include "qp/cells.h"
#include "source/source.h"
#include "util/util.h"

#define CELLS_PER_READ 1024
/* A cell can be read before its QP's event. After this long, that event was lost. */
#define ORPHAN_AGE_NS (10 * NS_PER_SECOND)

static void take_cell(struct qp *qp, const struct cell_key *key, struct cell now)
{
	struct qp_cell *cell = cells_get(qp, key->kind, key->index);

	/* Probes that are there for another QP of the process see this one's posts too. */
	if (qp->sends.source != &ring_source) {
		cell->total.count += now.count - cell->mapped.count;
		cell->total.bytes += now.bytes - cell->mapped.bytes;
	}
	cell->mapped = now;
}

int counts_read(struct registry *registry)
{
	int fd = registry->maps->fds[MAP_COUNTS], err = 0;
	struct cell_key keys[CELLS_PER_READ];
	struct cell cells[CELLS_PER_READ];
	uint64_t now_ns = clock_ns();
	uint32_t position = 0;

	for (void *from = NULL; !err; from = &position) {
		uint32_t count = CELLS_PER_READ;

		err = bpf_map_lookup_batch(fd, from, &position, keys, cells, &count, NULL);
		if (err && err != -ENOENT)
			return err;
		for (uint32_t i = 0; i < count; i++) {
			struct qp *qp = registry_find_id(registry, &keys[i].qp);

			if (qp)
				take_cell(qp, &keys[i], cells[i]);
			else if (keys[i].qp.born_ns + ORPHAN_AGE_NS < now_ns)
				bpf_map_delete_elem(fd, &keys[i]);
		}
	}
	return 0;
}

void counts_release(const struct registry *registry, const struct qp *qp)
{
	for (size_t i = 0; i < qp->cell_count; i++) {
		struct cell_key key = { qp->binding.id, qp->cells[i].kind, qp->cells[i].index };

		bpf_map_delete_elem(registry->maps->fds[MAP_COUNTS], &key);
	}
}
