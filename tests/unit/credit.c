// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What a row is credited with, from its peer's posts or from packets; and NCCL's control messages.
 */
#include "unit.h"

#include "collect/analysis/analysis.h"
#include "collect/registry/cells.h"
#include "model/credit.h"
#include "model/group.h"
#include "model/reconcile.h"

#define MTU 1024ULL
#define TX SUM_TX_BYTES
#define RX SUM_RX_BYTES

struct wrs {
	uint32_t kind;
	uint64_t count;
	uint64_t size;
};

#define WRS(...) ((const struct wrs[]){ __VA_ARGS__, {} })
#define NO_WRS ((const struct wrs[]){ {} })

/*
 * Adds the row of an RC QP that had these WRs, and at which this many packets arrived. `early` goes
 * from one interval of a QP to its next.
 */
static struct row *judged_after(double *early, struct snapshot *snapshot, const struct wrs *wrs,
				uint64_t packets)
{
	struct qp qp = { .type = QP_TYPE_RC, .mtu = MTU, .identity = QP_IDENTITY_UNKNOWN };
	struct row *row = snapshot_add_row(snapshot);

	row->kind = ROW_QP;
	row->qps = row->qp.port = 1;
	string_copy(row->qp.device, "mlx5_0");
	row->sends = row->receives = quality_judge(true, 0);
	row->rq_psns = (struct psn_total){ packets, true };
	for (; wrs->count; wrs++) {
		cells_get(&qp, wrs->kind, bucket_of(wrs->size))->total =
			(struct cell){ wrs->count, wrs->count * wrs->size };
		if (wrs->kind < OP_COUNT)
			row_count(row, wrs->kind, bucket_of(wrs->size), wrs->count,
				  wrs->count * wrs->size);
	}
	row->receives = quality_judge(true, passive_judge(&qp, early, row));
	protocol_judge(&qp, row);
	free(qp.cells);
	return row;
}

static struct row *judged(struct snapshot *snapshot, const struct wrs *wrs, uint64_t packets)
{
	return judged_after(&(double){ 0 }, snapshot, wrs, packets);
}

static void join_first_two(struct snapshot *snapshot)
{
	snapshot->rows[0].peer_row = 2;
	snapshot->rows[1].peer_row = 1;
	credit_rows(snapshot);
}

static void add_port(struct snapshot *snapshot, const uint64_t sums[4])
{
	struct port port = { .device = "mlx5_0", .number = 1 };
	struct carry carry = {};

	for (int sum = SUM_TX_BYTES; sum <= SUM_RX_PACKETS; sum++)
		port.sums[sum] = (struct port_figure){ sums[sum], .known = true };
	snapshot_add_port(snapshot, &port);
	reconcile_ports(&carry, snapshot, NULL, NULL);
	credit_by_ports(snapshot);
	carry_clear(&carry);
}

#define assert_flow(row, way, bytes, accuracy)                                 \
	do {                                                                   \
		assert_int_equal(flow_value(row_flow(row, way)), bytes);       \
		assert_int_equal(flow_accuracy(row_flow(row, way)), accuracy); \
	} while (0)

static void reads_and_writes_are_credited_and_reconciled(void **state)
{
	struct snapshot snapshot = {};

	judged(&snapshot, WRS({ OP_READ, 2, 4096 }, { OP_WRITE, 3, 100 }), 0);
	judged(&snapshot, NO_WRS, 11);
	join_first_two(&snapshot);
	assert_flow(&snapshot.rows[1], TX, 8192, ACCURACY_EXACT);
	assert_flow(&snapshot.rows[1], RX, 300, ACCURACY_EXACT);
	assert_int_equal(row_tx_bytes(&snapshot.rows[1]) + row_rx_bytes(&snapshot.rows[1]), 0);
	add_port(&snapshot, (uint64_t[]){ 9000, 9000, 16, 16 });
	for (int way = 0; way < DIRECTIONS; way++)
		assert_int_equal(snapshot.ports[0].account.unaccounted[way].value, 9000 - 8492);
	snapshot_clear(&snapshot);
}

