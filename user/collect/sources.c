// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/sources.h"

#include <stdlib.h>

#include "collect/registry/cells.h"
#include "host/bpf/maps.h"

extern const struct source mlx5_source, uprobe_source, kernel_source, port_source, timing_source;

/* The first makes maps for the others' programs. Then those that cost a job least come first. */
static const struct source *const table[] = { &timing_source, &mlx5_source, &kernel_source,
					      &uprobe_source, &port_source };

#define FOR_EACH_SOURCE(it, sources)                            \
	for (struct running_source * (it) = (sources)->running; \
	     (it) < (sources)->running + (sources)->count; (it)++)

int sources_start(struct sources *sources, struct registry *registry,
		  const struct trace_settings *settings)
{
	int err = 0;

	*sources = (struct sources){ registry, settings,
				     must_alloc(ARRAY_SIZE(table) * sizeof(*sources->running)),
				     ARRAY_SIZE(table) };
	FOR_EACH_SOURCE(it, sources) {
		it->source = table[it - sources->running];
		it->error = it->source->start(&it->self, registry, settings);
		err = err ?: it->error;
	}
	return err;
}

void sources_stop(struct sources *sources)
{
	FOR_EACH_SOURCE(it, sources)
		if (it->self)
			it->source->stop(it->self);
	free(sources->running);
}

/* What a source asserted goes with it. What has gone wrong in this interval stays. */
static void assign(struct coverage *coverage, const struct source *source, bool is_claimed)
{
	if (is_claimed == (coverage->source == source))
		return;
	*coverage = (struct coverage){ .source = is_claimed ? source : NULL,
				       .sees_all = is_claimed && source->sees_all,
				       .is_fallback = coverage->is_fallback,
				       .reported_ns = coverage->reported_ns,
				       .reasons = coverage->reasons };
}

uint64_t sources_assign(struct sources *sources, struct qp *qp)
{
	unsigned int left = COUNT_SENDS | COUNT_RECEIVES;
	uint64_t again_ns = 0;

	FOR_EACH_SOURCE(it, sources) {
		unsigned int claimed = 0, assigned;

		if (it->source->claims)
			claimed = it->source->claims(it->self, qp) & left;
		/* A source may give up a queue once it has read it. */
		do {
			assigned = claimed;
			assign(&qp->sends, it->source, assigned & COUNT_SENDS);
			assign(&qp->receives, it->source, assigned & COUNT_RECEIVES);
			if (!assigned)
				break;
			again_ns = source_earlier(again_ns,
						  it->source->follow(it->self, qp, assigned));
			claimed &= it->source->claims(it->self, qp);
		} while (claimed != assigned);
		left &= ~assigned;
	}
	if (left & COUNT_SENDS)
		qp->sends.standing =
			sources->settings->wants.sends ? REASON(no_source) : REASON(not_collected);
	return again_ns;
}

uint64_t sources_poll(struct sources *sources)
{
	uint64_t again_ns = 0;

	FOR_EACH_SOURCE(it, sources)
		if (it->source->poll)
			again_ns = source_earlier(again_ns, it->source->poll(it->self));
	return again_ns;
}

void sources_sample(struct sources *sources, const struct source *source, struct qp_sample *samples,
		    size_t count)
{
	FOR_EACH_SOURCE(it, sources)
		if (it->source == source && source->sample)
			source->sample(it->self, samples, count);
}

static void take_qp_cell(struct qp *qp, const struct cell_key *key, struct cell now)
{
	struct qp_cell *cell = cells_get(qp, key->kind, key->index);

	/* Uprobes that are there for another QP of the process see this one's posts too. */
	if (qp->sends.source != &mlx5_source) {
		cell->total.count += now.count - cell->mapped.count;
		cell->total.bytes += now.bytes - cell->mapped.bytes;
	}
	cell->mapped = now;
}

static void take_cell(void *context, const void *map_key, const void *value)
{
	const struct sources *sources = context;
	const struct cell_key *key = map_key;
	const struct cell *cell = value;
	struct qp *qp = registry_find_id(sources->registry, &key->qp);

	if (qp && key->kind < CELL_UCX) {
		take_qp_cell(qp, key, *cell);
		return;
	}
	FOR_EACH_SOURCE(it, sources)
		if (it->source->take_cell && it->source->take_cell(it->self, key, *cell))
			return;
	if (source_is_orphan(&key->qp))
		entries_remove(sources->registry->maps->fds[MAP_COUNTS], key);
}

int sources_collect(struct sources *sources, bool last)
{
	FOR_EACH_SOURCE(it, sources)
		if (it->source->collect)
			it->source->collect(it->self, last);
	return entries_each(sources->registry->maps->fds[MAP_COUNTS], sizeof(struct cell_key),
			    sizeof(struct cell), take_cell, sources);
}

struct latency *sources_report_latency(struct sources *sources, struct qp *qp,
				       const struct row *row, reason_set lost)
{
	struct latency *latency;

	if (!sources->settings->wants.latency)
		return NULL;
	latency = must_alloc(sizeof(*latency));
	FOR_EACH_SOURCE(it, sources)
		if (it->source->report_latency &&
		    it->source->report_latency(it->self, qp, row, lost, latency))
			return latency;
	latency->quality = quality_judge(false, REASON(not_timed));
	return latency;
}

void sources_report_owner(struct sources *sources, struct owner *owner, reason_set lost,
			  struct row *row)
{
	FOR_EACH_SOURCE(it, sources)
		if (it->source->report_owner)
			it->source->report_owner(it->self, owner, lost, row);
}

void sources_finish(struct sources *sources, struct snapshot *snapshot)
{
	FOR_EACH_SOURCE(it, sources)
		if (it->source->finish)
			it->source->finish(it->self, snapshot);
}

void sources_release_cells(const struct sources *sources, const struct qp *qp)
{
	for (size_t i = 0; i < qp->cell_count; i++) {
		struct cell_key key = { qp->binding.id, qp->cells[i].kind, qp->cells[i].index };

		entries_remove(sources->registry->maps->fds[MAP_COUNTS], &key);
	}
}

uint64_t sources_take_skipped(struct sources *sources)
{
	uint64_t all = 0;

	FOR_EACH_SOURCE(it, sources) {
		uint64_t total = it->source->skipped ? it->source->skipped(it->self) : 0;

		it->has_skipped = total > it->skipped;
		all += total - it->skipped;
		it->skipped = total;
	}
	return all;
}

bool sources_has_skipped(const struct sources *sources, const struct source *source)
{
	FOR_EACH_SOURCE(it, sources)
		if (it->source == source)
			return it->has_skipped;
	return false;
}
