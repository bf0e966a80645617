/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A file that cannot be mapped, in memory all the same. A page is read when it is first needed. */
#ifndef HOST_BPF_PAGED_H
#define HOST_BPF_PAGED_H

#include <stdbool.h>
#include <stddef.h>

#define PAGED_UNIT 4096

struct paged {
	char *data;
	size_t size;
	int fd;	       /* -1 if the caller has filled in `data` itself */
	bool *present; /* for each unit */
	int error;     /* of the first read that failed, which left zeros */
};

/* Takes the descriptor, even if it fails. */
int paged_open(struct paged *file, int fd, size_t size);
/* Takes one that is all zeros. */
void paged_close(struct paged *file);

void paged_read(struct paged *file, size_t offset, size_t size);
/* Frees the memory of the whole pages in that range. */
void paged_drop(struct paged *file, size_t offset, size_t size);

/* Makes at most a unit of the file readable, and returns where it is. */
static inline const void *paged_at(struct paged *file, size_t offset, size_t size)
{
	if (!file->present[offset / PAGED_UNIT] || !file->present[(offset + size) / PAGED_UNIT])
		paged_read(file, offset, size);
	return file->data + offset;
}

#endif
