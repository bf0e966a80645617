// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "host/uverbs.h"

#include <bpf/bpf.h>
#include <dirent.h>
#include <endian.h>
#include <errno.h>
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <rdma/mlx5_user_ioctl_cmds.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/job.h"
#include "util/text.h"
#include "util/util.h"

#define MAX_ATTRIBUTES 5
/* The length of an attribute has 16 bits. */
#define MAX_HANDLES (UINT16_MAX / sizeof(uint32_t))
/* Of an answer to QUERY_CQ or QUERY_QP, without the pages that could follow it. */
#define ANSWER_SIZE DEVX_COMMAND_SIZE
/* The firmware answers within milliseconds, unless it is busy with a job's own commands. */
#define QUERY_TIMEOUT_NS (500 * NS_PER_MS)

int uverbs_call(int fd, const struct call_name *name, struct ib_uverbs_attr *attributes,
		size_t count)
{
	union {
		struct ib_uverbs_ioctl_hdr header;
		char room[sizeof(struct ib_uverbs_ioctl_hdr) +
			  MAX_ATTRIBUTES * sizeof(*attributes)];
	} command = { .header = { .length = sizeof(command.header) + count * sizeof(*attributes),
				  .object_id = name->object,
				  .method_id = name->method,
				  .num_attrs = count,
				  .driver_id = name->driver } };

	memcpy(command.header.attrs, attributes, count * sizeof(*attributes));
	if (ioctl(fd, RDMA_VERBS_IOCTL, &command))
		return -errno;
	memcpy(attributes, command.header.attrs, count * sizeof(*attributes));
	return 0;
}

static int call(int fd, uint16_t object, uint16_t method, struct ib_uverbs_attr *attributes,
		size_t count)
{
	return uverbs_call(fd, &(struct call_name){ NO_COMMAND, object, method, RDMA_DRIVER_MLX5 },
			   attributes, count);
}

static int run_step(const struct uverbs_file *file, enum devx_borrowing_step step, int fd,
		    uint32_t handle)
{
	struct devx_borrowing arguments = { step, fd, file->address, handle };
	LIBBPF_OPTS(bpf_test_run_opts, options, .ctx_in = &arguments,
		    .ctx_size_in = sizeof(arguments));

	return bpf_prog_test_run_opts(file->program, &options) ?: -(int)options.retval;
}

static bool is_wanted(const struct uverbs_file *file, int fd)
{
	struct stat status;

	if (file->address)
		return !run_step(file, BORROW_CHECK, fd, 0);
	return !fstat(fd, &status) && S_ISCHR(status.st_mode) && status.st_rdev == file->node;
}

/* Closing a copy of some other files has effects, such as a flush, so only a device is copied. */
static int copy_descriptor(const struct uverbs_file *file, int process, int number)
{
	char path[64], target[128] = "";
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/fd/%d", file->pid, number);
	if (readlink(path, target, sizeof(target) - 1) < 0 ||
	    !text_after(basename(target), "uverbs"))
		return -ESRCH;
	fd = (int)syscall(SYS_pidfd_getfd, process, number, 0);
	if (fd < 0)
		return errno == EBADF ? -ESRCH : -errno;
	if (is_wanted(file, fd))
		return fd;
	close(fd);
	return -ESRCH;
}

static int search_descriptors(struct uverbs_file *file, int process)
{
	const struct dirent *entry;
	int fd = -ESRCH;
	DIR *directory;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/fd", file->pid);
	directory = opendir(path);
	if (!directory)
		return errno == ENOENT ? -ESRCH : -errno;
	while (fd == -ESRCH && (entry = readdir(directory))) {
		file->fd = (int)strtol(entry->d_name, NULL, 10);
		fd = copy_descriptor(file, process, file->fd);
	}
	closedir(directory);
	return fd;
}

int uverbs_borrow(struct uverbs_file *file)
{
	int process = (int)syscall(SYS_pidfd_open, file->pid, 0), fd;

	if (process < 0)
		return -errno;
	fd = file->fd < 0 ? -ESRCH : copy_descriptor(file, process, file->fd);
	if (fd == -ESRCH)
		fd = search_descriptors(file, process);
	close(process);
	return fd;
}

struct listing {
	struct uverbs_file file;
	uint16_t type;
	int err;
	struct uverbs_handles handles;
};

static void run_listing(void *data)
{
	struct listing *listing = data;
	uint32_t *items = must_resize(NULL, MAX_HANDLES, sizeof(*items)), count = 0;
	struct ib_uverbs_attr attributes[] = {
		{ UVERBS_ATTR_INFO_OBJECT_ID, sizeof(uint64_t), .data = listing->type },
		{ UVERBS_ATTR_INFO_TOTAL_HANDLES, sizeof(count), .data = (uintptr_t)&count },
		{ UVERBS_ATTR_INFO_HANDLES_LIST, MAX_HANDLES * sizeof(*items),
		  .data = (uintptr_t)items },
	};
	int fd = uverbs_borrow(&listing->file);

	listing->err = fd < 0 ? fd :
				call(fd, UVERBS_OBJECT_DEVICE, UVERBS_METHOD_INFO_HANDLES,
				     attributes, ARRAY_SIZE(attributes));
	if (fd >= 0)
		close(fd);
	/* The device has no such type of object. */
	if (listing->err == -ENOENT)
		listing->err = 0;
	if (!listing->err && count)
		listing->handles =
			(struct uverbs_handles){ must_copy(items, count * sizeof(*items)), count };
	free(items);
}

