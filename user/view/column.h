/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The columns of the text views: their headings, their cells and their order. */
#ifndef VIEW_COLUMN_H
#define VIEW_COLUMN_H

#include "model/fields.h"
#include "model/group.h"
#include "util/text.h"
#include "util/units.h"

enum column {
#define COLUMN(id, ...) COLUMN_##id,
#include "model/fields.def"
	COLUMN_COUNT,
};

/* How a column's value is shown. */
enum unit {
	UNIT_NAME, /* not a number */
	UNIT_ID,
	UNIT_PLAIN,
	UNIT_COUNT,
	UNIT_RATE,
	UNIT_BIT_RATE,
	UNIT_PEAK, /* bytes a second, shown as a bit rate */
	UNIT_SIZE,
	UNIT_SIZE_PER_WR,
	UNIT_SECONDS,
	UNIT_NANOSECONDS,
	UNIT_TIME_AVERAGE, /* an integral over nanoseconds, shown as its mean */
};

struct column_list {
	enum column columns[COLUMN_COUNT];
	size_t count;
};

/* The longest is a namespace with a pod's name. */
#define CELL_SIZE TEXT_ESCAPED_SIZE(2 * TAG_SIZE)

const char *column_heading(enum column column);
enum field_id column_field(enum column column);
bool column_is_numeric(enum column column);
bool column_is_of_latency(enum column column);
/* By its heading or its name in JSON, whatever the letter case and punctuation; else -ENOENT. */
int column_find(const char *heading);

bool column_is_listed(const struct column_list *list, enum column column);
/* Does nothing if the list has the column already. */
void column_add(struct column_list *list, enum column column);
/* Adds those of an array that ends with zero, which is COLUMN_BYTES. */
void column_add_all(struct column_list *list, const enum column *more);
/* Adds the columns that tell one group from another. */
void column_add_keys(struct column_list *list, const struct grouping *by);
/* Adds PEER HOST to a list that has PEER, if some row knows it. */
void column_add_peer_host(struct column_list *list, const struct row *rows, size_t count);
/* Adds PEER RANK if some row knows it, and PEER PID if a peer is another process with no rank. */
void column_add_peer_owner(struct column_list *list, const struct row *rows, size_t count);
/* Adds those of USER, CONTAINER, POD, JOB and RANK for which some row has a value. */
void column_add_tenants(struct column_list *list, const struct row *rows, size_t count);

/* Safe for a terminal; "?" for a figure that is not known, and "-" for what does not apply. */
const char *column_cell(char cell[CELL_SIZE], enum column column, const struct row *row,
			double seconds);
/* The mark that the cell has, or zero. */
char column_mark_of(enum column column, const struct row *row);
/*
 * A value over a period of `seconds`, with its mark and unit. It is "?" if it is unseen or a lower
 * bound of zero, and "-" if it is UNKNOWN or an estimate of zero.
 */
const char *column_format(char cell[UNITS_SIZE], double value, enum accuracy accuracy,
			  enum unit unit, double seconds);
/* What stands before a figure of this accuracy: ">", "~" or nothing. */
const char *column_mark(enum accuracy accuracy);

/* A few words that tell a row from the others of a table, for a note. */
void column_name_row(char *text, size_t size, const struct grouping *by, const struct row *row);

/* Amounts sort highest first; names and ids ascend. */
void column_sort(struct snapshot *snapshot, enum column column);

#endif
