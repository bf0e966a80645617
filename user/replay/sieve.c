// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "replay/sieve.h"

#include <stdlib.h>
#include <strings.h>

#include "tenant/cgroup.h"
#include "util/util.h"

struct process {
	size_t file;
	int64_t pid;
	int64_t start;
};

struct trial {
	struct sieve *sieve;
	size_t file;
	int64_t command;
};

static int compare_processes(const void *first, const void *second)
{
	const struct process *a = first, *b = second;

	return COMPARE(a->file, b->file) ?: COMPARE(a->pid, b->pid) ?: COMPARE(a->start, b->start);
}

static bool is_named(const struct filter *filter, int64_t pid)
{
	for (size_t i = 0; i < filter->pid_count; i++)
		if (filter->pids[i] == pid)
			return true;
	return false;
}

/* As far as that can be told without its origin. */
static bool is_covered(const struct trial *trial, int64_t pid)
{
	const struct filter *filter = trial->sieve->filter;

	return !filter->pid_count || is_named(filter, pid) ||
	       (filter->children && is_named(filter, trial->command));
}

static void take_origin(const struct trial *trial, const struct origin *origin)
{
	struct process like = { trial->file, origin->pid, origin->start }, *process;
	struct sieve *sieve = trial->sieve;
	const struct filter *filter = sieve->filter;
	bool covered = is_covered(trial, origin->pid);

	if (!filter->cgroup && (covered || !filter->children))
		return;
	sieve->unknown +=
		(filter->cgroup && !origin->cgroup) ||
		(!covered && filter->children && !origin->ancestors[0] && origin->pid != 1);
	for (int i = 0; filter->children && i < MOST_ANCESTORS && origin->ancestors[i]; i++)
		covered |= is_named(filter, origin->ancestors[i]);
	if (!covered || index_find(&sieve->admitted, &like) ||
	    (filter->cgroup &&
	     !(origin->cgroup && cgroup_is_under(origin->cgroup, filter->cgroup))))
		return;
	process = must_alloc(sizeof(*process));
	*process = like;
	index_add(&sieve->admitted, process);
}

static bool passes_owner(const struct trial *trial, const struct owner_identity *owner)
{
	struct process like = { trial->file, owner->pid, owner->start };
	struct filter rest = *trial->sieve->filter;

	if ((rest.cgroup || !is_covered(trial, owner->pid)) &&
	    !index_find(&trial->sieve->admitted, &like))
		return false;
	rest.cgroup = NULL;
	return filter_matches_owner(&rest, owner, NULL);
}

/* What is of no known device or port may be of any. */
static bool passes_place(const struct filter *filter, const char *device, int64_t port)
{
	return (!filter->device || !device[0] || !strcasecmp(filter->device, device)) &&
	       (!filter->port || port == UNKNOWN || port == filter->port);
}

static bool passes_row(const struct row *row, const void *context)
{
	const struct trial *trial = context;
	const struct filter *filter = trial->sieve->filter;
	bool passes = passes_owner(trial, &row->owner) &&
		      passes_place(filter, row->qp.device, row->qp.port);

	trial->sieve->has_matched |= passes && (!filter->device || row->qp.device[0]);
	return passes;
}

static bool passes_incident(const struct trial *trial, const struct incident *incident)
{
	bool concerns_all = incident->owner.pid == UNKNOWN && !incident->owner.comm[0];

	return (concerns_all || passes_owner(trial, &incident->owner)) &&
	       passes_place(trial->sieve->filter, incident->qp.device, incident->qp.port);
}

void sieve_apply(struct sieve *sieve, struct frame *frame, int64_t command)
{
	const struct trial trial = { sieve, frame->file, command };
	struct snapshot *snapshot = &frame->snapshot;
	size_t kept = 0;

	sieve->admitted.compare = compare_processes;
	for (size_t i = 0; i < snapshot->origin_count; i++)
		take_origin(&trial, &snapshot->origins[i]);
	snapshot_filter(snapshot, passes_row, &trial);
	for (size_t i = 0; i < snapshot->port_count; i++)
		if (passes_place(sieve->filter, snapshot->ports[i].device,
				 snapshot->ports[i].number))
			snapshot->ports[kept++] = snapshot->ports[i];
	snapshot->port_count = kept;
	sieve->has_matched |= kept && !filter_names_processes(sieve->filter);
	if (frame->kind == FRAME_EVENT && !passes_incident(&trial, snapshot->incidents))
		snapshot_clear(snapshot);
}

void sieve_explain(const struct sieve *sieve)
{
	if (sieve->unknown)
		log_line(
			"%zu process%s ended before the ancestors or the cgroup could be read, and cannot match; choose with -p or --comm",
			sieve->unknown, sieve->unknown == 1 ? "" : "es");
	if (!sieve->has_matched && (sieve->filter->device || filter_names_processes(sieve->filter)))
		log_line(
			"nothing that was recorded matches the filters; --all without them lists what there is");
}

void sieve_clear(struct sieve *sieve)
{
	index_destroy(&sieve->admitted, free);
}
