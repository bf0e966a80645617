// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "view/layout.h"

#include <string.h>
#include <sys/param.h>

#include "model/credit.h"
#include "util/util.h"

/* Names are shortened in steps, between which columns are dropped. */
#define COMFORTABLE_WIDTH 22
#define IPV4_WIDTH 15
#define MIN_WIDTH 8

/* For the arrays of columns that end with zero. */
#define COLUMNS(...) ((const enum column[]){ __VA_ARGS__, 0 })

static void add_tenants(struct column_list *list, const struct snapshot *snapshot)
{
	column_add_tenants(list, snapshot->rows, snapshot->count);
}

/* A group that has QPs and no device has several. */
static bool has_several_devices(const struct snapshot *snapshot)
{
	const char *device = snapshot->port_count ? snapshot->ports[0].device : NULL;

	for (size_t i = 1; i < snapshot->port_count; i++)
		if (strcmp(snapshot->ports[i].device, device) != 0)
			return true;
	for (const struct row *row = snapshot->rows; row < snapshot->rows + snapshot->count;
	     row++) {
		if (!row->qps)
			continue;
		device = device ?: row->qp.device;
		if (!row->qp.device[0] || strcmp(row->qp.device, device) != 0)
			return true;
	}
	return false;
}

static void add_group_columns(struct column_list *list, const struct view *view,
			      const struct snapshot *snapshot)
{
	const struct grouping *by = &view->by;

	column_add_keys(list, by);
	column_add_peer_host(list, snapshot->rows, snapshot->count);
	/* Without a job, only its process tells one rank 0 from another. */
	if (grouping_has(by, BY_RANK) && view->has_hosts)
		column_add(list, COLUMN_HOST);
	if (grouping_has(by, BY_RANK))
		column_add_all(list, COLUMNS(COLUMN_PID, COLUMN_COMM));
	if (grouping_has(by, BY_PROCESS) || grouping_has(by, BY_CONTAINER) ||
	    grouping_has(by, BY_RANK) || grouping_has(by, BY_JOB))
		add_tenants(list, snapshot);
	if (has_several_devices(snapshot))
		column_add(list, COLUMN_DEVICE);
	/* Recordings leave out idle QPs. */
	if (view->table_view != TABLE_TOTALS)
		column_add(list, view->table_view == TABLE_CONTROL ? COLUMN_LIVE_QPS : COLUMN_QPS);
}

static bool has_one_process(const struct snapshot *snapshot)
{
	for (size_t i = 0; i < snapshot->count; i++)
		if (snapshot->rows[i].owner.pid == UNKNOWN ||
		    snapshot->rows[i].owner.pid != snapshot->rows[0].owner.pid)
			return false;
	return true;
}

/* Older recordings do not have it. */
static void add_process_state(struct column_list *list, const struct snapshot *snapshot)
{
	for (size_t i = 0; i < snapshot->count; i++)
		if (snapshot->rows[i].owner.state)
			column_add(list, COLUMN_PROCESS_STATE);
}

/* Packets are worth a column where they are all that shows a peer's reads and writes. */
static bool has_uncounted_packets(const struct snapshot *snapshot)
{
	for (const struct row *row = snapshot->rows; row < snapshot->rows + snapshot->count; row++)
		if (row->rq_psns.count &&
		    (field_accuracy(row, FIELD_IN_BYTES) == ACCURACY_UNSEEN ||
		     row_credit_accuracy(row, SUM_RX_BYTES) == ACCURACY_PARTIAL))
			return true;
	return false;
}

static void add_figures(struct column_list *list, const struct view *view,
			const struct snapshot *snapshot)
{
	static const enum column figures[][COLUMN_COUNT] = {
#define TABLE(view, ...) [TABLE_##view] = { __VA_ARGS__ },
#include "model/fields.def"
	};

	for (const enum column *column = figures[view->table_view]; *column; column++)
		if (*column != COLUMN_IN_PACKETS || view->is_verbose ||
		    has_uncounted_packets(snapshot))
			column_add(list, *column);
	for (size_t i = 0; view->table_view == TABLE_CONTROL && i < snapshot->count; i++)
		if (snapshot->rows[i].control.polls)
			column_add(list, COLUMN_POLLS);
	if (view->adds_latency)
		column_add_all(list, COLUMNS(COLUMN_DEPTH, COLUMN_LATENCY));
	/* The sort column is shown, unless it is the sum of columns that are. */
	if (view->sort >= COLUMN_TX && view->sort != COLUMN_CALLS &&
	    view->table_view != TABLE_TOTALS)
		column_add(list, view->sort);
}

