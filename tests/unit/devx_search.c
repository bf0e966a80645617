// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The search for the umems of older DEVX queues, and what it refuses to guess. */
#include <endian.h>
#include <infiniband/mlx5dv.h>

#include "../reader/devx.h"
#include "collect/discovery/mlx5/devx_locate.h"
#include "unit.h"

#define PAGE 4096UL
#define ENTRIES 128
#define QUEUE_SIZE (ENTRIES * 64UL)
#define QPN 0x100
#define CQN 0x400

static struct devx_entry entries[16];
static size_t count;
static struct devx_entry *records;

static struct devx_entry *add(enum devx_kind kind, uint32_t number)
{
	entries[count] = (struct devx_entry){ count + 1,
					      { .kind = kind, .number = number },
					      .is_queried = kind != DEVX_UMEM };
	return &entries[count++];
}

static uint8_t *memory_of(const struct devx_entry *umem)
{
	return (uint8_t *)(uintptr_t)umem->object.address;
}

static struct devx_entry *add_umem(size_t size)
{
	struct devx_entry *umem = add(DEVX_UMEM, count + 1);

	umem->object.address = (uintptr_t)memset(aligned_alloc(PAGE, size), 0, size);
	umem->object.length = size;
	devx_pin(memory_of(umem), size);
	return umem;
}

static struct devx_entry *add_cq_umem(void)
{
	struct devx_entry *umem = add_umem(QUEUE_SIZE);

	for (size_t i = 0; i < ENTRIES; i++)
		((struct mlx5_cqe64 *)memory_of(umem))[i].op_own = MLX5_CQE_INVALID << 4 | 1;
	return umem;
}

static struct devx_entry *add_cq(uint32_t cqn)
{
	struct devx_entry *cq = add(DEVX_CQ, cqn);

	cq->context = (struct devx_context){ .entries = ENTRIES, .entry_size = CQE_SIZE };
	return cq;
}

static struct devx_entry *add_qp(uint32_t qpn, uint32_t cqn)
{
	struct devx_entry *qp = add(DEVX_QP, qpn);

	qp->context =
		(struct devx_context){ .dbrec = { 64UL * (qpn - QPN), records->object.number },
				       .entries = ENTRIES,
				       .entry_size = WQEBB_SIZE,
				       .cqns = { cqn } };
	qp->places = (struct mlx5_places){ .lacks_sq = true, .lacks_cqs = true };
	return qp;
}

static void post(const struct devx_entry *umem, uint32_t qpn, uint8_t *record, uint32_t wqes)
{
	for (uint32_t i = 0; i < wqes; i++)
		mlx5dv_set_ctrl_seg((void *)(memory_of(umem) + i % ENTRIES * 64UL), i,
				    MLX5_OPCODE_SEND, 0, qpn, 0, 2, 0, 0);
	((uint32_t *)record)[1] = htobe32(wqes);
}

static void complete(const struct devx_entry *umem, uint32_t qpn)
{
	*(struct mlx5_cqe64 *)memory_of(umem) = (struct mlx5_cqe64){ .sop_drop_qpn = htobe32(qpn) };
}

static void locate(void)
{
	devx_locate(&(struct devx_list){ entries, count }, &(struct devx_prober){ devx_ask, NULL });
}

static int set_up(void **state)
{
	count = 0;
	records = add_umem(PAGE);
	return 0;
}

static int tear_down(void **state)
{
	for (size_t i = 0; i < count; i++)
		if (entries[i].object.kind == DEVX_UMEM)
			free(memory_of(&entries[i]));
	devx_clear();
	return 0;
}

