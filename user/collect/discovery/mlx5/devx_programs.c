// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/discovery/mlx5/devx_programs.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "abi/pages.h"
#include "devx.skel.h"
#include "devx_probe.skel.h"
#include "host/bpf/layout.h"
#include "util/util.h"

/* Most QPs have a umem of their own, and share their CQs. */
#define OBJECTS_PER_QP 2
#define MIN_OBJECTS 1024
/* Of the kernel's dev_t. */
#define MINOR_BITS 20

struct devx_programs {
	const struct maps *maps;
	struct devx_bpf *object;
	struct bpf_link *destroys[3];
	struct devx_probe_bpf *probe;
	bool probe_has_failed;
	struct devx_prober prober;
};

/* An object's end is hooked before its creation, so that none is left behind. */
static int attach(struct devx_programs *programs)
{
	static const char *const destroying[][2] = { { "devx_obj_cleanup" },
						     { "devx_umem_cleanup" },
						     { "uverbs_free_cq" } };
	struct devx_bpf *object = programs->object;
	int err = ATTACH(list_holders) ?: ATTACH(thread_exit);

	for (size_t i = 0; i < ARRAY_SIZE(destroying) && !err; i++)
		err = hook_kprobe(object->progs.destroy, &programs->destroys[i], false,
				  destroying[i]);
	return err			     ?:
		       ATTACH(destroy_done)  ?:
		       ATTACH(modify_done)   ?:
		       ATTACH(commit_object) ?:
					       ATTACH(command);
}

int devx_programs_start(struct devx_programs **started, const struct maps *maps, uint32_t max_qps)
{
	struct devx_programs *programs = must_alloc(sizeof(*programs));
	struct devx_bpf *object = devx_bpf__open_opts(object_options());
	int err = object ? 0 : -errno;
	/* A hash's buckets are rounded up to a power of two, so a sum could double them. */
	uint32_t size = MAX(OBJECTS_PER_QP * max_qps, MIN_OBJECTS);

	*programs = (struct devx_programs){ .maps = maps, .object = object };
	if (object) {
		bpf_map__set_max_entries(object->maps.objects, size);
		bpf_map__set_max_entries(object->maps.names, size);
		err = object_load(object->skeleton, maps) ?: attach(programs);
	}
	if (err)
		devx_programs_stop(programs);
	else
		*started = programs;
	return err;
}

void devx_programs_stop(struct devx_programs *programs)
{
	if (!programs)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(programs->destroys); i++)
		bpf_link__destroy(programs->destroys[i]);
	devx_probe_bpf__destroy(programs->probe);
	devx_bpf__destroy(programs->object);
	free(programs);
}

static bool is_vital(const char *program)
{
	return strcmp(program, "thread_exit") != 0;
}

uint64_t devx_programs_skips(const struct devx_programs *programs)
{
	if (!programs)
		return 0;
	return object_misses(programs->object->skeleton, is_vital) +
	       object_link_misses(programs->destroys[0]);
}

int devx_each_holder(const struct devx_programs *programs, const struct devices *devices,
		     void (*take)(void *context, const struct devx_holder *holder), void *context)
{
	uint32_t *majors = programs->object->bss->majors;
	const struct device *device;
	struct devx_holder holder;
	int fd, err = 0;
	FILE *file;

	LIST_FOREACH(device, &devices->list, link) {
		uint32_t major = device->node >> MINOR_BITS;

		if (major)
			majors[majors[0] && majors[0] != major] = major;
	}
	fd = bpf_iter_create(bpf_link__fd(programs->object->links.list_holders));
	file = fd < 0 ? NULL : fdopen(fd, "r");
	if (!file) {
		err = -errno;
		if (fd >= 0)
			close(fd);
		return err;
	}
	/* A read fails with EAGAIN after a million files that gave no output. */
	while (!feof(file) && !err) {
		if (fread(&holder, sizeof(holder), 1, file))
			take(context, &holder);
		else if (!feof(file) && errno != EAGAIN)
			err = -errno;
	}
	fclose(file);
	return err;
}

int devx_borrow_program(const struct devx_programs *programs)
{
	return bpf_program__fd(programs->object->progs.borrow);
}

static void ask(void *context, struct devx_probe *probe)
{
	struct devx_probe_bpf *object = context;
	LIBBPF_OPTS(bpf_test_run_opts, options);

	object->bss->probe = *probe;
	bpf_prog_test_run_opts(bpf_program__fd(object->progs.answer), &options);
	*probe = object->bss->probe;
}

/* Without the direct map no page seems pinned, and the objects are still listed. */
static int load_probe(struct devx_programs *programs)
{
	struct devx_probe_bpf *object = devx_probe_bpf__open_opts(object_options());
	int err = object ? object_load(object->skeleton, programs->maps) : -errno;

	if (err) {
		devx_probe_bpf__destroy(object);
		return err;
	}
	if (layout_find(bpf_program__fd(object->progs.try_layout), &object->bss->layout,
			&object->bss->trial))
		object->bss->layout = (struct memory_layout){};
	programs->probe = object;
	programs->prober = (struct devx_prober){ ask, object };
	return 0;
}

const struct devx_prober *devx_get_prober(struct devx_programs *programs)
{
	if (!programs->probe && !programs->probe_has_failed)
		programs->probe_has_failed = load_probe(programs);
	return programs->probe ? &programs->prober : NULL;
}

int devx_object_find(const struct devx_programs *programs, uint64_t key, struct devx_object *object)
{
	return entries_find(bpf_map__fd(programs->object->maps.objects), &key, object);
}

int devx_object_add(const struct devx_programs *programs, uint64_t key,
		    const struct devx_object *object)
{
	struct devx_name name = devx_name_of(object);
	int err;

	devx_object_remove(programs, key);
	err = entries_put(bpf_map__fd(programs->object->maps.objects), &key, object, BPF_ANY) ?:
		      entries_put(bpf_map__fd(programs->object->maps.names), &name, &key, BPF_ANY);
	if (err)
		devx_object_remove(programs, key);
	return err;
}

int devx_object_replace(const struct devx_programs *programs, uint64_t key,
			const struct devx_object *object)
{
	return entries_put(bpf_map__fd(programs->object->maps.objects), &key, object, BPF_EXIST);
}

void devx_object_remove(const struct devx_programs *programs, uint64_t key)
{
	int names = bpf_map__fd(programs->object->maps.names);
	struct devx_object object;
	struct devx_name name;
	uint64_t named;

	if (devx_object_find(programs, key, &object))
		return;
	name = devx_name_of(&object);
	if (!entries_find(names, &name, &named) && named == key)
		entries_remove(names, &name);
	entries_remove(bpf_map__fd(programs->object->maps.objects), &key);
}
