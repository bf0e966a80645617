// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/registry/verbs.h"

#include "host/proc.h"
#include "util/util.h"

static long copy_from_thread(void *thread, void *to, __u32 size, __u64 from)
{
	return proc_read_memory(*(pid_t *)thread, to, size, from);
}

bool verbs_read(struct verbs_qp *verbs, const struct owner *owner, uint64_t handle)
{
	pid_t thread = owner->thread;

	*verbs = (struct verbs_qp){};
	if (thread && !owner->ended && handle)
		verbs_qp_read(verbs, handle, copy_from_thread, &thread);
	return verbs->post_send;
}

bool verbs_cqs_were_resized(const struct qp *qp)
{
	const uint32_t entries[] = { qp->queues.send_cq.entries, qp->queues.recv_cq.entries };
	pid_t thread = qp->owner->thread;
	struct verbs_qp_head head;
	uint32_t last;

	if (!qp->binding.dbrecs[DBREC_SEND_CQ] || !thread ||
	    proc_read_memory(thread, &head, sizeof(head), qp->binding.by_handle.name) ||
	    head.qp_num != qp->identity.local.qpn)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(entries); i++)
		if (!proc_read_memory(thread, &last, sizeof(last), head.cqs[i] + VERBS_CQ_CQE) &&
		    last + 1 != entries[i])
			return true;
	return false;
}
