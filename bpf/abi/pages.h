/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* How the kernel lays out memory. User space finds it by trial, and bpf/lib/pages.h uses it. */
#ifndef BPF_ABI_PAGES_H
#define BPF_ABI_PAGES_H

#include <linux/types.h>

#define MAX_PAGE_TABLE_LEVELS 5

struct memory_layout {
	__u64 direct_map;   /* the kernel's address for physical address zero */
	__u64 vmemmap;	    /* the struct page of page frame zero */
	__u64 address_mask; /* the bits of a page table entry that are a physical address */
	__u32 page_shift;
	__u32 levels;
};

enum trial_kind {
	/* Sets `vmemmap` from a pipe that holds our page, and gives our page table's address. */
	TRIAL_START,
	TRIAL_READ,	 /* gives the word at this address of the kernel */
	TRIAL_TRANSLATE, /* gives the physical address of this address of ours */
};

struct memory_trial {
	__u32 kind;
	__u32 pipe;
	__u64 address; /* for TRIAL_START, the page's physical address */
	__u64 result;  /* zero if it failed */
};

#endif
