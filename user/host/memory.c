// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "host/memory.h"

#include <stdlib.h>
#include <string.h>

#include "host/proc.h"
#include "host/system.h"
#include "util/text.h"
#include "util/util.h"

struct mapping {
	uint64_t start;
	uint64_t end;
	const char *permissions;
	const char *path;
};

/* A line is "START-END PERMISSIONS OFFSET DEVICE INODE PATH". */
static bool read_mapping(FILE *maps, char **line, size_t *size, struct mapping *mapping)
{
	char *at;

	if (getline(line, size, maps) <= 0)
		return false;
	(*line)[strcspn(*line, "\n")] = '\0';
	mapping->start = strtoull(*line, &at, 16);
	mapping->end = strtoull(at + (*at == '-'), &at, 16);
	mapping->permissions = at + (*at == ' ');
	mapping->path = strchr(at, '/') ?: "";
	return true;
}

static bool is_gpu(const char *path)
{
	return text_after(path, "/dev/nvidia") || text_after(path, "/dev/kfd") ||
	       text_after(path, "/dev/dri/");
}

struct memory_range memory_parse_range(FILE *maps, uint64_t address, uint64_t length)
{
	uint64_t end = address + length < address ? UINT64_MAX : address + length;
	struct memory_range range = {};
	struct mapping mapping;
	char *line = NULL;
	size_t size = 0;

	/* `address` moves on for as long as mappings follow one another. */
	while (read_mapping(maps, &line, &size, &mapping)) {
		range.known = true;
		range.uses_gpu |= is_gpu(mapping.path);
		if (address >= end || mapping.start > address || mapping.end <= address)
			continue;
		range.gpu |= is_gpu(mapping.path);
		range.no_access |= text_after(mapping.permissions, "--") != NULL;
		range.read_only |= text_after(mapping.permissions, "r-") != NULL;
		address = mapping.end;
	}
	free(line);
	range.hole = range.known && address < end;
	range.hole_address = address;
	return range;
}

struct memory_range memory_look_up(pid_t thread, uint64_t address, uint64_t length)
{
	FILE *maps = proc_open(thread, "maps");
	struct memory_range range = {};

	if (maps) {
		range = memory_parse_range(maps, address, length);
		fclose(maps);
	}
	return range;
}

bool memory_find_file(pid_t thread, const char *name, char *path, size_t size)
{
	FILE *maps = proc_open(thread, "maps");
	struct mapping mapping;
	char *line = NULL;
	bool found = false;
	size_t room = 0;

	if (!maps)
		return false;
	while (!found && read_mapping(maps, &line, &room, &mapping))
		found = mapping.path[0] && text_after(strrchr(mapping.path, '/') + 1, name);
	if (found)
		string_copy_sized(path, size, mapping.path);
	free(line);
	fclose(maps);
	return found;
}

const char *memory_peer_module(void)
{
	static const char *const modules[] = { "nvidia_peermem", "nv_peer_mem" };

	for (size_t i = 0; i < ARRAY_SIZE(modules); i++)
		if (system_has_module(modules[i]))
			return modules[i];
	/* AMD's client is part of its driver, and registers only where the stack has the hooks. */
	return system_has_memory_peer("amdkfd") ? "amdkfd" : NULL;
}
