// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The timing of WRs in the kernel, from the hooks to an interval's latency. The BPF code is built
 * for the host, and the tests play the ULP, the driver and rxe's completer.
 */
#include <math.h>

#include "collect/source/timing/tally.h"
#include "unit.h"

#pragma GCC diagnostic ignored "-Wunknown-pragmas"
#pragma GCC diagnostic ignored "-Wunused-function"
#include "../reader/helpers.h"

/* In place of source/batch.h. */
#define BPF_SOURCE_BATCH_H

struct work_request {
	__u64 next;
	__u32 op;
};

struct batch {
	struct qp_id qp;
	__u64 first, cursor, posted_ns, last_wr_id;
};

static bool wr_read(struct work_request *request, __u64 address);
static struct batch *batch_find(__u64 unused, __u64 cpu);

#define TIMES_WRS
#include "source/timing/rxe.h"
#include "source/timing/ulp.h"

#define MS NS_PER_MS
#define CPUS 2
#define SQ_SLOTS 8
#define WC_SEND 0

struct host host;

struct wr {
	uint64_t wr_id;
	uint32_t flags;
	enum op op;
	const struct wr *next;
};

static struct {
	struct qp qp;
	struct batch calls[CPUS];
	struct tally tally;
	struct interval_span span;
	struct latency latency;
} rig;

static bool wr_read(struct work_request *request, __u64 address)
{
	const struct wr *wr = (const struct wr *)address;

	*request = (struct work_request){ .next = (uintptr_t)wr->next, .op = wr->op };
	return true;
}

static void wr_read_signal(struct wr_signal *signal, __u64 address)
{
	const struct wr *wr = (const struct wr *)address;

	*signal = (struct wr_signal){ wr->wr_id, wr->flags };
}

static struct batch *batch_find(__u64 unused, __u64 cpu)
{
	return &rig.calls[cpu];
}

static void pass(uint64_t ms)
{
	host.now_ns += ms * MS;
}

static void enter_post(unsigned int cpu, const struct wr *list)
{
	rig.calls[cpu] = (struct batch){ .qp = rig.qp.binding.id, .first = (uintptr_t)list };
	host.now_ns++;
	time_post(&rig.calls[cpu], cpu);
}

static void leave_post(unsigned int cpu, const struct wr *refused)
{
	host.now_ns++;
	time_post_done(&rig.calls[cpu], cpu, (uintptr_t)refused);
}

static void post_list(const struct wr *list, const struct wr *refused)
{
	enter_post(0, list);
	leave_post(0, refused);
}

static void post(uint64_t wr_id)
{
	post_list(&(struct wr){ wr_id, SEND_SIGNALED, OP_SEND, NULL }, NULL);
}

static void post_unflagged(uint64_t wr_id)
{
	post_list(&(struct wr){ wr_id, 0, OP_WRITE, NULL }, NULL);
}

static void complete(uint64_t wr_id)
{
	time_completion(&rig.qp.binding.id, wr_id, 0, WC_SEND);
}

static void post_and_complete(uint64_t wr_id, unsigned int times, uint64_t ms)
{
	while (times--) {
		post(wr_id);
		pass(ms);
		complete(wr_id);
	}
}

static size_t posts_held(void)
{
	size_t count = 0;

	FOR_EACH_ENTRY(entry)
	count += entry->map == &posts;
	return count;
}

static bool remove_a_leftover(void)
{
	FOR_EACH_ENTRY(entry)
	{
		struct post_key key = { rig.qp.binding.id, entry->key[2] };

		if (entry->map == &posts &&
		    tally_is_leftover(&rig.tally, &rig.qp, key.name, entry->value)) {
			bpf_map_delete_elem(&posts, &key);
			return true;
		}
	}
	return false;
}

static void end_interval(void)
{
	uint32_t zero = 0;

	rig.span = (struct interval_span){ rig.span.end_ns, ++host.now_ns };
	bpf_map_update_elem(&last_interval, &zero, &rig.span, BPF_ANY);
}

/* Of an interval in which the QP's counts had these reasons. */
static void read_maps(reason_set counted)
{
	const struct timed_qp *timed = bpf_map_lookup_elem(&timed_qps, &rig.qp.binding.id);
	const struct row row = { .sends.reasons = counted };

	if (timed)
		tally_take_qp(&rig.tally, &rig.qp, timed, rig.span);
	FOR_EACH_ENTRY(entry)
	{
		struct cell_key key;

		memcpy(&key, entry->key, sizeof(key));
		if (entry->map == &posts)
			tally_take_post(&rig.tally, &rig.qp, entry->key[2], entry->value, rig.span);
		else if (entry->map == &counts)
			tally_take_cell(&rig.tally, &key, *(struct cell *)entry->value);
	}
	free(rig.latency.ops);
	rig.latency = (struct latency){};
	tally_report(&rig.tally, &rig.qp, &row, rig.span, &rig.latency);
	while (rig.tally.has_leftovers && remove_a_leftover())
		continue;
	rig.tally.has_leftovers = false;
}

