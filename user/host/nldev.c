// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "host/nldev.h"

#include <errno.h>
#include <libmnl/libmnl.h>
#include <rdma/rdma_netlink.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "host/netns.h"
#include "host/reply.h"
#include "util/address.h"
#include "util/util.h"

/* Inside the kernel, a device number has this many bits of minor. */
#define MINOR_BITS 20

/* The size of one connected QP in a dump. */
#define CONNECTED_QP_BYTES 84

/* Searching every process's namespace is costly, and most changes alter the number of devices. */
#define SEARCH_PERIOD_NS (5 * NS_PER_SECOND)

#define LIST_OF(parse, item, table) ((struct reply_list){ parse, sizeof(item), table, NULL, 0 })

/* The network namespace of a device that is not visible in ours. */
struct foreign_device {
	uint32_t device;
	struct netns netns;
};

struct nldev {
	struct mnl_socket *socket;
	const char *host_root;
	struct foreign_device *foreign;
	size_t foreign_count;
	size_t device_count;
	uint64_t search_ns;
	const struct netns *netns; /* of the current request; NULL: ours */
	uint32_t sequence;
	_Alignas(struct nlmsghdr) char buffer[REPLY_BUFFER_SIZE];
};

struct nldev_pages {
	struct mnl_socket *socket;
	_Alignas(struct nlmsghdr) char buffer[REPLY_BUFFER_SIZE];
};

/* In a namespace, or in ours if that is NULL. Returns NULL and sets errno if it fails. */
static struct mnl_socket *open_socket(const struct netns *netns)
{
	int fd;

	if (!netns)
		return mnl_socket_open2(NETLINK_RDMA, SOCK_CLOEXEC);
	fd = netns_open_netlink(netns, NETLINK_RDMA);
	errno = -fd;
	return fd < 0 ? NULL : must_have(mnl_socket_fdopen(fd));
}

int nldev_open(struct nldev **nldev, const char *host_root)
{
	struct mnl_socket *socket;

	/* Opening the socket would load the modules on a host that does not use RDMA. */
	if (access("/sys/class/infiniband", F_OK))
		return -ENODEV;
	socket = open_socket(NULL);
	if (!socket)
		return -errno;
	*nldev = must_alloc(sizeof(**nldev));
	(*nldev)->socket = socket;
	(*nldev)->host_root = host_root;
	return 0;
}

const char *nldev_host_root(const struct nldev *nldev)
{
	return nldev->host_root;
}

void nldev_close(struct nldev *nldev)
{
	if (!nldev)
		return;
	mnl_socket_close(nldev->socket);
	free(nldev->foreign);
	free(nldev);
}

/* Returns its port. */
static uint16_t parse_address(char *to, const struct nlattr *attribute)
{
	uint16_t port = 0;

	to[0] = '\0';
	if (attribute && mnl_attr_get_payload_len(attribute) >= sizeof(struct sockaddr_in6))
		name_socket(to, &port, mnl_attr_get_payload(attribute));
	return port;
}

/* NULL if the device is in our own namespace. */
static const struct netns *netns_of(const struct nldev *nldev, int64_t device)
{
	for (size_t i = 0; i < nldev->foreign_count; i++)
		if (nldev->foreign[i].device == device)
			return &nldev->foreign[i].netns;
	return NULL;
}

static struct nlmsghdr *request(struct nldev *nldev, int command, int flags, int64_t device)
{
	struct nlmsghdr *message = mnl_nlmsg_put_header(nldev->buffer);

	message->nlmsg_type = RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command);
	message->nlmsg_flags = NLM_F_REQUEST | flags;
	message->nlmsg_seq = ++nldev->sequence;
	if (device != UNKNOWN)
		mnl_attr_put_u32(message, RDMA_NLDEV_ATTR_DEV_INDEX, device);
	nldev->netns = netns_of(nldev, device);
	return message;
}

static int exchange(struct nldev *nldev, struct nlmsghdr *message, struct reply_list *list)
{
	struct mnl_socket *socket;
	int err;

	if (!nldev->netns)
		return reply_collect(nldev->socket, message, list);
	socket = open_socket(nldev->netns);
	if (!socket)
		return -errno;
	err = reply_collect(socket, message, list);
	mnl_socket_close(socket);
	return err;
}

static void parse_raw(void *item, const struct attributes *attributes)
{
	*(struct attributes *)item = *attributes;
}

/* The attributes point into the socket's buffer, and last until the next request. */
static int get_one(struct nldev *nldev, struct nlmsghdr *message, struct attributes *reply)
{
	struct reply_list list = LIST_OF(parse_raw, *reply, 0);
	int err = exchange(nldev, message, &list) ?: list.items ? 0 : -ENODATA;

	*reply = err ? (struct attributes){} : *(struct attributes *)list.items;
	free(list.items);
	return err;
}

