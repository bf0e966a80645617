// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "host/netns.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/proc.h"
#include "host/root.h"
#include "util/util.h"

#define OURS "/proc/thread-self/ns/net"
#define NAMED "/run/netns"

struct search {
	struct netns_list list;
	struct stat ours;
	const char *host_root;
};

void netns_list_add(struct netns_list *list, const struct netns *netns)
{
	for (size_t i = 0; i < list->count; i++)
		if (list->items[i].inode == netns->inode)
			return;
	list->items = must_resize(list->items, list->count + 1, sizeof(*netns));
	list->items[list->count++] = *netns;
}

static bool add_path(struct search *search, struct netns *netns)
{
	struct stat status;

	/* All namespaces are on one file system. */
	if (!stat(netns->path, &status) && status.st_dev == search->ours.st_dev &&
	    status.st_ino != search->ours.st_ino) {
		netns->inode = status.st_ino;
		netns_list_add(&search->list, netns);
	}
	return false;
}

static bool add_named(const char *name, void *context)
{
	struct search *search = context;
	struct netns netns;

	snprintf(netns.path, sizeof(netns.path), "%s" NAMED "/%s", search->host_root ?: "", name);
	return add_path(search, &netns);
}

static bool add_process(pid_t pid, void *context)
{
	struct netns netns = { .inode = proc_namespace(pid, "net") };
	struct search *search = context;

	snprintf(netns.path, sizeof(netns.path), "/proc/%d/ns/net", pid);
	if (netns.inode && netns.inode != search->ours.st_ino)
		netns_list_add(&search->list, &netns);
	return false;
}

struct netns_list netns_list_all(const char *host_root)
{
	struct search search = { .host_root = host_root };
	int root;

	if (stat(OURS, &search.ours))
		return search.list;
	root = root_open(host_root ?: "/");
	if (root >= 0) {
		root_each(root, NAMED, add_named, &search);
		close(root);
	}
	proc_each(add_process, &search);
	return search.list;
}

static int open_inside(int theirs, int ours, int protocol)
{
	int fd;

	/* Entering our own namespace first proves that we will be allowed to return to it. */
	if (setns(ours, CLONE_NEWNET) || setns(theirs, CLONE_NEWNET))
		return -errno;
	fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, protocol);
	if (fd < 0)
		fd = -errno;
	/* Now the return can fail only for lack of memory. */
	if (setns(ours, CLONE_NEWNET))
		must_have(NULL);
	return fd;
}

int netns_open_netlink(const struct netns *netns, int protocol)
{
	int theirs = open(netns->path, O_RDONLY | O_CLOEXEC),
	    ours = open(OURS, O_RDONLY | O_CLOEXEC);
	struct stat status;
	int fd = -ESTALE;

	if (theirs >= 0 && ours >= 0 && !fstat(theirs, &status) && status.st_ino == netns->inode)
		fd = open_inside(theirs, ours, protocol);
	if (theirs >= 0)
		close(theirs);
	if (ours >= 0)
		close(ours);
	return fd;
}
