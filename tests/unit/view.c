// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Grouping and printing, from made-up snapshots. */
#include <json.h>
#include <locale.h>

#include "unit.h"
#include "util/units.h"
#include "view/view.h"

static struct row *add_qp(struct snapshot *snapshot, int pid, const char *comm, uint64_t writes)
{
	struct row *row = snapshot_add_row(snapshot);

	row->sends = row->receives = quality_judge(true, 0);
	snapshot->seconds = 2;
	row->owner.pid = pid;
	string_copy(row->owner.comm, comm);
	string_copy(row->qp.device, "mlx5_0");
	string_copy(row->qp.peer.gid, "192.0.2.7");
	row->qp.port = 1;
	row->qp.type = "RC";
	row->qp.serial = (int64_t)snapshot->count;
	row->qp.local.qpn = 310 + row->qp.serial;
	row->qp.peer.qpn = 94 + row->qp.serial;
	row->source = "probe";
	row->kind = ROW_QP;
	row->qps = 1;
	row->rq_psns.whole = true;
	row_count(row, OP_WRITE, 20, writes, writes << 19);
	return row;
}

static void make_unseen(struct row *row)
{
	row->sends = (struct quality){ REASON(devx), "no way in", ACCURACY_UNSEEN };
	row->receives = row->sends;
	row->rq_psns.whole = false;
}

/* For print(). A test that sets them has restore() put them back. */
static bool show_idle;
static enum table_view table_view;
static enum column sort;

static int restore(void **state)
{
	show_idle = false;
	table_view = TABLE_TRAFFIC;
	sort = COLUMN_BYTES;
	return 0;
}

/* Groups, prints and frees the snapshot. The text lasts until the next call. */
static const char *print(void (*show)(struct view *, struct snapshot *), struct snapshot *snapshot,
			 enum format format, enum group_key key)
{
	static char text[16384];
	struct view view = { .out = fmemopen(text, sizeof(text), "w"),
			     .format = format,
			     .by = { { key }, 1 },
			     .show_idle = show_idle,
			     .table_view = table_view,
			     .sort = sort,
			     .hides_helpers = true,
			     .width = 80,
			     .host = "node" };

	group_rows(snapshot, &view.by);
	show(&view, snapshot);
	fclose(view.out);
	snapshot_clear(snapshot);
	return text;
}

static void table_marks_what_is_not_exact(void **state)
{
	struct snapshot snapshot = { .lost = 3 };

	add_qp(&snapshot, 7, "idle", 0);
	make_unseen(add_qp(&snapshot, 8, "hidden", 0));
	add_qp(&snapshot, 9, "slow", 2)->sends =
		(struct quality){ REASON(unspecified), "came late", ACCURACY_PARTIAL };
	add_qp(&snapshot, 4121, "trainer", 44000);
	assert_string_equal(print(view_interval, &snapshot, FORMAT_TEXT, BY_PROCESS),
			    "00:00:00   1 idle, shown by --all\n"
			    " PID COMM    #QPs        TX       RX  WR/s AVG SIZE ERR\n"
			    "4121 trainer    1  92.3Gb/s        0 22.0k   512KiB   0\n"
			    "   9 slow       1 >4.19Mb/s        ?    >1  ~512KiB   0\n"
			    "   8 hidden     1         ?        ?     ?        -   ?\n"
			    "~ estimated: it is the mean of the WRs that were counted\n"
			    "> at least: came late\n"
			    "? unknown:\n"
			    "  - RX of 9 (slow): came late\n"
			    "  - TX, RX, WR/s, ERR of 8 (hidden): no way in\n"
			    "! 3 updates were lost\n");
}

static void add_sampled_and_passive(struct snapshot *snapshot)
{
	struct row *row = add_qp(snapshot, 5, "a", 1000);

	row->sends = (struct quality){ REASON(unspecified), "lapped", ACCURACY_ESTIMATED };
	row->unread_sends = 960;
	row->passive = PASSIVE_NO;
	row = add_qp(snapshot, 5, "a", 0);
	row->rq_psns.count = 5800000;
	row->passive = PASSIVE_YES;
}

