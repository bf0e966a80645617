/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* One end of a connection, with the attributes that have to suit those of the other. */
#ifndef MODEL_QP_END_H
#define MODEL_QP_END_H

#include <stddef.h>

#include "model/identity.h"

/* With the kernel's values. An InfiniBand GID has no type that could differ. */
enum gid_type {
	GID_ROCE_V1 = 1,
	GID_ROCE_V2,
};

/* Each may be UNKNOWN. */
struct qp_attributes {
	int32_t path_mtu;
	int32_t first_sq_psn;
	int32_t first_rq_psn;
	int32_t gid_type;
	int32_t access; /* of ACCESS_REMOTE_ALL */
	int32_t max_rd_atomic;
	int32_t max_dest_rd_atomic;
	/* For each operation that it was seen to post, the longest WR, rounded up to a power of 2.
	 */
	int32_t posted[OP_RECV];
	int32_t has_all_posts; /* 1 if no other WR can be the one that has just failed */
	int32_t has_received;  /* 1 if it has accepted a packet */
};

/* clang-format off */
#define QP_ATTRIBUTES_UNKNOWN \
	{ UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, \
	  { UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN }, UNKNOWN, UNKNOWN }
/* clang-format on */

extern const struct qp_attributes qp_attributes_unknown;

/* How an attribute is shown and recorded. */
struct qp_attribute {
	const char *name;
	size_t offset;
	const char *const *words; /* by value, if it is not shown as a number; some may be NULL */
	int32_t max;
	bool is_flag;
};

#define QP_ATTRIBUTES (sizeof(struct qp_attributes) / sizeof(int32_t))
extern const struct qp_attribute qp_attribute_table[QP_ATTRIBUTES];

static inline int32_t *qp_attribute_in(const struct qp_attributes *all, size_t index)
{
	return (int32_t *)((const char *)all + qp_attribute_table[index].offset);
}

bool qp_attributes_are_equal(const struct qp_attributes *a, const struct qp_attributes *b);
bool qp_attributes_are_known(const struct qp_attributes *attributes);
bool qp_attributes_have_posts(const struct qp_attributes *attributes);
const char *name_of_gid_type(enum gid_type type);

/* What became of an end, as far as that explains why it does not answer. */
enum end_stage {
	STAGE_UNKNOWN,
	STAGE_UNCONNECTED, /* it has not reached RTR */
	STAGE_CONNECTED,   /* and it may have failed since */
	STAGE_GONE,	   /* it was destroyed or reset */
	STAGES,
};

extern const char *const end_stage_names[STAGES];

struct qp_end {
	int64_t pid;
	struct endpoint local;
	struct endpoint peer;
	enum end_stage stage;
	struct qp_attributes attributes;
};

extern const struct qp_end qp_end_unknown;

/* False only if it is known that one sends to another GID than the other uses. */
bool qp_end_mirrors_gids(const struct qp_end *a, const struct qp_end *b);

/* The two ends of a QP that has failed. */
struct comparison {
	struct qp_end own;
	int64_t age_ns; /* how long that had been connected; may be UNKNOWN */
	bool has_other;
	struct qp_end other;
	const char *mismatch; /* the constant that names what explains the failure, or NULL */
};

#endif
