// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Checks bpf/abi/verbs.h and bpf/abi/mlx5.h against the headers of rdma-core. */
#include <infiniband/mlx5dv.h>
#include <infiniband/verbs.h>

#include "abi/mlx5.h"
#include "collect/source/uprobe/provider.h"
#include "unit.h"

#define assert_slot(slot, name) \
	assert_int_equal(VERBS_QP_EX_FUNCTIONS + 8 * (slot), offsetof(struct ibv_qp_ex, name))
#define assert_field(ours, theirs, name) \
	assert_int_equal(offsetof(struct ours, name), offsetof(struct theirs, name))

static void offsets_and_numbers_agree(void **state)
{
	assert_slot(WR_ATOMIC_CMP_SWP, wr_atomic_cmp_swp);
	assert_slot(WR_LOCAL_INV, wr_local_inv);
	assert_slot(WR_RDMA_READ, wr_rdma_read);
	assert_slot(WR_SEND, wr_send);
	assert_slot(WR_SEND_TSO, wr_send_tso);
	assert_slot(WR_SET_INLINE_DATA, wr_set_inline_data);
	assert_slot(WR_SET_SGE_LIST, wr_set_sge_list);
	assert_slot(WR_COMPLETE, wr_complete);
	assert_slot(WR_ATOMIC_WRITE, wr_atomic_write);
	assert_field(verbs_send_wr, ibv_send_wr, next);
	assert_field(verbs_send_wr, ibv_send_wr, sg_list);
	assert_field(verbs_send_wr, ibv_send_wr, num_sge);
	assert_field(verbs_send_wr, ibv_send_wr, opcode);
	assert_int_equal(offsetof(struct verbs_qp_head, cqs[0]), offsetof(struct ibv_qp, send_cq));
	assert_int_equal(offsetof(struct verbs_qp_head, cqs[1]), offsetof(struct ibv_qp, recv_cq));
	assert_int_equal(VERBS_CQ_CQE, offsetof(struct ibv_cq, cqe));
	assert_int_equal(VERBS_SGE_SIZE, sizeof(struct ibv_sge));
	assert_int_equal(VERBS_SGE_SIZE, sizeof(struct ibv_data_buf));
	assert_int_equal(VERBS_SGE_LENGTH, offsetof(struct ibv_sge, length));
	assert_int_equal(VERBS_SGE_LENGTH, offsetof(struct ibv_data_buf, length));
	assert_int_equal(VERBS_SEND_WITH_INV, IBV_WR_SEND_WITH_INV);
	assert_int_equal(VERBS_TSO, IBV_WR_TSO);
	assert_int_equal(VERBS_ATOMIC_WRITE, IBV_WR_ATOMIC_WRITE);
}

#define assert_cqe_field(type, name)                                                         \
	assert_int_equal(CQE_SIZE - sizeof(struct cqe_end) + offsetof(struct cqe_end, name), \
			 offsetof(struct type, name))
#define assert_wqe_opcode(name) assert_int_equal(WQE_OPCODE_##name, MLX5_OPCODE_##name)
#define assert_cqe_opcode(name) assert_int_equal(CQE_OPCODE_##name, MLX5_CQE_##name)

static void mlx5_cqes_agree(void **state)
{
	struct mlx5_cqe64 cqe = { .op_own = CQE_OPCODE_INVALID << CQE_OPCODE_SHIFT |
					    CQE_FORMAT_COMPRESSED };

	assert_int_equal(CQE_SIZE, sizeof(cqe));
	assert_cqe_field(mlx5_cqe64, byte_cnt);
	assert_cqe_field(mlx5_err_cqe, vendor_err_synd);
	assert_cqe_field(mlx5_err_cqe, syndrome);
	assert_cqe_field(mlx5_err_cqe, s_wqe_opcode_qpn);
	assert_cqe_field(mlx5_err_cqe, wqe_counter);
	assert_cqe_field(mlx5_err_cqe, op_own);
	assert_int_equal(mlx5dv_get_cqe_opcode(&cqe), MLX5_CQE_INVALID);
	assert_int_equal(mlx5dv_get_cqe_format(&cqe), 3);
	assert_int_equal(CQE_OWNER_MASK, MLX5_CQE_OWNER_MASK);
	assert_cqe_opcode(REQ);
	assert_cqe_opcode(RESP_WR_IMM);
	assert_cqe_opcode(RESP_SEND);
	assert_cqe_opcode(RESP_SEND_IMM);
	assert_cqe_opcode(RESP_SEND_INV);
	assert_cqe_opcode(RESIZE_CQ);
	assert_cqe_opcode(REQ_ERR);
	assert_cqe_opcode(RESP_ERR);
	assert_int_equal(CQE_SYNDROME_WR_FLUSH_ERR, MLX5_CQE_SYNDROME_WR_FLUSH_ERR);
	assert_int_equal(CQE_SYNDROME_REMOTE_ABORTED_ERR, MLX5_CQE_SYNDROME_REMOTE_ABORTED_ERR);
	assert_int_equal(CQE_VENDOR_SYNDROME_ODP_PFAULT, MLX5_CQE_VENDOR_SYNDROME_ODP_PFAULT);
}

