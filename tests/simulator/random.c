// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "random.h"

#include <math.h>

static uint64_t state;

/* SplitMix64, for which consecutive seeds give unrelated streams. */
static uint64_t next(void)
{
	uint64_t bits = state += 0x9e3779b97f4a7c15ULL;

	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9ULL;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111ebULL;
	return bits ^ bits >> 31;
}

void random_seed(uint64_t seed)
{
	state = seed;
}

uint64_t random_below(uint64_t limit)
{
	return limit ? next() % limit : 0;
}

bool random_chance(double probability)
{
	return random_between(0, 1) < probability;
}

double random_between(double low, double high)
{
	return low + (high - low) * (double)(next() >> 11) * 0x1p-53;
}

double random_log_uniform(double low, double high)
{
	return exp(random_between(log(low), log(high)));
}
