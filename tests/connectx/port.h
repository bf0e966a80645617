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

/* Frames that a test can have the Ethernet port receive. */
enum port_fault {
	FAULT_PAUSE, /* PFC, for priority 3 */
	FAULT_FCS,
	FAULT_DISCARD, /* for lack of a buffer, on priority 3 */
	PORT_FAULTS
};

/* `unit` tells the cards apart in their GUIDs, MAC addresses and LIDs. */
void port_init(bool infiniband, u32 unit);
bool port_is_infiniband(void);
bool port_is_up(void);
void port_set_link(bool up);
void port_add_faults(enum port_fault fault, u64 count);
/*
 * Makes an even unit and the next one the two ports of one card, which can offload their bond. The
 * driver learns of it when it next probes them.
 */
void port_set_paired(bool paired);
/* 1 or 2, or 0 if it is not paired. */
u32 port_number_in_pair(void);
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
