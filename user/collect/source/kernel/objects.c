// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/source/kernel/objects.h"

#include <errno.h>

#include "abi/ulp.h"
#include "host/bpf/object.h"
#include "kernel.skel.h"
#include "kernel_nobtf.skel.h"
#include "kernel_nobtf_timed.skel.h"
#include "kernel_timed.skel.h"
#include "util/util.h"

static int open_skeleton(struct bpf_object_skeleton *skeleton, const struct maps *maps,
			 const void *(*timed_bytes)(size_t *size))
{
	if (maps_can_time(maps))
		skeleton->data = timed_bytes(&skeleton->data_sz);
	return bpf_object__open_skeleton(skeleton, object_options());
}

struct kernel_bpf *kernel_object_open(const struct maps *maps)
{
	struct kernel_bpf *object = must_alloc(sizeof(*object));
	int err = kernel_bpf__create_skeleton(object);

	err = err ?: open_skeleton(object->skeleton, maps, kernel_timed_bpf__elf_bytes);
	if (!err)
		return object;
	kernel_bpf__destroy(object);
	errno = -err;
	return NULL;
}

struct kernel_nobtf_bpf *kernel_nobtf_object_open(const struct maps *maps)
{
	struct kernel_nobtf_bpf *object = must_alloc(sizeof(*object));
	int err = kernel_nobtf_bpf__create_skeleton(object);

	err = err ?: open_skeleton(object->skeleton, maps, kernel_nobtf_timed_bpf__elf_bytes);
	if (!err)
		return object;
	kernel_nobtf_bpf__destroy(object);
	errno = -err;
	return NULL;
}
