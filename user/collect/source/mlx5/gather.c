// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Copies many pieces of one process's memory with few system calls. */
#include "collect/source/mlx5/poller.h"

#include <errno.h>
#include <string.h>

bool gather_has_room(const struct gather *gather, size_t pieces, size_t bytes)
{
	return gather->count + pieces <= IOV_MAX && gather->used + bytes <= GATHER_BYTES;
}

const uint8_t *gather_add(struct gather *gather, uint64_t address, size_t size)
{
	gather->errors[gather->count] = 0;
	gather->pieces[gather->count++] = (struct iovec){ (void *)address, size };
	gather->used += size;
	return gather->memory + gather->used - size;
}

void gather_run(struct gather *gather, pid_t thread)
{
	size_t next = 0, offset = 0;

	while (next < gather->count) {
		struct iovec local = { gather->memory + offset, gather->used - offset };
		ssize_t length = process_vm_readv(thread, &local, 1, gather->pieces + next,
						  gather->count - next, 0);
		int err = length < 0 ? -errno : -EFAULT;

		/* The kernel stops at the first piece that it cannot read. */
		for (; next < gather->count && length >= (ssize_t)gather->pieces[next].iov_len;
		     next++) {
			length -= (ssize_t)gather->pieces[next].iov_len;
			offset += gather->pieces[next].iov_len;
		}
		while (next < gather->count) {
			offset += gather->pieces[next].iov_len;
			gather->errors[next++] = err;
			if (err == -EFAULT)
				break;
		}
	}
}

int gather_error(const struct gather *gather, size_t first, size_t end)
{
	int err = 0;

	while (first < end && !err)
		err = gather->errors[first++];
	return err;
}

void gather_reset(struct gather *gather)
{
	explicit_bzero(gather->memory, gather->used);
	gather->used = 0;
	gather->count = 0;
}
