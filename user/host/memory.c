// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "host/memory.h"

#include <errno.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/proc.h"
#include "host/system.h"
#include "util/job.h"
#include "util/text.h"
#include "util/util.h"

/* The kernel's flags of a mapping. */
#define VM_READ 0x1
#define VM_WRITE 0x2
#define VM_SHARED 0x8
#define VM_PFNMAP 0x400
#define VM_IO 0x4000

static uint64_t end_of(uint64_t address, uint64_t length)
{
	return address + length < address ? UINT64_MAX : address + length;
}

/* By the name of a device. */
static bool is_gpu(const char *name)
{
	return text_after(name, "nvidia") || text_after(name, "kfd") ||
	       text_after(name, "renderD") || text_after(name, "card");
}

static bool is_gpu_path(const char *path)
{
	return text_after(path, "/dev/") && !text_after(path, "/dev/shm/") &&
	       is_gpu(basename(path));
}

struct memory_range memory_parse_range(FILE *file, uint64_t address, uint64_t length)
{
	uint64_t end = end_of(address, length);
	struct memory_range range = {};
	struct proc_maps maps = { .file = file };

	/* `address` advances for as long as the mappings are contiguous. */
	while (proc_maps_next(&maps)) {
		range.known = true;
		range.uses_gpu |= is_gpu_path(maps.path);
		if (address >= end || maps.range.start > address || maps.range.end <= address)
			continue;
		range.gpu |= is_gpu_path(maps.path);
		range.no_access |= text_after(maps.permissions, "--") != NULL;
		range.read_only |= text_after(maps.permissions, "r-") != NULL;
		if (!range.file.path[0])
			string_copy(range.file.path, maps.path);
		address = maps.range.end;
	}
	proc_maps_close(&maps);
	range.hole = range.known && address < end;
	range.hole_address = address;
	return range;
}

static bool is_only_memory(uint64_t file_system)
{
	return file_system == TMPFS_MAGIC || file_system == HUGETLBFS_MAGIC ||
	       file_system == RAMFS_MAGIC || file_system == SECRETMEM_MAGIC;
}

static void describe_file(struct mapped_file *file, const struct call_mapping *mapping,
			  uint64_t end)
{
	uint64_t page = getpagesize();
	char name[sizeof(mapping->name)];

	string_copy(name, mapping->name);
	if (strcmp(basename(file->path), name) != 0)
		string_copy(file->path, name);
	file->is_device = mapping->flags & (VM_IO | VM_PFNMAP);
	if (file->is_device || !S_ISREG(mapping->mode))
		return;
	file->is_too_short = mapping->page_offset * page + MIN(end, mapping->end) - mapping->start >
			     roundup(mapping->file_size, page);
	file->is_written_back = mapping->flags & VM_SHARED && !is_only_memory(mapping->file_system);
}

void memory_correct_range(struct memory_range *range, const struct call_mapping *mapping,
			  uint64_t address, uint64_t length)
{
	uint64_t end = end_of(address, length);
	bool has_hole = mapping->ends_at_hole && end > mapping->end;

	if (address < mapping->start || address > mapping->end || (!mapping->end && !has_hole))
		return;
	describe_file(&range->file, mapping, end);
	/* Of a range that has several mappings, only the first is described. */
	if (end > mapping->end && !has_hole)
		return;
	range->uses_gpu |= !range->known;
	range->known = true;
	range->hole = has_hole;
	range->hole_address = mapping->end;
	range->no_access = !(mapping->flags & (VM_READ | VM_WRITE));
	range->read_only = (mapping->flags & (VM_READ | VM_WRITE)) == VM_READ;
	range->gpu = S_ISCHR(mapping->mode) && is_gpu(basename(range->file.path));
}

struct range_lookup {
	pid_t thread;
	uint64_t address;
	uint64_t length;
	struct memory_range range;
};

static void run_range_lookup(void *data)
{
	struct range_lookup *lookup = data;

	lookup->range = memory_parse_range(proc_open(lookup->thread, "maps"), lookup->address,
					   lookup->length);
}

struct memory_range memory_look_up(pid_t thread, uint64_t address, uint64_t length)
{
	static const struct job_kind kind = { JOB_PROCESS_MEMORY, sizeof(struct range_lookup),
					      run_range_lookup, NULL };
	struct range_lookup lookup = { thread, address, length, {} };

	job_call(&kind, thread, &lookup);
	return lookup.range;
}

struct file_search {
	pid_t thread;
	char name[64];
	char path[256];
};

static void run_file_search(void *data)
{
	struct file_search *search = data;
	struct proc_maps maps = { .file = proc_open(search->thread, "maps") };

	while (!search->path[0] && proc_maps_next(&maps))
		if (maps.path[0] && text_after(basename(maps.path), search->name))
			string_copy(search->path, maps.path);
	proc_maps_close(&maps);
}

int memory_find_file(pid_t thread, const char *name, char *path, size_t size)
{
	static const struct job_kind kind = { JOB_PROCESS_MEMORY, sizeof(struct file_search),
					      run_file_search, NULL };
	struct file_search search = { .thread = thread };
	int err;

	string_copy(search.name, name);
	err = job_call(&kind, thread, &search);
	string_copy_sized(path, size, search.path);
	return err ?: search.path[0] ? 0 : -ENOENT;
}

const char *memory_peer_module(void)
{
	static const char *const modules[] = { "nvidia_peermem", "nv_peer_mem" };

	for (size_t i = 0; i < ARRAY_SIZE(modules); i++)
		if (system_has_module(modules[i]))
			return modules[i];
	/* AMD's client is part of its driver, and registers only where the stack has the hooks. */
	return access("/sys/kernel/mm/memory_peers/amdkfd", F_OK) ? NULL : "amdkfd";
}
