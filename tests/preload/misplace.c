// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Makes mlx5_ib record the wrong address for a new QP's queues. Their pages are moved away while
 * the kernel pins them, and then moved back, so the QP works. The file $MISPLACE says what is left
 * at the recorded address: "zeros" or "nothing". While it is empty, QPs are made as usual.
 */
#include <err.h>
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/mlx5-abi.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define WQEBB 64UL

static struct mlx5_ib_create_qp *new_qp(unsigned long request,
					const struct ib_uverbs_ioctl_hdr *header)
{
	if (request != RDMA_VERBS_IOCTL || header->object_id != UVERBS_OBJECT_QP ||
	    header->method_id != UVERBS_METHOD_QP_CREATE)
		return NULL;
	for (int i = 0; i < header->num_attrs; i++)
		if (header->attrs[i].attr_id == UVERBS_ATTR_UHW_IN)
			return (struct mlx5_ib_create_qp *)header->attrs[i].data;
	return NULL;
}

/* The protection of what is to be left at the recorded address, or -1 to do nothing. */
static int wanted_protection(void)
{
	const char *path = getenv("MISPLACE");
	FILE *file = path ? fopen(path, "r") : NULL;
	char word[16] = "";

	if (!file)
		err(1, "$MISPLACE");
	if (!fgets(word, sizeof(word), file))
		word[0] = '\0';
	fclose(file);
	if (!word[0])
		return -1;
	return strcmp(word, "zeros") ? PROT_NONE : PROT_READ;
}

static void *checked(void *address)
{
	if (address == MAP_FAILED)
		err(1, "moving a queue");
	return address;
}

int ioctl(int fd, unsigned long request, ...)
{
	const int flags = MAP_PRIVATE | MAP_ANONYMOUS, moving = MREMAP_MAYMOVE | MREMAP_FIXED;
	struct mlx5_ib_create_qp *qp;
	void *argument, *home, *away;
	int protection, result;
	va_list arguments;
	size_t size;

	va_start(arguments, request);
	argument = va_arg(arguments, void *);
	va_end(arguments);
	qp = new_qp(request, argument);
	protection = qp ? wanted_protection() : -1;
	if (protection < 0)
		return (int)syscall(SYS_ioctl, fd, request, argument);

	size = qp->sq_wqe_count * WQEBB + ((size_t)qp->rq_wqe_count << qp->rq_wqe_shift);
	home = (void *)qp->buf_addr;
	away = checked(mmap(NULL, size, PROT_NONE, flags, -1, 0));
	/* Leaving a mapping at home keeps that address from being given to anything else. */
	checked(mremap(home, size, size, moving | MREMAP_DONTUNMAP, away));
	qp->buf_addr = (unsigned long)away;
	result = (int)syscall(SYS_ioctl, fd, request, argument);
	checked(mremap(away, size, size, moving, home));
	checked(mmap(away, size, protection, flags | MAP_FIXED, -1, 0));
	return result;
}
