// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Answers user space's questions in its search for DEVX queues that are older than the tool. It
 * hooks nothing, and is loaded only once some process is known to have DEVX objects.
 */
#include "lib/pages.h"
#include "lib/xarray.h"
#include "mlx5/devx_probe.h"

/* An ib_uverbs_file has its table of objects within this many words. */
#define FILE_WORDS 96

/* A table's root is the only word there that leads to a node which points back at it. */
__verified_alone int is_table(__u64 address)
{
	__u64 root = (__u64)BPF_CORE_READ((struct xarray *)address, xa_head);

	return xarray_is_node(root) && (__s64)root < 0 && root % sizeof(__u64) == XA_TAG_INTERNAL &&
	       (__u64)BPF_CORE_READ((struct xa_node *)(root - XA_TAG_INTERNAL), array) == address;
}

__verified_alone __u64 table_entry(__u64 table, __u64 index)
{
	return xarray_step((void *)table, &index);
}

static __always_inline __u64 find_uobject(__u64 file, __u32 handle)
{
	for (__u64 i = 0; i < FILE_WORDS; i++)
		if (is_table(file + i * sizeof(__u64)))
			return table_entry(file + i * sizeof(__u64), handle);
	return 0;
}

SEC("raw_tracepoint")
int answer(void *ctx)
{
	if (probe.kind == PROBE_KERNEL)
		bpf_probe_read_kernel(probe.words, sizeof(probe.words),
				      (const void *)probe.address);
	else if (probe.kind == PROBE_UOBJECT)
		probe.words[0] = find_uobject(probe.address, probe.number);
	else
		probe_process();
	return 0;
}
