// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * usage: properties DEVICE SEED
 *
 * Has libmlx5 write random WQEs, and scans its queue as the reader does. Two properties:
 *   1. If the writer has kept clear of the window, the scan gives exactly what was posted.
 *   2. However far it has run on between and during the copies, with a doorbell or without, the
 *      scan gives only WRs that were posted, in their order, each as it was.
 */
#include <endian.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "properties.h"

#define ROUNDS 24
#define MAX_WQEBBS 256
#define MAX_WRS (2UL * MAX_WQEBBS)

struct list {
	struct wqe items[MAX_WRS];
	size_t count;
};

static struct rig rig;
static unsigned int outstanding, whole_scans, cut_scans, wrapped_wqes;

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

static void append(void *list, const struct wqe *wqe)
{
	struct list *to = list;

	CHECK(to->count < MAX_WRS);
	to->items[to->count++] = *wqe;
}

static void post_wqebbs(struct list *posted, uint32_t wqebbs)
{
	for (uint16_t start = doorbell(); (uint16_t)(doorbell() - start) < wqebbs;) {
		uint32_t slot = doorbell() % rig.queue.sq.wqe_cnt, end;
		struct wqe wqe;

		wait_until(DEPTH - 1);
		wqe = post_random(&rig);
		outstanding++;
		end = doorbell() % rig.queue.sq.wqe_cnt;
		wrapped_wqes += end && end < slot;
		if (posted)
			append(posted, &wqe);
	}
}

static void run_on(uint32_t max_wqebbs)
{
	if (pick(&rig, 2))
		post_wqebbs(NULL, pick(&rig, max_wqebbs + 1));
	if (rig.subject->wr_api && max_wqebbs) {
		wait_until(0);
		abort_random(&rig, pick(&rig, DEPTH));
	}
}

/* In the middle of the copy the writer posts up to `wqebbs` more, often where that tears a WQE. */
static uint8_t *copy(uint16_t first, uint32_t count, uint32_t wqebbs)
{
	uint32_t pause = pick(&rig, (pick(&rig, 4) ? MIN(count, 6) : count) * WQEBB_SIZE);
	uint32_t size = rig.queue.sq.wqe_cnt * WQEBB_SIZE;
	uint8_t *to = malloc((size_t)count * WQEBB_SIZE);

	CHECK(to);
	for (uint32_t i = 0; i < count * WQEBB_SIZE; i++) {
		if (i == pause)
			run_on(wqebbs);
		to[i] = ((uint8_t *)rig.queue.sq.buf)[(first * WQEBB_SIZE + i) % size];
	}
	return to;
}

static bool is_same(const struct wqe *a, const struct wqe *b)
{
	return a->op == b->op && a->bytes == b->bytes && a->unknown_opcode == b->unknown_opcode;
}

static void check_round(bool racing)
{
	struct wqe_queue shape = { rig.qp->qp_num, rig.queue.sq.wqe_cnt, rig.subject->transport };
	uint32_t race = racing ? shape.wqebbs / 4 : 0;
	struct list posted = {}, taken = {};
	uint16_t start = doorbell(), end;
	struct wqe_window window;

	CHECK(shape.wqebbs <= MAX_WQEBBS);
	post_wqebbs(&posted, 1 + pick(&rig, racing ? shape.wqebbs * 3 / 2 : shape.wqebbs - 8));
	end = doorbell();
	window.wqebbs = MIN((uint16_t)(end - start), shape.wqebbs);
	window.first = end - window.wqebbs;
	window.copy = copy(window.first, window.wqebbs, race);
	window.again = copy(window.first - WQE_MAX_WQEBBS, window.wqebbs + WQE_MAX_WQEBBS, race);
	window.posted_since = (uint16_t)(doorbell() - end);
	wqe_scan(&shape, &window, append, &taken);

	CHECK(racing ? taken.count <= posted.count : taken.count == posted.count);
	for (size_t i = 0, k = 0; i < taken.count; i++, k++) {
		while (k < posted.count && !is_same(&taken.items[i], &posted.items[k]))
			k++;
		CHECK(k < posted.count);
	}
	whole_scans += taken.count == posted.count;
	cut_scans += taken.count && taken.count < posted.count;
	free((void *)window.copy);
	free((void *)window.again);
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
