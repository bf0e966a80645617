// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "host/memory.h"

#include <string.h>
#include <unistd.h>

#include "host/proc.h"
#include "host/system.h"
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

struct memory_range memory_look_up(pid_t thread, uint64_t address, uint64_t length)
{
	return memory_parse_range(proc_open(thread, "maps"), address, length);
}

bool memory_find_file(pid_t thread, const char *name, char *path, size_t size)
{
	struct proc_maps maps = { .file = proc_open(thread, "maps") };
	bool found = false;

	while (!found && proc_maps_next(&maps))
		found = maps.path[0] && text_after(basename(maps.path), name);
	if (found)
		string_copy_sized(path, size, maps.path);
	proc_maps_close(&maps);
	return found;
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
