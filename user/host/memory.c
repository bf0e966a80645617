// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "host/memory.h"

#include <errno.h>
#include <string.h>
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
		address = maps.range.end;
	}
	proc_maps_close(&maps);
	range.hole = range.known && address < end;
	range.hole_address = address;
	return range;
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