static void estimates_and_targets_are_explained(void **state)
{
	struct snapshot snapshot = {};
	const char *text;

	add_sampled_and_passive(&snapshot);
	assert_string_equal(
		print(view_interval, &snapshot, FORMAT_TEXT, BY_QP),
		"00:00:00\n"
		"PID COMM DEVICE   QPN PEER             TX       RX  WR/s AVG SIZE IN PKT/s ERR\n"
		"  5 a    mlx5_0/1 311 192.0.2.7 ~2.10Gb/s        -  ~500  ~512KiB        0   0\n"
		"  5 a    mlx5_0/1 312 192.0.2.7         ?        ?     0        -    2.90M   0\n"
		"~ estimated from 4% of the WRs: lapped\n"
		"? unknown: the peer may have read or written this memory directly, and its WRs\n"
		"  were not all counted; record both hosts, and give report both files\n");

	add_sampled_and_passive(&snapshot);
	add_qp(&snapshot, 5, "a", 1000);
	text = print(view_interval, &snapshot, FORMAT_JSON, BY_PROCESS);
	assert_contains(text, "\"sq_psns\":null,\"rq_psns\":5800000,\"passive\":true");
	assert_contains(text, "\"coverage\":0.52,");
}

static void table_fits_80_columns_and_keeps_the_end_of_a_peer(void **state)
{
	struct snapshot snapshot = {};
	struct row *row =
		add_qp(&snapshot, 4194303, "\033[2J\xff\xe6\xbc\xa2\xe5\xad\x97\n", 9999999);
	char *text, *copy;

	string_copy(row->qp.peer.gid, "2001:db8:1111:2222:3333:4444:5555:6666");
	string_copy(row->qp.device, "rocep129s0f0v12");
	copy = text = strdup(print(view_interval, &snapshot, FORMAT_TEXT, BY_QP));
	assert_contains(text, ":5555:6666 ");
	assert_contains(text, " \\x1b[2J");
	for (char *line; (line = strsep(&text, "\n"));)
		assert_in_range(text_width(line), 0, 80);
	free(copy);
}

static void group_keeps_what_its_members_agree_on(void **state)
{
	struct snapshot snapshot = {};
	const char *text;

	add_qp(&snapshot, 5, "a", 1);
	add_qp(&snapshot, 5, "a", 2)->source = "kernel";
	make_unseen(add_qp(&snapshot, 5, "a", 0));
	/* Another process, with the same pid. */
	add_qp(&snapshot, 5, "b", 1)->owner.start = 99;
	text = print(view_interval, &snapshot, FORMAT_JSON, BY_PROCESS);
	assert_contains(
		text,
		"{\"type\":\"interval\",\"schema\":1,\"host\":\"node\",\"time\":\"1970-01-01T00:00:00.000000Z\",\"seconds\":2.000000,\"by\":[\"process\"],\"lost\":0,\"rows\":[{\"pid\":5,\"comm\":\"a\"");
	assert_contains(text, "\"port\":1,\"qpn\":null,\"qp_type\":\"RC\"");
	assert_contains(
		text,
		"\"peer\":{\"qpn\":null,\"gid\":\"192.0.2.7\",\"lid\":null,\"host\":null,\"pid\":null,\"rank\":null},\"peer_host\":null,\"qps\":3,\"ops\":{\"write\":{\"wrs\":3,\"bytes\":1572864}}");
	assert_contains(text,
			"\"source\":\"mixed\",\"accuracy\":\"partial\",\"note\":\"no way in\"");
	assert_contains(text, "\"comm\":\"b\"");
}

static void unseen_is_null_and_never_zero(void **state)
{
	struct snapshot snapshot = {};

	make_unseen(add_qp(&snapshot, 5, "a", 0));
	assert_contains(print(view_interval, &snapshot, FORMAT_JSON, BY_QP),
			"\"ops\":null,\"tx_bytes\":null,\"rx_bytes\":null,\"errors\":null");
	make_unseen(add_qp(&snapshot, 5, "a", 0));
	assert_contains(print(view_hist, &snapshot, FORMAT_JSON, BY_QP),
			"\"op\":null,\"wrs\":null,\"bytes\":null,\"buckets\":null");

	/* In CSV a kind that did not occur is 0, and one that is unseen is empty. */
	add_qp(&snapshot, 5, "a", 1)->receives.accuracy = ACCURACY_UNSEEN;
	assert_contains(print(view_interval, &snapshot, FORMAT_CSV, BY_QP),
			",1,1,524288,0,0,0,0,0,0,,,0,0,524288,,,");
}

