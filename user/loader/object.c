// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "loader/object.h"

#include <bpf/bpf.h>
#include <stdio.h>

#include "host/system.h"
#include "util/util.h"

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

uint64_t object_misses(const struct bpf_object *object)
{
	struct bpf_program *program;
	uint64_t misses = 0;

	bpf_object__for_each_program(program, object) {
		struct bpf_prog_info info = {};
		uint32_t size = sizeof(info);

		if (bpf_program__autoload(program) &&
		    !bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size))
			misses += info.recursion_misses;
	}
	return misses;
}
