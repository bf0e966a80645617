// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/interval.h"

#include <string.h>
#include <sys/param.h>

#include "collect/analysis/analysis.h"
#include "collect/analysis/hold_over.h"
#include "collect/comparison.h"
#include "collect/ends.h"
#include "collect/events/events.h"
#include "collect/rows.h"
#include "model/credit.h"
#include "util/util.h"

/* A QP's extension. */
struct interval_qp {
	struct qp_analysis analysis;
	bool was_held_over; /* which happens only once */
	bool is_held_over;
};

static void release_qp(void *context, struct qp *qp)
{
	const struct interval *interval = context;
	struct interval_qp *state = qp->extensions.of[interval->slot];

	analysis_clear(&state->analysis);
}

void interval_init(struct interval *interval, struct inventory *inventory, struct sources *sources,
		   struct event_log *event_log)
{
	*interval = (struct interval){ inventory, sources, .event_log = event_log };
	interval->slot = registry_observe(&inventory->registry,
					  (struct observer){ interval, .release_qp = release_qp });
}

/* Returns how much `*total` has grown. */
static uint64_t advance(uint64_t *total, uint64_t now)
{
	uint64_t growth = now - *total;

	*total = now;
	return growth;
}

static void add_losses(struct snapshot *snapshot, uint64_t count, reason_set reasons)
{
	snapshot->lost += count;
	snapshot->why_lost |= count ? reasons : 0;
}

/* Takes the losses that could have affected any QP. */
static void take_losses(struct interval *interval, struct snapshot *snapshot)
{
	static const reason_set reasons[LOSS_RAW_EVENT] = {
		[LOSS_COUNTS_MAP] = REASON(counts_map_full),
		[LOSS_POLL_TOO_LONG] = REASON(poll_too_long),
		[LOSS_CALL_MAP] = REASON(tracking_map_full),
		[LOSS_QP_MAP] = REASON(tracking_map_full),
		[LOSS_DISCOVERY_MAP] = REASON(tracking_map_full),
		[LOSS_RING_BUFFER] = REASON(ring_buffer_full),
		[LOSS_MISSED_RETURN] = REASON(hook_skipped),
	};
	struct registry *registry = &interval->inventory->registry;
	uint64_t skips =
		advance(&interval->skips, discovery_skips(&interval->inventory->discovery) +
						  devx_skips(&interval->inventory->devx));
	bool incomplete = devices_are_incomplete(&registry->devices) || registry->lost_qps;
	/* The baseline is not shown, so a restart before it is reported in the next interval. */
	bool restarted = interval->start_ns && interval->restarted, stale = skips;

	add_losses(snapshot, skips, REASON(hook_skipped));
	for (int cause = 0; cause < LOSS_RAW_EVENT; cause++) {
		uint64_t count =
			advance(&interval->lost[cause], registry->maps->state->lost[cause]);

		add_losses(snapshot, count, reasons[cause]);
		stale |= count && cause >= LOSS_DISCOVERY_MAP;
	}
	/* What was found during this interval was missing for some of it. */
	add_losses(snapshot, restarted || incomplete || interval->was_incomplete,
		   restarted ? REASON(hooks_restarted) : REASON(scan_incomplete));
	interval->restarted &= !restarted;
	interval->was_incomplete = incomplete;
	if (stale)
		registry->rescan_wanted = registry->lost_qps = true;
}

/* Sets the quality of the call counts in the rows from `first` on, which are all this owner's. */
static void judge_calls(const struct interval *interval, struct snapshot *snapshot, size_t first,
			const struct owner *owner)
{
	for (size_t i = first; interval->calls && i < snapshot->count; i++) {
		snapshot->rows[i].control_quality = calls_quality(interval->calls, owner);
		snapshot->rows[i].has_polls = interval->calls->sees_polls && owner_is_kernel(owner);
	}
}

static void add_qp(const struct interval *interval, struct snapshot *snapshot, struct qp *qp,
		   struct qp_analysis *analysis, struct interval_facts facts)
{
	struct row *row = rows_add_qp(snapshot, qp);

	facts.skipped[SIDE_SENDS] = sources_has_skipped(interval->sources, qp->sends.source);
	facts.skipped[SIDE_RECEIVES] = sources_has_skipped(interval->sources, qp->receives.source);
	analysis_judge(qp, analysis, &facts, row);
	row->latency = sources_report_latency(interval->sources, qp, row, facts.lost);
	if (interval->comparer)
		attributes_take_posts(&interval->comparer->attributes, qp,
				      row->sends.accuracy == ACCURACY_EXACT);
	judge_calls(interval, snapshot, snapshot->count - 1, qp->owner);
	qp->owner->has_rows = true;
}

static void add_owner(const struct interval *interval, struct snapshot *snapshot,
		      struct owner *owner, reason_set lost)
{
	const struct registry *registry = &interval->inventory->registry;
	size_t first = snapshot->count;
	struct unlisted_queues queues = devx_report(&interval->inventory->devx, owner, snapshot);
	bool has_rows = owner->has_rows || queues.are_known;
	struct row figures = {};

