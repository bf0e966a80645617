// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/source/mlx5/older.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <string.h>

#include "abi/older.h"
#include "host/libmlx5.h"
#include "mlx5_older.skel.h"
#include "util/job.h"
#include "util/util.h"

/* The process runs on while it is read, so one copy of its objects may mislead. */
#define ATTEMPTS 2

struct search {
	uint64_t handle;
	struct older_qp qp;
	int err;
};

/* A CQ that is not recognised is left with no doorbell record. */
static int read_cq(struct older_qp *qp, size_t which, uint64_t handle)
{
	struct cq_place *place = &qp->cqs[which];

	*place = (struct cq_place){ .object = handle, .found_ns = clock_ns() };
	if (which && handle == qp->cqs[0].object) {
		*place = qp->cqs[0];
		qp->cqns[which] = qp->cqns[0];
	} else if (handle &&
		   libmlx5_read_cq((pid_t)qp->thread, handle, place, &qp->cqns[which]) == -EAGAIN) {
		return -EAGAIN;
	}
	return 0;
}

static void run_search(void *data)
{
	struct search *search = data;
	struct older_qp *qp = &search->qp;
	struct libmlx5_object object;
	struct verbs_qp_head head;

	search->err = libmlx5_copy((pid_t)qp->thread, search->handle, &object);
	if (!search->err && !verbs_is_target(qp->type))
		search->err = libmlx5_find_sq(&object, &qp->sq);
	if (search->err || qp->type == QP_TYPE_XRC_TGT)
		return;
	/* Besides raw Ethernet, only IPoIB's QPs have such a buffer, and those pass for UD. */
	qp->sq.is_separate =
		qp->type == QP_TYPE_RAW_PACKET || (qp->type == QP_TYPE_UD && qp->sq.is_separate);
	memcpy(&head, object.words, sizeof(head));
	qp->has_rq = !head.srq && (qp->type == QP_TYPE_RC || qp->type == QP_TYPE_UC);
	/* An XRC initiator keeps whichever CQ it was given for receives, and the kernel does not.
	 */
	search->err = read_cq(qp, 0, head.cqs[0]) ?:
			      read_cq(qp, 1, qp->type == QP_TYPE_XRC_INI ? 0 : head.cqs[1]);
}

static bool start(struct older *older, const struct registry *registry)
{
	int err;

	if (older->object || older->has_failed)
		return older->object;
	older->object = mlx5_older_bpf__open_opts(object_options());
	if (older->object)
		older->object->rodata->has_btf = registry->has_btf;
	err = older->object ? object_load(older->object->skeleton, registry->maps) : -errno;
	if (!err)
		return true;
	log_line("the queues of older mlx5 QPs cannot be found: %s; -v says more", strerror(-err));
	older_stop(older);
	older->has_failed = true;
	return false;
}

void older_stop(struct older *older)
{
	mlx5_older_bpf__destroy(older->object);
	*older = (struct older){};
}

static struct search search_for(const struct qp *qp)
{
	return (struct search){
		.handle = qp->binding.by_handle.name,
		.qp = { .id = qp->binding.id,
			.pid = qp->owner->identity.pid,
			.thread = qp->owner->thread,
			.qpn = qp->identity.local.qpn,
			/* Of mlx5_ib's own types, only a DCI has a send queue. */
			.type = qp->type == QP_TYPE_DRIVER ? QP_TYPE_DCI : qp->type,
			.is_connected = qp->state >= QP_STATE_RTR },
	};
}

int older_find_queues(struct older *older, const struct registry *registry, const struct qp *qp,
		      struct mlx5_summary *queues)
{
	static const struct job_kind kind = { JOB_PROCESS_MEMORY, sizeof(struct search), run_search,
					      NULL };
	LIBBPF_OPTS(bpf_test_run_opts, run);

	if (!start(older, registry))
		return 0;
	for (int i = 0; i < ATTEMPTS && !queues->known; i++) {
		struct search search = search_for(qp);
		int err = job_call(&kind, qp->owner->thread, &search) ?: search.err;

		if (err == -EAGAIN)
			return err;
		if (err)
			continue;
		older->object->bss->older = search.qp;
		if (!bpf_prog_test_run_opts(bpf_program__fd(older->object->progs.place), &run))
			*queues = older->object->bss->older.queues;
	}
	if (!queues->has_cqs && qp->type != QP_TYPE_XRC_TGT)
		log_debug("pid %d: the %s of QP %lld could not be proven", qp->owner->thread,
			  queues->known ? "CQs" : "send queue", (long long)qp->identity.local.qpn);
	return 0;
}
