/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A token bucket: so much a second may be spent, and only so much saved up. It can be overdrawn. */
#ifndef UTIL_ALLOWANCE_H
#define UTIL_ALLOWANCE_H

#include <stdint.h>

struct allowance {
	double per_second;
	double most;
	double balance;
	uint64_t as_of_ns;
};

/* It starts full. */
struct allowance allowance_new(double per_second, double most, uint64_t now_ns);
/* Takes `amount`, which may be zero, and returns what is left. */
double allowance_spend(struct allowance *allowance, double amount, uint64_t now_ns);
/* When the balance will have reached `wanted`, if no more is spent. */
uint64_t allowance_reaches(const struct allowance *allowance, double wanted);

#endif
