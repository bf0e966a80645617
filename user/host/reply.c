// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "host/reply.h"

#include <errno.h>
#include <string.h>

#include "util/util.h"

static int keep_attribute(const struct nlattr *attribute, void *attributes)
{
	if (mnl_attr_get_type(attribute) < ATTR_COUNT)
		((struct attributes *)attributes)->of[mnl_attr_get_type(attribute)] = attribute;
	return MNL_CB_OK;
}

int64_t reply_number(const struct attributes *attributes, int type)
{
	const struct nlattr *attribute = attributes->of[type];

	switch (attribute ? mnl_attr_get_payload_len(attribute) : 0) {
	case sizeof(uint8_t):
		return mnl_attr_get_u8(attribute);
	case sizeof(uint32_t):
		return mnl_attr_get_u32(attribute);
	case sizeof(uint64_t):
		return (int64_t)mnl_attr_get_u64(attribute);
	default:
		return UNKNOWN;
	}
}

const char *reply_text(const struct attributes *attributes, int type)
{
	const struct nlattr *attribute = attributes->of[type];

	if (!attribute || mnl_attr_validate(attribute, MNL_TYPE_NUL_STRING))
		return "";
	return mnl_attr_get_str(attribute);
}

static void collect_item(struct reply_list *list, const struct attributes *attributes)
{
	list->items = must_grow(list->items, list->count, list->item_size);
	list->parse(list->items + list->count++ * list->item_size, attributes);
}

static int collect(const struct nlmsghdr *message, void *context)
{
	struct reply_list *list = context;
	struct attributes attributes = {};
	const struct nlattr *entry;

	mnl_attr_parse(message, 0, keep_attribute, &attributes);
	if (!list->table) {
		collect_item(list, &attributes);
	} else if (attributes.of[list->table]) {
		mnl_attr_for_each_nested(entry, attributes.of[list->table]) {
			struct attributes inner = {};

			mnl_attr_parse_nested(entry, keep_attribute, &inner);
			collect_item(list, &inner);
		}
	}
	return MNL_CB_OK;
}

/* A dump that breaks off says why in its last message, which libmnl would take for success. */
static int end_of_reply(const struct nlmsghdr *message, void *unused)
{
	int err = 0;

	(void)unused;
	if (mnl_nlmsg_get_payload_len(message) >= sizeof(err))
		memcpy(&err, mnl_nlmsg_get_payload(message), sizeof(err));
	errno = -err;
	return err < 0 ? MNL_CB_ERROR : MNL_CB_STOP;
}

ssize_t reply_collect_part(const struct mnl_socket *socket, void *buffer, size_t size,
			   uint32_t sequence, struct reply_list *list)
{
	mnl_cb_t control[NLMSG_DONE + 1] = {
		[NLMSG_ERROR] = end_of_reply, [NLMSG_DONE] = end_of_reply
	};
	ssize_t length = mnl_socket_recvfrom(socket, buffer, size);
	int result = length < 0 ? MNL_CB_ERROR :
				  mnl_cb_run2(buffer, length, sequence, 0, collect, list, control,
					      ARRAY_SIZE(control));

	if (result == MNL_CB_ERROR)
		return -errno;
	return result == MNL_CB_OK ? length : 0;
}

int reply_collect(const struct mnl_socket *socket, struct nlmsghdr *request,
		  struct reply_list *list)
{
	bool dump = request->nlmsg_flags & NLM_F_DUMP;
	uint32_t sequence = request->nlmsg_seq;
	ssize_t length;

	if (mnl_socket_sendto(socket, request, request->nlmsg_len) < 0)
		return -errno;
	do
		length = reply_collect_part(socket, request, REPLY_BUFFER_SIZE, sequence, list);
	while (dump && length > 0);
	return length < 0 ? (int)length : 0;
}
