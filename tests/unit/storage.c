// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A storage client's bytes, from its registrations and its packets. */
#include "unit.h"

#include <sys/param.h>

#include "collect/analysis/analysis.h"
#include "collect/registry/cells.h"
#include "model/credit.h"
#include "model/fields.h"

#define MTU 1024ULL
#define KIB 1024ULL
#define COMMAND 64ULL
#define RESPONSE 16ULL
#define TX SUM_TX_BYTES
#define RX SUM_RX_BYTES

struct client {
	struct qp qp;
	struct io_buffers pending;
	uint64_t packets; /* of the interval under way */
	uint64_t sent_packets;
	bool lacks_psns;
	reason_set reasons;
	struct row row; /* the latest */
	struct row total;
};

static struct client client;

static int finish(void **state)
{
	free(client.qp.cells);
	row_free(&client.row);
	row_free(&client.total);
	client = (struct client){};
	return 0;
}

static int start(void **state)
{
	finish(state);
	client.qp = (struct qp){ .type = QP_TYPE_RC, .mtu = MTU, .sends.registers_io = true };
	return 0;
}

static void count(uint32_t kind, uint64_t wrs, uint64_t size)
{
	struct qp_cell *cell = cells_get(&client.qp, kind, bucket_of(size));

	cell->total.count += wrs;
	cell->total.bytes += wrs * size;
}

static void post(uint32_t kind, uint64_t ios, uint64_t size)
{
	count(kind, ios, size);
	count(OP_SEND, ios, COMMAND);
	client.sent_packets += ios;
}

/* The target moves this much for each, and responds. */
static void answer(uint64_t ios, uint64_t size)
{
	client.packets += ios * (howmany(size, MTU) + 1);
	count(OP_RECV, ios, RESPONSE);
}

static const struct row *report(void)
{
	struct row *row = &client.row;
	struct qp *qp = &client.qp;

	row_free(row);
	*row = row_blank;
	row->kind = ROW_QP;
	string_copy(row->owner.comm, "[nvme_rdma]");
	row->sends = row->receives = quality_judge(true, client.reasons);
	row->rq_psns = client.lacks_psns ? (struct psn_total){} :
					   (struct psn_total){ client.packets, true };
	row->sq_psns = (struct psn_total){ client.sent_packets, !client.lacks_psns };
	for (struct qp_cell *cell = qp->cells; cell < qp->cells + qp->cell_count; cell++)
		if (cell->kind < OP_COUNT)
			row_count(row, cell->kind, cell->index, cell_fresh(cell).count,
				  cell_fresh(cell).bytes);
	passive_judge(qp, &(double){ 0 }, row);
	storage_judge(qp, &client.pending, row);
	for (size_t i = 0; i < qp->cell_count; i++)
		qp->cells[i].reported = qp->cells[i].total;
	client.packets = client.sent_packets = 0;
	row_merge(&client.total, row, PART_TRAFFIC, MERGE_MEMBER);
	client.total.owner = row->owner;
	return row;
}

static void assert_flow(const struct row *row, int way, uint64_t bytes, enum accuracy accuracy)
{
	assert_int_equal(flow_value(row_flow(row, way)), bytes);
	assert_int_equal(flow_accuracy(row_flow(row, way)), accuracy);
}

static void assert_bounds(const struct row *row, int way, uint64_t low, uint64_t high)
{
	assert_int_equal(row_flow(row, way).low, low);
	assert_int_equal(flow_most(row_flow(row, way)), high);
}

static void each_direction_has_its_own_bytes(void **state)
{
	const struct row *row;

	post(CELL_TO_BE_WRITTEN, 10, 512);
	answer(10, 512);
	row = report();
	assert_flow(row, RX, 10 * (512 + RESPONSE), ACCURACY_ESTIMATED);
	assert_bounds(row, RX, 10 * (512 + RESPONSE), 10 * (512 + RESPONSE));
	assert_flow(row, TX, 10 * COMMAND, ACCURACY_EXACT);
	assert_reasons(row_flow_reasons(row, RX), REASON(registered_io));
	assert_reasons(row_flow_reasons(row, TX), 0);
	assert_int_equal(row_counted_bytes(row, RX), 10 * (512 + RESPONSE));

	post(CELL_TO_BE_WRITTEN, 3, 4 * KIB);
	post(CELL_TO_BE_READ, 2, 64 * KIB);
	answer(3, 4 * KIB);
	answer(2, 64 * KIB);
	row = report();
	assert_flow(row, RX, 12 * KIB + 5 * RESPONSE, ACCURACY_ESTIMATED);
	assert_flow(row, TX, 128 * KIB + 5 * COMMAND, ACCURACY_ESTIMATED);
}

