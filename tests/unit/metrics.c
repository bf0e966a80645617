// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Running totals, and how they are written for Prometheus, from made-up snapshots. */
#include "unit.h"
#include "view/prometheus.h"

#define NO_JOB "slurm_job_id=\"\",job_id=\"\",scheduler=\"\""
#define NO_TENANT "container=\"\",pod=\"\",pod_uid=\"\",namespace=\"\"," NO_JOB
#define PORT "{device=\"mlx5_0\",port=\"1\","
#define BYTES "\nrdmasnoop_bytes_total"
#define WRITES ",op=\"write\",accuracy=\"exact\"} "
#define OF(comm) PORT NO_TENANT ",comm=\"" comm "\""
#define OVERFLOW "{device=\"\",port=\"\"," NO_TENANT ",comm=\"\",overflow=\"true\""

static struct series_set set;
static struct snapshot interval;
static char *page;

static int start(void **state)
{
	set = (struct series_set){ .by = { { BY_CONTAINER, BY_POD, BY_JOB }, 3 },
				   .labels_of = prometheus_labels,
				   .limit = 2,
				   .expire_seconds = 5 };
	series_init(&set);
	return 0;
}

static int stop(void **state)
{
	series_clear(&set);
	free(page);
	page = NULL;
	return 0;
}

static struct row *add(int pid, const char *comm, uint64_t size)
{
	struct row *row = snapshot_add_row(&interval);

	row->sends = row->receives = quality_judge(true, 0);
	row->owner.pid = pid;
	string_copy(row->owner.comm, comm);
	string_copy(row->qp.device, "mlx5_0");
	row->qp.port = 1;
	row->kind = ROW_QP;
	row->qps = 1;
	row_count(row, OP_WRITE, bucket_of(size), size != 0, size);
	return row;
}

/* Ends an interval of two seconds. */
static const char *scrape(void)
{
	size_t size;
	FILE *out;

	interval.seconds = 2;
	series_add(&set, &interval);
	snapshot_clear(&interval);
	free(page);
	out = open_memstream(&page, &size);
	prometheus_print(out, &set);
	fclose(out);
	return page;
}

static void totals_start_at_zero_outlive_their_processes_and_expire(void **state)
{
	add(1, "a", 0);
	scrape();
	assert_contains(page, BYTES OF("a") WRITES "0\n");
	assert_contains(page, BYTES OF("a") ",op=\"read\",accuracy=\"estimated\"} 0\n");

	add(1, "a", 100);
	add(2, "a", 30);
	scrape();
	add(2, "a", 5);
	add(2, "a", 7)->sends.accuracy = ACCURACY_ESTIMATED;
	for (int i = 0; i < 3; i++) {
		scrape();
		assert_contains(page, BYTES OF("a") WRITES "135\n");
		assert_contains(page, BYTES OF("a") ",op=\"write\",accuracy=\"estimated\"} 7\n");
		assert_contains(page, "\nrdmasnoop_work_requests_total" OF("a") WRITES "3\n");
		assert_contains(page, i ? "pairs" OF("a") "} 0\n" : "pairs" OF("a") "} 2\n");
	}
	assert_null(strstr(scrape(), "comm="));
}

static void owners_past_the_limit_are_summed(void **state)
{
	add(1, "a", 1);
	add(2, "b", 2);
	assert_null(strstr(scrape(), "overflow"));
	for (int i = 0; i < 3; i++) {
		add(1, "a", 1);
		add(3, "c", 100);
		add(4, "d", 1000);
		scrape();
	}
	assert_contains(page, BYTES OVERFLOW WRITES "3300\n");

	/* b has expired, and its room goes to the first who asks. */
	add(3, "c", 100);
	add(4, "d", 1000);
	scrape();
	assert_contains(page, BYTES OF("c") WRITES "100\n");
	assert_contains(page, BYTES OVERFLOW WRITES "4300\n");
	assert_contains(page, "\nrdmasnoop_owners 2\n");
}

