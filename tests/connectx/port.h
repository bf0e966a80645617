/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The one port, which is looped back to itself. */
#ifndef CONNECTX_PORT_H
#define CONNECTX_PORT_H

#include "command.h"

#define ROCE_ADDRESSES 256

/* `unit` tells the cards of one guest apart in their GUIDs, MAC addresses and LIDs. */
void port_init(bool infiniband, u32 unit);
bool port_is_infiniband(void);
bool port_is_up(void);
void port_set_link(bool up);
/* 0 on RoCE. */
/* As a subnet manager would, but with no event. Zero gives the first LID back. */
void port_set_lid(u16 lid);
u16 port_lid(void);
/* A roce_addr_layout. */
const u8 *port_roce_address(u32 index);
/* Counts packets as sent and as received. */
void port_count(u64 packets, u64 payload_bytes);
/* A JSON object. */
void port_print(FILE *file);

enum status port_access_register(struct command *command);
/* The commands on the vport and its addresses. */
enum status port_command(struct command *command);

#endif
