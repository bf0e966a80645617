// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* DEVX commands, written by the kernel's own mlx5_ifc.h, as the hooks decode them. */
#include "../connectx/ifc.h"
#include "../reader/devx.h"
#include "unit.h"

#define FILE_ADDRESS 0x1000
#define MM 0x2000
#define BUFFERS 0x7f0000000000
#define BUFFERS_SIZE (1 << 20)
#define RECORDS 0x7e0000000000
#define CQN 0x412

enum {
	BUFFER_UMEM = 0x11,
	RECORD_UMEM,
	GPU_UMEM,
};

static u8 command[DEVX_COMMAND_SIZE];
static u8 *const qpc = command + offsetof(LAYOUT(create_qp_in), qpc) / 8;
static struct mlx5_places places;

static struct devx_object object(uint32_t number, uint64_t address, uint64_t length)
{
	return (struct devx_object){ FILE_ADDRESS, .number = number, .mm = MM, .address = address,
				     .length = length };
}

static void write_cq(void)
{
	u8 *cqc = AT(create_cq_in, command, cq_context);

	memset(command, 0, sizeof(command));
	SET(create_cq_in, command, opcode, OP(CREATE_CQ));
	bits_set(command, CREATE_CQ_UMEM_ID, BUFFER_UMEM);
	bits_set(command, CREATE_CQ_UMEM_OFFSET, 0x40000);
	bits_set(cqc, CQC_DBR_UMEM_ID, RECORD_UMEM);
	SET(cqc, cqc, dbr_addr, 0x80);
	SET(cqc, cqc, log_cq_size, 10);
	SET(cqc, cqc, cqe_sz, 1);
}

static void write_qp(void)
{
	memset(command, 0, sizeof(command));
	SET(create_qp_in, command, opcode, OP(CREATE_QP));
	SET(create_qp_in, command, wq_umem_id, BUFFER_UMEM);
	SET(create_qp_in, command, wq_umem_offset, 0x3000);
	bits_set(qpc, QPC_DBR_UMEM_ID, RECORD_UMEM);
	SET(qpc, qpc, dbr_addr, 0x40);
	SET(qpc, qpc, log_sq_size, 9);
	SET(qpc, qpc, log_rq_size, 5);
	SET(qpc, qpc, log_rq_stride, 2);
	SET(qpc, qpc, cqn_snd, CQN);
	SET(qpc, qpc, cqn_rcv, CQN);
}

static void create_qp(void)
{
	devx_create(9, object(0x123, 0, 0), command, &places);
}

static int set_up(void **state)
{
	devx_clear();
	devx_register(1, object(BUFFER_UMEM, BUFFERS, BUFFERS_SIZE));
	devx_register(2, object(RECORD_UMEM, RECORDS, 8192));
	devx_register(3, object(GPU_UMEM, 0, BUFFERS_SIZE));
	write_cq();
	devx_create(4, object(CQN, 0, 0), command, &places);
	write_qp();
	return 0;
}

static void a_qp_is_placed_behind_its_receive_queue(void **state)
{
	create_qp();
	assert_int_equal(places.sq, BUFFERS + 0x3000 + 32UL * 64);
	assert_int_equal(places.sq_wqebbs, 512);
	assert_int_equal(places.sq_dbrec, RECORDS + 0x44);
	assert_int_equal(places.type, QP_TYPE_RC);
	assert_int_equal(places.qpn, 0x123);
	assert_false(places.lacks_sq || places.lacks_cqs);
	for (const struct cq_place *cq = places.cqs; cq < places.cqs + 2; cq++) {
		assert_int_equal(cq->address, BUFFERS + 0x40000);
		assert_int_equal(cq->dbrec, RECORDS + 0x80);
		assert_int_equal(cq->entries, 1024);
		assert_int_equal(cq->entry_size, 128);
	}
}

