/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The guest's memory, by bus address. */
#ifndef CONNECTX_DMA_H
#define CONNECTX_DMA_H

#include "util.h"

#define PAGE_SHIFT 12
#define PAGE_BYTES (1U << PAGE_SHIFT)

void dma_map(u64 address, u64 size, int fd, u64 offset);
void dma_unmap(u64 address, u64 size);
/* Valid to the end of its page. An address that is not memory gets a page of scratch. */
u8 *dma(u64 address);

/* Reads one big-endian word of a doorbell record, before anything that it announces. */
static inline u32 doorbell_read(const u32 *word)
{
	return be32toh(__atomic_load_n(word, __ATOMIC_ACQUIRE));
}

#endif
