// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The server's side of vfio-user. The guest's memory must be shared as a file, since DMA by
 * messages is not implemented. Nor is migration.
 */
#include <err.h>
#include <errno.h>
#include <linux/vfio.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "command_queue.h"
#include "dma.h"
#include "pci.h"
#include "vfio.h"

#define MAX_FDS 16
#define BAR_BYTES ((u64)BAR_PAGES * PAGE_BYTES)

enum request {
	REQUEST_VERSION = 1,
	REQUEST_DMA_MAP = 2,
	REQUEST_DMA_UNMAP = 3,
	REQUEST_DEVICE_INFO = 4,
	REQUEST_REGION_INFO = 5,
	REQUEST_IRQ_INFO = 7,
	REQUEST_SET_IRQS = 8,
	REQUEST_REGION_READ = 9,
	REQUEST_REGION_WRITE = 10,
	REQUEST_RESET = 13,
};

enum {
	FLAG_REPLY = 0x01,
	FLAG_NO_REPLY = 0x10,
	FLAG_ERROR = 0x20
};

struct message {
	struct {
		u16 id, request;
		u32 size, flags, error;
	} header;
	union {
		struct {
			u16 major, minor;
			char json[1024];
		} version;
		struct {
			u32 argsz, flags;
			u64 offset, address, size;
		} map;
		struct {
			u32 argsz, flags;
			u64 address, size;
		} unmap;
		struct {
			u32 argsz, flags, regions, irqs;
		} device;
		struct {
			u64 offset;
			u32 region, count;
			u8 data[PCI_CONFIG_BYTES];
		} io;
		struct {
			u32 argsz, flags, index, start, count;
		} irqs;
		struct vfio_irq_info irq;
		struct {
			struct vfio_region_info info;
			struct vfio_info_cap_header capability;
			u32 areas, reserved;
			struct vfio_region_sparse_mmap_area area;
		} region;
	};
};

/* A request, which is turned into its reply, and the descriptors that go with each. */
struct exchange {
	struct message message;
	int fds[MAX_FDS], reply_fd;
	size_t fd_count;
};

union rights {
	struct cmsghdr header;
	char space[CMSG_SPACE(MAX_FDS * sizeof(int))];
};

/* The functions that make a reply return the size of its body, or a negative errno. */
static long negotiate(struct message *message)
{
	long length = snprintf(message->version.json, sizeof(message->version.json),
			       "{\"capabilities\":{\"max_msg_fds\":%d}}", MAX_FDS);

	message->version.minor = 0;
	return (long)(sizeof(message->version) - sizeof(message->version.json)) + length + 1;
}

static long transfer(struct message *message, bool store)
{
	u64 offset = message->io.offset;
	u32 count = message->io.count;
	u8 *data = message->io.data;
	long size = (long)(sizeof(message->io) - sizeof(message->io.data)) + (store ? 0 : count);

	if (count > sizeof(message->io.data))
		return -EINVAL;
	if (message->io.region == VFIO_PCI_CONFIG_REGION_INDEX) {
		if (offset > PCI_CONFIG_BYTES - count)
			return -EINVAL;
		if (store)
			pci_config_write(offset, data, count);
		else
			pci_config_read(offset, data, count);
		return size;
	}
	for (u32 i = 0; i < count; i += sizeof(u32)) {
		if (store)
			segment_write(offset + i, get32(data + i));
		else
			put32(data + i, segment_read(offset + i));
	}
	return size;
}

static int uar_memory(void)
{
	static int fd = -1;

	if (fd < 0) {
		fd = memfd_create("uars", 0);
		if (fd < 0 || ftruncate(fd, BAR_BYTES))
			err(1, "making the UARs");
	}
	return fd;
}

static long describe_region(struct message *message, int *reply_fd)
{
	struct vfio_region_info *info = &message->region.info;
	u32 room = info->argsz;

	*info = (struct vfio_region_info){ .argsz = sizeof(*info), .index = info->index };
	if (info->index == VFIO_PCI_CONFIG_REGION_INDEX)
		info->size = PCI_CONFIG_BYTES;
	else if (info->index == VFIO_PCI_BAR0_REGION_INDEX)
		info->size = BAR_BYTES;
	if (info->size)
		info->flags = VFIO_REGION_INFO_FLAG_READ | VFIO_REGION_INFO_FLAG_WRITE;
	if (info->index != VFIO_PCI_BAR0_REGION_INDEX)
		return sizeof(*info);

	*reply_fd = uar_memory();
	info->flags |= VFIO_REGION_INFO_FLAG_MMAP;
	info->argsz = sizeof(message->region);
	/* QEMU refuses the flag for capabilities in a reply that has no room for them. */
	if (room < sizeof(message->region))
		return sizeof(*info);
	info->flags |= VFIO_REGION_INFO_FLAG_CAPS;
	info->cap_offset = sizeof(*info);
	message->region.capability =
		(struct vfio_info_cap_header){ .id = VFIO_REGION_INFO_CAP_SPARSE_MMAP,
					       .version = 1 };
	message->region.areas = 1;
	message->region.area.offset = (u64)FIRST_UAR * PAGE_BYTES;
	message->region.area.size = BAR_BYTES - message->region.area.offset;
	return sizeof(message->region);
}

