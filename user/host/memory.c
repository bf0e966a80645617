// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "host/memory.h"

#include <errno.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "host/proc.h"
#include "host/system.h"
#include "util/job.h"
#include "util/text.h"
#include "util/util.h"

static bool is_gpu(const char *path)
{
	return text_after(path, "/dev/nvidia") || text_after(path, "/dev/kfd") ||
	       text_after(path, "/dev/dri/");
}

static void note_file(struct mapped_file *file, const struct proc_maps *maps, uint64_t end)
{
	const struct proc_code *mapping = &maps->range;

	if (file->path[0] || !maps->path[0])
		return;
	string_copy(file->path, maps->path);
	file->start = mapping->start;
	file->end = mapping->end;
	file->needed = mapping->offset + MIN(end, mapping->end) - mapping->start;
	file->is_shared =
		text_after(maps->permissions, "rw-s") || text_after(maps->permissions, "rwxs");
}

struct memory_range memory_parse_range(FILE *file, uint64_t address, uint64_t length)
{
	uint64_t end = address + length < address ? UINT64_MAX : address + length;
	struct memory_range range = {};
	struct proc_maps maps = { .file = file };

	/* `address` advances for as long as the mappings are contiguous. */
	while (proc_maps_next(&maps)) {
		range.known = true;
		range.uses_gpu |= is_gpu(maps.path);
		if (address >= end || maps.range.start > address || maps.range.end <= address)
			continue;
		range.gpu |= is_gpu(maps.path);
		range.no_access |= text_after(maps.permissions, "--") != NULL;
		range.read_only |= text_after(maps.permissions, "r-") != NULL;
		note_file(&range.file, &maps, end);
		address = maps.range.end;
	}
	proc_maps_close(&maps);
	range.hole = range.known && address < end;
	range.hole_address = address;
	return range;
}

static void examine_file(struct mapped_file *file, pid_t thread)
{
	struct statfs system;
	struct stat status;
	char path[80];

	snprintf(path, sizeof(path), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, thread, file->start,
		 file->end);
	if (!file->path[0] || stat(path, &status) || statfs(path, &system))
		return;
	/* A private mapping of /dev/zero is plain memory. */
	file->is_device = S_ISCHR(status.st_mode) && status.st_rdev != makedev(1, 5);
	if (!S_ISREG(status.st_mode))
		return;
	file->is_too_short = file->needed > roundup((uint64_t)status.st_size, getpagesize());
	file->is_written_back = file->is_shared && system.f_type != TMPFS_MAGIC &&
				system.f_type != HUGETLBFS_MAGIC && system.f_type != RAMFS_MAGIC &&
				system.f_type != SYSFS_MAGIC && system.f_type != SECRETMEM_MAGIC;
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
	examine_file(&lookup->range.file, lookup->thread);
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
