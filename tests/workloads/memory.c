// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Registering memory, rightly and wrongly. */
#include <errno.h>
#include <linux/capability.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "workload.h"

struct outcome outcome;

void memory_limit(uint64_t bytes)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct data[_LINUX_CAPABILITY_U32S_3];

	CHECK(!setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ bytes, bytes }));
	CHECK(!syscall(SYS_capget, &header, data));
	data[0].effective &= ~CAP_TO_MASK(CAP_IPC_LOCK);
	CHECK(!syscall(SYS_capset, &header, data));
}

static void *map(size_t size, int protection)
{
	void *memory = mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	CHECK(memory != MAP_FAILED);
	return memory;
}

static struct ibv_mr *try_register(struct device *device, void *memory, size_t size)
{
	struct ibv_mr *mr = ibv_reg_mr(device->pd, memory, size, IBV_ACCESS_LOCAL_WRITE);

	outcome.error = mr ? 0 : errno;
	outcome.address = (uintptr_t)memory;
	return mr;
}

void memory_register(struct device *device, size_t size, const char *how)
{
	/* Far below where mmap and the heap put anything. */
	void *nowhere = (void *)0x10000000000;

	if (strstr(how, "unmapped"))
		try_register(device, nowhere, size);
	else
		try_register(
			device,
			map(size, strstr(how, "read-only") ? PROT_READ : PROT_READ | PROT_WRITE),
			size);
}

void memory_churn(struct device *device, unsigned int count, size_t size)
{
	void *memory = map(size, PROT_READ | PROT_WRITE);

	while (count--) {
		struct ibv_mr *mr = try_register(device, memory, size);

		if (mr)
			CHECK(!ibv_dereg_mr(mr));
	}
	munmap(memory, size);
}

void memory_make_cq(struct device *device, int entries)
{
	outcome.error = ibv_create_cq(device->context, entries, NULL, NULL, 0) ? 0 : errno;
}
