// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The umems that hold DEVX queues and their doorbell records. */
#include <fcntl.h>
#include <linux/udmabuf.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "devx.h"

#define RECORDS 128
#define RECORD_STRIDE 64UL

/* As in UCX, each doorbell record is followed by where it is. A free one has no umem. */
struct record {
	u32 counters[2], umem;
	u64 offset;
};

struct records {
	struct records *next;
	struct umem *umem;
};

static u8 *map(size_t size, int protection, int flags, int fd)
{
	u8 *memory = mmap(NULL, size, protection, flags, fd, 0);

	CHECK(memory != MAP_FAILED);
	return memory;
}

static void register_dmabuf(const struct device *device, struct umem *umem)
{
	int pages = memfd_create("queues", MFD_ALLOW_SEALING);
	int exporter = open("/dev/udmabuf", O_RDWR);
	struct udmabuf_create wanted = { .memfd = pages, .size = umem->size };
	struct mlx5dv_devx_umem_in in = { .size = umem->size,
					  .access = IBV_ACCESS_LOCAL_WRITE,
					  .pgsz_bitmap = PAGE,
					  .comp_mask = MLX5DV_UMEM_MASK_DMABUF };

	CHECK(pages >= 0 && exporter >= 0);
	CHECK(!ftruncate(pages, (off_t)umem->size) && !fcntl(pages, F_ADD_SEALS, F_SEAL_SHRINK));
	in.dmabuf_fd = ioctl(exporter, UDMABUF_CREATE, &wanted);
	CHECK(in.dmabuf_fd >= 0);
	umem->memory = map(umem->size, PROT_READ | PROT_WRITE, MAP_SHARED, pages);
	umem->handle = mlx5dv_devx_umem_reg_ex(device->context, &in);
	close(in.dmabuf_fd);
	close(exporter);
	close(pages);
}

/* The old addresses stay reserved and inaccessible, as a GPU's are. */
static void move_away(struct umem *umem)
{
	const int flags = MAP_PRIVATE | MAP_ANONYMOUS;
	u8 *old = umem->memory;

	umem->memory = map(umem->size, PROT_NONE, flags, -1);
	CHECK(mremap(old, umem->size, umem->size, MREMAP_MAYMOVE | MREMAP_FIXED, umem->memory) ==
	      umem->memory);
	CHECK(mmap(old, umem->size, PROT_NONE, flags | MAP_FIXED_NOREPLACE, -1, 0) == old);
}

struct umem *umem_register(const struct device *device, size_t size, enum memory memory)
{
	struct umem *umem = calloc(1, sizeof(*umem));

	CHECK(umem);
	umem->size = size;
	if (memory == DMABUF) {
		register_dmabuf(device, umem);
	} else {
		umem->memory = map(size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
		umem->handle = mlx5dv_devx_umem_reg(device->context, umem->memory, size,
						    IBV_ACCESS_LOCAL_WRITE);
	}
	CHECK(umem->handle);
	if (memory == MOVED)
		move_away(umem);
	return umem;
}

size_t queue_bytes(const struct queue *queue)
{
	return roundup((size_t)queue->rq_entries * RECEIVE_BYTES +
			       (size_t)queue->entries * queue->stride,
		       PAGE);
}

void queue_place(struct queue *queue, struct umem *umem)
{
	queue->buffer_place = (struct place){ umem, umem->used };
	queue->buffer = umem->memory + umem->used;
	umem->used += queue_bytes(queue);
	umem->queues++;
	CHECK(umem->used <= umem->size);
}

static bool take_record(struct queue *queue, struct umem *umem)
{
	for (size_t offset = 0; offset < umem->size; offset += RECORD_STRIDE) {
		struct record *record = (struct record *)(umem->memory + offset);

		if (record->umem)
			continue;
		*record = (struct record){ .umem = umem->handle->umem_id, .offset = offset };
		queue->record_place = (struct place){ umem, offset };
		queue->record = record->counters;
		return true;
	}
	return false;
}

void queue_place_record(struct queue *queue, struct device *device, enum memory memory)
{
	for (struct records **link = &device->devx->records[memory];; link = &(*link)->next) {
		if (!*link) {
			*link = calloc(1, sizeof(**link));
			CHECK(*link);
			(*link)->umem = umem_register(device, RECORDS * RECORD_STRIDE, memory);
		}
		if (take_record(queue, (*link)->umem))
			return;
	}
}

void queue_release(struct queue *queue)
{
	struct umem *umem = queue->buffer_place.umem;

	if (!umem)
		return;
	((struct record *)queue->record)->umem = 0;
	if (--umem->queues)
		return;
	CHECK(!mlx5dv_devx_umem_dereg(umem->handle) && !munmap(umem->memory, umem->size));
	free(umem);
}
