// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Completion queues. Arming is read from the doorbell record, as the UAR is not watched.
 * Not modelled: CQE compression and event moderation.
 */
#include <sys/queue.h>

#include "buffer.h"
#include "cq.h"
#include "dma.h"
#include "eq.h"

struct cq {
	LIST_ENTRY(cq) link;
	struct buffer buffer;
	u32 *record;
	u32 number, log_size, stride, eqn;
	u32 produced, last_solicited, events;
	bool devx, may_overrun, broken, unpolled;
	u8 context[SIZE(cqc)];
};

struct cqe {
	u8 reserved0[22];
	u16 source_lid;
	u32 flags_source_qpn;
	u8 reserved1[4];
	u32 user_index, immediate, reserved2, length;
	union {
		u64 timestamp;
		struct {
			u8 reserved3[6], vendor_syndrome, syndrome;
		};
	};
	u32 opcode_qpn;
	u16 wqe_index;
	u8 signature, type_owner;
};

_Static_assert(sizeof(struct cqe) == ENTRY_BYTES, "a CQE has 64 bytes");

enum {
	CQE_SOLICITED = 2,
	CQE_SCATTER_32 = 4,
	CQE_SCATTER_64 = 8,
	CQE_TYPE_SHIFT = 4
};
enum {
	RECORD_CONSUMED,
	RECORD_ARM
};
enum {
	ARM_ONLY_SOLICITED = 1 << 24,
	ARM_SEQUENCE_SHIFT = 28,
	ARM_SEQUENCES = 4
};
enum {
	SCATTER_UP_TO_64 = 2,
	MODIFY_RESIZE = 1
};

static struct table cqs = { .first = 0x400, .limit = OBJECTS };
/* Only a CQ with CQEs that its owner has not polled can be due an event. */
static LIST_HEAD(, cq) unpolled;
static bool stamping = true;

static u32 backlog(const struct cq *cq)
{
	return (cq->produced - doorbell_read(cq->record + RECORD_CONSUMED)) & MASK24;
}

static void set_unpolled(struct cq *cq, bool value)
{
	if (value && !cq->unpolled)
		LIST_INSERT_HEAD(&unpolled, cq, link);
	if (!value && cq->unpolled)
		LIST_REMOVE(cq, link);
	cq->unpolled = value;
}

bool cq_is_devx(u32 cqn)
{
	const struct cq *cq = table_find(&cqs, cqn);

	return cq && cq->devx;
}

bool cq_takes_payload(u32 cqn, u32 setting, u32 length)
{
	const struct cq *cq = table_find(&cqs, cqn);

	if (!setting || !cq || !length)
		return false;
	return length <= (setting & SCATTER_UP_TO_64 && cq->stride > ENTRY_BYTES ? ENTRY_BYTES :
										   ENTRY_BYTES / 2);
}

void cq_stamp(bool value)
{
	stamping = value;
}

static struct cqe encode(const struct completion *completion)
{
	struct cqe cqe = {
		.source_lid = htobe16(completion->source_lid),
		.flags_source_qpn =
			htobe32((u32)completion->network_flags << 24 | completion->source_qpn),
		.user_index = htobe32(completion->user_index),
		.immediate = htobe32(completion->immediate),
		.length = htobe32(completion->length),
		.opcode_qpn = htobe32((u32)completion->opcode << 24 | completion->qpn),
		.wqe_index = htobe16(completion->wqe_index),
		.type_owner = completion->type << CQE_TYPE_SHIFT |
			      (completion->solicited ? CQE_SOLICITED : 0),
	};

	if (completion->syndrome) {
		cqe.vendor_syndrome = completion->vendor_syndrome;
		cqe.syndrome = completion->syndrome;
	} else if (stamping) {
		cqe.timestamp = htobe64(clock_ticks());
	}
	return cqe;
}

void cq_push(u32 cqn, const struct completion *completion)
{
	struct cq *cq = table_find(&cqs, cqn);
	struct cqe cqe = encode(completion);
	u32 index;
	u8 *slot;

	if (!cq || cq->broken)
		return;
	if (!cq->may_overrun && backlog(cq) >= BIT(cq->log_size)) {
		note("CQ %u overran", cqn);
		cq->broken = true;
		eq_raise(EVENT_CQ_ERROR, cqn);
		return;
	}
	index = cq->produced++;
	slot = buffer_at(&cq->buffer, index % BIT(cq->log_size) * cq->stride);
	/* Up to 32 bytes go in the CQE's first half, and up to 64 in front of it. */
	if (completion->payload) {
		bool small = completion->length <= ENTRY_BYTES / 2;

		memcpy(small ? (u8 *)&cqe : slot, completion->payload, completion->length);
		cqe.type_owner |= small ? CQE_SCATTER_32 : CQE_SCATTER_64;
	}
	if (completion->solicited || completion->syndrome)
		cq->last_solicited = cq->produced;
	entry_publish(slot + cq->stride - ENTRY_BYTES, &cqe, index >> cq->log_size & 1);
	set_unpolled(cq, true);
}