struct column_list layout_choose(const struct view *view, const struct snapshot *snapshot)
{
	bool by_qp = grouping_has(&view->by, BY_QP), of_stalls = view->table_view == TABLE_STALLS;
	struct column_list list = {};

	if (by_qp && grouping_has(&view->by, BY_HOST))
		column_add(&list, COLUMN_HOST);
	/* The owner's columns are left out only if all the QPs are one chosen process's. */
	if (by_qp && !(view->names_processes && has_one_process(snapshot))) {
		column_add_all(&list, COLUMNS(COLUMN_PID, COLUMN_COMM));
		add_tenants(&list, snapshot);
	}
	if (!by_qp)
		add_group_columns(&list, view, snapshot);
	if (of_stalls)
		add_process_state(&list, snapshot);
	if (by_qp && of_stalls)
		column_add_all(&list, COLUMNS(COLUMN_DEVICE, COLUMN_QPN, COLUMN_TYPE, COLUMN_STATE,
					      COLUMN_LOCAL, COLUMN_PEER));
	if (by_qp) {
		column_add_keys(&list, &view->by);
		column_add_peer_owner(&list, snapshot->rows, snapshot->count);
	}
	add_figures(&list, view, snapshot);
	return list;
}

struct column_list layout_choose_for_qps(const struct view *view, const struct snapshot *snapshot)
{
	struct column_list list = {};

	if (!grouping_has(&view->by, BY_QP)) {
		add_group_columns(&list, view, snapshot);
		return list;
	}
	column_add_all(&list, COLUMNS(COLUMN_DEVICE, COLUMN_QPN, COLUMN_TYPE, COLUMN_STATE,
				      COLUMN_PEER, COLUMN_PEER_QPN, COLUMN_PID, COLUMN_COMM));
	add_tenants(&list, snapshot);
	column_add_peer_owner(&list, snapshot->rows, snapshot->count);
	return list;
}

struct fit {
	const struct view *view;
	bool has_peer_ranks; /* of every connected QP, which makes their addresses less useful */
	bool has_ulps;	     /* which have nothing but COMM to name them */
	int widths[COLUMN_COUNT]; /* zero: left out */
};

static bool is_too_wide(const struct fit *fit)
{
	int total = -1;

	for (int column = 0; column < COLUMN_COUNT; column++)
		if (fit->widths[column])
			total += fit->widths[column] + 1;
	return total > fit->view->width;
}

static void narrow_names(struct fit *fit, int least)
{
	while (is_too_wide(fit)) {
		int *widest = NULL;

		for (int column = 0; column < COLUMN_COUNT; column++)
			if (!column_is_numeric(column) && column != COLUMN_LAST_ERROR &&
			    fit->widths[column] > MAX(least, (int)strlen(column_heading(column))) &&
			    (!widest || fit->widths[column] > *widest))
				widest = &fit->widths[column];
		if (!widest)
			return;
		(*widest)--;
	}
}

/* Whether the table is grouped or sorted by that column. */
static bool is_needed(const struct fit *fit, enum column column)
{
	struct column_list keys = {};

	column_add_keys(&keys, &fit->view->by);
	/* These only describe a QP, which its device and number identify. */
	return column == fit->view->sort ||
	       (column != COLUMN_TYPE && column != COLUMN_PEER_QPN &&
		(column != COLUMN_PEER || grouping_has(&fit->view->by, BY_PEER)) &&
		column_is_listed(&keys, column));
}

/* Leaves these out, in order, until the table fits. */
static void give_up(struct fit *fit, const enum column *spare)
{
	for (; *spare && is_too_wide(fit); spare++)
		if (!is_needed(fit, *spare))
			fit->widths[*spare] = 0;
}

/* Whoever looks for a stall needs to know whose it is more than the QP's details. */
static void fit_stalls(struct fit *fit)
{
	bool has_ranks = fit->widths[COLUMN_RANK];

	give_up(fit, COLUMNS(COLUMN_USER, COLUMN_TYPE, COLUMN_LOCAL, COLUMN_PEER_PID));
	narrow_names(fit, IPV4_WIDTH);
	give_up(fit, COLUMNS(COLUMN_PEER_QPN));
	if (fit->widths[COLUMN_POD] || has_ranks)
		give_up(fit, COLUMNS(COLUMN_CONTAINER));
	if (has_ranks && !fit->has_ulps)
		give_up(fit, COLUMNS(COLUMN_COMM));
	if (has_ranks)
		give_up(fit, COLUMNS(COLUMN_POD));
	if (fit->has_peer_ranks || (has_ranks && fit->has_ulps))
		give_up(fit, COLUMNS(COLUMN_PEER));
	give_up(fit, COLUMNS(COLUMN_IDLE));
}