static void discard_listing(void *data)
{
	free(((struct listing *)data)->handles.items);
}

int uverbs_list(struct uverbs_file *file, uint16_t type, struct uverbs_handles *handles)
{
	static const struct job_kind kind = { JOB_UVERBS_FILE, sizeof(struct listing), run_listing,
					      discard_listing };
	struct listing listing = { .file = *file, .type = type };
	int err = job_call(&kind, file->pid, &listing);

	*file = listing.file;
	*handles = listing.handles;
	return err ?: listing.err;
}

struct query {
	struct uverbs_file file;
	struct devx_object object;
	int err;
	struct {
		uint64_t wr_id;
		uint8_t out[ANSWER_SIZE];
	} answer;
};

/* The process may have to wait for this, so nothing else gets our CPU meanwhile. */
static int submit(const struct query *query, int fd, int answers)
{
	static const uint16_t opcodes[] = { [DEVX_CQ] = FIRMWARE_QUERY_CQ,
					    [DEVX_QP] = FIRMWARE_QUERY_QP,
					    [DEVX_DCT] = FIRMWARE_QUERY_DCT };
	const struct devx_object *object = &query->object;
	uint32_t in[4] = { htobe32((uint32_t)opcodes[object->kind] << 16), 0,
			   htobe32(object->number) };
	struct ib_uverbs_attr attributes[] = {
		{ MLX5_IB_ATTR_DEVX_OBJ_QUERY_ASYNC_HANDLE, .data = object->handle },
		{ MLX5_IB_ATTR_DEVX_OBJ_QUERY_ASYNC_CMD_IN, sizeof(in), .data = (uintptr_t)in },
		{ MLX5_IB_ATTR_DEVX_OBJ_QUERY_ASYNC_FD, .data = answers },
		{ MLX5_IB_ATTR_DEVX_OBJ_QUERY_ASYNC_WR_ID, sizeof(uint64_t), .data = 0 },
		{ MLX5_IB_ATTR_DEVX_OBJ_QUERY_ASYNC_OUT_LEN, sizeof(uint64_t),
		  .data = ANSWER_SIZE },
	};
	bool is_held = sched_getscheduler(0) == SCHED_OTHER &&
		       !sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 });
	int err = run_step(&query->file, BORROW_LOCK, fd, object->handle);

	if (!err) {
		err = call(fd, MLX5_IB_OBJECT_DEVX_OBJ, MLX5_IB_METHOD_DEVX_OBJ_ASYNC_QUERY,
			   attributes, ARRAY_SIZE(attributes));
		run_step(&query->file, BORROW_UNLOCK, fd, object->handle);
	}
	if (is_held)
		sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){ 0 });
	/* Another object has taken the handle. */
	return err == -EINVAL ? -ENOENT : err;
}

/*
 * The plain query would hold the object until the firmware has answered, and the process could not
 * destroy it meanwhile. The asynchronous one lets go at once, and we can give the descriptor back.
 */
static void run_query(void *data)
{
	struct ib_uverbs_attr channel = { .attr_id = MLX5_IB_ATTR_DEVX_ASYNC_CMD_FD_ALLOC_HANDLE };
	struct query *query = data;
	int fd = uverbs_borrow(&query->file), answers = -1;

	query->err = fd < 0 ? fd :
			      call(fd, MLX5_IB_OBJECT_DEVX_ASYNC_CMD_FD,
				   MLX5_IB_METHOD_DEVX_ASYNC_CMD_FD_ALLOC, &channel, 1);
	if (!query->err) {
		answers = (int)channel.data_s64;
		query->err = submit(query, fd, answers);
	}
	if (fd >= 0)
		close(fd);
	if (!query->err && read(answers, &query->answer, sizeof(query->answer)) < 0)
		query->err = -errno;
	if (answers >= 0)
		close(answers);
}

int uverbs_query(struct uverbs_file *file, const struct devx_object *object,
		 struct devx_context *context)
{
	static const struct job_kind kind = { JOB_UVERBS_FILE, sizeof(struct query), run_query,
					      NULL };
	static const uint8_t blank[ANSWER_SIZE];
	struct query query = { .file = *file, .object = *object };
	int err = job_call_until(&kind, file->pid, &query, clock_ns() + QUERY_TIMEOUT_NS) ?:
											    query.err;

	*file = query.file;
	if (err)
		return err;
	/* The first byte is the firmware's status. A command that never reached it leaves zeros. */
	if (query.answer.out[0] || !memcmp(query.answer.out, blank, sizeof(blank)))
		return -EIO;
	devx_decode(context, object->kind, query.answer.out);
	context->buffer = (struct devx_memory){};
	return 0;
}
