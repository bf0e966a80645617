// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * In every version of the drivers:
 *
 *   ib_uobject   has its file's address, then its object's, then its node in the file's list
 *   devx_obj     has its creating opcode and its number in one word, then its destroy command
 *   devx_umem    has its ib_umem's address, then its destroy command
 *   ib_umem      has the process's mm, and then the length and the address
 *
 * A pointer is followed only if it comes before something that was recognised, and so belongs to
 * that structure. Any other could lead to a device's registers.
 */
#include "collect/discovery/mlx5/devx_list.h"

#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "util/util.h"

#define WORD sizeof(uint64_t)
/* The range of the opcodes that create and destroy objects. */
#define MIN_OPCODE 0x200
#define MAX_OPCODE 0xfff
/* A destroy command has an opcode, a modifier and the object's number, and at most this size. */
#define MIN_COMMAND_SIZE 16
#define MAX_COMMAND_SIZE 256
/* The limit on objects of other types, such as MRs, that are passed over. */
#define MAX_OTHER_OBJECTS 200000

union words {
	uint64_t of[PROBE_WORDS];
	uint32_t halves[2 * PROBE_WORDS];
};

struct lister {
	const struct devx_prober *prober;
	uint64_t file;
	uint64_t mm;
	/* Indices of an ib_uobject's words. */
	size_t file_at;
	size_t node_at;
};

static bool is_kernel_pointer(uint64_t word)
{
	return word >> 56 == 0xff && !(word % WORD);
}

static union words read_words(const struct devx_prober *prober, uint64_t address)
{
	struct devx_probe probe = { .kind = PROBE_KERNEL, .address = address };
	union words words;

	if (is_kernel_pointer(address))
		prober->ask(prober->context, &probe);
	memcpy(&words, probe.words, sizeof(words));
	return words;
}

static bool is_pinned(const struct lister *lister, uint64_t address)
{
	struct devx_probe probe = { .kind = PROBE_PINNED, .mm = lister->mm, .address = address };

	lister->prober->ask(lister->prober->context, &probe);
	return probe.verdict != VERDICT_NOT_PINNED;
}

uint64_t devx_find_uobject(const struct devx_prober *prober, uint64_t file, uint32_t handle)
{
	struct devx_probe probe = { .kind = PROBE_UOBJECT, .number = handle, .address = file };

	prober->ask(prober->context, &probe);
	return probe.words[0];
}

uint64_t devx_user_handle(const struct devx_prober *prober, uint64_t uobject)
{
	return read_words(prober, uobject).of[0];
}

/* Returns PROBE_WORDS if it is not there. */
static size_t index_of(const union words *words, uint64_t value)
{
	size_t i = 0;

	while (i < PROBE_WORDS && words->of[i] != value)
		i++;
	return i;
}

static bool find_node(struct lister *lister, uint64_t uobject)
{
	union words words = read_words(lister->prober, uobject);

	lister->file_at = index_of(&words, lister->file);
	for (size_t i = lister->file_at + 1; i < PROBE_WORDS; i++) {
		lister->node_at = i;
		if (read_words(lister->prober, words.of[i]).of[1] == uobject + i * WORD)
			return true;
	}
	return false;
}

static bool is_opcode(uint32_t opcode)
{
	return opcode >= MIN_OPCODE && opcode <= MAX_OPCODE;
}

/* Finds a destroy command, which follows its size. Returns the index of that half, or zero. */
static size_t find_command(const union words *words, size_t from, uint32_t opcode)
{
	for (size_t i = from + 1; i + 2 < ARRAY_SIZE(words->halves); i++) {
		uint32_t size = words->halves[i - 1], found = be32toh(words->halves[i]) >> 16;

		if (size >= MIN_COMMAND_SIZE && size <= MAX_COMMAND_SIZE &&
		    !(size % sizeof(uint32_t)) && (opcode ? found == opcode : is_opcode(found)))
			return i;
	}
	return 0;
}

static uint32_t number_in_command(const union words *words, size_t at)
{
	return be32toh(words->halves[at + 2]) & QPN_MASK;
}

