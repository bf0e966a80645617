// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* rdmasnoop topo [--format text|json|dot|mooncake] */
#include "cli/commands.h"
#include "cli/run.h"
#include "util/util.h"
#include "view/view.h"

static bool has_active_nic(const struct topology *topology)
{
	for (size_t i = topology->gpu_count; i < topology->count; i++)
		if (part_is_active(&topology->parts[i]))
			return true;
	return false;
}

int command_topo(const struct options *options, struct view *view)
{
	static topo_print_fn *const printers[] = {
		[FORMAT_TEXT] = topo_print_text,
		[FORMAT_JSON] = topo_print_json,
		[FORMAT_DOT] = topo_print_dot,
		[FORMAT_MOONCAKE] = topo_print_mooncake,
	};
	struct topology topology = {};
	int err = ready_clear(options->ready_file) ?: survey_take(&topology, &options->trace);

	if (!err && options->nvlink_file)
		err = nvlink_load(&topology, options->nvlink_file);
	else if (!err && !options->trace.ports.sysfs && view->format != FORMAT_MOONCAKE)
		nvlink_ask(&topology);
	if (!err && view->format == FORMAT_MOONCAKE && !has_active_nic(&topology))
		log_line(
			"no NIC has an active port, so the lists are empty; see `rdmasnoop doctor`");
	if (!err) {
		printers[view->format](view, &topology);
		err = run_flush(view) ?: ready_create(options->ready_file);
	}
	topology_clear(&topology);
	return err;
}
