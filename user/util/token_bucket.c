// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "util/token_bucket.h"

#include <sys/param.h>

#include "util/util.h"

/* Keeps the answer in range, however deep the debt and small the income. */
#define LONGEST_WAIT_SECONDS 1e9

struct token_bucket token_bucket_new(double per_second, double most, uint64_t now_ns)
{
	return (struct token_bucket){ per_second, most, most, now_ns };
}

double token_bucket_spend(struct token_bucket *token_bucket, double amount, uint64_t now_ns)
{
	double seconds = (double)(now_ns - token_bucket->as_of_ns) / NS_PER_SECOND;

	token_bucket->as_of_ns = now_ns;
	token_bucket->balance = MIN(token_bucket->balance + seconds * token_bucket->per_second,
				    token_bucket->most) -
				amount;
	return token_bucket->balance;
}

uint64_t token_bucket_reaches(const struct token_bucket *token_bucket, double wanted)
{
	double seconds = MAX(wanted - token_bucket->balance, 0) / token_bucket->per_second;

	return token_bucket->as_of_ns +
	       (uint64_t)(MIN(seconds, LONGEST_WAIT_SECONDS) * NS_PER_SECOND);
}
