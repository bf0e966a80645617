// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The analysis against a simulated QP, whose truth is known. The program posts, the NIC sends some
 * packets at a time, and the source reads what the queue still holds. The QP is connected to
 * itself.
 */
#include <math.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <sys/param.h>

#include "collect/analysis/analysis.h"
#include "collect/source/source.h"
#include "unit.h"

#define US(count) ((count)*1000ULL)
#define GBPS 1000000000LL
#define MS(count) ((count)*NS_PER_MS)
#define MTU 1024
#define MAX_DEPTH 512
#define DOORBELL_SPAN 65536
#define MIB (1 << 20)
/* What a packet takes at 100 Gb/s, with some to spare. */
#define PACKET_NS 130

struct wr {
	enum op op;
	uint32_t bytes;
	uint32_t wqebbs;
};

/* The newest entries of a queue, and how far the source has got. */
struct ring {
	struct wr wrs[MAX_DEPTH];
	uint64_t written;
	uint64_t read;
	uint64_t unread_entries;
};

/* Of the intervals so far. */
struct sums {
	struct wr_total truth;
	struct wr_total reported; /* the truth, at the last report */
	struct wr_total figure;
	struct bounds bounds;
	bool is_partial;
};

struct job {
	struct qp qp;
	struct qp_analysis analysis;
	uint64_t now_ns;
	uint64_t report_ns;
	struct ring rings[SIDES];
	struct sums sums[SIDES];
	uint64_t completed;   /* WRs */
	uint64_t outstanding; /* WQEBBs */
	uint64_t progress;    /* the packets that have gone of the oldest WR */
	uint32_t psn;
	struct row row; /* the latest */
};

static const struct source source;
static struct device mlx5 = { .driver = RDMA_DRIVER_MLX5, .rate_bps = 100 * GBPS };
static struct job job;
static unsigned int seed;

static void check_that(bool holds, const char *condition)
{
	if (!holds)
		fail_msg("seed %u: %s", seed, condition);
}

#define check(condition) check_that(condition, #condition)

static uint64_t below(uint64_t limit)
{
	return (uint64_t)lrand48() % limit;
}

static int finish(void **state)
{
	free(job.qp.cells);
	row_free(&job.row);
	job = (struct job){};
	return 0;
}

static void connect_qp(void)
{
	job.psn = below(PSN_MASK);
	psn_counter_begin(&job.qp.psns.sent, job.psn, job.now_ns);
	psn_counter_begin(&job.qp.psns.arrived, job.psn, job.now_ns);
}

static void start(uint32_t depth)
{
	struct coverage coverage = { &source, .since_ns = MS(1), .sees_all = true };

	finish(NULL);
	job.now_ns = job.report_ns = MS(2);
	job.qp = (struct qp){ .device = &mlx5,
			      .bound_ns = MS(1),
			      .created_ns = MS(1),
			      .ready_ns = MS(2),
			      .type = QP_TYPE_RC,
			      .state = QP_STATE_RTS,
			      .mtu = MTU,
			      .psns = { .first = UNKNOWN, .previous = UNKNOWN },
			      .sends = coverage,
			      .receives = coverage };
	job.qp.sends.queue_wqebbs = depth;
	connect_qp();
}

static void write_entry(enum side side, struct wr wr)
{
	struct ring *ring = &job.rings[side];

	ring->wrs[ring->written++ % MAX_DEPTH] = wr;
	ring->unread_entries += wr.wqebbs;
	job.sums[side].truth.wrs++;
	job.sums[side].truth.bytes += wr.bytes;
}

/* Sends at most so many packets, and stops after one WR. Returns how many it sent. */
static uint64_t send_some(uint64_t most)
{
	const struct ring *sq = &job.rings[SIDE_SENDS];
	struct wr wr = sq->wrs[job.completed % MAX_DEPTH];
	uint64_t packets = MAX(howmany(wr.bytes, MTU), 1), now = MIN(most, packets - job.progress);

	if (job.completed == sq->written)
		return 0;
	job.psn += now;
	job.now_ns += now * PACKET_NS;
	job.progress += now;
	if (job.progress < packets)
		return now;
	job.progress = 0;
	job.completed++;
	job.outstanding -= wr.wqebbs;
	if (wr.op == OP_SEND)
		write_entry(SIDE_RECEIVES, (struct wr){ OP_RECV, wr.bytes, 1 });
	return now;
}

