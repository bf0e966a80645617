/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Reports as JSON objects, which the caller releases. Field names never change. */
#ifndef VIEW_JSON_H
#define VIEW_JSON_H

#include <json.h>

#include "model/group.h"
#include "view/view.h"

/* All of a report but its rows. `by` is NULL for one that covers no period. */
json_object *json_heading(const char *type, const struct snapshot *snapshot, const char *host,
			  const struct grouping *by);

/* Adds the fields that model/fields.def lists for any of these `outputs`. Returns `object`. */
json_object *json_put_row(json_object *object, const struct row *row, unsigned int outputs);
/* Appends an object for each of the row's histograms of that measure, if it has any. */
void json_append_histograms(json_object *array, const struct row *row, enum measure measure);

/* The report of `rdmasnoop ports`. */
void port_data_print(const struct view *view, const struct snapshot *snapshot);
/* One port, with its accounted and unaccounted bytes. */
void port_data_put_account(json_object *object, const struct port *port);
/* Adds `ports`, each with its accounted and unaccounted bytes, to an interval's heading. */
void port_data_put_accounts(json_object *heading, const struct snapshot *snapshot);
/* Adds `ports` to the heading of totals, each with its host. */
void port_data_put_totals(json_object *heading, const struct snapshot *sum);

#endif
