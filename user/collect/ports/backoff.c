// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Backs off from a read that fails. On a restricted VF, each attempt logs a line in dmesg. */
#include "collect/ports/reader.h"

#include <sys/param.h>

#include "util/util.h"

/* Long enough not to flood dmesg, and short enough to notice a NIC that is back from a reset. */
#define FIRST_WAIT_NS (60 * NS_PER_SECOND)
#define MAX_DOUBLINGS 10

bool backoff_allows(const struct backoff *backoff, uint64_t now_ns)
{
	return now_ns >= backoff->next_ns;
}

bool backoff_note(struct backoff *backoff, uint64_t now_ns, bool worked)
{
	if (worked) {
		backoff->failures = 0;
	} else if (!backoff->worked) {
		/* The first failure after a success is retried at once. Later ones wait. */
		backoff->next_ns =
			now_ns + (FIRST_WAIT_NS << MIN(backoff->failures, MAX_DOUBLINGS));
		backoff->failures++;
	}
	backoff->worked = worked;
	return worked;
}
