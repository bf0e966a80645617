// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The counters of an Ethernet link, by the drivers of Linux 6.12. All are the physical port's: an
 * interface's other counters miss RDMA, which bypasses its queues. The same name can mean either,
 * so each driver has its own list.
 */
#include "model/counter_names.h"

#include <string.h>

#include "util/util.h"

/* clang-format off */
const struct counter_rule interface_rules[] = {
	{ SUM_TX_BYTES, .names = "OctetsTransmittedOK tx_bytes" },
	{ SUM_RX_BYTES, .names = "OctetsReceivedOK rx_bytes" },
	{ SUM_TX_PACKETS, .names = "FramesTransmittedOK tx_packets" },
	{ SUM_RX_PACKETS, .names = "FramesReceivedOK rx_packets" },
	{ SUM_ERRORS, .names = "SymbolErrorDuringCarrier",
	  .parts = "FrameCheckSequenceErrors AlignmentErrors" },
	{ SUM_ERRORS, .names = "InRangeLengthErrors FrameTooLongErrors carrier_down_count" },
	{ SUM_DROPS, .names = "FramesLostDueToIntMAC*Error" },
	{ SUM_CONGESTION, .names = "?x_pause_frames" },
	{},
};

static const struct counter_rule mlx5[] = {
	{ SUM_TX_BYTES, .names = "tx_bytes_phy" },
	{ SUM_RX_BYTES, .names = "rx_bytes_phy" },
	{ SUM_TX_PACKETS, .names = "tx_packets_phy" },
	{ SUM_RX_PACKETS, .names = "rx_packets_phy" },
	{ SUM_ERRORS, .names = "rx_pcs_symbol_err_phy",
	  .parts = "rx_crc_errors_phy rx_symbol_err_phy" },
	{ SUM_ERRORS, .names = "link_down_events* rx_in_range_len_errors_phy tx_errors_phy "
			       "rx_out_of_range_len_phy rx_oversize_pkts_phy rx_undersize_pkts_phy "
			       "rx_fragments_phy rx_jabbers_phy tx_pause_storm_error_events" },
	{ SUM_DROPS, .names = "rx_discards_phy", .parts = "rx_prio?_discards",
	  .details = "rx_prio?_buf_discard rx_prio?_cong_discard" },
	{ SUM_DROPS, .names = "tx_discards_phy" },
	{ SUM_CONGESTION, .names = "rx_pause_ctrl_phy", .parts = "rx_prio?_pause rx_global_pause" },
	{ SUM_CONGESTION, .names = "tx_pause_ctrl_phy", .parts = "tx_prio?_pause tx_global_pause" },
	{ SUM_CONGESTION, .names = "tx_pause_storm_warning_events",
	  .details = "?x_*_pause_duration" },
	{},
};

static const struct counter_rule mlx4[] = {
	{ SUM_TX_BYTES, .names = "tx_bytes_phy" },
	{ SUM_RX_BYTES, .names = "rx_bytes_phy" },
	{ SUM_TX_PACKETS, .names = "tx_packets_phy" },
	{ SUM_RX_PACKETS, .names = "rx_packets_phy" },
	{ SUM_ERRORS, .names = "rx_crc_errors rx_jabbers" },
	{ SUM_ERRORS, .names = "rx_length_errors", .parts = "rx_*_range_length_error" },
	{ SUM_DROPS, .names = "rx_fifo_errors" },
	{ SUM_CONGESTION, .names = "?x_pause ?x_pause_prio_?", .details = "?x_pause_duration*" },
	{},
};

/* One PFC frame can pause several priorities, so those are details wherever it is counted whole. */
static const struct counter_rule bnxt[] = {
	{ SUM_TX_BYTES, .names = "tx_bytes" },
	{ SUM_RX_BYTES, .names = "rx_bytes" },
	{ SUM_TX_PACKETS, .names = "tx_total_frames" },
	{ SUM_RX_PACKETS, .names = "rx_total_frames" },
	{ SUM_ERRORS, .names = "rx_pcs_symbol_err", .parts = "rx_fcs_err_frames rx_align_err_frames",
	  .details = "rx_fec_uncorrectable_blocks" },
	{ SUM_ERRORS, .names = "tx_err", .parts = "tx_fcs_err_frames tx_fifo_underruns" },
	{ SUM_ERRORS, .names = "link_down_events rx_jbr_frames rx_mtu_err_frames rx_undrsz_frames "
			       "rx_runt_frames" },
	{ SUM_DROPS, .names = "rx_stat_discard", .parts = "rx_discard_packets_cos?" },
	{ SUM_DROPS, .names = "tx_stat_discard" },
	{ SUM_CONGESTION, .names = "?x_pause_frames ?x_pfc_frames",
	  .details = "?x_pfc_ena_frames_pri? pfc_pri?_?x_duration_us continuous_*pause_events" },
	{},
};