static void send_packets(uint64_t most)
{
	for (uint64_t sent = 1; most && sent; most -= sent)
		sent = send_some(most);
}

static void post(struct wr wr, uint64_t times)
{
	while (times--) {
		while (job.outstanding + wr.wqebbs > (job.qp.sends.queue_wqebbs ?: MAX_DEPTH))
			send_some(UINT64_MAX);
		job.outstanding += wr.wqebbs;
		write_entry(SIDE_SENDS, wr);
	}
}

static void count(struct wr wr, uint64_t times)
{
	struct qp_cell *cell = cells_get(&job.qp, wr.op, bucket_of(wr.bytes));

	cell->total.count += times;
	cell->total.bytes += times * wr.bytes;
	cell->extra_wqebbs += times * (wr.wqebbs - 1);
}

/* Reads the newest `room` entries of each queue. */
static void poll_queues(uint64_t room)
{
	for (int side = 0; side < SIDES; side++) {
		struct coverage *coverage = side == SIDE_SENDS ? &job.qp.sends : &job.qp.receives;
		struct ring *ring = &job.rings[side];
		uint64_t left = ring->unread_entries, read = 0;

		if (side == SIDE_SENDS) {
			coverage->may_have_wrapped |= left >= DOORBELL_SPAN;
			left %= DOORBELL_SPAN;
		}
		for (uint64_t at = ring->written; at > ring->read; at--) {
			struct wr wr = ring->wrs[(at - 1) % MAX_DEPTH];

			if (read + wr.wqebbs > MIN(room, left))
				break;
			read += wr.wqebbs;
			count(wr, 1);
		}
		coverage->read_entries += read;
		coverage->unread_entries += left - read;
		if (left > read)
			coverage->reasons |=
				side == SIDE_SENDS ? REASON(queue_lapped) : REASON(cq_lapped);
		ring->read = ring->written;
		ring->unread_entries = 0;
	}
}

static uint64_t query(void)
{
	job.now_ns += US(10);
	psn_observe(&job.qp, job.psn & PSN_MASK, job.psn & PSN_MASK, job.now_ns);
	return job.now_ns;
}

static void check_side(enum side side)
{
	enum accuracy accuracy = (side == SIDE_SENDS ? job.row.sends : job.row.receives).accuracy;
	struct wr_total figure = row_total(&job.row, side);
	struct sums *sums = &job.sums[side];
	struct wr_total truth = { sums->truth.wrs - sums->reported.wrs,
				  sums->truth.bytes - sums->reported.bytes };
	struct bounds bounds = { figure, figure };

	check(row_bounds(&job.row, side, &bounds) == (accuracy == ACCURACY_ESTIMATED));
	if (accuracy == ACCURACY_EXACT)
		check(figure.wrs == truth.wrs && figure.bytes == truth.bytes);
	if (accuracy == ACCURACY_PARTIAL)
		check(figure.wrs <= truth.wrs && figure.bytes <= truth.bytes);
	sums->is_partial |= accuracy >= ACCURACY_PARTIAL;
	sums->reported = sums->truth;
	sums->figure.wrs += figure.wrs;
	sums->figure.bytes += figure.bytes;
	sums->bounds.low.wrs += bounds.low.wrs;
	sums->bounds.low.bytes += bounds.low.bytes;
	sums->bounds.high.wrs += bounds.high.wrs;
	sums->bounds.high.bytes += bounds.high.bytes;
}

static void judge(uint64_t closing_ns)
{
	struct interval_facts facts = { MS(1), closing_ns, job.now_ns, .read_ns = job.now_ns };

	job.qp.sends.span_ns = job.qp.receives.span_ns = job.now_ns - job.report_ns;
	job.report_ns = job.now_ns;
	row_free(&job.row);
	job.row = row_blank;
	analysis_judge(&job.qp, &job.analysis, &facts, &job.row);
	analysis_reported(&job.qp, &facts);
}

static void report(uint64_t closing_ns)
{
	poll_queues(job.qp.sends.queue_wqebbs);
	judge(closing_ns);
	check_side(SIDE_SENDS);
	check_side(SIDE_RECEIVES);
}

static void drain_and_check_sums(void)
{
	send_packets(UINT64_MAX);
	report(query());
	for (const struct sums *sums = job.sums; sums < job.sums + SIDES; sums++) {
		check(sums->bounds.low.wrs <= sums->truth.wrs);
		check(sums->bounds.low.bytes <= sums->truth.bytes);
		check(sums->is_partial || sums->truth.wrs <= sums->bounds.high.wrs);
		check(sums->is_partial || sums->truth.bytes <= sums->bounds.high.bytes);
	}
}

