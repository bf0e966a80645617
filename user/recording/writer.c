// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "recording/writer.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "model/group.h"
#include "recording/format.h"
#include "recording/gpus.h"
#include "util/util.h"
#include "view/json_put.h"

/* What an owner's idle rows say. They are written again only when this changes. */
struct owner_summary {
	struct owner_identity owner; /* its tags are borrowed */
	const char *rdma_status;
	bool receives_unseen;
	bool has_ucx;
	bool is_busy;
};

/* An interval's line, as it is being printed. */
struct line {
	struct writer *writer;
	FILE *out;
	const char *heading; /* a whole object */
	long began;
	const char *list; /* the one that is open */
	bool is_empty;
};

static int compare_summaries(const void *a, const void *b)
{
	return owner_identity_compare(&((const struct owner_summary *)a)->owner,
				      &((const struct owner_summary *)b)->owner);
}

static struct owner_summary *find_summary(const struct index *summaries, const struct row *row)
{
	return index_find(summaries, &(struct owner_summary){ .owner = row->owner });
}

static struct index take_summaries(const struct snapshot *snapshot)
{
	struct index summaries = { .compare = compare_summaries };

	for (const struct row *row = snapshot->rows; row < snapshot->rows + snapshot->count;
	     row++) {
		struct owner_summary first = { row->owner, .rdma_status = row->rdma_status ?: "" };
		struct owner_summary *summary = index_keep(&summaries, &first, sizeof(first));

		summary->receives_unseen |= row->receives.accuracy == ACCURACY_UNSEEN;
		summary->has_ucx |= row->ucx != NULL;
		summary->is_busy |= !row_is_quiet(row);
	}
	return summaries;
}

static bool has_changed(const struct owner_summary *now, const struct owner_summary *before)
{
	return now->is_busy || !before || strcmp(now->rdma_status, before->rdma_status) != 0 ||
	       now->receives_unseen != before->receives_unseen || now->has_ucx != before->has_ucx ||
	       strcmp(now->owner.comm, before->owner.comm) != 0 ||
	       strcmp(now->owner.state ?: "", before->owner.state ?: "") != 0;
}

/* Groups the quiet rows of each owner that has changed by port, so that its sums are complete. */
static void group_quiet_rows(struct writer *writer, const struct snapshot *snapshot,
			     struct snapshot *quiet)
{
	static const struct grouping by = { { BY_PROCESS, BY_DEVICE }, 2 };
	struct index summaries = take_summaries(snapshot);

	writer->summaries.compare = compare_summaries;
	for (const struct row *row = snapshot->rows; row < snapshot->rows + snapshot->count; row++)
		if (row_is_quiet(row) && has_changed(find_summary(&summaries, row),
						     find_summary(&writer->summaries, row)))
			snapshot_copy_row(quiet, row);
	group_rows(quiet, &by);
	index_destroy(&writer->summaries, free);
	writer->summaries = summaries;
}

static void begin_line(struct line *line)
{
	line->began = ftell(line->out);
	line->list = "rows";
	line->is_empty = true;
	fprintf(line->out, "%.*s,\"line\":%" PRIu64 ",\"rows\":[", (int)strlen(line->heading) - 1,
		line->heading, ++line->writer->lines);
}

/* Releases the item. */
static void print_item(struct line *line, const char *list, json_object *item)
{
	if (ftell(line->out) - line->began > RECORDING_LINE_WRAP) {
		fputs("],\"more\":true}\n", line->out);
		begin_line(line);
	}
	if (strcmp(line->list, list) != 0)
		fprintf(line->out, "],\"%s\":[", list);
	else if (!line->is_empty)
		fputc(',', line->out);
	fputs(format_object(item), line->out);
	line->list = list;
	line->is_empty = false;
	json_object_put(item);
}

static int compare_serials(const void *a, const void *b)
{
	return COMPARE(((const struct connection *)a)->qp.serial,
		       ((const struct connection *)b)->qp.serial);
}

static bool has_same_attributes(const struct connection *now, const struct connection *before)
{
	return qp_attributes_are_equal(&now->attributes, &before->attributes) &&
	       !endpoint_compare(&now->qp.local, &before->qp.local) &&
	       !endpoint_compare(&now->qp.peer, &before->qp.peer);
}

