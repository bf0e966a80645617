// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "util/index.h"

#include <search.h>
#include <string.h>

#include "util/util.h"

void *index_find(const struct index *index, const void *like)
{
	void **node = tfind(like, &index->root, index->compare);

	return node ? *node : NULL;
}

/* This sends tfind() left at every node, so the last item that it compares is the smallest. */
static int go_left(const void *last_tried, const void *item)
{
	*(const void **)last_tried = item;
	return -1;
}

void *index_first(const struct index *index)
{
	void *first = NULL;

	tfind(&first, &index->root, go_left);
	return first;
}

struct walk {
	void (*visit)(void *item, void *context);
	void *context;
};

static void step(const void *node, VISIT turn, void *context)
{
	const struct walk *walk = context;

	if (turn == postorder || turn == leaf)
		walk->visit(*(void *const *)node, walk->context);
}

void index_each(const struct index *index, void (*visit)(void *item, void *context), void *context)
{
	twalk_r(index->root, step, &(struct walk){ visit, context });
}

void index_add(struct index *index, void *item)
{
	must_have(tsearch(item, &index->root, index->compare));
	index->count++;
}

void *index_keep(struct index *index, const void *like, size_t size)
{
	void *kept = index_find(index, like);

	if (!kept) {
		kept = must_copy(like, size);
		index_add(index, kept);
	}
	return kept;
}

void index_remove(struct index *index, const void *item)
{
	index->count -= tdelete(item, &index->root, index->compare) != NULL;
}

void index_destroy(struct index *index, void (*release)(void *item))
{
	tdestroy(index->root, release);
	*index = (struct index){ .compare = index->compare };
}

static int compare_texts(const void *a, const void *b)
{
	return strcmp(a, b);
}

char *index_keep_text(struct index *index, const char *text)
{
	index->compare = compare_texts;
	return index_keep(index, text, strlen(text) + 1);
}

static void keep(void *item)
{
	(void)item;
}

void index_forget(struct index *index)
{
	index_destroy(index, keep);
}
