/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The columns of the text views: their headings, their cells and their order. */
#ifndef VIEW_COLUMN_H
#define VIEW_COLUMN_H

#include "model/group.h"
#include "util/text.h"

enum column {
	COLUMN_BYTES, /* only for sorting: TX and RX together */
	COLUMN_HOST,
	COLUMN_PID,
	COLUMN_COMM,
	COLUMN_USER,
	COLUMN_CONTAINER,
	COLUMN_POD,
	COLUMN_JOB,
	COLUMN_RANK,
	COLUMN_QPS,
	COLUMN_DEVICE,
	COLUMN_QPN,
	COLUMN_TYPE,
	COLUMN_STATE,
	COLUMN_PEER,
	COLUMN_PEER_HOST,
	COLUMN_LOCAL,
	COLUMN_TX,
	COLUMN_RX,
	COLUMN_WRS,
	COLUMN_AVG_SIZE,
	COLUMN_IN_PACKETS,
	COLUMN_ERR,
	COLUMN_ATOMICS,
	/* These five are of totals. */
	COLUMN_TX_SIZE,
	COLUMN_RX_SIZE,
	COLUMN_PEAK_TX,
	COLUMN_PEAK_RX,
	COLUMN_REQUESTS,
	COLUMN_OUT,
	COLUMN_STUCK,
	COLUMN_IDLE,
	COLUMN_LAST_ERROR,
	COLUMN_LIVE_QPS,
	COLUMN_ACTIVE_QPS,
	/* From here on, of `control`. */
	COLUMN_MRS,
	COLUMN_MR_SIZE,
	COLUMN_REG,
	COLUMN_REG_BYTES,
	COLUMN_DEREG,
	COLUMN_QP_CALLS,
	COLUMN_FAIL,
	COLUMN_POLLS,
	COLUMN_CALLS,
	COLUMN_COUNT,
};

struct column_list {
	enum column columns[COLUMN_COUNT];
	size_t count;
};

/* The longest is a namespace with a pod's name. */
#define CELL_SIZE TEXT_ESCAPED_SIZE(2 * TAG_SIZE)

const char *column_heading(enum column column);
bool column_is_numeric(enum column column);
/* By its heading or its name in JSON, whatever the letter case and punctuation; else -ENOENT. */
int column_find(const char *heading);

bool column_is_listed(const struct column_list *list, enum column column);
/* Does nothing if the list has the column already. */
void column_add(struct column_list *list, enum column column);
/* Adds the columns that tell one group from another. */
void column_add_keys(struct column_list *list, const struct grouping *by);
/* Adds PEER HOST to a list that has PEER, if some row knows it. */
void column_add_peer_host(struct column_list *list, const struct row *rows, size_t count);
/* Adds those of USER, CONTAINER, POD, JOB and RANK in which some row has something to say. */
void column_add_tenants(struct column_list *list, const struct row *rows, size_t count);

/* Safe for a terminal; "-" for what is not known. */
void column_cell(char cell[CELL_SIZE], enum column column, const struct row *row, double seconds);
/* What stands before a figure of this quality: ">", "~" or nothing. */
const char *column_mark(enum accuracy accuracy);

/* Amounts sort highest first; names and ids ascend. */
void column_sort(struct snapshot *snapshot, enum column column);

#endif
