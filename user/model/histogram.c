// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "model/histogram.h"

#include <sys/param.h>

#include "util/util.h"

void histogram_add(struct histogram *histogram, unsigned int bucket, uint64_t count, uint64_t sum)
{
	histogram->count += count;
	histogram->sum += sum;
	if (bucket < SIZE_BUCKETS)
		histogram->buckets[bucket] += count;
}

bool histogram_subtract(struct histogram *histogram, const struct histogram *part)
{
	if (part->count > histogram->count || part->sum > histogram->sum)
		return false;
	for (int bucket = 0; bucket < SIZE_BUCKETS; bucket++)
		if (part->buckets[bucket] > histogram->buckets[bucket])
			return false;
	histogram->count -= part->count;
	histogram->sum -= part->sum;
	for (int bucket = 0; bucket < SIZE_BUCKETS; bucket++)
		histogram->buckets[bucket] -= part->buckets[bucket];
	return true;
}

void histograms_merge(struct histogram **sums, const struct histogram *more, size_t length)
{
	if (more && !*sums)
		*sums = must_alloc(length * sizeof(*more));
	for (size_t i = 0; more && i < length; i++) {
		histogram_add(&(*sums)[i], SIZE_BUCKETS, more[i].count, more[i].sum);
		for (int bucket = 0; bucket < SIZE_BUCKETS; bucket++)
			(*sums)[i].buckets[bucket] += more[i].buckets[bucket];
	}
}

uint64_t histogram_count_to(const struct histogram *histogram, unsigned int last)
{
	uint64_t count = 0;

	for (unsigned int bucket = 0; bucket <= last && bucket < SIZE_BUCKETS; bucket++)
		count += histogram->buckets[bucket];
	return count;
}

unsigned int bucket_of(uint64_t value)
{
	return value ? MIN(64 - __builtin_clzll(value), SIZE_BUCKETS - 1) : 0;
}

uint64_t bucket_min(unsigned int bucket)
{
	return bucket ? 1ULL << (bucket - 1) : 0;
}

uint64_t bucket_max(unsigned int bucket)
{
	return (1ULL << bucket) - 1;
}
