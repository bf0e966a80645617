/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Bringing the registry up to date with what the kernel says. No I/O with the kernel's programs. */
#ifndef COLLECT_REGISTRY_UPDATE_H
#define COLLECT_REGISTRY_UPDATE_H

#include "collect/registry/registry.h"

/*
 * A QP that an UPDATE_FOUND names is added only while `scanning`: at other times the event answers
 * a query, and may describe a QP whose destruction has been seen already. Returns the QP that
 * the event is about, if any.
 */
struct qp *update_from_event(struct registry *registry, const struct kernel_update *update,
			     bool scanning);
/* In bytes. Zero unless the attributes that were peeked at agree with the same query's answer. */
uint32_t update_mtu_of_peek(const struct qp_peek *peek, const struct nldev_resource *answer);
/* From a netlink query or dump that began at `asked_ns`. `mtu` is zero if it is not known. */
void update_from_query(struct qp *qp, const struct nldev_resource *answer, uint32_t mtu,
		       uint64_t asked_ns);
/* From the process's own objects, for want of kernel types. */
void update_from_claims(struct registry *registry, struct qp *qp, const struct verbs_qp *verbs);

#endif
