/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A count of what happened in the last second, for a limit that must hold in every second and not
 * only on average. It takes no lock, so processes can share one in memory, and stop or die freely.
 */
#ifndef UTIL_SLIDING_WINDOW_H
#define UTIL_SLIDING_WINDOW_H

#include <stdatomic.h>

#include "util/util.h"

#define WINDOW_BIN_NS (20 * NS_PER_MS)
/* A second, the bin that is being filled, and one for the time until a read reaches the card. */
#define WINDOW_BINS 52
#define WINDOW_NS (WINDOW_BINS * WINDOW_BIN_NS)

/* Starts as zeros. */
struct sliding_window {
	_Atomic uint64_t bins[WINDOW_BINS]; /* the bin's number since boot, above its count */
};

uint32_t sliding_window_sum(struct sliding_window *window, uint64_t now_ns);
/* Adds the amount unless the sum would then be above `limit`. Returns whether it did. */
bool sliding_window_add(struct sliding_window *window, uint32_t amount, uint32_t limit,
			uint64_t now_ns);

#endif
