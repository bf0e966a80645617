/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Shared receive queues: RMPs, and XRC's SRQs. */
#ifndef CONNECTX_SRQ_H
#define CONNECTX_SRQ_H

#include "command.h"

/* A receive WQE's scatter list. */
struct receive {
	const u8 *segments, *end;
	u16 index;
};

/* Where a receive is checked and completed. An XRC SRQ lends its own to the target QP. */
struct receive_domain {
	u32 pd, cqn, user_index;
};

bool srq_is_devx(u32 srqn);
bool srq_has_receive(u32 srqn);
/* There must be one. */
struct receive srq_take(u32 srqn);
/* NULL if there is no such SRQ. */
const struct receive_domain *srq_domain(u32 srqn);

enum status srq_create_rmp(struct command *command);
enum status srq_create_xrc(struct command *command);
enum status srq_modify_rmp(struct command *command);
enum status srq_destroy(struct command *command);

#endif
