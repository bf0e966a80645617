// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A libFuzzer target for the WQE and CQE decoders, and for the code that follows a queue from poll
 * to poll. The input is a process's memory as it changes: a queue's shape, then doorbell records
 * and the queue's contents.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "collect/source/mlx5/cq.h"
#include "collect/source/mlx5/cqe.h"
#include "collect/source/mlx5/sq.h"
#include "util/util.h"

#define QPN 0x100
#define LARGEST_SHIFT 6
#define MAX_POLLS 16

#define REQUIRE(condition) ((condition) ? (void)0 : abort())

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct input {
	const uint8_t *data;
	size_t size;
};

/* In place of the one that asks the kernel. */
bool generation_is_current(struct generation *generation)
{
	return !generation->over;
}

static uint32_t next(struct input *input, size_t bytes)
{
	uint32_t value = 0;

	for (; bytes && input->size; bytes--, input->size--)
		value = value << 8 | *input->data++;
	return value;
}

/* Allocated to size, so that the sanitizer sees any step outside. */
static uint8_t *copy(const uint8_t *ring, const struct queue *queue, uint32_t first, uint32_t count)
{
	uint8_t *to = must_alloc((size_t)count * queue->entry_size);

	for (size_t i = 0; i < count; i++)
		memcpy(to + i * queue->entry_size,
		       ring + (first + i) % queue->entries * queue->entry_size, queue->entry_size);
	return to;
}

/* Random bytes are seldom a valid control segment, so the input can ask for one. */
static void scribble(uint8_t *ring, const struct queue *queue, struct input *input)
{
	size_t size = (size_t)queue->entries * queue->entry_size;
	uint32_t index = next(input, 1), flags = next(input, 1), length = flags & 0x1f;
	size_t at = (size_t)index * queue->entry_size % size;

	if (flags & 0x80) {
		memcpy(ring + at, (uint8_t[]){ 0, 0, index, 0, 0, QPN >> 8, QPN & 0xff }, 7);
		ring[at + 3] = next(input, 1);
		ring[at + 7] = next(input, 1);
	}
	for (at += next(input, 1); length; length--)
		ring[at++ % size] = next(input, 1);
}

/* Returns a copy of the whole ring as it was left, beginning at `*position`. */
static uint8_t *follow(struct queue *queue, struct input *input, const uint32_t *position)
{
	size_t size = (size_t)queue->entries * queue->entry_size;
	uint8_t *ring = must_alloc(size), *last;
	uint64_t time_ns = 1;

	for (int i = 0; i < MAX_POLLS && input->size; i++) {
		uint32_t flags = next(input, 1);
		struct queue_poll poll = { time_ns += 1ULL << (flags >> 3),
					   next(input, flags & 4 ? 4 : 1), flags % 3,
					   .for_report = flags & 2 };

		scribble(ring, queue, input);
		if (!queue->kind->plan(queue, &poll))
			continue;
		REQUIRE(poll.count && poll.count <= queue->entries);
		poll.copy = copy(ring, queue, poll.first, poll.count);
		scribble(ring, queue, input);
		poll.again =
			copy(ring, queue, poll.first - poll.lookback, poll.count + poll.lookback);
		poll.dbrec_after = poll.dbrec + next(input, 1);
		queue->kind->take(queue, &poll);
		free((void *)poll.copy);
		free((void *)poll.again);
	}
	last = copy(ring, queue, *position, queue->entries);
	free(ring);
	return last;
}

static double check_sample(const struct sample *sample)
{
	double requests = 0;

	for (size_t i = 0; i < sample->count; i++) {
		const struct sample_cell *cell = &sample->cells[i];

		REQUIRE((cell->kind == CELL_ERROR || cell->index < SIZE_BUCKETS) &&
			isfinite(cell->scaled.bytes) && cell->scaled.count >= 1);
		requests += cell->scaled.count;
	}
	REQUIRE(sample->unread >= 0 && sample->unread <= requests);
	return requests;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct input input = { data, size };
	uint32_t kind = next(&input, 1), entries = 1U << next(&input, 1) % (LARGEST_SHIFT + 1);
	uint64_t began_ns = kind >> 7;
	struct generation generation = {};
	uint8_t *last;

	if (kind & 0x40) {
		struct cq_buffer place = { 1, entries, CQE_SIZE << (kind & 1) };
		struct cq_member member = { .generation = &generation,
					    .qpn = QPN,
					    .datagram = kind & 2 };
		uint32_t polled = 0;
		struct cq cq;

		cq_init(&cq, &place, 0, polled, began_ns);
		cq_join(&cq, &member, began_ns);
		last = follow(&cq.queue, &input, &cq.position);
		cq_read_history(&cq, last, entries);
		cq_leave(&member, &polled, 1);
		check_sample(&member.sample);
		cq_start_interval(&member);
	} else {
		struct wqe_queue shape = { QPN, entries, kind % WQE_TRANSPORTS };
		struct sq sq;

		sq_init(&sq, &shape, 0, 0, &generation, began_ns);
		sq.mtu = kind & 0x20 ? 256 : 0;
		last = follow(&sq.queue, &input, &(uint32_t){ 0 });
		REQUIRE(wqe_outstanding(&shape, last, 0, entries, kind & 1).requests <= entries);
		sq_end_interval(&sq);
		/* No WQE is smaller than a WQEBB. */
		REQUIRE(check_sample(&sq.sample) <= (double)sq.wqebbs + 0.001);
		sq_start_interval(&sq);
	}
	free(last);
	return 0;
}
