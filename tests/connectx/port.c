// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The port: its link, addresses, registers and traffic counters. A register that is not modelled
 * reads as it was asked for, so error counters are 0, but for those that a test raises. There is no
 * subnet manager: an InfiniBand port is active with a LID of its own.
 */
#include <inttypes.h>

#include "eq.h"
#include "port.h"

#define FIRST_GUID 0x0002c90300c0ff00ULL
#define FIRST_MAC 0x0202c9c0ff00ULL
#define FIRST_LID 7
#define SM_LID 1
#define LINK_LOCAL_PREFIX (0xfe80ULL << 48)
#define FULL_MEMBER_PKEY 0xffff
#define INFINIBAND_MTU 4096
#define MAX_ETHERNET_MTU 10000
#define DEFAULT_ETHERNET_MTU 1522
/* LRH, BTH, ICRC and VCRC */
#define INFINIBAND_HEADER_BYTES 26
/* Ethernet, IPv4, UDP, BTH and ICRC */
#define ROCE_HEADER_BYTES 58

enum {
	PMTU = 0x5003,
	PTYS = 0x5004,
	PAOS = 0x5006,
	PFCC = 0x5007,
	PPCNT = 0x5008,
	PVLC = 0x500f,
	NODE_DESCRIPTION = 0x6001
};
enum {
	ETHERNET_100G_CR4 = 1 << 20,
	WIDTH_4X = 4,
	SPEED_EDR = 32,
	EIGHT_VLS = 4,
	LOSSLESS_PRIORITY = 3,
	PAUSE_MICROSECONDS = 50
};
enum {
	GROUP_IEEE_802_3 = 0,
	GROUP_RFC_2863 = 1,
	GROUP_PRIORITY = 0x10,
	GROUP_PHYSICAL = 0x12
};
enum {
	PAOS_UP = 1,
	PAOS_DOWN = 2
};
enum {
	PHYSICAL_POLLING = 2,
	PHYSICAL_LINK_UP = 5,
	LOGICAL_DOWN = 1,
	LOGICAL_ACTIVE = 4
};

static struct {
	bool infiniband, up, paired;
	u32 unit, mtu, link_downs;
	u64 faults[PORT_FAULTS];
	u16 given_lid;
	struct traffic {
		u64 packets, octets;
	} traffic[PORT_DIRECTIONS];
	u8 addresses[ROCE_ADDRESSES][SIZE(roce_addr_layout)];
} port;

static const struct traffic *const sent = &port.traffic[PORT_SENT];
static const struct traffic *const received = &port.traffic[PORT_RECEIVED];

void port_init(bool infiniband, u32 unit)
{
	port.infiniband = infiniband;
	port.up = true;
	port.unit = unit;
	port.mtu = DEFAULT_ETHERNET_MTU;
}

bool port_is_infiniband(void)
{
	return port.infiniband;
}

bool port_is_up(void)
{
	return port.up;
}

void port_set_link(bool up)
{
	if (up == port.up)
		return;
	port.up = up;
	port.link_downs += !up;
	eq_raise_port(up);
}

void port_add_faults(enum port_fault fault, u64 count)
{
	port.faults[fault] += count;
}

void port_set_paired(bool paired)
{
	port.paired = paired;
}

u32 port_number_in_pair(void)
{
	return port.paired ? port.unit % 2 + 1 : 0;
}

void port_set_lid(u16 lid)
{
	port.given_lid = lid;
}

u16 port_lid(void)
{
	return port.infiniband ? port.given_lid ?: FIRST_LID + port.unit : 0;
}

bool port_is_peer(u16 lid, const u8 *mac)
{
	u32 unit = port.unit ^ UNITS_PER_HOST;

	if (port.infiniband)
		return lid == FIRST_LID + unit;
	return ((u64)get16(mac) << 32 | get32(mac + sizeof(u16))) == FIRST_MAC + unit;
}

const u8 *port_roce_address(u32 index)
{
	return port.addresses[index % ROCE_ADDRESSES];
}

void port_count(enum port_direction direction, u64 packets, u64 payload_bytes)
{
	u64 header_bytes = port.infiniband ? INFINIBAND_HEADER_BYTES : ROCE_HEADER_BYTES;

	port.traffic[direction].packets += packets;
	port.traffic[direction].octets += payload_bytes + packets * header_bytes;
}

