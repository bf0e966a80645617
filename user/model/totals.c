// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "model/totals.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "model/bounds.h"
#include "model/levels.h"
#include "util/util.h"

#define MAX_FAILURES 50
/* A script can start any number of processes that never use RDMA. */
#define MAX_QUIET_OWNERS 1000
#define PEAK_TOLERANCE 0.1

struct peak {
	struct level level; /* first, so that a pointer to it is one to this too */
	double rates[DIRECTIONS];
};

struct total {
	const struct grouping *by;
	struct row row;
	bool is_silent; /* so far it has only had rows that say nothing about traffic */
	struct peak peak;
	struct peak certain_peak; /* for a total that turns out to be a lower bound */
	/* The same two for row_flow(). */
	struct peak flow_peak;
	struct peak certain_flow_peak;
	uint64_t flow_bytes[DIRECTIONS]; /* that the first of those two has seen */
	struct credit credit;		 /* of its ends; it is set only if a join has changed it */
	bool peak_lacks_credit[DIRECTIONS];
};

struct totals {
	struct grouping by;
	struct snapshot sum; /* until the end it has no rows, but it has their tags */
	struct index groups;
	struct index ports;
	struct levels levels;
	size_t quiet_owners;
	uint64_t more_failures;
	uint64_t start_ns;
	uint64_t end_ns;
	reason_set reasons; /* why all of it is partial */
};

static int compare_totals(const void *first, const void *second)
{
	const struct total *a = first, *b = second;

	return group_compare(&a->row, &b->row, a->by);
}

static void take_peaks(void *unused, struct level *level, uint64_t time_ns)
{
	struct peak *peak = (struct peak *)level;

	(void)unused;
	(void)time_ns;
	for (int way = 0; way < DIRECTIONS; way++)
		peak->rates[way] = MAX(peak->rates[way], level->rates[way]);
}

struct totals *totals_new(const struct grouping *by)
{
	struct totals totals = { .by = *by,
				 .groups.compare = compare_totals,
				 .ports.compare = port_compare_on_hosts,
				 .levels.on_change = take_peaks,
				 .start_ns = UINT64_MAX };

	return must_copy(&totals, sizeof(totals));
}

/* The name of a process and the state of a QP change, and the latest stands. */
static void add_later(struct total *total, struct total *next)
{
	struct row *sum = &total->row, *later = &next->row;

	if (sum->owner.pid != UNKNOWN && sum->owner.host == later->owner.host &&
	    !owner_identity_compare(&sum->owner, &later->owner)) {
		sum->owner = later->owner;
		if (total->is_silent && later->rdma_status && !row_holds_qps(sum))
			sum->rdma_status = later->rdma_status;
	}
	if (sum->qp.serial != UNKNOWN && sum->qp.serial == later->qp.serial)
		sum->qp = later->qp;
	group_merge(sum, later, MERGE_LATER, next->is_silent - total->is_silent);
	total->is_silent &= next->is_silent;
}

/* Takes ownership of the row, unless it returns NULL. */
static struct total *add_row(struct totals *totals, struct row *row)
{
	struct total like = { .by = &totals->by, .row = *row };
	struct total *total = index_find(&totals->groups, &like);

	if (!total && row_is_quiet(row) && !row_holds_qps(row) &&
	    totals->quiet_owners++ >= MAX_QUIET_OWNERS)
		return NULL;
	like.is_silent = row_is_silent(row);
	if (total)
		add_later(total, &like);
	else
		total = index_keep(&totals->groups, &like, sizeof(like));
	snapshot_keep_tags(&totals->sum, &total->row.owner.tags);
	*row = (struct row){};
	return total;
}

static void take_latest(struct port *sum, const struct port *port)
{
	string_copy(sum->state, port->state);
	if (strlen(port->note) > strlen(sum->note))
		string_copy(sum->note, port->note);
}

static void add_port(struct totals *totals, const struct port *port)
{
	struct port *sum = index_find(&totals->ports, port);

	if (!sum) {
		*(struct port *)index_keep(&totals->ports, port, sizeof(*port)) = port_copy(port);
		return;
	}
	port_add_earlier(sum, port);
	take_latest(sum, port);
	for (size_t i = 0; i < port->member_count; i++) {
		struct port *member = port_find_member(sum, port->members[i].netdev);

		if (member)
			take_latest(member, &port->members[i]);
		else
			port_add_member(sum, &port->members[i]);
	}
}

