// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Attaches the hooks of async.bpf.c. A hook that the kernel lacks costs only its own events. */
#include <string.h>

#include "async.skel.h"
#include "collect/events/events.h"
#include "host/bpf/object.h"
#include "host/system.h"
#include "util/text.h"
#include "util/util.h"

/* How many IDs, and threads, the connection manager's hooks can track. */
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
	const char *events;	  /* NULL: it only adds to others */
	struct bpf_link **better; /* if this has been attached, the hook is not needed */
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

#define HOOK(name, ...)                                                         \
	{                                                                       \
		.program = object->progs.name, &object->links.name, __VA_ARGS__ \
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
		HOOK(cm_event, "rdma_cm", WITH_BTF, "cm"),
		HOOK(cm_reject, "rdma_cm", WITH_BTF, "cm"),
		HOOK(nobtf_qp_event, "ib_uverbs", WITHOUT_BTF, "async"),
		HOOK(nobtf_cq_event, "ib_uverbs", WITHOUT_BTF, "async"),
		HOOK(nobtf_srq_event, "ib_uverbs", WITHOUT_BTF, "async"),
		HOOK(nobtf_wq_event, "ib_uverbs", WITHOUT_BTF, "async"),
		HOOK(port_event, "ib_core", EITHER_WAY, "port"),
		HOOK(gid_event, "ib_core", EITHER_WAY, "port"),
		HOOK(gid_added, "ib_core", EITHER_WAY, NULL),
		HOOK(gid_removed, "ib_core", EITHER_WAY, NULL),
		HOOK(removal_event, "ib_uverbs", EITHER_WAY, NULL),
		HOOK(device_removed, "ib_uverbs", EITHER_WAY, NULL),
		HOOK(devx_event, "mlx5_ib", EITHER_WAY, NULL),
		/* Each return is hooked before its entry. */
		HOOK(cm_done, "rdma_ucm", WITH_BTF, NULL),
		HOOK(nobtf_cm_done, "rdma_ucm", EITHER_WAY, "cm", &object->links.cm_done),
		HOOK(cm_begun, "rdma_ucm", EITHER_WAY, "cm"),
		HOOK(ulp_bind_done, "rdma_cm", EITHER_WAY, NULL),
		HOOK(ulp_resolve_done, "rdma_cm", EITHER_WAY, NULL),
		HOOK(ulp_bind_begun, "rdma_cm", EITHER_WAY, NULL),
		HOOK(ulp_resolve_begun, "rdma_cm", EITHER_WAY, NULL),
		HOOK(ulp_id_created, "rdma_cm", EITHER_WAY, NULL),
		HOOK(firmware, "mlx5_core", EITHER_WAY, "firmware"),
	};
	bool loaded;

	for (const struct hook *hook = hooks; hook < hooks + ARRAY_SIZE(hooks); hook++)
		bpf_program__set_autoload(
			hook->program,
			applies(hook, registry) && (extras || hook->events) &&
				(hook->need != WITH_BTF || system_module_has_btf(hook->module)));
	bpf_map__set_max_entries(object->maps.cm_ids, MAX_CM_IDS);
	bpf_map__set_max_entries(object->maps.cm_commands, MAX_CM_IDS);
	object->rodata->has_btf = registry->has_btf;
	object->rodata->has_mlx5_btf = registry->has_btf && system_module_has_btf("mlx5_ib");
	object->rodata->reports_cm_events = !bpf_program__autoload(object->progs.cm_event);
	*missing = (struct hooks_missing){};
	loaded = !object_load(object->skeleton, registry->maps);
	for (const struct hook *hook = hooks; hook < hooks + ARRAY_SIZE(hooks); hook++) {
		if (hook->better && *hook->better)
			continue;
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
