/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* An ordered set of pointers, on the C library's balanced tree. It owns none of them. */
#ifndef UTIL_INDEX_H
#define UTIL_INDEX_H

#include <stddef.h>

struct index {
	void *root;
	int (*compare)(const void *a, const void *b);
	size_t count;
};

void *index_find(const struct index *index, const void *like);
/* NULL if it is empty. */
void *index_first(const struct index *index);
/* In order. */
void index_each(const struct index *index, void (*visit)(void *item, void *context), void *context);
/* No equal item may be in the index. */
void index_add(struct index *index, void *item);
/* Returns the item that equals `like`. If there was none, it adds a copy for free() to release. */
void *index_keep(struct index *index, const void *like, size_t size);
void index_remove(struct index *index, const void *item);
/* Empties the index, passing each item to `release`. */
void index_destroy(struct index *index, void (*release)(void *item));
/* Empties an index whose items belong to something else. */
void index_forget(struct index *index);
/* For an index that starts as zeros, and holds copies of texts for index_destroy() to free. */
char *index_keep_text(struct index *index, const char *text);

#endif
