// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Ways for a job to stall readers of its memory, in threads that outlast the command. */
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <pthread.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "workload.h"

/* For the answer to be written, which may need the lock. */
#define DELAY_US 200000
#define PAUSE_US 10000
#define PAGE 4096

static void map_and_unmap(size_t size, int flags)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags,
			    -1, 0);

	CHECK(memory != MAP_FAILED);
	munmap(memory, size);
}

/* A writer that waits for the lock keeps new readers out as well. */
static void *keep_mapping(void *unused)
{
	(void)unused;
	for (;;) {
		usleep(PAUSE_US);
		map_and_unmap(PAGE, 0);
	}
	return NULL;
}

static void start_with_writer(void *(*body)(void *), void *context)
{
	pthread_t thread;

	CHECK(!pthread_create(&thread, NULL, keep_mapping, NULL));
	CHECK(!pthread_create(&thread, NULL, body, context));
}

/* An ordinary page fault would release the lock while it waits for the file. This one cannot. */
static void *fault_through_proc(void *address)
{
	int memory = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);
	char byte;

	usleep(DELAY_US);
	CHECK(pread(memory, &byte, 1, (off_t)(uintptr_t)address) == 1);
	close(memory);
	return NULL;
}

void stall_on_file(const char *path)
{
	void *address =
		mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, open(path, O_RDONLY | O_CLOEXEC), 0);

	CHECK(address != MAP_FAILED);
	start_with_writer(fault_through_proc, address);
}

static void *keep_populating(void *size)
{
	usleep(DELAY_US);
	for (;;)
		map_and_unmap((size_t)size, MAP_POPULATE);
	return NULL;
}

void stall_populating(size_t size)
{
	start_with_writer(keep_populating, (void *)size);
}

static void *withhold_page(void *page)
{
	struct uffdio_register range = { { (uintptr_t)page, PAGE },
					 UFFDIO_REGISTER_MODE_MISSING,
					 0 };
	int faults = (int)syscall(SYS_userfaultfd, O_CLOEXEC);
	struct uffdio_api api = { .api = UFFD_API };

	CHECK(faults >= 0 && !ioctl(faults, UFFDIO_API, &api));
	usleep(DELAY_US);
	CHECK(!madvise(page, PAGE, MADV_DONTNEED) && !ioctl(faults, UFFDIO_REGISTER, &range));
	for (;;)
		pause();
	return NULL;
}

void stall_readers_of(void *address)
{
	pthread_t thread;

	CHECK(!pthread_create(&thread, NULL, withhold_page,
			      (char *)address - (uintptr_t)address % PAGE));
}
