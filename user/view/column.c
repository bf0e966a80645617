// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "view/column.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model/names.h"
#include "util/util.h"
#include "view/figure.h"

static const struct {
	const char *heading;
	enum {
		NAME,
		ID,
		AMOUNT
	} kind;
	const char *alias;
} columns[] = {
	[COLUMN_BYTES] = { "BYTES", AMOUNT, NULL },
	[COLUMN_HOST] = { "HOST", NAME, NULL },
	[COLUMN_PID] = { "PID", ID, NULL },
	[COLUMN_COMM] = { "COMM", NAME, NULL },
	[COLUMN_USER] = { "USER", NAME, NULL },
	[COLUMN_CONTAINER] = { "CONTAINER", NAME, NULL },
	[COLUMN_POD] = { "POD", NAME, NULL },
	[COLUMN_JOB] = { "JOB", NAME, NULL },
	[COLUMN_RANK] = { "RANK", ID, NULL },
	[COLUMN_QPS] = { "QPS", AMOUNT, NULL },
	[COLUMN_DEVICE] = { "DEVICE", NAME, NULL },
	[COLUMN_QPN] = { "QPN", ID, NULL },
	[COLUMN_TYPE] = { "TYPE", NAME, "qp_type" },
	[COLUMN_STATE] = { "STATE", NAME, NULL },
	[COLUMN_PEER] = { "PEER", NAME, NULL },
	[COLUMN_PEER_HOST] = { "PEER HOST", NAME, NULL },
	[COLUMN_LOCAL] = { "LOCAL", NAME, NULL },
	[COLUMN_TX] = { "TX", AMOUNT, "tx_bytes" },
	[COLUMN_RX] = { "RX", AMOUNT, "rx_bytes" },
	[COLUMN_WRS] = { "WR/s", AMOUNT, NULL },
	[COLUMN_AVG_SIZE] = { "AVG SIZE", AMOUNT, NULL },
	[COLUMN_IN_PACKETS] = { "IN PKT/s", AMOUNT, NULL },
	[COLUMN_ERR] = { "ERR", AMOUNT, "errors" },
	[COLUMN_ATOMICS] = { "ATOMIC/s", AMOUNT, "atomic" },
	[COLUMN_TX_SIZE] = { "TX BYTES", AMOUNT, NULL },
	[COLUMN_RX_SIZE] = { "RX BYTES", AMOUNT, NULL },
	[COLUMN_PEAK_TX] = { "PEAK TX", AMOUNT, "peak_tx_bps" },
	[COLUMN_PEAK_RX] = { "PEAK RX", AMOUNT, "peak_rx_bps" },
	[COLUMN_REQUESTS] = { "WRS", AMOUNT, NULL },
	[COLUMN_OUT] = { "OUT", AMOUNT, "outstanding" },
	[COLUMN_STUCK] = { "STUCK", AMOUNT, "stalled_seconds" },
	[COLUMN_IDLE] = { "IDLE", AMOUNT, "idle_seconds" },
	[COLUMN_LAST_ERROR] = { "LAST ERROR", NAME, NULL },
	[COLUMN_LIVE_QPS] = { "QPS", AMOUNT, "live_qps" },
	[COLUMN_ACTIVE_QPS] = { "ACTIVE", AMOUNT, "active_qps" },
	[COLUMN_MRS] = { "MRS", AMOUNT, NULL },
	[COLUMN_MR_SIZE] = { "MR SIZE", AMOUNT, "mr_bytes" },
	[COLUMN_REG] = { "REG/s", AMOUNT, "reg_mr" },
	[COLUMN_REG_BYTES] = { "REG SIZE", AMOUNT, "reg_mr_bytes" },
	[COLUMN_DEREG] = { "DEREG/s", AMOUNT, "dereg_mr" },
	[COLUMN_QP_CALLS] = { "QPOP/s", AMOUNT, NULL },
	[COLUMN_FAIL] = { "FAIL", AMOUNT, "failed" },
	[COLUMN_POLLS] = { "POLL/s", AMOUNT, "cq_polls" },
	[COLUMN_CALLS] = { "CALLS/s", AMOUNT, "calls" },
};

const char *column_heading(enum column column)
{
	return columns[column].heading;
}

bool column_is_numeric(enum column column)
{
	return columns[column].kind != NAME;
}

