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

struct eqe_subject {
	const struct device *device;
	int64_t qpn;
};

/* The events of other QPs come through the core as well. */
static bool is_subject(const struct event_qp *qp, const void *key)
{
	const struct eqe_subject *subject = key;

	return qp->device == subject->device && qp->identity.local.qpn == subject->qpn &&
	       (qp->identity.is_devx || qp->type == QP_TYPE_DCT);
}

static bool find_qp(struct event_log *event_log, const struct raw_event *raw,
		    struct event_qp *found)
{
	struct eqe_subject subject = { find_device(&event_log->registry->devices, raw->device),
				       (int64_t)raw->async.address };
	const struct qp *qp;

	if (!subject.device)
		return false;
	LIST_FOREACH(qp, &event_log->registry->qps, link) {
		if (qp->ended || qp->device != subject.device ||
		    qp->identity.local.qpn != subject.qpn)
			continue;
		*found = event_qp_of(qp);
		return is_subject(found, &subject);
	}
	return destroyed_find(&event_log->destroyed, raw->time_ns, is_subject, &subject, found);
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
	struct event_qp qp;

	if (!find_qp(event_log, raw, &qp))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if (types[i].eqe == raw->async.type)
			describe_qp_event(event_log, &qp, types[i].type, types[i].own_kind,
					  raw->time_ns);
}