static void parse_device(void *item, const struct attributes *attributes)
{
	const char *protocol = reply_text(attributes, RDMA_NLDEV_ATTR_DEV_PROTOCOL);
	struct nldev_device *device = item;

	device->index = reply_number(attributes, RDMA_NLDEV_ATTR_DEV_INDEX);
	device->netns = 0;
	device->ports = reply_number(attributes, RDMA_NLDEV_ATTR_PORT_INDEX);
	device->flags = MAX(reply_number(attributes, RDMA_NLDEV_ATTR_CAP_FLAGS), 0);
	string_copy(device->name, reply_text(attributes, RDMA_NLDEV_ATTR_DEV_NAME));
	device->iwarp = !strcmp(protocol, "iw");
	device->addressed_by_ip = device->iwarp || !strcmp(protocol, "roce");
}

static void parse_resource(void *item, const struct attributes *attributes)
{
	struct nldev_resource *resource = item;

	resource->port = reply_number(attributes, RDMA_NLDEV_ATTR_PORT_INDEX);
	resource->qpn = reply_number(attributes, RDMA_NLDEV_ATTR_RES_LQPN);
	resource->type = reply_number(attributes, RDMA_NLDEV_ATTR_RES_TYPE);
	if (!strcmp(reply_text(attributes, ATTR_RES_SUBTYPE), "DCI"))
		resource->type = QP_TYPE_DCI;
	resource->users = reply_number(attributes, RDMA_NLDEV_ATTR_RES_USECNT);
	resource->state = reply_number(attributes, RDMA_NLDEV_ATTR_RES_STATE);
	resource->peer_qpn = reply_number(attributes, RDMA_NLDEV_ATTR_RES_RQPN);
	resource->sq_psn = reply_number(attributes, RDMA_NLDEV_ATTR_RES_SQ_PSN);
	resource->rq_psn = reply_number(attributes, RDMA_NLDEV_ATTR_RES_RQ_PSN);
	resource->pd = reply_number(attributes, RDMA_NLDEV_ATTR_RES_PDN);
	resource->length = reply_number(attributes, RDMA_NLDEV_ATTR_RES_MRLEN);
	resource->thread = reply_number(attributes, RDMA_NLDEV_ATTR_RES_PID);
	string_copy(resource->kernel_name, reply_text(attributes, RDMA_NLDEV_ATTR_RES_KERN_NAME));
	resource->port_space = reply_number(attributes, RDMA_NLDEV_ATTR_RES_PS);
	resource->local_port = parse_address(resource->local_address,
					     attributes->of[RDMA_NLDEV_ATTR_RES_SRC_ADDR]);
	parse_address(resource->peer_address, attributes->of[RDMA_NLDEV_ATTR_RES_DST_ADDR]);
}

static void parse_counter(void *item, const struct attributes *attributes)
{
	struct nldev_counter *counter = item;

	string_copy(counter->name,
		    reply_text(attributes, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_NAME));
	counter->value = reply_number(attributes, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_VALUE);
}

bool nldev_is_exclusive(struct nldev *nldev)
{
	struct attributes reply;

	get_one(nldev, request(nldev, RDMA_NLDEV_CMD_SYS_GET, 0, UNKNOWN), &reply);
	return reply_number(&reply, RDMA_NLDEV_SYS_ATTR_NETNS_MODE) == 0;
}

void nldev_expect_device(struct nldev *nldev)
{
	nldev->search_ns = 0;
}

static int list_devices(struct nldev *nldev, const struct netns *netns, struct reply_list *devices)
{
	struct nlmsghdr *message = request(nldev, RDMA_NLDEV_CMD_GET, NLM_F_DUMP, UNKNOWN);

	nldev->netns = netns;
	return exchange(nldev, message, devices);
}

/* Adds the devices of these namespaces, notes where each is, and frees the list. */
static void list_foreign(struct nldev *nldev, struct netns_list list, struct reply_list *devices)
{
	nldev->foreign_count = 0;
	for (const struct netns *netns = list.items; netns < list.items + list.count; netns++) {
		size_t first = devices->count;

		list_devices(nldev, netns, devices);
		for (size_t i = first; i < devices->count; i++) {
			struct nldev_device *device = (struct nldev_device *)devices->items + i;

			device->netns = netns->inode;
			nldev->foreign = must_resize(nldev->foreign, nldev->foreign_count + 1,
						     sizeof(*nldev->foreign));
			nldev->foreign[nldev->foreign_count++] =
				(struct foreign_device){ device->index, *netns };
		}
	}
	free(list.items);
}