static int next_letter(const char **text)
{
	while (**text && !isalnum((unsigned char)**text))
		(*text)++;
	return **text ? tolower((unsigned char)*(*text)++) : 0;
}

static bool spells(const char *typed, const char *known)
{
	int letter;

	while (known && (letter = next_letter(&typed)) == next_letter(&known))
		if (!letter)
			return true;
	return false;
}

int column_find(const char *heading)
{
	for (int column = 0; column < COLUMN_COUNT; column++)
		if (spells(heading, columns[column].heading) ||
		    spells(heading, columns[column].alias))
			return column;
	return -ENOENT;
}

bool column_is_listed(const struct column_list *list, enum column column)
{
	for (size_t i = 0; i < list->count; i++)
		if (list->columns[i] == column)
			return true;
	return false;
}

void column_add(struct column_list *list, enum column column)
{
	if (!column_is_listed(list, column))
		list->columns[list->count++] = column;
}

void column_add_keys(struct column_list *list, const struct grouping *by)
{
	for (size_t i = 0; i < by->count; i++) {
		switch (by->keys[i]) {
		case BY_QP:
			column_add(list, COLUMN_DEVICE);
			column_add(list, COLUMN_QPN);
			column_add(list, COLUMN_TYPE);
			column_add(list, COLUMN_PEER);
			break;
		case BY_PROCESS:
			column_add(list, COLUMN_PID);
			column_add(list, COLUMN_COMM);
			break;
		case BY_CONTAINER:
			column_add(list, COLUMN_CONTAINER);
			break;
		case BY_POD:
			column_add(list, COLUMN_POD);
			break;
		case BY_JOB:
			column_add(list, COLUMN_JOB);
			break;
		case BY_USER:
			column_add(list, COLUMN_USER);
			break;
		case BY_HOST:
			column_add(list, COLUMN_HOST);
			break;
		case BY_PEER:
			column_add(list, COLUMN_PEER);
			break;
		default:
			column_add(list, COLUMN_DEVICE);
		}
	}
}

/* Most of what runs in containers is root's, which is not worth a column. */
static bool has_something(const struct owner_identity *owner, enum column column)
{
	switch (column) {
	case COLUMN_USER:
		return owner->uid > 0;
	case COLUMN_CONTAINER:
		return owner->tags.of[TAG_CONTAINER_ID];
	case COLUMN_POD:
		return owner->tags.of[TAG_POD_UID];
	case COLUMN_JOB:
		return owner->tags.of[TAG_JOB_ID];
	default:
		return owner->rank != UNKNOWN;
	}
}

void column_add_peer_host(struct column_list *list, const struct row *rows, size_t count)
{
	for (size_t i = 0; i < count && column_is_listed(list, COLUMN_PEER); i++)
		if (rows[i].qp.peer_host)
			column_add(list, COLUMN_PEER_HOST);
}

void column_add_tenants(struct column_list *list, const struct row *rows, size_t count)
{
	for (int column = COLUMN_USER; column <= COLUMN_RANK; column++)
		for (size_t i = 0; i < count && !column_is_listed(list, column); i++)
			if (has_something(&rows[i].owner, column))
				column_add(list, column);
}

/* As NAMESPACE/POD or JOB.STEP, or whichever part is known. */
static void join_tags(char *text, size_t size, const struct tags *tags, enum tag first,
		      const char *separator, enum tag second)
{
	char rooms[2][TAG_SIZE];
	const char *a = tags_show(tags, first, rooms[0]), *b = tags_show(tags, second, rooms[1]);

	snprintf(text, size, "%s%s%s", a, a[0] && b[0] ? separator : "", b);
}

