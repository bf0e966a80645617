// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Turns the cells of a process's UCX calls into its figures for an interval. No I/O. */
#include <stddef.h>

#include "collect/source/uprobe/process.h"

void ucx_usage_take(struct ucx_usage *usage, const struct cell_key *key, struct cell now)
{
	uint32_t function = key->kind - CELL_UCX;
	struct cell *before;

	/* A process that is first seen making a worker is taken to have had none before. */
	if (key->kind == CELL_UCX_FIRST) {
		if (usage->late && now.bytes != UCX_WORKER_CREATE)
			usage->reasons |= REASON(ucx_late_start);
		usage->late = false;
	}
	if (function >= UCX_FUNCTIONS || key->index > UCX_UNSIZED)
		return;
	before = &usage->mapped[function][key->index];
	histogram_add(&usage->fresh.calls[function], key->index, now.count - before->count,
		      now.bytes - before->bytes);
	if (key->index == UCX_UNSIZED && now.count != before->count)
		usage->reasons |= REASON(ucx_unsized);
	*before = now;
}

static struct quality judge(const struct ucx_usage *usage, bool ended, reason_set lost)
{
	bool outran = ended && usage->late && usage->loaded;
	struct quality failed = quality_judge(true, usage->failure);
	struct quality quality =
		quality_judge(usage->since_ns || !outran,
			      usage->reasons | lost | (outran ? REASON(ucx_late_start) : 0));

	/* Where one copy of the library has uprobes and another has none, that is partial. */
	if (usage->failure && usage->since_ns)
		quality_merge(&quality, &failed);
	return usage->failure && !usage->since_ns ? failed : quality;
}

struct ucx_figures *ucx_usage_report(struct ucx_usage *usage, bool ended, reason_set lost)
{
	struct ucx_figures *figures = NULL;

	usage->fresh.quality = judge(usage, ended, lost);
	if (usage->since_ns || !ucx_is_idle(&usage->fresh))
		ucx_add(&figures, &usage->fresh);
	usage->fresh = (struct ucx_figures){};
	usage->reasons = 0;
	usage->loaded &= !ended;
	return figures;
}
