/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Turning a flood of like events into a count each second. No I/O. */
#ifndef COLLECT_EVENTS_FOLD_H
#define COLLECT_EVENTS_FOLD_H

#include <sys/queue.h>

#include "collect/registry/device.h"
#include "collect/registry/owner.h"

struct fold {
	LIST_ENTRY(fold) link;
	/* What makes events alike. */
	struct owner *owner;
	struct device *device;
	char name[EVENT_NAME_SIZE];
	char error[EVENT_NAME_SIZE];

	bool flooding; /* the second before was over the limit, so none of this one is shown */
	/* Of the second under way. */
	uint64_t began_ns;
	uint64_t seen;
	uint64_t folded;
	uint64_t bytes; /* of those folded */
	uint64_t latest_ns;
};

struct folds {
	LIST_HEAD(, fold) list;
	struct index index;
	uint32_t limit; /* of successes a second; failures get a tenth of it */
};

void folds_init(struct folds *folds, uint32_t limit);
/* Whether an event like `like`, of which the first four members are set, gets a line of its own. */
bool folds_admit(struct folds *folds, const struct fold *like, uint64_t time_ns, uint64_t bytes);
/*
 * Passes `tell` each count whose second is over or whose owner has ended, and forgets those owners.
 * With `last`, that is all of them.
 */
void folds_close(struct folds *folds, uint64_t now_ns, bool last,
		 void (*tell)(void *context, const struct fold *fold), void *context);
void folds_clear(struct folds *folds);

#endif
