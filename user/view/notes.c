// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "view/notes.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "util/util.h"

/* Old recordings can hold any number of different notes. Further ones share the last part. */
#define MAX_PARTS 32
#define ELLIPSIS " ..."

/* What each mark means: before a note, and before what a caption lists. */
static const struct {
	const char *note;
	const char *caption;
} leads[] = { { "estimated", "estimated from" },
	      { "at least", "plus" },
	      { "unknown", "not seen:" } };

_Static_assert(ARRAY_SIZE(leads) == sizeof(MARKS) - 1, "each mark has its words");

void notes_print_lines(const struct view *view, const char *label, int indent, size_t lines,
		       const char *raw)
{
	char escaped[TEXT_ESCAPED_SIZE(NOTE_SIZE)];
	int room = view->width - indent;

	text_escape(escaped, sizeof(escaped), raw, TEXT_TERMINAL);
	for (const char *text = escaped; *text && lines--; label = "") {
		bool is_cut = !lines && text_width(text) > room;
		size_t length = text_fit(text, is_cut ? room - (int)strlen(ELLIPSIS) : room);
		const char *space = text[length] ? memrchr(text, ' ', length + 1) : NULL;

		if (space)
			length = space - text;
		fprintf(view->out, "%-*s%.*s%s\n", indent, label, (int)length, text,
			is_cut ? ELLIPSIS : "");
		text += length + strspn(text + length, " ");
	}
}

