// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "util/token_bucket.h"

#include <sys/param.h>

#include "util/util.h"

/* Keeps the time from overflowing, however negative the balance and low the rate. */
#define MAX_WAIT_SECONDS 1e9

struct token_bucket token_bucket_new(double per_second, double capacity, uint64_t now_ns)
{
	return (struct token_bucket){ per_second, capacity, capacity, now_ns };
}

double token_bucket_spend(struct token_bucket *bucket, double amount, uint64_t now_ns)
{
	double seconds = (double)(now_ns - bucket->as_of_ns) / NS_PER_SECOND;

	bucket->as_of_ns = now_ns;
	bucket->balance =
		MIN(bucket->balance + seconds * bucket->per_second, bucket->capacity) - amount;
	return bucket->balance;
}

uint64_t token_bucket_reaches(const struct token_bucket *bucket, double wanted)
{
	double seconds = MAX(wanted - bucket->balance, 0) / bucket->per_second;

	return bucket->as_of_ns + (uint64_t)(MIN(seconds, MAX_WAIT_SECONDS) * NS_PER_SECOND);
}
