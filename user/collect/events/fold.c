// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Folds a flood of like events into one count each second. No I/O. */
#include <stdlib.h>
#include <string.h>

#include "collect/events/event_log.h"
#include "model/settings.h"
#include "util/util.h"

static int compare(const void *first, const void *second)
{
	const struct fold *a = first, *b = second;

	return COMPARE((uintptr_t)a->owner, (uintptr_t)b->owner)	   ?:
		       COMPARE((uintptr_t)a->device, (uintptr_t)b->device) ?:
		       strcmp(a->name, b->name)				   ?:
		       strcmp(a->error, b->error);
}

void folds_init(struct folds *folds, uint32_t limit)
{
	*folds = (struct folds){ .index.compare = compare, .limit = limit };
}

static uint64_t limit_of(const struct folds *folds, const struct fold *fold)
{
	return fold->error[0] ? max_failures(folds->limit) : folds->limit;
}

bool folds_admit(struct folds *folds, const struct fold *like, uint64_t time_ns, uint64_t bytes)
{
	struct fold *fold = index_find(&folds->index, like);

	if (!fold) {
		fold = must_alloc(sizeof(*fold));
		*fold = *like;
		fold->began_ns = time_ns;
		index_add(&folds->index, fold);
		LIST_INSERT_HEAD(&folds->list, fold, link);
	}
	if (++fold->seen <= limit_of(folds, fold) && !fold->flooding)
		return true;
	fold->folded++;
	fold->bytes += bytes;
	fold->latest_ns = time_ns;
	return false;
}

void folds_close(struct folds *folds, uint64_t now_ns, bool last,
		 void (*emit)(void *context, const struct fold *fold), void *context)
{
	struct fold *fold = LIST_FIRST(&folds->list), *next;

	for (; fold; fold = next) {
		bool final = last || fold->owner->ended;

		next = LIST_NEXT(fold, link);
		if (!final && now_ns < fold->began_ns + NS_PER_SECOND)
			continue;
		if (fold->folded)
			emit(context, fold);
		if (final || fold->seen <= limit_of(folds, fold)) {
			index_remove(&folds->index, fold);
			LIST_REMOVE(fold, link);
			free(fold);
			continue;
		}
		fold->flooding = true;
		fold->began_ns = now_ns;
		fold->seen = 0;
		fold->folded = 0;
		fold->bytes = 0;
	}
}

void folds_clear(struct folds *folds)
{
	index_destroy(&folds->index, free);
	LIST_INIT(&folds->list);
}
