// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "util/sliding_window.h"

#define COUNT_BITS 24
#define COUNT_MASK ((1U << COUNT_BITS) - 1)

/* A bin can be just ahead, if another process read the clock later. One far ahead is garbage. */
uint32_t sliding_window_sum(struct sliding_window *window, uint64_t now_ns)
{
	uint64_t now = now_ns / WINDOW_BIN_NS;
	uint32_t sum = 0;

	for (int i = 0; i < WINDOW_BINS; i++) {
		uint64_t bin = atomic_load(&window->bins[i]), number = bin >> COUNT_BITS;

		if (number + WINDOW_BINS > now && number < now + WINDOW_BINS)
			sum += bin & COUNT_MASK;
	}
	return sum;
}

/* Two processes that add at once each see the other's amount, and may both be refused. */
bool sliding_window_add(struct sliding_window *window, uint32_t amount, uint32_t limit,
			uint64_t now_ns)
{
	uint64_t number = now_ns / WINDOW_BIN_NS;
	_Atomic uint64_t *bin = &window->bins[number % WINDOW_BINS];
	uint64_t old = atomic_load(bin);

	while (!atomic_compare_exchange_weak(
		bin, &old, (old >> COUNT_BITS == number ? old : number << COUNT_BITS) + amount))
		;
	if (sliding_window_sum(window, now_ns) <= limit)
		return true;
	old = atomic_load(bin);
	while (old >> COUNT_BITS == number && (old & COUNT_MASK) >= amount &&
	       !atomic_compare_exchange_weak(bin, &old, old - amount))
		;
	return false;
}
