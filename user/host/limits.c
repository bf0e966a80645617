// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "host/limits.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <rdma/ib_user_ioctl_cmds.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "host/root.h"
#include "host/uverbs.h"
#include "util/job.h"
#include "util/text.h"
#include "util/util.h"

#define KERNEL_MINOR_BITS 20
/* A GID index has 16 bits in sysfs and in the firmware. */
#define MAX_GIDS 65536

struct device_lookup {
	struct limits_query query;
	struct device_limits limits;
	int err;
};

static dev_t node_of(const struct limits_query *query)
{
	return makedev(query->node >> KERNEL_MINOR_BITS,
		       query->node & ((1U << KERNEL_MINOR_BITS) - 1));
}

static int call_device(int fd, const struct device_lookup *lookup, uint16_t method,
		       struct ib_uverbs_attr *attributes, size_t count)
{
	struct call_name name = { NO_COMMAND, UVERBS_OBJECT_DEVICE, method, lookup->query.driver };

	return uverbs_call(fd, &name, attributes, count);
}

static int open_context(struct device_lookup *lookup)
{
	uint64_t for_driver[8];
	struct ib_uverbs_attr attributes[] = {
		{ UVERBS_ATTR_GET_CONTEXT_NUM_COMP_VECTORS, sizeof(uint32_t),
		  .data = (uintptr_t)&lookup->limits.comp_vectors },
		{ UVERBS_ATTR_UHW_OUT, sizeof(for_driver), .data = (uintptr_t)for_driver },
	};
	struct stat status;
	char path[64];
	int fd, err;

	snprintf(path, sizeof(path), "/dev/infiniband/%s", lookup->query.chardev);
	if (stat(path, &status) || status.st_rdev != node_of(&lookup->query))
		return -ENODEV;
	fd = open(path, O_RDWR | O_CLOEXEC);
	if (fd < 0)
		return -errno;
	err = call_device(fd, lookup, UVERBS_METHOD_GET_CONTEXT, attributes,
			  ARRAY_SIZE(attributes));
	if (err)
		close(fd);
	return err ?: fd;
}

/* The plain query is answered from what the kernel read when the driver was loaded. */
static void run_device_lookup(void *data)
{
	struct device_lookup *lookup = data;
	struct uverbs_file file = { lookup->query.pid, -1, .node = node_of(&lookup->query) };
	uintptr_t answer = (uintptr_t)&lookup->limits.device;
	struct ib_uverbs_attr attributes[] = {
		{ UVERBS_ATTR_WRITE_CMD, sizeof(uint64_t), .data = IB_USER_VERBS_CMD_QUERY_DEVICE },
		{ UVERBS_ATTR_CORE_IN, sizeof(struct ib_uverbs_query_device), .data = answer },
		{ UVERBS_ATTR_CORE_OUT, sizeof(lookup->limits.device), .data = answer },
	};
	int fd = lookup->query.chardev[0] ? open_context(lookup) : -ENODEV;

	if (fd < 0 && file.pid)
		fd = uverbs_borrow(&file);
	lookup->err = fd < 0 ? fd :
			       call_device(fd, lookup, UVERBS_METHOD_INVOKE_WRITE, attributes,
					   ARRAY_SIZE(attributes));
	if (fd >= 0)
		close(fd);
}

int limits_of_device(const struct limits_query *query, struct device_limits *limits)
{
	static const struct job_kind kind = { JOB_UVERBS_FILE, sizeof(struct device_lookup),
					      run_device_lookup, NULL };
	struct device_lookup lookup = { .query = *query };
	int err = job_call(&kind, query->pid, &lookup) ?: lookup.err;

	if (!err)
		*limits = lookup.limits;
	return err;
}

uint32_t limits_of_gid_table(const char *device, uint32_t port)
{
	uint32_t low = 0, high = MAX_GIDS;
	char path[PATH_MAX];

	while (low < high) {
		uint32_t index = (low + high) / 2;

		snprintf(path, sizeof(path), "/sys/class/infiniband/%s/ports/%u/gids/%u", device,
			 port, index);
		if (access(path, F_OK))
			high = index;
		else
			low = index + 1;
	}
	return low;
}

struct cgroup_search {
	int root;
	const char *mount_point;
	char path[PATH_MAX];
	const char *device;
	const char *resource;
};

static FILE *open_in_cgroup(const struct cgroup_search *search, const char *name)
{
	char path[2 * PATH_MAX];

	snprintf(path, sizeof(path), "%s%s/%s", search->mount_point, search->path, name);
	return root_open_file(search->root, path);
}

/* A line is like "mlx5_0 hca_handle=2 hca_object=max". */
static bool read_count(const struct cgroup_search *search, const char *name, uint64_t *count)
{
	FILE *file = open_in_cgroup(search, name);
	bool found = false;
	char line[256];

	while (file && !found && fgets(line, sizeof(line), file)) {
		const char *at = text_after(line, search->device);

		at = at && *at == ' ' ? strstr(at, search->resource) : NULL;
		at = at ? text_after(at + strlen(search->resource), "=") : NULL;
		found = at && isdigit((unsigned char)*at);
		if (found)
			*count = strtoull(at, NULL, 10);
	}
	if (file)
		fclose(file);
	return found;
}

static bool has_cgroup(const struct cgroup_search *search)
{
	FILE *file = open_in_cgroup(search, "cgroup.procs");

	if (file)
		fclose(file);
	return file;
}

static int64_t room_in(const struct cgroup_limit *limit)
{
	return (int64_t)(limit->max - limit->current);
}

/* Under cgroup v1 the controller has a line of its own, and then the unified hierarchy lacks it. */
static bool find_cgroup(struct cgroup_search *search, const char *cgroups)
{
	search->mount_point = NULL;
	for (const char *line = cgroups; line && *line; line = strchr(line, '\n')) {
		const char *own, *path;

		line += strspn(line, "\n" TEXT_DIGITS);
		own = text_after(line, ":rdma:");
		path = own ?: search->mount_point ? NULL : text_after(line, "::");
		if (!path)
			continue;
		search->mount_point = own ? "sys/fs/cgroup/rdma" : "sys/fs/cgroup";
		snprintf(search->path, sizeof(search->path), "%.*s", (int)strcspn(path, "\n"),
			 path);
	}
	return search->mount_point;
}

struct cgroup_limit limits_of_cgroup(int root, const char *cgroups, const char *device,
				     const char *resource)
{
	struct cgroup_search search = { root, .device = device, .resource = resource };
	struct cgroup_limit least = {};
	char *slash;
	bool had_own;

	if (!find_cgroup(&search, cgroups))
		return least;
	had_own = has_cgroup(&search);
	for (; (slash = strrchr(search.path, '/')); *slash = '\0') {
		struct cgroup_limit limit = { .is_set = true };

		if (!read_count(&search, "rdma.max", &limit.max) ||
		    !read_count(&search, "rdma.current", &limit.current))
			continue;
		string_copy(limit.path, search.path);
		if (!least.is_set || room_in(&limit) < room_in(&least))
			least = limit;
	}
	least.is_gone = !had_own && has_cgroup(&search);
	return least;
}
