/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Objects by the numbers that the firmware gives them. */
#ifndef CONNECTX_TABLE_H
#define CONNECTX_TABLE_H

#include "util.h"

/* Of most kinds of object, the model holds 65,536. */
#define LOG_OBJECTS 16
#define OBJECTS (1U << LOG_OBJECTS)

struct table {
	u32 first, limit; /* `first` is above 0 */
	bool lowest_first;
	u32 cursor;
	void **slots;
};

/* Returns the object's number, or 0 if the table is full. */
u32 table_add(struct table *table, void *object);
void *table_find(const struct table *table, u32 number);
/* Returns the object, or NULL if there was none. */
void *table_remove(struct table *table, u32 number);

#endif
