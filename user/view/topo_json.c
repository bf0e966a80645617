// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The topology as rdmasnoop's JSON, whose field names never change, and as Mooncake's. */
#include <inttypes.h>

#include "util/util.h"
#include "view/json_put.h"
#include "view/view.h"

static void put_id(json_object *object, const char *name, int64_t id)
{
	char text[32];

	snprintf(text, sizeof(text), "0x%04" PRIx64, id);
	put_text(object, name, id == UNKNOWN ? NULL : text);
}

static void put_cpus(json_object *object, const struct cpus *cpus)
{
	char text[CPUS_TEXT_SIZE];

	cpus_format(text, cpus);
	put(object, "cpus", text[0] ? must_have(json_object_new_string(text)) : NULL);
}

static void put_link(json_object *object, const char *name, const struct pcie_link *link)
{
	object = put(object, name, link->width ? new_object() : NULL);
	if (object) {
		put(object, "gt_per_second", must_have(json_object_new_double(link->speed)));
		put_number(object, "width", link->width);
	}
}

static void put_part(json_object *object, const struct part *part)
{
	const struct place *place = &part->place;
	json_object *path;

	put_text(object, "name", part->name);
	put_text(object, "driver", part->driver);
	put_id(object, "vendor_id", part->vendor);
	put_id(object, "device_id", part->model);
	put_text(object, "pci", place->address);
	put_text(object, "host_bridge", place->host_bridge);
	path = place->host_bridge[0] ? put_array(object, "bridges") : put(object, "bridges", NULL);
	for (size_t i = 0; path && i < place->depth; i++)
		append_text(path, place->bridges[i]);
	put_number(object, "numa_node", place->node);
	put_cpus(object, &place->cpus);
	put_link(object, "pcie", &part->link);
	put_link(object, "pcie_max", &part->best_link);
}

static void put_nic(json_object *object, const struct part *nic)
{
	json_object *list;

	put_part(object, nic);
	put_flag(object, "software", nic->software, true);
	list = put_array(object, "capabilities");
	for (int bit = 0; bit < CAPABILITIES; bit++)
		if (nic->capabilities >> bit & 1)
			append_text(list, name_of_capability(bit));
	list = put_array(object, "ports");
	for (const struct port *port = nic->ports; port < nic->ports + nic->port_count; port++) {
		json_object *item = append_object(list);

		put_number(item, "port", port->number);
		put_text(item, "state", port->state);
		put_text(item, "link_layer", port->link_layer);
		put_number(item, "rate_bps", port->rate_bps);
		put_text(item, "netdev", port->netdev);
	}
}

static void put_distances(json_object *report, const struct topology *topology)
{
	const struct part *parts = topology->parts;
	json_object *all = put(report, "distances", new_object());

	for (size_t a = 0; a < topology->count; a++) {
		json_object *from = put_named(all, parts[a].name, new_object());

		for (size_t b = 0; b < topology->count; b++)
			put_named(from, parts[b].name,
				  new_text(name_of_distance(
					  topology_distance(&parts[a], &parts[b]))));
	}
}

static void put_nvlinks(json_object *report, const struct topology *topology)
{
	json_object *list =
		topology->nvlinks ? put_array(report, "nvlinks") : put(report, "nvlinks", NULL);

	for (size_t a = 0; list && a < topology->gpu_count; a++) {
		for (size_t b = a + 1; b < topology->gpu_count; b++) {
			json_object *edge;

			if (!topology_nvlinks(topology, a, b))
				continue;
			edge = append_object(list);
			put_text(edge, "from", topology->parts[a].name);
			put_text(edge, "to", topology->parts[b].name);
			put_number(edge, "links", topology_nvlinks(topology, a, b));
		}
	}
}

void topo_print_json(const struct view *view, const struct topology *topology)
{
	json_object *report = new_report("topo", topology->ports.time, view->host);
	json_object *list = put_array(report, "numa_nodes");

	for (size_t i = 0; i < topology->nodes.count; i++) {
		json_object *node = append_object(list);

		put_number(node, "id", topology->nodes.items[i].id);
		put_cpus(node, &topology->nodes.items[i].cpus);
	}
	list = put_array(report, "gpus");
	for (size_t i = 0; i < topology->gpu_count; i++)
		put_part(append_object(list), &topology->parts[i]);
	list = put_array(report, "nics");
	for (size_t i = topology->gpu_count; i < topology->count; i++)
		put_nic(append_object(list), &topology->parts[i]);
	put_distances(report, topology);
	put_nvlinks(report, topology);
	print_object(view->out, report);
}

/* Memory that Mooncake knows by a name such as cpu:0. */
struct location {
	const char *kind;
	int64_t number;
	const struct part *gpu; /* NULL for a NUMA node's */
};

static bool is_near(const struct topology *topology, struct location location,
		    const struct part *nic)
{
	return nic->on_fabric && (location.gpu ? topology_is_nearest(topology, location.gpu, nic) :
						 nic->place.node == location.number);
}

/* Where none is preferred Mooncake picks among all the rest, a front-end's NIC included. */
static bool prefers_whole_fabric(const struct topology *topology, struct location location)
{
	bool has_others = false;

	for (size_t i = topology->gpu_count; i < topology->count; i++) {
		const struct part *nic = &topology->parts[i];

		if (is_near(topology, location, nic))
			return false;
		has_others |= part_is_active(nic) && !nic->on_fabric;
	}
	return has_others;
}

static void put_priorities(json_object *matrix, const struct topology *topology,
			   struct location location)
{
	json_object *both = new_array(), *preferred = new_array(), *others = new_array();
	bool prefers_all = prefers_whole_fabric(topology, location);
	char key[32];

	for (size_t i = topology->gpu_count; i < topology->count; i++) {
		const struct part *nic = &topology->parts[i];
		bool near = prefers_all ? nic->on_fabric : is_near(topology, location, nic);

		if (part_is_active(nic))
			append_text(near ? preferred : others, nic->name);
	}
	json_object_array_add(both, preferred);
	json_object_array_add(both, others);
	snprintf(key, sizeof(key), "%s:%" PRId64, location.kind, location.number);
	put_named(matrix, key, both);
}

/* Mooncake takes every key for a place, so there is no `type` or `schema`. */
void topo_print_mooncake(const struct view *view, const struct topology *topology)
{
	bool is_hip = topology->hip_count && !topology->nvidia_count;
	size_t gpus = topology->nvidia_count ?: topology->hip_count ?: topology->gpu_count;
	json_object *matrix = new_object();

	for (size_t i = 0; i < topology->nodes.count; i++)
		if (!cpus_is_empty(&topology->nodes.items[i].cpus))
			put_priorities(
				matrix, topology,
				(struct location){ "cpu", topology->nodes.items[i].id, NULL });
	if (!json_object_object_length(matrix))
		put_priorities(matrix, topology, (struct location){ "cpu", 0, NULL });
	for (size_t i = 0; i < gpus; i++) {
		const struct part *gpu = &topology->parts[is_hip ? topology->hip_gpus[i] : i];

		put_priorities(matrix, topology,
			       (struct location){ is_hip ? "hip" : "cuda", (int64_t)i, gpu });
	}
	print_object(view->out, matrix);
}