static void names_stay_text(void **state)
{
	struct snapshot snapshot = {};
	json_object *report;
	const char *text;

	add_qp(&snapshot, 5, "=a,\"b\"\n\xff\xc3\xa9", 1);
	assert_contains(print(view_qps, &snapshot, FORMAT_CSV, BY_QP),
			",5,\"'=a,\"\"b\"\"\\x0a\\xff\xc3\xa9\",");

	add_qp(&snapshot, 5, "\"\n\xc0\x80\xed\xa0\x80\xc3\xa9\xe2\x82", 1);
	text = print(view_qps, &snapshot, FORMAT_JSON, BY_QP);
	assert_contains(text,
			"\"\\\"\\n\\\\xc0\\\\x80\\\\xed\\\\xa0\\\\x80\xc3\xa9\\\\xe2\\\\x82\"");
	report = json_tokener_parse(text);
	assert_non_null(report);
	json_object_put(report);
}

static struct row *add_rank(struct snapshot *snapshot, int rank, char *pod, char *step)
{
	struct row *row = add_qp(snapshot, 4120 + rank, "python", 44000);

	row->owner.uid = 1000;
	row->owner.rank = rank;
	row->owner.tags = (struct tags){ { "ada", pod, "trainer", "cri", pod, pod, "research", "42",
					   step, "slurm" } };
	return row;
}

static void groups_keep_the_tenant_that_they_share(void **state)
{
	struct snapshot snapshot = {};

	add_rank(&snapshot, 0, "llm-0", "0");
	add_rank(&snapshot, 1, "llm-1", "1");
	assert_contains(
		print(view_interval, &snapshot, FORMAT_JSON, BY_JOB),
		"\"user\":\"ada\",\"rank\":null,\"container\":null,\"pod\":null,\"job\":{\"id\":\"42\",\"step\":null,\"scheduler\":\"slurm\",");

	add_rank(&snapshot, 0, "llm-0", "0")->owner.tags.of[TAG_CONTAINER_NAME] = NULL;
	add_rank(&snapshot, 1, "llm-0", "0");
	assert_contains(
		print(view_interval, &snapshot, FORMAT_JSON, BY_POD),
		"\"name\":\"trainer\",\"runtime\":\"cri\"},\"pod\":{\"uid\":\"llm-0\",\"name\":\"llm-0\",\"namespace\":\"research\"},\"job\":{\"id\":\"42\",\"step\":\"0\",\"scheduler\":\"slurm\",");
}

static void tables_keep_what_tells_rows_apart(void **state)
{
	const enum group_key keys[] = { BY_POD, BY_PROCESS, BY_QP };
	const char *const lines[] = {
		"\n+/a-long-and-experimental-llm-worker-7    1 92.3Gb/s ",
		"\n4120 python +a-long-and-e+7 42.0    0 92.3Gb/s ",
		"\n4120 python mlx5_0/1 311 192.0.2.7   95 ",
	};

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		struct snapshot snapshot = {};
		char *text, *copy;

		add_rank(&snapshot, 0, "a-long-and-experimental-llm-worker-7", "0");
		copy = text = strdup(print(view_interval, &snapshot, FORMAT_TEXT, keys[i]));
		assert_contains(text, lines[i]);
		for (char *line; (line = strsep(&text, "\n"));)
			assert_in_range(text_width(line), 0, 80);
		free(copy);
	}
}

static void add_helpers(struct snapshot *snapshot)
{
	for (int pid = 7; pid <= 9; pid++) {
		struct row *row = snapshot_add_row(snapshot);

		row->sends = row->receives = quality_judge(true, 0);
		row->owner.pid = pid;
		string_copy(row->owner.comm, "loader");
		row->rdma_status = STATUS_NO_DEVICE;
	}
}

static void helpers_are_explained_only_where_nobody_has_a_qp(void **state)
{
	struct snapshot snapshot = {};

	show_idle = true;
	add_helpers(&snapshot);
	assert_contains(print(view_interval, &snapshot, FORMAT_TEXT, BY_PROCESS),
			"\n* 7 (loader) and 2 more have no QPs: each sees no device");
	add_helpers(&snapshot);
	add_qp(&snapshot, 8000, "trainer", 1);
	assert_null(strstr(print(view_interval, &snapshot, FORMAT_TEXT, BY_PROCESS), "loader"));
	add_helpers(&snapshot);
	add_qp(&snapshot, 8000, "trainer", 1);
	assert_contains(print(view_interval, &snapshot, FORMAT_JSON, BY_PROCESS), "no_device");
}

static struct row *add_calls(struct snapshot *snapshot, int pid, const char *status, uint64_t regs)
{
	struct row *row = snapshot_add_row(snapshot);

