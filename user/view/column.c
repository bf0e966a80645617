// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "view/column.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "model/names.h"
#include "view/marks.h"

static const struct {
	const char *heading;
	enum field_id field;
	enum unit unit;
} columns[] = {
#define COLUMN(id, heading, field, unit) { heading, FIELD_##field, UNIT_##unit },
#include "model/fields.def"
};

const char *column_heading(enum column column)
{
	return columns[column].heading;
}

enum field_id column_field(enum column column)
{
	return columns[column].field;
}

bool column_is_numeric(enum column column)
{
	return columns[column].unit != UNIT_NAME;
}

bool column_is_of_latency(enum column column)
{
	return row_fields[columns[column].field].part == PART_LATENCY;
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

	while ((letter = next_letter(&typed)) == next_letter(&known))
		if (!letter)
			return true;
	return false;
}

/* A column that includes what peers did also answers to the field that leaves that out. */
static enum field_id field_named_by(enum column column)
{
	switch (column) {
	case COLUMN_TX:
		return FIELD_TX_BYTES;
	case COLUMN_RX:
		return FIELD_RX_BYTES;
	case COLUMN_PEAK_TX:
		return FIELD_PEAK_TX;
	case COLUMN_PEAK_RX:
		return FIELD_PEAK_RX;
	default:
		return columns[column].field;
	}
}

static bool spells_field(const char *typed, enum field_id field)
{
	char parent[FIELD_NAME_SIZE];

	return row_fields[field].name && spells(typed, field_split_name(field, parent));
}