static void unused_queues_are_placed_where_nothing_else_is_left(void **state)
{
	struct devx_entry *umems[4], *qps[2];

	for (uint32_t i = 0; i < 2; i++) {
		umems[i] = add_cq_umem();
		add_cq(CQN + i);
	}
	for (uint32_t i = 0; i < 2; i++) {
		umems[2 + i] = add_umem(QUEUE_SIZE);
		qps[i] = add_qp(QPN + i, CQN + 1 - i);
	}
	locate();
	for (uint32_t i = 0; i < 2; i++) {
		assert_false(devx_is_unplaced(qps[i]));
		assert_int_equal(qps[i]->places.sq, umems[2 + i]->object.address);
		assert_int_equal(qps[i]->places.sq_dbrec, records->object.address + 64UL * i + 4);
		assert_int_equal(qps[i]->places.cqs[0].address, umems[1 - i]->object.address);
		assert_int_equal(qps[i]->places.cqs[0].dbrec, NO_DBREC);
	}
}

static void queues_that_are_alike_wait_until_one_is_used(void **state)
{
	struct devx_entry *umems[] = { add_cq_umem(), add_cq_umem(), add_umem(QUEUE_SIZE),
				       add_umem(QUEUE_SIZE) };
	struct devx_entry *qps[2];

	add_cq(CQN);
	add_cq(CQN + 1);
	qps[0] = add_qp(QPN, CQN);
	qps[1] = add_qp(QPN + 1, CQN + 1);
	locate();
	assert_true(qps[0]->places.lacks_sq && qps[0]->places.lacks_cqs);
	assert_true(qps[1]->places.lacks_sq && qps[1]->places.lacks_cqs);

	/* That rules its places out for the older one too. */
	post(umems[2], QPN + 1, memory_of(records) + 64, 1);
	complete(umems[0], QPN + 1);
	locate();
	assert_int_equal(qps[1]->places.sq, umems[2]->object.address);
	assert_int_equal(qps[1]->places.cqs[0].address, umems[0]->object.address);
	assert_int_equal(qps[0]->places.sq, umems[3]->object.address);
	assert_int_equal(qps[0]->places.cqs[0].address, umems[1]->object.address);
}

static void a_blank_umem_is_not_taken_for_a_queue_that_may_be_in_a_gpu(void **state)
{
	struct devx_entry *first, *second;

	add(DEVX_UMEM, 99)->object.length = QUEUE_SIZE;
	first = add_qp(QPN, 0);
	add_umem(QUEUE_SIZE);
	add(DEVX_UMEM, 98)->object.length = QUEUE_SIZE;
	second = add_qp(QPN + 1, 0);
	locate();
	assert_true(!first->places.lacks_sq && !first->places.sq && first->places.sq_wqebbs);
	assert_true(second->places.lacks_sq);
}

static void a_record_that_the_firmware_does_not_name_has_to_fit_alone(void **state)
{
	struct devx_entry *other = add_umem(PAGE), *umem = add_umem(QUEUE_SIZE),
			  *qp = add_qp(QPN, 0);

	qp->context.dbrec = (struct devx_memory){ .offset = 0x123456000 + 128 };
	locate();
	assert_true(qp->places.lacks_sq);

	post(umem, QPN, memory_of(records) + 128, 300);
	((uint32_t *)(memory_of(other) + 128))[1] = htobe32(300);
	locate();
	assert_true(qp->places.lacks_sq);

	post(umem, QPN, memory_of(records) + 128, 301);
	locate();
	assert_int_equal(qp->places.sq_dbrec, records->object.address + 128 + 4);
}

static void an_unused_record_of_ucx_is_known_by_its_label(void **state)
{
	struct devx_entry *qp;

	add_umem(PAGE);
	add_umem(QUEUE_SIZE);
	qp = add_qp(QPN + 3, 0);
	qp->context.dbrec.umem = 0;
	memcpy(memory_of(records) + 192 + 8, (uint64_t[]){ records->object.number, 192 }, 16);
	locate();
	assert_int_equal(qp->places.sq_dbrec, records->object.address + 192 + 4);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(unused_queues_are_placed_where_nothing_else_is_left),
		TEST(queues_that_are_alike_wait_until_one_is_used),
		TEST(a_blank_umem_is_not_taken_for_a_queue_that_may_be_in_a_gpu),
		TEST(a_record_that_the_firmware_does_not_name_has_to_fit_alone),
		TEST(an_unused_record_of_ucx_is_known_by_its_label),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
