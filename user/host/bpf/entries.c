// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Accesses the elements of a BPF map as libbpf does, but without making the kernel skip kprobes. */
#include "host/bpf/maps.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sched.h>
#include <stdbool.h>
#include <stdlib.h>

#include "host/system.h"
#include "util/util.h"

#define ENTRIES_PER_READ 1024

/*
 * The kernel skips every kprobe on a CPU where a thread is accessing a map, even while that thread
 * is preempted. So on a kernel that preempts, the call runs under SCHED_FIFO if that is allowed.
 */
static bool hold_cpu(void)
{
	return system_preempts() && sched_getscheduler(0) == SCHED_OTHER &&
	       !sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 });
}

/* Passes the call's result on. */
static int release_cpu(bool held, int result)
{
	if (held)
		sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){ 0 });
	return result;
}

int entries_find(int fd, const void *key, void *value)
{
	bool held = hold_cpu();

	return release_cpu(held, bpf_map_lookup_elem(fd, key, value));
}

int entries_put(int fd, const void *key, const void *value, uint64_t flags)
{
	bool held = hold_cpu();

	return release_cpu(held, bpf_map_update_elem(fd, key, value, flags));
}

void entries_remove(int fd, const void *key)
{
	bool held = hold_cpu();

	release_cpu(held, bpf_map_delete_elem(fd, key));
}

static int read_batch(int fd, void *from, void *next, void *keys, void *values, uint32_t *count)
{
	bool held = hold_cpu();

	return release_cpu(held, bpf_map_lookup_batch(fd, from, next, keys, values, count, NULL));
}

int entries_each(int fd, size_t key_size, size_t value_size,
		 void (*take)(void *context, const void *key, const void *value), void *context)
{
	char *keys = must_resize(NULL, ENTRIES_PER_READ, key_size);
	char *values = must_resize(NULL, ENTRIES_PER_READ, value_size);
	uint32_t position = 0;
	int err = 0;

	for (void *from = NULL; !err; from = &position) {
		uint32_t count = ENTRIES_PER_READ;

		/* The last batch comes with -ENOENT. */
		err = read_batch(fd, from, &position, keys, values, &count);
		for (uint32_t i = 0; (!err || err == -ENOENT) && i < count; i++)
			take(context, keys + i * key_size, values + i * value_size);
	}
	free(keys);
	free(values);
	return err == -ENOENT ? 0 : err;
}
