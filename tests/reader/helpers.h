/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Stands in for libbpf's helpers and for bpf/lib/compat.h, so that BPF code runs on the host. */
#ifndef READER_HELPERS_H
#define READER_HELPERS_H

#include <errno.h>
#include <linux/bpf.h>
#include <stdlib.h>
#include <string.h>

#include "programs.h"

#define __BPF_HELPERS__
#define BPF_LIB_COMPAT_H

#define SEC(name)
#define __uint(name, value) int(*name)[value]
#define __type(name, value) typeof(value) *name
#define __verified_alone static
#define FIELD_AT(base, type, field) ((base) + offsetof(struct type, field))
#define barrier_var(variable) (void)(variable)

#define BUCKETS 256
#define MAX_SLOTS 64

/* Of any map. Each value is allocated to size, so that the sanitizer sees any step outside. */
struct entry {
	struct entry *next;
	const void *map;
	void *value;
	uint64_t key[3];
};

static struct entry *buckets[BUCKETS];
static __u32 queued[MAX_SLOTS], queued_first, queued_end;

#define FOR_EACH_ENTRY(entry)                               \
	for (size_t bucket = 0; bucket < BUCKETS; bucket++) \
		for (struct entry * (entry) = buckets[bucket]; (entry); (entry) = (entry)->next)

static struct entry **entry_link(const void *map, const void *key, size_t size)
{
	uint64_t words[3] = {};
	struct entry **link;

	if (host.on_map)
		host.on_map();
	memcpy(words, key, size);
	link = &buckets[((uintptr_t)map / 8 + words[0] % 251 + words[1] % 241 + words[2] % 239) %
			BUCKETS];
	while (*link && ((*link)->map != map || memcmp((*link)->key, words, sizeof(words)) != 0))
		link = &(*link)->next;
	return link;
}

static void *entry_find(const void *map, const void *key, size_t key_size, size_t value_size,
			bool create)
{
	struct entry **link = entry_link(map, key, key_size);

	if (!*link && create) {
		*link = calloc(1, sizeof(**link));
		if (!*link)
			abort();
		(*link)->map = map;
		(*link)->value = calloc(1, value_size);
		memcpy((*link)->key, key, key_size);
	}
	return *link ? (*link)->value : NULL;
}

static void entry_unlink(struct entry **link)
{
	struct entry *entry = *link;

	if (!entry)
		return;
	*link = entry->next;
	free(entry->value);
	free(entry);
}

static void entries_clear(void)
{
	for (size_t i = 0; i < BUCKETS; i++)
		while (buckets[i])
			entry_unlink(&buckets[i]);
	queued_first = queued_end = 0;
}

static long entry_put(const void *map, const void *key, size_t key_size, const void *value,
		      size_t value_size, int flags)
{
	if (flags == BPF_NOEXIST && *entry_link(map, key, key_size))
		return -EEXIST;
	memcpy(entry_find(map, key, key_size, value_size, true), value, value_size);
	return 0;
}

#define MAP_TYPE(map) (sizeof(*(map)->type) / sizeof(**(map)->type))
#define IS_ARRAY(map) \
	(MAP_TYPE(map) == BPF_MAP_TYPE_ARRAY || MAP_TYPE(map) == BPF_MAP_TYPE_PERCPU_ARRAY)

/* The keys are compound literals, whose commas would part a macro's arguments. */
#define bpf_map_lookup_elem(map, ...)                                            \
	entry_find(map, __VA_ARGS__, sizeof(*(map)->key), sizeof(*(map)->value), \
		   IS_ARRAY(map) && *(const __u32 *)(__VA_ARGS__) < MAX_SLOTS)
#define bpf_map_delete_elem(map, ...) \
	entry_unlink(entry_link(map, __VA_ARGS__, sizeof(*(map)->key)))
#define bpf_map_update_elem(map, ...) \
	map_update(map, sizeof(*(map)->key), sizeof(*(map)->value), __VA_ARGS__)

static long map_update(const void *map, size_t key_size, size_t value_size, const void *key,
		       const void *value, int flags)
{
	return entry_put(map, key, key_size, value, value_size, flags);
}

/* There is one such map. */
static long bpf_map_push_elem(const void *map, const __u32 *value, int flags)
{
	queued[queued_end++ % MAX_SLOTS] = *value;
	return 0;
}

static long bpf_map_pop_elem(const void *map, __u32 *value)
{
	if (queued_first == queued_end)
		return -ENOENT;
	*value = queued[queued_first++ % MAX_SLOTS];
	return 0;
}

static __u64 bpf_ktime_get_ns(void)
{
	return host.now_ns;
}

/* The kernel copies a word at a time, from the lowest address up. */
static long bpf_probe_read_kernel(void *to, size_t size, const void *from)
{
	if ((uintptr_t)from < 4096) {
		memset(to, 0, size);
		return -EFAULT;
	}
	for (size_t at = 0; at < size; at += sizeof(__u64)) {
		if (host.on_read)
			host.on_read();
		memcpy((char *)to + at, (const char *)from + at,
		       size - at < sizeof(__u64) ? size - at : sizeof(__u64));
	}
	return 0;
}

#include "lib/maps.h"

#endif
