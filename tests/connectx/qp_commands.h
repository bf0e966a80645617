/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The commands that create, modify, query and destroy QPs, DCTs and Ethernet send queues. */
#ifndef CONNECTX_QP_COMMANDS_H
#define CONNECTX_QP_COMMANDS_H

#include "command.h"

enum status qp_create(struct command *command);
enum status qp_create_dct(struct command *command);
enum status qp_create_sq(struct command *command);
/* Any command on one that exists. */
enum status qp_command(struct command *command);

#endif
