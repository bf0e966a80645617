/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef BPF_LIB_REPEAT_H
#define BPF_LIB_REPEAT_H

#include "lib/compat.h"

/*
 * Makes `name`, which calls `step` until that returns nonzero, up to so many `times`. Long loops
 * are nested, since the verifier goes through every round of one. Calls can nest only eight deep,
 * and the reader's deepest do.
 */
#define REPEAT(name, step, times)                            \
	__verified_alone int name(__u64 a, __u64 b)          \
	{                                                    \
		int result = 0;                              \
                                                             \
		for (int i = 0; i < (times) && !result; i++) \
			result = step(a, b);                 \
		return result;                               \
	}

#endif
