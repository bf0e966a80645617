// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/doctor/doctor.h"

#include "collect/discovery/children.h"
#include "collect/preflight.h"

int doctor_examine(struct doctor_report *report, const struct trace_settings *settings)
{
	struct doctor doctor = { .report = report, .settings = settings };
	struct registry *registry = &doctor.inventory.registry;
	int err;

	inventory_init(&doctor.inventory, &settings->filter);
	err = preflight_owners(registry, settings->host_root);
	if (!err && settings->filter.children)
		err = children_follow(NULL, &registry->owners, NULL);
	if (!err) {
		doctor_check_system(&doctor);
		doctor_check_devices(&doctor);
		if (!LIST_EMPTY(&registry->devices.list))
			err = preflight_device_filter(registry);
	}
	if (!err) {
		doctor_check_sources(&doctor);
		doctor_check_processes(&doctor);
	}
	inventory_clear(&doctor.inventory);
	return err;
}
