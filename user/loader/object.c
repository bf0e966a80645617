// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "loader/object.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "host/system.h"
#include "util/util.h"

/* Calls of hooked functions that can be under way at once, with kprobes. */
#define MOST_HOOKED_CALLS 4096

static __attribute__((format(printf, 2, 0))) int print_libbpf(enum libbpf_print_level level,
							      const char *format, va_list arguments)
{
	return log_verbose && level != LIBBPF_DEBUG ? vfprintf(stderr, format, arguments) : 0;
}

void object_setup(void)
{
	libbpf_set_print(print_libbpf);
	/* On older kernels each probe of each process takes two descriptors. */
	system_allow_all_files();
}

bool object_prefers_kprobes(void)
{
	return !system_kernel_is_before(6, 7) && system_preempts();
}

static void load_twin(struct bpf_object *object, const struct bpf_program *program,
		      const char *ending)
{
	struct bpf_program *twin;
	char name[64];

	snprintf(name, sizeof(name), "%s_%s", bpf_program__name(program), ending);
	twin = bpf_object__find_program_by_name(object, name);
	if (twin)
		bpf_program__set_autoload(twin, true);
}

void object_use_kprobes(struct bpf_object *object)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, object) {
		const char *section = bpf_program__section_name(program);

		if (bpf_program__autoload(program) &&
		    (strstr(section, "fentry/") || strstr(section, "fexit/"))) {
			bpf_program__set_autoload(program, false);
			load_twin(object, program, "in");
			load_twin(object, program, "out");
		}
	}
	bpf_map__set_max_entries(bpf_object__find_map_by_name(object, "hook_calls"),
				 MOST_HOOKED_CALLS);
}

int object_load(struct bpf_object_skeleton *skeleton, const struct maps *maps)
{
	uint64_t start_ns = clock_ns();
	struct bpf_map *map;
	int err = 0;

	bpf_object__for_each_map(map, *skeleton->obj) {
		int fd = maps_find(maps, bpf_map__name(map));

		if (fd >= 0 && !err)
			err = bpf_map__reuse_fd(map, fd);
	}
	if (!err)
		err = bpf_object__load_skeleton(skeleton);
	log_debug("%s %s in %llu ms", err ? "failed to load" : "loaded", skeleton->name,
		  (clock_ns() - start_ns) / NS_PER_MS);
	return err;
}

int object_start(struct bpf_object_skeleton *skeleton, const struct maps *maps)
{
	return object_load(skeleton, maps) ?: bpf_object__attach_skeleton(skeleton);
}

int object_attach(const struct bpf_program *program, struct bpf_link **link)
{
	if (*link || !bpf_program__autoload(program))
		return 0;
	*link = bpf_program__attach(program);
	return *link ? 0 : -errno;
}

uint64_t object_misses(const struct bpf_object *object, bool (*counts)(const char *program))
{
	struct bpf_program *program;
	uint64_t misses = 0;

	bpf_object__for_each_program(program, object) {
		struct bpf_prog_info info = {};
		uint32_t size = sizeof(info);

		if (bpf_program__autoload(program) &&
		    (!counts || counts(bpf_program__name(program))) &&
		    !bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size))
			misses += info.recursion_misses;
	}
	return misses;
}