void port_print(FILE *file)
{
	fprintf(file, "{\"up\":%s,\"packets\":%" PRIu64 ",\"bytes\":%" PRIu64,
		port.up ? "true" : "false", sent->packets, sent->octets);
	fprintf(file, ",\"rx_packets\":%" PRIu64 ",\"rx_bytes\":%" PRIu64 "}", received->packets,
		received->octets);
}

static void read_frame_counters(u8 *set)
{
	put64(AT(eth_802_3_cntrs_grp_data_layout, set, a_frames_transmitted_ok_high),
	      sent->packets);
	put64(AT(eth_802_3_cntrs_grp_data_layout, set, a_frames_received_ok_high),
	      received->packets);
	put64(AT(eth_802_3_cntrs_grp_data_layout, set, a_octets_transmitted_ok_high), sent->octets);
	put64(AT(eth_802_3_cntrs_grp_data_layout, set, a_octets_received_ok_high),
	      received->octets);
	put64(AT(eth_802_3_cntrs_grp_data_layout, set, a_frame_check_sequence_errors_high),
	      port.faults[FAULT_FCS]);
	put64(AT(eth_802_3_cntrs_grp_data_layout, set, a_pause_mac_ctrl_frames_received_high),
	      port.faults[FAULT_PAUSE]);
}

static void read_priority_counters(u8 *set)
{
	put64(AT(eth_per_prio_grp_data_layout, set, rx_pause_high), port.faults[FAULT_PAUSE]);
	put64(AT(eth_per_prio_grp_data_layout, set, rx_pause_duration_high),
	      port.faults[FAULT_PAUSE] * PAUSE_MICROSECONDS);
	put64(AT(eth_per_prio_grp_data_layout, set, rx_discards_high), port.faults[FAULT_DISCARD]);
}

static void read_counter_group(const u8 *in, u8 *set)
{
	switch (GET(ppcnt_reg, in, grp)) {
	case GROUP_IEEE_802_3:
		read_frame_counters(set);
		break;
	case GROUP_RFC_2863:
		put64(AT(eth_2863_cntrs_grp_data_layout, set, if_in_discards_high),
		      port.faults[FAULT_DISCARD]);
		break;
	case GROUP_PRIORITY:
		if (GET(ppcnt_reg, in, prio_tc) == LOSSLESS_PRIORITY)
			read_priority_counters(set);
		break;
	case GROUP_PHYSICAL:
		SET(phys_layer_cntrs, set, link_down_events, port.link_downs);
		break;
	default:
		break;
	}
}

enum status port_access_register(struct command *command)
{
	static const char description[] = "ConnectX model";
	const u8 *in = AT(access_register_in, command->in, register_data);
	u8 *out = AT(access_register_out, command->out, register_data);

	memcpy(out, in, MIN(command_rest(command, in), command->out_size));
	switch (GET(access_register_in, command->in, register_id)) {
	case PMTU:
		if (command->modifier == MLX5_ACCESS_REGISTER_IN_OP_MOD_WRITE)
			port.mtu = GET(pmtu_reg, in, admin_mtu);
		SET(pmtu_reg, out, max_mtu, port.infiniband ? INFINIBAND_MTU : MAX_ETHERNET_MTU);
		SET(pmtu_reg, out, oper_mtu, port.infiniband ? INFINIBAND_MTU : port.mtu);
		break;
	case PTYS:
		SET(ptys_reg, out, eth_proto_capability, ETHERNET_100G_CR4);
		SET(ptys_reg, out, eth_proto_admin, ETHERNET_100G_CR4);
		SET(ptys_reg, out, eth_proto_oper, port.up ? ETHERNET_100G_CR4 : 0);
		SET(ptys_reg, out, ib_link_width_oper, WIDTH_4X);
		SET(ptys_reg, out, ib_proto_oper, SPEED_EDR);
		break;
	case PAOS:
		SET(paos_reg, out, admin_status, PAOS_UP);
		SET(paos_reg, out, oper_status, port.up ? PAOS_UP : PAOS_DOWN);
		break;
	case PVLC:
		/* Without it mlx5_ib cannot describe an InfiniBand port. */
		SET(pvlc_reg, out, vl_hw_cap, EIGHT_VLS);
		break;
	case PFCC:
		SET(pfcc_reg, out, pfctx, BIT(LOSSLESS_PRIORITY));
		SET(pfcc_reg, out, pfcrx, BIT(LOSSLESS_PRIORITY));
		break;
	case PPCNT:
		read_counter_group(in, AT(ppcnt_reg, out, counter_set));
		break;
	case NODE_DESCRIPTION:
		memcpy(out, description, sizeof(description));
		break;
	default:
		break;
	}
	return STATUS_OK;
}

