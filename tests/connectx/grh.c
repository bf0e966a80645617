// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The GRH or IP header of a RoCE datagram. An InfiniBand datagram never has a GRH here. */
#include <netinet/ip.h>
#include <netinet/ip6.h>

#include "grh.h"
#include "port.h"

#define GID_INDEX(av) (be32toh((av)->gid_index_flow_label) >> 20 & 0xff)
/* UDP, BTH, DETH and ICRC */
#define TRANSPORT_BYTES 32
#define NEXT_HEADER_BTH 0x1b
/* Of an IPv4 address within its GID. */
#define IPV4_OFFSET 12

enum {
	FLAG_IPV6 = 1,
	FLAG_IPV4 = 2,
	FLAG_HAS_GRH = 0x10
};

static u16 checksum(const struct iphdr *header)
{
	u32 sum = 0;

	for (size_t i = 0; i < sizeof(*header); i += sizeof(u16))
		sum += get16((const u8 *)header + i);
	sum = (sum & UINT16_MAX) + (sum >> 16);
	return ~(sum + (sum >> 16));
}

static void write_ipv4(u8 *grh, const u8 *source, const struct address_vector *av, u32 length)
{
	struct iphdr header = { .version = 4,
				.ihl = sizeof(header) / sizeof(u32),
				.tot_len = htobe16(sizeof(header) + TRANSPORT_BYTES + length),
				.ttl = av->hop_limit,
				.protocol = IPPROTO_UDP };

	memcpy(&header.saddr, source + IPV4_OFFSET, sizeof(header.saddr));
	memcpy(&header.daddr, av->gid + IPV4_OFFSET, sizeof(header.daddr));
	header.check = htobe16(checksum(&header));
	memcpy(grh + GRH_BYTES - sizeof(header), &header, sizeof(header));
}

static void write_ipv6(u8 *grh, const u8 *source, const struct address_vector *av, u32 length,
		       u8 next)
{
	struct ip6_hdr header = {};

	header.ip6_vfc = 6 << 4;
	header.ip6_plen = htobe16(TRANSPORT_BYTES + length);
	header.ip6_nxt = next;
	header.ip6_hlim = av->hop_limit;
	memcpy(&header.ip6_src, source, sizeof(header.ip6_src));
	memcpy(&header.ip6_dst, av->gid, sizeof(header.ip6_dst));
	memcpy(grh, &header, sizeof(header));
}

const u8 *grh_source(const struct address_vector *av)
{
	return port_roce_address(GID_INDEX(av));
}

u8 grh_write(u8 *grh, const u8 *entry, const struct address_vector *av, u32 length)
{
	const u8 *source = AT(roce_addr_layout, entry, source_l3_address);

	memset(grh, 0, GRH_BYTES);
	if (port_is_infiniband())
		return 0;
	if (!GET(roce_addr_layout, entry, roce_version)) {
		write_ipv6(grh, source, av, length, NEXT_HEADER_BTH);
		return FLAG_HAS_GRH;
	}
	if (GET(roce_addr_layout, entry, roce_l3_type)) {
		write_ipv6(grh, source, av, length, IPPROTO_UDP);
		return FLAG_HAS_GRH | FLAG_IPV6;
	}
	write_ipv4(grh, source, av, length);
	return FLAG_HAS_GRH | FLAG_IPV4;
}
