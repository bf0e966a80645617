/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Receives the reply to an RDMA netlink request, and reads its attributes. */
#ifndef HOST_REPLY_H
#define HOST_REPLY_H

#include <libmnl/libmnl.h>
#include <rdma/rdma_netlink.h>

/* The kernel fills no more than this into one part of a dump. */
#define REPLY_BUFFER_SIZE 32768

/* New in Linux 6.10, so some build hosts' headers lack them. No later attribute is read. */
enum {
	ATTR_DRIVER_DETAILS = 97,
	ATTR_RES_SUBTYPE,
	ATTR_COUNT,
};

/* The attributes of one message or nest, by type. */
struct attributes {
	const struct nlattr *of[ATTR_COUNT];
};

/* Turns each message, or each entry of its `table` attribute, into an item of a list. */
struct reply_list {
	void (*parse)(void *item, const struct attributes *attributes);
	size_t item_size;
	int table;
	char *items;
	size_t count;
};

/* Sends the request, which starts a buffer of REPLY_BUFFER_SIZE that the reply overwrites. */
int reply_collect(const struct mnl_socket *socket, struct nlmsghdr *request,
		  struct reply_list *list);

/* Receives one part of a reply. Returns its length, zero after the last, or a negative errno. */
ssize_t reply_collect_part(const struct mnl_socket *socket, void *buffer, size_t size,
			   uint32_t sequence, struct reply_list *list);

/* UNKNOWN or empty if the attribute is missing, or has another type. */
int64_t reply_number(const struct attributes *attributes, int type);
const char *reply_text(const struct attributes *attributes, int type);

#endif
