// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "host/bpf/raw_btf.h"

#include <stdlib.h>
#include <string.h>

#include "util/util.h"

/* The kernel's own limit on a name. */
#define MAX_NAME_SIZE 512
/* While the index is made, so many types are in memory at a time. */
#define TYPES_AT_ONCE 4096

struct raw_btf_entry {
	uint32_t offset;
	uint32_t next : 24; /* the next id in its chain */
	uint32_t tag : 8;   /* more of its name's hash, which spares reading most of a chain */
};

/* Zero for a kind that is newer than this program. */
static size_t size_of(const struct btf_type *type)
{
	switch (btf_kind(type)) {
	case BTF_KIND_PTR:
	case BTF_KIND_FWD ... BTF_KIND_FUNC:
	case BTF_KIND_FLOAT:
	case BTF_KIND_TYPE_TAG:
		return sizeof(*type);
	case BTF_KIND_INT:
	case BTF_KIND_VAR:
	case BTF_KIND_DECL_TAG:
		return sizeof(*type) + sizeof(uint32_t);
	case BTF_KIND_ARRAY:
		return sizeof(*type) + sizeof(struct btf_array);
	case BTF_KIND_STRUCT:
	case BTF_KIND_UNION:
		return sizeof(*type) + btf_vlen(type) * sizeof(struct btf_member);
	case BTF_KIND_ENUM:
		return sizeof(*type) + btf_vlen(type) * sizeof(struct btf_enum);
	case BTF_KIND_ENUM64:
		return sizeof(*type) + btf_vlen(type) * sizeof(struct btf_enum64);
	case BTF_KIND_FUNC_PROTO:
		return sizeof(*type) + btf_vlen(type) * sizeof(struct btf_param);
	case BTF_KIND_DATASEC:
		return sizeof(*type) + btf_vlen(type) * sizeof(struct btf_var_secinfo);
	default:
		return 0;
	}
}

static const struct btf_type *type_of(const struct raw_btf *btf, uint32_t id)
{
	const struct btf_type *type;
	size_t at;

	if (btf->base && id < btf->first_id)
		btf = btf->base;
	at = btf->types_at + btf->entries[id - btf->first_id].offset;
	type = paged_at(btf->file, at, sizeof(*type));
	paged_read(btf->file, at, size_of(type));
	return type;
}

static const char *string_of(const struct raw_btf *btf, uint32_t offset)
{
	if (btf->base && offset < btf->first_string)
		btf = btf->base;
	return paged_at(btf->file, btf->strings_at + (offset - btf->first_string), MAX_NAME_SIZE);
}

static uint32_t hash_of(const char *name, size_t length)
{
	uint32_t hash = 0;

	for (; length && *name; length--)
		hash = hash * 31 + (unsigned char)*name++;
	return hash;
}

static uint8_t tag_of(uint32_t hash)
{
	return hash / RAW_BTF_CHAINS;
}

/* The kinds from which a CO-RE relocation can start. */
static bool is_root(const struct btf_type *type)
{
	return btf_is_composite(type) || btf_is_any_enum(type) || btf_is_typedef(type);
}

/* Returns false if there is a kind that it does not know. */
static bool make_index(struct raw_btf *btf, size_t types_size)
{
	for (size_t offset = 0; offset + sizeof(struct btf_type) <= types_size;) {
		const struct btf_type *type =
			paged_at(btf->file, btf->types_at + offset, sizeof(*type));
		struct raw_btf_entry *entry = &btf->entries[btf->count];

		*entry = (struct raw_btf_entry){ .offset = offset };
		if (!size_of(type))
			return false;
		offset += size_of(type);
		if (type->name_off && (is_root(type) || btf_is_func(type))) {
			uint32_t hash = hash_of(string_of(btf, type->name_off), SIZE_MAX);
			uint32_t *chain = &btf->chains[hash % RAW_BTF_CHAINS];

			entry->tag = tag_of(hash);
			entry->next = *chain;
			*chain = btf->first_id + btf->count;
		}
		if (++btf->count % TYPES_AT_ONCE == 0)
			paged_drop(btf->file, btf->types_at, offset);
	}
	return true;
}

