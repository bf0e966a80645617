// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "event/hooks.h"

#include <string.h>

#include "alerts.skel.h"
#include "host/system.h"
#include "loader/object.h"
#include "util/text.h"
#include "util/util.h"

struct hook {
	struct bpf_program *program;
	struct bpf_link **link;
	const char *module;
	bool needs_types;
	const char *events; /* NULL: it only adds to others */
};

static void note_missing(struct hooks_missing *missing, const char *events)
{
	if (events && !strstr(missing->text, events))
		text_append(missing->text, sizeof(missing->text), "%s%s",
			    missing->text[0] ? ", " : "", events);
}

#define HOOK(name, ...)                                              \
	{                                                            \
		object->progs.name, &object->links.name, __VA_ARGS__ \
	}

/* Returns whether it loaded. */
static bool attach(struct alerts_bpf *object, const struct registry *registry, bool extras,
		   struct hooks_missing *missing)
{
	const struct hook hooks[] = {
		HOOK(qp_event, "ib_uverbs", true, "async"),
		HOOK(cq_event, "ib_uverbs", true, "async"),
		HOOK(srq_event, "ib_uverbs", true, "async"),
		HOOK(wq_event, "ib_uverbs", true, "async"),
		HOOK(kernel_qp_event, "ib_core", true, NULL),
		HOOK(port_event, "ib_core", true, "port"),
		HOOK(cm_event, "rdma_cm", true, "cm"),
		HOOK(cm_reject, "rdma_cm", true, "cm"),
		HOOK(qp_ending, "mlx5_ib", true, NULL),
		HOOK(process_ending, "mlx5_ib", true, NULL),
		HOOK(firmware, "mlx5_core", false, "firmware"),
	};
	bool loaded;

	for (const struct hook *hook = hooks; hook < hooks + ARRAY_SIZE(hooks); hook++) {
		bool possible = hook->needs_types ?
					registry->typed && system_module_has_types(hook->module) :
					system_has_module(hook->module);

		bpf_program__set_autoload(hook->program, possible && (extras || hook->events));
	}
	*missing = (struct hooks_missing){};
	loaded = !object_load(object->skeleton, registry->maps);
	for (const struct hook *hook = hooks; hook < hooks + ARRAY_SIZE(hooks); hook++) {
		if (loaded && bpf_program__autoload(hook->program))
			*hook->link = bpf_program__attach(hook->program);
		if (!*hook->link && system_has_module(hook->module))
			note_missing(missing, hook->events);
	}
	return loaded;
}

struct alerts_bpf *hooks_start(const struct registry *registry, struct hooks_missing *missing)
{
	struct alerts_bpf *object = must_have(alerts_bpf__open());

	if (attach(object, registry, true, missing))
		return object;
	alerts_bpf__destroy(object);
	object = must_have(alerts_bpf__open());
	attach(object, registry, false, missing);
	return object;
}

void hooks_stop(struct alerts_bpf *object)
{
	alerts_bpf__destroy(object);
}
