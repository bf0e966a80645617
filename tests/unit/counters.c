// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* ethtool's counters of drivers that the lab lacks, and how a port sums up its interface's. */
#include "unit.h"

#include <stdlib.h>
#include <string.h>

#include "model/counter_names.h"
#include "model/port.h"
#include "util/util.h"

static void add_moved(struct port *port, struct counter counter, uint64_t change)
{
	counter_advance(&counter, &(uint64_t){ 1000 });
	counter_advance(&counter, &(uint64_t){ 1000 + change });
	port_add_counter(port, &counter);
}

/* `changes` is a list of NAME=CHANGE. */
static struct port interface_of(const char *driver, const char *changes)
{
	struct port port = { .sum_count = PORT_SUMS, .is_member = true };
	char *copy = must_have(strdup(changes)), *rest = copy;

	while (rest) {
		struct counter counter = counter_new(strsep(&rest, "="), ORIGIN_ETHTOOL);
		uint64_t change = strtoull(strsep(&rest, " "), NULL, 10);

		if (counter_classify(&counter, ethtool_rules(driver)))
			add_moved(&port, counter, change);
	}
	free(copy);
	return port;
}

/* Each has 100 bytes sent, 3 frames dropped, 2 with errors and 5 pauses, and what is none of those.
 */
static void each_driver_counts_the_link_once(void **state)
{
	static const char *const cases[][2] = {
		{ "mlx5_core",
		  "tx_bytes=7 tx_bytes_phy=100 tx_vport_rdma_unicast_bytes=90 rx_discards_phy=3 "
		  "rx_prio3_buf_discard=3 rx_crc_errors_phy=2 rx_symbol_err_phy=0 tx_global_pause=5 "
		  "tx_pause_ctrl_phy=5 tx_global_pause_duration=900 rx_corrected_bits_phy=50" },
		{ "mlx4_core",
		  "tx_bytes=7 tx_bytes_phy=100 rx_fifo_errors=3 rx_length_errors=2 rx_errors=2 "
		  "rx_in_range_length_error=2 rx_pause_prio_3=5 rx_pause_duration_prio_3=900 "
		  "rx_pause_transition_prio_3=2" },
		{ "bnxt_en",
		  "tx_bytes=100 tx_bytes_cos0=100 rx_stat_discard=3 rx_discard_packets_cos4=3 "
		  "rx_fcs_err_frames=2 rx_ovrsz_frames=80 rx_pfc_frames=5 rx_pfc_ena_frames_pri3=5 "
		  "rx_pfc_ena_frames_pri4=5 pfc_pri3_rx_duration_us=900" },
		{ "ice", "tx_bytes=7 tx_bytes.nic=100 rx_dropped.nic=3 rx_crc_errors.nic=2 "
			 "illegal_bytes.nic=1 rx_priority_3_xoff.nic=5 rx_priority_3_xon.nic=5" },
		{ "i40e", "tx_bytes=7 port.tx_bytes=100 port.rx_discards=3 port.rx_crc_errors=2 "
			  "rx_crc_errors=2 port.rx_priority_3_xoff_rx=5 port.link_xon_rx=4" },
		{ "ionic", "tx_bytes=7 octets_tx_ok=100 frames_rx_dropped=3 frames_rx_bad_all=2 "
			   "frames_rx_bad_fcs=2 frames_rx_pripause=5 frames_rx_pri_3=5 "
			   "rx_pripause_3_1us_count=900" },
		{ "cxgb4", "tx_octets_ok=100 rx_bg0_frames_dropped=3 rx_fcs_errors=2 "
			   "rx_ppp3_frames=5" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct port port = interface_of(cases[i][0], cases[i][1]);

		port_sum_up(&port);
		assert_int_equal(port.sums[SUM_TX_BYTES].value, 100);
		assert_int_equal(port.sums[SUM_DROPS].value, 3);
		assert_int_equal(port.sums[SUM_ERRORS].value, 2);
		assert_int_equal(port.sums[SUM_CONGESTION].value, 5);
		port_free(&port);
	}
}

static void hns3_and_qede_lack_a_figure(void **state)
{
	struct port hns3 = interface_of("hns3", "mac_rx_bad_pkt_num=2 mac_rx_fcs_err_pkt_num=2 "
						"mac_rx_pfc_pkt_num=5 mac_rx_pfc_pri3_xoff_time=9");
	struct port qede = interface_of("qede", "tx_ucast_bytes=7 brb_discards=3 rx_pfc_frames=5");

	port_sum_up(&hns3);
	port_sum_up(&qede);
	assert_true(hns3.sums[SUM_ERRORS].value == 2 && hns3.sums[SUM_CONGESTION].value == 5);
	assert_true(qede.sums[SUM_DROPS].value == 3 && qede.sums[SUM_CONGESTION].value == 5);
	assert_false(hns3.sums[SUM_DROPS].known || qede.sums[SUM_TX_BYTES].known);
	port_free(&hns3);
	port_free(&qede);
}

static struct port bond_of(const char *changes)
{
	struct port port = { .sum_count = PORT_SUMS }, member = interface_of("mlx5_core", changes);

	add_moved(&port, counter_new("port_xmit_data", ORIGIN_STANDARD), 25);
	add_moved(&port, counter_new("link_downed", ORIGIN_STANDARD), 1);
	add_moved(&port, counter_new("packet_seq_err", ORIGIN_DRIVER), 10);
	port_add_member(&port, &member);
	port_free(&member);
	return port;
}

static void a_port_takes_its_members_faults_but_not_their_traffic(void **state)
{
	struct port port = bond_of("tx_bytes_phy=120 link_down_events_phy=1 rx_crc_errors_phy=2");

	port_sum_up(&port);
	assert_int_equal(port.sums[SUM_TX_BYTES].value, 100);
	assert_int_equal(port.sums[SUM_ERRORS].value, 10 + 1 + 2);
	port_free(&port);
}

static void what_is_read_later_is_partial_only_at_the_end(void **state)
{
	struct port port = bond_of("rx_crc_errors_phy=2");

	counter_hold(port.members->counters);
	port.members->ethtool_is_late = true;
	port_sum_up(&port);
	assert_false(port.members->sums[SUM_ERRORS].known);
	assert_true(port.sums[SUM_ERRORS].value == 10 && !port.totals[SUM_ERRORS].partial);
	assert_non_null(strstr(port.members->note, "less often"));
	port.is_final = true;
	port_sum_up(&port);
	assert_true(port.sums[SUM_ERRORS].partial && port.totals[SUM_ERRORS].partial);
	port_free(&port);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_driver_counts_the_link_once),
		cmocka_unit_test(hns3_and_qede_lack_a_figure),
		cmocka_unit_test(a_port_takes_its_members_faults_but_not_their_traffic),
		cmocka_unit_test(what_is_read_later_is_partial_only_at_the_end),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