static void add_interval(struct totals *totals, struct frame *frame)
{
	struct snapshot *interval = &frame->snapshot;
	/* The last interval can be so short that counts which arrive late would be a false peak. */
	double seconds = MAX(interval->seconds, frame->usual_seconds);

	totals->start_ns = MIN(totals->start_ns, frame->start_ns);
	totals->end_ns = MAX(totals->end_ns, frame->end_ns);
	totals->sum.lost += interval->lost;
	group_rows(interval, &totals->by);
	for (struct row *row = interval->rows; row < interval->rows + interval->count; row++) {
		double rates[] = { (double)row_tx_bytes(row) / seconds,
				   (double)row_rx_bytes(row) / seconds };
		double certain[] = { (double)row_certain_bytes(row, SUM_TX_BYTES) / seconds,
				     (double)row_certain_bytes(row, SUM_RX_BYTES) / seconds };
		struct flow out = row_flow(row, SUM_TX_BYTES), in = row_flow(row, SUM_RX_BYTES);
		double flows[] = { (double)out.bytes / seconds, (double)in.bytes / seconds };
		double least[] = { (double)out.low / seconds, (double)in.low / seconds };
		struct total *total = add_row(totals, row);

		if (!total)
			continue;
		levels_add(&totals->levels, frame, &total->peak.level, rates);
		levels_add(&totals->levels, frame, &total->certain_peak.level, certain);
		total->flow_bytes[SUM_TX_BYTES] += out.bytes;
		total->flow_bytes[SUM_RX_BYTES] += in.bytes;
		levels_add(&totals->levels, frame, &total->flow_peak.level, flows);
		levels_add(&totals->levels, frame, &total->certain_flow_peak.level, least);
	}
	for (size_t i = 0; i < interval->port_count; i++)
		add_port(totals, &interval->ports[i]);
	gpu_list_add_later(&totals->sum.gpus, &interval->gpus);
}

static void add_event(struct totals *totals, struct rdma_event *event)
{
	if (!rdma_event_is_trouble(event))
		return;
	if (totals->sum.event_count == MAX_FAILURES) {
		totals->more_failures += event->count;
		return;
	}
	snapshot_add_event(&totals->sum, event);
	*event = (struct rdma_event){};
}

void totals_add(struct totals *totals, struct frame *frame)
{
	if (frame->kind == FRAME_EVENT)
		add_event(totals, frame->snapshot.events);
	else
		levels_begin(&totals->levels, frame);
	if (frame->kind == FRAME_INTERVAL)
		add_interval(totals, frame);
}

/* A QP that its own recording shows as idle may have no total yet. NULL if it needs none. */
static struct total *total_of_end(struct totals *totals, const struct end_total *end,
				  bool has_bytes)
{
	struct total like = { .by = &totals->by, .row = row_blank }, *total;

	like.row.owner = end->owner;
	like.row.qp = end->qp;
	total = index_find(&totals->groups, &like);
	if (total || !has_bytes)
		return total;
	like.row.kind = ROW_QP;
	like.row.rdma_status = STATUS_HAS_QPS;
	like.row.sends = like.row.receives = quality_judge(true, 0);
	snapshot_keep_tags(&totals->sum, &like.row.owner.tags);
	return index_keep(&totals->groups, &like, sizeof(like));
}

/* The peaks of two hosts cannot be lined up for each QP, so one peer's is a lower bound. */
static void credit_end(struct totals *totals, const struct end_total *end)
{
	bool is_joined = end->peer && !end->is_within_port;
	struct credit credit = is_joined ? end_credit(end, false) : end->credit;
	struct total *total = total_of_end(
		totals, end, credit.moved[SUM_TX_BYTES].bytes || credit.moved[SUM_RX_BYTES].bytes);

	if (!total)
		return;
	is_joined |= total->credit.is_set;
	credit_add(&total->credit, &credit);
	total->credit.is_set = is_joined;
	if (end->peer && grouping_has(&totals->by, BY_QP))
		total->row.qp.peer_owner = end->qp.peer_owner;
	for (int way = 0; end->peer && way < DIRECTIONS; way++) {
		double *peak = &total->certain_flow_peak.rates[way];

		if (credit.moved[way].low <= end->credit.moved[way].low)
			continue;
		total->peak_lacks_credit[way] = true;
		*peak = MAX(*peak, end->peer->peaks[way]);
	}
}

