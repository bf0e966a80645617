// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "devx.h"

/* programs.c has the shared maps, and nothing here uses them. */
#define BPF_LIB_MAPS_H
#include "helpers.h"

#define MAX_PINS 64
#define read_user(to, from) bpf_probe_read_kernel(to, sizeof(*(to)), (const void *)(from))

static struct {
	uintptr_t start;
	size_t size;
} pins[MAX_PINS];
static size_t pin_count;

static __u64 pinned_address(__u64 mm, __u64 address)
{
	for (size_t i = 0; i < pin_count; i++)
		if (address - pins[i].start < pins[i].size)
			return address;
	return 0;
}

#include "mlx5/devx_objects.h"
#include "mlx5/devx_probe.h"

void devx_clear(void)
{
	entries_clear();
	pin_count = 0;
}

void devx_pin(const void *memory, size_t size)
{
	if (pin_count == MAX_PINS)
		abort();
	pins[pin_count].start = (uintptr_t)memory;
	pins[pin_count++].size = size;
}

void devx_register(uint64_t key, struct devx_object umem)
{
	umem.kind = DEVX_UMEM;
	decoding_get()->object = umem;
	object_keep(key);
}

struct devx_object devx_create(uint64_t key, struct devx_object object,
			       const uint8_t command[DEVX_COMMAND_SIZE], struct mlx5_places *all)
{
	struct decoding *decoding = decoding_get();

	*decoding = (struct decoding){ .object = object };
	memcpy(decoding->command, command, sizeof(decoding->command));
	decoding_describe_creation();
	if (decoding->object.kind != DEVX_OTHER && decoding->object.kind != DEVX_ETHERNET)
		object_keep(key);
	*all = decoding->places;
	return decoding->object;
}

void devx_destroy(uint64_t key)
{
	object_forget(key);
}

uint64_t devx_named(struct devx_name name)
{
	return object_named(name.file, name.kind, name.number);
}

size_t devx_entries(void)
{
	size_t count = 0;

	FOR_EACH_ENTRY(entry)
	count += entry->map == &objects || entry->map == &names;
	return count;
}

void devx_ask(void *unused, struct devx_probe *question)
{
	probe = *question;
	probe_process();
	*question = probe;
}
