/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Which of a provider's functions a QP posts through, and what each does. No I/O. */
#ifndef COLLECT_SOURCE_UPROBE_PROVIDER_H
#define COLLECT_SOURCE_UPROBE_PROVIDER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "abi/shared.h"

#define PROVIDER_MAX_FUNCTIONS (WR_FUNCTIONS + 1)

/* What follows if the pointer turns out not to be a function's. */
enum provider_need {
	NEED_ALWAYS,   /* the QP cannot be counted */
	NEED_FOR_WR,   /* the QP has no ibv_wr_* API, and its other pointers are garbage too */
	NEED_OPTIONAL, /* the library is older than this function */
};

struct provider_function {
	uint64_t address;
	unsigned int role;
	enum provider_need need;
};

/*
 * Lists post_send first and wr_start last. Attached in that order, a batch that is seen to start is
 * seen whole.
 */
size_t provider_functions(const struct verbs_qp *verbs, struct provider_function *functions);

/* Whether the provider has no more changes to make to its pointers before the QP can post. */
bool provider_is_final(const struct verbs_qp *verbs);

#endif