/* A QP's columns and its figures leave little room for its tenant's. */
static void fit_qps(struct fit *fit)
{
	give_up(fit, COLUMNS(COLUMN_USER, COLUMN_CONTAINER, COLUMN_JOB, COLUMN_POD));
	if (fit->has_peer_ranks)
		give_up(fit, COLUMNS(COLUMN_TYPE, COLUMN_PEER_QPN, COLUMN_PEER));
	else
		give_up(fit, COLUMNS(COLUMN_TYPE, COLUMN_PEER_PID, COLUMN_PEER_RANK, COLUMN_RANK));
}

static void fit_columns(struct fit *fit)
{
	const struct view *view = fit->view;

	narrow_names(fit, COMFORTABLE_WIDTH);
	if (view->adds_latency)
		give_up(fit, COLUMNS(COLUMN_DEPTH, COLUMN_LATENCY));
	if (view->table_view == TABLE_STALLS)
		fit_stalls(fit);
	else if (grouping_has(&view->by, BY_QP))
		fit_qps(fit);
	give_up(fit, COLUMNS(COLUMN_USER, COLUMN_TYPE, COLUMN_QPS, COLUMN_PEER_PID));
	if (fit->widths[COLUMN_PEER] || fit->has_ulps)
		give_up(fit, COLUMNS(COLUMN_PEER_RANK));
	give_up(fit, COLUMNS(COLUMN_REG_BYTES, COLUMN_POLLS));
	if (view->table_view == TABLE_CONTROL)
		give_up(fit, COLUMNS(COLUMN_WRS, COLUMN_DEREG, COLUMN_QP_CALLS, COLUMN_DEVICE));
	narrow_names(fit, IPV4_WIDTH);
	if (fit->widths[COLUMN_POD])
		give_up(fit, COLUMNS(COLUMN_CONTAINER));
	give_up(fit, COLUMNS(COLUMN_PEER_QPN, COLUMN_AVG_SIZE, COLUMN_IN_PACKETS, COLUMN_PEAK_RX));

	narrow_names(fit, MIN_WIDTH);
	give_up(fit, COLUMNS(COLUMN_IDLE, COLUMN_DEVICE));
	give_up(fit, COLUMNS(COLUMN_CONTAINER, COLUMN_JOB, COLUMN_POD, COLUMN_RANK));
	give_up(fit, COLUMNS(COLUMN_MR_SIZE, COLUMN_ACTIVE_QPS, COLUMN_PEER));
}

static bool has_peer_ranks(const struct snapshot *snapshot)
{
	bool has_any = false;

	for (const struct row *row = snapshot->rows; row < snapshot->rows + snapshot->count;
	     row++) {
		if (row->qp.peer_owner.rank != UNKNOWN)
			has_any = true;
		else if (row->qp.peer.qpn != UNKNOWN)
			return false;
	}
	return has_any;
}

void layout_fit(const struct view *view, const struct snapshot *snapshot,
		const struct column_list *list, int *widths)
{
	/* Room for the usual figures, so that columns hold still from one report to the next. */
	static const int usual[COLUMN_COUNT] = {
		[COLUMN_TX] = 8, [COLUMN_RX] = 8, [COLUMN_WRS] = 5, [COLUMN_IDLE] = 5
	};
	struct fit fit = { .view = view, .has_peer_ranks = has_peer_ranks(snapshot) };

	for (const struct row *row = snapshot->rows; row < snapshot->rows + snapshot->count; row++)
		fit.has_ulps |= row->owner.pid == UNKNOWN && row->owner.comm[0] &&
				(view->show_idle || !row_is_management(row));
	for (size_t i = 0; i < list->count; i++)
		fit.widths[list->columns[i]] = MAX(widths[i], usual[list->columns[i]]);
	fit_columns(&fit);
	for (size_t i = 0; i < list->count; i++)
		widths[i] = fit.widths[list->columns[i]];
}