static struct wr random_wr(void)
{
	static const uint32_t limits[] = { 1, 256, 8192, 65536, MIB };
	uint32_t limit = limits[below(ARRAY_SIZE(limits))];

	return (struct wr){ below(OP_SEND + 1), below(2) ? limit : below(limit),
			    below(2) ? 1 : 1 + below(16) };
}

static void reset_qp(void)
{
	job.completed = job.rings[SIDE_SENDS].written;
	job.outstanding = job.progress = 0;
	psn_forget(&job.qp);
	connect_qp();
}

/* Unless it `laps`, the source reads everything. */
static void act(bool laps)
{
	uint32_t depth = job.qp.sends.queue_wqebbs;
	struct wr wr = random_wr();

	for (uint64_t steps = below(4); steps; steps--) {
		uint64_t most = MIN(laps ? below(40) ? 4 * depth : 80000 : depth / 16,
				    1 + 300 * MIB / (wr.bytes + 1));

		post(wr, below(most + 1));
		if (!laps || below(2))
			poll_queues(laps && !below(4) ? below(depth) : depth);
		send_packets(below(3) ? below(2000) : UINT64_MAX);
		if (!laps)
			poll_queues(depth);
		if (below(2))
			wr = random_wr();
	}
	job.now_ns += below(2) ? US(below(1000)) : MS(below(100));
}

/* Returns how many of its intervals were estimated. */
static int run_random_job(bool laps)
{
	int estimated = 0;

	srand48(seed);
	start(16 << below(6));
	for (uint64_t intervals = 1 + below(8); intervals; intervals--) {
		uint64_t closing_ns;

		act(laps);
		if (!below(20))
			reset_qp();
		closing_ns = below(20) ? query() : job.now_ns + 1;
		if (below(2))
			act(laps);
		job.qp.sends.may_have_wrapped |= laps && !below(3);
		report(closing_ns);
		check(laps || (!job.row.sends.reasons && !job.row.receives.reasons));
		estimated += job.row.sends.accuracy == ACCURACY_ESTIMATED;
	}
	drain_and_check_sums();
	return estimated;
}

static void random_jobs_keep_to_their_labels(void **state)
{
	int estimated = 0, bounded = 0;

	for (seed = 1; seed <= 3000; seed++) {
		estimated += run_random_job(true);
		bounded += !job.sums[SIDE_SENDS].is_partial;
	}
	/* It would be easy to pass by calling everything partial. */
	assert_true(estimated > 5000 && bounded > 1000);
}

static void a_right_count_is_never_marked(void **state)
{
	for (seed = 1; seed <= 3000; seed++)
		run_random_job(false);
}

static void assert_near(struct wr_total figure, struct wr_total truth, double tolerance)
{
	if (fabs((double)figure.wrs / (double)truth.wrs - 1) > tolerance ||
	    fabs((double)figure.bytes / (double)truth.bytes - 1) > tolerance)
		fail_msg("seed %u: WRs %.3f and bytes %.3f of the truth", seed,
			 (double)figure.wrs / (double)truth.wrs,
			 (double)figure.bytes / (double)truth.bytes);
}

/* The first eighth of each period is long WRs. A length of zero stands for random ones. */
struct mix {
	unsigned int period;
	uint32_t length;
	uint32_t wqebbs;
};

static void post_steadily(const struct mix *mix, enum op op, uint64_t until_ns)
{
	while (job.now_ns < until_ns) {
		uint64_t phase = job.rings[SIDE_SENDS].written % mix->period, then_ns = job.now_ns;

		if (!mix->length)
			post((struct wr){ op, below(16384), 1 }, 1);
		else if (phase < mix->period / 8)
			post((struct wr){ op, mix->length, mix->wqebbs }, 1);
		else
			post((struct wr){ op, 64 << phase % 4, 1 }, 1);
		job.now_ns = then_ns + US(4);
		if (job.outstanding > 64)
			send_some(UINT64_MAX);
		if (!below(4000))
			poll_queues(MAX_DEPTH);
	}
}

