/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Reports as JSON objects, which the caller releases. Field names never change. */
#ifndef VIEW_JSON_H
#define VIEW_JSON_H

#include <json.h>

#include "view/view.h"

/* Prints a report that has few `rows`, as JSON or as CSV, and releases it. */
void json_print_report(const struct view *view, json_object *report, const char *const *columns);

/* Adds the fields that model/fields.def lists for any of these `outputs`. Returns `object`. */
json_object *json_put_row(json_object *object, const struct row *row, unsigned int outputs);
/* Adds `queue_depth` and `latency_seconds`, with their quality, for a period of `seconds`. */
void json_put_means(json_object *object, const struct row *row, double seconds);
/* One end of a wait or of a flow: its host, pid and rank. NULL gives null. */
json_object *json_new_end(const struct owner_identity *owner);
/* Adds `container`, `pod` and `job`. */
void json_put_tenant(json_object *object, const struct tags *tags);
/* As [LOW,HIGH], or null unless it is an estimate that has bounds. */
void json_put_flow_bounds(json_object *object, const char *name, struct flow flow);
/* Appends an object for each of the row's histograms of that measure, if it has any. */
void json_append_histograms(json_object *array, const struct row *row, enum measure measure);

/* The report of `rdmasnoop ports`. */
void port_data_print(const struct view *view, const struct snapshot *snapshot);
/* One port, with its accounted and unaccounted bytes. */
void port_data_put_account(json_object *object, const struct port *port);
/* Adds `ports`: in an interval each with those bytes, and in totals each with its host. */
void port_data_put_all(json_object *heading, const struct snapshot *snapshot);

#endif
