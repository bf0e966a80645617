// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The table of QPs, and their failures. Not modelled: the states SQD and SQE. */
#include "eq.h"
#include "qp.h"

#define SMI_QPN 0
#define GSI_QPN 1

/* A card's vendor syndromes are not documented. These are values that are often reported. */
enum {
	VENDOR_FLUSHED = 0xf9,
	VENDOR_RETRIES_EXCEEDED = 0x81,
	VENDOR_OTHER = 0x88
};

static struct table qps = { .first = 0x100, .limit = OBJECTS };
static struct qp *gsi;

enum wqe_format qp_wqe_format(enum qp_type type)
{
	if (qp_is_datagram(type) || type == QP_DCI)
		return WQE_ADDRESSED;
	if (type == QP_XRC)
		return WQE_XRC;
	return type == QP_ETHERNET ? WQE_ETHERNET : WQE_CONNECTED;
}

struct qp *qp_find(u32 qpn)
{
	return qpn == GSI_QPN ? gsi : table_find(&qps, qpn);
}

u32 qp_wire_number(const struct qp *qp)
{
	if (qp->type == QP_SMI)
		return SMI_QPN;
	return qp->type == QP_GSI ? GSI_QPN : qp->number;
}

void qp_fail(struct qp *qp)
{
	if (qp->state == QP_ERROR || qp->type == QP_DCT)
		return;
	qp->state = QP_ERROR;
	if (QPC(qp, rq_type) == RQ_SHARED)
		eq_raise(EVENT_LAST_WQE, qp->number);
}

void qp_complete_in_error(struct qp *qp, u32 cqn, struct completion completion,
			  enum outcome syndrome)
{
	bool sender = completion.type == CQE_REQUEST_ERROR;

	completion.qpn = qp->number;
	completion.syndrome = syndrome;
	if (sender)
		QP_COUNT(qp, req_cqe_error);
	else
		QP_COUNT(qp, resp_cqe_error);
	if (syndrome == FLUSHED) {
		completion.vendor_syndrome = VENDOR_FLUSHED;
		qp->tally->flushes++;
		if (sender)
			QP_COUNT(qp, req_cqe_flush_error);
		else
			QP_COUNT(qp, resp_cqe_flush_error);
	} else {
		completion.vendor_syndrome =
			syndrome == RETRIES_EXCEEDED ? VENDOR_RETRIES_EXCEEDED : VENDOR_OTHER;
		qp->tally->errors++;
		note("QP %u fails at WQE %u with syndrome %#x", qp->number, completion.wqe_index,
		     syndrome);
	}
	cq_push(cqn, &completion);
	qp_fail(qp);
}

void qp_reuse_numbers(bool reuse)
{
	qps.lowest_first = reuse;
}

void qp_clear_faults(void)
{
	for (u32 number = qps.first; number < qps.limit; number++) {
		struct qp *qp = table_find(&qps, number);

		if (qp)
			qp->faults = (struct qp_faults){};
	}
}

/* NULL for an Ethernet send queue, which the tally leaves out. */
static const char *type_name(enum qp_type type, bool has_sq)
{
	switch (type) {
	case QP_RC:
		return "RC";
	case QP_UC:
		return "UC";
	case QP_UD:
		return "UD";
	case QP_XRC:
		return has_sq ? "XRC_INI" : "XRC_TGT";
	case QP_DCI:
		return "DCI";
	case QP_DCT:
		return "DCT";
	case QP_SMI:
		return "SMI";
	case QP_GSI:
		return "GSI";
	case QP_UMR:
		return "UMR";
	default:
		return NULL;
	}
}

struct qp *qp_new(enum qp_type type, u32 uid, bool has_sq)
{
	struct qp *qp = zalloc(sizeof(*qp));

	qp->type = type;
	qp->number = table_add(&qps, qp);
	if (!qp->number) {
		free(qp);
		return NULL;
	}
	if (type == QP_GSI)
		gsi = qp;
	qp->tally = tally_open(qp_wire_number(qp));
	qp->tally->type = type_name(type, has_sq);
	qp->tally->number = qp->number;
	qp->tally->uid = uid;
	qp->tally->devx = false;
	return qp;
}

void qp_free(struct qp *qp)
{
	table_remove(&qps, qp->number);
	if (gsi == qp)
		gsi = NULL;
	qp->tally->destroyed = true;
	buffer_free(&qp->buffer);
	free(qp);
}
