// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Enters an older QP into the `places` map, where mlx5_ib has no BTF. User space has found its
 * queues in the process, and runs this to have them proven. It hooks nothing.
 */
#include "abi/older.h"
#include "lib/xarray.h"
#include "mlx5/proof.h"
#include "mlx5/queues.h"

/* Whether discovery has ib_core's BTF, which decides how a CQ is named. */
const volatile bool has_btf;

struct older_qp older;
static struct mlx5_places proven;

/* `thread` is an id in the pid namespace of the current task. Returns zero if it has gone. */
static __always_inline __u64 mm_of_thread(__u64 thread)
{
	struct pid *pid = BPF_CORE_READ((struct task_struct *)bpf_get_current_task(), thread_pid);
	struct upid *number = (void *)pid->numbers +
			      (__u64)BPF_CORE_READ(pid, level) * bpf_core_type_size(struct upid);
	struct pid_namespace *space = BPF_CORE_READ(number, ns);
	void *link;

	pid = (void *)xarray_step(&space->idr.idr_rt, &thread);
	link = BPF_CORE_READ(pid, tasks[0].first);
	if (!link)
		return 0;
	link -= bpf_core_field_offset(struct task_struct, pid_links);
	return (__u64)BPF_CORE_READ((struct task_struct *)link, mm);
}

__verified_alone int prove_cq(__u32 which)
{
	const struct cq_place *guess = &older.cqs[which & 1];
	struct cq_place *place = &proven.cqs[which & 1];
	struct qp_alias key = { older.pid, guess->object };
	struct uobject_info *created = bpf_map_lookup_elem(&made, &key);
	__u64 cq;

	if (!guess->object)
		return true;
	cq = cq_of_qp(older.id.address, guess->object);
	if (!guess->dbrec || !cq_is_proven(cq, guess, older.cqns[which & 1]))
		return false;
	*place = *guess;
	place->serial = created ? created->made_ns : CQ_SERIAL_UNKNOWN;
	if (has_btf)
		place->object = cq;
	return true;
}

static __always_inline bool prove_queues(void)
{
	proven = (struct mlx5_places){ .mm = mm_of_thread(older.thread),
				       .sq = older.sq.start,
				       .sq_dbrec = older.sq.dbrec ?
							   older.sq.dbrec + DBREC_SEND_OFFSET :
							   0,
				       .sq_wqebbs = older.sq.wqebbs,
				       .qpn = older.qpn,
				       .type = older.type,
				       .separate_sq = older.sq.is_separate,
				       .is_connected = older.is_connected,
				       .has_rq = older.has_rq };
	if (!proven.mm)
		return false;
	/* A target has no send queue, but its number may be only the process's word so far. */
	if (verbs_is_target(older.type) ? !after_number(older.id.address, older.qpn, ~0ULL) :
					  !sq_is_proven(older.id.address, &older.sq))
		return false;
	/* One CQ alone would be taken for all of the QP's completions. */
	if (!prove_cq(0) || !prove_cq(1))
		proven.cqs[0].dbrec = proven.cqs[1].dbrec = 0;
	return true;
}

SEC("raw_tracepoint")
int place(void *ctx)
{
	__u64 address = older.id.address;
	struct mlx5_places *all = places_find(address);
	struct qp_binding *binding;

	/* A hook has entered it, if it was created while tracing and only its update was lost. */
	if (!all && prove_queues())
		bpf_map_update_elem(&places, &address, &proven, BPF_NOEXIST);
	/* Its destruction removes the binding first, so either that sees the entry or this does. */
	binding = bpf_map_lookup_elem(&qps, &address);
	if (!binding && !all)
		places_remove(address);
	all = places_find(address);
	if (all && binding && binding->id.born_ns == older.id.born_ns)
		older.queues = mlx5_summarise(all);
	return 0;
}
