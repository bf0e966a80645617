// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The search of libmlx5's private objects, in layouts that are shifted and padded, and in garbage.
 */
#include "unit.h"

#include <unistd.h>

#include "host/libmlx5.h"

#define OBJECT 0x55d0c0de1230ULL
#define HEAP 0x55d0c0df0010ULL
#define BUFFER 0x7f1234560000ULL
#define DBREC 0x7f1234500140ULL
#define CQN 0x4b3

/* Writes members one after another, as a compiler would. */
struct builder {
	struct libmlx5_object object;
	size_t at;
};

static struct builder begin(size_t head)
{
	return (struct builder){ { OBJECT, sizeof(((struct builder *)0)->object.words), {} },
				 head };
}

static uint64_t put(struct builder *builder, size_t size, uint64_t value)
{
	size_t at = (builder->at + size - 1) / size * size;

	memcpy((char *)builder->object.words + at, &value, size);
	builder->at = at + size;
	return OBJECT + at;
}

static uint64_t put_buf(struct builder *builder, uint64_t address, uint64_t size, size_t extra)
{
	uint64_t start = put(builder, 8, address);

	put(builder, 8, size);
	builder->at += 24 + extra;
	return start;
}

struct test_cq {
	size_t extra; /* what the release has added here and there */
	uint32_t entries, entry_size, arm_sn, cons_index;
	bool resized, resizing, short_lock;
};

static struct libmlx5_object make_cq(struct test_cq cq)
{
	struct builder builder = begin(VERBS_CQ_CQE);
	uint64_t size = (uint64_t)cq.entries * cq.entry_size, first, second;

	put(&builder, 4, cq.entries - 1);
	builder.at = 280 + cq.extra;
	first = put_buf(&builder, cq.resized ? BUFFER - 0x10000 : BUFFER, size, cq.extra);
	second = put_buf(&builder, cq.resized ? BUFFER : 0, size, cq.extra);
	put(&builder, 8, cq.resized ? second : first);
	put(&builder, 8, cq.resizing ? second : 0);
	put(&builder, 4, cq.resized ? cq.entries : 0);
	put(&builder, 4, 255);
	put(&builder, 4, UINT32_MAX);
	put(&builder, 4, 0);
	if (!cq.short_lock)
		put(&builder, 4, 1);
	put(&builder, 4, CQN);
	put(&builder, 4, cq.cons_index);
	put(&builder, 8, DBREC);
	if (cq.extra)
		put(&builder, 8, HEAP);
	put(&builder, 4, 0);
	put(&builder, 4, cq.arm_sn);
	put(&builder, 4, cq.entry_size);
	put(&builder, 4, cq.resized ? cq.entry_size : 0);
	return builder.object;
}

static void a_cq_is_found_in_any_release(void **state)
{
	for (unsigned int i = 0; i < 128; i++) {
		struct test_cq cq = { i % 4 * 16UL,
				      i & 4 ? 2 : 4096,
				      i & 8 ? 128 : 64,
				      i & 16 ? 64 : 128,
				      0x1000000,
				      i & 32,
				      false,
				      i & 64 };
		struct libmlx5_object object = make_cq(cq);
		struct cq_place place = {};
		uint32_t cqn;

		assert_int_equal(libmlx5_find_cq(&object, &place, &cqn), 0);
		assert_int_equal(place.address, BUFFER);
		assert_int_equal(place.dbrec, DBREC);
		assert_int_equal(place.entries, cq.entries);
		assert_int_equal(place.entry_size, cq.entry_size);
		assert_int_equal(cqn, CQN);
	}
}

static int find_cq(struct test_cq cq)
{
	struct libmlx5_object object = make_cq(cq);

	return libmlx5_find_cq(&object, &(struct cq_place){}, &(uint32_t){ 0 });
}

static void a_cq_that_is_changing_or_misshapen_is_not(void **state)
{
	assert_int_equal(
		find_cq((struct test_cq){ .entries = 256, .entry_size = 64, .resizing = true }),
		-EAGAIN);
	assert_int_equal(find_cq((struct test_cq){ .entries = 255, .entry_size = 64 }), -ENOENT);
	assert_int_equal(find_cq((struct test_cq){ .entries = 256, .entry_size = 32 }), -ENOENT);
	assert_int_equal(
		find_cq((struct test_cq){ .entries = 2 * CQ_MAX_ENTRIES, .entry_size = 64 }),
		-ENOENT);
}

struct test_qp {
	size_t extra;
	uint32_t rq_bytes, wqebbs;
	uint32_t building; /* the WQEBB that the ibv_wr_* functions last wrote */
	bool is_separate;
};

static struct libmlx5_object make_qp(struct test_qp qp)
{
	uint64_t size = qp.wqebbs * 64ULL, offset = qp.is_separate ? 0 : qp.rq_bytes;
	uint64_t start = BUFFER + offset;
	struct builder builder = begin(440 + qp.extra);

