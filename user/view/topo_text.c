// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The topology as tables, with a matrix in the manner of `nvidia-smi topo -m`. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "util/util.h"
#include "view/grid.h"
#include "view/text.h"
#include "view/view.h"

static void add_label(struct grid *grid, const struct topology *topology, size_t index)
{
	bool gpu = index < topology->gpu_count;

	grid_add(grid, "%s%zu", gpu ? "GPU" : "NIC", gpu ? index : index - topology->gpu_count);
}

static void add_place(struct grid *grid, const struct part *part)
{
	grid_add(grid, "%s", part->software ? "software" : part->place.address);
	if (part->place.node == UNKNOWN)
		grid_add(grid, "-");
	else
		grid_add(grid, "%" PRId64, part->place.node);
}

static void print_nics(const struct view *view, const struct topology *topology)
{
	struct grid grid = { .aligns = "llllrlrl" };
	char name[PORT_NAME_SIZE], rate[UNITS_SIZE];

	grid_add_all(&grid, "NIC\tDEVICE\tLINK\tSTATE\tRATE\tPCI\tNUMA\tDRIVER");
	for (size_t i = topology->gpu_count; i < topology->count; i++) {
		const struct part *nic = &topology->parts[i];

		for (const struct port *port = nic->ports; port < nic->ports + nic->port_count;
		     port++) {
			add_label(&grid, topology, i);
			grid_add(&grid, "%s", port_name(name, port));
			grid_add(&grid, "%s", port->link_layer);
			grid_add(&grid, "%s", port->state);
			grid_add(&grid, "%s", ports_format_rate(rate, port));
			add_place(&grid, nic);
			grid_add(&grid, "%s", nic->driver);
		}
	}
	grid_print(&grid, view->out);
}

static void add_link(struct grid *grid, const struct part *part)
{
	const struct pcie_link *link = &part->link, *best = &part->best_link;
	char text[64] = "";

	if (link->width)
		text_append(text, sizeof(text), "%gGT/s x%" PRId64, link->speed, link->width);
	if (link->width && (link->speed < best->speed || link->width < best->width))
		text_append(text, sizeof(text), " of %gGT/s x%" PRId64, best->speed, best->width);
	grid_add(grid, "%s", text);
}

static void print_capabilities(const struct view *view, const struct topology *topology)
{
	struct grid grid = { .aligns = "lll" };

	grid_add_all(&grid, "NIC\tPCIE\tCAPABILITIES");
	for (size_t i = topology->gpu_count; i < topology->count; i++) {
		char text[256] = "";

		for (int bit = 0; bit < CAPABILITIES; bit++)
			if (topology->parts[i].capabilities >> bit & 1)
				text_append(text, sizeof(text), "%s%s", text[0] ? " " : "",
					    name_of_capability(bit));
		add_label(&grid, topology, i);
		add_link(&grid, &topology->parts[i]);
		grid_add(&grid, "%s", text);
	}
	grid_print(&grid, view->out);
}

static void print_gpus(const struct view *view, const struct topology *topology)
{
	struct grid grid = { .aligns = "lllrll" };

	grid_add_all(&grid, "GPU\tID\tPCI\tNUMA\tDRIVER\tPCIE");
	for (size_t i = 0; i < topology->gpu_count; i++) {
		const struct part *gpu = &topology->parts[i];

		add_label(&grid, topology, i);
		if (gpu->vendor == UNKNOWN || gpu->model == UNKNOWN)
			grid_add(&grid, "-");
		else
			grid_add(&grid, "%04" PRIx64 ":%04" PRIx64, gpu->vendor, gpu->model);
		add_place(&grid, gpu);
		grid_add(&grid, "%s", gpu->driver);
		add_link(&grid, gpu);
	}
	grid_print(&grid, view->out);
}

