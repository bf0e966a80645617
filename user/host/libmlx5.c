// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "host/libmlx5.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "host/proc.h"
#include "util/util.h"

#define WORD sizeof(uint64_t)
/* The most words between the start of a send queue and its end, in a struct mlx5_qp. */
#define MAX_WQ_WORDS 24
/* The most between that end and the doorbell record. */
#define MAX_DBREC_WORDS 6
/* No release has a smaller struct mlx5_buf. */
#define MIN_BUF_WORDS 5

int libmlx5_copy(pid_t thread, uint64_t address, struct libmlx5_object *object)
{
	size_t in_page = LIBMLX5_BUFFER_ALIGNMENT - address % LIBMLX5_BUFFER_ALIGNMENT;
	int err;

	*object = (struct libmlx5_object){ address, sizeof(object->words), {} };
	err = proc_read_memory(thread, object->words, object->size, address);
	if (err != -EFAULT || in_page >= object->size)
		return err;
	/* The object is shorter than the copy, and may be the last of its mapping. */
	object->size = in_page;
	return proc_read_memory(thread, object->words, object->size, address);
}

static long copy_from_object(void *context, void *to, __u32 size, __u64 from)
{
	const struct libmlx5_object *object = context;
	uint64_t offset = from - object->address;

	if (offset > object->size || size > object->size - offset)
		return -EFAULT;
	memcpy(to, (const char *)object->words + offset, size);
	return 0;
}

int libmlx5_find_cq(const struct libmlx5_object *cq, struct cq_place *place, uint32_t *cqn)
{
	for (uint64_t offset = 0; offset < LIBMLX5_CQ_SEARCH; offset += WORD) {
		enum libmlx5_match match = libmlx5_match_cq(place, cqn, cq->address, offset,
							    copy_from_object, (void *)cq);

		if (match != LIBMLX5_NO_MATCH)
			return match == LIBMLX5_MATCH ? 0 : -EAGAIN;
	}
	return -ENOENT;
}

int libmlx5_read_cq(pid_t thread, uint64_t ibv_cq, struct cq_place *place, uint32_t *cqn)
{
	struct libmlx5_object cq;

	return libmlx5_copy(thread, ibv_cq, &cq) ?: libmlx5_find_cq(&cq, place, cqn);
}

/* Returns the index of the first of the words from `from` to before `to` with this half, or `to`.
 */
static size_t find_half(const uint64_t *words, size_t from, size_t to, uint64_t value)
{
	while (from < to && (uint32_t)words[from] != value && words[from] >> 32 != value)
		from++;
	return from;
}

/* The first struct mlx5_buf follows a pointer to the ibv_qp. The second is a whole one further. */
static bool is_first_buffer(const struct libmlx5_object *qp, size_t index)
{
	for (size_t i = 1; i <= MIN(index, MIN_BUF_WORDS); i++)
		if (qp->words[index - i] == qp->address)
			return true;
	return false;
}

/*
 * `words[start]` and `words[end]` may be sq_start and sq.qend. Then the number of WQEBBs lies
 * between them, and a struct mlx5_buf before them holds the queue at the offset that lies there
 * too.
 */
static bool match_sq(const struct libmlx5_object *qp, size_t start, size_t end,
		     struct libmlx5_sq *sq)
{
	const uint64_t *words = qp->words;
	uint64_t size = words[end] - words[start], wqebbs = size / WQEBB_SIZE;

	if (size % WQEBB_SIZE || wqebbs > SQ_MAX_WQEBBS || !powerof2(wqebbs) ||
	    find_half(words, start + 1, end, wqebbs) == end)
		return false;
	for (size_t i = 0; i + 1 < start; i++) {
		uint64_t offset = words[start] - words[i];

		/* A QP that only receives has an empty send queue, at the end of the other. */
		if (libmlx5_is_address(words[i], LIBMLX5_BUFFER_ALIGNMENT) && (size || offset) &&
		    words[i + 1] <= UINT32_MAX && offset <= words[i + 1] &&
		    size <= words[i + 1] - offset &&
		    find_half(words, start + 1, end, offset) < end) {
			*sq = (struct libmlx5_sq){ words[i], words[start], 0, wqebbs,
						   !offset && !is_first_buffer(qp, i) };
			return true;
		}
	}
	return false;
}

/*
 * A struct mlx5_qp has, in this order: its buffers; sq_start; the send queue's wrid, wqe_cnt,
 * offset, qend and wr_data; and db. The pointers into the queue before sq_start change as WRs are
 * built, and can look like it, so the nearest candidate to qend is taken.
 */
int libmlx5_find_sq(const struct libmlx5_object *qp, struct libmlx5_sq *sq)
{
	const uint64_t *words = qp->words;
	size_t count = qp->size / WORD;

	for (size_t end = 2; end + 2 < count; end++) {
		if (!libmlx5_is_address(words[end], WQEBB_SIZE))
			continue;
		for (size_t gap = 2; gap <= MIN(end, MAX_WQ_WORDS); gap++) {
			if (!match_sq(qp, end - gap, end, sq))
				continue;
			for (size_t i = end + 2; i < MIN(end + MAX_DBREC_WORDS, count); i++) {
				sq->dbrec = words[i];
				if (libmlx5_is_address(sq->dbrec, WORD))
					return 0;
			}
		}
	}
	return -ENOENT;
}
