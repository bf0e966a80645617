// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The wait graph for Graphviz: an arrow from each process to those that it waits for. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "model/names.h"
#include "view/dot.h"
#include "view/why.h"

/* A process, a host, or an address at which no process was seen. */
struct vertex {
	struct owner_identity owner;
	struct endpoint address;
	size_t number;
};

static int compare_vertices(const void *first, const void *second)
{
	const struct vertex *a = first, *b = second;

	return strcmp(a->owner.host ?: "", b->owner.host ?: "") ?:
		       owner_identity_compare(&a->owner, &b->owner) ?:
		       endpoint_compare(&a->address, &b->address);
}

static void print_label(FILE *out, const struct vertex *vertex)
{
	const struct owner_identity *owner = &vertex->owner;
	char address[ENDPOINT_NAME_SIZE];

	if (owner->rank != UNKNOWN)
		fprintf(out, "rank %" PRId64 "\\n", owner->rank);
	dot_print_text(out, owner->host ?: name_endpoint(address, &vertex->address));
	if (owner->pid != UNKNOWN)
		fprintf(out, "\\npid %" PRId64, owner->pid);
	if (owner->comm[0]) {
		fputs(owner->pid == UNKNOWN ? "\\n" : " ", out);
		dot_print_text(out, owner->comm);
	}
}

/* Declares it when it is first met, and returns its number. `cause` is NULL unless it is a suspect.
 */
static size_t declare(FILE *out, struct index *vertices, struct vertex like, const char *cause)
{
	const struct vertex *vertex;

	like.number = vertices->count;
	vertex = index_keep(vertices, &like, sizeof(like));
	if (vertex->number != like.number)
		return vertex->number;
	fprintf(out, "\tn%zu [label=\"", vertex->number);
	print_label(out, vertex);
	if (cause)
		fprintf(out, "\\n%s\", style=filled, fillcolor=salmon];\n", cause);
	else
		fprintf(out, "\"%s];\n", vertex->owner.host ? "" : ", style=dashed");
	return vertex->number;
}

void why_print_dot(const struct view *view, const struct diagnosis *diagnosis)
{
	struct index vertices = { .compare = compare_vertices };
	FILE *out = view->out;

	fprintf(out, "digraph waits {\n\tlabel=\"%s\";\n\tnode [shape=box];\n",
		name_of_verdict(diagnosis->verdict));
	for (size_t i = 0; i < diagnosis->suspect_count; i++)
		declare(out, &vertices,
			(struct vertex){ .owner = diagnosis->suspects[i].party.owner },
			name_of_cause(diagnosis->suspects[i].cause));
	for (size_t i = 0; i < diagnosis->wait_count; i++) {
		const struct wait *wait = &diagnosis->waits[i];
		struct vertex unseen = { .owner = OWNER_UNKNOWN, .address = wait->address };
		size_t from =
			declare(out, &vertices, (struct vertex){ .owner = *wait->from }, NULL);
		size_t to =
			declare(out, &vertices,
				wait->to ? (struct vertex){ .owner = *wait->to } : unseen, NULL);
		char seconds[UNITS_SIZE];

		fprintf(out, "\tn%zu -> n%zu [label=\"%s %s\"%s];\n", from, to,
			wait->awaited == AWAITS_DATA ? "data" : "ack",
			units_time(seconds, wait->seconds), wait->is_stuck ? ", color=red" : "");
	}
	fputs("}\n", out);
	index_destroy(&vertices, free);
}
