// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "util/allowance.h"

#include <sys/param.h>

#include "util/util.h"

/* Keeps the answer in range, however deep the debt and small the income. */
#define LONGEST_WAIT_SECONDS 1e9

struct allowance allowance_new(double per_second, double most, uint64_t now_ns)
{
	return (struct allowance){ per_second, most, most, now_ns };
}

double allowance_spend(struct allowance *allowance, double amount, uint64_t now_ns)
{
	double seconds = (double)(now_ns - allowance->as_of_ns) / NS_PER_SECOND;

	allowance->as_of_ns = now_ns;
	allowance->balance =
		MIN(allowance->balance + seconds * allowance->per_second, allowance->most) - amount;
	return allowance->balance;
}

uint64_t allowance_reaches(const struct allowance *allowance, double wanted)
{
	double seconds = MAX(wanted - allowance->balance, 0) / allowance->per_second;

	return allowance->as_of_ns + (uint64_t)(MIN(seconds, LONGEST_WAIT_SECONDS) * NS_PER_SECOND);
}
