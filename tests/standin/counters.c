// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The port's counters, which sysfs asks for as it does on a card: with a management datagram. */
#include <linux/module.h>
#include <rdma/ib_mad.h>
#include <rdma/ib_pma.h>

#include "standin.h"

/* LRH, BTH and ICRC. */
#define HEADER_BYTES 24
#define WORD 4
#define PMA_DATA_OFFSET 40

static atomic64_t total_bytes, total_packets;

static bool restricted;
module_param(restricted, bool, 0600);
MODULE_PARM_DESC(restricted, "refuse to give the counters of errors");

static unsigned int refusals;
module_param(refusals, uint, 0400);
MODULE_PARM_DESC(refusals, "how often it has done so");

void standin_count(u64 bytes, u64 packets)
{
	atomic64_add((s64)(bytes + packets * HEADER_BYTES), &total_bytes);
	atomic64_add((s64)packets, &total_packets);
}

static int carry_unseen(const char *text, const struct kernel_param *unused)
{
	u64 bytes;
	int err = kstrtou64(text, 0, &bytes);

	if (!err)
		standin_count(bytes, 0);
	return err;
}

module_param_call(carry, carry_unseen, NULL, NULL, 0200);
MODULE_PARM_DESC(carry, "count this many bytes, as if a DEVX queue had moved them");

static int process_mad(struct ib_device *dev, int flags, port_t port, const struct ib_wc *wc,
		       const struct ib_grh *grh, const struct ib_mad *in, struct ib_mad *out,
		       size_t *size, u16 *pkey_index)
{
	void *data = out->data + PMA_DATA_OFFSET;
	struct ib_pma_portcounters_ext *wide = data;

	if (in->mad_hdr.attr_id == IB_PMA_CLASS_PORT_INFO) {
		((struct ib_class_port_info *)data)->capability_mask = IB_PMA_CLASS_CAP_EXT_WIDTH;
	} else if (in->mad_hdr.attr_id == IB_PMA_PORT_COUNTERS_EXT) {
		wide->port_xmit_data = cpu_to_be64(atomic64_read(&total_bytes) / WORD);
		wide->port_rcv_data = wide->port_xmit_data;
		wide->port_xmit_packets = cpu_to_be64(atomic64_read(&total_packets));
		wide->port_rcv_packets = wide->port_xmit_packets;
	} else if (restricted) {
		refusals++;
		return IB_MAD_RESULT_FAILURE;
	}
	return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
}

const struct ib_device_ops standin_counter_ops = { .process_mad = process_mad };