static void report(reason_set counted)
{
	end_interval();
	read_maps(counted);
}

/* The WRs that were timed, the sum of their times, and the depth times the time. */
#define expect(count, ms, depth_ms, why)                                               \
	do {                                                                           \
		assert_int_equal(rig.latency.wrs, count);                              \
		assert_int_equal(llround((double)rig.latency.ns / MS), ms);            \
		assert_int_equal(llround(rig.latency.depth_seconds * 1000), depth_ms); \
		assert_reasons(rig.latency.quality.reasons, why);                      \
	} while (0)

static int set_up(void **unused)
{
	host.now_ns = NS_PER_SECOND;
	memset(&rig, 0, sizeof(rig));
	rig.qp.binding.id = (struct qp_id){ 0x1000, 1 };
	rig.qp.epoch.serial = 1;
	report(0);
	return 0;
}

static int tear_down(void **unused)
{
	entries_clear();
	tally_clear(&rig.tally);
	free(rig.latency.ops);
	return 0;
}

static void each_signaled_wr_of_a_list_is_timed(void **unused)
{
	const struct wr send = { 3, SEND_SIGNALED, OP_SEND, NULL };
	const struct wr write = { 0, 0, OP_WRITE, &send };
	const struct wr read = { 1, SEND_SIGNALED, OP_READ, &write };

	expect(0, 0, 0, 0);
	post_list(&read, NULL);
	pass(3);
	time_completion(&rig.qp.binding.id, 3, 0, WC_RECV);
	complete(1);
	pass(7);
	complete(3);
	report(0);
	expect(2, 13, 3 + 2 * 10, 0);
	assert_int_equal(rig.latency.ops[OP_READ].buckets[bucket_of(3 * MS)], 1);
	assert_int_equal(rig.latency.ops[OP_SEND].buckets[bucket_of(10 * MS)], 1);
	assert_int_equal(posts_held(), 0);
	report(0);
	expect(0, 0, 0, 0);
}

static void a_stuck_qp_has_a_depth_in_each_interval(void **unused)
{
	post_unflagged(7);
	post_unflagged(8);
	pass(100);
	report(0);
	expect(0, 0, 0, 0);
	post(1);
	for (int i = 0; i < 2; i++) {
		pass(100);
		report(0);
		expect(0, 0, 3 * 100, 0);
	}
	pass(20);
	complete(1);
	report(0);
	expect(1, 220, 3 * 20, 0);
	assert_int_equal(posts_held(), 0);
}

static void an_older_qp_may_be_stuck_until_a_later_wr_completes(void **unused)
{
	rig.qp.created_ns = LONG_AGO;
	rig.qp.type = QP_TYPE_RC;
	pass(100);
	report(0);
	assert_int_equal(latency_quality_of_means(&rig.latency).accuracy, ACCURACY_ESTIMATED);
	assert_int_equal(latency_quality_of_counts(&rig.latency).accuracy, ACCURACY_EXACT);
	post(1);
	pass(20);
	complete(1);
	report(0);
	expect(1, 20, 20, 0);
}

static void a_wr_may_complete_just_before_the_maps_are_read(void **unused)
{
	post(1);
	pass(100);
	report(0);
	post(2);
	pass(30);
	end_interval();
	complete(1);
	read_maps(0);
	expect(1, 130, 2 * 30, 0);
	pass(5);
	complete(2);
	report(0);
	expect(1, 35, 5, 0);
}

/* As NVMe's host does: a registration has the wr_id of the invalidation that comes later. */
static void an_unsignaled_wr_may_have_a_signaled_ones_wr_id(void **unused)
{
	post_unflagged(5);
	post_and_complete(1, 1, 10);
	post_and_complete(5, 1, 4);
	report(0);
	expect(2, 14, 2 * 10 + 4, 0);
}

static void a_qp_may_signal_all_wrs(void **unused)
{
	post_unflagged(1);
	post_unflagged(2);
	pass(10);
	complete(1);
	report(0);
	expect(1, 10, 20, 0);
	post(3);
	post_unflagged(4);
	pass(5);
	for (uint64_t wr_id = 2; wr_id <= 4; wr_id++)
		complete(wr_id);
	report(0);
	expect(3, 15 + 5 + 5, 3 * 5, 0);
}

