/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Reports as JSON objects, which the caller releases. The field names are a promise. */
#ifndef VIEW_JSON_H
#define VIEW_JSON_H

#include <json.h>

#include "model/group.h"

/* All of a report but its rows. `by` is NULL for one that covers no period. */
json_object *json_heading(const char *type, const struct snapshot *snapshot, const char *host,
			  const struct grouping *by);

json_object *json_interval_object(const struct row *row);

/* These append what a row comes to, which may be nothing or several objects, to an array. */
typedef void json_row_fn(json_object *rows, const struct row *row);
json_row_fn json_interval_row, json_totals_row, json_hist_row, json_mr_size_row,
	json_reg_latency_row, json_qps_row;

#endif
