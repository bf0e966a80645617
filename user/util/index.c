// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "util/index.h"

#include <search.h>

#include "util/util.h"

void *index_find(const struct index *index, const void *like)
{
	void **node = tfind(like, &index->root, index->compare);

	return node ? *node : NULL;
}

void index_add(struct index *index, void *item)
{
	must_have(tsearch(item, &index->root, index->compare));
}

void index_remove(struct index *index, const void *item)
{
	tdelete(item, &index->root, index->compare);
}

void index_destroy(struct index *index, void (*release)(void *item))
{
	tdestroy(index->root, release);
	index->root = NULL;
}
