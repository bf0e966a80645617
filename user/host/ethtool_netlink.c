// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* ethtool's standard statistics, which only its netlink family gives. */
#include "host/ethtool.h"

#include <libmnl/libmnl.h>
#include <linux/ethtool_netlink.h>
#include <linux/genetlink.h>

#include "util/util.h"

/* The largest reply, that of the family's own description, has about 2 KiB. */
#define BUFFER_SIZE 8192
/* In place of a group, for the counters that come with the pause settings. */
#define PAUSE (-1)

/* With the names that ethtool prints. */
static const struct {
	int group;
	int type;
	const char *name;
} statistics[] = {
	{ ETHTOOL_STATS_ETH_MAC, ETHTOOL_A_STATS_ETH_MAC_2_TX_PKT, "FramesTransmittedOK" },
	{ ETHTOOL_STATS_ETH_MAC, ETHTOOL_A_STATS_ETH_MAC_5_RX_PKT, "FramesReceivedOK" },
	{ ETHTOOL_STATS_ETH_MAC, ETHTOOL_A_STATS_ETH_MAC_6_FCS_ERR, "FrameCheckSequenceErrors" },
	{ ETHTOOL_STATS_ETH_MAC, ETHTOOL_A_STATS_ETH_MAC_7_ALIGN_ERR, "AlignmentErrors" },
	{ ETHTOOL_STATS_ETH_MAC, ETHTOOL_A_STATS_ETH_MAC_8_TX_BYTES, "OctetsTransmittedOK" },
	{ ETHTOOL_STATS_ETH_MAC, ETHTOOL_A_STATS_ETH_MAC_12_TX_INT_ERR,
	  "FramesLostDueToIntMACXmitError" },
	{ ETHTOOL_STATS_ETH_MAC, ETHTOOL_A_STATS_ETH_MAC_14_RX_BYTES, "OctetsReceivedOK" },
	{ ETHTOOL_STATS_ETH_MAC, ETHTOOL_A_STATS_ETH_MAC_15_RX_INT_ERR,
	  "FramesLostDueToIntMACRcvError" },
	{ ETHTOOL_STATS_ETH_MAC, ETHTOOL_A_STATS_ETH_MAC_23_IR_LEN_ERR, "InRangeLengthErrors" },
	{ ETHTOOL_STATS_ETH_MAC, ETHTOOL_A_STATS_ETH_MAC_25_TOO_LONG_ERR, "FrameTooLongErrors" },
	{ ETHTOOL_STATS_ETH_PHY, ETHTOOL_A_STATS_ETH_PHY_5_SYM_ERR, "SymbolErrorDuringCarrier" },
	{ PAUSE, ETHTOOL_A_PAUSE_STAT_TX_FRAMES, "tx_pause_frames" },
	{ PAUSE, ETHTOOL_A_PAUSE_STAT_RX_FRAMES, "rx_pause_frames" },
};

static void add_statistics(struct nldev_counters *counters, int group, const struct nlattr *nest)
{
	const struct nlattr *value;

	mnl_attr_for_each_nested(value, nest) {
		for (size_t i = 0; i < ARRAY_SIZE(statistics); i++) {
			struct nldev_counter *counter;

			if (statistics[i].group != group ||
			    statistics[i].type != mnl_attr_get_type(value) ||
			    mnl_attr_validate(value, MNL_TYPE_U64))
				continue;
			counters->items = must_resize(counters->items, counters->count + 1,
						      sizeof(*counters->items));
			counter = &counters->items[counters->count++];
			string_copy(counter->name, statistics[i].name);
			counter->value = mnl_attr_get_u64(value);
		}
	}
}

/* A group gives its id first, and then each statistic in a nest of its own. */
static int take_group(const struct nlattr *nest, void *counters)
{
	const struct nlattr *attribute;
	int group = __ETHTOOL_STATS_CNT;

	if (mnl_attr_get_type(nest) != ETHTOOL_A_STATS_GRP)
		return MNL_CB_OK;
	mnl_attr_for_each_nested(attribute, nest) {
		if (mnl_attr_get_type(attribute) == ETHTOOL_A_STATS_GRP_ID)
			group = (int)mnl_attr_get_u32(attribute);
		else if (mnl_attr_get_type(attribute) == ETHTOOL_A_STATS_GRP_STAT)
			add_statistics(counters, group, attribute);
	}
	return MNL_CB_OK;
}