static void list_elsewhere(struct nldev *nldev, struct reply_list *devices)
{
	struct netns_list known = {};
	size_t ours = devices->count;

	if (clock_ns() < nldev->search_ns) {
		for (size_t i = 0; i < nldev->foreign_count; i++)
			netns_list_add(&known, &nldev->foreign[i].netns);
		list_foreign(nldev, known, devices);
		if (devices->count == nldev->device_count)
			return;
	}
	devices->count = ours;
	list_foreign(nldev, netns_list_all(nldev->host_root), devices);
	nldev->search_ns = clock_ns() + SEARCH_PERIOD_NS;
}

int nldev_devices(struct nldev *nldev, struct nldev_device **devices, size_t *count)
{
	struct reply_list list = LIST_OF(parse_device, **devices, 0);
	int err = list_devices(nldev, NULL, &list);

	if (nldev_is_exclusive(nldev))
		list_elsewhere(nldev, &list);
	else
		nldev->foreign_count = 0;
	nldev->device_count = list.count;
	*devices = (struct nldev_device *)list.items;
	*count = list.count;
	return err;
}

struct nldev_resources nldev_dump(struct nldev *nldev, uint32_t device, enum nldev_kind kind)
{
	static const struct {
		int command, table;
	} kinds[] = {
		[NLDEV_CM_IDS] = { RDMA_NLDEV_CMD_RES_CM_ID_GET, RDMA_NLDEV_ATTR_RES_CM_ID },
		[NLDEV_MRS] = { RDMA_NLDEV_CMD_RES_MR_GET, RDMA_NLDEV_ATTR_RES_MR },
		[NLDEV_PDS] = { RDMA_NLDEV_CMD_RES_PD_GET, RDMA_NLDEV_ATTR_RES_PD },
	};
	struct reply_list list = LIST_OF(parse_resource, struct nldev_resource, kinds[kind].table);
	int err = exchange(nldev, request(nldev, kinds[kind].command, NLM_F_DUMP, device), &list);

	return (struct nldev_resources){ (void *)list.items, list.count, err };
}

int nldev_counters(struct nldev *nldev, uint32_t device, uint32_t port,
		   struct nldev_counters *counters)
{
	struct nlmsghdr *message = request(nldev, RDMA_NLDEV_CMD_STAT_GET, 0, device);
	struct reply_list list =
		LIST_OF(parse_counter, struct nldev_counter, RDMA_NLDEV_ATTR_STAT_HWCOUNTERS);
	int err;

	mnl_attr_put_u32(message, RDMA_NLDEV_ATTR_PORT_INDEX, port);
	err = exchange(nldev, message, &list);
	*counters = (struct nldev_counters){ (void *)list.items, list.count };
	return err;
}

bool nldev_has_device(struct nldev *nldev, uint32_t device)
{
	struct reply_list list = LIST_OF(parse_device, struct nldev_device, 0);
	bool found = false;

	list_devices(nldev, netns_of(nldev, device), &list);
	for (size_t i = 0; i < list.count; i++)
		found |= ((struct nldev_device *)list.items)[i].index == device;
	free(list.items);
	return found;
}

/* Without this, QPs of a driver's own type are left out, such as DCIs and EFA's SRD QPs. */
static struct nlmsghdr *with_driver_qps(struct nlmsghdr *message)
{
	mnl_attr_put_u8(message, ATTR_DRIVER_DETAILS, true);
	return message;
}

static void parse_qp_count(void *item, const struct attributes *attributes)
{
	bool of_qps = !strcmp(reply_text(attributes, RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_NAME), "qp");

	*(int64_t *)item =
		of_qps ? reply_number(attributes, RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_CURR) : UNKNOWN;
}

int64_t nldev_qp_count(struct nldev *nldev, uint32_t device)
{
	struct reply_list counts = LIST_OF(parse_qp_count, int64_t, RDMA_NLDEV_ATTR_RES_SUMMARY);
	int64_t count = UNKNOWN;

	exchange(nldev, with_driver_qps(request(nldev, RDMA_NLDEV_CMD_RES_GET, 0, device)),
		 &counts);
	for (size_t i = 0; i < counts.count; i++)
		count = MAX(count, ((int64_t *)counts.items)[i]);
	free(counts.items);
	return count;
}

/* It has a socket of its own, as other requests are made between its pages. */
int nldev_pages_open(struct nldev *nldev, uint32_t device, uint32_t port,
		     struct nldev_pages **pages)
{
	struct nlmsghdr *message =
		with_driver_qps(request(nldev, RDMA_NLDEV_CMD_RES_QP_GET, NLM_F_DUMP, device));
	struct mnl_socket *socket = open_socket(nldev->netns);

	if (!socket)
		return -errno;
	if (port)
		mnl_attr_put_u32(message, RDMA_NLDEV_ATTR_PORT_INDEX, port);
	*pages = must_alloc(sizeof(**pages));
	(*pages)->socket = socket;
	return mnl_socket_sendto(socket, message, message->nlmsg_len) < 0 ? -errno : 0;
}

