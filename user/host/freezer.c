// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "host/freezer.h"

#include <stdio.h>
#include <string.h>

#include "host/root.h"
#include "util/text.h"
#include "util/util.h"

#define MAX_TEXT 128

static const struct hierarchy {
	const char *controllers; /* as a process's line has them */
	const char *mount_point;
	const char *file;
	const char *frozen;
} hierarchies[] = {
	{ "::", "fs/cgroup", "cgroup.events", "frozen 1" },
	{ "::", "fs/cgroup/unified", "cgroup.events", "frozen 1" },
	{ ":freezer:", "fs/cgroup/freezer", "freezer.state", "FROZEN" },
};

/* These files have a size of zero, so root_read_text() would read none of them. */
static bool is_frozen(const struct sysfs *sysfs, const struct hierarchy *hierarchy,
		      const char *cgroup)
{
	char path[SYSFS_PATH_SIZE], text[MAX_TEXT];
	FILE *file = NULL;

	if (snprintf(path, sizeof(path), "%s%.*s/%s", hierarchy->mount_point,
		     (int)strcspn(cgroup, "\n"), cgroup, hierarchy->file) < (int)sizeof(path))
		file = root_open_file(sysfs->root, path);
	if (!file)
		return false;
	text[fread(text, 1, sizeof(text) - 1, file)] = '\0';
	fclose(file);
	return strstr(text, hierarchy->frozen);
}

bool freezer_holds(const struct sysfs *sysfs, const char *cgroups)
{
	for (const char *line = cgroups; line && *line; line = strchr(line, '\n')) {
		line += strspn(line, "\n" TEXT_DIGITS);
		for (size_t i = 0; i < ARRAY_SIZE(hierarchies); i++) {
			const char *path = text_after(line, hierarchies[i].controllers);

			if (path && is_frozen(sysfs, &hierarchies[i], path))
				return true;
		}
	}
	return false;
}
