// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The kernel's symbols would give the direct map's address, but only on some configurations, and
 * not in a container. Our page table is in the direct map, though, and that map is well aligned,
 * which leaves few places to try. Nothing is trusted until it has led to our own page.
 */
#include "host/bpf/layout.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/uio.h>
#include <unistd.h>

#include "util/util.h"

#ifdef __aarch64__
/* The least of the alignments that the linear map has with different page sizes. */
#define DIRECT_MAP_ALIGNMENT (32ULL << 20)
static const unsigned int address_widths[] = { 48 };
#else
#define DIRECT_MAP_ALIGNMENT (1ULL << 30)
/* AMD's memory encryption takes bit 51 or bit 47 of each entry. */
static const unsigned int address_widths[] = { 52, 51, 47 };
#endif

/* Both pages were allocated by this process, so they are seldom far apart. */
#define MAX_TRIALS 65536
#define PAGEMAP_FRAME_MASK ((1ULL << 55) - 1)

struct search {
	int program;
	volatile struct memory_layout *layout;
	volatile struct memory_trial *trial;
	uint64_t *page;
	uint64_t physical;
};

static uint64_t try(const struct search *search, enum trial_kind kind, uint64_t address)
{
	LIBBPF_OPTS(bpf_test_run_opts, options);

	search->trial->kind = kind;
	search->trial->address = address;
	search->trial->result = 0;
	return bpf_prog_test_run_opts(search->program, &options) ? 0 : search->trial->result;
}

/* In a confidential VM, reading memory that the kernel has not accepted yet is fatal. */
static bool has_unaccepted_memory(void)
{
	FILE *file = fopen("/proc/meminfo", "re");
	char line[128], digit = '0';

	while (file && fgets(line, sizeof(line), file))
		if (sscanf(line, "Unaccepted: %c", &digit) == 1)
			break;
	if (file)
		fclose(file);
	return digit != '0';
}

static uint64_t physical_address(const void *page)
{
	int fd = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
	uint64_t entry = 0, size = getpagesize();

	if (fd < 0)
		return 0;
	if (pread(fd, &entry, sizeof(entry), (off_t)((uintptr_t)page / size * sizeof(entry))) < 0)
		entry = 0;
	close(fd);
	return (entry & PAGEMAP_FRAME_MASK) * size;
}

static bool find_direct_map(const struct search *search)
{
	uint64_t table = try(search, TRIAL_START, search->physical);
	uint64_t nearest = (table - search->physical) & ~(DIRECT_MAP_ALIGNMENT - 1);

	for (uint64_t i = 0; table && i < MAX_TRIALS; i++) {
		uint64_t base = nearest + (i % 2 ? (i + 1) / 2 : -(i / 2)) * DIRECT_MAP_ALIGNMENT;

		/* The page table's own physical address is not negative. */
		if ((int64_t)(table - base) >= 0 &&
		    try(search, TRIAL_READ, base + search->physical) == *search->page) {
			search->layout->direct_map = base;
			return true;
		}
	}
	return false;
}

static bool find_page_tables(const struct search *search)
{
	static const unsigned int depths[] = { 4, 5, 3, 2 };

	for (size_t i = 0; i < ARRAY_SIZE(depths) * ARRAY_SIZE(address_widths); i++) {
		search->layout->levels = depths[i % ARRAY_SIZE(depths)];
		search->layout->address_mask = (1ULL << address_widths[i / ARRAY_SIZE(depths)]) -
					       (1ULL << search->layout->page_shift);
		if (try(search, TRIAL_TRANSLATE, (uintptr_t)search->page) == search->physical)
			return true;
	}
	return false;
}

/* The pipe shows the program our page's struct page, and keeps the page from being migrated. */
static int search_with_pipe(struct search *search, const int ends[2])
{
	struct iovec word = { search->page, sizeof(*search->page) };

	if (getrandom(search->page, word.iov_len, GRND_INSECURE) < 0 ||
	    vmsplice(ends[1], &word, 1, 0) < 0)
		return -errno;
	*search->page |= 1;
	search->trial->pipe = ends[0];
	search->physical = physical_address(search->page);
	if (!search->physical)
		return -EPERM;
	return find_direct_map(search) && find_page_tables(search) ? 0 : -EFAULT;
}

int layout_find(int program, volatile struct memory_layout *layout,
		volatile struct memory_trial *trial)
{
	struct search search = { .program = program, .layout = layout, .trial = trial };
	size_t size = getpagesize();
	int ends[2], err;

	if (has_unaccepted_memory())
		return -EOPNOTSUPP;
	search.page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (search.page == MAP_FAILED)
		return -errno;
	layout->page_shift = __builtin_ctzl(size);
	err = pipe2(ends, O_CLOEXEC) ? -errno : 0;
	if (!err) {
		err = search_with_pipe(&search, ends);
		close(ends[0]);
		close(ends[1]);
	}
	munmap(search.page, size);
	return err;
}