/* The kernel makes pages as large as the reader's buffer, and at least about one of its own. */
int nldev_pages_read(struct nldev_pages *pages, struct nldev_page *page)
{
	struct reply_list list = LIST_OF(parse_resource, *page->qps, RDMA_NLDEV_ATTR_RES_QP);
	size_t size = MNL_SOCKET_BUFFER_SIZE;
	ssize_t length = reply_collect_part(pages->socket, pages->buffer, size, 0, &list);

	*page = (struct nldev_page){ (void *)list.items, list.count,
				     length < (ssize_t)(size * 3 / 4) };
	return length < 0 ? (int)length : 0;
}

void nldev_pages_close(struct nldev_pages *pages)
{
	if (pages)
		mnl_socket_close(pages->socket);
	free(pages);
}

size_t nldev_page_qps(void)
{
	return MNL_SOCKET_BUFFER_SIZE / CONNECTED_QP_BYTES;
}

int nldev_qp(struct nldev *nldev, uint32_t device, uint32_t port, uint32_t qpn,
	     struct nldev_resource *qp)
{
	struct nlmsghdr *message = request(nldev, RDMA_NLDEV_CMD_RES_QP_GET, 0, device);
	struct attributes reply;
	int err;

	mnl_attr_put_u32(message, RDMA_NLDEV_ATTR_PORT_INDEX, port);
	mnl_attr_put_u32(message, RDMA_NLDEV_ATTR_RES_LQPN, qpn);
	err = get_one(nldev, message, &reply);
	if (!err)
		parse_resource(qp, &reply);
	return err;
}

int64_t nldev_creator(struct nldev *nldev, uint32_t device, const struct nldev_resource *listed)
{
	struct nlmsghdr *message;
	struct attributes reply;
	int64_t context;

	if (listed->thread != UNKNOWN || listed->kernel_name[0] || listed->pd == UNKNOWN)
		return listed->thread;
	message = request(nldev, RDMA_NLDEV_CMD_RES_PD_GET, 0, device);
	mnl_attr_put_u32(message, RDMA_NLDEV_ATTR_RES_PDN, listed->pd);
	get_one(nldev, message, &reply);
	context = reply_number(&reply, RDMA_NLDEV_ATTR_RES_CTXN);
	if (!reply.of[RDMA_NLDEV_ATTR_RES_PID] && context != UNKNOWN) {
		message = request(nldev, RDMA_NLDEV_CMD_RES_CTX_GET, 0, device);
		mnl_attr_put_u32(message, RDMA_NLDEV_ATTR_RES_CTXN, context);
		get_one(nldev, message, &reply);
	}
	return reply_number(&reply, RDMA_NLDEV_ATTR_RES_PID);
}

struct nldev_port nldev_port(struct nldev *nldev, uint32_t device, uint32_t port)
{
	struct nlmsghdr *message = request(nldev, RDMA_NLDEV_CMD_PORT_GET, 0, device);
	struct attributes reply;
	struct nldev_port found;

	mnl_attr_put_u32(message, RDMA_NLDEV_ATTR_PORT_INDEX, port);
	get_one(nldev, message, &reply);
	found.lid = reply_number(&reply, RDMA_NLDEV_ATTR_LID);
	found.state = reply_number(&reply, RDMA_NLDEV_ATTR_PORT_STATE);
	found.physical_state = reply_number(&reply, RDMA_NLDEV_ATTR_PORT_PHYS_STATE);
	string_copy(found.netdev, reply_text(&reply, RDMA_NLDEV_ATTR_NDEV_NAME));
	return found;
}

int nldev_chardev(struct nldev *nldev, uint32_t device, char *name, size_t size, uint32_t *node,
		  uint32_t *driver)
{
	struct nlmsghdr *message = request(nldev, RDMA_NLDEV_CMD_GET_CHARDEV, 0, device);
	struct attributes reply;
	dev_t numbers;
	int err;

	/* Asking would load ib_uverbs. */
	if (access("/sys/class/infiniband_verbs", F_OK))
		return -ENODEV;
	mnl_attr_put_strz(message, RDMA_NLDEV_ATTR_CHARDEV_TYPE, "uverbs");
	err = get_one(nldev, message, &reply);
	if (err)
		return err;
	string_copy_sized(name, size, reply_text(&reply, RDMA_NLDEV_ATTR_CHARDEV_NAME));
	numbers = reply_number(&reply, RDMA_NLDEV_ATTR_CHARDEV);
	*node = major(numbers) << MINOR_BITS | minor(numbers);
	*driver = reply_number(&reply, RDMA_NLDEV_ATTR_UVERBS_DRIVER_ID);
	return 0;
}