int column_find(const char *heading)
{
	for (int column = 0; column < COLUMN_COUNT; column++)
		if (spells(heading, columns[column].heading) ||
		    spells_field(heading, columns[column].field) ||
		    spells_field(heading, field_named_by(column)))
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

void column_add_all(struct column_list *list, const enum column *more)
{
	for (; *more != COLUMN_BYTES; more++)
		column_add(list, *more);
}

void column_add_keys(struct column_list *list, const struct grouping *by)
{
	static const enum column keys[GROUP_KEYS][6] = {
		[BY_QP] = { COLUMN_DEVICE, COLUMN_QPN, COLUMN_TYPE, COLUMN_PEER, COLUMN_PEER_QPN },
		[BY_PROCESS] = { COLUMN_PID, COLUMN_COMM },
		[BY_CONTAINER] = { COLUMN_CONTAINER },
		[BY_POD] = { COLUMN_POD },
		[BY_JOB] = { COLUMN_JOB },
		[BY_USER] = { COLUMN_USER },
		[BY_PEER] = { COLUMN_PEER },
		[BY_DEVICE] = { COLUMN_DEVICE },
		[BY_HOST] = { COLUMN_HOST },
		[BY_RANK] = { COLUMN_RANK },
	};

	for (size_t i = 0; i < by->count; i++)
		column_add_all(list, keys[by->keys[i]]);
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

void column_add_peer_owner(struct column_list *list, const struct row *rows, size_t count)
{
	bool has_pid = false;

	for (const struct row *row = rows; row < rows + count; row++) {
		const struct peer_owner *peer = &row->qp.peer_owner;

		if (peer->rank != UNKNOWN)
			column_add(list, COLUMN_PEER_RANK);
		has_pid |= peer->rank == UNKNOWN && peer->pid != UNKNOWN &&
			   peer->pid != row->owner.pid;
	}
	if (has_pid)
		column_add(list, COLUMN_PEER_PID);
}

void column_add_tenants(struct column_list *list, const struct row *rows, size_t count)
{
	for (int column = COLUMN_USER; column <= COLUMN_RANK; column++)
		for (size_t i = 0; i < count && !column_is_listed(list, column); i++)
			if (has_something(&rows[i].owner, column))
				column_add(list, column);
}

/* As NAMESPACE/POD or JOB.STEP, or whichever part is known. */
static const char *join_tags(char text[CELL_SIZE], const struct tags *tags, enum tag first,
			     const char *separator, enum tag second)
{
	char rooms[2][TAG_SIZE];
	const char *a = tags_show(tags, first, rooms[0]), *b = tags_show(tags, second, rooms[1]);

	snprintf(text, CELL_SIZE, "%s%s%s", a, a[0] && b[0] ? separator : "", b);
	return text;
}

/* Not escaped, and empty if it is not known. It may be in `room`. */
static const char *name_of(char room[CELL_SIZE], enum column column, const struct row *row)
{
	switch (column) {
	case COLUMN_COMM:
		return row->owner.comm;
	case COLUMN_USER:
		return owner_show_user(&row->owner, room);
	case COLUMN_CONTAINER:
		return tags_show(&row->owner.tags, TAG_CONTAINER_NAME, room);
	case COLUMN_POD:
		return join_tags(room, &row->owner.tags, TAG_NAMESPACE, "/", TAG_POD_NAME);
	case COLUMN_JOB:
		return join_tags(room, &row->owner.tags, TAG_JOB_ID, ".", TAG_JOB_STEP);
	case COLUMN_DEVICE:
		if (!row->qp.device[0])
			return row->qps > 1 ? "several" : "";
		snprintf(room, CELL_SIZE, "%s/%" PRId64, row->qp.device, row->qp.port);
		return row->qp.port != UNKNOWN ? room : row->qp.device;
	case COLUMN_PEER:
		return name_address(room, &row->qp.peer);
	case COLUMN_LOCAL:
		return name_address(room, &row->qp.local);
	case COLUMN_LAST_ERROR:
		return row->root_error.status ?: row->last_error.status ?: "";
	default:
		return *(const char **)field_in(row, columns[column].field) ?: "";
	}
}

static double value_of(enum column column, const struct row *row)
{
	enum field_id field = columns[column].field;
	double wrs = columns[column].unit == UNIT_SIZE_PER_WR ? (double)row_data_wrs(row) : 1;

	if (field_accuracy(row, field) == ACCURACY_UNSEEN || wrs == 0)
		return UNKNOWN;
	return field_value(row, field) / wrs;
}

const char *column_mark(enum accuracy accuracy)
{
	if (accuracy == ACCURACY_EXACT)
		return "";
	return accuracy == ACCURACY_ESTIMATED ? "~" : ">";
}

char column_mark_of(enum column column, const struct row *row)
{
	enum field_id field = columns[column].field;
	enum accuracy accuracy = field_accuracy(row, field);
	double value;

	if (column == COLUMN_OUT && row->qps && row->progress.outstanding == UNKNOWN)
		return MARK_UNKNOWN;
	if (column == COLUMN_LAST_ERROR)
		return (char)(row->last_error.status || row->receives.accuracy != ACCURACY_UNSEEN ||
					      !row->receives.note ?
				      '\0' :
				      MARK_UNKNOWN);
	if (accuracy == ACCURACY_EXACT || !column_is_numeric(column) ||
	    columns[column].unit == UNIT_ID)
		return '\0';
	if (accuracy == ACCURACY_UNSEEN)
		return mark_cause_of_field(row, field).text ? MARK_UNKNOWN : '\0';
	value = value_of(column, row);
	return (char)(value < 0 ? '\0' : mark_of_figure(value == 0, accuracy));
}

const char *column_format(char cell[UNITS_SIZE], double value, enum accuracy accuracy,
			  enum unit unit, double seconds)
{
	char text[UNITS_SIZE];

	if ((value >= 0 || accuracy == ACCURACY_UNSEEN) &&
	    mark_of_figure(value == 0, accuracy) == MARK_UNKNOWN)
		return memcpy(cell, "?", sizeof("?"));
	if (value < 0 || (value == 0 && accuracy != ACCURACY_EXACT))
		return memcpy(cell, "-", sizeof("-"));
	if (unit == UNIT_COUNT || unit == UNIT_RATE)
		units_count(text, value / (unit == UNIT_RATE ? seconds : 1));
	else if (unit == UNIT_BIT_RATE || unit == UNIT_PEAK)
		units_bit_rate(text, value / (unit == UNIT_PEAK ? 1 : seconds));
	else if (unit == UNIT_SIZE || unit == UNIT_SIZE_PER_WR)
		units_size(text, value);
	else if (unit == UNIT_SECONDS)
		units_time(text, value);
	else if (unit == UNIT_NANOSECONDS)
		units_time(text, value / NS_PER_SECOND);
	else if (unit == UNIT_TIME_AVERAGE)
		units_count(text, value / NS_PER_SECOND / seconds);
	else
		snprintf(text, sizeof(text), "%.0f", value);
	snprintf(cell, UNITS_SIZE, "%.1s%.*s", column_mark(accuracy), UNITS_SIZE - 2, text);
	return cell;
}

const char *column_cell(char cell[CELL_SIZE], enum column column, const struct row *row,
			double seconds)
{
	enum accuracy accuracy;
	char room[CELL_SIZE];
	const char *name;

	if (column_mark_of(column, row) == MARK_UNKNOWN)
		return memcpy(cell, "?", sizeof("?"));
	if (column_is_numeric(column)) {
		/* Whatever else is unseen does not apply to the row. */
		accuracy = MIN(field_accuracy(row, columns[column].field), ACCURACY_PARTIAL);
		return column_format(cell, value_of(column, row), accuracy, columns[column].unit,
				     seconds);
	}
	name = name_of(room, column, row);
	text_escape(cell, CELL_SIZE, name[0] ? name : "-", TEXT_TERMINAL);
	return cell;
}

void column_name_row(char *text, size_t size, const struct grouping *by, const struct row *row)
{
	struct column_list keys = {};
	char cell[CELL_SIZE];

	text[0] = '\0';
	if (grouping_has(by, BY_QP) && row->qp.local.qpn != UNKNOWN) {
		text_append(text, size, "QP %" PRId64, row->qp.local.qpn);
	} else if (grouping_has(by, BY_QP) || grouping_has(by, BY_PROCESS)) {
		if (row->owner.pid == UNKNOWN)
			text_append(text, size, "%s", row->owner.comm[0] ? row->owner.comm : "-");
		else
			text_append(text, size, "%" PRId64 " (%s)", row->owner.pid,
				    row->owner.comm);
	} else {
		column_add_keys(&keys, by);
		text_append(text, size, "%s %s", group_key_name(by->keys[0]),
			    column_cell(cell, keys.columns[0], row, 1));
	}
}

static int compare_column(const struct row *a, const struct row *b, enum column column)
{
	char first[CELL_SIZE], second[CELL_SIZE];
	int order = 0;

	if (column_is_numeric(column)) {
		double x = value_of(column, a), y = value_of(column, b);

		return columns[column].unit == UNIT_ID ? COMPARE(x, y) : COMPARE(y, x);
	}
	/* Every tie is broken by the device, so this avoids formatting it each time. */
	if (column == COLUMN_DEVICE)
		return strverscmp(a->qp.device, b->qp.device) ?: COMPARE(a->qp.port, b->qp.port);
	if (column == COLUMN_LAST_ERROR)
		order = COMPARE(!a->root_error.status, !b->root_error.status) ?:
				COMPARE(!a->last_error.status, !b->last_error.status);
	return order ?: strverscmp(name_of(first, column, a), name_of(second, column, b));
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
	/* QPs that were stuck when tracing began all tie, and so do those that are not stuck. */
	static const enum column stalls[] = { COLUMN_LAST_ERROR, COLUMN_OUT, COLUMN_IDLE };
	/* Other ties are broken in an order that is stable from one report to the next. */
	static const enum column rest[] = { COLUMN_PID,	      COLUMN_DEVICE, COLUMN_QPN, COLUMN_POD,
					    COLUMN_CONTAINER, COLUMN_JOB,    COLUMN_HOST };
	enum column column = *(enum column *)chosen;
	int result = compare_column(a, b, column);

	if (!result && column == COLUMN_STUCK)
		result = compare_in_turn(a, b, stalls, ARRAY_SIZE(stalls));
	if (!result && column == COLUMN_CALLS)
		result = compare_column(a, b, COLUMN_BYTES);
	/* The two ends of a flow tie, and the sender comes first. */
	if (!result && column == COLUMN_BYTES)
		result = compare_column(a, b, COLUMN_TX);
	return result ?: compare_in_turn(a, b, rest, ARRAY_SIZE(rest));
}

void column_sort(struct snapshot *snapshot, enum column column)
{
	if (snapshot->count)
		qsort_r(snapshot->rows, snapshot->count, sizeof(struct row), compare_rows, &column);
}
