// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "host/netif.h"

#include <errno.h>
#include <libmnl/libmnl.h>
#include <linux/rtnetlink.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "util/util.h"

#define BUFFER_SIZE 8192

struct route {
	bool is_local;
	uint32_t interface;
};

static struct nlmsghdr *put_request(void *buffer, const void *address)
{
	struct nlmsghdr *request = mnl_nlmsg_put_header(buffer);
	struct rtmsg *route = mnl_nlmsg_put_extra_header(request, sizeof(*route));
	union {
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
	} to;

	memcpy(&to, address, sizeof(to));
	request->nlmsg_type = RTM_GETROUTE;
	request->nlmsg_flags = NLM_F_REQUEST;
	route->rtm_family = to.v4.sin_family;
	/* Otherwise each of the host's own addresses is said to be on lo. */
	route->rtm_flags = RTM_F_FIB_MATCH;
	if (to.v4.sin_family == AF_INET) {
		mnl_attr_put_u32(request, RTA_DST, to.v4.sin_addr.s_addr);
		return request;
	}
	mnl_attr_put(request, RTA_DST, sizeof(to.v6.sin6_addr), &to.v6.sin6_addr);
	if (IN6_IS_ADDR_LINKLOCAL(&to.v6.sin6_addr))
		mnl_attr_put_u32(request, RTA_OIF, to.v6.sin6_scope_id);
	return request;
}

static int take_attribute(const struct nlattr *attribute, void *route)
{
	if (mnl_attr_get_type(attribute) == RTA_OIF && !mnl_attr_validate(attribute, MNL_TYPE_U32))
		((struct route *)route)->interface = mnl_attr_get_u32(attribute);
	return MNL_CB_OK;
}

static int take_route(const struct nlmsghdr *message, void *route)
{
	const struct rtmsg *header = mnl_nlmsg_get_payload(message);

	((struct route *)route)->is_local = header->rtm_type == RTN_LOCAL;
	return mnl_attr_parse(message, sizeof(*header), take_attribute, route);
}

static struct netif ask(int fd, const void *address)
{
	_Alignas(struct nlmsghdr) char buffer[BUFFER_SIZE] = {};
	struct nlmsghdr *request = put_request(buffer, address);
	struct route route = {};
	struct netif netif = {};
	struct ifreq interface = {};
	ssize_t size = send(fd, request, request->nlmsg_len, 0);

	/* The kernel has answered by the time that send() returns. */
	if (size > 0)
		size = recv(fd, buffer, sizeof(buffer), MSG_DONTWAIT);
	if (size <= 0)
		return netif;
	netif.is_known = mnl_cb_run(buffer, size, 0, 0, take_route, &route) >= 0 ||
			 errno == ENETUNREACH || errno == EHOSTUNREACH;
	netif.has_address = route.is_local;
	interface.ifr_ifindex = (int)route.interface;
	if (route.interface && !ioctl(fd, SIOCGIFNAME, &interface))
		string_copy(netif.name, interface.ifr_name);
	return netif;
}

struct netif netif_look_up(const struct netns *netns, const void *address)
{
	int fd = netns ? netns_open_netlink(netns, NETLINK_ROUTE) :
			 socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
	struct netif netif = {};

	if (fd >= 0) {
		netif = ask(fd, address);
		close(fd);
	}
	return netif;
}
