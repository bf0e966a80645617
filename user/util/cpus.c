// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "util/cpus.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "util/text.h"
#include "util/util.h"

#define WORD_BITS (8 * sizeof(long))

static void add(struct cpus *cpus, unsigned long cpu)
{
	cpus->words[cpu / WORD_BITS] |= 1UL << cpu % WORD_BITS;
}

static bool has(const struct cpus *cpus, unsigned long cpu)
{
	return cpu < MAX_CPUS && cpus->words[cpu / WORD_BITS] >> cpu % WORD_BITS & 1;
}

struct cpus cpus_from_list(const char *text)
{
	struct cpus cpus = {};

	while (isdigit((unsigned char)*text)) {
		char *end;
		unsigned long first = strtoul(text, &end, 10);
		unsigned long last = *end == '-' ? strtoul(end + 1, &end, 10) : first;

		for (unsigned long cpu = first; cpu <= last && cpu < MAX_CPUS; cpu++)
			add(&cpus, cpu);
		text = end + (*end == ',');
	}
	return *text ? (struct cpus){} : cpus;
}

struct cpus cpus_from_mask(const char *text)
{
	struct cpus cpus = {};
	unsigned long cpu = 0;

	if (!text_is_made_of(text, TEXT_DIGITS "abcdef,"))
		return cpus;
	for (size_t i = strlen(text); i-- && cpu < MAX_CPUS;) {
		unsigned long digit = strtoul((char[]){ text[i], '\0' }, NULL, 16);

		for (int bit = 0; text[i] != ',' && bit < 4; bit++, cpu++)
			if (digit >> bit & 1)
				add(&cpus, cpu);
	}
	return cpus;
}

const char *cpus_format(char text[CPUS_TEXT_SIZE], const struct cpus *cpus)
{
	text[0] = '\0';
	for (unsigned long cpu = 0; cpu < MAX_CPUS; cpu++) {
		if (!has(cpus, cpu))
			continue;
		if (!has(cpus, cpu - 1))
			text_append(text, CPUS_TEXT_SIZE, "%s%lu", text[0] ? "," : "", cpu);
		else if (!has(cpus, cpu + 1))
			text_append(text, CPUS_TEXT_SIZE, "-%lu", cpu);
	}
	return text;
}

bool cpus_overlap(const struct cpus *a, const struct cpus *b)
{
	for (size_t i = 0; i < ARRAY_SIZE(a->words); i++)
		if (a->words[i] & b->words[i])
			return true;
	return false;
}

bool cpus_is_empty(const struct cpus *cpus)
{
	return !cpus_overlap(cpus, cpus);
}
