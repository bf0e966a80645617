// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A libFuzzer target for what a process says of its DEVX objects. The input is one process's
 * commands and the contents of its umems. Whatever they are, a queue is placed only within that
 * process's own umems, by the hooks and by the search alike, and another process's objects stay.
 */
#include <stdlib.h>
#include <string.h>

#include "../reader/devx.h"
#include "collect/discovery/mlx5/devx_locate.h"

#define REQUIRE(condition) ((condition) ? (void)0 : abort())

#define OUR_FILE 0x1000
#define OTHER_FILE 0x2000
#define MM 0x3000
#define PAGE 4096
#define MAX_OBJECTS 12
#define OTHER_KEY 100

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const uint8_t *input, *input_end;
static struct devx_entry entries[MAX_OBJECTS];
static size_t count;

static uint32_t next(size_t bytes)
{
	uint32_t value = 0;

	for (; bytes && input < input_end; bytes--)
		value = value << 8 | *input++;
	return value;
}

static void require_within_a_umem(uint64_t address, uint64_t size)
{
	for (size_t i = 0; address && i < count; i++) {
		const struct devx_object *umem = &entries[i].object;

		if (umem->kind == DEVX_UMEM && umem->address &&
		    address - umem->address <= umem->length &&
		    size <= umem->length - (address - umem->address))
			return;
	}
	REQUIRE(!address);
}

static void check_places(const struct mlx5_places *all)
{
	require_within_a_umem(all->sq, (uint64_t)all->sq_wqebbs * WQEBB_SIZE);
	require_within_a_umem(all->sq_dbrec, sizeof(uint32_t));
	for (const struct cq_place *cq = all->cqs; cq < all->cqs + 2; cq++) {
		REQUIRE(!all->lacks_cqs || !cq->dbrec);
		require_within_a_umem(cq->address, (uint64_t)cq->entries * cq->entry_size);
		require_within_a_umem(cq->dbrec == NO_DBREC ? 0 : cq->dbrec, DBREC_SIZE);
	}
}

static void add_umem(struct devx_entry *entry, uint32_t flags)
{
	size_t length = (size_t)(1 + flags % 4) * PAGE - (flags & 4 ? next(1) * 8 : 0);
	uint8_t *memory = flags & 8 ? NULL : malloc(length);

	entry->object.kind = DEVX_UMEM;
	entry->object.address = (uintptr_t)memory;
	entry->object.length = length;
	if (memory) {
		memset(memory, flags & 16 ? CQE_OPCODE_INVALID << CQE_OPCODE_SHIFT : 0, length);
		for (uint32_t bytes = next(1) % 16, at = next(2); bytes; bytes--)
			memory[at++ % length] = next(1);
		devx_pin(memory, length);
	}
	devx_register(entry->key, entry->object);
}

/* Random bytes seldom have an opcode or a umem's number, so the input gives a few at a time. */
static void add_queue(struct devx_entry *entry, uint32_t flags)
{
	static const uint16_t opcodes[] = { FIRMWARE_CREATE_QP, FIRMWARE_CREATE_CQ,
					    FIRMWARE_CREATE_DCT, FIRMWARE_CREATE_SQ };
	/* The last bytes of the fields that name a umem or a CQ, or give a size or an offset. */
	static const uint16_t fields[] = { 0x10b, 0xff, 0x97, 0xb7, 0x22, 0x21, 0xbf, 0x106,
					   0x5b,  0x17, 0x1c, 0x4f, 0x56, 0x1b, 0xc4, 0x100 };
	uint8_t command[DEVX_COMMAND_SIZE] = { opcodes[flags % 4] >> 8, opcodes[flags % 4] & 0xff };

	for (uint32_t bytes = next(1) % 16; bytes; bytes--) {
		uint32_t which = next(1);

		command[which & 0x80 ? next(2) % sizeof(command) : fields[which % 16]] = next(1);
	}
	entry->object = devx_create(entry->key, entry->object, command, &entry->places);
	check_places(&entry->places);
	devx_decode(&entry->context, entry->object.kind, command);
	entry->is_queried = true;
	/* The search has to find it, as if it were older. */
	if (flags & 4) {
		entry->object.is_placed = false;
		entry->places = (struct mlx5_places){ .lacks_sq = entry->object.kind == DEVX_QP,
						      .lacks_cqs = true };
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static char others[PAGE];

	input = data;
	input_end = data + size;
	devx_clear();
	devx_register(OTHER_KEY, (struct devx_object){ OTHER_FILE, .number = 1, .mm = MM,
						       .address = (uintptr_t)others,
						       .length = sizeof(others) });
	for (count = 0; count < MAX_OBJECTS && input < input_end; count++) {
		uint32_t flags = next(1), number = next(1) % 8;

		entries[count] =
			(struct devx_entry){ count + 1, .object = { OUR_FILE, .handle = number,
								    .number = number, .mm = MM } };
		if (flags & 0x80)
			add_umem(&entries[count], flags);
		else
			add_queue(&entries[count], flags);
		if (flags & 0x40)
			devx_destroy(next(1) % MAX_OBJECTS);
	}
	devx_locate(&(struct devx_list){ entries, count }, &(struct devx_prober){ devx_ask, NULL });
	for (size_t i = 0; i < count; i++) {
		check_places(&entries[i].places);
		devx_destroy(entries[i].key);
	}
	REQUIRE(devx_named((struct devx_name){ OTHER_FILE, DEVX_UMEM, 1 }) == OTHER_KEY);
	REQUIRE(devx_entries() == 2);
	for (size_t i = 0; i < count; i++)
		if (entries[i].object.kind == DEVX_UMEM)
			free((void *)(uintptr_t)entries[i].object.address);
	return 0;
}
