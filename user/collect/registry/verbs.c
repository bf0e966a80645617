// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/registry/verbs.h"

#include "host/proc.h"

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
