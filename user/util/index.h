/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* An ordered set of pointers, on the C library's balanced tree. It owns none of them. */
#ifndef UTIL_INDEX_H
#define UTIL_INDEX_H

struct index {
	void *root;
	int (*compare)(const void *a, const void *b);
};

void *index_find(const struct index *index, const void *like);
/* No equal item may be in the index. */
void index_add(struct index *index, void *item);
void index_remove(struct index *index, const void *item);
/* Empties the index, passing each item to `release`. */
void index_destroy(struct index *index, void (*release)(void *item));

#endif
