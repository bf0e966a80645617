/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Backs off from a read that fails. On a restricted VF, each attempt logs a line in dmesg. */
#ifndef COLLECT_PORTS_BACKOFF_H
#define COLLECT_PORTS_BACKOFF_H

#include <stdbool.h>
#include <stdint.h>

/* Starts as zeros. */
struct backoff {
	uint64_t next_ns;
	unsigned int failures;
	bool worked; /* the previous attempt succeeded */
};

bool backoff_allows(const struct backoff *backoff, uint64_t now_ns);
/* Returns `worked`. */
bool backoff_note(struct backoff *backoff, uint64_t now_ns, bool worked);

#endif
