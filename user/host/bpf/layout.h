/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Finds how the kernel lays out memory, by having a BPF program look for a page of our own. */
#ifndef HOST_BPF_LAYOUT_H
#define HOST_BPF_LAYOUT_H

#include "abi/pages.h"

/* `program` is try_layout() of bpf/lib/pages.h, and the others are its variables. */
int layout_find(int program, volatile struct memory_layout *layout,
		volatile struct memory_trial *trial);

#endif
