// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Attaches the hooks of async.bpf.c. A hook that the kernel lacks costs only its own events. */
#include <string.h>

#include "async.skel.h"
#include "collect/events/events.h"
#include "host/bpf/object.h"
#include "host/system.h"
#include "util/text.h"
#include "util/util.h"

/* How many IDs, and threads, the connection manager's hooks can track without BTF. */
#define MAX_CM_IDS 16384

enum need {
	WITH_BTF,
	WITHOUT_BTF,
	EITHER_WAY,
};

struct hook {
	struct bpf_program *program;
	struct bpf_link **link;
	const char *module;
	enum need need;
	const char *events; /* NULL: it only adds to others */
};

static void note_missing(struct hooks_missing *missing, const char *events)
{
	if (events && !strstr(missing->text, events))
		text_append(missing->text, sizeof(missing->text), "%s%s",
			    missing->text[0] ? ", " : "", events);
}

static bool applies(const struct hook *hook, const struct registry *registry)
{
	return hook->need != (registry->has_btf ? WITHOUT_BTF : WITH_BTF) &&
	       system_has_module(hook->module);
}

#define HOOK(name, ...)                                              \
	{                                                            \
		object->progs.name, &object->links.name, __VA_ARGS__ \
	}

/* Returns whether it loaded. */
static bool attach(struct async_bpf *object, const struct registry *registry, bool extras,
		   struct hooks_missing *missing)
{
	const struct hook hooks[] = {
		HOOK(qp_event, "ib_uverbs", WITH_BTF, "async"),
		HOOK(cq_event, "ib_uverbs", WITH_BTF, "async"),
		HOOK(srq_event, "ib_uverbs", WITH_BTF, "async"),
		HOOK(wq_event, "ib_uverbs", WITH_BTF, "async"),
		HOOK(kernel_qp_event, "ib_core", WITH_BTF, NULL),
		HOOK(port_event, "ib_core", WITH_BTF, "port"),
		HOOK(cm_event, "rdma_cm", WITH_BTF, "cm"),
		HOOK(cm_reject, "rdma_cm", WITH_BTF, "cm"),
		HOOK(nobtf_qp_event, "ib_uverbs", WITHOUT_BTF, "async"),
		HOOK(nobtf_cq_event, "ib_uverbs", WITHOUT_BTF, "async"),
		HOOK(nobtf_srq_event, "ib_uverbs", WITHOUT_BTF, "async"),
		HOOK(nobtf_wq_event, "ib_uverbs", WITHOUT_BTF, "async"),
		HOOK(nobtf_port_event, "ib_core", WITHOUT_BTF, "port"),
		HOOK(nobtf_cm_done, "rdma_ucm", WITHOUT_BTF, "cm"),
		HOOK(nobtf_cm_begun, "rdma_ucm", WITHOUT_BTF, "cm"),
		HOOK(firmware, "mlx5_core", EITHER_WAY, "firmware"),
	};
	bool loaded;

	for (const struct hook *hook = hooks; hook < hooks + ARRAY_SIZE(hooks); hook++)
		bpf_program__set_autoload(
			hook->program,
			applies(hook, registry) && (extras || hook->events) &&
				(hook->need != WITH_BTF || system_module_has_btf(hook->module)));
	if (!registry->has_btf) {
		bpf_map__set_max_entries(object->maps.cm_routes, MAX_CM_IDS);
		bpf_map__set_max_entries(object->maps.cm_commands, MAX_CM_IDS);
	}
	*missing = (struct hooks_missing){};
	loaded = !object_load(object->skeleton, registry->maps);
	for (const struct hook *hook = hooks; hook < hooks + ARRAY_SIZE(hooks); hook++) {
		if (loaded && bpf_program__autoload(hook->program))
			*hook->link = bpf_program__attach(hook->program);
		if (!*hook->link && applies(hook, registry))
			note_missing(missing, hook->events);
	}
	return loaded;
}

struct async_bpf *hooks_start(const struct registry *registry, struct hooks_missing *missing)
{
	struct async_bpf *object = must_have(async_bpf__open_opts(object_options()));

	if (attach(object, registry, true, missing))
		return object;
	async_bpf__destroy(object);
	object = must_have(async_bpf__open_opts(object_options()));
	attach(object, registry, false, missing);
	return object;
}

void hooks_stop(struct async_bpf *object)
{
	async_bpf__destroy(object);
}