void notes_print_wrapped(const struct view *view, const char *mark, const char *format, ...)
{
	char raw[NOTE_SIZE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(raw, sizeof(raw), format, arguments);
	va_end(arguments);
	notes_print_lines(view, mark, mark[0] ? (int)strlen(mark) + 1 : 0, SIZE_MAX, raw);
}

static struct note_part *part_for(struct notes *notes, char mark, struct mark_cause cause)
{
	if (notes->count >= MAX_PARTS)
		cause = (struct mark_cause){ .text = "further reasons, which -j lists" };
	for (struct note_part *part = notes->parts; part < notes->parts + notes->count; part++) {
		if (part->mark != mark || strcmp(part->cause.text, cause.text) != 0)
			continue;
		if (!cause.brief)
			part->cause.brief = NULL;
		return part;
	}
	notes->parts = must_grow(notes->parts, notes->count, sizeof(*notes->parts));
	notes->parts[notes->count] =
		(struct note_part){ .mark = mark,
				    .cause = { .text = cause.text, .brief = cause.brief } };
	return &notes->parts[notes->count++];
}

/* The list has the form "A, B, C". */
static void list_once(char *list, size_t size, const char *item)
{
	size_t length = strlen(item);

	for (const char *at = list; at && *at; at = text_after(strstr(at, ", ") ?: "", ", "))
		if (!strncmp(at, item, length) && (!at[length] || at[length] == ','))
			return;
	text_append(list, size, "%s%s", list[0] ? ", " : "", item);
}

/* Returns the part if this is its first row, which then needs a name. */
static struct note_part *add_cell(struct notes *notes, char mark, struct mark_cause cause,
				  const char *heading, const void *row)
{
	struct note_part *part;

	if (!mark)
		return NULL;
	cause.text = cause.text ?: "it was not counted in every interval";
	part = part_for(notes, mark, cause);
	if (heading)
		list_once(part->headings, sizeof(part->headings), heading);
	if (part->rows && part->last_row == row)
		return NULL;
	part->last_row = row;
	part->cause.wrs += cause.wrs;
	part->cause.read += cause.read;
	return part->rows++ ? NULL : part;
}

void notes_add(struct notes *notes, char mark, struct mark_cause cause, const char *heading,
	       const void *row, const char *name)
{
	struct note_part *part = add_cell(notes, mark, cause, heading, row);

	if (part)
		string_copy(part->first_name, name);
}

void notes_add_row(struct notes *notes, char mark, struct mark_cause cause, const char *heading,
		   const struct row *row, const struct grouping *by)
{
	struct note_part *part = add_cell(notes, mark, cause, heading, row);

	if (part)
		column_name_row(part->first_name, sizeof(part->first_name), by, row);
}

bool notes_have_text(const struct notes *notes, const char *text)
{
	for (size_t i = 0; i < notes->count; i++)
		if (!strcmp(notes->parts[i].cause.text, text))
			return true;
	return false;
}

/* Zero unless it is estimated from a sample. */
static double percent_read(const struct mark_cause *cause)
{
	if (!(cause->read > 0 && cause->read < cause->wrs))
		return 0;
	return MAX(MIN(100 * cause->read / cause->wrs, 99), 0.01);
}

/* Returns whether the mark is used. */
static bool list_briefly(const struct notes *notes, char mark, char list[NOTE_SIZE])
{
	struct mark_cause samples = {};
	bool has_sample = false;

	for (size_t i = 0; i < notes->count; i++) {
		const struct mark_cause *cause = &notes->parts[i].cause;

		if (notes->parts[i].mark != mark)
			continue;
		if (mark == MARK_ESTIMATE && !strcmp(cause->brief, MARK_SAMPLE)) {
			has_sample = true;
			samples.wrs += cause->wrs;
			samples.read += cause->read;
		} else {
			list_once(list, NOTE_SIZE, cause->brief);
		}
	}
	if (has_sample && !(percent_read(&samples) > 0))
		list_once(list, NOTE_SIZE, MARK_SAMPLE);
	else if (has_sample)
		text_append(list, NOTE_SIZE, "%s%.2g%% of the WRs", list[0] ? ", " : "",
			    percent_read(&samples));
	return list[0];
}

static void drop_mark(struct notes *notes, char mark)
{
	size_t kept = 0;

	for (size_t i = 0; i < notes->count; i++)
		if (notes->parts[i].mark != mark)
			notes->parts[kept++] = notes->parts[i];
	notes->count = kept;
}

void notes_take_caption(struct notes *notes, char caption[NOTE_SIZE], int room)
{
	for (size_t i = 0; i < notes->count; i++)
		if (!notes->parts[i].cause.brief)
			return;
	for (size_t i = 0; i < ARRAY_SIZE(leads); i++) {
		size_t length = strlen(caption);
		char list[NOTE_SIZE] = "";

		if (!list_briefly(notes, MARKS[i], list))
			continue;
		text_append(caption, NOTE_SIZE, "%s%c %s %s", length ? "   " : "", MARKS[i],
			    leads[i].caption, list);
		if ((int)strlen(caption) > room)
			caption[length] = '\0';
		else
			drop_mark(notes, MARKS[i]);
	}
}

/* As "TX, RX of 12 (a) and 3 more". */
static const char *name_cells(char text[NOTE_SIZE], const struct note_part *part)
{
	snprintf(text, NOTE_SIZE, "%s%s%s", part->headings, part->headings[0] ? " of " : "",
		 part->first_name);
	if (part->rows > 1)
		text_append(text, NOTE_SIZE, " and %zu more", part->rows - 1);
	return text;
}

static const char *name_sample(char text[UNITS_SIZE * 2], const struct note_part *part,
			       const char *joint)
{
	double percent = part->mark == MARK_ESTIMATE ? percent_read(&part->cause) : 0;

	text[0] = '\0';
	if (percent > 0)
		snprintf(text, (size_t)UNITS_SIZE * 2, "%s from %.2g%% of the WRs", joint, percent);
	return text;
}

/* With one cause, the mark itself shows which cells are meant. */
static void print_only_part(const struct view *view, const char *lead, const struct note_part *part,
			    const char *said)
{
	char mark[] = { part->mark, '\0' }, cells[NOTE_SIZE], sample[UNITS_SIZE * 2];

	if (said && !strcmp(said, part->cause.text))
		notes_print_wrapped(view, mark, "%s, for the same reason", lead);
	else if (!part->headings[0])
		notes_print_wrapped(view, mark, "%s for %s: %s", lead, name_cells(cells, part),
				    part->cause.text);
	else
		notes_print_wrapped(view, mark, "%s%s: %s", lead, name_sample(sample, part, ""),
				    part->cause.text);
}

static void print_parts(const struct notes *notes, const struct view *view, char mark,
			const char *lead)
{
	char cells[NOTE_SIZE], sample[UNITS_SIZE * 2];

	fprintf(view->out, "%c %s:\n", mark, lead);
	for (const struct note_part *part = notes->parts; part < notes->parts + notes->count;
	     part++)
		if (part->mark == mark)
			notes_print_wrapped(view, "  -", "%s%s: %s", name_cells(cells, part),
					    name_sample(sample, part, ","), part->cause.text);
}

void notes_print(struct notes *notes, const struct view *view)
{
	const char *said = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(leads); i++) {
		const struct note_part *last = NULL;
		size_t count = 0;

		for (size_t k = 0; k < notes->count; k++) {
			if (notes->parts[k].mark == MARKS[i]) {
				last = &notes->parts[k];
				count++;
			}
		}
		if (count == 1)
			print_only_part(view, leads[i].note, last, said);
		else if (count)
			print_parts(notes, view, MARKS[i], leads[i].note);
		if (count)
			said = count == 1 ? last->cause.text : NULL;
	}
	free(notes->parts);
	*notes = (struct notes){};
}

