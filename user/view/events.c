// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "view/events.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "model/names.h"
#include "util/units.h"
#include "util/util.h"
#include "view/csv.h"
#include "view/json.h"
#include "view/json_put.h"
#include "view/json_ends.h"
#include "view/text.h"

/* Events are printed as they come, so widths are fixed. A longer cell shifts the rest. */
static const struct {
	enum column column;
	int width;
} leading[] = { { COLUMN_PID, 7 }, { COLUMN_COMM, 12 }, { COLUMN_DEVICE, 9 }, { COLUMN_QPN, 5 } };

#define TIME_WIDTH 12
#define EVENT_WIDTH 10

/* Returns how many columns it took. */
static int print_leading(FILE *out, const struct row *row)
{
	char cell[CELL_SIZE];
	int used = 0;

	for (size_t i = 0; i < ARRAY_SIZE(leading); i++) {
		if (row)
			column_cell(cell, leading[i].column, row, 1);
		else
			string_copy(cell, column_heading(leading[i].column));
		fprintf(out, " %s%*s", cell, MAX(leading[i].width - text_width(cell), 0), "");
		used += 1 + MAX(leading[i].width, text_width(cell));
	}
	return used;
}

static void print_heading(const struct view *view)
{
	fprintf(view->out, "%-*s", TIME_WIDTH, "TIME");
	print_leading(view->out, NULL);
	fprintf(view->out, " %-*s DETAILS\n", EVENT_WIDTH, "EVENT");
}

static void print_pair(FILE *out, const char *name, const char *raw)
{
	char text[CELL_SIZE];

	text_escape(text, sizeof(text), raw, TEXT_TERMINAL);
	fprintf(out, strchr(text, ' ') ? " %s=\"%s\"" : " %s=%s", name, text);
}

/* Details that lead a line, and read well without their names. */
static bool print_bare(FILE *out, const struct rdma_event *event, const struct detail *detail)
{
	char text[CELL_SIZE];

	text_escape(text, sizeof(text), detail->text ?: "?", TEXT_TERMINAL);
	if (!strcmp(detail->name, "from"))
		fprintf(out, " %s->", text);
	else if (!strcmp(detail->name, "to"))
		fputs(text, out);
	else if (strcmp(detail->name, "name") != 0)
		return false;
	else if (strcmp(text, event->error) != 0)
		fprintf(out, " %s", text);
	return true;
}

static void print_detail(FILE *out, const struct detail *detail)
{
	char size[UNITS_SIZE];

	if (detail->text)
		print_pair(out, detail->name, detail->text);
	else if (detail->kind == DETAIL_BYTES)
		print_pair(out, detail->name, units_size(size, (double)detail->number));
	else if (detail->kind == DETAIL_CODE)
		fprintf(out, " %s=0x%" PRIx64, detail->name, detail->number);
	else if (detail->kind == DETAIL_NUMBER)
		fprintf(out, " %s=%" PRIu64, detail->name, detail->number);
	else if (detail->number)
		fprintf(out, " %s", detail->name);
}

static void print_ends(FILE *out, const struct rdma_event *event)
{
	char peer[ENDPOINT_NAME_SIZE];

	if (!strcmp(event->name, "create_qp") && event->qp.type)
		print_pair(out, "type", event->qp.type);
	/* A connection has its addresses among its details. */
	if (!strcmp(event->name, "cm") || !name_endpoint(peer, &event->qp.peer)[0])
		return;
	if (event->qp.local.gid[0] && event->error[0])
		print_pair(out, "local", event->qp.local.gid);
	if (name_address(peer, &event->qp.peer)[0])
		print_pair(out, "peer", peer);
	if (event->qp.peer.qpn != UNKNOWN)
		fprintf(out, " rqpn=%" PRId64, event->qp.peer.qpn);
}

static void print_tenant(FILE *out, const struct row *row)
{
	static const char *const names[] = { "user", "container", "pod", "job", "rank" };
	struct column_list list = {};
	char cell[CELL_SIZE];

	column_add_tenants(&list, row, 1);
	for (size_t i = 0; i < list.count; i++)
		fprintf(out, " %s=%s", names[list.columns[i] - COLUMN_USER],
			column_cell(cell, list.columns[i], row, 1));
}

