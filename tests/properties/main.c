// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * usage: properties DEVICE SEED
 *
 * Has libmlx5 write random WQEs, and the reader count them. Two properties:
 *   1. If the writer has kept clear of the unread WQEs, the reader counts exactly what was posted.
 *   2. However far it runs on before and during the reading, with a doorbell or without, each batch
 *      of WQEBBs that the reader counts is counted as it was posted, and the rest as unread.
 */
#include <endian.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "properties.h"

#define ROUNDS 24
#define MAX_WRS 65536

static struct rig rig;
static unsigned int outstanding, whole_scans, cut_scans, wrapped_wqes;

/* Of the present QP. */
static struct progress {
	struct wqe posted[MAX_WRS];
	uint32_t count;
	uint32_t wqebbs;
	/* How far the reader has got. */
	uint32_t next;
	uint32_t position;
	uint32_t unread;
	struct cell batch[OP_COUNT];
	uint64_t extra_wqebbs;	 /* of that batch */
	unsigned int reads_left; /* until the writer runs on */
} now;

/* The sanitizer would report all that libibverbs keeps. */
const char *__asan_default_options(void); /* NOLINT: the name is the sanitizer's */
const char *__asan_default_options(void)  /* NOLINT */
{
	return "detect_leaks=0";
}

void fail(const char *what, const char *file, int line)
{
	fprintf(stderr, "%s:%d: %s failed for %s by %s\n", file, line, what,
		rig.subject ? rig.subject->name : "the device",
		rig.subject && rig.subject->wr_api ? "ibv_wr_*" : "ibv_post_send");
	exit(1);
}

static uint16_t doorbell(void)
{
	return be32toh(rig.queue.dbrec[MLX5_SND_DBR]);
}

static void wait_until(unsigned int most)
{
	for (int naps = 0; outstanding > most; naps++) {
		struct ibv_wc wc;

		while (ibv_poll_cq(rig.cq, 1, &wc) > 0) {
			CHECK(wc.status == IBV_WC_WR_FLUSH_ERR);
			outstanding--;
		}
		CHECK(naps < 60000);
		usleep(outstanding > most ? 500 : 0);
	}
}

static void post_wqebbs(uint32_t wqebbs)
{
	for (uint32_t start = now.wqebbs; now.wqebbs - start < wqebbs;) {
		uint32_t slot = doorbell() % rig.queue.sq.wqe_cnt, end;

		wait_until(DEPTH - 1);
		CHECK(now.count < MAX_WRS);
		now.posted[now.count] = post_random(&rig);
		now.posted[now.count++].start = now.wqebbs;
		now.wqebbs += (uint16_t)(doorbell() - now.wqebbs);
		outstanding++;
		end = doorbell() % rig.queue.sq.wqe_cnt;
		wrapped_wqes += end && end < slot;
	}
}

/* In the middle of a read the writer posts more, often where that tears a WQE. */
static void run_on(void)
{
	if (--now.reads_left)
		return;
	now.reads_left = 1 + pick(&rig, pick(&rig, 4) ? 400 : 40);
	if (pick(&rig, 2))
		post_wqebbs(pick(&rig, rig.queue.sq.wqe_cnt / 4 + 1));
	if (rig.subject->wr_api) {
		wait_until(0);
		abort_random(&rig, pick(&rig, DEPTH));
	}
}

/* The reader counts a batch's WRs, and then its WQEBBs with those that it skipped before them. */
static void check_count(const struct cell_key *key, struct cell added)
{
	uint64_t wrs = 0;

	if (key->kind < OP_COUNT) {
		now.batch[key->kind].count += added.count;
		now.batch[key->kind].bytes += added.bytes;
		return;
	}
	if (key->kind >= CELL_EXTRA_WQEBBS && key->kind < CELL_EXTRA_WQEBBS + OP_COUNT) {
		now.extra_wqebbs += added.count;
		return;
	}
	CHECK(key->kind == CELL_QUEUE && key->index == QUEUE_WQEBBS);
	for (int op = 0; op < OP_COUNT; op++)
		wrs += now.batch[op].count;
	CHECK(wrs + now.extra_wqebbs == added.count);
	now.extra_wqebbs = 0;
	now.unread += added.bytes;
	now.position += added.bytes;
	while (now.next < now.count && now.posted[now.next].start < now.position)
		now.next++;
	now.position += added.count;
	for (; now.next < now.count && now.posted[now.next].start < now.position; now.next++) {
		now.batch[now.posted[now.next].op].count--;
		now.batch[now.posted[now.next].op].bytes -= now.posted[now.next].bytes;
	}
	for (int op = 0; op < OP_COUNT; op++)
		CHECK(!now.batch[op].count && !now.batch[op].bytes);
}

static void follow_qp(void)
{
	static const struct qp_id id = { 1, 1 };
	const struct subject *subject = rig.subject;
	struct mlx5_places places = {
		.sq = (uintptr_t)rig.queue.sq.buf,
		.sq_dbrec = (uintptr_t)&rig.queue.dbrec[MLX5_SND_DBR],
		.sq_wqebbs = rig.queue.sq.wqe_cnt,
		.qpn = rig.qp->qp_num,
		.type = subject->type == IBV_QPT_DRIVER ? QP_TYPE_DCI : subject->type,
		.separate_sq = subject->frames != NO_FRAMES,
	};

	memset(&now, 0, sizeof(now));
	programs_clear();
	programs_add_qp(&id, &places);
	programs_qp_enters(&id, QP_STATE_RTR);
	host.on_count = check_count;
}

static void check_round(bool racing)
{
	uint32_t wqebbs = rig.queue.sq.wqe_cnt, unread = now.unread, next = now.next;

	/* The last WQE may be a long one, and the one before the unread ones has to be left too. */
	post_wqebbs(1 + pick(&rig, racing ? wqebbs * 3 / 2 : wqebbs - 16));
	now.reads_left = 1 + pick(&rig, 40);
	host.on_read = racing ? run_on : NULL;
	programs_pass(PASS_REPORT_SQS, THROTTLE_NONE);
	host.on_read = NULL;
	post_wqebbs(1);
	programs_pass(PASS_REPORT_SQS, THROTTLE_NONE);

	CHECK(now.position == now.wqebbs && now.next > next);
	CHECK(racing || now.unread == unread);
	whole_scans += now.unread == unread;
	cut_scans += now.unread != unread;
}

int main(int argc, char **argv)
{
	CHECK(argc == 3);
	rig.seed = strtoul(argv[2], NULL, 0);
	rig_open(&rig, argv[1]);
	for (const struct subject *subject = subjects; subject->name; subject++) {
		if (!rig_supports(&rig, subject))
			continue;
		rig_make_qp(&rig, subject);
		follow_qp();
		for (int round = 0; round < ROUNDS; round++) {
			check_round(false);
			check_round(true);
		}
		wait_until(0);
	}
	CHECK(cut_scans && wrapped_wqes);
	printf("every request was decoded: %u whole scans, %u cut short, %u entries that wrapped\n",
	       whole_scans, cut_scans, wrapped_wqes);
	return 0;
}