static void describe_nic_vport(u8 *context)
{
	SET(nic_vport_context, context, mtu, port.mtu);
	SET(nic_vport_context, context, node_guid, FIRST_GUID + port.unit);
	SET(nic_vport_context, context, system_image_guid,
	    FIRST_GUID + port.unit - (port_number_in_pair() == 2));
	put64(AT(nic_vport_context, context, permanent_address), FIRST_MAC + port.unit);
}

static void describe_hca_vport(u8 *context)
{
	SET(hca_vport_context, context, port_physical_state,
	    port.up ? PHYSICAL_LINK_UP : PHYSICAL_POLLING);
	SET(hca_vport_context, context, vport_state, port.up ? LOGICAL_ACTIVE : LOGICAL_DOWN);
	SET(hca_vport_context, context, lid, port_lid());
	SET(hca_vport_context, context, sm_lid, SM_LID);
	SET(hca_vport_context, context, port_guid, FIRST_GUID + port.unit);
	SET(hca_vport_context, context, node_guid, FIRST_GUID + port.unit);
	SET(hca_vport_context, context, system_image_guid, FIRST_GUID + port.unit);
}

static void read_vport_counters(u8 *out)
{
	SET(query_vport_counter_out, out, transmitted_ib_unicast.packets, sent->packets);
	SET(query_vport_counter_out, out, transmitted_ib_unicast.octets, sent->octets);
	SET(query_vport_counter_out, out, received_ib_unicast.packets, received->packets);
	SET(query_vport_counter_out, out, received_ib_unicast.octets, received->octets);
}

enum status port_command(struct command *command)
{
	u8 *in = command->in, *out = command->out;
	u8 *address =
		port.addresses[GET(set_roce_address_in, in, roce_address_index) % ROCE_ADDRESSES];

	switch (command->opcode) {
	case OP(SET_ROCE_ADDRESS):
		memcpy(address, AT(set_roce_address_in, in, roce_address), SIZE(roce_addr_layout));
		break;
	case OP(QUERY_ROCE_ADDRESS):
		memcpy(AT(query_roce_address_out, out, roce_address), address,
		       SIZE(roce_addr_layout));
		break;
	case OP(QUERY_VPORT_STATE):
		SET(query_vport_state_out, out, state, port.up);
		break;
	case OP(QUERY_NIC_VPORT_CONTEXT):
		describe_nic_vport(AT(query_nic_vport_context_out, out, nic_vport_context));
		break;
	case OP(QUERY_HCA_VPORT_CONTEXT):
		describe_hca_vport(AT(query_hca_vport_context_out, out, hca_vport_context));
		break;
	case OP(QUERY_HCA_VPORT_GID):
		if (GET(query_hca_vport_gid_in, in, gid_index))
			break;
		put64(AT(query_hca_vport_gid_out, out, gid), LINK_LOCAL_PREFIX);
		put64(AT(query_hca_vport_gid_out, out, gid) + sizeof(u64), FIRST_GUID + port.unit);
		break;
	case OP(QUERY_HCA_VPORT_PKEY):
		if (!GET(query_hca_vport_pkey_in, in, pkey_index))
			put32(AT(query_hca_vport_pkey_out, out, pkey), FULL_MEMBER_PKEY);
		break;
	case OP(QUERY_VPORT_COUNTER):
		read_vport_counters(out);
		break;
	default:
		return STATUS_BAD_OPCODE;
	}
	return STATUS_OK;
}
