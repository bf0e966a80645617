// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The route for modules that have no BTF. Kprobes report what changes, and netlink says the rest.
 * While we query a QP, a kprobe shows us the kernel's object for it.
 */
#include <errno.h>

#include "abi/targets.h"
#include "collect/discovery/peeked_path.h"
#include "collect/discovery/route.h"
#include "host/bpf/object.h"
#include "nobtf.skel.h"

int route_start_nobtf(struct route *route)
{
	struct nobtf_bpf *object = nobtf_bpf__open_opts(object_options());
	int err = object ? object_load(object->skeleton, route->registry->maps) : -errno;

	if (!err)
		err = ATTACH(thread_exit) ?: ATTACH(destroy_done) ?: ATTACH(destroy);
	err = err ?: ATTACH(modify_user) ?: ATTACH(query);
	if (err) {
		nobtf_bpf__destroy(object);
		return err;
	}
	*route = (struct route){ route->registry,
				 route->queue,
				 object,
				 object->skeleton,
				 .peek = &object->bss->peek,
				 .targets = &object->bss->targets,
				 .searched_files_fd = bpf_map__fd(object->maps.searched_files) };

	/* These only add detail, and a kernel may lack their functions or name them differently. */
	ATTACH(commit_object);
	if (!ATTACH(create_user))
		err = ATTACH(create_user_done);
	KPROBE(create_kernel_done, true, "ib_create_qp_kernel", "ib_create_named_qp",
	       "ib_create_qp");
	ATTACH(query_done);
	ATTACH(query_device);
	ATTACH(command);
	return err;
}

static bool agrees(int64_t answered, uint32_t peeked)
{
	return answered == UNKNOWN || answered == peeked;
}

uint32_t route_mtu_of_peek(const struct qp_peek *peek, const struct nldev_resource *answer)
{
	const struct peeked_attributes *peeked = &peek->attributes;

	if (peeked->state != answer->state || peeked->peer_qpn != answer->peer_qpn ||
	    !agrees(answer->sq_psn, peeked->sq_psn) || !agrees(answer->rq_psn, peeked->rq_psn))
		return 0;
	return verbs_mtu_bytes(peeked->mtu);
}

struct qp_peek route_query(const struct route *route, const struct device *device, uint32_t port,
			   uint32_t qpn, struct netlink_answer *answer)
{
	struct qp_peek peek = {};

	if (route->peek)
		*route->peek = peek;
	*answer = (struct netlink_answer){ .asked_ns = clock_ns() };
	answer->error =
		devices_query_qp(&route->registry->devices, device, port, qpn, &answer->resource);
	if (route->peek)
		peek = *route->peek;
	answer->address = peek.address;
	answer->mtu = answer->error ? 0 : route_mtu_of_peek(&peek, &answer->resource);
	/* On iWARP only the connection manager knows the addresses. */
	if (!answer->error && peek.address && !device->info.iwarp)
		answer->path = peeked_path(&peek, &answer->resource);
	return peek;
}
