// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Tests each source by starting it. None is given a QP, so none touches a process. */
#include <string.h>

#include "collect/calls/calls.h"
#include "collect/doctor/doctor.h"
#include "collect/events/events.h"
#include "collect/sources.h"
#include "host/bpf/object.h"
#include "host/system.h"

#define SEE_VERBOSE "run `rdmasnoop doctor -v` for the kernel's reason"

static void check_discovery(struct doctor *doctor)
{
	const struct trace_settings settings = { .max_qps = doctor->settings->max_qps };
	const struct registry *registry = &doctor->inventory.registry;
	struct topic topic = topic_of("source", "control");
	struct hooks_missing missing = {};
	struct calls calls;

	if (registry->has_btf)
		doctor_report_add(doctor->report, topic, CHECK_OK, NULL,
				  "finds QPs, with their owners and peers%s",
				  registry->hooked_by == HOOK_KPROBES ? ", by kprobes" : "");
	else
		doctor_report_add(
			doctor->report, topic, CHECK_WARN,
			system_module_lacks_btf("ib_core") ? doctor_btf_fix() : SEE_VERBOSE,
			"%s, so it finds QPs, with their owners and peers, by kprobes and firmware queries, which is slower",
			registry->why_no_btf);
	calls_start(&calls, &doctor->inventory.registry, &settings);
	hooks_stop(hooks_start(&doctor->inventory.registry, &missing));
	topic = topic_of("source", "events");
	if (!calls.object)
		doctor_report_add(doctor->report, topic, CHECK_WARN, SEE_VERBOSE,
				  "commands and their failures are unseen");
	else if (missing.text[0])
		doctor_report_add(doctor->report, topic, CHECK_WARN, SEE_VERBOSE,
				  "sees commands and their failures, but not these events: %s",
				  missing.text);
	else
		doctor_report_add(doctor->report, topic, CHECK_OK, NULL,
				  "sees commands, their failures, and every other kind of event");
	calls_stop(&calls);
}

static void check_source(struct doctor *doctor, const struct source *source, void *self)
{
	const struct device *device;

	LIST_FOREACH(device, &doctor->inventory.registry.devices.list, link) {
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
	struct trace_settings settings = *doctor->settings;
	struct sources sources;

	settings.wants = (struct trace_wants){ .sends = true };
	sources_start(&sources, &doctor->inventory.registry, &settings);
	for (size_t i = 0; i < sources.count; i++) {
		const struct running_source *it = &sources.running[i];

		if (it->error)
			doctor_report_add(doctor->report, topic_of("source", it->source->name),
					  CHECK_FAIL, SEE_VERBOSE, "does not start: %s",
					  strerror(-it->error));
		else if (it->source->ability)
			check_source(doctor, it->source, it->self);
	}
	doctor->reads_rxe_queues = doctor->inventory.registry.maps->state->reads_rxe_queues;
	sources_stop(&sources);
}

void doctor_check_sources(struct doctor *doctor)
{
	int err;

	if (doctor->report->failed) {
		doctor_report_add(doctor->report, topic_of("source", ""), CHECK_WARN,
				  "fix what failed above, and run this again",
				  "control, events, ring, probe and kernel were not tried");
		return;
	}
	err = inventory_start_programs(&doctor->inventory, doctor->settings);
	if (err) {
		doctor_report_add(
			doctor->report, topic_of("source", "control"), CHECK_FAIL,
			object_memlock_fix(err) ?:
				"check for lockdown, a seccomp filter or a security module; " SEE_VERBOSE,
			"the BPF programs do not start: %s", strerror(-err));
	} else {
		check_discovery(doctor);
		check_counting(doctor);
	}
}