static void calls_on_two_cpus_may_overtake_each_other(void **unused)
{
	enter_post(0, &(struct wr){ 1, SEND_SIGNALED, OP_SEND, NULL });
	pass(1);
	enter_post(1, &(struct wr){ 2, SEND_SIGNALED, OP_SEND, NULL });
	pass(2);
	complete(2);
	leave_post(0, NULL);
	/* The wr_id is used again before its first post has returned. */
	post(2);
	leave_post(1, NULL);
	pass(4);
	complete(1);
	complete(2);
	report(0);
	expect(3, 2 + 7 + 4, 2 + 7 + 4, 0);
}

static void refused_wrs_are_taken_back(void **unused)
{
	const struct wr last = { 0, 0, OP_WRITE, NULL };
	const struct wr refused = { 2, SEND_SIGNALED, OP_SEND, &last };
	const struct wr write = { 0, 0, OP_WRITE, &refused };
	const struct wr first = { 1, SEND_SIGNALED, OP_SEND, &write };

	post_list(&first, &refused);
	pass(10);
	report(0);
	expect(0, 0, 10, 0);
	complete(1);
	post_and_complete(2, 1, 3);
	report(0);
	expect(2, 13, 2 * 3, 0);
}

static void failures_and_flushes_end_wrs_untimed(void **unused)
{
	post(1);
	post(2);
	pass(10);
	time_completion(&rig.qp.binding.id, 1, 12, WC_RECV);
	time_completion(&rig.qp.binding.id, 2, STATUS_FLUSHED, WC_SEND);
	/* A drain's WR, and a receive. */
	post_unflagged(3);
	time_completion(&rig.qp.binding.id, 3, STATUS_FLUSHED, WC_SEND);
	time_completion(&rig.qp.binding.id, 4, STATUS_FLUSHED, WC_SEND);
	pass(10);
	report(0);
	expect(0, 0, 20, 0);
}

static void a_reset_or_a_destruction_ends_wrs(void **unused)
{
	post(1);
	pass(10);
	rig.qp.epoch.ended_ns = host.now_ns;
	pass(10);
	report(0);
	expect(0, 0, 10, 0);
	rig.qp.epoch = (struct qp_epoch){ .serial = 2, .began_ns = host.now_ns };
	post(1);
	pass(50);
	complete(1);
	report(0);
	expect(0, 0, 0, REASON(wr_id_shared));
	post_and_complete(1, 1, 3);
	post(2);
	pass(4);
	rig.qp.epoch.ended_ns = host.now_ns;
	rig.qp.ended = true;
	pass(10);
	report(0);
	expect(1, 3, 7, 0);
	assert_int_equal(posts_held(), 0);
}

static void a_completion_from_before_tracing_is_not_timed(void **unused)
{
	post(2);
	pass(5);
	complete(1);
	complete(2);
	report(0);
	expect(1, 5, 5, REASON(post_unseen));
	post_and_complete(1, 1, 5);
	report(0);
	expect(1, 5, 5, 0);
}

static void a_shared_wr_id_is_not_timed(void **unused)
{
	post(1);
	post(1);
	pass(5);
	post(1);
	complete(1);
	complete(1);
	for (int i = 0; i < 2; i++) {
		post_and_complete(1, 2 * ROUNDS_TO_PRESUME, 1);
		report(REASON(hook_skipped));
		expect(0, 0, 0, REASON(hook_skipped) | REASON(wr_id_shared));
	}
}

/* Two are always outstanding, so it looks like one at a time after a missed completion. */
static void a_shared_wr_id_is_not_timed_at_a_steady_depth(void **unused)
{
	post(1);
	for (int i = 0; i < 2; i++) {
		post_and_complete(1, 2 * ROUNDS_TO_PRESUME, 1);
		report(0);
		assert_int_equal(rig.latency.wrs, 0);
		assert_reasons(rig.latency.quality.reasons, REASON(wr_id_shared));
	}
}

static void the_order_shows_that_a_completion_was_missed(void **unused)
{
	post(1);
	post(2);
	pass(50);
	post(1);
	pass(2);
	complete(2);
	complete(1);
	report(REASON(hook_skipped));
	expect(2, 52 + 2, 52 + 2, REASON(hook_skipped));
}

static void a_missed_post_is_not_taken_for_an_earlier_one(void **unused)
{
	post(1);
	post_and_complete(2, 1, 3);
	pass(50);
	complete(1);
	report(REASON(hook_skipped));
	expect(1, 3, 3, REASON(hook_skipped) | REASON(post_unseen));
}

