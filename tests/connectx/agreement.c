// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The rules are the InfiniBand specification's for RC, and Soft-RoCE's for addresses. A PSN that
 * lies behind the expected one is never answered, although a card would take it for a duplicate.
 */
#include "agreement.h"
#include "port.h"

static const u8 *own_address(const struct qp *qp)
{
	return port_roce_address(QPC(qp, primary_address_path.src_addr_index));
}

static const u8 *peer_gid(const struct qp *qp)
{
	return AT(qpc, qp->context, primary_address_path.rgid_rip);
}

void agreement_describe(struct envelope *envelope, const struct qp *qp)
{
	envelope->psn = qp->sq.psn;
	envelope->mtu = qp_mtu(qp);
	memcpy(envelope->source_address, own_address(qp), sizeof(envelope->source_address));
	memcpy(envelope->destination_gid, peer_gid(qp), GID_BYTES);
}

static bool is_gid_of(const u8 *gid, const u8 *address)
{
	return !memcmp(gid, AT(roce_addr_layout, address, source_l3_address), GID_BYTES);
}

static bool has_same_path(const struct qp *qp, const struct envelope *envelope)
{
	const u8 *own = own_address(qp), *source = envelope->source_address;

	return GET(roce_addr_layout, own, roce_version) ==
		       GET(roce_addr_layout, source, roce_version) &&
	       is_gid_of(envelope->destination_gid, own) && is_gid_of(peer_gid(qp), source);
}

bool agreement_is_answered(const struct qp *qp, const struct envelope *envelope)
{
	if (!port_is_infiniband() && !has_same_path(qp, envelope))
		return false;
	return !qp_is_reliable(envelope->type) || (envelope->psn == QPC(qp, next_rcv_psn) &&
						   envelope->source_qpn == QPC(qp, remote_qpn));
}

enum outcome agreement_check(const struct qp *qp, const struct message *message)
{
	const struct envelope *envelope = &message->envelope;

	if (envelope->reads_outstanding > BIT(QPC(qp, log_rra_max)))
		return REMOTE_INVALID;
	if (envelope->mtu == qp_mtu(qp) || message->wqe->length <= MIN(envelope->mtu, qp_mtu(qp)))
		return DONE;
	/* It is the requester that finds the responses to a read too long or too short. */
	return message->wqe->kind == READ ? LOCAL_LENGTH : REMOTE_INVALID;
}
