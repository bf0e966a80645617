/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What a driver's traffic has shown of the layout of its WRs, or of its completions, without BTF.
 */
#ifndef BPF_ABI_ULP_H
#define BPF_ABI_ULP_H

#include <linux/types.h>

struct layout_proof {
	__u64 unread; /* calls that were not counted, as too little was known then */
	__u32 is_proven;
	__u32 is_refuted; /* this outweighs the proof */
};

#endif
