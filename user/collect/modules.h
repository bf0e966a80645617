/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Noticing that modules which the programs hook, or whose types they read, have been loaded. */
#ifndef COLLECT_MODULES_H
#define COLLECT_MODULES_H

#include <sys/types.h>

#define HOOKED_MODULES 6

/* Which programs have to be started again. */
enum modules_news {
	NEWS_FOR_QPS = 1 << 0,
	NEWS_FOR_CALLS = 1 << 1,
	NEWS_FOR_EVENTS = 1 << 2,
};

struct modules {
	ino_t inodes[HOOKED_MODULES];
};

/* What has been loaded since the last call. The first is of all that is there. */
unsigned int modules_take_news(struct modules *modules);

#endif