/* Only a general object has its type above its opcode. */
static bool read_devx_obj(struct devx_object *object, const union words *words)
{
	for (size_t i = 0; i < PROBE_WORDS; i++) {
		uint32_t upper = words->of[i] >> 32;
		size_t at;

		if (!is_opcode(upper) && (uint16_t)upper != FIRMWARE_CREATE_GENERAL_OBJECT)
			continue;
		object->kind = devx_kind_created_by(upper);
		object->number = words->of[i];
		at = find_command(words, 2 * i + 2, 0);
		if (at &&
		    (object->kind == DEVX_OTHER || number_in_command(words, at) == object->number))
			return true;
	}
	return false;
}

/* Leaves in `before` the words that may be its ib_umem's address. */
static bool read_devx_umem(struct devx_object *object, const union words *words,
			   union words *before)
{
	size_t at = find_command(words, 0, FIRMWARE_DESTROY_UMEM);

	*before = (union words){};
	if (!at)
		return false;
	object->kind = DEVX_UMEM;
	object->number = number_in_command(words, at);
	memcpy(before, words, (at - 1) / 2 * WORD);
	return true;
}

/* `before` is NULL for an object that is no umem. */
static int read_entry(const struct lister *lister, struct devx_entry *entry, union words *before)
{
	union words uobject = read_words(lister->prober, entry->key);

	/* The object comes after the context, so the search goes backwards. */
	for (size_t i = lister->node_at - 1; i > lister->file_at; i--) {
		union words words = read_words(lister->prober, uobject.of[i]);

		if (before ? read_devx_umem(&entry->object, &words, before) :
			     read_devx_obj(&entry->object, &words))
			return 0;
	}
	return devx_find_uobject(lister->prober, lister->file, entry->object.handle) ==
				       entry->key &&
			       uobject.of[lister->node_at] != entry->key + lister->node_at * WORD ?
		       -EPROTO :
		       -EAGAIN;
}

/* Where the fields of a umem are. */
struct umem_layout {
	size_t pointer_at; /* in the devx_umem */
	size_t mm_at;	   /* these are in the ib_umem */
	size_t address_at;
	size_t length_at;
};

/*
 * Learns from a umem in the process's own pages. Its address is the last word that is a pinned
 * address, and its length the largest that leads from there to another.
 */
static bool learn_umem(const struct lister *lister, const union words *devx_umem,
		       struct umem_layout *layout)
{
	for (size_t pointer_at = 0; pointer_at < PROBE_WORDS; pointer_at++) {
		union words umem = read_words(lister->prober, devx_umem->of[pointer_at]);
		size_t mm_at = index_of(&umem, lister->mm), end = mm_at + 1;
		uint64_t longest = 0;

		*layout = (struct umem_layout){ .pointer_at = pointer_at, .mm_at = mm_at };
		for (; end < PROBE_WORDS && !is_kernel_pointer(umem.of[end]); end++)
			if (umem.of[end] && is_pinned(lister, umem.of[end]))
				layout->address_at = end;
		for (size_t i = mm_at + 1; layout->address_at && i < end; i++) {
			uint64_t address = umem.of[layout->address_at], length = umem.of[i];

			if (length > longest && length != address &&
			    is_pinned(lister, address + length - 1)) {
				longest = length;
				layout->length_at = i;
			}
		}
		if (longest >= DBREC_SIZE)
			return true;
	}
	return false;
}

static void place_umems(const struct lister *lister, struct devx_entry *umems,
			const union words *devx_umems, size_t count)
{
	struct umem_layout layout;
	bool is_learnt = false;

	for (size_t i = 0; i < count && !is_learnt; i++)
		is_learnt = learn_umem(lister, &devx_umems[i], &layout);
	for (size_t i = 0; i < count; i++) {
		struct devx_object *object = &umems[i].object;
		union words umem;

		object->length = UINT64_MAX;
		if (!is_learnt)
			continue;
		umem = read_words(lister->prober, devx_umems[i].of[layout.pointer_at]);
		object->length = umem.of[layout.length_at];
		if (umem.of[layout.mm_at] == lister->mm &&
		    is_pinned(lister, umem.of[layout.address_at]))
			object->address = umem.of[layout.address_at];
	}
}

/*
 * Merges the two types, each newest first, by following the file's list from the newest of the
 * first. Returns false if that is not the newest of all, or if the list changed meanwhile.
 */
