// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Queues' memory, and DEVX umems. A umem can be destroyed under a queue, which a card refuses. */
#include "buffer.h"
#include "dma.h"

#define RECORD_BYTES 8
#define LOG_OFFSET_UNITS 6

static struct table umems = { .first = 1, .limit = OBJECTS };
static enum hiding hiding;

struct buffer buffer_from_list(const struct command *command, const u8 *list, u32 log_size,
			       u32 offset)
{
	struct buffer buffer = { .count = command_rest(command, list) / sizeof(u64),
				 .shift = PAGE_SHIFT + log_size };

	buffer.offset = (u64)offset << (buffer.shift - LOG_OFFSET_UNITS);
	buffer.pages = zalloc(buffer.count * sizeof(u64));
	for (size_t i = 0; i < buffer.count; i++)
		buffer.pages[i] = PAGE_ADDRESS(get64(list + i * sizeof(u64)));
	return buffer;
}

struct buffer buffer_from_umem(u32 umem, u64 offset)
{
	const struct buffer *whole = table_find(&umems, umem);
	struct buffer buffer = {};

	if (!whole)
		return buffer;
	buffer = *whole;
	buffer.pages = zalloc(whole->count * sizeof(u64));
	memcpy(buffer.pages, whole->pages, whole->count * sizeof(u64));
	buffer.offset += offset;
	return buffer;
}

struct buffer buffer_from_wq(const struct command *command, const u8 *wq)
{
	if (GET(wq, wq, wq_umem_valid))
		return buffer_from_umem(GET(wq, wq, wq_umem_id), GET(wq, wq, wq_umem_offset));
	return buffer_from_list(command, AT(wq, wq, pas), GET(wq, wq, log_wq_pg_sz),
				GET(wq, wq, page_offset));
}

void buffer_free(struct buffer *buffer)
{
	free(buffer->pages);
	*buffer = (struct buffer){};
}

static u64 dma_address(const struct buffer *buffer, u64 offset)
{
	const u64 nowhere = -(u64)PAGE_BYTES;

	offset += buffer->offset;
	if (offset >> buffer->shift >= buffer->count)
		return nowhere;
	return buffer->pages[offset >> buffer->shift] + (offset & (BIT_ULL(buffer->shift) - 1));
}

u8 *buffer_at(const struct buffer *buffer, u64 offset)
{
	return dma(dma_address(buffer, offset));
}

u32 *doorbell_record(bool in_umem, u32 umem, u64 address)
{
	const struct buffer *buffer = table_find(&umems, umem);
	u8 *record;

	if (in_umem ? !buffer : !address)
		return NULL;
	record = in_umem ? buffer_at(buffer, address) : dma(address);
	return (uintptr_t)record % RECORD_BYTES ? NULL : (u32 *)record;
}

u32 *doorbell_record_of_wq(const u8 *wq)
{
	return doorbell_record(GET(wq, wq, dbr_umem_valid), GET(wq, wq, dbr_umem_id),
			       GET(wq, wq, dbr_addr));
}

void doorbell_hide(enum hiding level)
{
	hiding = level;
}

struct record_place doorbell_reveal(bool in_umem, u32 umem, u64 address)
{
	const struct buffer *buffer = in_umem ? table_find(&umems, umem) : NULL;

	return (struct record_place){
		.umem = hiding >= HIDE_UMEM ? 0 : umem,
		.address = hiding >= HIDE_OFFSET && buffer ? dma_address(buffer, address) : address,
	};
}

enum status umem_create(struct command *command)
{
	const u8 *umem = AT(create_umem_in, command->in, umem);
	struct buffer *buffer = zalloc(sizeof(*buffer));
	u32 number = table_add(&umems, buffer);

	if (number) {
		*buffer = buffer_from_list(command, AT(umem, umem, mtt),
					   GET(umem, umem, log_page_size), 0);
		buffer->offset = GET(umem, umem, page_offset);
	} else {
		free(buffer);
	}
	return command_created(command, number);
}

enum status umem_destroy(struct command *command)
{
	struct buffer *buffer = table_remove(&umems, command->object);

	if (!buffer)
		return STATUS_BAD_RESOURCE;
	buffer_free(buffer);
	free(buffer);
	return STATUS_OK;
}
