// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Whether each source works, found by starting it. None is shown a QP, so none touches a process.
 */
#include <string.h>

#include "collect/calls/calls.h"
#include "collect/discovery/discovery.h"
#include "collect/doctor/doctor.h"
#include "collect/events/hooks.h"
#include "collect/sources.h"
#include "host/bpf/object.h"
#include "host/system.h"
#include "util/util.h"

#define SEE_VERBOSE "run `rdmasnoop doctor -v` for the kernel's reason"

static void check_control(struct doctor *doctor)
{
	const struct calls_settings settings = { .max_qps = doctor->settings->max_qps };
	const struct registry *registry = &doctor->registry;
	struct topic topic = topic_of("source", "control");
	struct hooks_missing missing = {};
	struct calls calls;

	if (registry->has_btf)
		doctor_report_add(doctor->report, topic, CHECK_OK, NULL,
				  "finds QPs, with their owners and peers%s",
				  registry->by_kprobes ? ", by kprobes" : "");
	else
		doctor_report_add(
			doctor->report, topic, CHECK_WARN,
			system_module_lacks_btf("ib_core") ? doctor_btf_fix() : SEE_VERBOSE,
			"%s, so it finds QPs and their owners by kprobes, but not all peers",
			registry->why_no_btf);
	calls_start(&calls, &doctor->registry, &settings);
	hooks_stop(hooks_start(&doctor->registry, &missing));
	if (!calls.object)
		doctor_report_add(doctor->report, topic_of("source", "events"), CHECK_WARN,
				  SEE_VERBOSE, "commands and their failures are unseen");
	else if (missing.text[0])
		doctor_report_add(
			doctor->report, topic_of("source", "events"), CHECK_WARN, SEE_VERBOSE,
			"sees commands and their failures, but not these events: %s", missing.text);
	else
		doctor_report_add(doctor->report, topic_of("source", "events"), CHECK_OK, NULL,
				  "sees commands, their failures, and every other kind of event");
	calls_stop(&calls);
}

static void check_source(struct doctor *doctor, const struct source *source, void *self)
{
	const struct device *device;

	LIST_FOREACH(device, &doctor->registry.devices.list, link) {
		struct topic topic = { .check = "source" };
		struct ability ability;

		if (!device->wanted)
			continue;
		ability = source->ability(self, device);
		snprintf(topic.subject, sizeof(topic.subject), "%s on %s", source->name,
			 device->info.name);
		doctor_report_add(doctor->report, topic, ability.fix ? CHECK_WARN : CHECK_OK,
				  ability.fix, "%s", ability.text);
	}
}

static void check_counting(struct doctor *doctor)
{
	const struct source_settings settings = {
		.registry = &doctor->registry,
		.sends = true,
		.no_return_probes = doctor->settings->no_return_probes,
		.choice = doctor->settings->source,
		.overhead = doctor->settings->overhead,
	};

	for (size_t i = 0; i < SOURCE_COUNT; i++) {
		const struct source *source = sources_table[i];
		void *self = NULL;
		int err = source->start(&self, &settings);

		if (err)
			doctor_report_add(doctor->report, topic_of("source", source->name),
					  CHECK_FAIL, SEE_VERBOSE, "does not start: %s",
					  strerror(-err));
		else
			check_source(doctor, source, self);
		if (self)
			source->stop(self);
	}
}

void doctor_check_sources(struct doctor *doctor)
{
	struct registry *registry = &doctor->registry;
	struct control control = {};
	struct maps *maps = NULL;
	int err;

	if (doctor->report->failed) {
		doctor_report_add(doctor->report, topic_of("source", ""), CHECK_WARN,
				  "fix what failed above, and run this again",
				  "control, events, ring, probe and kernel were not tried");
		return;
	}
	object_setup();
	err = maps_create(&maps, doctor->settings->max_qps);
	registry->maps = maps;
	if (!err)
		err = control_start(&control, registry);
	if (err) {
		doctor_report_add(
			doctor->report, topic_of("source", "control"), CHECK_FAIL,
			object_memlock_fix(err) ?:
				"check for lockdown, a seccomp filter or a security module; " SEE_VERBOSE,
			"the BPF programs do not start: %s", strerror(-err));
	} else {
		check_control(doctor);
		check_counting(doctor);
		owners_scan(&registry->owners);
		doctor->has_listed = filter_names_processes(registry->filter) &&
				     !discover_all(registry, &control);
	}
	control_stop(&control);
	registry->maps = NULL;
	maps_destroy(maps);
}
