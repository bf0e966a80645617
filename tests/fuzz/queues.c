// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A libFuzzer target for the programs that read mlx5's queues. The input is a process's memory as
 * it changes, even during a read: the queues' shapes, then doorbell records and their contents.
 * The queues are allocated to size, so that the sanitizer sees any step outside.
 */
#include <endian.h>
#include <stdlib.h>
#include <string.h>

#include "../reader/queues.h"

#define QPN 0x100
#define LARGEST_SHIFT 6
#define MAX_POLLS 16

#define REQUIRE(condition) ((condition) ? (void)0 : abort())

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const uint8_t *input, *input_end;
static unsigned int reads_left;
static struct test_cq cq;
static struct test_qp qp;

static uint32_t next(size_t bytes)
{
	uint32_t value = 0;

	for (; bytes && input < input_end; bytes--)
		value = value << 8 | *input++;
	return value;
}

/* Random bytes are seldom a valid control segment or CQE, so the input can ask for one. */
static void scribble(void)
{
	uint32_t index = next(1), flags = next(1), length = flags & 0x0f;
	uint8_t *ring = flags & 0x40 ? (uint8_t *)cq.cqes : (uint8_t *)qp.wqebbs;
	size_t size = (size_t)(flags & 0x40 ? cq.entries : qp.entries) * WQEBB_SIZE;
	size_t at = (size_t)index * WQEBB_SIZE % size;

	if ((flags & 0xc0) == 0xc0) {
		test_cq_write(&cq, index % 16, QPN, index << index % 24, next(1));
	} else if (flags & 0x80) {
		memcpy(ring + at, (uint8_t[]){ 0, 0, index, 0, 0, QPN >> 8, QPN & 0xff }, 7);
		ring[at + 3] = next(1);
		ring[at + 7] = next(1);
	}
	for (at += next(1); length; length--)
		ring[at++ % size] = next(1);
	if (flags & 0x20)
		*(flags & 0x40 ? &cq.dbrec : &qp.dbrec) = htobe32(next(flags & 0x10 ? 4 : 1));
}

static void scribble_later(void)
{
	if (!--reads_left)
		scribble();
}

static void check_count(const struct cell_key *key, struct cell added)
{
	REQUIRE(key->kind >= OP_COUNT || (key->index < SIZE_BUCKETS && added.count));
}

static void create(uint32_t kind)
{
	static const uint16_t types[] = { QP_TYPE_RC, QP_TYPE_UD, QP_TYPE_XRC_INI,
					  QP_TYPE_RAW_PACKET };

	cq = (struct test_cq){};
	test_cq_allocate(&cq, 2U << next(1) % LARGEST_SHIFT);
	test_qp_create(&qp, QPN, 1U << next(1) % (LARGEST_SHIFT + 1), &cq);
	qp.places.type = types[kind % 4];
	qp.places.separate_sq = kind & 4;
	if (kind & 8 && (uintptr_t)cq.cqes % (2UL * CQE_SIZE) == 0) {
		qp.places.cqs[0].entries /= 2;
		qp.places.cqs[0].entry_size *= 2;
	}
	programs_add_qp(&qp.id, &qp.places);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	uint64_t wrs = 0;
	uint32_t kind;

	input = data;
	input_end = data + size;
	kind = next(1);
	programs_clear();
	create(kind);
	host.on_count = check_count;
	host.on_read = scribble_later;
	reads_left = next(1);
	if (kind & 0x10) {
		scribble();
		programs_ask(READER_FOLLOW, &qp.id, QPN);
	} else {
		programs_qp_enters(&qp.id, QP_STATE_RTR);
	}
	for (int i = 0; i < MAX_POLLS && input < input_end; i++) {
		uint32_t flags = next(1);

		host.now_ns += 1ULL << (flags >> 3);
		scribble();
		reads_left = next(1);
		if (flags & 4)
			programs_report(flags & 1);
		else
			programs_pass(PASS_ALL, flags % 3);
		REQUIRE(programs_sample(&qp.id, flags & 2).in_flight <= qp.entries);
		REQUIRE((uint32_t)programs_total(&qp.id, CELL_QUEUE, QUEUE_OUTSTANDING).count <=
			qp.entries);
	}
	programs_qp_ends(&qp.id, kind & 0x20);
	for (uint32_t op = 0; op < OP_COUNT; op++)
		wrs += op == OP_RECV ? 0 : programs_total(&qp.id, op, ANY_INDEX).count;
	/* No WQE is smaller than a WQEBB. */
	REQUIRE(wrs <= programs_total(&qp.id, CELL_QUEUE, QUEUE_WQEBBS).count);
	REQUIRE(!programs_entries());
	free(cq.cqes);
	free(qp.wqebbs);
	return 0;
}
