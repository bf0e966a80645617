/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The send-queue decoder against the real libmlx5. main.c says what is checked. */
#ifndef PROPERTIES_H
#define PROPERTIES_H

#include <infiniband/mlx5dv.h>

#include "../reader/programs.h"

#define DEPTH 16
#define MAX_WR_SGES 8
#define MAX_INLINE 200
#define MAX_HEADER 90

struct wqe {
	enum op op;
	uint64_t bytes;
	uint32_t start; /* its index */
};

/* What a QP's WQEs carry, if that is not RDMA. */
enum frames {
	NO_FRAMES,
	ETHERNET_FRAMES,
	IPOIB_FRAMES,
};

/* One kind of QP, used through one API. */
struct subject {
	const char *name;
	enum ibv_qp_type type;
	enum frames frames;
	bool wr_api;
	uint32_t opcodes; /* a bit for each enum ibv_wr_opcode */
};

struct rig {
	const struct subject *subject;
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_mr *mr;
	struct ibv_ah *ah;
	struct ibv_ah_attr address;
	struct ibv_cq *cq;
	struct ibv_qp *qp;
	struct mlx5dv_qp queue;
	unsigned int seed;
};

#define CHECK(condition) ((condition) ? (void)0 : fail(#condition, __FILE__, __LINE__))
_Noreturn void fail(const char *what, const char *file, int line);

extern const struct subject subjects[];

unsigned int pick(struct rig *rig, unsigned int choices);
void rig_open(struct rig *rig, const char *device);
/* Raw Ethernet needs a RoCE port, and IPoIB an InfiniBand one. */
bool rig_supports(const struct rig *rig, const struct subject *subject);
void rig_make_qp(struct rig *rig, const struct subject *subject);
/* Posts a random WR, and returns what the decoder should make of it. */
struct wqe post_random(struct rig *rig);
/* Has libmlx5 write so many WQEs, and then abort them with no doorbell. */
void abort_random(struct rig *rig, unsigned int count);

#endif
