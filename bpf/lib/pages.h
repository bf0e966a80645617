/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Finds a process's pinned pages in the kernel's direct map. There they can be read with no lock
 * and no fault, and after the process has died. This needs the core kernel's types only.
 */
#ifndef BPF_LIB_PAGES_H
#define BPF_LIB_PAGES_H

#include "abi/pages.h"
#include "lib/nobtf.h"

/* What each pin adds to the reference count of a page that is not part of a larger one. */
#define GUP_PIN_COUNTING_BIAS 1024
/* Of the largest huge page, which is 1 GiB of 4 KiB pages. */
#define MAX_PAGE_ORDER 18

#define PTE_VALID 1
#ifdef __TARGET_ARCH_x86
#define PTE_HUGE (1 << 7)
#define PTE_PROT_NONE (1 << 8)
#else
#define PTE_TABLE (1 << 1)
#endif

struct memory_layout layout;
struct memory_trial trial;

/* Returns the physical address that a page table entry has, or zero. */
static __always_inline __u64 entry_target(__u64 entry)
{
#ifdef __TARGET_ARCH_x86
	/* NUMA balancing hides a page until its next use, and inverts the address meanwhile. */
	if ((entry & (PTE_VALID | PTE_PROT_NONE)) == PTE_PROT_NONE)
		return ~entry & layout.address_mask;
#endif
	return entry & PTE_VALID ? entry & layout.address_mask : 0;
}

static __always_inline bool entry_is_huge(__u64 entry)
{
#ifdef __TARGET_ARCH_x86
	return entry & PTE_HUGE;
#else
	return !(entry & PTE_TABLE);
#endif
}

/* Returns zero if no page is mapped there. It takes no lock, so a table can be freed under it. */
__verified_alone __u64 physical_address(__u64 mm, __u64 address)
{
	__u64 table = (__u64)BPF_CORE_READ((struct mm_struct *)mm, pgd);
	__u32 bits = layout.page_shift - 3, shift = layout.page_shift + bits * layout.levels;

	/* No user address has its top bit set, however many levels there are. */
	if (!table || address >> (shift < 63 ? shift : 63))
		return 0;
	for (int level = 0; level < MAX_PAGE_TABLE_LEVELS; level++) {
		__u64 entry, target, within;

		shift -= bits;
		within = (1ULL << shift) - 1;
		entry = word_at(table + (address >> shift & ((1ULL << bits) - 1)) * sizeof(entry));
		target = entry_target(entry);
		if (!target)
			break;
		if (shift == layout.page_shift || entry_is_huge(entry))
			return (target & ~within) | (address & within);
		table = layout.direct_map + target;
	}
	return 0;
}

static __always_inline struct page *page_of(__u64 frame)
{
	return (void *)(layout.vmemmap + frame * bpf_core_type_size(struct page));
}

/* The second word of a struct page is odd in all but the first page of a huge page. */
static __always_inline bool is_tail_page(__u64 frame)
{
	return word_at((__u64)page_of(frame) + sizeof(__u64)) & 1;
}

/* Whether a huge page's own count of pins is above zero. Kernels keep it in three places. */
static __always_inline bool has_pin_count(__u64 head)
{
	if (bpf_core_field_exists(((struct folio *)0)->_pincount))
		return BPF_CORE_READ((struct folio *)page_of(head), _pincount.counter) > 0;
	if (bpf_core_field_exists(((struct page *)0)->compound_pincount))
		return BPF_CORE_READ(page_of(head + 1), compound_pincount.counter) > 0;
	if (bpf_core_field_exists(((struct page *)0)->hpage_pinned_refcount))
		return BPF_CORE_READ(page_of(head + 2), hpage_pinned_refcount.counter) > 0;
	return true;
}

/* The test of the kernel's folio_maybe_dma_pinned(). */
__verified_alone int frame_is_pinned(__u64 frame)
{
	for (int order = 1; order <= MAX_PAGE_ORDER && is_tail_page(frame); order++)
		frame &= ~0ULL << order;
	return BPF_CORE_READ(page_of(frame), _refcount.counter) >= GUP_PIN_COUNTING_BIAS ||
	       (is_tail_page(frame + 1) && has_pin_count(frame));
}

/* Returns the kernel's address for a process's, or zero unless a pinned page is mapped there. */
static __always_inline __u64 pinned_address(__u64 mm, __u64 address)
{
	__u64 physical = physical_address(mm, address);

	return physical && frame_is_pinned(physical >> layout.page_shift) ?
		       layout.direct_map + physical :
		       0;
}

/* For an address that pinned_address() has returned. */
static __always_inline bool is_pinned(__u64 address)
{
	return frame_is_pinned((address - layout.direct_map) >> layout.page_shift);
}

/* User space runs this, to find the layout with a page of its own. */
SEC("raw_tracepoint")
int try_layout(void *ctx)
{
	struct task_struct *task = (void *)bpf_get_current_task();
	struct pipe_inode_info *pipe;
	struct file *file;

	if (trial.kind == TRIAL_READ) {
		trial.result = word_at(trial.address);
	} else if (trial.kind == TRIAL_TRANSLATE) {
		trial.result = physical_address((__u64)BPF_CORE_READ(task, mm), trial.address);
	} else {
		file = (void *)word_at((__u64)(BPF_CORE_READ(task, files, fdt, fd) + trial.pipe));
		pipe = BPF_CORE_READ(file, private_data);
		layout.vmemmap =
			(__u64)BPF_CORE_READ(pipe, bufs, page) -
			(trial.address >> layout.page_shift) * bpf_core_type_size(struct page);
		trial.result = (__u64)BPF_CORE_READ(task, mm, pgd);
	}
	return 0;
}

#endif
