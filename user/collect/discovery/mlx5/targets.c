// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/discovery/mlx5/targets.h"

#include <rdma/ib_user_ioctl_cmds.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "abi/targets.h"
#include "util/util.h"

void targets_ask(const struct route *route, const struct device *device,
		 const struct nldev_resource *listed)
{
	if (!route->targets || listed->kernel_name[0] || !device_has(device, DRIVER_HAS_DC))
		return;
	*route->targets = (struct target_search){
		.qpn = listed->qpn,
		.type = verbs_is_dc(listed->type) ? QP_TYPE_DRIVER : listed->type,
	};
}

/* Only the process knows its number and its state. Returns false if it does not say. */
static bool report(const struct route *route, struct device *device, struct owner *owner,
		   const struct target *target, uint64_t asked_ns)
{
	struct update update = { .kind = UPDATE_LISTED,
				 .time_ns = asked_ns,
				 .key = qp_key_of_address(target->address) };
	struct verbs_qp verbs;

	if (registry_find_live(route->registry, update.key))
		return true;
	if (verbs_read(&verbs, owner, target->handle) || verbs.type != target->type ||
	    verbs.state > QP_STATE_ERR || strcmp(verbs.chardev, device->chardev) != 0)
		return false;
	/* A DCT gets its number as it enters RTR. */
	if (!verbs.qpn && (verbs.type != QP_TYPE_DRIVER || verbs.state >= QP_STATE_RTR))
		return false;
	update.answer = (struct netlink_answer){
		.resource = { .qpn = verbs.qpn ? (int64_t)(verbs.qpn & QPN_MASK) : UNKNOWN,
			      .port = device->info.ports == 1 ? 1 : UNKNOWN,
			      .type = verbs.type == QP_TYPE_DRIVER ? QP_TYPE_DCT : verbs.type,
			      .state = verbs.state,
			      .peer_qpn = UNKNOWN,
			      .sq_psn = UNKNOWN,
			      .rq_psn = UNKNOWN },
		.asked_ns = asked_ns,
		.address = target->address,
		.device = device,
		.owner = owner,
		.handle = target->handle,
		.has_hooks = true,
		.is_untracked = true,
	};
	update_queue_add(route->queue, &update);
	return true;
}

void targets_report(const struct route *route, struct device *device, struct owner *owner,
		    uint64_t asked_ns)
{
	struct target_search search;

	if (!route->targets || !route->targets->qpn)
		return;
	search = *route->targets;
	route->targets->qpn = 0;
	if (!owner || search.outcome == TARGETS_NOT_SOUGHT)
		return;
	owner->has_unlisted_targets |=
		search.outcome != TARGETS_COMPLETE || search.count > MAX_TARGETS;
	for (size_t i = 0; i < MIN(search.count, MAX_TARGETS); i++)
		owner->has_unlisted_targets |=
			!report(route, device, owner, &search.found[i], asked_ns);
	entries_put(route->searched_files_fd, &search.file, &(uint8_t){ 1 }, BPF_ANY);
}

int targets_are_missing(const struct registry *registry, const struct owner *owner,
			struct devx_file *const *files, size_t count)
{
	size_t held = 0, known = 0;
	const struct qp *qp;

	for (size_t i = 0; i < count; i++) {
		struct uverbs_handles handles;
		int err = uverbs_list(&files[i]->uverbs, UVERBS_OBJECT_QP, &handles);

		free(handles.items);
		if (err)
			return err;
		held += handles.count;
	}
	if (!held)
		return false;
	LIST_FOREACH(qp, &registry->qps, link)
		known += qp->owner == owner && !qp->ended && !qp->identity.is_devx &&
			 (!qp->device || device_has(qp->device, DRIVER_HAS_DC));
	return held > known;
}