static void a_write_with_immediate_counts_once(void **state)
{
	struct snapshot snapshot = {};

	judged(&snapshot, WRS({ OP_WRITE, 5, 2048 }, { OP_SEND, 1, 7 }), 0);
	judged(&snapshot, WRS({ OP_RECV, 5, 2048 }, { CELL_WRITTEN, 5, 0 }, { OP_RECV, 1, 7 }), 11);
	join_first_two(&snapshot);
	assert_flow(&snapshot.rows[1], RX, 10247, ACCURACY_EXACT);
	snapshot_clear(&snapshot);

	/* The write was credited in the interval before, when it was posted. */
	judged(&snapshot, NO_WRS, 0)->has_written = true;
	judged(&snapshot, WRS({ OP_RECV, 1, 2048 }, { CELL_WRITTEN, 1, 0 }), 2);
	join_first_two(&snapshot);
	assert_flow(&snapshot.rows[1], RX, 0, ACCURACY_EXACT);
	snapshot_clear(&snapshot);
}

static void a_send_that_has_not_arrived_is_not_received(void **state)
{
	struct snapshot snapshot = {};

	judged(&snapshot, WRS({ OP_SEND, 5, 100 }), 0);
	judged(&snapshot, WRS({ OP_RECV, 2, 100 }), 2);
	join_first_two(&snapshot);
	assert_flow(&snapshot.rows[1], RX, 200, ACCURACY_EXACT);
	snapshot_clear(&snapshot);
}

static void packets_before_empty_immediates_are_an_estimate_of_writes(void **state)
{
	for (uint64_t size = 9000; size < 10 * MTU * MTU; size = 3 * size + 1) {
		uint64_t packets = 10 * ((size + MTU - 1) / MTU + 1);
		struct snapshot snapshot = {};
		struct row *row = judged(
			&snapshot,
			WRS({ OP_RECV, 10, 0 }, { CELL_WRITTEN, 10, 0 }, { OP_WRITE, 10, 64 }),
			packets);
		struct flow arrived = row_flow(row, RX);

		assert_int_equal(flow_accuracy(arrived), ACCURACY_ESTIMATED);
		assert_in_range(arrived.bytes, 10 * size, 10 * (size + MTU));
		assert_in_range(10 * size, arrived.low, flow_most(arrived));
		/* The rank's sending QP gets clear-to-send messages, whose direction is not known.
		 */
		judged(&snapshot, WRS({ OP_WRITE, 10, size }), 10);
		group_rows(&snapshot, &(struct grouping){ { BY_PROCESS }, 1 });
		assert_flow(snapshot.rows, RX, arrived.bytes, ACCURACY_ESTIMATED);
		snapshot_clear(&snapshot);
	}
}

static void receives_that_explain_every_packet_are_exact(void **state)
{
	struct snapshot snapshot = {};
	const struct wrs *wrs = WRS({ OP_RECV, 10, 4096 }, { CELL_WRITTEN, 10, 0 });

	assert_flow(judged(&snapshot, wrs, 40), RX, 40960, ACCURACY_EXACT);
	assert_flow(judged(&snapshot, wrs, 43), RX, 40960, ACCURACY_ESTIMATED);
	assert_flow(judged(&snapshot, wrs, 400), RX, 40960, ACCURACY_PARTIAL);
	/* NCCL writes several buffers, and then their sizes with immediate. */
	wrs = WRS({ OP_RECV, 10, 12 }, { CELL_WRITTEN, 10, 0 }, { OP_WRITE, 10, 192 });
	assert_flow(judged(&snapshot, wrs, 310), RX, 120 + 300 * MTU, ACCURACY_ESTIMATED);
	snapshot_clear(&snapshot);
}

static void only_the_port_gives_bare_packets_a_direction(void **state)
{
	static const struct {
		uint64_t port[4];
		uint64_t bytes[DIRECTIONS];
		enum accuracy accuracy;
	} cases[] = {
		{ { 600, 108000, 10, 100 }, { 0, 100 * MTU }, ACCURACY_ESTIMATED },
		{ { 108000, 600, 100, 10 }, { 100 * MTU, 0 }, ACCURACY_ESTIMATED },
		{ { 600, 7000, 10, 100 }, { 0, 7000 }, ACCURACY_ESTIMATED },
		{ { 108000, 108000, 110, 110 }, { 0, 0 }, ACCURACY_PARTIAL },
		/* The port, which is read later, had most of them in its interval before. */
		{ { 11000, 11000, 30, 30 }, { 0, 0 }, ACCURACY_PARTIAL },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct snapshot snapshot = {};

		judged(&snapshot, NO_WRS, 100);
		add_port(&snapshot, cases[i].port);
		for (int way = 0; way < DIRECTIONS; way++)
			assert_flow(snapshot.rows, way, cases[i].bytes[way], cases[i].accuracy);
		snapshot_clear(&snapshot);
	}
}