	row->sends = row->receives = quality_judge(true, 0);
	row->owner.pid = pid;
	row->kind = ROW_CALLS;
	row->rdma_status = status;
	row->control_quality.accuracy = ACCURACY_EXACT;
	row->control.calls[USAGE_REG_MR] = regs;
	control_count(&row->control, MEASURE_MR_SIZE, 3, regs);
	return row;
}

static struct row *add_hooked_qp(struct snapshot *snapshot, int pid, const char *comm)
{
	struct row *row = add_qp(snapshot, pid, comm, 0);

	row->rdma_status = STATUS_HAS_QPS;
	row->control_quality.accuracy = ACCURACY_EXACT;
	return row;
}

static void calls_join_a_group_without_blurring_it(void **state)
{
	struct snapshot snapshot = {};
	const char *text;

	add_calls(&snapshot, 5, STATUS_HAS_QPS, 3);
	make_unseen(add_hooked_qp(&snapshot, 5, ""));
	add_calls(&snapshot, 5, STATUS_HAS_QPS, 4);
	text = print(view_interval, &snapshot, FORMAT_JSON, BY_PROCESS);
	assert_contains(text, "\"device\":\"mlx5_0\",\"port\":1,\"qpn\":312,");
	assert_contains(text, "\"accuracy\":\"unseen\",\"note\":\"no way in\"");
	assert_contains(text, "\"reg_mr\":7,");
}

static void calls_are_no_qps(void **state)
{
	struct snapshot snapshot = {};
	const char *text;

	add_hooked_qp(&snapshot, 5, "");
	add_calls(&snapshot, 5, STATUS_HAS_QPS, 3);
	add_calls(&snapshot, 6, STATUS_NO_QPS, 0)->kind = ROW_OWNER;
	add_calls(&snapshot, 6, STATUS_NO_QPS, 4);
	text = print(view_interval, &snapshot, FORMAT_JSON, BY_QP);
	assert_contains(text, "\"control\":null,");
	assert_contains(text, "\"mrs\":null,");
	assert_contains(text, "\"reg_mr\":4,");
	assert_null(strstr(text, "\"reg_mr\":3,"));
	assert_null(strstr(text, "\"reg_mr\":0,"));
}

static void control_view_shows_what_it_is_sorted_by(void **state)
{
	table_view = TABLE_CONTROL;
	for (sort = COLUMN_LIVE_QPS; sort < COLUMN_CALLS; sort++) {
		struct snapshot snapshot = {};
		const char *text;

		add_hooked_qp(&snapshot, 4000000, "fifteen-letters")->owner.uid = 1000;
		text = print(view_interval, &snapshot, FORMAT_TEXT, BY_PROCESS);
		assert_contains(text, column_heading(sort));
		assert_in_range(strcspn(strchr(text, '\n') + 1, "\n"), 0, 80);
		assert_string_equal(column_heading(column_find(column_heading(sort))),
				    column_heading(sort));
	}
}

static void stalls_come_before_failures_and_rest(void **state)
{
	struct snapshot snapshot = {};
	struct row *failed;

	table_view = TABLE_STALLS;
	sort = COLUMN_STUCK;
	add_qp(&snapshot, 1, "trainer", 0);
	add_qp(&snapshot, 2, "trainer", 0)->progress = (struct progress){ 50, 900, 0, true };
	failed = add_qp(&snapshot, 3, "trainer", 0);
	failed->progress = (struct progress){ 0, 3, 0, false };
	failed->last_error.status = "WR_FLUSH_ERR";
	failed->root_error.status = "RETRY_EXC_ERR";
	add_qp(&snapshot, 4, "trainer", 0)->progress = (struct progress){ 9, 0, 2.5, false };
	add_qp(&snapshot, 5, "trainer", 0)->progress = (struct progress){ 1, 61, 61, false };
	assert_contains(
		print(view_interval, &snapshot, FORMAT_TEXT, BY_QP),
		"PID COMM    DEVICE   QPN STATE PEER      RQPN OUT STUCK  IDLE LAST ERROR\n"
		"  5 trainer mlx5_0/1 315 -     192.0.2.7   99   1   61s   61s -\n"
		"  4 trainer mlx5_0/1 314 -     192.0.2.7   98   9 2.50s     0 -\n"
		"  3 trainer mlx5_0/1 313 -     192.0.2.7   97   0     0    3s RETRY_EXC_ERR\n"
		"  2 trainer mlx5_0/1 312 -     192.0.2.7   96  50     0  >15m -\n"
		"  1 trainer mlx5_0/1 311 -     192.0.2.7   95   ?     -     - -\n"
		"> at least: it has not moved since tracing began");
}