struct raw_btf *raw_btf_open(struct paged *file, const struct raw_btf *base)
{
	const struct btf_header *header = paged_at(file, 0, sizeof(*header));
	struct raw_btf *btf;

	if (file->size < sizeof(*header) || header->magic != BTF_MAGIC ||
	    (size_t)header->hdr_len + header->type_off + header->type_len > file->size ||
	    (size_t)header->hdr_len + header->str_off + header->str_len > file->size)
		return NULL;
	btf = must_alloc(sizeof(*btf));
	btf->base = base;
	btf->file = file;
	btf->types_at = header->hdr_len + header->type_off;
	btf->strings_at = header->hdr_len + header->str_off;
	btf->first_id = base ? base->first_id + base->count : 1;
	btf->first_string = base ? base->strings_size : 0;
	btf->strings_size = header->str_len;
	btf->entries = must_resize(NULL, header->type_len / sizeof(struct btf_type) + 1,
				   sizeof(*btf->entries));
	if (!make_index(btf, header->type_len)) {
		raw_btf_free(btf);
		return NULL;
	}
	paged_drop(file, 0, file->size);
	return btf;
}

void raw_btf_free(struct raw_btf *btf)
{
	if (btf)
		free(btf->entries);
	free(btf);
}

/* The next id of that name after `id`, which starts as zero. Zero if there is none. */
static uint32_t find_next(const struct raw_btf *btf, uint32_t id, const char *name, size_t length)
{
	uint32_t hash = hash_of(name, length);

	id = id ? btf->entries[id - btf->first_id].next : btf->chains[hash % RAW_BTF_CHAINS];
	for (; id; id = btf->entries[id - btf->first_id].next) {
		const char *its;

		if (btf->entries[id - btf->first_id].tag != tag_of(hash))
			continue;
		its = string_of(btf, type_of(btf, id)->name_off);
		if (!strncmp(its, name, length) && !its[length])
			break;
	}
	return id;
}

uint32_t raw_btf_find(const struct raw_btf *btf, int kind, const char *name)
{
	uint32_t id = 0;

	do
		id = find_next(btf, id, name, strlen(name));
	while (id && btf_kind(type_of(btf, id)) != kind);
	return id;
}

struct bytes {
	char *data;
	size_t size;
	size_t room;
};

/* Returns where they are. */
static uint32_t append(struct bytes *bytes, const void *data, size_t size)
{
	if (bytes->size + size > bytes->room) {
		bytes->room = 2 * (bytes->size + size);
		bytes->data = must_resize(bytes->data, bytes->room, 1);
	}
	memcpy(bytes->data + bytes->size, data, size);
	bytes->size += size;
	return bytes->size - size;
}

/* The first type of an extract, which stands for every pointer: CO-RE never follows one. */
#define ANY_POINTER 1
/* Of the table of types that have been copied. One that is displaced is merely copied again. */
#define COPIED_SLOTS 2048

struct extract {
	struct bytes types;
	struct bytes strings;
	uint32_t count;
	struct {
		const struct btf_type *type;
		uint32_t id;
	} copied[COPIED_SLOTS];
};

static uint32_t copy_string(struct extract *extract, const struct raw_btf *btf, uint32_t offset)
{
	const char *string = string_of(btf, offset);

	return offset ? append(&extract->strings, string, strlen(string) + 1) : 0;
}

static uint32_t copy_inner(struct extract *extract, const struct raw_btf *btf, uint32_t id);

