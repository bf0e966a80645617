// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Seeded random jobs, from their queues' bytes to the verdict on each interval. Two QPs share a CQ.
 * They post bursts of all sizes while the reader polls, pauses or is throttled, and they are reset,
 * destroyed and killed. Each row has to keep to its label, against the job's own tally.
 */
#include <rdma/ib_user_ioctl_verbs.h>
#include <sys/param.h>

#include "../reader/job.h"
#include "collect/analysis/analysis.h"
#include "collect/source/mlx5/cells.h"
#include "collect/source/source.h"
#include "unit.h"

#define SEEDS 1000
#define JOBS 2
#define MIB (1U << 20)

/* What rdmasnoop has of a job's QP, and what the job had done by the last report. */
struct traced {
	struct qp qp;
	struct qp_analysis analysis;
	struct cell reported[OP_COUNT];
	bool is_removed;
};

static const struct source source;
static struct device mlx5 = { .driver = RDMA_DRIVER_MLX5, .rate_bps = 100000000000 };
static struct job jobs[JOBS];
static struct traced traced[JOBS];
static struct test_cq cq;
static uint64_t report_ns;
static unsigned int seed, verdicts[SIDES][ACCURACY_UNSEEN + 1];
/* No queue laps, so every row has to be exact. */
static bool is_gentle;

static void check_that(bool holds, const char *condition)
{
	if (!holds)
		fail_msg("seed %u: %s", seed, condition);
}

#define check(condition) check_that(condition, #condition)

static uint32_t below(uint32_t limit)
{
	return (uint32_t)lrand48() % limit;
}

/* The job and the NIC each take a step, or else the job polls. Returns false if none can. */
static bool step(struct job *job)
{
	uint32_t choice = below(8);

	return (choice < 5 && job_write(job)) || (choice < 7 && job_execute(job)) ||
	       jobs_poll(jobs, JOBS) || job_write(job) || job_execute(job);
}

static void race(void)
{
	struct job *job = &jobs[below(JOBS)];

	for (uint32_t steps = below(16) ? 0 : below(below(8) ? 8 : 1024); steps && step(job);)
		steps--;
}

static void connect_qp(struct job *job, struct qp *qp)
{
	job_restart(job);
	programs_qp_enters(&job->qp.id, QP_STATE_INIT);
	programs_qp_enters(&job->qp.id, QP_STATE_RTR);
	job->psn = below(PSN_MASK);
	psn_counter_begin(&qp->psns.sent, job->psn, host.now_ns);
	psn_counter_begin(&qp->psns.arrived, job->psn, host.now_ns);
}

static void start(void)
{
	struct coverage coverage = { &source, .sees_all = true };

	srand48(seed);
	programs_clear();
	is_gentle = !below(3);
	coverage.since_ns = report_ns = host.now_ns;
	cq = (struct test_cq){};
	test_cq_allocate(&cq, is_gentle ? 8192 : 16U << below(10));
	for (size_t i = 0; i < JOBS; i++) {
		memset(&jobs[i], 0, sizeof(jobs[i]));
		test_qp_create(&jobs[i].qp, 0x100 + i, 64U << below(6), &cq);
		traced[i] =
			(struct traced){ .qp = { .device = &mlx5,
						 .bound_ns = host.now_ns,
						 .created_ns = host.now_ns,
						 .ready_ns = host.now_ns,
						 .type = QP_TYPE_RC,
						 .state = QP_STATE_RTS,
						 .mtu = JOB_MTU,
						 .psns = { .first = UNKNOWN, .previous = UNKNOWN },
						 .sends = coverage,
						 .receives = coverage } };
		traced[i].qp.sends.queue_wqebbs = jobs[i].qp.entries;
		connect_qp(&jobs[i], &traced[i].qp);
	}
}

static void finish(void)
{
	for (size_t i = 0; i < JOBS; i++) {
		free(jobs[i].qp.wqebbs);
		free(traced[i].qp.cells);
	}
	free(cq.cqes);
	check(!programs_keep_payload());
	programs_clear();
}

static struct test_wr random_wr(void)
{
	static const uint8_t opcodes[] = { MLX5_OPCODE_RDMA_WRITE, MLX5_OPCODE_SEND,
					   MLX5_OPCODE_RDMA_READ };
	static const uint32_t limits[] = { 1, 64, 900, 8192, 65536, MIB };
	uint32_t limit = limits[below(ARRAY_SIZE(limits))];
	struct test_wr wr = { .opcode = opcodes[below(ARRAY_SIZE(opcodes))] };

	wr.bytes = below(2) ? limit : below(limit);
	wr.is_inline = limit <= 900 && wr.opcode != MLX5_OPCODE_RDMA_READ && below(2);
	return wr;
}

static uint32_t random_count(const struct job *job)
{
	uint32_t room = job->qp.entries / test_wr_wqebbs(&job->wr);

	if (is_gentle)
		return below(room / 2 + 1);
	/* Round the doorbell record's range, and a little more or not at all. */
	if (!below(40) && job->wr.bytes <= JOB_MTU)
		return SQ_SPAN / test_wr_wqebbs(&job->wr) + (below(2) ? 0 : below(2 * room));
	return MIN(below(below(2) ? room : 6 * room), 1 + 300 * MIB / (job->wr.bytes + 1));
}

/* Goes on with the job's burst, or begins another, and stops at any point of it. */
static void burst(struct job *job)
{
	uint32_t steps = is_gentle || below(2) ? UINT32_MAX : below(4 * job->qp.entries);

	if (traced[job - jobs].qp.ended)
		return;
	if (!job->left) {
		job->wr = random_wr();
		job->left = random_count(job);
		job->list_length = below(2) ? 1 : 1 + below(job->qp.entries);
		job->signal_every = below(2) ? 1 : 1 + below(64);
	}
	while (steps-- && step(job))
		;
}