static void histograms_add_up_over_intervals(void **state)
{
	const struct grouping by = { { BY_PROCESS }, 1 };
	struct snapshot total = {}, interval = {};
	const char *text;

	for (int i = 0; i < 3; i++) {
		row_count(add_qp(&interval, 5, "a", 1), OP_WRITE, 0, 10, 0);
		add_qp(&interval, 6, "idle", 0);
		group_accumulate(&total, &interval, &by, MEASURE_SIZE, i == 2);
	}
	text = print(view_hist, &total, FORMAT_CSV, BY_PROCESS);
	assert_contains(
		text,
		",op,wrs,bytes,buckets.min,buckets.max,buckets.count,coverage,user,of,duration_ns,peer_host,reasons,recv_reasons,bounds.wrs.low,bounds.wrs.high,bounds.bytes.low,bounds.bytes.high,devx,peer.host,peer.pid,peer.rank,latency_seconds,unresolved_wrs,poll_period_ns,job.scheduler,job.allocation\r\n");
	assert_contains(text, ",node,6.000000,0,5,a,");
	assert_contains(text, ",write,33,1572864,0,0,30,,,size,,,,,,,,,false,,,,,,,,\r\n");
	assert_contains(text,
			",write,33,1572864,524288,1048575,3,,,size,,,,,,,,,false,,,,,,,,\r\n");
	assert_null(strstr(text, "idle"));
}

static void columns_are_found_and_sorted(void **state)
{
	struct snapshot snapshot = {};

	assert_int_equal(column_find("Avg_Size"), COLUMN_AVG_SIZE);
	assert_int_equal(column_find("wr/s"), COLUMN_WRS);
	assert_int_equal(column_find("t"), -ENOENT);
	assert_int_equal(column_find(""), -ENOENT);
	add_qp(&snapshot, 1, "rank10", 5);
	add_qp(&snapshot, 2, "rank9", 1);
	add_qp(&snapshot, 3, "rank11", 9);
	column_sort(&snapshot, COLUMN_COMM);
	assert_int_equal(snapshot.rows[0].owner.pid, 2);
	column_sort(&snapshot, COLUMN_TX);
	assert_int_equal(snapshot.rows[0].owner.pid, 3);
	column_sort(&snapshot, COLUMN_PID);
	assert_int_equal(snapshot.rows[0].owner.pid, 1);
	snapshot_clear(&snapshot);
}

static void units_round_without_lying(void **state)
{
	char text[UNITS_SIZE];

	assert_string_equal(units_count(text, 0), "0");
	assert_string_equal(units_count(text, 0.0001), "0.01");
	assert_string_equal(units_count(text, 999.7), "1.00k");
	assert_string_equal(units_count(text, 15.84e6), "15.8M");
	assert_string_equal(units_bit_rate(text, 50e9), "400Gb/s");
	assert_string_equal(units_size(text, 1536), "1.50KiB");
	assert_string_equal(units_size(text, 1 << 30), "1GiB");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(table_marks_what_is_not_exact),
		cmocka_unit_test(estimates_and_targets_are_explained),
		cmocka_unit_test(table_fits_80_columns_and_keeps_the_end_of_a_peer),
		cmocka_unit_test(group_keeps_what_its_members_agree_on),
		cmocka_unit_test(unseen_is_null_and_never_zero),
		cmocka_unit_test(names_stay_text),
		cmocka_unit_test(groups_keep_the_tenant_that_they_share),
		cmocka_unit_test(tables_keep_what_tells_rows_apart),
		cmocka_unit_test_teardown(helpers_are_explained_only_where_nobody_has_a_qp,
					  restore),
		cmocka_unit_test(calls_join_a_group_without_blurring_it),
		cmocka_unit_test(calls_are_no_qps),
		cmocka_unit_test_teardown(control_view_shows_what_it_is_sorted_by, restore),
		cmocka_unit_test_teardown(stalls_come_before_failures_and_rest, restore),
		cmocka_unit_test(histograms_add_up_over_intervals),
		cmocka_unit_test(columns_are_found_and_sorted),
		cmocka_unit_test(units_round_without_lying),
	};

	setlocale(LC_CTYPE, "C.UTF-8");
	setenv("TZ", "UTC", 1);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
