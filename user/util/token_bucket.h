/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A token bucket: so much a second may be spent, and only so much saved up. It can be overdrawn. */
#ifndef UTIL_TOKEN_BUCKET_H
#define UTIL_TOKEN_BUCKET_H

#include <stdint.h>

struct token_bucket {
	double per_second;
	double most;
	double balance;
	uint64_t as_of_ns;
};

/* It starts full. */
struct token_bucket token_bucket_new(double per_second, double most, uint64_t now_ns);
/* Takes `amount`, which may be zero, and returns what is left. */
double token_bucket_spend(struct token_bucket *token_bucket, double amount, uint64_t now_ns);
/* When the balance will have reached `wanted`, if no more is spent. */
uint64_t token_bucket_reaches(const struct token_bucket *token_bucket, double wanted);

#endif