static int take_pause(const struct nlattr *nest, void *counters)
{
	if (mnl_attr_get_type(nest) == ETHTOOL_A_PAUSE_STATS)
		add_statistics(counters, PAUSE, nest);
	return MNL_CB_OK;
}

static int take_family(const struct nlattr *attribute, void *family)
{
	if (mnl_attr_get_type(attribute) == CTRL_ATTR_FAMILY_ID)
		*(uint16_t *)family = mnl_attr_get_u16(attribute);
	return MNL_CB_OK;
}

static struct nlmsghdr *new_request(void *buffer, uint16_t family, uint8_t command)
{
	struct nlmsghdr *request = mnl_nlmsg_put_header(buffer);
	struct genlmsghdr *header = mnl_nlmsg_put_extra_header(request, sizeof(*header));

	request->nlmsg_type = family;
	request->nlmsg_flags = NLM_F_REQUEST;
	*header = (struct genlmsghdr){ .cmd = command, .version = 1 };
	return request;
}

/* The reply is one message, which overwrites the request. `take` gets each of its attributes. */
static void ask(const struct mnl_socket *socket, struct nlmsghdr *message, mnl_attr_cb_t take,
		void *result)
{
	uint16_t family = message->nlmsg_type;

	if (mnl_socket_sendto(socket, message, message->nlmsg_len) > 0 &&
	    mnl_nlmsg_ok(message, (int)mnl_socket_recvfrom(socket, message, BUFFER_SIZE)) &&
	    message->nlmsg_type == family)
		mnl_attr_parse(message, sizeof(struct genlmsghdr), take, result);
}

static void put_interface(struct nlmsghdr *request, uint16_t type, const char *netdev,
			  uint32_t flags)
{
	struct nlattr *nest = mnl_attr_nest_start(request, type);

	mnl_attr_put_strz(request, ETHTOOL_A_HEADER_DEV_NAME, netdev);
	mnl_attr_put_u32(request, ETHTOOL_A_HEADER_FLAGS, flags);
	mnl_attr_nest_end(request, nest);
}

static void put_groups(struct nlmsghdr *request, uint32_t groups)
{
	struct nlattr *nest = mnl_attr_nest_start(request, ETHTOOL_A_STATS_GROUPS);

	mnl_attr_put(request, ETHTOOL_A_BITSET_NOMASK, 0, "");
	mnl_attr_put_u32(request, ETHTOOL_A_BITSET_SIZE, ETHTOOL_STATS_ETH_MAC + 1);
	mnl_attr_put_u32(request, ETHTOOL_A_BITSET_VALUE, groups);
	mnl_attr_nest_end(request, nest);
}

struct nldev_counters ethtool_ask_standard(const struct ethtool_device *device, bool mac_only)
{
	int fd = ethtool_open(device);
	struct mnl_socket *socket = fd < 0 ? NULL : must_have(mnl_socket_fdopen(fd));
	_Alignas(struct nlmsghdr) char buffer[BUFFER_SIZE] = {};
	struct nldev_counters counters = {};
	struct nlmsghdr *request;
	uint16_t family = 0;

	if (!socket)
		return counters;
	request = new_request(buffer, GENL_ID_CTRL, CTRL_CMD_GETFAMILY);
	mnl_attr_put_strz(request, CTRL_ATTR_FAMILY_NAME, ETHTOOL_GENL_NAME);
	ask(socket, request, take_family, &family);
	if (family) {
		request = new_request(buffer, family, ETHTOOL_MSG_STATS_GET);
		put_interface(request, ETHTOOL_A_STATS_HEADER, device->name, 0);
		put_groups(request, 1U << ETHTOOL_STATS_ETH_MAC |
					    (mac_only ? 0 : 1U << ETHTOOL_STATS_ETH_PHY));
		ask(socket, request, take_group, &counters);
	}
	if (family && !mac_only) {
		request = new_request(buffer, family, ETHTOOL_MSG_PAUSE_GET);
		put_interface(request, ETHTOOL_A_PAUSE_HEADER, device->name, ETHTOOL_FLAG_STATS);
		ask(socket, request, take_pause, &counters);
	}
	mnl_socket_close(socket);
	return counters;
}
