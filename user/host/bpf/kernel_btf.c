// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "host/bpf/kernel_btf.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/util.h"

/* A type that several have is taken from the first, and so from the one that defines it. */
static const char *const names[KERNEL_BTF_PARTS - 1] = { "vmlinux", "ib_core",	"ib_uverbs",
							 "rdma_cm", "rdma_ucm", "rdma_rxe",
							 "mlx5_ib" };

static void clear_part(struct kernel_btf_part *part)
{
	raw_btf_free(part->btf);
	paged_close(&part->file);
	if (part->id)
		close(part->fd);
	*part = (struct kernel_btf_part){};
}

void kernel_btf_clear(struct kernel_btf *all)
{
	for (int i = 0; i < KERNEL_BTF_PARTS; i++)
		clear_part(&all->parts[i]);
}

/* Clears the part if it was not read, or is no BTF. */
static int finish_part(struct kernel_btf_part *part, const struct raw_btf *base, int err)
{
	part->btf = err ? NULL : raw_btf_open(&part->file, base);
	if (part->btf)
		return 0;
	clear_part(part);
	return err ?: -EINVAL;
}

static int read_kernel(struct kernel_btf_part *part)
{
	int fd = open("/sys/kernel/btf/vmlinux", O_RDONLY | O_CLOEXEC), err;
	struct stat status;

	if (fd < 0)
		return -errno;
	/* Without a size, there is nothing to open. */
	err = paged_open(&part->file, fd, fstat(fd, &status) ? 0 : status.st_size);
	return finish_part(part, NULL, err);
}

/* Takes the descriptor. */
static int read_module(struct kernel_btf_part *part, const struct raw_btf *base, int fd,
		       const struct bpf_btf_info *listed)
{
	struct bpf_btf_info info = { .btf_size = listed->btf_size };
	uint32_t size = sizeof(info);
	int err;

	clear_part(part);
	part->id = listed->id;
	part->fd = fd;
	err = paged_open(&part->file, -1, listed->btf_size);
	info.btf = (uintptr_t)part->file.data;
	return finish_part(part, base, err ?: bpf_obj_get_info_by_fd(fd, &info, &size));
}

/* Which part a module is, or zero. */
static int part_of(const char *module, const char *driver)
{
	for (size_t i = 1; i < ARRAY_SIZE(names); i++)
		if (!strcmp(module, names[i]))
			return (int)i;
	return driver && !strcmp(module, driver) ? KERNEL_BTF_PARTS - 1 : 0;
}

int kernel_btf_refresh(struct kernel_btf *all, const char *driver)
{
	int err = all->parts[0].btf ? 0 : read_kernel(&all->parts[0]);
	bool is_loaded[KERNEL_BTF_PARTS] = {};

	for (uint32_t id = 0; !err && !bpf_btf_get_next_id(id, &id);) {
		char name[64] = "";
		struct bpf_btf_info info = { .name = (uintptr_t)name, .name_len = sizeof(name) };
		int fd = bpf_btf_get_fd_by_id(id), index = 0;
		uint32_t size = sizeof(info);

		if (fd < 0)
			continue;
		if (!bpf_obj_get_info_by_fd(fd, &info, &size) && info.kernel_btf)
			index = part_of(name, driver);
		is_loaded[index] = true;
		if (index && all->parts[index].id != id)
			err = read_module(&all->parts[index], all->parts[0].btf, fd, &info);
		else
			close(fd);
	}
	for (int i = 1; i < KERNEL_BTF_PARTS; i++)
		if (!is_loaded[i])
			clear_part(&all->parts[i]);
	return err;
}

int kernel_btf_find_function(const struct kernel_btf *all, const char *name, uint32_t *id,
			     uint32_t *fd)
{
	for (int i = 0; i < KERNEL_BTF_PARTS; i++) {
		*id = all->parts[i].btf ? raw_btf_find(all->parts[i].btf, BTF_KIND_FUNC, name) : 0;
		*fd = all->parts[i].fd;
		if (*id)
			return 0;
	}
	log_debug("no BTF has the function %s", name);
	return -ESRCH;
}

int kernel_btf_write(const struct kernel_btf *all, const struct btf *wanted, int fd)
{
	struct raw_btf *sources[KERNEL_BTF_PARTS];
	size_t count = 0, size;
	ssize_t written;
	void *data;

	for (int i = 0; i < KERNEL_BTF_PARTS; i++)
		if (all->parts[i].btf)
			sources[count++] = all->parts[i].btf;
	data = raw_btf_extract(wanted, sources, count, &size);
	written = ftruncate(fd, 0) ? -1 : pwrite(fd, data, size, 0);
	written = written < 0 ? -errno : written;
	free(data);
	if (all->parts[0].file.error)
		return all->parts[0].file.error;
	return written < 0 ? (int)written : (size_t)written == size ? 0 : -ENOSPC;
}
