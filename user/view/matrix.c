// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The matrix as JSON and CSV. */
#include "view/matrix.h"

#include <string.h>

#include "model/names.h"
#include "view/csv.h"
#include "view/json.h"
#include "view/json_put.h"

/* What tells apart kernel ULPs, and the ranks of two jobs. */
static void put_details(json_object *row, const char *comm, const char *job,
			const struct matrix_node *node)
{
	bool is_known = node && node->is_recorded;

	put_text(row, comm, is_known ? node->owner.comm : NULL);
	put_text(row, job, is_known ? node->owner.tags.of[TAG_JOB_ID] : NULL);
}

static void put_address(json_object *row, const struct matrix_cell *cell)
{
	bool has_any = !(cell->from && cell->to) && !matrix_cell_is_unconnected(cell);
	json_object *object = put(row, "peer", has_any ? new_object() : NULL);

	if (!has_any)
		return;
	put_text(object, "gid", cell->address.gid);
	put_number(object, "lid", cell->address.lid);
	put_text(object, "host", cell->address_host);
}

static json_object *new_cell(const struct matrix_cell *cell)
{
	json_object *row = new_object();

	put(row, "from", json_new_end(cell->from ? &cell->from->owner : NULL));
	put(row, "to", json_new_end(cell->to ? &cell->to->owner : NULL));
	put_count(row, "bytes", flow_value(cell->flow), cell->flow.is_seen);
	put_text(row, "accuracy", name_of_accuracy(flow_accuracy(cell->flow)));
	json_put_flow_bounds(row, "bounds", cell->flow);
	put_address(row, cell);
	put_flag(row, "connected", !matrix_cell_is_unconnected(cell), true);
	put_details(row, "from_comm", "from_job", cell->from);
	put_details(row, "to_comm", "to_job", cell->to);
	return row;
}

/* One cell at a time, since a thousand ranks can have a million. */
static void print_data(const struct view *view, const struct matrix *matrix,
		       const struct snapshot *period)
{
	json_object *heading = new_report("matrix", period->time, view->host);
	const char *text;

	put_seconds(heading, "seconds", period->seconds);
	put_count(heading, "lost", period->lost, true);
	text = format_object(heading);
	if (view->format == FORMAT_JSON)
		fprintf(view->out, "%.*s,\"rows\":[", (int)strlen(text) - 1, text);
	else
		csv_header(view->out, csv_matrix_columns);
	for (size_t i = 0; i < matrix->cell_count; i++) {
		json_object *row = new_cell(matrix->cells[i]);

		if (view->format == FORMAT_JSON)
			fprintf(view->out, "%s%s", i ? "," : "", format_object(row));
		else
			csv_row(view->out, heading, row, csv_matrix_columns);
		json_object_put(row);
	}
	if (view->format == FORMAT_JSON)
		fputs("]}\n", view->out);
	json_object_put(heading);
}

void matrix_print(const struct view *view, const struct matrix *matrix,
		  const struct snapshot *period)
{
	(view->format == FORMAT_TEXT ? matrix_print_text : print_data)(view, matrix, period);
}