	sources_report_owner(interval->sources, owner, lost, &figures);
	/* One that was asked for keeps its row, which says why it has no QPs. */
	if (!owner->ended && owner_is_process(owner) &&
	    (queues.need_row ||
	     (!has_rows && (filter_names_processes(registry->filter) || figures.ucx)))) {
		rows_add_process(snapshot, registry, owner, &queues);
		has_rows = true;
	}
	if (interval->calls)
		rows_add_usage(snapshot, registry, owner, &queues, has_rows);
	if (figures.ucx)
		rows_add_ucx(snapshot, owner, &queues, figures.ucx);
	judge_calls(interval, snapshot, first, owner);
}

static void add_origin(struct snapshot *snapshot, struct owner *owner)
{
	struct origin origin = {
		owner->identity.pid, owner->identity.start, owner->tenant.cgroup, {}
	};

	memcpy(origin.ancestors, owner->ancestors, sizeof(origin.ancestors));
	snapshot_add_origin(snapshot, &origin);
	owner->tenant.reported = true;
}

/* They say how soon a PSN can wrap. */
static void note_link_rates(const struct devices *devices, const struct snapshot *snapshot)
{
	for (size_t i = 0; i < snapshot->port_count; i++) {
		struct device *device = devices_find_name(devices, snapshot->ports[i].device);

		if (device)
			device->rate_bps = MAX(device->rate_bps, snapshot->ports[i].rate_bps);
	}
}

static struct interval_qp *state_of(const struct interval *interval, struct qp *qp)
{
	return extension_get(&qp->extensions, interval->slot, sizeof(struct interval_qp));
}

/* All are decided first, since reporting a QP leaves it no fresh counts. */
static void choose_held_over(const struct interval *interval, bool last)
{
	struct registry *registry = &interval->inventory->registry;
	struct unconnected unconnected = {};
	struct qp *qp;

	LIST_FOREACH(qp, &registry->qps, link)
		unconnected_offer(&unconnected, qp);
	LIST_FOREACH(qp, &registry->qps, link) {
		struct interval_qp *state = state_of(interval, qp);

		state->is_held_over =
			!last && !state->was_held_over && hold_over_is_due(&unconnected, qp);
		state->was_held_over |= state->is_held_over;
	}
	unconnected_clear(&unconnected);
}

int interval_close(struct interval *interval, struct snapshot *snapshot, bool last)
{
	struct registry *registry = &interval->inventory->registry;
	uint64_t now_ns = clock_ns();
	struct interval_facts facts = { interval->trace_start_ns, interval->closing_ns,
					.now_ns = now_ns };
	struct owner *owner;
	struct qp *qp;
	int err;

	snapshot->time = clock_wall();
	snapshot->seconds = (double)(now_ns - interval->start_ns) / NS_PER_SECOND;
	err = sources_collect(interval->sources, last);
	if (err) {
		log_line("cannot read the counts: %s", strerror(-err));
		return err;
	}
	facts.read_ns = clock_ns();
	note_link_rates(&registry->devices, snapshot);
	take_losses(interval, snapshot);
	facts.lost = snapshot->why_lost;
	/* The rows that these concern say so themselves. */
	add_losses(snapshot, registry->refused, REASON(tracking_map_full));
	registry->refused = 0;
	add_losses(snapshot, sources_take_skipped(interval->sources), REASON(hook_skipped));
	if (interval->calls)
		add_losses(snapshot, calls_read(interval->calls), REASON(calls_lost));
	owners_name_tenants(&registry->owners);

	choose_held_over(interval, last);
	LIST_FOREACH(qp, &registry->qps, link) {
		struct interval_qp *state = state_of(interval, qp);

		if (state->is_held_over) {
			/* A row with no QP would say that its owner had no traffic to show. */
			qp->owner->has_rows |= registry_is_shown(registry, qp);
			continue;
		}
		if (registry_is_shown(registry, qp))
			add_qp(interval, snapshot, qp, &state->analysis, facts);
		if (qp->selected && interval->event_log->wanted)
			describe_completions(interval->event_log, qp, now_ns, last);
		analysis_reported(qp, &facts);
	}
	LIST_FOREACH(owner, &registry->owners.list, link) {
		if (owner->selected)
			add_owner(interval, snapshot, owner, facts.lost);
		/* Nobody sees the baseline. */
		if (owner->ancestors && !owner->tenant.reported && interval->start_ns)
			add_origin(snapshot, owner);
		owner->has_rows = false;

		calls_reported(owner);
	}
	if (interval->comparer)
		comparer_explain(interval->comparer, interval->event_log);
	event_log_close(interval->event_log, snapshot, now_ns, last);
	ends_join(registry, snapshot);
	sources_finish(interval->sources, snapshot);
	credit_by_ports(snapshot);
	credit_allow_for_peers(snapshot);
	interval->start_ns = now_ns;
	if (!interval->trace_start_ns)
		interval->trace_start_ns = now_ns;
	return 0;
}
