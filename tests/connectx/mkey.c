// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Memory keys: their checks, their translation, and the UMR WQEs that change them.
 * Not modelled: ODP, memory windows, signatures, and keys that DEVX makes on a umem.
 */
#include <inttypes.h>

#include "buffer.h"
#include "dma.h"
#include "mkey.h"

#define MAX_INDIRECTION 4
/* A key is an index and then a byte that its owner chooses. */
#define KEY_INDEX(key) ((key) >> 8)
#define KEY_VARIANT(key) ((key)&0xff)
#define OCTWORD 16UL

struct mkey {
	u8 context[SIZE(mkc)];
	u8 *entries; /* MTT, KLM or KSM entries, as the guest wrote them */
	size_t size;
};

/* A KLM or KSM entry, and also a UMR's pointer to its entries. */
struct klm {
	u32 length, key;
	u64 address;
} __attribute__((packed));

struct umr {
	u8 flags, reserved0[3];
	u16 octwords, offset_low;
	u64 mask;
	u32 offset_high;
	u8 reserved1[28];
	u8 context[SIZE(mkc)];
	u8 entries[];
} __attribute__((packed));

enum {
	UMR_HAS_OFFSET = 0x10,
	UMR_INLINE = 0x80
};

static struct table mkeys = { .first = 0x10, .limit = OBJECTS };

static bool allows(const u8 *mkc, enum access access)
{
	switch (access) {
	case LOCAL_WRITE:
		return GET(mkc, mkc, lw);
	case REMOTE_READ:
		return GET(mkc, mkc, rr);
	case REMOTE_WRITE:
		return GET(mkc, mkc, rw);
	case REMOTE_ATOMIC:
		return GET(mkc, mkc, a);
	default:
		return true;
	}
}

static bool covers(const u8 *mkc, const struct mkey_range *range)
{
	u64 size = GET(mkc, mkc, len), offset = range->address - GET(mkc, mkc, start_addr);

	if (GET(mkc, mkc, free) || GET(mkc, mkc, mkey_7_0) != KEY_VARIANT(range->key) ||
	    GET(mkc, mkc, pd) != range->pd || !allows(mkc, range->access))
		return false;
	return GET(mkc, mkc, length64) || (offset <= size && range->length <= size - offset);
}

/* Moves the range to the key that an indirect key has for its first byte. */
static bool descend(const struct mkey *mkey, struct mkey_range *range)
{
	const struct klm *klms = (const struct klm *)mkey->entries;
	u64 offset = range->address - GET(mkc, mkey->context, start_addr);
	u64 unit = BIT_ULL(GET(mkc, mkey->context, log_page_size));
	size_t count = mkey->size / sizeof(*klms), i = 0;

	if (GET(mkc, mkey->context, access_mode_1_0) == MLX5_MKC_ACCESS_MODE_KSM) {
		i = offset / unit;
		offset %= unit;
	} else {
		for (; i < count; i++, offset -= unit) {
			unit = be32toh(klms[i].length);
			if (offset < unit)
				break;
		}
	}
	if (i >= count)
		return false;
	range->key = be32toh(klms[i].key);
	range->address = be64toh(klms[i].address) + offset;
	range->length = MIN(range->length, unit - offset);
	/* Only the outermost key's rights count. */
	range->access = LOCAL_READ;
	return true;
}

static bool through_mtt(const struct mkey *mkey, u64 *address)
{
	u64 unit = BIT_ULL(GET(mkc, mkey->context, log_page_size));
	u64 start = GET(mkc, mkey->context, start_addr), offset = *address - start + start % unit;

	if (offset / unit >= mkey->size / sizeof(u64))
		return false;
	*address = PAGE_ADDRESS(get64(mkey->entries + offset / unit * sizeof(u64))) + offset % unit;
	return true;
}

/* Finds the range's first byte, and how many bytes are contiguous with it. */
static u8 *translate(struct mkey_range range, u64 *contiguous)
{
	for (int depth = 0; depth <= MAX_INDIRECTION; depth++) {
		const struct mkey *mkey = table_find(&mkeys, KEY_INDEX(range.key));
		u32 mode;

		if (!mkey || !covers(mkey->context, &range))
			break;
		mode = GET(mkc, mkey->context, access_mode_1_0);
		if (mode == MLX5_MKC_ACCESS_MODE_MTT && !through_mtt(mkey, &range.address))
			break;
		if (mode == MLX5_MKC_ACCESS_MODE_MTT || mode == MLX5_MKC_ACCESS_MODE_PA) {
			*contiguous = MIN(range.length, PAGE_BYTES - range.address % PAGE_BYTES);
			return dma(range.address);
		}
		if (!descend(mkey, &range))
			break;
	}
	note("key %#x refuses access %d to %" PRIu64 " bytes at %#" PRIx64, range.key, range.access,
	     range.length, range.address);
	return NULL;
}

