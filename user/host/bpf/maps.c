// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "host/bpf/maps.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "abi/timing.h"
#include "host/system.h"
#include "util/util.h"

/* Most QPs carry a few sizes of one or two kinds; busier ones use what idle ones leave. */
#define CELLS_PER_QP 8
#define MIN_RING_BYTES (1U << 20)
#define RING_BYTES_PER_QP 64
/* By default, this leaves room for a burst of 3,600 successful calls while the reader waits. */
#define RING_BYTES_PER_QP_FOR_ALL_EVENTS 256
/* A QP and its CQ, each under two keys. */
#define MADE_PER_QP 4
/* With module BTF, that map is used only if the programs that need the BTF fail to load. */
#define MIN_MADE 1024
/* Threads that are creating or modifying a DEVX object at once. */
#define MAX_DEVX_CALLS 2048
/* Outstanding WRs that are timed. As with cells, busy QPs use what idle ones leave. */
#define POSTS_PER_QP 2
#define MIN_POSTS 4096

static const char *const names[MAP_COUNT] = { "state",	       "qps",	 "aliases",    "counts",
					      "trap_counters", "made",	 "made_order", "places",
					      "devx_calls",    "events", "posts",      "timed_qps",
					      "last_interval" };

struct shape {
	enum bpf_map_type type;
	uint32_t key, value, entries;
};

static uint32_t ring_size(uint32_t max_qps, bool for_all_events)
{
	uint32_t per_qp = for_all_events ? RING_BYTES_PER_QP_FOR_ALL_EVENTS : RING_BYTES_PER_QP;
	uint32_t size = MIN_RING_BYTES;

	while (size < max_qps * per_qp)
		size *= 2;
	return size;
}

/* Before Linux 6.1, allocating in a hook could deadlock, and the kernel warns of such a program. */
uint32_t maps_on_demand(enum bpf_map_type type)
{
	return type == BPF_MAP_TYPE_HASH && !system_kernel_is_before(6, 1) ? BPF_F_NO_PREALLOC : 0;
}

static void *map_array(int fd, size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	return memory == MAP_FAILED ? NULL : memory;
}

static int introduce_reader(struct maps *maps)
{
	struct stat namespace;

	maps->state = map_array(maps->fds[MAP_STATE], sizeof(*maps->state));
	maps->trap_counters = map_array(maps->fds[MAP_TRAP_COUNTERS],
					maps->trap_counter_count * sizeof(*maps->trap_counters));
	if (!maps->state || !maps->trap_counters || stat("/proc/self/ns/pid", &namespace))
		return -errno;
	maps->state->tracer_pid = getpid();
	maps->state->tracer_pidns = namespace.st_ino;
	maps->state->page_size = getpagesize();
	return 0;
}

static int make_maps(struct maps *maps, enum map_name first, const struct shape *shapes,
		     size_t count)
{
	for (size_t i = 0; i < count; i++) {
		LIBBPF_OPTS(bpf_map_create_opts, options,
			    .map_flags = shapes[i].type == BPF_MAP_TYPE_ARRAY ?
						 BPF_F_MMAPABLE :
						 maps_on_demand(shapes[i].type));
		int fd = bpf_map_create(shapes[i].type, names[first + i], shapes[i].key,
					shapes[i].value, shapes[i].entries, &options);

		if (fd < 0)
			return fd;
		maps->fds[first + i] = fd;
	}
	return 0;
}

