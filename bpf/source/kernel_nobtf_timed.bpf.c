// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* kernel_nobtf.bpf.c for commands that show latency. Its hooks also time the WRs. */
#define TIMES_WRS
#include "source/kernel_nobtf.bpf.c" /* NOLINT(bugprone-suspicious-include) */