static void io_counts_when_its_packets_arrive(void **state)
{
	post(CELL_TO_BE_READ, 8, 64 * KIB);
	answer(2, 64 * KIB);
	assert_int_equal(report()->io_bytes[TX], 128 * KIB);
	answer(6, 64 * KIB);
	assert_int_equal(report()->io_bytes[TX], 384 * KIB);
	assert_flow(&client.total, RX, 8 * RESPONSE, ACCURACY_EXACT);
}

static void failed_io_counts_neither_then_nor_later(void **state)
{
	post(CELL_TO_BE_WRITTEN, 100, 64 * KIB);
	answer(100, 0);
	assert_flow(report(), RX, 100 * RESPONSE, ACCURACY_ESTIMATED);
	assert_bounds(&client.row, RX, 100 * RESPONSE, 100 * (64 * KIB + RESPONSE));
	post(CELL_TO_BE_READ, 10, 64 * KIB);
	answer(10, 64 * KIB);
	assert_flow(report(), RX, 10 * RESPONSE, ACCURACY_EXACT);
	assert_int_equal(client.row.io_bytes[TX], 640 * KIB);
}

static void a_buffer_that_is_only_offered_counts_as_far_as_packets_show(void **state)
{
	post(CELL_MAY_BE_WRITTEN, 10, 1024 * KIB);
	post(CELL_TO_BE_READ, 5, 8 * KIB);
	answer(10, 3000);
	answer(5, 8 * KIB);
	assert_int_equal(report()->io_bytes[RX], 3 * MTU * 10);
	assert_int_equal(client.row.io_bytes[TX], 40 * KIB);
	assert_in_range(30000 + 15 * RESPONSE, row_flow(&client.row, RX).low,
			flow_most(row_flow(&client.row, RX)));

	/* What was left of those buffers does not get the last packets of odd writes. */
	post(CELL_TO_BE_READ, 100, 5000);
	answer(100, 5000);
	assert_int_equal(report()->io_bytes[RX], 0);

	client.lacks_psns = true;
	post(CELL_MAY_BE_WRITTEN, 10, 1024 * KIB);
	answer(10, 3000);
	assert_flow(report(), RX, 10 * RESPONSE, ACCURACY_PARTIAL);
}

/* A host has more queues than can be queried. */
static void registrations_serve_without_psns(void **state)
{
	client.lacks_psns = true;
	assert_true(row_is_known_idle(report()));
	post(CELL_TO_BE_WRITTEN, 10, 64 * KIB);
	answer(10, 64 * KIB);
	report();
	assert_flow(&client.total, RX, 10 * (64 * KIB + RESPONSE), ACCURACY_ESTIMATED);
	assert_bounds(&client.total, RX, 10 * RESPONSE, 10 * (64 * KIB + RESPONSE));
	assert_flow(&client.total, TX, 10 * COMMAND, ACCURACY_EXACT);
}

static void uncounted_messages_leave_an_estimate(void **state)
{
	client.reasons = REASON(late_start);
	report();
	post(CELL_TO_BE_WRITTEN, 90, 512);
	answer(100, 512);
	assert_flow(report(), RX, 100 * (512 + RESPONSE), ACCURACY_ESTIMATED);
	assert_flow(&client.total, RX, 100 * (512 + RESPONSE), ACCURACY_ESTIMATED);
	assert_flow(&client.total, TX, 90 * COMMAND, ACCURACY_PARTIAL);

	/* Ten responses are missed. */
	client.reasons = REASON(hook_skipped);
	post(CELL_TO_BE_WRITTEN, 100, 512);
	answer(90, 512);
	client.packets += 20;
	assert_int_equal(report()->io_bytes[RX], 100 * 512);

	assert_bounds(&client.row, RX, 90 * RESPONSE, 90 * RESPONSE + 110 * MTU);

	/* Two commands are missed, which could have held data. */
	post(CELL_TO_BE_READ, 8, MTU);
	client.sent_packets += 2;
	answer(8, MTU);
	assert_bounds(report(), TX, 8 * COMMAND, 8 * COMMAND + 10 * MTU);

	/* Other members of a group may lack any amount. */
	client.total.owner.comm[0] = '\0';
	assert_int_equal(flow_accuracy(row_flow(&client.total, RX)), ACCURACY_PARTIAL);
}

