// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Answers user space's questions in its search for DEVX queues that are older than the tool. It
 * hooks nothing, and is loaded only once some process is known to have DEVX objects.
 */
#include "lib/pages.h"
#include "lib/uobjects.h"
#include "mlx5/devx_probe.h"

static __always_inline void probe_uobject(void)
{
	__u64 index = probe.number;

	probe.words[0] = xarray_step((void *)find_table(probe.address), &index);
	probe.words[1] = find_table(probe.address) ? index : ~0ULL;
}

SEC("raw_tracepoint")
int answer(void *ctx)
{
	if (probe.kind == PROBE_KERNEL)
		bpf_probe_read_kernel(probe.words, sizeof(probe.words),
				      (const void *)probe.address);
	else if (probe.kind == PROBE_UOBJECT)
		probe_uobject();
	else
		probe_process();
	return 0;
}
