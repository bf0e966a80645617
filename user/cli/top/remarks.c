// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Warns of processes that send through a NIC on a NUMA node where they may not run. */
#include "cli/top/screen.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "util/text.h"
#include "util/util.h"

#define MAX_NAMED 2

static bool sends(const struct row *row)
{
	if (row->owner.pid == UNKNOWN || !row->qp.device[0])
		return false;
	if (row->sends.accuracy == ACCURACY_UNSEEN)
		return row->kind != ROW_QP || (row->qp.state && !strcmp(row->qp.state, "RTS"));
	return row_posted_wrs(row) || row_tx_bytes(row);
}

static int compare_rows(const void *first, const void *second)
{
	const struct row *a = *(struct row *const *)first, *b = *(struct row *const *)second;

	return strcmp(a->qp.device, b->qp.device) ?: COMPARE(a->owner.pid, b->owner.pid);
}

void remarks_on_numa(char *text, size_t size, const struct affinity *affinity,
		     const struct snapshot *interval)
{
	const struct row **rows = must_resize(NULL, interval->count, sizeof(void *));
	const struct numa_node *node = NULL;
	char comm[TEXT_ESCAPED_SIZE(OWNER_NAME_SIZE)];
	size_t count = 0, far = 0;

	for (size_t i = 0; affinity->nodes.count > 1 && i < interval->count; i++)
		if (sends(&interval->rows[i]))
			rows[count++] = &interval->rows[i];
	qsort(rows, count, sizeof(void *), compare_rows);

	text[0] = '\0';
	for (size_t i = 0; i < count; i++) {
		const struct row *row = rows[i];

		if (!i || strcmp(row->qp.device, rows[i - 1]->qp.device) != 0)
			node = affinity_node_of(affinity, row->qp.device);
		else if (row->owner.pid == rows[i - 1]->owner.pid)
			continue;
		if (!node || !affinity_excludes((pid_t)row->owner.pid, node) || far++ >= MAX_NAMED)
			continue;
		text_escape(comm, sizeof(comm), row->owner.comm, TEXT_PLAIN);
		text_append(text, size,
			    "%" PRId64 " (%s) uses %s, on NUMA node %" PRId64
			    ", where it may not run\n",
			    row->owner.pid, comm, row->qp.device, node->id);
	}
	if (far > MAX_NAMED)
		text_append(text, size,
			    "and %zu more like that; `rdmasnoop doctor -p PID` checks one",
			    far - MAX_NAMED);
	free(rows);
}
