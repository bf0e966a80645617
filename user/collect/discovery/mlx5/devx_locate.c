// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A queue is in a umem that is older than itself, at a multiple of the NIC's page size, and shares
 * its memory with no other. UCX registers each queue's umem just before it creates the queue, so
 * going from the oldest queue on leaves one place for each, even if it has never been used.
 */
#include "collect/discovery/mlx5/devx_locate.h"

#include <stdlib.h>
#include <sys/param.h>

#include "util/util.h"

#define NIC_PAGE 4096
/* Only so much of a umem is searched. */
#define MAX_PAGES 16384
/* One call asks no more than this, and leaves the rest unplaced. */
#define MAX_PROBES 100000
/* A queue that is found can rule out a place for an older one. */
#define ROUNDS 3

/* What is known to be in a page of a umem. */
struct page_use {
	bool has_queue;
	uint16_t after_dbrec; /* one more than the offset of its first doorbell record, or zero */
};

struct umem {
	const struct devx_entry *entry;
	struct page_use *pages; /* NULL if it cannot be read */
	size_t page_count;
	uint64_t spare; /* if it cannot, the bytes that no queue is known to take */
};

struct locator {
	struct devx_list *list;
	const struct devx_prober *prober;
	struct umem *umems; /* oldest first */
	size_t umem_count;
	size_t probes;
};

/* The places that a queue could be in. */
struct candidates {
	uint64_t named; /* by its entries */
	uint64_t blank;
	uint64_t used; /* by QPs that have gone */
	size_t blanks;
	size_t useds;
	struct umem *unreadable;
	size_t unreadables;
	bool is_incomplete;
};

bool devx_is_unplaced(const struct devx_entry *entry)
{
	if (entry->object.kind == DEVX_CQ)
		return !entry->object.is_placed;
	return devx_kind_is_qp(entry->object.kind) &&
	       (entry->places.lacks_sq || entry->places.lacks_cqs);
}

static void ask(struct locator *locator, struct devx_probe *probe)
{
	locator->probes++;
	locator->prober->ask(locator->prober->context, probe);
}

static struct umem *umem_at(const struct locator *locator, uint64_t address)
{
	for (struct umem *umem = locator->umems; umem < locator->umems + locator->umem_count;
	     umem++)
		if (umem->pages &&
		    address - umem->entry->object.address < umem->entry->object.length)
			return umem;
	return NULL;
}

static const struct devx_object *umem_numbered(const struct locator *locator, uint32_t number)
{
	for (size_t i = 0; number && i < locator->umem_count; i++)
		if (locator->umems[i].entry->object.number == number)
			return &locator->umems[i].entry->object;
	return NULL;
}

static void claim_queue(const struct locator *locator, uint64_t address, uint64_t size)
{
	struct umem *umem = umem_at(locator, address);
	uint64_t offset = umem ? address - umem->entry->object.address : 0;

	for (uint64_t page = offset / NIC_PAGE;
	     umem && page < umem->page_count && page * NIC_PAGE < offset + size; page++)
		umem->pages[page].has_queue = true;
}

static void claim_dbrec(const struct locator *locator, uint64_t address)
{
	struct umem *umem = umem_at(locator, address);
	uint64_t offset = umem ? address - umem->entry->object.address : 0;
	struct page_use *page;

	if (!umem || offset / NIC_PAGE >= umem->page_count)
		return;
	page = &umem->pages[offset / NIC_PAGE];
	if (!page->after_dbrec || offset % NIC_PAGE < page->after_dbrec)
		page->after_dbrec = offset % NIC_PAGE + 1;
}

static bool is_free(const struct umem *umem, size_t first, uint64_t size)
{
	for (size_t page = first; page < umem->page_count && (page - first) * NIC_PAGE < size;
	     page++)
		if (umem->pages[page].has_queue ||
		    (umem->pages[page].after_dbrec &&
		     (page - first) * NIC_PAGE + umem->pages[page].after_dbrec <= size))
			return false;
	return true;
}

