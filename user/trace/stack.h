/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Noticing that modules which the programs hook, or whose types they read, have been loaded. */
#ifndef TRACE_STACK_H
#define TRACE_STACK_H

#include <sys/types.h>

#define STACK_MODULES 6

/* Which programs have to be started again. */
enum stack_news {
	NEWS_FOR_QPS = 1 << 0,
	NEWS_FOR_CALLS = 1 << 1,
	NEWS_FOR_ALERTS = 1 << 2,
};

struct stack {
	ino_t modules[STACK_MODULES];
};

/* What has been loaded since the last call. The first is of all that is there. */
unsigned int stack_take_news(struct stack *stack);

#endif