static void a_transition_gives_the_flags_that_its_mask_names_and_the_depths(void **state)
{
	static const uint8_t flags[] = { ACCESS_REMOTE_READ, ACCESS_REMOTE_ATOMIC,
					 ACCESS_REMOTE_WRITE };
	struct devx_context context;

	SET(qpc, qpc, log_sra_max, 4);
	SET(qpc, qpc, log_rra_max, 1);
	for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
		struct kernel_update update = { .kind = UPDATE_MODIFY, .state = QP_STATE_RTR };

		SET(qpc, qpc, rre, i == 0);
		SET(qpc, qpc, rae, i == 1);
		SET(qpc, qpc, rwe, i == 2);
		/* MLX5_QP_OPTPAR_RRE, _RAE and _RWE */
		SET(init2rtr_qp_in, command, opt_param_mask, 2 << i);
		devx_decode(&context, DEVX_QP, command);
		devx_describe(&update, &context, 0);
		assert_int_equal(update.access, flags[i]);
		assert_int_equal(update.access_given, flags[i]);
		assert_int_equal(update.max_rd_atomic, 16);
		assert_int_equal(update.max_dest_rd_atomic, 2);
	}
}

static void a_dci_and_a_dct_have_one_cq_each(void **state)
{
	SET(qpc, qpc, st, MLX5_QPC_ST_DCI);
	SET(qpc, qpc, rq_type, QPC_RQ_NONE);
	SET(qpc, qpc, cqn_rcv, CQN + 1);
	create_qp();
	assert_int_equal(places.type, QP_TYPE_DCI);
	assert_int_equal(places.sq, BUFFERS + 0x3000);
	assert_true(places.cqs[0].dbrec && !places.cqs[1].dbrec && !places.lacks_cqs);

	memset(command, 0, sizeof(command));
	SET(create_dct_in, command, opcode, OP(CREATE_DCT));
	SET(create_dct_in, command, dct_context_entry.cqn, CQN);
	create_qp();
	assert_int_equal(places.type, QP_TYPE_DCT);
	assert_true(!places.sq_wqebbs && !places.lacks_sq && places.is_connected);
	assert_true(!places.cqs[0].dbrec && places.cqs[1].dbrec);
}

static void a_queue_outside_its_umem_or_in_a_gpu_cannot_be_read(void **state)
{
	const uint64_t offsets[] = { BUFFERS_SIZE - 512 * 64, BUFFERS_SIZE + 4096, -4096ULL };

	for (size_t i = 0; i < ARRAY_SIZE(offsets); i++) {
		SET(create_qp_in, command, wq_umem_offset, offsets[i]);
		create_qp();
		assert_true(!places.sq && places.sq_wqebbs && !places.lacks_sq);
	}
	write_qp();
	SET(create_qp_in, command, wq_umem_id, GPU_UMEM);
	create_qp();
	assert_true(!places.sq && places.sq_wqebbs && !places.lacks_sq);
}

static void what_is_not_in_the_same_file_is_left_to_be_found(void **state)
{
	devx_create(9, (struct devx_object){ FILE_ADDRESS + 1, .mm = MM }, command, &places);
	assert_true(places.lacks_sq && places.lacks_cqs && !places.sq && !places.cqs[0].dbrec);

	SET(qpc, qpc, cqn_rcv, CQN + 1);
	create_qp();
	assert_true(!places.lacks_sq && places.lacks_cqs && !places.cqs[0].dbrec);

	write_qp();
	devx_destroy(2);
	create_qp();
	assert_true(places.lacks_sq && !places.lacks_cqs);
}

static void compressed_and_collapsed_cqs_cannot_be_read(void **state)
{
	write_cq();
	SET(create_cq_in, command, cq_context.cqe_comp_en, 1);
	assert_int_equal(devx_create(4, object(CQN, 0, 0), command, &places).address, 0);
	write_cq();
	SET(create_cq_in, command, cq_context.cc, 1);
	assert_int_equal(devx_create(4, object(CQN, 0, 0), command, &places).address, 0);
}

