/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A token bucket, which fills at a fixed rate up to its capacity. Its balance may go negative. */
#ifndef UTIL_TOKEN_BUCKET_H
#define UTIL_TOKEN_BUCKET_H

#include <stdint.h>

struct token_bucket {
	double per_second;
	double capacity; /* the capacity */
	double balance;
	uint64_t as_of_ns;
};

/* It starts full. */
struct token_bucket token_bucket_new(double per_second, double capacity, uint64_t now_ns);
/* Takes `amount`, which may be zero, and returns what is left. */
double token_bucket_spend(struct token_bucket *bucket, double amount, uint64_t now_ns);
/* When the balance will have reached `wanted`, if no more is spent. */
uint64_t token_bucket_reaches(const struct token_bucket *bucket, double wanted);

#endif