/*
 * Whether a reader can let the times run on. Where QPs are queried in turn, the idle time is known
 * for only one interval now and then, which is worth no record.
 */
static bool has_same_progress(const struct progress *now, const struct progress *before)
{
	return now->outstanding == before->outstanding && now->idle_seconds != 0 &&
	       (now->stalled_seconds > 0) == (before->stalled_seconds > 0);
}

static void print_connection(struct line *line, const struct connection *now,
			     const struct connection *before)
{
	struct connection written = *now;

	if (before && has_same_attributes(now, before)) {
		if (connection_is_unchanged(now, before) &&
		    has_same_progress(&now->progress, &before->progress))
			return;
		written.attributes = qp_attributes_unknown;
	}
	print_item(line, "connections", encode_without_nulls(encode_connection(&written)));
}

/* The copies that are kept are never asked for their tags, which the snapshot owns. */
static void print_connections(struct line *line, const struct snapshot *snapshot)
{
	struct index *kept = &line->writer->connections;

	kept->compare = compare_serials;
	for (size_t i = 0; i < snapshot->connection_count; i++) {
		const struct connection *now = &snapshot->connections[i];
		struct connection *before = index_find(kept, now);

		print_connection(line, now, before);
		if (before && now->has_ended) {
			index_remove(kept, before);
			free(before);
		} else if (!now->has_ended) {
			*(struct connection *)index_keep(kept, now, sizeof(*now)) = *now;
		}
	}
}

static void print_ports(struct writer *writer, FILE *out, const struct snapshot *snapshot)
{
	json_object *ports = encode_ports(snapshot);
	const char *text = format_object(ports);

	if (!writer->ports || strcmp(text, writer->ports) != 0) {
		fprintf(out, ",\"ports\":%s", text);
		free(writer->ports);
		writer->ports = must_have(strdup(text));
	}
	json_object_put(ports);
}

void writer_print_line(struct writer *writer, FILE *out, json_object *object)
{
	put_count(object, "line", ++writer->lines, true);
	print_object(out, object);
}

void writer_print_interval(struct writer *writer, FILE *out, const struct snapshot *snapshot)
{
	json_object *heading = new_report("interval", snapshot->time, writer->host);
	struct line line = { .writer = writer, .out = out };
	struct snapshot quiet = {};

	put_seconds(heading, "seconds", snapshot->seconds);
	put_count(heading, "lost", snapshot->lost, true);
	encode_scope(heading, snapshot->connection_scope);
	line.heading = format_object(heading);
	begin_line(&line);
	for (size_t i = 0; i < snapshot->count; i++)
		if (!row_is_quiet(&snapshot->rows[i]))
			print_item(&line, "rows", encode_row(&snapshot->rows[i]));
	group_quiet_rows(writer, snapshot, &quiet);
	for (size_t i = 0; i < quiet.count; i++)
		print_item(&line, "idle", encode_row(&quiet.rows[i]));
	for (size_t i = 0; i < snapshot->origin_count; i++)
		print_item(&line, "processes", encode_origin(&snapshot->origins[i]));
	print_connections(&line, snapshot);
	fputc(']', out);
	print_ports(writer, out, snapshot);
	encode_gpus(out, &snapshot->gpus, &writer->gpus);
	fputs("}\n", out);
	json_object_put(heading);
	snapshot_clear(&quiet);
	for (size_t i = 0; i < snapshot->event_count; i++)
		writer_print_line(writer, out, encode_event(&snapshot->events[i], writer->host));
}

void writer_print_remark(struct writer *writer, FILE *out, const char *text)
{
	json_object *remark = new_report("remark", clock_wall(), writer->host);

	put_text(remark, "text", text);
	writer_print_line(writer, out, remark);
}

void writer_print_end(struct writer *writer, FILE *out, const int *status)
{
	json_object *end = new_report("end", clock_wall(), writer->host);

	put_number(end, "exit_status",
		   status && WIFEXITED(*status) ? WEXITSTATUS(*status) : UNKNOWN);
	put_number(end, "signal", status && WIFSIGNALED(*status) ? WTERMSIG(*status) : UNKNOWN);
	writer_print_line(writer, out, end);
}

void writer_clear(struct writer *writer)
{
	index_destroy(&writer->summaries, free);
	index_destroy(&writer->connections, free);
	free(writer->ports);
	free(writer->gpus);
}