/* The address of the doorbell record that the firmware names, or zero. */
static uint64_t named_dbrec(const struct locator *locator, const struct devx_context *context)
{
	const struct devx_object *umem = umem_numbered(locator, context->dbrec.umem);

	return umem ? devx_address_in(umem, context->dbrec.offset, DBREC_SIZE) : 0;
}

/* The number of the CQ whose CQEs these are. Zero if none is of a QP that has been queried. */
static uint32_t cq_named_by(const struct locator *locator, const __u64 cqes[PROBE_WORDS])
{
	const struct devx_list *list = locator->list;

	for (size_t i = 0; i < PROBE_WORDS; i++)
		for (const struct devx_entry *qp = list->entries;
		     cqes[i] && qp < list->entries + list->count; qp++)
			if (devx_kind_is_qp(qp->object.kind) && qp->is_queried &&
			    qp->object.number == (uint32_t)cqes[i])
				return qp->context.cqns[!(cqes[i] & PROBED_SEND)];
	return 0;
}

static void try_place(struct locator *locator, const struct devx_entry *queue, uint64_t address,
		      struct candidates *found)
{
	bool is_cq = queue->object.kind == DEVX_CQ;
	struct devx_probe probe = { .kind = is_cq ? PROBE_CQ : PROBE_SQ,
				    .number = queue->object.number,
				    .mm = queue->object.mm,
				    .address = address + queue->context.rq_size,
				    .entries = queue->context.entries,
				    .entry_size = queue->context.entry_size };
	uint32_t owner;

	ask(locator, &probe);
	owner = is_cq ? cq_named_by(locator, probe.words) : queue->object.number;
	if (probe.verdict == VERDICT_USED && owner == queue->object.number) {
		found->named = address;
	} else if (probe.verdict == VERDICT_USED && !owner) {
		found->used = address;
		found->useds++;
	} else if (probe.verdict == VERDICT_BLANK) {
		found->blank = address;
		found->blanks++;
	} else if (probe.verdict == VERDICT_NOT_PINNED) {
		found->is_incomplete = true;
	}
}

/* The newest umem comes first, since it is the likeliest. */
static struct candidates find_candidates(struct locator *locator, const struct devx_entry *queue)
{
	uint64_t size = devx_buffer_size(&queue->context);
	struct candidates found = {};

	for (size_t i = locator->umem_count; i-- && !found.named;) {
		struct umem *umem = &locator->umems[i];
		const struct devx_object *memory = &umem->entry->object;

		if (umem->entry > queue)
			continue;
		if (!umem->pages && umem->spare >= size) {
			found.unreadable = umem;
			found.unreadables++;
		}
		for (size_t page = 0; umem->pages && !found.named; page++) {
			uint64_t address = devx_address_in(memory, page * NIC_PAGE, size);

			if (!address)
				break;
			if (page == umem->page_count || locator->probes >= MAX_PROBES) {
				found.is_incomplete = true;
				break;
			}
			if (is_free(umem, page, size))
				try_place(locator, queue, address, &found);
		}
	}
	return found;
}

/* Returns whether the queue's buffer is known. It sets the address only if it can be read. */
static bool find_buffer(struct locator *locator, const struct devx_entry *queue, uint64_t *address)
{
	struct candidates found = find_candidates(locator, queue);
	uint64_t size = devx_buffer_size(&queue->context);

	/* Other memory can look like old CQEs, and the firmware says that this CQ has had none. */
	if (found.blanks && !queue->context.cqes_so_far)
		found.useds = 0;
	if (!found.named && found.is_incomplete)
		return false;
	if (found.named || (found.blanks + found.useds == 1 && !found.unreadables)) {
		*address = found.named ?: found.useds ? found.used : found.blank;
		claim_queue(locator, *address, size);
		return true;
	}
	if (found.blanks || found.useds)
		return false;
	if (found.unreadables == 1)
		found.unreadable->spare -= size;
	return found.unreadables;
}

