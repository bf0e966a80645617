/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The limits that a device and an rdma cgroup set. None of these costs a firmware command. */
#ifndef HOST_LIMITS_H
#define HOST_LIMITS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "abi/call.h"

struct limits_query {
	uint32_t driver;
	uint32_t node; /* the device's number, as the kernel has it */
	/* A software device's name in /dev/infiniband. A NIC is never opened, as that changes it.
	 */
	char chardev[16];
	pid_t pid; /* a process whose open file can be borrowed instead, or zero */
};

/* Leaves `limits` alone if it fails. */
int limits_of_device(const struct limits_query *query, struct device_limits *limits);
/* How many entries a port's GID table has, empty ones too. Zero if sysfs does not show it. */
uint32_t limits_of_gid_table(const char *device, uint32_t port);

struct cgroup_limit {
	bool is_gone; /* the process's own cgroup has been removed */
	bool is_set;
	uint64_t max;
	uint64_t current;
	char path[160]; /* of the cgroup that sets it */
};

/*
 * Finds the limit on "hca_handle" or "hca_object" that has the least room left, in a process's
 * cgroup and those above it. `cgroups` is in the form of /proc/PID/cgroup, and `root` is as in
 * host/root.h.
 */
struct cgroup_limit limits_of_cgroup(int root, const char *cgroups, const char *device,
				     const char *resource);

#endif