static void print_nodes(const struct view *view, const struct topology *topology)
{
	char cpus[CPUS_TEXT_SIZE];

	fputs("NUMA CPUS\n", view->out);
	for (size_t i = 0; i < topology->nodes.count; i++) {
		const struct numa_node *node = &topology->nodes.items[i];

		fprintf(view->out, "%4" PRId64 " %s\n", node->id,
			cpus_format(cpus, &node->cpus)[0] ? cpus : "none; it is only memory");
	}
}

static void print_block(const struct view *view, const struct topology *topology, size_t first,
			size_t end)
{
	char *aligns = memset(must_alloc(end - first + 2), 'l', end - first + 1);
	struct grid grid = { .aligns = aligns };

	grid_add(&grid, " ");
	for (size_t b = first; b < end; b++)
		add_label(&grid, topology, b);
	for (size_t a = 0; a < topology->count; a++) {
		add_label(&grid, topology, a);
		for (size_t b = first; b < end; b++) {
			enum distance distance =
				topology_distance(&topology->parts[a], &topology->parts[b]);

			if (topology_nvlinks(topology, a, b))
				grid_add(&grid, "NV%u", topology_nvlinks(topology, a, b));
			else
				grid_add(&grid, "%s", name_of_distance(distance) ?: "?");
		}
	}
	grid_print(&grid, view->out);
	free(aligns);
}

/* Of what the matrix has. */
static void print_legend(const struct view *view, const struct topology *topology)
{
	static const char *const meanings[] = {
		[DISTANCE_SELF] = "NV#: that many NVLinks", /* X needs no legend */
		[DISTANCE_PIX] = "PIX: one PCIe switch",
		[DISTANCE_PXB] = "PXB: several PCIe switches",
		[DISTANCE_PHB] = "PHB: a host bridge",
		[DISTANCE_NODE] = "NODE: within a NUMA node",
		[DISTANCE_SYS] = "SYS: across NUMA nodes",
		[DISTANCE_UNKNOWN] = "?: not known, as in a virtual machine",
	};
	bool is_used[ARRAY_SIZE(meanings)] = {};
	char text[NOTE_SIZE] = "";

	for (size_t a = 0; a < topology->count; a++)
		for (size_t b = 0; b < a; b++)
			is_used[topology_nvlinks(topology, a, b) ?
					DISTANCE_SELF :
					topology_distance(&topology->parts[a],
							  &topology->parts[b])] = true;
	for (size_t i = 0; i < ARRAY_SIZE(meanings); i++)
		if (is_used[i])
			text_append(text, sizeof(text), "%s%s", text[0] ? "; " : "", meanings[i]);
	notes_print_wrapped(view, "", "%s", text);
}

/* In blocks of as many columns as fit, and of about the same number. */
static void print_matrix(const struct view *view, const struct topology *topology)
{
	size_t count = topology->count,
	       most = MAX(topology->gpu_count, count - topology->gpu_count);
	size_t fitting = (view->width + 1) / snprintf(NULL, 0, "NIC%zu ", most - 1) - 1;
	size_t step = howmany(count, howmany(count, fitting));

	for (size_t first = 0; first < count; first += step) {
		print_block(view, topology, first, MIN(first + step, count));
		fputc('\n', view->out);
	}
	print_legend(view, topology);
	if (topology->nvidia_count > 1 && !topology->nvlinks)
		notes_print_wrapped(view, "",
				    "NVLink is not shown: it needs nvidia-smi, or --nvlink");
}

void topo_print_text(const struct view *view, const struct topology *topology)
{
	if (topology->count > 1) {
		print_matrix(view, topology);
		fputc('\n', view->out);
	}
	if (topology->count > topology->gpu_count) {
		print_nics(view, topology);
		fputc('\n', view->out);
		print_capabilities(view, topology);
	} else {
		fputs("No RDMA device.\n", view->out);
	}
	fputc('\n', view->out);
	if (topology->gpu_count)
		print_gpus(view, topology);
	else
		fputs("No GPU.\n", view->out);
	if (topology->nodes.count) {
		fputc('\n', view->out);
		print_nodes(view, topology);
	}
}