/* The doorbell records that a send queue could have, by the strength of the evidence. */
struct dbrec_candidates {
	struct {
		uint64_t address;
		size_t count;
	} labelled, latest, fitting;
};

static void try_dbrec(struct locator *locator, const struct devx_entry *qp, uint64_t buffer,
		      const struct devx_object *umem, uint64_t offset,
		      struct dbrec_candidates *found)
{
	struct devx_probe probe = { .kind = PROBE_DBREC,
				    .number = qp->object.number,
				    .mm = qp->object.mm,
				    .address = buffer + qp->context.rq_size,
				    .entries = qp->context.entries,
				    .entry_size = WQEBB_SIZE,
				    .dbrec = devx_address_in(umem, offset, DBREC_SIZE) };

	if (!probe.dbrec)
		return;
	ask(locator, &probe);
	if (probe.verdict == VERDICT_BLANK && probe.labelled_umem == umem->number &&
	    probe.labelled_offset == offset) {
		found->labelled.address = probe.dbrec;
		found->labelled.count++;
	}
	if (probe.verdict == VERDICT_LATEST) {
		found->latest.address = probe.dbrec;
		found->latest.count++;
	}
	if (probe.verdict >= VERDICT_USED) {
		found->fitting.address = probe.dbrec;
		found->fitting.count++;
	}
}

static bool has_posted(struct locator *locator, const struct devx_entry *qp, uint64_t buffer)
{
	struct candidates found = {};

	try_place(locator, qp, buffer, &found);
	return !found.blanks;
}

/*
 * For firmware that does not name the record's umem, and may give a DMA address in place of its
 * offset. Either way, its place within a page is known. Returns its address, or zero.
 */
static uint64_t search_dbrec(struct locator *locator, const struct devx_entry *qp, uint64_t buffer)
{
	uint64_t given = qp->context.dbrec.offset;
	struct dbrec_candidates found = {};

	for (const struct umem *umem = locator->umems;
	     umem < locator->umems + locator->umem_count && umem->entry < qp; umem++) {
		const struct devx_object *memory = &umem->entry->object;
		uint64_t within =
			(given - (given < memory->length ? 0 : memory->address)) % NIC_PAGE;

		for (size_t page = 0; page < umem->page_count; page++)
			if (!umem->pages[page].has_queue && locator->probes < MAX_PROBES &&
			    (given >= (uint64_t)MAX_PAGES * NIC_PAGE || given / NIC_PAGE == page))
				try_dbrec(locator, qp, buffer, memory, page * NIC_PAGE + within,
					  &found);
	}
	if (locator->probes >= MAX_PROBES)
		return 0;
	if (found.fitting.count == 1)
		return found.fitting.address;
	if (found.latest.count == 1)
		return found.latest.address;
	/* It has to be still blank after the records were read. */
	return found.labelled.count == 1 && !has_posted(locator, qp, buffer) ?
		       found.labelled.address :
		       0;
}

static bool locate_sq(struct locator *locator, struct devx_entry *qp)
{
	const struct devx_context *context = &qp->context;
	uint64_t dbrec = named_dbrec(locator, context);
	bool is_named = umem_numbered(locator, context->dbrec.umem);

	if (context->entries && !context->is_unreadable && (dbrec || !is_named)) {
		if (!qp->buffer && !find_buffer(locator, qp, &qp->buffer))
			return false;
		if (qp->buffer && !is_named)
			dbrec = search_dbrec(locator, qp, qp->buffer);
		if (qp->buffer && !dbrec)
			return false;
	}
	devx_place_sq(&qp->places, context, qp->buffer, dbrec);
	return true;
}

static bool locate_cq(struct locator *locator, struct devx_entry *entry)
{
	struct devx_object *cq = &entry->object;
	uint64_t buffer = 0;

	if (!entry->context.is_unreadable && !find_buffer(locator, entry, &buffer))
		return false;
	cq->is_placed = true;
	cq->address = buffer;
	cq->length = devx_buffer_size(&entry->context);
	cq->entry_size = entry->context.entry_size;
	cq->dbrec = named_dbrec(locator, &entry->context);
	return true;
}