static bool merge(const struct lister *lister, struct devx_entry *to, const struct devx_list *first,
		  const struct devx_list *second)
{
	const struct devx_list *lists[] = { first, second };
	size_t taken[2] = {}, left = first->count + second->count;
	uint64_t offset = lister->node_at * WORD, node = first->entries[0].key + offset;

	for (size_t others = 0; left && others < MAX_OTHER_OBJECTS; others++) {
		uint64_t next = read_words(lister->prober, node).of[0];

		for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
			if (taken[i] < lists[i]->count &&
			    lists[i]->entries[taken[i]].key + offset == node) {
				to[--left] = lists[i]->entries[taken[i]++];
				others--;
			}
		}
		/* The list's head is in the file, and has no address of the file before it. */
		if (next == node ||
		    (left &&
		     read_words(lister->prober, next - offset).of[lister->file_at] != lister->file))
			break;
		node = next;
	}
	return !left;
}

static int read_type(const struct lister *lister, struct devx_list *list,
		     const struct uverbs_handles *handles, union words *devx_umems)
{
	int err = 0;

	*list = (struct devx_list){ must_alloc((handles->count + 1) * sizeof(*list->entries)),
				    handles->count };
	for (size_t i = 0; i < handles->count && !err; i++) {
		struct devx_entry *entry = &list->entries[i];

		entry->key = devx_find_uobject(lister->prober, lister->file, handles->items[i]);
		entry->object = (struct devx_object){ .file = lister->file,
						      .handle = handles->items[i],
						      .mm = lister->mm };
		err = entry->key ? read_entry(lister, entry, devx_umems ? &devx_umems[i] : NULL) :
				   -EAGAIN;
	}
	return err;
}

static void drop_others(struct devx_list *list)
{
	size_t kept = 0;

	for (size_t i = 0; i < list->count; i++)
		if (list->entries[i].object.kind != DEVX_OTHER)
			list->entries[kept++] = list->entries[i];
	list->count = kept;
}

int devx_list_objects(struct devx_list *list, const struct devx_prober *prober, uint64_t file,
		      uint64_t mm, const struct uverbs_handles *objects,
		      const struct uverbs_handles *umems)
{
	union words *devx_umems = must_alloc((umems->count + 1) * sizeof(*devx_umems));
	struct lister lister = { .prober = prober, .file = file, .mm = mm };
	uint32_t any = objects->count ? objects->items[0] : umems->items[0];
	struct devx_list types[2] = {};
	int err = find_node(&lister, devx_find_uobject(prober, file, any)) ? 0 : -EAGAIN;

	err = err ?: read_type(&lister, &types[0], objects, NULL);
	err = err ?: read_type(&lister, &types[1], umems, devx_umems);
	*list = (struct devx_list){};
	if (!err) {
		place_umems(&lister, types[1].entries, devx_umems, types[1].count);
		drop_others(&types[0]);
		list->count = types[0].count + types[1].count;
		list->entries = must_alloc((list->count + 1) * sizeof(*list->entries));
	}
	if (!err && list->count &&
	    !(types[0].count && merge(&lister, list->entries, &types[0], &types[1])) &&
	    !(types[1].count && merge(&lister, list->entries, &types[1], &types[0])))
		err = -EAGAIN;
	free(types[0].entries);
	free(types[1].entries);
	free(devx_umems);
	return err;
}

bool devx_may_have_queues(const struct devx_prober *prober, uint64_t file)
{
	struct lister lister = { .prober = prober, .file = file };
	uint64_t handle = 0;

	for (size_t i = 0; i < MAX_OTHER_OBJECTS && handle <= UINT32_MAX; i++) {
		struct devx_probe probe = { .kind = PROBE_UOBJECT,
					    .number = handle,
					    .address = file };
		struct devx_entry entry = { .object.handle = handle };

		prober->ask(prober->context, &probe);
		entry.key = probe.words[0];
		handle = probe.words[1];
		if (!entry.key)
			continue;
		if (!lister.node_at && !find_node(&lister, entry.key))
			return true;
		if (!read_entry(&lister, &entry, NULL) && entry.object.kind >= DEVX_QP)
			return true;
	}
	return handle <= UINT32_MAX;
}