static void one_wr_at_a_time_is_timed_again_after_a_missed_completion(void **unused)
{
	post(1);
	pass(50);
	post_and_complete(1, ROUNDS_TO_PRESUME + 3, 2);
	report(REASON(hook_skipped));
	expect(3, 6, 6, REASON(hook_skipped) | REASON(wr_id_shared));
	post_and_complete(1, 1, 2);
	report(0);
	expect(1, 2, 2, 0);
}

static void a_wr_that_may_have_completed_unseen_has_no_depth(void **unused)
{
	post(1);
	pass(50);
	report(REASON(hook_skipped));
	expect(0, 0, 0, REASON(hook_skipped));
	pass(50);
	report(0);
	expect(0, 0, 0, REASON(completion_unseen));
	post_and_complete(2, 1, 2);
	report(0);
	expect(1, 2, 2, 0);
	assert_int_equal(posts_held(), 0);
}

static void nothing_is_given_while_the_layout_is_unproven(void **unused)
{
	post_and_complete(1, 1, 2);
	report(REASON(layout_unproven));
	expect(0, 0, 0, REASON(layout_unproven));
	post_and_complete(1, 1, 3);
	report(0);
	expect(1, 3, 3, 0);
}

/* A queue on rxe that holds `held` WQEs when it is first read. */
static void begin_queue(uint32_t held)
{
	struct qp_binding *binding = &rig.qp.binding;

	binding->user = true;
	binding->sq_mask = SQ_SLOTS - 1;
	binding->sq_position = (1ULL << 32) + 1;
	time_queue(binding, binding->sq_position, (1 - held) % SQ_SLOTS);
}

static void ring_doorbell(unsigned int wqes, enum op op)
{
	struct qp_binding *binding = &rig.qp.binding;

	while (wqes--)
		time_wqe(binding->id.address, binding->id.born_ns, binding->sq_position++, op,
			 binding->sq_mask);
}

static void free_all_but(uint32_t held, bool has_cqe)
{
	time_freed(&rig.qp.binding, (rig.qp.binding.sq_position - held) % SQ_SLOTS, has_cqe);
}

static void rxe_has_the_depth_of_its_queue(void **unused)
{
	begin_queue(0);
	for (int lap = 0; lap < 3; lap++) {
		ring_doorbell(3, OP_WRITE);
		ring_doorbell(1, OP_READ);
		ring_doorbell(2, OP_WRITE);
		pass(2);
		free_all_but(5, false);
		pass(3);
		free_all_but(2, true);
		pass(5);
		report(0);
		expect(1, 5, 2 + 3 * 5 + 2 * 10, 0);
		assert_int_equal(rig.latency.ops[OP_READ].count, 1);
		free_all_but(0, false);
	}
	assert_int_equal(posts_held(), 0);
}

static void rxe_has_older_wqes_in_the_depth(void **unused)
{
	begin_queue(3);
	ring_doorbell(1, OP_WRITE);
	pass(10);
	report(0);
	expect(0, 0, 4 * 10, 0);
	pass(2);
	free_all_but(1, true);
	free_all_but(0, true);
	report(0);
	expect(1, 12, 4 * 2, REASON(post_unseen));
}

static void a_process_cannot_fill_the_map(void **unused)
{
	begin_queue(0);
	ring_doorbell(100 * SQ_SLOTS, OP_WRITE);
	assert_in_range(posts_held(), SQ_SLOTS - 1, 2 * SQ_SLOTS);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(each_signaled_wr_of_a_list_is_timed),
		TEST(a_stuck_qp_has_a_depth_in_each_interval),
		TEST(an_older_qp_may_be_stuck_until_a_later_wr_completes),
		TEST(a_wr_may_complete_just_before_the_maps_are_read),
		TEST(an_unsignaled_wr_may_have_a_signaled_ones_wr_id),
		TEST(a_qp_may_signal_all_wrs),
		TEST(calls_on_two_cpus_may_overtake_each_other),
		TEST(refused_wrs_are_taken_back),
		TEST(failures_and_flushes_end_wrs_untimed),
		TEST(a_reset_or_a_destruction_ends_wrs),
		TEST(a_completion_from_before_tracing_is_not_timed),
		TEST(a_shared_wr_id_is_not_timed),
		TEST(a_shared_wr_id_is_not_timed_at_a_steady_depth),
		TEST(the_order_shows_that_a_completion_was_missed),
		TEST(a_missed_post_is_not_taken_for_an_earlier_one),
		TEST(one_wr_at_a_time_is_timed_again_after_a_missed_completion),
		TEST(a_wr_that_may_have_completed_unseen_has_no_depth),
		TEST(nothing_is_given_while_the_layout_is_unproven),
		TEST(rxe_has_the_depth_of_its_queue),
		TEST(rxe_has_older_wqes_in_the_depth),
		TEST(a_process_cannot_fill_the_map),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
