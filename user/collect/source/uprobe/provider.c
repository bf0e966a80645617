// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/source/uprobe/provider.h"

#include "util/util.h"

static const struct {
	enum verbs_wr_function slot;
	unsigned int role;
	enum provider_need need;
} wr_functions[] = {
	{ WR_COMPLETE, ROLE_COMPLETE, NEED_FOR_WR },
	{ WR_ABORT, ROLE_ABORT, NEED_FOR_WR },
	{ WR_SET_SGE, ROLE_SET_SGE, NEED_FOR_WR },
	{ WR_SET_SGE_LIST, ROLE_SET_LIST, NEED_ALWAYS },
	{ WR_SET_INLINE_DATA, ROLE_SET_INLINE, NEED_ALWAYS },
	{ WR_SET_INLINE_DATA_LIST, ROLE_SET_LIST, NEED_ALWAYS },
	{ WR_RDMA_WRITE, ROLE_BUILD + OP_WRITE, NEED_ALWAYS },
	{ WR_RDMA_WRITE_IMM, ROLE_BUILD + OP_WRITE, NEED_ALWAYS },
	{ WR_RDMA_READ, ROLE_BUILD + OP_READ, NEED_ALWAYS },
	{ WR_SEND, ROLE_BUILD + OP_SEND, NEED_ALWAYS },
	{ WR_SEND_IMM, ROLE_BUILD + OP_SEND, NEED_ALWAYS },
	{ WR_SEND_INV, ROLE_BUILD + OP_SEND, NEED_ALWAYS },
	{ WR_SEND_TSO, ROLE_BUILD + OP_SEND, NEED_ALWAYS },
	{ WR_ATOMIC_CMP_SWP, ROLE_BUILD + OP_ATOMIC, NEED_ALWAYS },
	{ WR_ATOMIC_FETCH_ADD, ROLE_BUILD + OP_ATOMIC, NEED_ALWAYS },
	{ WR_BIND_MW, ROLE_BUILD + OP_OTHER, NEED_ALWAYS },
	{ WR_LOCAL_INV, ROLE_BUILD + OP_OTHER, NEED_ALWAYS },
	{ WR_ATOMIC_WRITE, ROLE_BUILD + OP_ATOMIC, NEED_OPTIONAL },
	{ WR_FLUSH, ROLE_BUILD + OP_OTHER, NEED_OPTIONAL },
	{ WR_START, ROLE_START, NEED_FOR_WR },
};

/* Nothing is mapped below this; such a value is a flag word, not a pointer. */
#define LOWEST_ADDRESS 0x10000

/* Only a private flag says whether an ibv_qp is an ibv_qp_ex, so the pointers have to. */
static bool may_have_wr_api(const struct verbs_qp *verbs)
{
	for (size_t i = 0; i < ARRAY_SIZE(wr_functions); i++) {
		uint64_t address = verbs->wr[wr_functions[i].slot];

		if (wr_functions[i].need == NEED_FOR_WR && address < LOWEST_ADDRESS)
			return false;
		/* A context may lie beyond a small QP, and its poll_cq must get no uprobe. */
		if (address && (address == verbs->poll_cq || address == verbs->post_send))
			return false;
	}
	return true;
}

size_t provider_functions(const struct verbs_qp *verbs, struct provider_function *functions)
{
	size_t count = 0;

	functions[count++] =
		(struct provider_function){ verbs->post_send, ROLE_POST_SEND, NEED_ALWAYS };
	if (!may_have_wr_api(verbs))
		return count;
	for (size_t i = 0; i < ARRAY_SIZE(wr_functions); i++) {
		uint64_t address = verbs->wr[wr_functions[i].slot];

		if (address >= LOWEST_ADDRESS)
			functions[count++] =
				(struct provider_function){ address, wr_functions[i].role,
							    wr_functions[i].need };
	}
	return count;
}

/* Some providers fill in the wr_* pointers after creation, and libmlx5 swaps one at RTS. */
bool provider_is_final(const struct verbs_qp *verbs)
{
	return verbs->post_send &&
	       verbs->state >= (may_have_wr_api(verbs) ? QP_STATE_RTS : QP_STATE_INIT);
}
