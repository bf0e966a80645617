// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "trace/interval.h"

#include <string.h>

#include "qp/accuracy.h"
#include "qp/estimate.h"
#include "qp/passive.h"
#include "qp/psn.h"
#include "source/counts.h"
#include "trace/rows.h"
#include "util/util.h"

/* Returns how much `*total` has grown. */
static uint64_t advance(uint64_t *total, uint64_t now)
{
	uint64_t growth = now - *total;

	*total = now;
	return growth;
}

/* Losses that could have been any QP's. */
static uint64_t take_losses(struct interval *interval, struct control *control)
{
	struct registry *registry = control->registry;
	uint64_t lost = advance(&interval->lost_events, control_lost(control));

	if (lost)
		registry->rescan_wanted = true;
	lost += advance(&interval->lost_counts, registry->maps->state->lost_counts);
	/* Nobody sees the baseline, so a scan that failed then is told of in the next. */
	if (interval->start_ns) {
		lost += interval->scan_failed;
		interval->scan_failed = false;
	}
	return lost;
}

static void add_qp(struct snapshot *snapshot, struct qp *qp, struct interval_facts facts,
		   const struct sources *sources, uint64_t closing_ns)
{
	struct row *row = rows_add_qp(snapshot, qp);

	row->sq_psns = psn_sent(qp, closing_ns);
	row->rq_psns = psn_arrived(qp, closing_ns);
	estimate_sends(qp, row->sq_psns);
	facts.skipped = sources_has_skipped(sources, qp->sends.source);
	row->sends = accuracy_of_sends(qp, &facts);
	facts.skipped = sources_has_skipped(sources, qp->receives.source);
	row->receives = accuracy_of_receives(qp, &facts);
	row->passive = passive_judge(qp, row->rq_psns, row->receives.accuracy);
	rows_add_counts(row, qp);
	qp->owner->has_rows = true;
}

static void add_processes(struct snapshot *snapshot, struct registry *registry)
{
	struct owner *owner;

	LIST_FOREACH(owner, &registry->owners.list, link) {
		if (owner->selected && owner->devx)
			rows_add_devx(snapshot, owner);
		else if (filter_names_processes(registry->filter) && owner->selected &&
			 !owner->ended && !owner->has_rows && owner_is_process(owner))
			rows_add_process(snapshot, registry, owner);
		owner->has_rows = false;
	}
}

int interval_close(struct interval *interval, struct snapshot *snapshot, struct control *control,
		   struct sources *sources)
{
	struct interval_facts facts = { .trace_start_ns = interval->trace_start_ns };
	struct registry *registry = control->registry;
	uint64_t now_ns = clock_ns();
	struct qp *qp;
	int err;

	clock_gettime(CLOCK_REALTIME, &snapshot->time);
	snapshot->seconds = (double)(now_ns - interval->start_ns) / NS_PER_SECOND;
	sources_collect(sources);
	err = counts_read(registry);
	if (err) {
		log_line("cannot read the counts: %s", strerror(-err));
		return err;
	}
	snapshot->lost = take_losses(interval, control);
	facts.lost = snapshot->lost;
	/* The rows that these two concern say so themselves. */
	snapshot->lost += sources_take_skipped(sources) + registry->refused;
	registry->refused = 0;

	LIST_FOREACH(qp, &registry->qps, link) {
		if (registry_is_shown(registry, qp))
			add_qp(snapshot, qp, facts, sources, interval->closing_ns);
		accuracy_reported(qp, now_ns);
		sequence_reported(&qp->sent, interval->closing_ns);
		sequence_reported(&qp->arrived, interval->closing_ns);
	}
	add_processes(snapshot, registry);
	interval->start_ns = now_ns;
	if (!interval->trace_start_ns)
		interval->trace_start_ns = now_ns;
	return 0;
}