/* Each part begins with a space. The text is the caller's to free. */
static char *format_details(const struct rdma_event *event, const struct row *row)
{
	char time[UNITS_SIZE], *text = NULL;
	size_t size;
	FILE *out = must_have(open_memstream(&text, &size));

	if (event->error[0])
		fprintf(out, " %s", event->error);
	if (event->count != 1)
		fprintf(out, " x%" PRIu64, event->count);
	for (size_t i = 0; i < event->detail_count; i++)
		if (!print_bare(out, event, &event->details[i]))
			print_detail(out, &event->details[i]);
	print_ends(out, event);
	if (event->duration_ns != UNKNOWN)
		print_pair(out, "took",
			   units_time(time, (double)event->duration_ns / NS_PER_SECOND));
	print_tenant(out, row);
	fclose(out);
	return must_have(text);
}

/* The known members of an end's JSON. Releases that. The text is the caller's to free. */
static char *format_end(json_object *end)
{
	struct json_object_iter member;
	char *text = NULL;
	size_t size;
	FILE *out = must_have(open_memstream(&text, &size));

	json_object_object_foreachC(end, member)
	{
		if (json_object_is_type(member.val, json_type_boolean))
			fprintf(out, " %s", member.key);
		else if (member.val)
			print_pair(out, member.key, json_object_get_string(member.val));
	}
	json_object_put(end);
	fclose(out);
	return must_have(text);
}

static void print_comparison(const struct view *view, const struct comparison *comparison,
			     void (*print)(const struct view *view, const char *label,
					   const char *text))
{
	char *own = format_end(json_put_attributes(new_object(), &comparison->own.attributes));
	char *other = comparison->has_other ? format_end(json_of_other_end(comparison)) : NULL;

	if (own[0])
		print(view, "this end:", own + 1);
	if (other && other[0])
		print(view, "other end:", other + 1);
	free(own);
	free(other);
}

/* In a pipe an event stays on one line, for grep, unless a width is asked for. */
static bool wraps(const struct view *view)
{
	return isatty(fileno(view->out)) || getenv("COLUMNS");
}

/* With the space before it. A value in quotes is part of one word. */
static size_t word_length(const char *text)
{
	size_t length = 1 + strcspn(text + 1, " \"");

	if (text[length] == '"')
		length += 1 + strcspn(text + length + 1, "\"");
	return length + strcspn(text + length, " ");
}

/* Ends a line that has `used` columns with the words, each of which has a space before it. */
static void print_words(const struct view *view, int used, int indent, const char *text)
{
	int width = wraps(view) ? view->width : INT_MAX;
	char word[TEXT_ESCAPED_SIZE(EVENT_HINT_SIZE)];

	for (size_t length; *text; text += length) {
		length = word_length(text);
		snprintf(word, sizeof(word), "%.*s", (int)length, text);
		if (used > indent && used + text_width(word) > width) {
			fprintf(view->out, "\n%*s", indent, "");
			used = indent;
		}
		fputs(word, view->out);
		used += text_width(word);
	}
	fputc('\n', view->out);
}

static void print_indented(const struct view *view, const char *label, const char *text)
{
	int used = fprintf(view->out, "%*s %s", TIME_WIDTH, "", label);
	char words[TEXT_ESCAPED_SIZE(NOTE_SIZE)];

	snprintf(words, sizeof(words), " %s", text);
	print_words(view, used, TIME_WIDTH + 2, words);
}

static void print_wrapped(const struct view *view, const char *label, const char *text)
{
	notes_print_wrapped(view, "        ", "%s %s", label, text);
}

/* What follows the event's name, as for format_details(). */
static char *format_rest(const struct view *view, const struct rdma_event *event,
			 const struct row *row)
{
	char *details = format_details(event, row), *text = NULL;
	size_t size;
	FILE *out = must_have(open_memstream(&text, &size));

	fputs(details, out);
	if (view->has_hosts && event->owner.host)
		print_pair(out, "host", event->owner.host);
	if (view->has_hosts && event->qp.peer_host)
		print_pair(out, "peer_host", event->qp.peer_host);
	fclose(out);
	free(details);
	return must_have(text);
}

