// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/source/uprobe/ucx_usage.h"

#include <stddef.h>

#define OUTRUN \
	"the process may have called UCX before its probes were on; later intervals are whole"

void ucx_usage_take(struct ucx_usage *usage, const struct cell_key *key, struct cell now)
{
	uint32_t function = key->kind - CELL_UCX;
	struct cell *before;

	/* A process that is first seen making a worker is taken to have had none before. */
	if (key->kind == CELL_UCX_FIRST) {
		if (usage->late && now.bytes != UCX_WORKER_CREATE)
			usage->lack = OUTRUN;
		usage->late = false;
	}
	if (function >= UCX_FUNCTIONS || key->index > UCX_UNSIZED)
		return;
	before = &usage->mapped[function][key->index];
	usage->fresh.calls[function].wrs += now.count - before->count;
	usage->fresh.calls[function].bytes += now.bytes - before->bytes;
	if (key->index < UCX_UNSIZED)
		usage->fresh.buckets[function][key->index] += now.count - before->count;
	else if (now.count != before->count)
		usage->lack =
			"some calls are counted without their bytes: their datatype is neither contiguous nor a list of at most 256 buffers";
	*before = now;
}

static struct quality judge(const struct ucx_usage *usage, bool ended, const char *lost)
{
	if (usage->blind)
		return (struct quality){ usage->since_ns ? ACCURACY_PARTIAL : ACCURACY_UNSEEN,
					 usage->blind };
	if (lost)
		return (struct quality){ ACCURACY_PARTIAL, lost };
	if (usage->lack)
		return (struct quality){ ACCURACY_PARTIAL, usage->lack };
	if (ended && usage->late && usage->loaded)
		return (struct quality){
			usage->since_ns ? ACCURACY_PARTIAL : ACCURACY_UNSEEN,
			"the process loaded UCX and ended, and may have called it before its probes were on"
		};
	return (struct quality){ ACCURACY_EXACT, NULL };
}

struct ucx_figures *ucx_usage_report(struct ucx_usage *usage, bool ended, const char *lost)
{
	struct ucx_figures *figures = NULL;

	usage->fresh.quality = judge(usage, ended, lost);
	if (usage->since_ns || !ucx_is_idle(&usage->fresh))
		ucx_add(&figures, &usage->fresh);
	usage->fresh = (struct ucx_figures){};
	usage->lack = NULL;
	usage->loaded &= !ended;
	return figures;
}