static const struct devx_entry *placed_cq(const struct devx_list *list, uint32_t cqn)
{
	for (const struct devx_entry *cq = list->entries; cq < list->entries + list->count; cq++)
		if (cq->object.kind == DEVX_CQ && cq->object.number == cqn && cq->object.is_placed)
			return cq;
	return NULL;
}

/* One CQ alone would be taken for all of the QP's completions. */
static bool give_cqs(const struct devx_list *list, struct devx_entry *qp)
{
	const struct devx_entry *cqs[2];

	for (size_t i = 0; i < ARRAY_SIZE(cqs); i++) {
		cqs[i] = placed_cq(list, qp->context.cqns[i]);
		if (qp->context.cqns[i] && !cqs[i])
			return false;
	}
	for (size_t i = 0; i < ARRAY_SIZE(cqs); i++)
		if (cqs[i])
			devx_place_cq(&qp->places.cqs[i], cqs[i]->key, &cqs[i]->object);
	qp->places.lacks_cqs = false;
	return true;
}

static void add_umem(struct locator *locator, const struct devx_entry *entry)
{
	struct umem *umem = &locator->umems[locator->umem_count++];
	uint64_t length = entry->object.length;

	*umem = (struct umem){ .entry = entry, .spare = length };
	if (!entry->object.address)
		return;
	umem->page_count = MIN(length / NIC_PAGE + (length % NIC_PAGE != 0), MAX_PAGES);
	umem->pages = must_alloc((umem->page_count + 1) * sizeof(*umem->pages));
}

static void claim_known(const struct locator *locator, const struct devx_entry *entry)
{
	const struct mlx5_places *places = &entry->places;

	if (entry->object.kind == DEVX_CQ && entry->object.is_placed) {
		claim_queue(locator, entry->object.address, entry->object.length);
		claim_dbrec(locator, entry->object.dbrec);
	} else if (entry->object.kind == DEVX_QP && !places->lacks_sq) {
		claim_queue(locator, places->sq - entry->context.rq_size,
			    entry->context.rq_size + (uint64_t)places->sq_wqebbs * WQEBB_SIZE);
		claim_dbrec(locator, places->sq_dbrec - DBREC_SEND_OFFSET);
	} else if (entry->is_queried) {
		claim_queue(locator, entry->buffer, devx_buffer_size(&entry->context));
		claim_dbrec(locator, named_dbrec(locator, &entry->context));
	}
}

static bool locate_round(struct locator *locator)
{
	struct devx_list *list = locator->list;
	bool has_found = false;

	for (struct devx_entry *entry = list->entries; entry < list->entries + list->count;
	     entry++) {
		if (!entry->is_queried || !devx_is_unplaced(entry))
			continue;
		if (entry->object.kind == DEVX_CQ ?
			    locate_cq(locator, entry) :
			    entry->places.lacks_sq && locate_sq(locator, entry))
			has_found = entry->is_newly_placed = true;
	}
	return has_found;
}

void devx_locate(struct devx_list *list, const struct devx_prober *prober)
{
	struct locator locator = { list, prober,
				   .umems = must_alloc((list->count + 1) * sizeof(struct umem)) };
	struct devx_entry *entry, *end = list->entries + list->count;

	for (entry = list->entries; entry < end; entry++)
		if (entry->object.kind == DEVX_UMEM)
			add_umem(&locator, entry);
	for (entry = list->entries; entry < end; entry++)
		claim_known(&locator, entry);
	for (int round = 0; round < ROUNDS; round++)
		if (!locate_round(&locator))
			break;
	for (entry = list->entries; entry < end; entry++)
		if (devx_kind_is_qp(entry->object.kind) && entry->is_queried &&
		    entry->places.lacks_cqs && give_cqs(list, entry))
			entry->is_newly_placed = true;
	for (size_t i = 0; i < locator.umem_count; i++)
		free(locator.umems[i].pages);
	free(locator.umems);
}
