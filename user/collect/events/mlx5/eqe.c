// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The asynchronous events of DEVX QPs and of DCTs, which the RDMA core does not pass on. */
#include <infiniband/verbs.h>
#include <rdma/ib_user_ioctl_verbs.h>

#include "collect/events/events.h"

/* mlx5_ib's structure for a device is smaller than this. */
#define MAX_DEVICE_BYTES 65536

/* Without BTF the key is an address inside that structure, which begins with the ib_device. */
static struct device *find_device(struct devices *devices, uint64_t key)
{
	struct device *device, *nearest = NULL;

	if (!(key & DEVICE_BY_ADDRESS))
		return devices_find_key(devices, key);
	LIST_FOREACH(device, &devices->list, link)
		if (device->listed && key - device->address < MAX_DEVICE_BYTES &&
		    (!nearest || device->address > nearest->address))
			nearest = device;
	return nearest ?: devices_find_only(devices, RDMA_DRIVER_MLX5);
}

/* The events of other QPs come through the core as well. */
static struct qp *find_qp(struct registry *registry, const struct raw_event *raw)
{
	const struct device *device = find_device(&registry->devices, raw->device);
	struct qp *qp;

	LIST_FOREACH(qp, &registry->qps, link)
		if (device && qp->device == device && !qp->ended &&
		    qp->identity.local.qpn == (int64_t)raw->async.address &&
		    (qp->identity.is_devx || qp->type == QP_TYPE_DCT))
			break;
	return qp;
}

void mlx5_describe_eqe(struct event_log *event_log, const struct raw_event *raw)
{
	static const struct async_kind key_violation = {
		"DCT_KEY_VIOLATION", "a peer sent to this DCT with the wrong DC key"
	};
	static const struct {
		uint32_t eqe;
		uint32_t type;
		const struct async_kind *own_kind;
	} types[] = {
		{ EQE_PATH_MIG, IBV_EVENT_PATH_MIG, NULL },
		{ EQE_COMM_EST, IBV_EVENT_COMM_EST, NULL },
		{ EQE_SQ_DRAINED, IBV_EVENT_SQ_DRAINED, NULL },
		{ EQE_CATASTROPHIC, IBV_EVENT_QP_FATAL, NULL },
		{ EQE_PATH_MIG_FAILED, IBV_EVENT_PATH_MIG_ERR, NULL },
		{ EQE_INVALID_REQUEST, IBV_EVENT_QP_REQ_ERR, NULL },
		{ EQE_ACCESS_ERROR, IBV_EVENT_QP_ACCESS_ERR, NULL },
		{ EQE_LAST_WQE, IBV_EVENT_QP_LAST_WQE_REACHED, NULL },
		{ EQE_DCT_KEY_VIOLATION, UINT32_MAX, &key_violation },
	};
	struct qp *qp = find_qp(event_log->registry, raw);

	for (size_t i = 0; qp && i < ARRAY_SIZE(types); i++)
		if (types[i].eqe == raw->async.type)
			describe_qp_event(event_log, qp, types[i].type, types[i].own_kind,
					  raw->time_ns);
}