static void a_steady_sender_is_within_two_percent(void **state)
{
	static const struct mix mixes[] = { { 1, 1, 1 },       { 16, 8192, 2 },	  { 100, 8192, 2 },
					    { 1024, 8192, 2 }, { 1024, 1024, 3 }, { 1, 0, 1 } };

	for (seed = 0; seed < 2 * ARRAY_SIZE(mixes); seed++) {
		const struct mix *mix = &mixes[seed / 2];

		srand48(seed);
		start(MAX_DEPTH);
		for (int interval = 0; interval < 3; interval++) {
			struct wr_total before = job.sums[SIDE_SENDS].truth, truth;
			uint64_t closing_ns;

			post_steadily(mix, OP_WRITE, job.now_ns + MS(1000));
			closing_ns = query();
			/* As the collector does, for a PSN that has sped up. */
			if (job.qp.psns.sent.suspect_ns) {
				post_steadily(mix, OP_WRITE, job.now_ns + MS(1));
				query();
			}
			post_steadily(mix, OP_WRITE, job.now_ns + MS(below(20)));
			job.qp.sends.may_have_wrapped = seed % 2;
			report(closing_ns);
			truth = job.sums[SIDE_SENDS].truth;
			assert_int_equal(job.row.sends.accuracy, ACCURACY_ESTIMATED);
			assert_near(row_total(&job.row, SIDE_SENDS),
				    (struct wr_total){ truth.wrs - before.wrs,
						       truth.bytes - before.bytes },
				    0.02);
		}
		drain_and_check_sums();
	}
}

static void a_second_of_traffic_adds_up_wherever_the_reports_fall(void **state)
{
	static const struct mix mixes[] = { { 16, 8192, 2 }, { 1024, 8192, 2 }, { 1024, 1024, 3 } };

	for (seed = 0; seed < 4 * ARRAY_SIZE(mixes); seed++) {
		const struct mix *mix = &mixes[seed / 4];
		uint64_t closing_ns, end_ns;

		srand48(seed);
		start(MAX_DEPTH);
		job.now_ns += MS(100 + below(700));
		end_ns = job.now_ns + MS(1000);
		post_steadily(mix, OP_WRITE, MS(1000));
		closing_ns = query();
		post_steadily(mix, OP_WRITE, job.now_ns + MS(10));
		report(closing_ns);
		post_steadily(mix, OP_WRITE, end_ns);
		send_packets(UINT64_MAX);
		job.now_ns += MS(50);
		closing_ns = query();
		job.qp.outstanding.seen_ns = job.now_ns += MS(60);
		report(closing_ns);
		assert_near(job.sums[SIDE_SENDS].figure, job.sums[SIDE_SENDS].truth, 0.02);
	}
}

static void steady_receives_are_within_two_percent(void **state)
{
	static const struct mix mixes[] = { { 1, 1, 1 }, { 100, 8192, 1 }, { 1, 0, 1 } };

	for (seed = 0; seed < ARRAY_SIZE(mixes); seed++) {
		srand48(seed);
		start(MAX_DEPTH);
		post_steadily(&mixes[seed], OP_SEND, MS(1000));
		report(query());
		assert_int_equal(job.row.receives.accuracy, ACCURACY_ESTIMATED);
		assert_near(job.sums[SIDE_RECEIVES].figure, job.sums[SIDE_RECEIVES].truth, 0.02);
	}
}

static void post_small_then_large(uint32_t depth)
{
	start(depth);
	post((struct wr){ OP_WRITE, 64, 1 }, 30000);
	post((struct wr){ OP_WRITE, MIB, 1 }, 300);
}

static void a_sample_of_large_wrs_is_not_taken_for_all(void **state)
{
	for (uint32_t depth = 128; depth <= MAX_DEPTH; depth *= 4) {
		post_small_then_large(depth);
		drain_and_check_sums();
		assert_int_equal(job.row.sends.accuracy, ACCURACY_ESTIMATED);
		assert_near(job.sums[SIDE_SENDS].figure, job.sums[SIDE_SENDS].truth, 0.05);
	}
}

