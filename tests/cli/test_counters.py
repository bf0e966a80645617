"""What each driver's counters mean, on copies of /sys. The names are the drivers' own."""
import pytest

from test_ports import HEALTH, TRAFFIC, across, pick
from trees import STANDARD, Tree, write

# For each driver: what counts in DROP, in ERR and in CONG, and what moves on a healthy port.
DRIVERS = {
    "efa": ("rx_drops", "unresponsive_remote_events impaired_remote_conn_events retrans_pkts "
            "retrans_timeout_events rdma_write_wr_err no_completion_cmds", "",
            "send_wrs rdma_read_wrs rdma_write_recv_bytes retrans_bytes keep_alive_rcvd"),
    "bnxt_re": ("oos_drop_count rx_out_of_buffer", "res_rx_no_perm res_tx_no_perm missing_resp "
                "res_length_mismatch res_irrq_oflow res_unsup_opcode res_unaligned_atomic dup_req",
                "tx_cnp_pkts rx_ecn_marked_pkts",
                "active_qps watermark_mrs tx_write_req rx_read_resp rx_roce_good_pkts "
                "pacing_alerts db_fifo_register resize_cq_cnt"),
    "mlx4": ("rq_num_udsdprd", "sq_num_tree sq_num_rree rq_num_oos sq_num_to rq_num_rae num_cqovf",
             "", "sq_num_wrfe rq_num_wrfe"),
    "mlx5": ("out_of_buffer vport_out_of_buffer", "packet_seq_err rx_icrc_encapsulated "
             "vport_req_cqe_error roce_adp_retrans", "np_cnp_sent rp_cnp_ignored",
             "rx_dct_connect vport_rx_write_requests roce_slow_restart_cnps rdma_tx_packets"),
    "irdma": ("ip6OutNoRoutes ip4InDiscards", "ip4InTruncatedPkts tcpInOptErrors RTO RNR|received "
              "Rcvd|Out|of|order|packets", "cnpHandled",
              "tcpInSegs iwOutRdmaWrites iwRdmaInv ip4InMcastPkts RxUDP ord|limit|count"),
    "cxgb4": ("", "ip4OutRsts ip6RetransSegs", "", "ip4InSegs ip6OutSegs"),
    "hfi1": ("PktDrop RcvHdrOvr3", "RcResend RcTimeOut RnrNak OtherNak RdmaSeq RcDupRew Unaligned "
             "TxUnderrun,32", "TxWait", "TxPkt RxWords TxFlitVL0 RcAcks RcDelayComp SwLinkUp"),
    "hns": ("", "rx_err_pkt trp_get_mpt_err_pkt", "tx_cnp_pkt", "rx_rc_pkt cq_cqe ecn_doorbell"),
    "ionic": ("resp_rx_outof_atomic rx_rdma_mtu_discard_pkts", "resp_rx_outouf_seq "
              "req_tx_retry_excd_err tx_rdma_retx_pkts", "rx_rdma_ecn_pkts",
              "tx_rdma_retx_bytes req_rx_cqe_flush"),
    "mana": ("", "responder_oos requester_readresp_psn_mismatch nak_inv_read requester_timeout "
             "responder_malformed_wqe", "received_cnps",
             "current_rate num_qps_recovered rate_inc_events rx_send_requests"),
    "rxe": ("", "duplicate_request send_err", "", "ack_deferred rdma_sends rdma_recvs"),
}


def moved(tmp_path, changes, *arguments, standard=()):
    """Gives each device its counters, and moves them by that much."""
    tree = Tree(tmp_path)
    ports = {device: tree.nic(device, counters=STANDARD if standard else None,
                              hw=dict.fromkeys(counts, 1000)) for device, counts in changes.items()}

    def change():
        for device, port in ports.items():
            write(port / "hw_counters", **{name: 1000 + n for name, n in changes[device].items()})
            write(port / "counters", **dict(standard))

    return across(tree, change, *arguments)


def names(text):
    return [name.replace("|", " ") for name in text.split()]


def test_each_fault_counts_in_its_column(tmp_path):
    columns = {name: column for lists in DRIVERS.values() for column in range(3)
               for name in names(lists[column])}
    rows = moved(tmp_path, {f"d{n}": {name: 3} for n, name in enumerate(columns)}, "-j")
    assert {name: pick(rows[f"d{n}/1"], HEALTH) for n, name in enumerate(columns)} == {
        name: [3 if at == column else None for at in range(3)] for name, column in columns.items()}


def test_a_healthy_port_is_quiet_and_a_new_counter_is_not(tmp_path):
    changes = {driver: dict.fromkeys(names(lists[3]), 5) for driver, lists in DRIVERS.items()}
    changes["bnxt_re"]["active_qps"] = changes["mana"]["current_rate"] = -7
    changes["efa"].update(wedged_lanes=2, idle_novelty=0)
    lines = moved(tmp_path, changes).splitlines()
    assert {tuple(line.split()[-3:]) for line in lines[2:2 + len(DRIVERS)]} == {("-", "-", "-")}
    assert lines[2 + len(DRIVERS):] == [
        "* efa/1, not classified: wedged_lanes=+2",
        "? unknown for bnxt_re/1 and 10 more: the driver has no byte counter"]


@pytest.mark.parametrize("counts, errors", [
    (dict(req_cqe_error=65, req_cqe_flush_error=64, req_remote_access_errors=1), 1),
    (dict(req_cqe_error=3, req_cqe_flush_error=0, req_transport_retries_exceeded=1), 3),
    (dict(resp_cqe_error=512, resp_cqe_flush_error=512, resp_local_length_error=0), 0),
    (dict(resp_remote_access_errors=5, res_rx_no_perm=2, res_tx_no_perm=3, missing_resp=1), 6),
    (dict(req_cqe_error=0, req_remote_invalid_request=4), 4),
    (dict(total_fatal_error=2, nak_access_error=2, requester_timeout=7), 9),
], ids=["flushes", "no-cause", "teardown", "bnxt_re", "cause-alone", "mana"])
def test_a_fault_that_moves_several_counters_counts_once(tmp_path, counts, errors):
    assert moved(tmp_path / "json", {"a": counts}, "-j")["a/1"]["errors"] == errors
    assert moved(tmp_path / "text", {"a": counts}).splitlines()[2].split()[-2] == str(errors)


def test_hfi1_repeats_the_standard_counters(tmp_path):
    counts = dict(SwLinkDown=1, XmitDscd=4, XmitDscdVl0=4, TxWait=9)
    [row] = moved(tmp_path, {"hfi1_0": counts}, "-j",
                  standard=dict(link_downed=1, port_xmit_discards=4, port_xmit_wait=9)).values()
    assert pick(row, HEALTH) == [4, 1, 9]


def test_mana_has_packets(tmp_path):
    counts = dict(tx_bytes=10, rx_bytes=20, tx_packets=1, rx_packets=2)
    assert pick(moved(tmp_path, {"mana_0": counts}, "-j")["mana_0/1"], TRAFFIC) == [10, 20, 1, 2]
