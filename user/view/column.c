// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "view/column.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/util.h"
#include "view/units.h"

static const struct {
	const char *heading;
	enum {
		NAME,
		ID,
		AMOUNT
	} kind;
} columns[] = {
	[COLUMN_BYTES] = { "BYTES", AMOUNT },
	[COLUMN_PID] = { "PID", ID },
	[COLUMN_COMM] = { "COMM", NAME },
	[COLUMN_USER] = { "USER", NAME },
	[COLUMN_CONTAINER] = { "CONTAINER", NAME },
	[COLUMN_POD] = { "POD", NAME },
	[COLUMN_JOB] = { "JOB", NAME },
	[COLUMN_RANK] = { "RANK", ID },
	[COLUMN_QPS] = { "QPS", AMOUNT },
	[COLUMN_DEVICE] = { "DEVICE", NAME },
	[COLUMN_QPN] = { "QPN", ID },
	[COLUMN_TYPE] = { "TYPE", NAME },
	[COLUMN_STATE] = { "STATE", NAME },
	[COLUMN_PEER] = { "PEER", NAME },
	[COLUMN_TX] = { "TX", AMOUNT },
	[COLUMN_RX] = { "RX", AMOUNT },
	[COLUMN_WRS] = { "WR/s", AMOUNT },
	[COLUMN_AVG_SIZE] = { "AVG SIZE", AMOUNT },
	[COLUMN_IN_PACKETS] = { "IN PKT/s", AMOUNT },
	[COLUMN_ERR] = { "ERR", AMOUNT },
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

int column_find(const char *heading)
{
	for (int column = 0; column < COLUMN_COUNT; column++) {
		const char *typed = heading, *known = columns[column].heading;
		int letter;

		while ((letter = next_letter(&typed)) == next_letter(&known))
			if (!letter)
				return column;
	}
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

void column_add_tenants(struct column_list *list, const struct row *rows, size_t count)
{
	for (int column = COLUMN_USER; column <= COLUMN_RANK; column++)
		for (size_t i = 0; i < count && !column_is_listed(list, column); i++)
			if (has_something(&rows[i].owner, column))
				column_add(list, column);
}

/* A numeric column's value over the whole interval, or UNKNOWN. */
static double number_of(enum column column, const struct row *row)
{
	bool sends_seen = row->sends.accuracy != ACCURACY_UNSEEN;
	struct tally posted = row_posted(row);

	switch (column) {
	case COLUMN_PID:
		return (double)row->owner.pid;
	case COLUMN_RANK:
		return (double)row->owner.rank;
	case COLUMN_QPS:
		return (double)row->qps;
	case COLUMN_QPN:
		return (double)row->qp.local.qpn;
	case COLUMN_TX:
		return sends_seen ? (double)row_tx_bytes(row) : UNKNOWN;
	case COLUMN_RX:
		return row_has_rx(row) ? (double)row_rx_bytes(row) : UNKNOWN;
	case COLUMN_WRS:
		return sends_seen ? (double)posted.wrs : UNKNOWN;
	case COLUMN_AVG_SIZE:
		return posted.wrs ? (double)posted.bytes / (double)posted.wrs : UNKNOWN;
	case COLUMN_IN_PACKETS:
		return row->rq_psns.whole || row->rq_psns.count ? (double)row->rq_psns.count :
								  UNKNOWN;
	case COLUMN_ERR:
		return row->receives.accuracy != ACCURACY_UNSEEN ? (double)row->errors : UNKNOWN;
	default:
		return (double)(row_tx_bytes(row) + row_rx_bytes(row));
	}
}

static void peer_name(char *text, size_t size, const struct endpoint *peer)
{
	bool bracket = peer->qpn != UNKNOWN && strchr(peer->gid, ':');
	int length = 0;

	if (peer->lid != UNKNOWN)
		length = snprintf(text, size, "lid %" PRId64, peer->lid);
	else if (peer->gid[0])
		length = snprintf(text, size, bracket ? "[%s]" : "%s", peer->gid);
	else if (peer->qpn != UNKNOWN)
		length = snprintf(text, size, "?");
	if (peer->qpn != UNKNOWN)
		snprintf(text + length, size - length, ":%" PRId64, peer->qpn);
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
	char room[TAG_SIZE];

	text[0] = '\0';
	if (column == COLUMN_COMM)
		snprintf(text, size, "%s", row->owner.comm);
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
		peer_name(text, size, &row->qp.peer);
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

/* Bytes that the peer wrote or read directly are not counted here. */
static const char *bytes_mark(const struct row *row, enum accuracy accuracy)
{
	return column_mark(row->passive == PASSIVE_YES ? ACCURACY_PARTIAL : accuracy);
}

static void number_cell(char *cell, enum column column, const struct row *row, double seconds)
{
	enum accuracy sends = row->sends.accuracy, receives = row->receives.accuracy;
	double number = number_of(column, row);
	char text[UNITS_SIZE];

	if (number < 0)
		snprintf(cell, CELL_SIZE, "-");
	else if (column == COLUMN_TX)
		snprintf(cell, CELL_SIZE, "%s%s", bytes_mark(row, sends),
			 units_bit_rate(text, number / seconds));
	else if (column == COLUMN_RX)
		snprintf(cell, CELL_SIZE, "%s%s",
			 bytes_mark(row, sends > receives ? sends : receives),
			 units_bit_rate(text, number / seconds));
	else if (column == COLUMN_WRS)
		snprintf(cell, CELL_SIZE, "%s%s", column_mark(sends),
			 units_count(text, number / seconds));
	else if (column == COLUMN_AVG_SIZE)
		snprintf(cell, CELL_SIZE, "%s", units_size(text, number));
	else if (column == COLUMN_IN_PACKETS)
		snprintf(cell, CELL_SIZE, "%s%s", row->rq_psns.whole ? "" : ">",
			 units_count(text, number / seconds));
	else if (column == COLUMN_ERR)
		snprintf(cell, CELL_SIZE, "%s%s", column_mark(receives), units_count(text, number));
	else
		snprintf(cell, CELL_SIZE, "%.0f", number);
}

void column_cell(char cell[CELL_SIZE], enum column column, const struct row *row, double seconds)
{
	char name[CELL_SIZE];

	if (column_is_numeric(column)) {
		number_cell(cell, column, row, seconds);
		return;
	}
	name_of(name, sizeof(name), column, row);
	text_escape(cell, CELL_SIZE, name[0] ? name : "-", TEXT_TERMINAL);
}

static int compare_column(const struct row *a, const struct row *b, enum column column)
{
	char first[CELL_SIZE], second[CELL_SIZE];

	if (column_is_numeric(column)) {
		double x = number_of(column, a), y = number_of(column, b);

		return columns[column].kind == ID ? COMPARE(x, y) : COMPARE(y, x);
	}
	/* Every tie comes to this, so it is not spelt out for each comparison. */
	if (column == COLUMN_DEVICE)
		return strverscmp(a->qp.device, b->qp.device) ?: COMPARE(a->qp.port, b->qp.port);
	name_of(first, sizeof(first), column, a);
	name_of(second, sizeof(second), column, b);
	return strverscmp(first, second);
}

static int compare_rows(const void *a, const void *b, void *column)
{
	/* Ties fall in an order that holds still from one report to the next. */
	const enum column order[] = {
		*(enum column *)column, COLUMN_PID, COLUMN_DEVICE, COLUMN_QPN, COLUMN_POD,
		COLUMN_CONTAINER,	COLUMN_JOB
	};
	int result = 0;

	for (size_t i = 0; i < ARRAY_SIZE(order) && !result; i++)
		result = compare_column(a, b, order[i]);
	return result;
}

void column_sort(struct snapshot *snapshot, enum column column)
{
	if (snapshot->count)
		qsort_r(snapshot->rows, snapshot->count, sizeof(struct row), compare_rows, &column);
}