	put(&builder, 8, OBJECT);
	put_buf(&builder, qp.is_separate ? BUFFER - 0x100000 : BUFFER,
		qp.rq_bytes + (qp.is_separate ? 0 : size), qp.extra);
	put(&builder, 8, 0);
	put_buf(&builder, qp.is_separate ? BUFFER : 0, qp.is_separate ? size : 0, qp.extra);
	put(&builder, 8, HEAP);
	put(&builder, 8, size ? start + qp.building * 64ULL + 32 : 0);
	put(&builder, 8, size ? start + qp.building * 64ULL : 0);
	put(&builder, 8, 0);
	put(&builder, 8, start);
	put(&builder, 8, size ? HEAP + 0x1030 : 0);
	put(&builder, 8, size ? HEAP + 0x2030 : 0);
	builder.at += 12 + qp.extra;
	put(&builder, 4, qp.wqebbs);
	put(&builder, 4, qp.wqebbs / 2);
	builder.at += 20;
	put(&builder, 4, 6);
	put(&builder, 4, offset);
	put(&builder, 8, start + size);
	put(&builder, 8, size ? HEAP + 0x3000 : 0);
	put(&builder, 8, DBREC);
	put(&builder, 8, HEAP + 0x4000);
	return builder.object;
}

static void assert_sq_is_found(struct test_qp qp)
{
	struct libmlx5_object object = make_qp(qp);
	struct libmlx5_sq sq;

	assert_int_equal(libmlx5_find_sq(&object, &sq), 0);
	assert_int_equal(sq.buffer, BUFFER);
	assert_int_equal(sq.start, BUFFER + (qp.is_separate ? 0 : qp.rq_bytes));
	assert_int_equal(sq.wqebbs, qp.wqebbs);
	assert_int_equal(sq.dbrec, DBREC);
	assert_int_equal(sq.is_separate, qp.is_separate);
}

static void a_send_queue_is_found_wherever_its_owner_is_writing(void **state)
{
	static const uint32_t rq_bytes[] = { 0, 64, 8192 };

	for (unsigned int i = 0; i < 3 * 4 * 2; i++)
		for (uint32_t building = 0; building < 256; building++)
			assert_sq_is_found((struct test_qp){ i % 4 * 16UL, rq_bytes[i / 4 % 3], 256,
							     building, i / 12 });
}

static void a_qp_may_only_receive(void **state)
{
	struct libmlx5_object object = make_qp((struct test_qp){});

	assert_sq_is_found((struct test_qp){ .rq_bytes = 4096 });
	assert_int_equal(libmlx5_find_sq(&object, &(struct libmlx5_sq){}), -ENOENT);
}

static uint64_t next_random(uint64_t *seed)
{
	*seed = *seed * 6364136223846793005ULL + 1442695040888963407ULL;
	return *seed ^ *seed >> 29;
}

/* Real objects, with words replaced by noise and by each other, and cut short. */
static void garbage_gives_nothing_or_a_queue_of_a_possible_shape(void **state)
{
	uint64_t seed = 1;

	for (int round = 0; round < 20000; round++) {
		struct libmlx5_object object =
			round % 2 ? make_cq((struct test_cq){ .entries = 256, .entry_size = 64 }) :
				    make_qp((struct test_qp){ .rq_bytes = 64, .wqebbs = 256 });
		size_t count = ARRAY_SIZE(object.words);
		struct cq_place place;
		struct libmlx5_sq sq;

		for (int i = 0; i < round % 300; i++) {
			uint64_t other = object.words[next_random(&seed) % count];

			object.words[next_random(&seed) % count] =
				i % 2 ? other : next_random(&seed) >> i % 64;
		}
		if (round % 7 == 0)
			object.size = next_random(&seed) % object.size;
		if (!libmlx5_find_cq(&object, &place, &(uint32_t){ 0 }))
			assert_in_range((uint64_t)place.entries * place.entry_size, CQE_SIZE,
					2ULL * CQE_SIZE * CQ_MAX_ENTRIES);
		if (!libmlx5_find_sq(&object, &sq))
			assert_true(sq.wqebbs <= SQ_MAX_WQEBBS && sq.buffer <= sq.start);
	}
}

static void memory_that_is_not_there_is_an_error(void **state)
{
	int err = libmlx5_read_cq(getpid(), 8, &(struct cq_place){}, &(uint32_t){ 0 });

	/* QEMU's user mode, which runs the arm64 build, has no process_vm_readv(). */
	assert_true(err == -EFAULT || err == -ENOSYS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_cq_is_found_in_any_release),
		cmocka_unit_test(a_cq_that_is_changing_or_misshapen_is_not),
		cmocka_unit_test(a_send_queue_is_found_wherever_its_owner_is_writing),
		cmocka_unit_test(a_qp_may_only_receive),
		cmocka_unit_test(garbage_gives_nothing_or_a_queue_of_a_possible_shape),
		cmocka_unit_test(memory_that_is_not_there_is_an_error),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