static void mlx5_wqes_agree(void **state)
{
	assert_int_equal(DBREC_SEND_OFFSET, MLX5_SND_DBR * sizeof(__be32));
	assert_int_equal(WQEBB_SIZE, MLX5_SEND_WQE_BB);
	assert_int_equal(SEGMENT_SIZE, sizeof(struct mlx5_wqe_data_seg));
	assert_int_equal(offsetof(union wqe_id, qpn_ds),
			 offsetof(struct mlx5_wqe_ctrl_seg, qpn_ds));
	assert_int_equal(offsetof(struct wqe_start, fm_ce_se),
			 offsetof(struct mlx5_wqe_ctrl_seg, fm_ce_se));
	assert_int_equal(offsetof(struct wqe_start, second), SEGMENT_SIZE);
	assert_int_equal(offsetof(struct wqe_start, third), 2 * SEGMENT_SIZE);
	assert_int_equal(WQE_CQ_UPDATE, MLX5_WQE_CTRL_CQ_UPDATE);
	assert_int_equal(WQE_INLINE_SEG, MLX5_INLINE_SEG);
	assert_int_equal(WQE_AV_DQP_DCT, offsetof(struct mlx5_wqe_av, dqp_dct));
	assert_int_equal(WQE_EXTENDED_AV, MLX5_EXTENDED_UD_AV);
	assert_int_equal(WQE_EXTENDED_AV_SEGMENTS * SEGMENT_SIZE, sizeof(struct mlx5_wqe_av));
	assert_int_equal(WQE_ETH_INLINE_HDR_SZ, offsetof(struct mlx5_wqe_eth_seg, inline_hdr_sz));
	assert_int_equal(WQE_ETH_INLINE_HDR_START,
			 offsetof(struct mlx5_wqe_eth_seg, inline_hdr_start));
	/* The mlx5dv.h of rdma-core 33 lacks SET_PSV, FLOW_TBL_ACCESS and MMO. */
	assert_wqe_opcode(NOP);
	assert_wqe_opcode(SEND_INVAL);
	assert_wqe_opcode(RDMA_WRITE);
	assert_wqe_opcode(RDMA_WRITE_IMM);
	assert_wqe_opcode(SEND);
	assert_wqe_opcode(SEND_IMM);
	assert_wqe_opcode(TSO);
	assert_wqe_opcode(RDMA_READ);
	assert_wqe_opcode(ATOMIC_CS);
	assert_wqe_opcode(ATOMIC_FA);
	assert_wqe_opcode(ATOMIC_MASKED_CS);
	assert_wqe_opcode(ATOMIC_MASKED_FA);
	assert_wqe_opcode(FMR);
	assert_wqe_opcode(LOCAL_INVAL);
	assert_wqe_opcode(CONFIG_CMD);
	assert_wqe_opcode(UMR);
	assert_wqe_opcode(TAG_MATCHING);
}

static long copy_from_self(void *unused, void *to, __u32 size, __u64 from)
{
	if (from < 4096)
		return -EFAULT;
	memcpy(to, (const void *)from, size);
	return 0;
}

static void real_structures_are_read(void **state)
{
	struct ibv_device device = { .dev_name = "uverbs7" };
	struct ibv_context context = {
		.device = &device, .ops = { .post_send = (void *)0x111, .poll_cq = (void *)0x222 }
	};
	struct ibv_qp_ex qps[2] = { { .qp_base = { .context = &context,
						   .qp_num = 77,
						   .state = IBV_QPS_RTR,
						   .qp_type = IBV_QPT_UD },
				      .wr_start = (void *)0x333 } };
	struct verbs_qp verbs = {};

	verbs_qp_read(&verbs, (uintptr_t)qps, copy_from_self, NULL);
	assert_int_equal(verbs.post_send, 0x111);
	assert_int_equal(verbs.poll_cq, 0x222);
	assert_int_equal(verbs.wr[WR_START], 0x333);
	assert_int_equal(verbs.qpn, 77);
	assert_int_equal(verbs.state, QP_STATE_RTR);
	assert_int_equal(verbs.type, QP_TYPE_UD);
	assert_string_equal(verbs.chardev, "uverbs7");

	qps[0].qp_base.context = NULL;
	verbs_qp_read(&verbs, (uintptr_t)qps, copy_from_self, NULL);
	assert_int_equal(verbs.post_send, 0);
}

static void stale_pointers_are_not_taken_for_the_wr_api(void **state)
{
	struct verbs_qp verbs = { .post_send = 0x100000,
				  .poll_cq = 0x200000,
				  .state = QP_STATE_RTR };
	struct provider_function functions[PROVIDER_MAX_FUNCTIONS];
	size_t count;

	assert_int_equal(provider_functions(&verbs, functions), 1);
	assert_true(provider_is_final(&verbs));

	for (int i = 0; i < WR_FUNCTIONS; i++)
		verbs.wr[i] = 0x300000 + i;
	verbs.wr[WR_ATOMIC_WRITE] = 2; /* an older library's flags */
	count = provider_functions(&verbs, functions);
	assert_int_equal(count, 20);
	assert_int_equal(functions[0].role, ROLE_POST_SEND);
	assert_int_equal(functions[count - 1].role, ROLE_START);
	assert_false(provider_is_final(&verbs));

	verbs.wr[WR_SEND] = verbs.poll_cq;
	assert_int_equal(provider_functions(&verbs, functions), 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(offsets_and_numbers_agree),
		cmocka_unit_test(mlx5_cqes_agree),
		cmocka_unit_test(mlx5_wqes_agree),
		cmocka_unit_test(real_structures_are_read),
		cmocka_unit_test(stale_pointers_are_not_taken_for_the_wr_api),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
