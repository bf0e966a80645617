// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Objects by number. Numbers go round, so one is not reused at once unless that is asked for. */
#include "table.h"

u32 table_add(struct table *table, void *object)
{
	u32 number = table->lowest_first ? 0 : table->cursor;

	if (!table->slots)
		table->slots = zalloc(table->limit * sizeof(void *));
	for (u32 tries = table->first; tries < table->limit; tries++) {
		if (++number < table->first || number >= table->limit)
			number = table->first;
		if (table->slots[number])
			continue;
		table->slots[number] = object;
		if (!table->lowest_first)
			table->cursor = number;
		return number;
	}
	return 0;
}

void *table_find(const struct table *table, u32 number)
{
	return table->slots && number < table->limit ? table->slots[number] : NULL;
}

void *table_remove(struct table *table, u32 number)
{
	void *object = table_find(table, number);

	if (object)
		table->slots[number] = NULL;
	return object;
}
