// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Counts the WRs that a process posts, with uprobes on its provider's functions, and its UCX calls.
 * Needs no module BTF. It cannot see receives, or programs that write WQEs without calling the
 * provider.
 */

/* Writes, reads and sends of every size up to 2^32, atomics, and the rest. */
#define BATCH_CELLS (3 * 33 + 2)

#include "source/batch.h"
#include "lib/update.h"
#include "source/ucx_call.h"
#include <asm/ptrace.h>
#include <bpf/bpf_tracing.h>

/* Creating a map entry is the costliest step of a post, so this many are kept for reuse. */
#define MAX_KEPT 1024
#define MAX_IN_PROGRESS 4096

/* One entry for each thread inside a post, and one for each open ibv_wr_* batch. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, MAX_KEPT + MAX_IN_PROGRESS);
	__type(key, struct batch_key);
	__type(value, struct batch);
} batches SEC(".maps");

_Static_assert(__builtin_offsetof(struct batch, live) == BATCH_LIVE_OFFSET, "see shared.h");

/* User space corrects this when it removes a process's batches. */
__u32 kept_batches;

/* If this is false, the verifier skips the code for UCX. */
const volatile bool counts_ucx;

/* Before Linux 5.15 a uprobe has no cookie, so user space keeps the cookies in `sites`. */
const volatile bool has_cookies = true;

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__type(key, struct site_key);
	__type(value, __u64);
} sites SEC(".maps");

/* Zero if it is not known. */
static __always_inline __u64 cookie_of(struct pt_regs *ctx, bool on_return)
{
	struct site_key key;
	__u64 *cookie;

	if (has_cookies)
		return bpf_get_attach_cookie(ctx);
	key.pid = process_pid(bpf_get_current_task());
	key.address = on_return ? 0 : PT_REGS_IP(ctx);
	cookie = bpf_map_lookup_elem(&sites, &key);
	return cookie ? *cookie : 0;
}

static struct batch *batch_find(__u64 who, __u64 what)
{
	return bpf_map_lookup_elem(&batches, &(struct batch_key){ who >> 32, who, what });
}

static bool wr_read(struct work_request *request, __u64 address)
{
	struct verbs_send_wr wr;

	if (bpf_probe_read_user(&wr, sizeof(wr), (const void *)address))
		return false;
	*request = (struct work_request){ wr.next, wr.sg_list, wr.num_sge, op_of(wr.opcode) };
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

static struct batch *find(const struct batch_key *key)
{
	struct batch *batch = bpf_map_lookup_elem(&batches, key);

	return batch && batch->live ? batch : NULL;
}

static struct batch *begin(const struct batch_key *key)
{
	struct batch *batch = bpf_map_lookup_elem(&batches, key);

	if (!batch) {
		batch = batch_open(&batches, key, (__u64)key->pid << 32 | key->thread, key->handle);
		if (!batch)
			return NULL;
		batch->kept = kept_batches < MAX_KEPT;
		__sync_fetch_and_add(&kept_batches, batch->kept);
	}
	__builtin_memset(batch, 0, __builtin_offsetof(struct batch, live));
	batch->live = true;
	return batch;
}

static void end(const struct batch_key *key, struct batch *batch)
{
	batch->live = false;
	if (!batch->kept)
		bpf_map_delete_elem(&batches, key);
}

/* Of a process's QPs, only those on rxe have an alias by number. */
static bool is_counted_in_kernel(const struct qp_binding *qp)
{
	struct shared_state *shared = state_get();

	return qp->by_number.scope && shared && shared->reads_rxe_queues;
}

static struct batch *begin_for(const struct batch_key *key, __u64 handle)
{
	struct qp_alias alias = { key->pid, handle };
	struct qp_binding *qp = bpf_map_lookup_elem(&aliases, &alias);
	/* User space knows which QPs the maps lack, and reports those as unseen. */
	struct batch *batch = qp && !is_counted_in_kernel(qp) ? begin(key) : NULL;

	if (batch)
		batch->qp = qp->id;
	return batch;
}

static void end_wr_batch(const struct batch_key *key, bool accepted)
{
	struct batch *batch = find(key);

	if (!batch)
		return;
	if (accepted)
		batch_commit(batch);
	end(key, batch);
}

static void finish_call(const struct batch_key *call, bool failed)
{
	struct batch *batch = find(call);
	__u64 refused = 0;

	if (!batch)
		return;
	if (batch->completing) {
		end_wr_batch(&(struct batch_key){ call->pid, call->thread, batch->completing },
			     !failed);
	} else if (batch->first) {
		if (failed)
			bpf_probe_read_user(&refused, sizeof(refused), (const void *)batch->bad_wr);
		wr_list_commit(batch, failed, refused);
	}
	end(call, batch);
}

static void post_send(struct pt_regs *ctx, const struct batch_key *call)
{
	struct batch *batch = begin_for(call, PT_REGS_PARM1(ctx));

	if (!batch)
		return;
	batch->first = PT_REGS_PARM2(ctx);
	batch->bad_wr = PT_REGS_PARM3(ctx);
	wr_list_walk(batch, 0);
}

/* The return probe cannot know the QP, so the entry for the thread's call names it. */
static void wr_complete(const struct batch_key *key, const struct batch_key *call)
{
	struct batch *batch = find(key);

	if (!batch) {
		batch = begin_for(key, key->handle);
		if (!batch)
			return;
		batch->miss = MISS_BEGUN_EARLIER;
	}
	if (batch->building)
		batch_add(batch);
	batch = begin(call);
	if (batch)
		batch->completing = key->handle;
}

/*
 * A builder such as ibv_wr_send() begins a WR, and a setter such as ibv_wr_set_sge() may then give
 * its size. A setter with no builder before it belongs to a vendor-specific WR.
 */
static void wr_build(struct pt_regs *ctx, const struct batch_key *key, __u32 role)
{
	struct batch *batch = find(key);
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

/* Charges the trap to the process. Returns false if it is over its budget. */
static bool budget_allows(__u64 cookie)
{
	__u32 index = (__u32)cookie >> COOKIE_COUNTER_SHIFT;
	struct trap_counter *trap_counter =
		index ? bpf_map_lookup_elem(&trap_counters, &index) : NULL;

	if (!trap_counter)
		return true;
	__sync_fetch_and_add(&trap_counter->traps, 1);
	return !trap_counter->closed;
}

SEC("uprobe")
int enter(struct pt_regs *ctx)
{
	__u64 cookie = cookie_of(ctx, false);
	struct batch_key key = key_of(cookie, PT_REGS_PARM1(ctx));
	struct batch_key call = { key.pid, key.thread, 0 };
	__u32 role = cookie & COOKIE_ROLE_MASK;

	keep_own_stack(ctx);
	if (!cookie || !budget_allows(cookie))
		return 0;
	if (counts_ucx && role >= ROLE_UCX) {
		ucx_count(ctx, key.pid, role - ROLE_UCX);
		return 0;
	}
	if (role == ROLE_POST_SEND) {
		post_send(ctx, &call);
	} else if (role == ROLE_COMPLETE) {
		wr_complete(&key, &call);
	} else {
		if (role == ROLE_START)
			begin_for(&key, key.handle);
		else if (role == ROLE_ABORT)
			end_wr_batch(&key, false);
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
	__u64 cookie = cookie_of(ctx, true);
	struct batch_key call = key_of(cookie, 0);

	keep_own_stack(ctx);
	if (budget_allows(cookie))
		finish_call(&call, (int)PT_REGS_RC(ctx) != 0);
	return 0;
}