/* One line for each reason, since a container or a job can have many such processes. */
static void print_statuses(const struct view *view, const struct snapshot *snapshot,
			   bool idle_rows_too)
{
	static const char *const reasons[][2] = {
		{ STATUS_NO_DEVICE,
		  "sees no device under /dev/infiniband; if it is in a container, pass the devices in" },
		{ STATUS_NOT_OPENED, "has not opened an RDMA device" },
		{ STATUS_NO_QPS, "has an RDMA device open, but no QP on it" },
	};
	char comm[CELL_SIZE];

	for (size_t i = 0; i < ARRAY_SIZE(reasons); i++) {
		const struct row *first = NULL;
		size_t count = 0;

		for (const struct row *row = snapshot->rows; row < snapshot->rows + snapshot->count;
		     row++)
			if (row->owner.pid != UNKNOWN && row->rdma_status &&
			    (idle_rows_too || !row_is_idle(row)) &&
			    !strcmp(row->rdma_status, reasons[i][0]) && !count++)
				first = row;
		if (!first)
			continue;
		column_cell(comm, COLUMN_COMM, first, 1);
		if (count == 1)
			notes_print_wrapped(view, "*", "%" PRId64 " (%s) has no QPs: it %s",
					    first->owner.pid, comm, reasons[i][1]);
		else
			notes_print_wrapped(view, "*",
					    "%" PRId64 " (%s) and %zu more have no QPs: each %s",
					    first->owner.pid, comm, count - 1, reasons[i][1]);
	}
}

/* An exact figure can have a note too, as when a process's I/O counts for a kernel ULP. */
static void print_advice(const struct view *view, const struct snapshot *snapshot,
			 bool idle_rows_too)
{
	for (const struct row *row = snapshot->rows; row < snapshot->rows + snapshot->count;
	     row++) {
		if (row->sends.accuracy == ACCURACY_EXACT && row->sends.note &&
		    (idle_rows_too || !row_is_known_idle(row))) {
			notes_print_wrapped(view, "*", "%s", row->sends.note);
			return;
		}
	}
}

void notes_print_remarks(const struct view *view, const struct snapshot *snapshot,
			 bool idle_rows_too)
{
	/* A process can make calls, and register memory, without having a QP. */
	if (view->table_view != TABLE_CONTROL && view->measure != MEASURE_MR_SIZE &&
	    view->measure != MEASURE_REG_LATENCY)
		print_statuses(view, snapshot, idle_rows_too);
	print_advice(view, snapshot, idle_rows_too);
	if (snapshot->lost)
		notes_print_wrapped(view, "!", "%" PRIu64 " updates were lost", snapshot->lost);
}