/* The PSN is queried before the counts are read, so the last packets of a load come alone. */
static void packets_that_trail_missed_responses_are_still_the_loads(void **state)
{
	for (uint64_t missed = 0; missed <= 100; missed += 5) {
		start(state);
		client.reasons = REASON(hook_skipped);
		post(CELL_TO_BE_WRITTEN, 100, 512);
		answer(100 - missed, 512);
		client.packets = 180;
		report();
		client.reasons = 0;
		client.packets = 20;
		assert_int_equal(flow_value(row_flow(report(), TX)), 0);
		assert_int_equal(client.total.io_bytes[RX], 100 * 512);
		assert_true(flow_accuracy(row_flow(&client.row, RX)) <= ACCURACY_ESTIMATED);
	}
}

/* Short writes go inside their commands, and register nothing. */
static void late_packets_of_responses_are_no_data(void **state)
{
	count(OP_SEND, 100, 4 * KIB + COMMAND);
	count(OP_RECV, 100, RESPONSE);
	client.packets = 20;
	report();
	client.packets = 80;
	assert_flow(report(), RX, 0, ACCURACY_ESTIMATED);
	assert_int_equal(client.row.credit.moved[RX].missing, 0);
}

static void assert_left_to_packets(void)
{
	answer(10, 64 * KIB);
	assert_flow(report(), RX, 10 * RESPONSE, ACCURACY_PARTIAL);
	assert_reasons(row_flow_reasons(&client.row, RX), REASON(one_sided));
	assert_int_equal(field_accuracy(&client.row, FIELD_IO_RX), ACCURACY_UNSEEN);
	start(NULL);
}

static void registrations_that_do_not_tell_give_no_figure(void **state)
{
	post(CELL_EXPOSED, 10, 64 * KIB);
	assert_left_to_packets();

	post(CELL_TO_BE_WRITTEN, 1, 4 * KIB);
	assert_left_to_packets();

	client.qp.sends.registers_io = false;
	post(CELL_TO_BE_WRITTEN, 10, 64 * KIB);
	assert_left_to_packets();

	/* An NFS server on iWARP. */
	post(CELL_MAY_BE_WRITTEN, 10, 64 * KIB);
	count(OP_READ, 10, 0);
	assert_left_to_packets();
}

static void a_counted_target_replaces_the_estimate(void **state)
{
	const struct posts target = { flow_exact(640 * KIB), flow_exact(10 * RESPONSE),
				      .reads = flow_exact(0) };

	post(CELL_TO_BE_WRITTEN, 10, 64 * KIB);
	answer(10, 64 * KIB);
	report();
	credit_posts(&client.row.credit, row_receives(&client.row), &target);
	assert_flow(&client.row, RX, 10 * (64 * KIB + RESPONSE), ACCURACY_EXACT);
	assert_int_equal(row_counted_bytes(&client.row, RX), 10 * (64 * KIB + RESPONSE));
}

/* The PSN is read before the counts, so half of the packets are seen an interval late. */
static void a_target_with_skipped_hooks_is_credited_once(void **state)
{
	for (int skipping = 0; skipping < 2; skipping++) {
		uint64_t credited = 0, late = 0;

		start(state);
		for (int interval = 0; interval < 2; interval++) {
			uint64_t ios = interval ? 0 : 10;
			struct row rows[2] = { row_blank, row_blank };

			post(CELL_TO_BE_READ, ios, 64 * KIB);
			answer(ios, 64 * KIB);
			client.packets = interval ? late : (late = client.packets / 2);
			rows[0] = *report();
			rows[0].peer_row = 2;
			rows[1].sends = rows[1].receives = quality_judge(
				true, interval == skipping ? REASON(hook_skipped) : 0);
			row_count(&rows[1], OP_READ, bucket_of(64 * KIB), ios, ios * 64 * KIB);
			credit_rows(&(struct snapshot){ .rows = rows, .count = 2 });
			credited += rows[0].credit.moved[TX].bytes;
			assert_true(row_flow_reasons(&rows[0], TX) ==
				    (interval == skipping ? REASON(one_sided) : 0));
			row_free(&rows[1]);
		}
		assert_int_equal(credited, 640 * KIB);
	}
}

