// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Shared receive queues, linked or cyclic. Not modelled: tag matching, and an XRC SRQ's limit. */
#include "buffer.h"
#include "dma.h"
#include "eq.h"
#include "srq.h"
#include "wqe.h"

/* Where a WQE's first segment has the index of the next WQE. */
#define NEXT_INDEX_OFFSET 2

struct srq {
	struct buffer buffer;
	const u32 *record;
	struct receive_domain domain;
	u32 log_size, log_stride, head, limit;
	u16 consumed;
	bool cyclic, devx;
};

static struct table srqs = { .first = 0x80, .limit = OBJECTS };

static u16 available(const struct srq *srq)
{
	return doorbell_read(srq->record) - srq->consumed;
}

bool srq_is_devx(u32 srqn)
{
	const struct srq *srq = table_find(&srqs, srqn);

	return srq && srq->devx;
}

bool srq_has_receive(u32 srqn)
{
	const struct srq *srq = table_find(&srqs, srqn);

	return srq && available(srq);
}

struct receive srq_take(u32 srqn)
{
	struct srq *srq = table_find(&srqs, srqn);
	const u8 *wqe = buffer_at(&srq->buffer, (u64)srq->head << srq->log_stride);
	struct receive receive = { wqe + SEGMENT, wqe + BIT(srq->log_stride),
				   srq->cyclic ? srq->consumed : srq->head };

	srq->consumed++;
	srq->head =
		(srq->cyclic ? srq->consumed : get16(wqe + NEXT_INDEX_OFFSET)) % BIT(srq->log_size);
	if (available(srq) < srq->limit) {
		srq->limit = 0;
		eq_raise(EVENT_SRQ_LIMIT, srqn);
	}
	return receive;
}

const struct receive_domain *srq_domain(u32 srqn)
{
	const struct srq *srq = table_find(&srqs, srqn);

	return srq ? &srq->domain : NULL;
}

static enum status add(struct command *command, struct srq wanted)
{
	struct srq *srq = zalloc(sizeof(*srq));
	u32 number = wanted.record ? table_add(&srqs, srq) : 0;

	*srq = wanted;
	if (!number) {
		buffer_free(&srq->buffer);
		free(srq);
	}
	return wanted.record ? command_created(command, number) : STATUS_BAD_RESOURCE;
}

enum status srq_create_rmp(struct command *command)
{
	const u8 *wq = AT(create_rmp_in, command->in, ctx.wq);
	struct srq srq = {
		.buffer = buffer_from_wq(command, wq),
		.record = doorbell_record_of_wq(wq),
		.log_size = GET(wq, wq, log_wq_sz),
		.log_stride = GET(wq, wq, log_wq_stride),
		.cyclic = GET(wq, wq, wq_type) == MLX5_WQ_TYPE_CYCLIC,
		.devx = GET(wq, wq, wq_umem_valid),
	};

	return add(command, srq);
}

enum status srq_create_xrc(struct command *command)
{
	const u8 *srqc = AT(create_xrc_srq_in, command->in, xrc_srq_context_entry);
	struct srq srq = {
		.buffer = buffer_from_list(command, AT(create_xrc_srq_in, command->in, pas),
					   GET(srqc, srqc, log_page_size),
					   GET(srqc, srqc, page_offset)),
		.record = doorbell_record(false, 0, GET(srqc, srqc, dbr_addr)),
		.domain = { GET(srqc, srqc, pd), GET(srqc, srqc, cqn),
			    GET(xrc_srqc, srqc, user_index) },
		.log_size = GET(srqc, srqc, log_srq_size),
		.log_stride = GET(srqc, srqc, log_rq_stride) + LOG_SEGMENT,
	};

	return add(command, srq);
}

enum status srq_modify_rmp(struct command *command)
{
	struct srq *srq = table_find(&srqs, command->object);

	if (!srq)
		return STATUS_BAD_RESOURCE;
	srq->limit = GET(modify_rmp_in, command->in, ctx.wq.lwm);
	return STATUS_OK;
}

enum status srq_destroy(struct command *command)
{
	struct srq *srq = table_remove(&srqs, command->object);

	if (!srq)
		return STATUS_BAD_RESOURCE;
	buffer_free(&srq->buffer);
	free(srq);
	return STATUS_OK;
}
