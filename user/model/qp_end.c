// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "model/qp_end.h"

#include <string.h>

#define MAX_PSN 0xffffff

const struct qp_attributes qp_attributes_unknown = QP_ATTRIBUTES_UNKNOWN;
const struct qp_end qp_end_unknown = { UNKNOWN, ENDPOINT_UNKNOWN, ENDPOINT_UNKNOWN, STAGE_UNKNOWN,
				       QP_ATTRIBUTES_UNKNOWN };

const char *const end_stage_names[STAGES] = {
	[STAGE_UNCONNECTED] = "unconnected",
	[STAGE_CONNECTED] = "connected",
	[STAGE_GONE] = "gone",
};

static const char *const gid_types[] = { [GID_ROCE_V1] = "RoCE v1", [GID_ROCE_V2] = "RoCE v2" };

static const char *const accesses[] = {
	[0] = "none",
	[ACCESS_REMOTE_WRITE] = "write",
	[ACCESS_REMOTE_READ] = "read",
	[ACCESS_REMOTE_WRITE | ACCESS_REMOTE_READ] = "write+read",
	[ACCESS_REMOTE_ATOMIC] = "atomic",
	[ACCESS_REMOTE_WRITE | ACCESS_REMOTE_ATOMIC] = "write+atomic",
	[ACCESS_REMOTE_READ | ACCESS_REMOTE_ATOMIC] = "read+atomic",
	[ACCESS_REMOTE_ALL] = "write+read+atomic",
};

#define AT(member) offsetof(struct qp_attributes, member)

const struct qp_attribute qp_attribute_table[QP_ATTRIBUTES] = {
	{ "mtu", AT(path_mtu), .max = INT32_MAX },
	{ "first_sq_psn", AT(first_sq_psn), .max = MAX_PSN },
	{ "first_rq_psn", AT(first_rq_psn), .max = MAX_PSN },
	{ "gid_type", AT(gid_type), .words = gid_types, .max = GID_ROCE_V2 },
	{ "remote_access", AT(access), .words = accesses, .max = ACCESS_REMOTE_ALL },
	{ "max_rd_atomic", AT(max_rd_atomic), .max = UINT8_MAX },
	{ "max_dest_rd_atomic", AT(max_dest_rd_atomic), .max = UINT8_MAX },
	{ "writes_up_to", AT(posted[OP_WRITE]), .max = INT32_MAX },
	{ "reads_up_to", AT(posted[OP_READ]), .max = INT32_MAX },
	{ "sends_up_to", AT(posted[OP_SEND]), .max = INT32_MAX },
	{ "atomics_up_to", AT(posted[OP_ATOMIC]), .max = INT32_MAX },
	{ "all_posts_seen", AT(has_all_posts), .is_flag = true },
	{ "has_received", AT(has_received), .is_flag = true },
};

bool qp_attributes_are_equal(const struct qp_attributes *a, const struct qp_attributes *b)
{
	return !memcmp(a, b, sizeof(*a));
}

bool qp_attributes_are_known(const struct qp_attributes *attributes)
{
	return !qp_attributes_are_equal(attributes, &qp_attributes_unknown);
}

bool qp_attributes_have_posts(const struct qp_attributes *attributes)
{
	return memcmp(attributes->posted, qp_attributes_unknown.posted,
		      sizeof(attributes->posted)) != 0;
}

const char *name_of_gid_type(enum gid_type type)
{
	return gid_types[type];
}

/* Where there are LIDs, packets are routed by those, and only one end need use a GRH. */
static bool gids_differ(const struct endpoint *a, const struct endpoint *b)
{
	return a->lid == UNKNOWN && b->lid == UNKNOWN && a->gid[0] && b->gid[0] &&
	       strcmp(a->gid, b->gid) != 0;
}

bool qp_end_mirrors_gids(const struct qp_end *a, const struct qp_end *b)
{
	return !gids_differ(&a->local, &b->peer) && !gids_differ(&a->peer, &b->local);
}