#define DEPTH 32

struct io {
	int way;
	uint64_t moved;
};

/* Unless it is healthy, some I/O fails, and reads are short as NFS's can be. */
static struct io post_random(bool is_healthy, bool is_nfs)
{
	uint64_t size = 512 * (1 + lrand48() % (lrand48() % 2 ? 16 : 256));
	struct io io = { (int)(lrand48() % DIRECTIONS), size };

	post(io.way == TX ? CELL_TO_BE_READ :
	     is_nfs	  ? CELL_MAY_BE_WRITTEN :
			    CELL_TO_BE_WRITTEN,
	     1, size);
	if (!is_healthy && lrand48() % 4 == 0)
		io.moved = is_nfs && io.way == RX ? lrand48() % size : 0;
	return io;
}

static void run_random_load(unsigned int seed)
{
	bool is_healthy = seed % 2, is_nfs = seed & 2, has_all_psns = seed & 4 || is_nfs;
	uint64_t truth[DIRECTIONS] = {};
	struct io queue[DEPTH];
	size_t depth = 0;

	srand48(seed);
	for (int step = 0; step < 10000 || depth; step++) {
		if (step < 10000 && depth < DEPTH && (!depth || lrand48() % 2)) {
			queue[depth++] = post_random(is_healthy, is_nfs);
			truth[TX] += COMMAND;
		} else {
			struct io *io = &queue[lrand48() % depth];

			answer(1, io->moved);
			truth[io->way] += io->moved;
			truth[RX] += RESPONSE;
			*io = queue[--depth];
		}
		if (step % 1000 == 999) {
			client.lacks_psns = !has_all_psns && lrand48() % 3 == 0;
			report();
		}
	}
	report();
	for (int way = 0; way < DIRECTIONS; way++) {
		struct flow flow = row_flow(&client.total, way);

		assert_in_range(truth[way], flow.low, flow_most(flow));
		if (is_healthy)
			assert_in_range(flow_value(flow), truth[way] * 98 / 100,
					truth[way] * 102 / 100);
	}
}

static void random_loads_are_within_their_bounds(void **state)
{
	for (unsigned int seed = 0; seed < 200; seed++) {
		start(state);
		run_random_load(seed);
	}
}

#define READS 256

/* Each report's PSN lacks the latest reads, and some responses are missed. */
static void run_reads_with_skips(unsigned int seed)
{
	uint64_t size = 512 << seed % 8, left = READS, late = 0;

	srand48(seed);
	while (left || late) {
		uint64_t most = 1 + lrand48() % 150, ios = MIN(most, left);
		uint64_t missed = lrand48() % 3 ? lrand48() % (ios + 1) : 0;
		uint64_t packets = ios * (howmany(size, MTU) + 1) + late;

		post(CELL_TO_BE_WRITTEN, ios, size);
		answer(ios - missed, size);
		late = lrand48() % (packets - late + 1);
		client.packets = packets - late;
		client.reasons = missed ? REASON(hook_skipped) : 0;
		report();
		left -= ios;
	}
	assert_in_range(client.total.io_bytes[RX], READS * size * 99 / 100,
			READS * size * 101 / 100);
	assert_int_equal(client.total.io_bytes[TX], 0);
}

static void reads_are_whole_despite_skips_and_late_packets(void **state)
{
	for (unsigned int seed = 0; seed < 1000; seed++) {
		start(state);
		run_reads_with_skips(seed);
	}
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, start, finish)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(each_direction_has_its_own_bytes),
		TEST(io_counts_when_its_packets_arrive),
		TEST(failed_io_counts_neither_then_nor_later),
		TEST(a_buffer_that_is_only_offered_counts_as_far_as_packets_show),
		TEST(registrations_serve_without_psns),
		TEST(uncounted_messages_leave_an_estimate),
		TEST(packets_that_trail_missed_responses_are_still_the_loads),
		TEST(late_packets_of_responses_are_no_data),
		TEST(registrations_that_do_not_tell_give_no_figure),
		TEST(a_counted_target_replaces_the_estimate),
		TEST(a_target_with_skipped_hooks_is_credited_once),
		TEST(random_loads_are_within_their_bounds),
		TEST(reads_are_whole_despite_skips_and_late_packets),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
