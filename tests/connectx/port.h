/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The one port, which is looped back to itself for every address but its peer's. */
#ifndef CONNECTX_PORT_H
#define CONNECTX_PORT_H

#include "command.h"

#define ROCE_ADDRESSES 256
/* The second host's units begin here. */
#define UNITS_PER_HOST 8

enum port_direction {
	PORT_SENT,
	PORT_RECEIVED,
	PORT_DIRECTIONS
};

/* `unit` tells the cards apart in their GUIDs, MAC addresses and LIDs. */
void port_init(bool infiniband, u32 unit);
bool port_is_infiniband(void);
bool port_is_up(void);
void port_set_link(bool up);
/* As a subnet manager would, but with no event. Zero gives the first LID back. */
void port_set_lid(u16 lid);
/* 0 on RoCE. */
u16 port_lid(void);
/* Whether the address is that of the same card of the other host. The link layer picks one. */
bool port_is_peer(u16 lid, const u8 *mac);
/* A roce_addr_layout. */
const u8 *port_roce_address(u32 index);
void port_count(enum port_direction direction, u64 packets, u64 payload_bytes);
/* A JSON object. */
void port_print(FILE *file);

enum status port_access_register(struct command *command);
/* The commands on the vport and its addresses. */
enum status port_command(struct command *command);

#endif