static void set_vectors(const struct exchange *exchange)
{
	const struct message *message = &exchange->message;
	/* A count of 0 turns them all off. */
	u32 start = message->irqs.count ? message->irqs.start : 0;
	u32 count = message->irqs.count ?: PCI_VECTORS;

	if (message->irqs.index != VFIO_PCI_MSIX_IRQ_INDEX ||
	    !(message->irqs.flags & VFIO_IRQ_SET_ACTION_TRIGGER))
		return;
	for (u32 i = 0; i < count && start + i < PCI_VECTORS; i++)
		pci_set_vector(start + i, i < exchange->fd_count ? dup(exchange->fds[i]) : -1);
}

static long handle(struct exchange *exchange)
{
	struct message *message = &exchange->message;

	switch (message->header.request) {
	case REQUEST_VERSION:
		return negotiate(message);
	case REQUEST_DMA_MAP:
		if (exchange->fd_count)
			dma_map(message->map.address, message->map.size, exchange->fds[0],
				message->map.offset);
		return 0;
	case REQUEST_DMA_UNMAP:
		dma_unmap(message->unmap.address, message->unmap.size);
		return sizeof(message->unmap);
	case REQUEST_DEVICE_INFO:
		message->device.argsz = sizeof(message->device);
		message->device.flags = VFIO_DEVICE_FLAGS_PCI | VFIO_DEVICE_FLAGS_RESET;
		message->device.regions = VFIO_PCI_NUM_REGIONS;
		message->device.irqs = VFIO_PCI_NUM_IRQS;
		return sizeof(message->device);
	case REQUEST_REGION_INFO:
		return describe_region(message, &exchange->reply_fd);
	case REQUEST_IRQ_INFO:
		message->irq.flags = VFIO_IRQ_INFO_EVENTFD;
		message->irq.count =
			message->irq.index == VFIO_PCI_MSIX_IRQ_INDEX ? PCI_VECTORS : 0;
		return sizeof(message->irq);
	case REQUEST_SET_IRQS:
		set_vectors(exchange);
		return 0;
	case REQUEST_REGION_READ:
	case REQUEST_REGION_WRITE:
		return transfer(message, message->header.request == REQUEST_REGION_WRITE);
	case REQUEST_RESET:
		return 0;
	default:
		note("vfio-user request %u is not known", message->header.request);
		return -ENOTSUP;
	}
}

static bool receive_request(int socket, struct exchange *exchange)
{
	struct message *message = &exchange->message;
	union rights rights;
	struct iovec part = { message, sizeof(message->header) };
	struct msghdr packet = { .msg_iov = &part,
				 .msg_iovlen = 1,
				 .msg_control = &rights,
				 .msg_controllen = sizeof(rights) };
	ssize_t body;

	if (recvmsg(socket, &packet, MSG_WAITALL) != sizeof(message->header))
		return false;
	if (message->header.size < sizeof(message->header) ||
	    message->header.size > sizeof(*message))
		errx(1, "a vfio-user request has %u bytes", message->header.size);
	exchange->reply_fd = -1;
	exchange->fd_count = 0;
	if (CMSG_FIRSTHDR(&packet)) {
		exchange->fd_count = (rights.header.cmsg_len - CMSG_LEN(0)) / sizeof(int);
		memcpy(exchange->fds, rights.space + CMSG_LEN(0), exchange->fd_count * sizeof(int));
	}
	body = (ssize_t)(message->header.size - sizeof(message->header));
	return !body ||
	       recv(socket, (u8 *)message + sizeof(message->header), body, MSG_WAITALL) == body;
}

static bool send_reply(int socket, struct exchange *exchange, long result)
{
	struct message *message = &exchange->message;
	union rights rights = { .header = { .cmsg_len = CMSG_LEN(sizeof(int)),
					    .cmsg_level = SOL_SOCKET,
					    .cmsg_type = SCM_RIGHTS } };
	struct iovec part = { message, sizeof(message->header) + MAX(result, 0) };
	struct msghdr packet = { .msg_iov = &part, .msg_iovlen = 1 };

	message->header.flags = FLAG_REPLY | (result < 0 ? FLAG_ERROR : 0);
	message->header.error = result < 0 ? -result : 0;
	message->header.size = part.iov_len;
	if (exchange->reply_fd >= 0) {
		memcpy(rights.space + CMSG_LEN(0), &exchange->reply_fd, sizeof(int));
		packet.msg_control = &rights;
		packet.msg_controllen = CMSG_SPACE(sizeof(int));
	}
	return sendmsg(socket, &packet, MSG_NOSIGNAL) > 0;
}

bool vfio_serve(int socket)
{
	static struct exchange exchange;
	long result;

	if (!receive_request(socket, &exchange))
		return false;
	result = handle(&exchange);
	for (size_t i = 0; i < exchange.fd_count; i++)
		close(exchange.fds[i]);
	return exchange.message.header.flags & FLAG_NO_REPLY ||
	       send_reply(socket, &exchange, result);
}
