// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The topology for Graphviz: from each NUMA node down through its bridges and switches. */
#include <inttypes.h>

#include "util/util.h"
#include "view/dot.h"
#include "view/text.h"
#include "view/view.h"

/* Ids are made of our own words, numbers and checked addresses, and need no escapes. */
#define ID_SIZE 48

/* Joins it to what is `above`, and becomes that. */
static void descend(FILE *out, char above[ID_SIZE], const char *id)
{
	if (above[0])
		fprintf(out, "\t\"%s\" -- \"%s\";\n", above, id);
	string_copy_sized(above, ID_SIZE, id);
}

static void print_bridge(FILE *out, char above[ID_SIZE], const char *kind, const char *address)
{
	fprintf(out, "\t\"%s\" [label=\"%s\\n%s\"];\n", address, kind, address);
	descend(out, above, address);
}

static void print_label(FILE *out, const struct part *part)
{
	char rate[UNITS_SIZE];

	dot_print_text(out, part->name);
	if (part->software || part->place.address[0])
		fprintf(out, "\\n%s", part->software ? "software" : part->place.address);
	for (size_t i = 0; i < part->port_count; i++) {
		const struct port *port = &part->ports[i];

		fputs("\\n", out);
		dot_print_text(out, port->link_layer);
		fputc(' ', out);
		dot_print_text(out,
			       port_is_active(port) ? ports_format_rate(rate, port) : port->state);
	}
}

static void print_part(FILE *out, const struct topology *topology, size_t index)
{
	const struct part *part = &topology->parts[index];
	const struct place *place = &part->place;
	char above[ID_SIZE] = "", id[ID_SIZE];

	if (place->node != UNKNOWN)
		snprintf(above, sizeof(above), "NUMA node %" PRId64, place->node);
	if (place->host_bridge[0])
		print_bridge(out, above, "host bridge", place->host_bridge);
	/* A switch goes by its upstream port. */
	for (size_t i = 1; i < place->depth; i += 2)
		print_bridge(out, above, "switch", place->bridges[i]);
	snprintf(id, sizeof(id), "part%zu", index);
	fprintf(out, "\t\"%s\" [style=\"filled%s\", fillcolor=%s, label=\"", id,
		part->software ? ",dashed" : "",
		index < topology->gpu_count ? "palegreen" : "lightblue");
	print_label(out, part);
	fputs("\"];\n", out);
	descend(out, above, id);
}

void topo_print_dot(const struct view *view, const struct topology *topology)
{
	FILE *out = view->out;

	/* Being strict, it draws once an edge that is on several parts' paths. */
	fputs("strict graph topology {\n\trankdir=LR;\n\tnode [shape=box];\n", out);
	for (size_t i = 0; i < topology->nodes.count; i++)
		if (!cpus_is_empty(&topology->nodes.items[i].cpus))
			fprintf(out, "\t\"NUMA node %" PRId64 "\" [shape=ellipse];\n",
				topology->nodes.items[i].id);
	for (size_t i = 0; i < topology->count; i++)
		print_part(out, topology, i);
	for (size_t a = 0; a < topology->gpu_count; a++)
		for (size_t b = a + 1; b < topology->gpu_count; b++)
			if (topology_nvlinks(topology, a, b))
				fprintf(out,
					"\t\"part%zu\" -- \"part%zu\" [label=NV%u, color=darkgreen, constraint=false];\n",
					a, b, topology_nvlinks(topology, a, b));
	fputs("}\n", out);
}
