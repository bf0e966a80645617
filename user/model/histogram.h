/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A histogram with a bucket for each power of two, of sizes in bytes or of times in nanoseconds. */
#ifndef MODEL_HISTOGRAM_H
#define MODEL_HISTOGRAM_H

#include <stddef.h>
#include <stdint.h>

#include "abi/shared.h"

struct histogram {
	uint64_t count; /* includes samples of unknown value, which are in no bucket */
	uint64_t sum;
	uint64_t buckets[SIZE_BUCKETS];
};

/* Adds `count` samples that add up to `sum`. A bucket past the last means an unknown value. */
void histogram_add(struct histogram *histogram, unsigned int bucket, uint64_t count, uint64_t sum);
/* Returns false, and changes nothing, unless `part` is a part of the histogram. */
bool histogram_subtract(struct histogram *histogram, const struct histogram *part);
/* Adds one array of `length` histograms to another. NULL is empty; `*sums` is made when needed. */
void histograms_merge(struct histogram **sums, const struct histogram *more, size_t length);
/* The number of samples in the buckets up to and including `last`. */
uint64_t histogram_count_to(const struct histogram *histogram, unsigned int last);

unsigned int bucket_of(uint64_t value);
uint64_t bucket_min(unsigned int bucket);
uint64_t bucket_max(unsigned int bucket);

#endif