static void a_sample_is_not_corrected_by_a_query_long_before_the_read(void **state)
{
	uint64_t closing_ns = 0;

	start(128);
	for (int round = 0; round < 1000; round++) {
		if (round == 850)
			closing_ns = query();
		for (int i = 0; i < 25; i++) {
			post((struct wr){ OP_WRITE, 8192, 1 }, 2);
			post((struct wr){ OP_WRITE, 64, 1 }, 14);
		}
		send_packets(UINT64_MAX);
		poll_queues(128);
	}
	job.qp.sends.moved_ns = job.now_ns;
	report(closing_ns);
	assert_int_equal(job.row.sends.accuracy, ACCURACY_ESTIMATED);
	assert_float_equal((double)row_total(&job.row, SIDE_SENDS).bytes /
				   (double)job.sums[SIDE_SENDS].truth.bytes,
			   1, 0.02);
}

static void a_biased_sample_is_corrected_while_the_reader_goes_on(void **state)
{
	static const struct mix mix = { 1024, 1024, 2 };

	start(MAX_DEPTH);
	for (int interval = 0; interval < 5; interval++) {
		uint64_t closing_ns;

		for (int period = 0; period < 100; period++) {
			for (unsigned int phase = 0; phase < mix.period; phase++) {
				post(phase < mix.period / 8 ?
					     (struct wr){ OP_WRITE, mix.length, mix.wqebbs } :
					     (struct wr){ OP_WRITE, 64 << phase % 4, 1 },
				     1);
				/* Only one sample in five has the long WRs. */
				if (phase == (period % 5 ? 1000 : 300))
					poll_queues(MAX_DEPTH);
			}
		}
		send_packets(UINT64_MAX);
		closing_ns = query();
		/* The cell of WQEBBs was collected a poll before or after the others. */
		job.qp.sends.read_entries += interval % 2 ? 401 : -401;
		report(closing_ns);
	}
	assert_near(job.sums[SIDE_SENDS].figure, job.sums[SIDE_SENDS].truth, 0.02);
}

static void without_a_last_psn_only_what_was_read_counts(void **state)
{
	post_small_then_large(128);
	report(job.now_ns);
	assert_reasons(job.row.sends.reasons, REASON(queue_lapped) | REASON(no_packet_count));
	assert_int_equal(row_posted_bytes(&job.row), 128 * MIB);
}

static void packets_decide_whether_a_doorbell_record_wrapped(void **state)
{
	static const struct {
		uint64_t wrs;
		bool queried;
		uint64_t lag_ns;
		reason_set reasons;
	} cases[] = {
		{ 0, true, 0, 0 },
		{ 100, true, 0, 0 },
		{ 100, false, 0, REASON(sq_wrapped) },
		{ 100, true, MS(10), REASON(sample_may_have_wrapped) },
		{ 65536, true, 0, REASON(sq_wrapped) },
		{ 65636, true, 0, REASON(sq_wrapped) },
		{ 68000, true, 0, REASON(queue_lapped) | REASON(sample_may_have_wrapped) },
	};

	for (seed = 0; seed < ARRAY_SIZE(cases); seed++) {
		uint64_t closing_ns;

		start(128);
		post((struct wr){ OP_WRITE, 64, 1 }, cases[seed].wrs);
		send_packets(UINT64_MAX);
		closing_ns = cases[seed].queried ? query() : job.now_ns + 1;
		job.now_ns += cases[seed].lag_ns;
		job.qp.sends.may_have_wrapped = true;
		report(closing_ns);
		check(job.row.sends.reasons == cases[seed].reasons);
	}
	assert_int_equal(row_posted_wrs(&job.row), 68000);
}

static void start_with_hooks(void)
{
	start(0);
	job.qp.sends.sees_all = false;
}

static void packets_of_no_counted_wr_are_marked(void **state)
{
	const struct wr wr = { OP_WRITE, 4096, 1 };

	start(128);
	count(wr, 10);
	job.psn += 41;
	judge(query());
	assert_reasons(job.row.sends.reasons, REASON(packets_unexplained));

	/* A post may not have returned yet, and has until the next report. */
	for (int returned = 0; returned <= 1; returned++) {
		start_with_hooks();
		count(wr, 10);
		job.psn += 44;
		judge(query());
		assert_reasons(job.row.sends.reasons, 0);
		count(wr, returned);
		judge(query());
		assert_reasons(job.row.sends.reasons, returned ? 0 : REASON(packets_unexplained));
	}
	count(wr, 10);
	job.psn += 44;
	job.qp.sends.out_of_post = true;
	judge(query());
	assert_reasons(job.row.sends.reasons, REASON(packets_unexplained));
}

