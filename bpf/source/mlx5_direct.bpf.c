// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * mlx5.bpf.c for kernels that have bpf_rdonly_cast(), as those from Linux 6.2 do. There it reads
 * the queues with plain loads, which cost a fraction of a helper call.
 */
#define DIRECT_LOADS
#include "source/mlx5.bpf.c" /* NOLINT(bugprone-suspicious-include) */
