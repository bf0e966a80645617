/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Receiving the reply to a request of RDMA netlink, and reading its attributes. */
#ifndef HOST_REPLY_H
#define HOST_REPLY_H

#include <libmnl/libmnl.h>
#include <rdma/rdma_netlink.h>

/* The kernel fills no more than this into one part of a dump. */
#define REPLY_BUFFER_SIZE 32768

/* From Linux 6.10, and so not in every build host's headers. No later attribute is read. */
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
struct collector {
	void (*parse)(void *item, const struct attributes *attributes);
	size_t item_size;
	int table;
	char *items;
	size_t count;
	size_t capacity;
};

/* Sends the request. It must head a buffer of REPLY_BUFFER_SIZE, which the reply overwrites. */
int reply_collect(const struct mnl_socket *socket, struct nlmsghdr *request,
		  struct collector *collector);

/* Receives one part of a reply. Returns its length, zero after the last, or a negative errno. */
ssize_t reply_collect_part(const struct mnl_socket *socket, void *buffer, size_t size,
			   uint32_t sequence, struct collector *collector);

/* UNKNOWN or empty if the attribute is missing, or is of another kind. */
int64_t reply_number(const struct attributes *attributes, int type);
const char *reply_text(const struct attributes *attributes, int type);

#endif
