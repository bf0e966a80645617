// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Counts what a process posts, from uprobes on its provider's functions. Needs no kernel types.
 * Blind to receives, and to programs that write queue entries without calling the provider.
 */

/* Writes, reads and sends of every size up to 2^32, atomics, and the rest. */
#define BATCH_CELLS (3 * 33 + 2)

#include "batch.h"
#include <asm/ptrace.h>
#include <bpf/bpf_tracing.h>

/* One entry for each thread inside a post, and one for each open ibv_wr_* batch. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 4096);
	__type(key, struct batch_key);
	__type(value, struct batch);
} batches SEC(".maps");

static bool request_read(struct request *request, __u64 address)
{
	struct verbs_send_wr wr;

	if (bpf_probe_read_user(&wr, sizeof(wr), (const void *)address))
		return false;
	*request = (struct request){ wr.next, wr.sg_list, wr.num_sge, op_of(wr.opcode) };
	return true;
}

/* Also reads an ibv_data_buf, whose length fits its lower half if any provider accepts it. */
static bool sge_length(__u32 *length, __u64 sg_list, __u32 index)
{
	__u64 address = sg_list + (__u64)index * VERBS_SGE_SIZE + VERBS_SGE_LENGTH;

	return !bpf_probe_read_user(length, sizeof(*length), (const void *)address);
}

static struct batch_key key_of(__u64 cookie, __u64 handle)
{
	return (struct batch_key){ cookie >> COOKIE_PID_SHIFT, bpf_get_current_pid_tgid(), handle };
}

static struct batch *open_for(const struct batch_key *key, __u64 handle)
{
	struct qp_alias alias = { key->pid, handle };
	struct qp_binding *qp = bpf_map_lookup_elem(&aliases, &alias);

	/* User space knows which QPs the maps lack, and reports those as unseen. */
	return qp ? batch_open(&batches, key, qp) : NULL;
}

static void finish_call(const struct batch_key *call, bool failed)
{
	struct batch *batch = bpf_map_lookup_elem(&batches, call);
	__u64 refused = 0;

	if (!batch)
		return;
	if (batch->first) {
		if (failed)
			bpf_probe_read_user(&refused, sizeof(refused), (const void *)batch->bad_wr);
		chain_commit(batch, failed, refused);
	} else if (!failed) {
		batch_commit(batch);
	}
	bpf_map_delete_elem(&batches, call);
}

static void post_send(struct pt_regs *ctx, const struct batch_key *call)
{
	struct batch *batch = open_for(call, PT_REGS_PARM1(ctx));

	if (!batch)
		return;
	batch->first = PT_REGS_PARM2(ctx);
	batch->bad_wr = PT_REGS_PARM3(ctx);
	chain_walk(batch, 0);
}

/* The return probe cannot know the QP, so the batch moves to the key of the thread's call. */
static void wr_complete(const struct batch_key *key, const struct batch_key *call)
{
	struct batch *batch = bpf_map_lookup_elem(&batches, key);

	if (!batch) {
		batch = open_for(call, key->handle);
		if (batch)
			batch->miss = MISS_BEGUN_EARLIER;
		return;
	}
	if (batch->building)
		batch_add(batch);
	if (bpf_map_update_elem(&batches, call, batch, BPF_ANY))
		lose_count();
	bpf_map_delete_elem(&batches, key);
}

/*
 * A builder begins a request, and a setter, if there is one, gives its size. A setter with no
 * builder before it belongs to a vendor's own kind of request.
 */
static void wr_build(struct pt_regs *ctx, const struct batch_key *key, __u32 role)
{
	struct batch *batch = bpf_map_lookup_elem(&batches, key);
	bool unreadable = false;

	if (!batch)
		return;
	if (batch->building) {
		if (role == ROLE_SET_SGE)
			batch->size = (__u32)PT_REGS_PARM4(ctx);
		else if (role == ROLE_SET_INLINE)
			batch->size = PT_REGS_PARM3(ctx);
		else if (role == ROLE_SET_LIST)
			unreadable = batch_measure(batch, PT_REGS_PARM3(ctx), PT_REGS_PARM2(ctx));
		if (!unreadable)
			batch_add(batch);
	}
	batch->building = role >= ROLE_BUILD;
	batch->op = role - ROLE_BUILD;
	batch->size = 0;
}

SEC("uprobe")
int enter(struct pt_regs *ctx)
{
	__u64 cookie = bpf_get_attach_cookie(ctx);
	struct batch_key key = key_of(cookie, PT_REGS_PARM1(ctx));
	struct batch_key call = key_of(cookie, 0);
	__u32 role = cookie & COOKIE_ROLE_MASK;

	if (role == ROLE_POST_SEND) {
		post_send(ctx, &call);
	} else if (role == ROLE_COMPLETE) {
		wr_complete(&key, &call);
	} else {
		if (role == ROLE_START)
			open_for(&key, key.handle);
		else if (role == ROLE_ABORT)
			bpf_map_delete_elem(&batches, &key);
		else
			wr_build(ctx, &key, role);
		return 0;
	}
	if (cookie & COOKIE_NO_RETURN_PROBE)
		finish_call(&call, false);
	return 0;
}

/* Some kernels also run this for other traced processes; the pid in the key keeps them apart. */
SEC("uretprobe")
int leave(struct pt_regs *ctx)
{
	struct batch_key call = key_of(bpf_get_attach_cookie(ctx), 0);

	finish_call(&call, (int)PT_REGS_RC(ctx) != 0);
	return 0;
}
