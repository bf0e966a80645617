// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "host/bpf/paged.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "util/util.h"

int paged_open(struct paged *file, int fd, size_t size)
{
	/* Not from the heap, which would keep the memory afterwards. */
	void *data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	size_t units = size / PAGED_UNIT + 2;
	int err = -errno;

	if (data == MAP_FAILED) {
		if (fd >= 0)
			close(fd);
		return err ?: -ENOMEM;
	}
	madvise(data, size, MADV_NOHUGEPAGE);
	*file = (struct paged){ data, size, fd, .present = must_alloc(units) };
	memset(file->present, fd < 0, units);
	return 0;
}

void paged_close(struct paged *file)
{
	if (!file->data)
		return;
	munmap(file->data, file->size);
	if (file->fd >= 0)
		close(file->fd);
	free(file->present);
	*file = (struct paged){};
}

void paged_read(struct paged *file, size_t offset, size_t size)
{
	for (size_t unit = offset / PAGED_UNIT; unit <= (offset + size) / PAGED_UNIT; unit++) {
		size_t start = unit * PAGED_UNIT;
		ssize_t length;

		if (start >= file->size)
			break;
		length = (ssize_t)MIN(PAGED_UNIT, file->size - start);
		if (!file->present[unit] &&
		    pread(file->fd, file->data + start, length, (off_t)start) != length)
			file->error = -EIO;
		file->present[unit] = true;
	}
}

void paged_drop(struct paged *file, size_t offset, size_t size)
{
	size_t page = getpagesize(), start = roundup(offset, page);
	size_t end = (offset + size) / page * page;

	if (file->fd >= 0 && start < end &&
	    !madvise(file->data + start, end - start, MADV_DONTNEED))
		memset(file->present + start / PAGED_UNIT, false, (end - start) / PAGED_UNIT);
}