/* A CQ is armed while the sequence number in its record is that of its next event. */
static void notify(struct cq *cq)
{
	u32 arm = doorbell_read(cq->record + RECORD_ARM);
	u32 ahead = ((arm & ARM_ONLY_SOLICITED ? cq->last_solicited : cq->produced) - arm) & MASK24;

	if ((arm >> ARM_SEQUENCE_SHIFT) % ARM_SEQUENCES != cq->events % ARM_SEQUENCES || !ahead ||
	    ahead > MASK24 / 2)
		return;
	cq->events++;
	eq_raise_completion(cq->eqn, cq->number);
}

void cq_notify_all(void)
{
	for (struct cq *cq = LIST_FIRST(&unpolled), *next; cq; cq = next) {
		bool waiting = backlog(cq);

		next = LIST_NEXT(cq, link);
		notify(cq);
		set_unpolled(cq, waiting);
	}
}

/* CREATE_CQ and MODIFY_CQ have the same layout. */
static void place(struct cq *cq, const struct command *command)
{
	const u8 *in = command->in, *cqc = AT(create_cq_in, in, cq_context);

	buffer_free(&cq->buffer);
	if (GET(create_cq_in, in, cq_umem_valid))
		cq->buffer = buffer_from_umem(bits_get(in, CREATE_CQ_UMEM_ID),
					      bits_get(in, CREATE_CQ_UMEM_OFFSET));
	else
		cq->buffer =
			buffer_from_list(command, AT(create_cq_in, in, pas),
					 GET(cqc, cqc, log_page_size), GET(cqc, cqc, page_offset));
	cq->log_size = GET(cqc, cqc, log_cq_size);
	cq->stride = GET(cqc, cqc, cqe_sz) ? 2 * ENTRY_BYTES : ENTRY_BYTES;
}

enum status cq_create(struct command *command)
{
	const u8 *cqc = AT(create_cq_in, command->in, cq_context);
	u32 *record = doorbell_record(GET(cqc, cqc, dbr_umem_valid), bits_get(cqc, CQC_DBR_UMEM_ID),
				      GET(cqc, cqc, dbr_addr));
	struct cq *cq;

	if (!record)
		return STATUS_BAD_RESOURCE;
	cq = zalloc(sizeof(*cq));
	cq->number = table_add(&cqs, cq);
	if (!cq->number) {
		free(cq);
		return STATUS_LIMIT_EXCEEDED;
	}
	memcpy(cq->context, cqc, SIZE(cqc));
	place(cq, command);
	cq->record = record;
	cq->eqn = GET(cqc, cqc, c_eqn_or_apu_element);
	cq->devx = GET(cqc, cqc, dbr_umem_valid);
	cq->may_overrun = GET(cqc, cqc, oi);
	/* A zeroed record would look like a request for the first event. */
	record[RECORD_ARM] = htobe32(2 << ARM_SEQUENCE_SHIFT);
	return command_created(command, cq->number);
}

enum status cq_modify(struct command *command)
{
	struct cq *cq = table_find(&cqs, command->object);

	if (!cq)
		return STATUS_BAD_RESOURCE;
	if (command->modifier == MODIFY_RESIZE) {
		cq_push(cq->number, &(struct completion){ .type = CQE_RESIZE });
		place(cq, command);
	}
	return STATUS_OK;
}

enum status cq_query(struct command *command)
{
	const struct cq *cq = table_find(&cqs, command->object);
	u8 *cqc = AT(query_cq_out, command->out, cq_context);
	struct record_place record;

	if (!cq)
		return STATUS_BAD_RESOURCE;
	memcpy(cqc, cq->context, SIZE(cqc));
	record = doorbell_reveal(cq->devx, bits_get(cqc, CQC_DBR_UMEM_ID), GET(cqc, cqc, dbr_addr));
	bits_set(cqc, CQC_DBR_UMEM_ID, record.umem);
	SET(cqc, cqc, dbr_addr, record.address);
	/* A resize changes these two. */
	SET(cqc, cqc, log_cq_size, cq->log_size);
	SET(cqc, cqc, cqe_sz, cq->stride > ENTRY_BYTES);
	SET(cqc, cqc, producer_counter, cq->produced);
	return STATUS_OK;
}

enum status cq_destroy(struct command *command)
{
	struct cq *cq = table_remove(&cqs, command->object);

	if (!cq)
		return STATUS_BAD_RESOURCE;
	set_unpolled(cq, false);
	buffer_free(&cq->buffer);
	free(cq);
	return STATUS_OK;
}