static void an_answer_gives_the_state_the_path_and_the_psns(void **state)
{
	static const u8 gid[GID_SIZE] = { 0xfe, 0x80, [8] = 1, 2, 3, 4, 5, 6, 7, 8 };
	u8 answer[DEVX_COMMAND_SIZE] = {}, *found = AT(query_qp_out, answer, qpc);
	struct devx_context context;

	SET(qpc, found, state, MLX5_QPC_STATE_SQER);
	SET(qpc, found, st, MLX5_QPC_ST_UC);
	SET(qpc, found, mtu, MLX5_QPC_MTU_4K_BYTES);
	SET(qpc, found, remote_qpn, 0xabcdef);
	SET(qpc, found, next_send_psn, 0x111213);
	SET(qpc, found, next_rcv_psn, 0x212223);
	SET(qpc, found, primary_address_path.rlid, 0x1234);
	SET(qpc, found, primary_address_path.src_addr_index, 7);
	SET(qpc, found, primary_address_path.vhca_port_num, 2);
	memcpy(AT(qpc, found, primary_address_path.rgid_rip), gid, GID_SIZE);
	devx_decode(&context, DEVX_QP, answer);
	assert_int_equal(context.state, QP_STATE_SQE);
	assert_int_equal(context.type, QP_TYPE_UC);
	assert_int_equal(context.mtu, 4096);
	assert_int_equal(context.peer_qpn, 0xabcdef);
	assert_int_equal(context.sq_psn, 0x111213);
	assert_int_equal(context.rq_psn, 0x212223);
	assert_int_equal(context.peer_lid, 0x1234);
	assert_int_equal(context.gid_index, 7);
	assert_int_equal(context.port, 2);
	assert_memory_equal(context.peer_gid, gid, GID_SIZE);

	memset(answer, 0, sizeof(answer));
	SET(query_cq_out, answer, cq_context.producer_counter, 77);
	devx_decode(&context, DEVX_CQ, answer);
	assert_int_equal(context.cqes_so_far, 77);

	memset(answer, 0, sizeof(answer));
	SET(query_dct_out, answer, dct_context_entry.state, MLX5_DCTC_STATE_DRAINED);
	SET(query_dct_out, answer, dct_context_entry.port, 2);
	devx_decode(&context, DEVX_DCT, answer);
	assert_true(context.state == QP_STATE_ERR && context.port == 2);
}

static void opcodes_and_sizes_are_the_firmwares(void **state)
{
#define SAME(name) assert_int_equal(FIRMWARE_##name, OP(name))
	SAME(CREATE_CQ);
	SAME(QUERY_CQ);
	SAME(CREATE_QP);
	SAME(RST2INIT_QP);
	SAME(INIT2RTR_QP);
	SAME(RTR2RTS_QP);
	SAME(SQERR2RTS_QP);
	SAME(2ERR_QP);
	SAME(2RST_QP);
	SAME(QUERY_QP);
	SAME(CREATE_DCT);
	SAME(DRAIN_DCT);
	SAME(QUERY_DCT);
	SAME(CREATE_SQ);
	SAME(CREATE_RQ);
	SAME(CREATE_GENERAL_OBJECT);
	SAME(DESTROY_UMEM);
	assert_int_equal(FIRMWARE_SQD2RTS_QP, OP(SQD_RTS_QP));
	assert_int_equal(SIZE(create_qp_in), DEVX_COMMAND_SIZE);
	assert_true(offsetof(LAYOUT(query_qp_out), qpc) / 8 + SIZE(qpc) <= DEVX_COMMAND_SIZE);
	assert_int_equal(SIZE(query_cq_out), DEVX_COMMAND_SIZE);
}

#define TEST(name) cmocka_unit_test_setup(name, set_up)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_qp_is_placed_behind_its_receive_queue),
		TEST(a_transition_gives_the_flags_that_its_mask_names_and_the_depths),
		TEST(a_dci_and_a_dct_have_one_cq_each),
		TEST(a_queue_outside_its_umem_or_in_a_gpu_cannot_be_read),
		TEST(what_is_not_in_the_same_file_is_left_to_be_found),
		TEST(compressed_and_collapsed_cqs_cannot_be_read),
		TEST(an_answer_gives_the_state_the_path_and_the_psns),
		TEST(opcodes_and_sizes_are_the_firmwares),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