static void what_an_older_qp_had_queued_is_not_held_against_it(void **state)
{
	start(128);
	job.qp.created_ns = LONG_AGO;
	judge(query());
	job.psn += 5000;
	judge(query());
	assert_reasons(job.row.sends.reasons, 0);

	job.qp.outstanding.seen_ns = query();
	judge(job.now_ns);
	job.psn++;
	judge(query());
	assert_reasons(job.row.sends.reasons, REASON(packets_unexplained));
}

static void uprobes_are_scaled_by_packets_and_nothing_counts_twice(void **state)
{
	start_with_hooks();
	/* 50 packets were posted, of which 20 have gone. */
	count((struct wr){ OP_WRITE, 4096, 1 }, 10);
	count((struct wr){ OP_SEND, 8, 1 }, 10);
	job.psn += 20;
	job.qp.sends.sampled = true;
	judge(query());
	assert_int_equal(job.row.unread_sends, 0);

	job.psn += 30 + 500;
	job.qp.sends.sampled = true;
	judge(query());
	assert_int_equal(row_op(&job.row, OP_WRITE)->sum, 100 * 4096);
	assert_int_equal(row_op(&job.row, OP_SEND)->count, 100);
	assert_int_equal(job.row.unread_sends, 200);
	assert_reasons(job.row.sends.reasons, REASON(uprobes_sampled));

	job.qp.sends.sampled = true;
	judge(++job.now_ns);
	assert_reasons(job.row.sends.reasons, REASON(over_budget));
	assert_int_equal(row_posted_wrs(&job.row), 0);
}

static void counts_that_may_be_too_high_are_in_no_lower_bound(void **state)
{
	struct bounds bounds;

	start_with_hooks();
	job.qp.sends.standing = REASON(no_return_probes);
	job.qp.receives.reasons = REASON(cqes_moved);
	/* Of these, 60 were accepted. */
	count((struct wr){ OP_SEND, 64, 1 }, 100);
	count((struct wr){ OP_RECV, 64, 1 }, 61);
	job.psn += 60;
	judge(query());
	assert_true(row_bounds(&job.row, SIDE_SENDS, &bounds));
	assert_true(bounds.low.wrs == 60 && bounds.high.wrs == 100 && bounds.high.bytes == 6400);
	assert_true(row_bounds(&job.row, SIDE_RECEIVES, &bounds));
	assert_true(bounds.low.wrs <= 60 && bounds.high.wrs >= 60);

	count((struct wr){ OP_SEND, 64, 1 }, 100);
	job.qp.sends.reasons = REASON(wr_unreadable);
	judge(query());
	assert_int_equal(job.row.sends.accuracy, ACCURACY_PARTIAL);
	assert_int_equal(row_posted_wrs(&job.row), 0);
}

static void a_qp_that_was_not_queried_is_not_idle(void **state)
{
	start(128);
	job.now_ns += MS(100);
	judge(query());
	job.row.kind = ROW_QP;
	assert_true(row_is_known_idle(&job.row) && job.row.progress.idle_seconds > 0);
	judge(job.now_ns += MS(100));
	job.row.kind = ROW_QP;
	assert_true(!row_is_known_idle(&job.row) && job.row.progress.idle_seconds == UNKNOWN);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(random_jobs_keep_to_their_labels),
		cmocka_unit_test(a_right_count_is_never_marked),
		cmocka_unit_test(a_steady_sender_is_within_two_percent),
		cmocka_unit_test(a_second_of_traffic_adds_up_wherever_the_reports_fall),
		cmocka_unit_test(steady_receives_are_within_two_percent),
		cmocka_unit_test(a_sample_of_large_wrs_is_not_taken_for_all),
		cmocka_unit_test(a_sample_is_not_corrected_by_a_query_long_before_the_read),
		cmocka_unit_test(a_biased_sample_is_corrected_while_the_reader_goes_on),
		cmocka_unit_test(without_a_last_psn_only_what_was_read_counts),
		cmocka_unit_test(packets_decide_whether_a_doorbell_record_wrapped),
		cmocka_unit_test(packets_of_no_counted_wr_are_marked),
		cmocka_unit_test(what_an_older_qp_had_queued_is_not_held_against_it),
		cmocka_unit_test(uprobes_are_scaled_by_packets_and_nothing_counts_twice),
		cmocka_unit_test(counts_that_may_be_too_high_are_in_no_lower_bound),
		cmocka_unit_test(a_qp_that_was_not_queried_is_not_idle),
	};

	return cmocka_run_group_tests(tests, NULL, finish);
}
