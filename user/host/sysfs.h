/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Reading /sys, or a copy of it. Paths are relative to its top, and no link leads out. */
#ifndef HOST_SYSFS_H
#define HOST_SYSFS_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SYSFS_PATH_SIZE 1024
#define SYSFS_RDMA "class/infiniband"

struct sysfs {
	int root;
	char path[PATH_MAX];
};

struct sysfs_list {
	char (*names)[NAME_MAX + 1]; /* in the order of `ls -v`; the caller's to free */
	size_t count;
};

/* Opens `copy`; else the one under `host_root`, if it is there; else ours. Explains its failure. */
int sysfs_open(struct sysfs *sysfs, const char *copy, const char *host_root);
void sysfs_close(struct sysfs *sysfs);

/* The path with no links in it. False, leaving it empty, if there is nothing there. */
bool sysfs_resolve(const struct sysfs *sysfs, char to[SYSFS_PATH_SIZE], const char *directory,
		   const char *name);
bool sysfs_has(const struct sysfs *sysfs, const char *directory, const char *name);
/* The last part of a link's target, which need not exist. False, leaving it empty, if no link. */
bool sysfs_link_name(const struct sysfs *sysfs, char *to, size_t size, const char *directory,
		     const char *name);

/* The first line, without blanks at its end. False, leaving it empty, if there is none. */
bool sysfs_read(const struct sysfs *sysfs, char *to, size_t size, const char *directory,
		const char *name);
/* False unless the file holds just a number, in decimal or with 0x. */
bool sysfs_read_count(const struct sysfs *sysfs, uint64_t *count, const char *directory,
		      const char *name);
/* The same, but returns the number, or -1. */
int64_t sysfs_number(const struct sysfs *sysfs, const char *directory, const char *name);

/* Empty if there is no such directory. */
struct sysfs_list sysfs_list(const struct sysfs *sysfs, const char *directory, const char *name);

#endif
