// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "queues.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

static void *allocate(size_t size)
{
	void *memory = aligned_alloc(WQEBB_SIZE, size);

	if (!memory)
		abort();
	return memset(memory, 0, size);
}

void test_cq_allocate(struct test_cq *cq, uint32_t entries)
{
	cq->cqes = allocate(entries * sizeof(*cq->cqes));
	cq->entries = entries;
	for (uint32_t i = 0; i < entries; i++)
		cq->cqes[i].op_own = MLX5_CQE_INVALID << 4;
}

struct mlx5_cqe64 *test_cq_write(struct test_cq *cq, uint8_t opcode, uint32_t qpn, uint32_t bytes,
				 uint16_t wqe_counter)
{
	struct mlx5_cqe64 *cqe = &cq->cqes[cq->written % cq->entries];

	*cqe = (struct mlx5_cqe64){ .byte_cnt = htobe32(bytes),
				    .timestamp = htobe64(cq->lacks_timestamps ? 0 : ++cq->clock),
				    .sop_drop_qpn = htobe32(qpn),
				    .wqe_counter = htobe16(wqe_counter),
				    .op_own = opcode << 4 | !!(cq->written & cq->entries) };
	cq->written++;
	return cqe;
}

void test_cq_poll(struct test_cq *cq)
{
	cq->polled = cq->written;
	cq->dbrec = htobe32(cq->polled % CQ_SPAN);
}

void test_qp_create(struct test_qp *qp, uint32_t qpn, uint32_t entries, struct test_cq *cq)
{
	*qp = (struct test_qp){ .id = { (uintptr_t)qp, host.now_ns },
				.qpn = qpn,
				.wqebbs = allocate((size_t)entries * WQEBB_SIZE),
				.entries = entries,
				.cq = cq };
	qp->places = (struct mlx5_places){ .mm = TEST_MM,
					   .sq = (uintptr_t)qp->wqebbs,
					   .sq_dbrec = (uintptr_t)&qp->dbrec,
					   .sq_wqebbs = entries,
					   .qpn = qpn,
					   .type = QP_TYPE_RC,
					   .has_rq = true };
	if (cq)
		qp->places.cqs[0] = qp->places.cqs[1] = (struct cq_place){
			(uintptr_t)cq, (uintptr_t)cq->cqes, (uintptr_t)&cq->dbrec,
			host.now_ns,   cq->entries,	    CQE_SIZE,
			cq->serial
		};
	programs_add_qp(&qp->id, &qp->places);
}

static uint32_t first_data_segment(const struct test_wr *wr)
{
	return wr->opcode == MLX5_OPCODE_SEND ? 1 : 2;
}

static uint32_t segments_of(const struct test_wr *wr)
{
	if (wr->is_inline)
		return first_data_segment(wr) + howmany(sizeof(__be32) + wr->bytes, SEGMENT_SIZE);
	return first_data_segment(wr) + (wr->bytes != 0);
}

uint32_t test_wr_wqebbs(const struct test_wr *wr)
{
	return howmany(segments_of(wr), SEGMENTS_IN_WQEBB);
}

static void *segment_at(struct test_qp *qp, uint32_t segment)
{
	return &qp->wqebbs[(qp->built + segment / SEGMENTS_IN_WQEBB) % qp->entries]
			  [(size_t)segment % SEGMENTS_IN_WQEBB * SEGMENT_SIZE];
}

void test_qp_write_body(struct test_qp *qp, const struct test_wr *wr)
{
	for (uint32_t segment = 1; segment < segments_of(wr); segment++)
		memset(segment_at(qp, segment), 0x11, SEGMENT_SIZE);
	if (wr->is_inline || wr->bytes)
		mlx5dv_set_data_seg(segment_at(qp, first_data_segment(wr)),
				    wr->bytes | (wr->is_inline ? MLX5_INLINE_SEG : 0), 1, 2);
}

void test_qp_write_control(struct test_qp *qp, const struct test_wr *wr)
{
	mlx5dv_set_ctrl_seg(segment_at(qp, 0), qp->built, wr->opcode, 0, qp->qpn,
			    wr->signaled ? MLX5_WQE_CTRL_CQ_UPDATE : 0, segments_of(wr), 0, 0);
	qp->built += test_wr_wqebbs(wr);
}

void test_qp_ring(struct test_qp *qp)
{
	qp->dbrec = htobe32(qp->built % SQ_SPAN);
}

void test_qp_build(struct test_qp *qp, uint32_t count, struct test_wr wr)
{
	for (; count; count--) {
		test_qp_write_body(qp, &wr);
		test_qp_write_control(qp, &wr);
	}
}

void test_qp_post(struct test_qp *qp, uint32_t count, struct test_wr wr)
{
	test_qp_build(qp, count, wr);
	test_qp_ring(qp);
}