static void what_is_unseen_has_no_zeros(void **state)
{
	for (int i = 0; i < 2; i++) {
		struct row *row = add(1, "devx", 0);

		row->sends.accuracy = row->receives.accuracy = ACCURACY_UNSEEN;
		add(2, "efa", 8)->receives.accuracy = ACCURACY_UNSEEN;
	}
	interval.lost = 3;
	scrape();
	assert_null(strstr(page, OF("devx") ",op="));
	assert_null(strstr(page, OF("efa") ",op=\"recv\""));
	assert_null(strstr(page, "errors_total{"));
	assert_contains(page, OF("devx") ",reason=\"sends_unseen\"} 2.000\n");
	assert_contains(page, OF("efa") ",reason=\"sends_unseen\"} 0.000\n");
	assert_contains(page, "\nrdmasnoop_unseen_owners 1\n");
	assert_contains(scrape(), "\nrdmasnoop_unseen_owners 0\n");
	assert_contains(page, "\nrdmasnoop_lost_updates_total 3\n");
}

static void each_size_is_within_its_bound(void **state)
{
	const uint64_t sizes[] = { 63, 64, 255, 256, 4095, 4096, (1 << 24) - 1, 1 << 24 };

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		add(1, "a", sizes[i]);
	scrape();
	assert_contains(page, "op=\"write\",le=\"63\"} 1\n");
	assert_contains(page, "op=\"write\",le=\"255\"} 3\n");
	assert_contains(page, "op=\"write\",le=\"1023\"} 4\n");
	assert_contains(page, "op=\"write\",le=\"4095\"} 5\n");
	assert_contains(page, "op=\"write\",le=\"16777215\"} 7\n");
	assert_contains(page, "op=\"write\",le=\"+Inf\"} 8\n");
	assert_contains(page, "_sum" OF("a") ",op=\"write\"} 33563260\n");
}

static void assert_labels(const struct row *row, enum group_key key, const char *expected)
{
	char *labels = prometheus_labels(row, &(struct grouping){ { key }, 1 });

	assert_string_equal(labels + strlen(PORT) - 1, expected);
	free(labels);
}

static void labels_follow_the_keys_and_stay_text(void **state)
{
	struct row *row = add(9, "py", 0);

	row->owner.tags = (struct tags){ { [TAG_CONTAINER_ID] = "0123456789abcdef",
					   [TAG_POD_UID] = "u",
					   [TAG_POD_NAME] = "=\"\\\n\x1b\xff",
					   [TAG_JOB_ID] = "42",
					   [TAG_SCHEDULER] = "slurm" } };
	row->qp.local.qpn = 17;
#define POD "pod=\"=\\\"\\\\\\\\x0a\\\\x1b\\\\xff\",pod_uid=\"u\",namespace=\"\""
	assert_labels(row, BY_POD, "container=\"\"," POD "," NO_JOB ",comm=\"\"");
	assert_labels(row, BY_DEVICE, NO_TENANT ",comm=\"py\"");
	row->owner.uid = 1000;
	assert_labels(row, BY_USER, NO_TENANT ",comm=\"py\",user=\"1000\"");
	row->owner.tags.of[TAG_USER] = "a\"da";
	assert_labels(row, BY_USER, NO_TENANT ",comm=\"py\",user=\"a\\\"da\"");
	assert_labels(row, BY_QP,
		      "container=\"0123456789ab\"," POD
		      ",slurm_job_id=\"42\",job_id=\"42\",scheduler=\"slurm\","
		      "comm=\"py\",pid=\"9\",rank=\"\",qpn=\"17\"");
	row->owner.tags.of[TAG_SCHEDULER] = "lsf";
	assert_labels(row, BY_JOB,
		      "container=\"\",pod=\"\",pod_uid=\"\",namespace=\"\",slurm_job_id=\"\","
		      "job_id=\"42\",scheduler=\"lsf\",comm=\"\"");
	snapshot_clear(&interval);
}

#define with_set(test) cmocka_unit_test_setup_teardown(test, start, stop)

int main(void)
{
	const struct CMUnitTest tests[] = {
		with_set(totals_start_at_zero_outlive_their_processes_and_expire),
		with_set(owners_past_the_limit_are_summed),
		with_set(what_is_unseen_has_no_zeros),
		with_set(each_size_is_within_its_bound),
		with_set(labels_follow_the_keys_and_stay_text),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