/* Leaves `text` empty for what is not known. */
static void name_of(char *text, size_t size, enum column column, const struct row *row)
{
	const struct tags *tags = &row->owner.tags;
	struct endpoint address = row->qp.local;
	char room[TAG_SIZE];

	address.qpn = UNKNOWN;
	if (column == COLUMN_COMM)
		snprintf(text, size, "%s", row->owner.comm);
	else if (column == COLUMN_HOST || column == COLUMN_PEER_HOST)
		snprintf(text, size, "%s",
			 (column == COLUMN_HOST ? row->owner.host : row->qp.peer_host) ?: "");
	else if (column == COLUMN_USER)
		snprintf(text, size, "%s", owner_show_user(&row->owner, room));
	else if (column == COLUMN_CONTAINER)
		snprintf(text, size, "%s", tags_show(tags, TAG_CONTAINER_NAME, room));
	else if (column == COLUMN_POD)
		join_tags(text, size, tags, TAG_NAMESPACE, "/", TAG_POD_NAME);
	else if (column == COLUMN_JOB)
		join_tags(text, size, tags, TAG_JOB_ID, ".", TAG_JOB_STEP);
	else if (column == COLUMN_TYPE)
		snprintf(text, size, "%s", row->qp.type ?: "");
	else if (column == COLUMN_STATE)
		snprintf(text, size, "%s", row->qp.state ?: "");
	else if (column == COLUMN_PEER)
		name_endpoint(text, &row->qp.peer);
	else if (column == COLUMN_LOCAL)
		name_endpoint(text, &address);
	else if (column == COLUMN_LAST_ERROR)
		snprintf(text, size, "%s", row->root_error ?: row->last_error ?: "");
	else if (row->qp.device[0] && row->qp.port != UNKNOWN)
		snprintf(text, size, "%s/%" PRId64, row->qp.device, row->qp.port);
	else
		snprintf(text, size, "%s", row->qp.device);
}

const char *column_mark(enum accuracy accuracy)
{
	if (accuracy == ACCURACY_EXACT)
		return "";
	return accuracy == ACCURACY_ESTIMATED ? "~" : ">";
}

void column_cell(char cell[CELL_SIZE], enum column column, const struct row *row, double seconds)
{
	char name[CELL_SIZE];

	if (column_is_numeric(column)) {
		figure_format(cell, figure_of(column, row), seconds);
		return;
	}
	name_of(name, sizeof(name), column, row);
	text_escape(cell, CELL_SIZE, name[0] ? name : "-", TEXT_TERMINAL);
}

static int compare_column(const struct row *a, const struct row *b, enum column column)
{
	char first[CELL_SIZE], second[CELL_SIZE];

	if (column_is_numeric(column)) {
		double x = figure_of(column, a).value, y = figure_of(column, b).value;

		return columns[column].kind == ID ? COMPARE(x, y) : COMPARE(y, x);
	}
	/* Every tie comes to this, so it is not spelt out for each comparison. */
	if (column == COLUMN_DEVICE)
		return strverscmp(a->qp.device, b->qp.device) ?: COMPARE(a->qp.port, b->qp.port);
	if (column == COLUMN_LAST_ERROR &&
	    (!a->root_error != !b->root_error || !a->last_error != !b->last_error))
		return COMPARE(!a->root_error, !b->root_error) ?:
			       COMPARE(!a->last_error, !b->last_error);
	name_of(first, sizeof(first), column, a);
	name_of(second, sizeof(second), column, b);
	return strverscmp(first, second);
}

static int compare_in_turn(const struct row *a, const struct row *b, const enum column *order,
			   size_t count)
{
	int result = 0;

	for (size_t i = 0; i < count && !result; i++)
		result = compare_column(a, b, order[i]);
	return result;
}

static int compare_rows(const void *a, const void *b, void *chosen)
{
	/* All that were stuck when tracing began tie, and so do all that are not stuck. */
	static const enum column stalls[] = { COLUMN_LAST_ERROR, COLUMN_OUT, COLUMN_IDLE };
	/* Other ties fall in an order that holds still from one report to the next. */
	static const enum column rest[] = { COLUMN_PID,	      COLUMN_DEVICE, COLUMN_QPN, COLUMN_POD,
					    COLUMN_CONTAINER, COLUMN_JOB,    COLUMN_HOST };
	enum column column = *(enum column *)chosen;
	int result = compare_column(a, b, column);

	if (!result && column == COLUMN_STUCK)
		result = compare_in_turn(a, b, stalls, ARRAY_SIZE(stalls));
	if (!result && column == COLUMN_CALLS)
		result = compare_column(a, b, COLUMN_BYTES);
	return result ?: compare_in_turn(a, b, rest, ARRAY_SIZE(rest));
}

void column_sort(struct snapshot *snapshot, enum column column)
{
	if (snapshot->count)
		qsort_r(snapshot->rows, snapshot->count, sizeof(struct row), compare_rows, &column);
}
