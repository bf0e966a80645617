/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* JSON reports flattened to RFC 4180. A column is a field's name, nested ones joined by dots. */
#ifndef VIEW_CSV_H
#define VIEW_CSV_H

#include <json.h>
#include <stdio.h>

extern const char *const csv_interval_columns[];
extern const char *const csv_totals_columns[];
extern const char *const csv_hist_columns[];
extern const char *const csv_qps_columns[];
extern const char *const csv_matrix_columns[];
extern const char *const csv_port_columns[];
extern const char *const csv_event_columns[];
extern const char *const csv_doctor_columns[];

/*
 * Returns the `published` columns, followed by the fields of model/fields.def that these `outputs`
 * have gained since. The caller frees the array.
 */
const char **csv_row_columns(const char *const *published, unsigned int outputs);
void csv_header(FILE *out, const char *const *columns);
/* One line, or one for each of the row's buckets or chosen counters. `heading` may be NULL. */
void csv_row(FILE *out, json_object *heading, json_object *row, const char *const *columns);

#endif
