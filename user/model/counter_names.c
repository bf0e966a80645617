// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The hw_counters of every driver in Linux 6.12, and of the later ionic and mana. They are known by
 * their names alone, as vendors copy each other's. mthca, ocrdma, qedr, qib, siw, usnic and
 * vmw_pvrdma have none.
 */
#include "model/counter_names.h"

/* clang-format off */
const struct counter_rule rdma_rules[] = {
	/* efa, bnxt_re, mana; erdma, upstream and the vendor's; ionic; irdma; rxe; hns */
	{ SUM_TX_BYTES, .names = "tx_bytes tx_bytes_cnt hw_tx_bytes_cnt tx_rdma_?cast_bytes "
				 "ip?OutOctets sent_bytes" },
	{ SUM_RX_BYTES, .names = "rx_bytes rx_bytes_cnt hw_rx_bytes_cnt rx_rdma_?cast_bytes "
				 "ip?InOctets rcvd_bytes" },
	{ SUM_TX_PACKETS, .names = "tx_pkts tx_packets tx_packets_cnt hw_tx_packets_cnt "
				   "tx_rdma_?cast_pkts ip?OutPkts sent_pkts tx_pkt" },
	{ SUM_RX_PACKETS, .names = "rx_pkts rx_packets rx_packets_cnt hw_rx_packets_cnt "
				   "rx_rdma_?cast_pkts ip?InPkts rcvd_pkts rx_pkt" },

	/* Failed CQEs, and their causes: mlx5's, bnxt_re's and ionic's. A flush is no fault. */
	{ SUM_ERRORS, .names = "req_cqe_error req_rx_cqe_err",
	  .parts = "req_remote_invalid_request req_remote_access_errors req_*_retries_exceeded "
		   "bad_resp_err local_qp_op_err local_protection_err mem_mgmt_op_err "
		   "remote_invalid_req_err remote_access_err remote_op_err "
		   "req_rx_rmt_*_err req_rx_oper_err req_tx_loc_*_err req_tx_mem_mgmt_err "
		   "req_tx_retry_excd_err",
	  .excess = "req_cqe_flush_error req_rx_cqe_flush" },
	{ SUM_ERRORS, .names = "resp_cqe_error resp_rx_cqe_err",
	  .parts = "resp_local_length_error res_cmp_err res_cq_load_err resp_rx_loc_*_err",
	  .excess = "resp_cqe_flush_error resp_rx_cqe_flush" },
	{ SUM_ERRORS, .names = "resp_remote_access_errors", .parts = "res_?x_no_perm" },
	/* mlx5's optional counters see the same packets as its usual ones. */
	{ SUM_CONGESTION, .names = "cc_rx_ce_pkts", .parts = "np_ecn_marked_roce_packets" },
	{ SUM_CONGESTION, .names = "cc_rx_cnp_pkts", .parts = "rp_cnp_handled rp_cnp_ignored" },
	{ SUM_CONGESTION, .names = "cc_tx_cnp_pkts", .parts = "np_cnp_sent" },
	/* mana */
	{ SUM_ERRORS, .names = "total_fatal_error",
	  .parts = "nak_inv_re* nak_*_error responder_*_error requestor_*_error general_hw_error "
		   "responder_malformed_wqe requester_*retries_exceeded" },
	{ SUM_ERRORS, .names = "dup_rx_requests", .parts = "responder_dup_request" },
	/* hfi1 has InfiniBand's counters a second time, and some for each VL too. */
	{ SUM_DROPS, .names = "port_xmit_discards", .parts = "XmitDscd", .details = "XmitDscdVl*" },
	{ SUM_ERRORS, .names = "link_downed", .parts = "SwLinkDown" },
	{ SUM_ERRORS, .names = "port_xmit_constraint_errors port_rcv_constraint_errors",
	  .parts = "XmitCstrErr RcvCstrErr" },
	{ SUM_CONGESTION, .names = "port_xmit_wait", .parts = "TxWait",
	  .details = "TxWaitVL* TxFlowStall" },

	/* Faults whose names have none of the words below. */
	/* bnxt_re */
	{ SUM_ERRORS, .names = "missing_resp res_length_mismatch res_irrq_oflow res_unsup_opcode "
			       "res_unaligned_atomic" },
	/* cxgb4; efa */
	{ SUM_ERRORS, .names = "ip?OutRsts unresponsive_remote_events impaired_remote_conn_events "
			       "no_completion_cmds" },
	/* hfi1 */
	{ SUM_ERRORS, .names = "RcResend RnrNak OtherNak RcSeqNak SeqNak RdmaSeq Unaligned "
			       "UnknownFrame TxUnderrun" },
	{ SUM_DROPS, .names = "RcvHdrOvr*" },
	/* ionic, which spells the first so */
	{ SUM_ERRORS, .names = "resp_rx_*outouf_seq" },
	{ SUM_DROPS, .names = "resp_rx_outof_atomic" },
	/* irdma */
	{ SUM_ERRORS, .names = "ip?InTruncatedPkts RNR?sent RNR?received RTO Rcvd?Out?of?order*" },
	{ SUM_DROPS, .names = "ip?OutNoRoutes" },
	/* mana */
	{ SUM_ERRORS, .names = "responder_oos requester_readresp_psn_mismatch" },
	/* mlx4, whose wrfe counts flushes */
	{ SUM_NONE, .names = "?q_num_wrfe" },
	{ SUM_DROPS, .names = "rq_num_udsdprd" },
	{ SUM_ERRORS, .names = "?q_num_* num_cqovf" },

	/* What moves on a healthy port, is a gauge, or only repeats another counter. */
	{ SUM_NONE, .names = "*flush* *bytes* *slow_restart* *doorbell* *deferred*" },
	/* bnxt_re */
	{ SUM_NONE, .names = "active_* watermark_* resize_cq_cnt ?x_*_req ?x_read_resp pacing_* "
			     "?x_roce_only_pkts rx_roce_good_pkts rx_good_pkts db_fifo_register" },
	/* cxgb4 and irdma */
	{ SUM_NONE, .names = "*InSegs *OutSegs ip?*Mcast* ip?InReasmRqd ip?OutSegRqd *InRdma* "
			     "*OutRdma* *RdmaBnd *RdmaInv ?xUDP ?x?atomics ?rd?limit?count" },
	/* efa; erdma */
	{ SUM_NONE, .names = "*_wrs submitted_cmds completed_cmds keep_alive_rcvd *tx_reqs_cnt" },
	/* hfi1 */
	{ SUM_NONE, .names = "?xPkt ?xWords TxFlitVL* TxPktVL* SwLinkUp LoopPkts DmaWait RcCrWait "
			     "RcAcks RcQacks RcDelayComp" },
	/* hns; ionic */
	{ SUM_NONE, .names = "?x_?c_pkt ?x_ud_pkt ?x_xrc_pkt rx_buffer trp_rx_sof cq_cqe cq_poe "
			     "cq_notify ?x_rdma_ccl_cts_pkts" },
	/* mana */
	{ SUM_NONE, .names = "num_qps_* rate_inc_events current_rate rx_send_requests" },
	/* mlx5; rxe */
	{ SUM_NONE, .names = "rx_write_requests rx_read_requests rx_atomic_requests rx_dct_connect "
			     "rdma_?x_packets rdma_sends rdma_recvs" },

	/* The rest, and those of drivers that are yet to come, by the words in their names. */
	{ SUM_DROPS, .names = "*drop* *discard* *out_of_buffer* *outof_buf*" },
	{ SUM_CONGESTION, .names = "*cnp* *ecn* *_ce_*" },
	{ SUM_ERRORS, .names = "*err* *exceed* *timeout* *retrans* *retx* *_nak* *out_of_seq* *dup* "
			       "*inval* *icrc* *link_downed*" },
	{},
};
/* clang-format on */