/* The PSN is queried before the receives are counted. */
static void late_packets_of_receives_are_not_writes(void **state)
{
	struct snapshot snapshot = {};
	double early = 0;

	judged_after(&early, &snapshot, WRS({ OP_RECV, 100, 16 }), 50);
	judged_after(&early, &snapshot, WRS({ OP_RECV, 150, 16 }), 100);
	snapshot_clear(&snapshot);
	assert_int_not_equal(judged_after(&early, &snapshot, NO_WRS, 100)->passive, PASSIVE_YES);
	add_port(&snapshot, (uint64_t[]){ 600, 7000, 10, 100 });
	assert_flow(snapshot.rows, RX, 0, ACCURACY_ESTIMATED);
	/* Those were all that was due. */
	assert_int_equal(judged_after(&early, &snapshot, NO_WRS, 100)->passive, PASSIVE_YES);
	snapshot_clear(&snapshot);
}

static void a_lower_bound_keeps_no_estimate(void **state)
{
	struct flow sum = flow_plus(flow_estimate(1000, 30, 2000), flow_at_least(5));

	assert_int_equal(flow_accuracy(sum), ACCURACY_PARTIAL);
	assert_int_equal(flow_value(sum), 35);
}

static void only_nccls_patterns_are_left_out_of_the_mean(void **state)
{
	const struct {
		const struct wrs *wrs;
		uint64_t data_wrs, data_bytes;
	} cases[] = {
		{ WRS({ OP_WRITE, 9, 64 }, { OP_RECV, 8, 4096 }, { CELL_WRITTEN, 8, 0 }), 0, 0 },
		{ WRS({ OP_WRITE, 9, 96 }, { OP_RECV, 8, 0 }, { CELL_WRITTEN, 8, 0 }), 0, 0 },
		{ WRS({ OP_WRITE, 8, 16384 }, { OP_WRITE, 8, 0 }), 8, 8 * 16384ULL },
		{ WRS({ OP_WRITE, 24, 16384 }, { OP_WRITE, 8, 0 }), 24, 24 * 16384ULL },
		/* A ping-pong, requests that sends answer, an odd size, and mostly empty writes. */
		{ WRS({ OP_WRITE, 8, 64 }, { OP_RECV, 8, 64 }, { CELL_WRITTEN, 8, 0 }), 8, 512 },
		{ WRS({ OP_WRITE, 8, 64 }, { OP_RECV, 8, 4096 }), 8, 512 },
		{ WRS({ OP_WRITE, 1, 70 }, { OP_RECV, 1, 4096 }, { CELL_WRITTEN, 1, 0 }), 1, 70 },
		{ WRS({ OP_WRITE, 2, 100 }, { OP_WRITE, 8, 0 }), 10, 200 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct snapshot snapshot = {};
		const struct row *row = judged(&snapshot, cases[i].wrs, 0);

		assert_int_equal(row_data_wrs(row), cases[i].data_wrs);
		assert_int_equal(row_data_bytes(row), cases[i].data_bytes);
		snapshot_clear(&snapshot);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(reads_and_writes_are_credited_and_reconciled),
		cmocka_unit_test(a_write_with_immediate_counts_once),
		cmocka_unit_test(a_send_that_has_not_arrived_is_not_received),
		cmocka_unit_test(packets_before_empty_immediates_are_an_estimate_of_writes),
		cmocka_unit_test(receives_that_explain_every_packet_are_exact),
		cmocka_unit_test(only_the_port_gives_bare_packets_a_direction),
		cmocka_unit_test(late_packets_of_receives_are_not_writes),
		cmocka_unit_test(a_lower_bound_keeps_no_estimate),
		cmocka_unit_test(only_nccls_patterns_are_left_out_of_the_mean),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