static const struct counter_rule ice[] = {
	{ SUM_TX_BYTES, .names = "tx_bytes.nic" },
	{ SUM_RX_BYTES, .names = "rx_bytes.nic" },
	{ SUM_TX_PACKETS, .names = "tx_*cast.nic" },
	{ SUM_RX_PACKETS, .names = "rx_*cast.nic" },
	{ SUM_ERRORS, .names = "illegal_bytes.nic", .parts = "rx_crc_errors.nic" },
	{ SUM_ERRORS, .names = "rx_undersize.nic rx_fragments.nic rx_oversize.nic rx_jabber.nic",
	  .details = "mac_*_faults.nic" },
	{ SUM_DROPS, .names = "rx_dropped.nic tx_dropped_link_down.nic" },
	{ SUM_CONGESTION, .names = "link_xoff_?x.nic ?x_priority_?_xoff.nic" },
	{},
};

static const struct counter_rule i40e[] = {
	{ SUM_TX_BYTES, .names = "port.tx_bytes" },
	{ SUM_RX_BYTES, .names = "port.rx_bytes" },
	{ SUM_TX_PACKETS, .names = "port.tx_*cast" },
	{ SUM_RX_PACKETS, .names = "port.rx_*cast" },
	{ SUM_ERRORS, .names = "port.illegal_bytes", .parts = "port.rx_crc_errors" },
	{ SUM_ERRORS, .names = "port.rx_undersize port.rx_fragments port.rx_oversize port.rx_jabber "
			       "port.rx_length_errors", .details = "port.mac_*_faults" },
	{ SUM_DROPS, .names = "port.rx_discards port.tx_dropped_link_down" },
	{ SUM_CONGESTION, .names = "port.link_xoff_?x port.?x_priority_?_xoff_?x" },
	{},
};

/* It has no bytes of the physical port. */
static const struct counter_rule qede[] = {
	{ SUM_ERRORS, .names = "rx_crc_errors rx_align_errors rx_carrier_errors rx_oversize_packets "
			       "rx_jabbers rx_undersize_packets rx_fragments" },
	{ SUM_DROPS, .names = "brb_truncates brb_discards" },
	{ SUM_CONGESTION, .names = "?x_pause_frames ?x_pfc_frames" },
	{},
};

static const struct counter_rule hns3[] = {
	{ SUM_TX_BYTES, .names = "mac_tx_total_oct_num" },
	{ SUM_RX_BYTES, .names = "mac_rx_total_oct_num" },
	{ SUM_TX_PACKETS, .names = "mac_tx_total_pkt_num" },
	{ SUM_RX_PACKETS, .names = "mac_rx_total_pkt_num" },
	{ SUM_ERRORS, .names = "mac_rx_bad_pkt_num",
	  .parts = "mac_rx_fcs_err_pkt_num mac_rx_fragment_pkt_num mac_rx_jabber_pkt_num" },
	{ SUM_ERRORS, .names = "mac_tx_bad_pkt_num" },
	{ SUM_CONGESTION, .names = "mac_?x_mac_pause_num mac_?x_pfc_pkt_num",
	  .details = "mac_?x_pfc_pri?_pkt_num mac_?x_*_xoff_time" },
	{},
};

static const struct counter_rule ionic[] = {
	{ SUM_TX_BYTES, .names = "octets_tx_ok" },
	{ SUM_RX_BYTES, .names = "octets_rx_ok" },
	{ SUM_TX_PACKETS, .names = "frames_tx_ok" },
	{ SUM_RX_PACKETS, .names = "frames_rx_ok" },
	{ SUM_ERRORS, .names = "frames_rx_bad_all",
	  .parts = "frames_rx_bad_fcs frames_rx_bad_length frames_rx_fragments frames_rx_jabber" },
	{ SUM_ERRORS, .names = "frames_tx_bad" },
	{ SUM_DROPS, .names = "frames_rx_dropped" },
	{ SUM_CONGESTION, .names = "frames_?x_pause frames_?x_pripause",
	  .details = "frames_?x_pri_? ?x_*pause_*1us_count" },
	{},
};

static const struct counter_rule cxgb4[] = {
	{ SUM_TX_BYTES, .names = "tx_octets_ok" },
	{ SUM_RX_BYTES, .names = "rx_octets_ok" },
	{ SUM_TX_PACKETS, .names = "tx_frames_ok" },
	{ SUM_RX_PACKETS, .names = "rx_frames_ok" },
	{ SUM_ERRORS, .names = "rx_symbol_errors", .parts = "rx_fcs_errors" },
	{ SUM_ERRORS, .names = "tx_error_frames rx_frames_too_long rx_jabber_errors rx_length_errors "
			       "rx_runt_frames" },
	{ SUM_DROPS, .names = "tx_frames_dropped rx_bg?_frames_dropped rx_bg?_frames_trunc" },
	{ SUM_CONGESTION, .names = "?x_pause_frames ?x_ppp?_frames" },
	{},
};
/* clang-format on */

const struct counter_rule *ethtool_rules(const char *driver)
{
	static const struct {
		const char *driver;
		const struct counter_rule *rules;
	} drivers[] = {
		{ "mlx5_core", mlx5 }, { "mlx4_core", mlx4 }, { "bnxt_en", bnxt },
		{ "ice", ice },	       { "i40e", i40e },      { "qede", qede },
		{ "hns3", hns3 },      { "ionic", ionic },    { "cxgb4", cxgb4 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(drivers); i++)
		if (!strcmp(driver, drivers[i].driver))
			return drivers[i].rules;
	return NULL;
}