void totals_credit(struct totals *totals, const struct join *join)
{
	for (size_t i = 0; i < join_count(join); i++)
		if (join_end(join, i)->is_selected)
			credit_end(totals, join_end(join, i));
}

static void mark_partial(struct row *row, reason_set reasons)
{
	struct quality *qualities[] = { &row->sends, &row->receives, &row->control_quality,
					row->ucx ? &row->ucx->quality : NULL,
					row->latency ? &row->latency->quality : NULL };

	for (size_t i = 0; i < ARRAY_SIZE(qualities); i++)
		if (qualities[i])
			quality_lower(qualities[i], reasons);
	row_drop_uncertain(row);
	if (row->credit.is_set)
		credit_lower(&row->credit);
}

/* Intervals whose estimates add up to about the credited total also estimate its peak. */
static void set_flow_peak(struct row *row, const struct total *total, int way)
{
	struct flow flow = row_flow(row, way);
	enum accuracy accuracy = flow_accuracy(flow);
	bool is_near = (double)total->flow_bytes[way] >= (1 - PEAK_TOLERANCE) * (double)flow.bytes;

	if (total->peak_lacks_credit[way])
		accuracy = MAX(accuracy, is_near ? ACCURACY_ESTIMATED : ACCURACY_PARTIAL);
	row->flow_peak_accuracy[way] = accuracy;
	row->flow_peaks[way] = (float)(accuracy == ACCURACY_ESTIMATED ? total->flow_peak :
									total->certain_flow_peak)
				       .rates[way];
}

static void finish_row(void *item, void *context)
{
	static const enum field_id peaks[] = { FIELD_PEAK_TX, FIELD_PEAK_RX };
	struct totals *totals = context;
	struct row *row = snapshot_add_row(&totals->sum);
	const struct total *total = item;

	*row = total->row;
	if (total->credit.is_set)
		row->credit = total->credit;
	if (totals->reasons)
		mark_partial(row, totals->reasons);
	if (total->is_silent && row->ucx && grouping_splits_owners(&totals->by))
		row->kind = ROW_UCX;
	else
		row->kind = MAX(row->kind, ROW_OWNER);
	for (int way = 0; way < DIRECTIONS; way++) {
		bool is_estimate = field_accuracy(row, peaks[way]) == ACCURACY_ESTIMATED;

		row->peaks[way] =
			(float)(is_estimate ? total->peak : total->certain_peak).rates[way];
		set_flow_peak(row, total, way);
	}
}

static void finish_port(void *port, void *sum)
{
	snapshot_add_port(sum, port);
	port_free(port);
}

void totals_finish(struct totals *totals, struct snapshot *sum, reason_set reasons)
{
	totals->reasons = reasons;
	levels_finish(&totals->levels);
	index_each(&totals->groups, finish_row, totals);
	index_each(&totals->ports, finish_port, &totals->sum);
	*sum = totals->sum;
	sum->time = timespec_of(totals->end_ns);
	sum->seconds =
		(double)(totals->end_ns - MIN(totals->start_ns, totals->end_ns)) / NS_PER_SECOND;
	if (totals->more_failures) {
		struct rdma_event rest = rdma_event_new("more", NULL);

		rest.time = sum->time;
		rest.count = totals->more_failures;
		rdma_event_hint(&rest,
				"that many further failures are left out; --failed lists them all");
		snapshot_add_event(sum, &rest);
	}
	for (size_t i = 0; reasons && i < sum->port_count; i++)
		port_mark_partial(&sum->ports[i], reasons_note(reasons));
	if (reasons)
		gpu_list_mark_partial(&sum->gpus, reasons_note(reasons));
	index_destroy(&totals->groups, free);
	index_destroy(&totals->ports, free);
	free(totals);
}