bool mkey_read(struct mkey_range range, u8 *data)
{
	for (u64 part; range.length; range.address += part, range.length -= part, data += part) {
		const u8 *memory = translate(range, &part);

		if (!memory)
			return false;
		memcpy(data, memory, part);
	}
	return true;
}

bool mkey_write(struct mkey_range range, const u8 *data)
{
	for (u64 part; range.length; range.address += part, range.length -= part, data += part) {
		u8 *memory = translate(range, &part);

		if (!memory)
			return false;
		memcpy(memory, data, part);
	}
	return true;
}

static void set_entries(struct mkey *mkey, size_t offset, const u8 *entries, size_t size)
{
	if (!size)
		return;
	if (offset + size > mkey->size) {
		mkey->entries = resize(mkey->entries, offset + size);
		memset(mkey->entries + mkey->size, 0, offset + size - mkey->size);
		mkey->size = offset + size;
	}
	memcpy(mkey->entries + offset, entries, size);
}

static void modify_context(struct mkey *mkey, const struct umr *umr)
{
	/* Which bit of a UMR's mask selects which field. */
	static const struct {
		u32 bit;
		size_t at, width;
	} fields[] = {
		{ 0, FIELD(mkc, len) },	       { 1, FIELD(mkc, log_page_size) },
		{ 6, FIELD(mkc, start_addr) }, { 7, FIELD(mkc, pd) },
		{ 13, FIELD(mkc, mkey_7_0) },  { 18, FIELD(mkc, lw) },
		{ 19, FIELD(mkc, rr) },	       { 20, FIELD(mkc, rw) },
		{ 21, FIELD(mkc, a) },	       { 29, FIELD(mkc, free) },
	};

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		if (be64toh(umr->mask) & BIT_ULL(fields[i].bit))
			bits_set(mkey->context, fields[i].at, fields[i].width,
				 bits_get(umr->context, fields[i].at, fields[i].width));
}

/* Linux 5.10 puts its UMR QP in another PD than the list's key, so any PD is accepted. */
static bool load_entries(struct mkey *mkey, size_t offset, const struct klm *list, size_t size)
{
	struct mkey_range range = { be32toh(list->key), 0, LOCAL_READ, be64toh(list->address),
				    size };
	const struct mkey *source = table_find(&mkeys, KEY_INDEX(range.key));
	u8 *entries;
	bool loaded;

	if (!source)
		return false;
	range.pd = GET(mkc, source->context, pd);
	entries = zalloc(size);
	loaded = mkey_read(range, entries);
	if (loaded)
		set_entries(mkey, offset, entries, size);
	free(entries);
	return loaded;
}

bool mkey_modify(u32 key, const u8 *segments, size_t size)
{
	struct mkey *mkey = table_find(&mkeys, KEY_INDEX(key));
	const struct umr *umr = (const struct umr *)segments;
	size_t length, offset = 0;

	if (!mkey || size < sizeof(*umr))
		return false;
	modify_context(mkey, umr);
	length = be16toh(umr->octwords) * OCTWORD;
	if (umr->flags & UMR_HAS_OFFSET)
		offset =
			(be16toh(umr->offset_low) | (u64)be32toh(umr->offset_high) << 16) * OCTWORD;
	if (!length || size == sizeof(*umr))
		return true;
	if (!(umr->flags & UMR_INLINE))
		return load_entries(mkey, offset, (const struct klm *)umr->entries, length);
	set_entries(mkey, offset, umr->entries, MIN(length, size - sizeof(*umr)));
	return true;
}

void mkey_invalidate(u32 key)
{
	struct mkey *mkey = table_find(&mkeys, KEY_INDEX(key));

	if (mkey)
		SET(mkc, mkey->context, free, 1);
}

enum status mkey_create(struct command *command)
{
	const u8 *list = AT(create_mkey_in, command->in, klm_pas_mtt);
	struct mkey *mkey = zalloc(sizeof(*mkey));
	u32 number = table_add(&mkeys, mkey);

	if (number) {
		memcpy(mkey->context, AT(create_mkey_in, command->in, memory_key_mkey_entry),
		       SIZE(mkc));
		set_entries(mkey, 0, list, command_rest(command, list));
	} else {
		free(mkey);
	}
	return command_created(command, number);
}

enum status mkey_destroy(struct command *command)
{
	struct mkey *mkey = table_remove(&mkeys, command->object);

	if (!mkey)
		return STATUS_BAD_RESOURCE;
	free(mkey->entries);
	free(mkey);
	return STATUS_OK;
}