static void poll_queues(void)
{
	host.now_ns += below(IDLE_PERIOD_NS);
	host.on_read = is_gentle || below(2) ? NULL : race;
	programs_pass(PASS_ALL, is_gentle || below(4) ? THROTTLE_NONE : below(THROTTLE_DBRECS + 1));
	host.on_read = NULL;
}

/* A reset, a destruction or a kill. Only a kill can come in the middle of a WR list. */
static void end(struct job *job)
{
	struct qp *qp = &traced[job - jobs].qp;
	uint32_t how = below(4);

	if (qp->ended)
		return;
	if (how && job->has_body)
		job_write(job);
	job->left = 0;
	if (how)
		job_write(job);
	qp->ended = how < 2;
	if (qp->ended)
		programs_remove_qp(&job->qp.id);
	programs_qp_ends(&job->qp.id, how);
	job_restart(job);
	if (qp->ended)
		return;
	psn_forget(qp);
	connect_qp(job, qp);
}

static void take_cell(void *context, const struct cell_key *key, struct cell cell)
{
	for (size_t i = 0; i < JOBS; i++)
		if (key->qp.address == jobs[i].qp.id.address && !traced[i].is_removed)
			check(!(reader_cell_take(&traced[i].qp, key, cell, true, true) &
				FAULT(SQ_INVALID)));
}

static void check_side(const struct row *row, enum side side, const struct cell *truths)
{
	enum accuracy accuracy = (side == SIDE_SENDS ? row->sends : row->receives).accuracy;
	struct wr_total truth = {};
	struct bounds bounds;

	verdicts[side][accuracy]++;
	check(accuracy == ACCURACY_EXACT || !is_gentle);
	for (enum op op = 0; op < OP_COUNT; op++) {
		const struct histogram *figure = row_op(row, op);

		if (side_of(op) != side)
			continue;
		truth.wrs += truths[op].count;
		truth.bytes += truths[op].bytes;
		if (accuracy == ACCURACY_EXACT)
			check(figure->count == truths[op].count && figure->sum == truths[op].bytes);
		if (accuracy == ACCURACY_PARTIAL)
			check(figure->count <= truths[op].count && figure->sum <= truths[op].bytes);
	}
	if (accuracy != ACCURACY_ESTIMATED)
		return;
	check(row_bounds(row, side, &bounds));
	check(bounds.low.wrs <= truth.wrs && truth.wrs <= bounds.high.wrs);
	check(bounds.low.bytes <= truth.bytes && truth.bytes <= bounds.high.bytes);
}

static void judge(const struct job *job, struct traced *it, const struct interval_facts *facts)
{
	struct cell truths[OP_COUNT];
	struct row row = row_blank;

	for (enum op op = 0; op < OP_COUNT; op++) {
		truths[op] = (struct cell){ job->tally[op].count - it->reported[op].count,
					    job->tally[op].bytes - it->reported[op].bytes };
		it->reported[op] = job->tally[op];
	}
	analysis_judge(&it->qp, &it->analysis, facts, &row);
	analysis_reported(&it->qp, facts);
	check_side(&row, SIDE_SENDS, truths);
	check_side(&row, SIDE_RECEIVES, truths);
	row_free(&row);
	it->is_removed = it->qp.ended;
}

/* As the collector does it. A QP may get no query, and may post between that and the read. */
static void report(void)
{
	struct interval_facts facts = { .trace_start_ns = traced->qp.created_ns,
					.closing_ns = host.now_ns += 10000 };

	for (size_t i = 0; i < JOBS; i++)
		if (!traced[i].qp.ended && below(10))
			psn_observe(&traced[i].qp, jobs[i].psn & PSN_MASK, jobs[i].psn & PSN_MASK,
				    host.now_ns);
	if (!below(3))
		burst(&jobs[below(JOBS)]);
	programs_report(is_gentle || below(4) ? THROTTLE_NONE : THROTTLE_SAMPLES);
	facts.now_ns = facts.read_ns = host.now_ns += 10000;
	for (size_t i = 0; i < JOBS; i++) {
		traced[i].qp.sends.span_ns = traced[i].qp.receives.span_ns =
			host.now_ns - report_ns;
		reader_cells_begin(&traced[i].qp, host.now_ns);
	}
	report_ns = host.now_ns;
	programs_each_cell(take_cell, NULL);
	for (size_t i = 0; i < JOBS; i++)
		if (!traced[i].is_removed)
			judge(&jobs[i], &traced[i], &facts);
}

static void run_job(void)
{
	start();
	for (uint32_t intervals = 2 + below(6); intervals; intervals--) {
		for (uint32_t bursts = below(6); bursts; bursts--) {
			struct job *job = &jobs[below(JOBS)];

			burst(job);
			if (!below(10))
				end(job);
			else if (is_gentle || below(3))
				poll_queues();
		}
		report();
	}
	finish();
}

static void random_jobs_keep_to_their_labels(void **state)
{
	for (seed = 0; seed < SEEDS; seed++)
		run_job();
	for (enum side side = 0; side < SIDES; side++) {
		print_message("%u exact, %u estimated, %u partial\n",
			      verdicts[side][ACCURACY_EXACT], verdicts[side][ACCURACY_ESTIMATED],
			      verdicts[side][ACCURACY_PARTIAL]);
		for (enum accuracy accuracy = 0; accuracy < ACCURACY_UNSEEN; accuracy++)
			assert_true(verdicts[side][accuracy] > SEEDS / 10);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(random_jobs_keep_to_their_labels) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
