// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/registry/qp.h"

#include "model/names.h"
#include "util/util.h"

struct qp_identity qp_identify(const struct qp *qp)
{
	struct qp_identity identity = qp->identity;

	string_copy(identity.device, qp->device ? qp->device->info.name : "");
	/* Without BTF, a peer that was asked for in vain is remembered too. */
	if (qp->state == QP_STATE_INIT && !qp->evidence.stale)
		identity.peer = (struct endpoint)ENDPOINT_UNKNOWN;
	identity.type = name_of_qp_type(qp->type);
	identity.state = name_of_qp_state(qp->state);
	return identity;
}