int maps_create(struct maps **created, uint32_t max_qps, bool for_all_events)
{
	uint32_t made =
		system_module_has_btf("ib_core") ? MIN_MADE : MAX(MADE_PER_QP * max_qps, MIN_MADE);
	const struct shape shapes[MAP_POSTS] = {
		{ BPF_MAP_TYPE_ARRAY, sizeof(uint32_t), sizeof(struct shared_state), 1 },
		{ BPF_MAP_TYPE_HASH, sizeof(uint64_t), sizeof(struct qp_binding), max_qps },
		{ BPF_MAP_TYPE_HASH, sizeof(struct qp_alias), sizeof(struct qp_binding),
		  2 * max_qps },
		{ BPF_MAP_TYPE_HASH, sizeof(struct cell_key), sizeof(struct cell),
		  CELLS_PER_QP * max_qps },
		/* Index zero stands for no trap counter. */
		{ BPF_MAP_TYPE_ARRAY, sizeof(uint32_t), sizeof(struct trap_counter), max_qps + 1 },
		{ BPF_MAP_TYPE_HASH, sizeof(struct qp_alias), sizeof(struct uobject_info), made },
		{ BPF_MAP_TYPE_QUEUE, 0, sizeof(struct qp_alias), made },
		{ BPF_MAP_TYPE_HASH, sizeof(uint64_t), sizeof(struct mlx5_places), max_qps },
		{ BPF_MAP_TYPE_HASH, sizeof(uint64_t), sizeof(struct devx_call), MAX_DEVX_CALLS },
		{ BPF_MAP_TYPE_RINGBUF, 0, 0, ring_size(max_qps, for_all_events) },
	};
	struct maps *maps = must_alloc(sizeof(*maps));
	int err;

	maps->ring_bytes = shapes[MAP_EVENTS].entries;
	maps->backlog_bytes = MAX(max_qps * sizeof(struct kernel_update), maps->ring_bytes);
	maps->trap_counter_count = shapes[MAP_TRAP_COUNTERS].entries;
	for (int i = 0; i < MAP_COUNT; i++)
		maps->fds[i] = -ENOENT;
	err = make_maps(maps, 0, shapes, ARRAY_SIZE(shapes)) ?: introduce_reader(maps);
	if (err)
		maps_destroy(maps);
	else
		*created = maps;
	return err;
}

int maps_add_timing(struct maps *maps, uint32_t max_qps)
{
	const struct shape shapes[MAP_COUNT - MAP_POSTS] = {
		{ BPF_MAP_TYPE_HASH, sizeof(struct post_key), sizeof(struct post),
		  MAX(POSTS_PER_QP * max_qps, MIN_POSTS) },
		/* An ended QP stays until it has been reported. */
		{ BPF_MAP_TYPE_HASH, sizeof(struct qp_id), sizeof(struct timed_qp), 2 * max_qps },
		{ BPF_MAP_TYPE_ARRAY, sizeof(uint32_t), sizeof(struct interval_span), 1 },
	};

	return make_maps(maps, MAP_POSTS, shapes, ARRAY_SIZE(shapes));
}

bool maps_can_time(const struct maps *maps)
{
	return maps->fds[MAP_LAST_INTERVAL] >= 0;
}

void maps_destroy(struct maps *maps)
{
	if (!maps)
		return;
	if (maps->state)
		munmap((void *)maps->state, sizeof(*maps->state));
	if (maps->trap_counters)
		munmap((void *)maps->trap_counters,
		       maps->trap_counter_count * sizeof(*maps->trap_counters));
	for (int i = 0; i < MAP_COUNT; i++)
		if (maps->fds[i] >= 0)
			close(maps->fds[i]);
	free(maps);
}

int maps_find(const struct maps *maps, const char *name)
{
	for (int i = 0; i < MAP_COUNT; i++)
		if (!strcmp(name, names[i]))
			return maps->fds[i];
	return -ENOENT;
}

static int add_alias(const struct maps *maps, const struct qp_alias *alias,
		     const struct qp_binding *binding)
{
	if (!alias->scope)
		return 0;
	return entries_put(maps->fds[MAP_ALIASES], alias, binding, BPF_NOEXIST);
}

int maps_bind(const struct maps *maps, const struct qp_binding *binding)
{
	struct qp_binding older = *binding;
	int err;

	older.sq_position = SQ_OLDER;
	err = entries_put(maps->fds[MAP_QPS], &binding->id.address, &older, BPF_NOEXIST);
	if (!err)
		err = add_alias(maps, &binding->by_handle, binding);
	if (!err)
		err = add_alias(maps, &binding->by_number, binding);
	if (err)
		maps_unbind(maps, binding);
	return err;
}

static void remove_entry(int fd, const void *key, const struct qp_id *id)
{
	struct qp_binding found;

	if (!entries_find(fd, key, &found) && !memcmp(&found.id, id, sizeof(*id)))
		entries_remove(fd, key);
}

void maps_unbind(const struct maps *maps, const struct qp_binding *binding)
{
	remove_entry(maps->fds[MAP_ALIASES], &binding->by_handle, &binding->id);
	remove_entry(maps->fds[MAP_ALIASES], &binding->by_number, &binding->id);
	remove_entry(maps->fds[MAP_QPS], &binding->id.address, &binding->id);
}