/* Only a root keeps its name, so that no other is a candidate for a relocation. */
/* NOLINTNEXTLINE(misc-no-recursion): no deeper than the kernel nests its structures */
static uint32_t copy_type(struct extract *extract, const struct raw_btf *btf,
			  const struct btf_type *from, bool as_root)
{
	struct btf_type *type = must_copy(from, size_of(from));

	type->name_off = as_root || !is_root(type) ? copy_string(extract, btf, type->name_off) : 0;
	if (btf_is_typedef(type)) {
		type->type = copy_inner(extract, btf, type->type);
	} else if (btf_is_array(type)) {
		btf_array(type)->type = copy_inner(extract, btf, btf_array(type)->type);
		btf_array(type)->index_type = copy_inner(extract, btf, btf_array(type)->index_type);
	}
	for (int i = 0; i < btf_vlen(type); i++) {
		uint32_t *name = btf_is_composite(type) ? &btf_members(type)[i].name_off :
				 btf_is_enum(type)	? &btf_enum(type)[i].name_off :
							  &btf_enum64(type)[i].name_off;

		*name = copy_string(extract, btf, *name);
		if (btf_is_composite(type))
			btf_members(type)[i].type =
				copy_inner(extract, btf, btf_members(type)[i].type);
	}
	append(&extract->types, type, size_of(type));
	free(type);
	return ++extract->count;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static uint32_t copy_inner(struct extract *extract, const struct raw_btf *btf, uint32_t id)
{
	const struct btf_type *type;
	uint32_t copy;

	while (id && (btf_is_mod(type_of(btf, id)) || btf_is_typedef(type_of(btf, id))))
		id = type_of(btf, id)->type;
	type = id ? type_of(btf, id) : NULL;
	if (!type || btf_is_func_proto(type))
		return 0;
	if (btf_is_ptr(type))
		return ANY_POINTER;
	if (extract->copied[id % COPIED_SLOTS].type == type)
		return extract->copied[id % COPIED_SLOTS].id;
	copy = copy_type(extract, btf, type, false);
	extract->copied[id % COPIED_SLOTS].type = type;
	extract->copied[id % COPIED_SLOTS].id = copy;
	return copy;
}

/* Copies all that `btf` itself has of that name and kind. Returns whether it has any. */
static bool copy_roots(struct extract *extract, const struct raw_btf *btf,
		       const struct btf_type *wanted, const char *name)
{
	/* What follows three underscores only tells our declarations of one type apart. */
	const char *suffix = strstr(name, "___");
	size_t length = suffix ? (size_t)(suffix - name) : strlen(name);
	uint32_t before = extract->count;

	for (uint32_t id = 0; (id = find_next(btf, id, name, length));) {
		const struct btf_type *type = type_of(btf, id);

		if (btf_kind_core_compat(type, wanted))
			copy_type(extract, btf, type, true);
	}
	return extract->count != before;
}

void *raw_btf_extract(const struct btf *wanted, struct raw_btf *const *sources, size_t count,
		      size_t *size)
{
	struct btf_header header = { BTF_MAGIC, BTF_VERSION, .hdr_len = sizeof(header) };
	struct extract *extract = must_alloc(sizeof(*extract));
	struct btf_type pointer = { .info = BTF_KIND_PTR << 24 };
	struct bytes whole = {};

	append(&extract->strings, "", 1);
	append(&extract->types, &pointer, sizeof(pointer));
	extract->count = ANY_POINTER;
	for (uint32_t id = 1; id < btf__type_cnt(wanted); id++) {
		const struct btf_type *type = btf__type_by_id(wanted, id);

		for (size_t i = 0; type->name_off && is_root(type) && i < count; i++)
			if (copy_roots(extract, sources[i], type,
				       btf__name_by_offset(wanted, type->name_off)))
				break;
	}
	header.type_len = header.str_off = extract->types.size;
	header.str_len = extract->strings.size;
	append(&whole, &header, sizeof(header));
	append(&whole, extract->types.data, extract->types.size);
	append(&whole, extract->strings.data, extract->strings.size);
	free(extract->types.data);
	free(extract->strings.data);
	free(extract);
	*size = whole.size;
	return whole.data;
}
