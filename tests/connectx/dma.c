// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The guest's memory, which QEMU shares as files. There is no IOMMU. */
#include <err.h>
#include <inttypes.h>
#include <sys/mman.h>

#include "dma.h"

#define MAX_MAPPINGS 64

static struct mapping {
	u64 address, size;
	u8 *memory;
} mappings[MAX_MAPPINGS];

void dma_map(u64 address, u64 size, int fd, u64 offset)
{
	u8 *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, (off_t)offset);

	if (memory == MAP_FAILED)
		err(1, "mapping the guest's memory");
	for (size_t i = 0; i < MAX_MAPPINGS; i++) {
		if (!mappings[i].size) {
			mappings[i] = (struct mapping){ address, size, memory };
			return;
		}
	}
	errx(1, "the guest's memory has more than %d parts", MAX_MAPPINGS);
}

/* The memory stays mapped here, since queues may still point into it. */
void dma_unmap(u64 address, u64 size)
{
	for (size_t i = 0; i < MAX_MAPPINGS; i++)
		if (mappings[i].address - address < size)
			mappings[i].size = 0;
}

u8 *dma(u64 address)
{
	static _Alignas(PAGE_BYTES) u8 scratch[PAGE_BYTES];

	for (size_t i = 0; i < MAX_MAPPINGS; i++)
		if (address - mappings[i].address < mappings[i].size)
			return mappings[i].memory + (address - mappings[i].address);
	note("DMA to %#" PRIx64 ", which is not memory", address);
	return scratch + address % PAGE_BYTES;
}