/* The hint and each end go on lines of their own. */
static void print_event(const struct view *view, const struct rdma_event *event)
{
	const struct row row = { .owner = event->owner, .qp = event->qp };
	char text[TEXT_ESCAPED_SIZE(EVENT_HINT_SIZE)], *rest = format_rest(view, event, &row);
	int used = fprintf(view->out, "%s", units_clock(text, event->time, true));
	bool is_padded;

	used += print_leading(view->out, &row);
	/* The name is padded only if something follows it on its line. */
	is_padded = rest[0] && (!wraps(view) ||
				used + 1 + EVENT_WIDTH + (int)word_length(rest) <= view->width);
	used += fprintf(view->out, " %-*s", is_padded ? EVENT_WIDTH : 0, event->name);
	print_words(view, used, TIME_WIDTH, rest);
	free(rest);
	if (event->hint) {
		text_escape(text, sizeof(text), event->hint, TEXT_TERMINAL);
		print_indented(view, "hint:", text);
	}
	if (event->comparison)
		print_comparison(view, event->comparison, print_indented);
}

void events_print_wrapped(const struct view *view, const struct rdma_event *event)
{
	const struct row nobody = { .owner = OWNER_UNKNOWN };
	char clock[UNITS_SIZE], *details = format_details(event, &nobody);

	notes_print_wrapped(view, units_clock(clock, event->time, false), "%s%s", event->name,
			    details);
	notes_print_wrapped(view, "   hint:", "%s", event->hint ?: "");
	if (event->comparison)
		print_comparison(view, event->comparison, print_wrapped);
	free(details);
}

static void put_detail(json_object *object, const struct detail *detail)
{
	char text[32];

	if (detail->kind == DETAIL_TEXT) {
		put_text(object, detail->name, detail->text);
	} else if (detail->kind == DETAIL_FLAG) {
		put_flag(object, detail->name, detail->number, true);
	} else if (detail->kind == DETAIL_CODE) {
		snprintf(text, sizeof(text), "0x%" PRIx64, detail->number);
		put_text(object, detail->name, text);
	} else {
		put_count(object, detail->name, detail->number, true);
	}
}

json_object *events_json(const struct rdma_event *event, const char *host)
{
	json_object *object = new_report("event", event->time, host);

	put_text(object, "event", event->name);
	put_text(object, "error", event->error);
	put_text(object, "hint", event->hint);
	put_count(object, "count", event->count, true);
	put_number(object, "duration_ns", event->duration_ns);
	json_put_row(object, &(struct row){ .owner = event->owner, .qp = event->qp }, IN_EVENT);
	for (size_t i = 0; i < event->detail_count; i++)
		put_detail(object, &event->details[i]);
	if (event->comparison) {
		put_text(object, "mismatch", event->comparison->mismatch);
		put(object, "this_end", json_of_own_end(event->comparison));
		put(object, "other_end", json_of_other_end(event->comparison));
	}
	return object;
}

/* Most of a failed command's arguments have no column, so one column has the text's details. */
static void print_csv(const struct view *view, const struct rdma_event *event, json_object *object)
{
	char *details = format_details(event, &(struct row){ .owner = OWNER_UNKNOWN });

	put_text(object, "details", details + (details[0] == ' '));
	csv_row(view->out, NULL, object, csv_event_columns);
	free(details);
}

void view_events(struct view *view, const struct snapshot *snapshot)
{
	if (!view->started && view->format == FORMAT_TEXT)
		print_heading(view);
	else if (!view->started && view->format == FORMAT_CSV)
		csv_header(view->out, csv_event_columns);
	view->started = true;
	for (size_t i = 0; i < snapshot->event_count; i++) {
		json_object *object;

		if (view->format == FORMAT_TEXT) {
			print_event(view, &snapshot->events[i]);
			continue;
		}
		object = events_json(&snapshot->events[i], view->host);
		if (view->format == FORMAT_JSON)
			fprintf(view->out, "%s\n", format_object(object));
		else
			print_csv(view, &snapshot->events[i], object);
		json_object_put(object);
	}
}
