/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* An RC QP's queues in the test's own memory, written as libmlx5 and the NIC write them. */
#ifndef READER_QUEUES_H
#define READER_QUEUES_H

#include <infiniband/mlx5dv.h>

#include "programs.h"

#define TEST_MM 0x1000

struct test_cq {
	struct mlx5_cqe64 *cqes;
	uint32_t entries;
	uint32_t written;
	uint32_t polled;
	__be32 dbrec;
	uint64_t serial;
	uint64_t clock; /* each CQE takes one tick */
	bool lacks_timestamps;
};

struct test_qp {
	struct qp_id id;
	uint32_t qpn;
	uint8_t (*wqebbs)[WQEBB_SIZE];
	uint32_t entries;
	uint32_t built; /* the index after the latest WQE, which may have had no doorbell yet */
	__be32 rq_dbrec __attribute__((aligned(DBREC_SIZE)));
	__be32 dbrec;
	struct test_cq *cq;
	struct mlx5_places places;
};

struct test_wr {
	uint8_t opcode;
	uint32_t bytes;
	bool is_inline;
	bool signaled;
};

/* Gives the CQ a new buffer, whether or not it has one. */
void test_cq_allocate(struct test_cq *cq, uint32_t entries);
/* Returns the CQE, for a test to change. */
struct mlx5_cqe64 *test_cq_write(struct test_cq *cq, uint8_t opcode, uint32_t qpn, uint32_t bytes,
				 uint16_t wqe_counter);
/* The program polls every CQE that has been written. */
void test_cq_poll(struct test_cq *cq);

/* Also tells the programs of it, as discovery would. `cq` may be NULL. */
void test_qp_create(struct test_qp *qp, uint32_t qpn, uint32_t entries, struct test_cq *cq);
uint32_t test_wr_wqebbs(const struct test_wr *wr);
/* ibv_post_send() writes a WQE's control segment last. These two are its halves. */
void test_qp_write_body(struct test_qp *qp, const struct test_wr *wr);
void test_qp_write_control(struct test_qp *qp, const struct test_wr *wr);
void test_qp_ring(struct test_qp *qp);
/* Writes so many WQEs, with no doorbell. */
void test_qp_build(struct test_qp *qp, uint32_t count, struct test_wr wr);
void test_qp_post(struct test_qp *qp, uint32_t count, struct test_wr wr);

#endif
