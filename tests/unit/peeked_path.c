// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Finding a QP's addresses in an ib_qp_attr whose layout is not known. */
#include "unit.h"

#include "collect/discovery/peeked_path.h"

#define DEVICE 0xffff888004560000ULL
#define SGID_INDEX 3

static const uint8_t peer[GID_SIZE] = { [10] = 0xff, 0xff, 192, 0, 2, 9 };
static const uint8_t local[GID_SIZE] = { [10] = 0xff, 0xff, 192, 0, 2, 1 };
static const uint8_t global[GID_SIZE] = { 0x20, 0x01, 0x0d, 0xb8, [8] = 0x20, [15] = 7 };
static const uint8_t none[GID_SIZE];
static const struct nldev_resource answer = { .state = QP_STATE_RTS, .port = 1, .peer_qpn = 33 };

struct layout {
	size_t before_path, after_grh; /* words that a vendor has added */
	bool has_byte_port;
};

/* Returns the words that follow it. A LID makes it an InfiniBand path. */
static uint32_t *put_path(uint32_t *words, struct layout layout, const uint8_t *gid, uint16_t lid)
{
	uint32_t has_grh = gid != none;

	memcpy(words + 2, gid, GID_SIZE);
	words[7] = has_grh ? SGID_INDEX | 64 << 8 : 0;
	words += 8 + layout.after_grh;
	if (layout.has_byte_port) {
		*words++ = 1 << 16 | has_grh << 24;
	} else {
		words[1] = 1;
		words[2] = has_grh;
		words += 3;
	}
	words[0] = lid ? 1 : 2;
	words[1] = lid;
	return words + 3;
}

/* The P_Key indices, depths of 8 and 2, the RNR timer, the port, the ACK timeout and the retries.
 */
static void put_tail(uint32_t *words, struct layout layout)
{
	words[1] = 8 << 16 | 2 << 24;
	words[2] = layout.has_byte_port ? 12 | 1 << 8 | 14 << 16 | 7 << 24 : 12;
	words[3] = layout.has_byte_port ? 7 : 1;
	words[4] = layout.has_byte_port ? 0 : 14 | 7 << 8 | 7 << 16;
}

static struct qp_peek peek_of(struct layout layout, const uint8_t *gid, uint16_t lid)
{
	struct qp_peek peek = { .attributes = { .state = QP_STATE_RTS,
						.peer_qpn = 33,
						.rest = { 15, 1, 1, 1, 1, 1, 2 } } };
	uint32_t *words = put_path(peek.attributes.rest + 8 + layout.before_path, layout, gid, lid);

	words = put_path(words, layout, local, lid ? 99 : 0);
	/* With the longest paths, it lies beyond what the kprobe copies. */
	if (layout.after_grh < 6)
		put_tail(words, layout);
	return peek;
}

static void the_primary_path_is_found_in_any_layout(void **state)
{
	for (unsigned int i = 0; i < 32; i++) {
		struct layout layout = { i % 4 * 4UL, i / 4 % 4 * 2UL, i / 16 };
		const struct {
			const uint8_t *gid;
			uint16_t lid;
		} paths[] = {
			{ peer, 0 }, { global, 0 }, { none, 1 }, { none, 7 }, { global, 257 }
		};

		for (size_t j = 0; j < ARRAY_SIZE(paths); j++) {
			struct qp_peek peek = peek_of(layout, paths[j].gid, paths[j].lid);
			struct qp_path path = peeked_path(&peek, &answer);

			assert_true(path.is_known);
			assert_memory_equal(path.peer_gid, paths[j].gid, GID_SIZE);
			assert_int_equal(path.peer_lid, paths[j].lid);
			assert_int_equal(path.has_rights, layout.after_grh < 6);
			assert_int_equal(path.access, path.has_rights ? 15 : 0);
			assert_int_equal(path.max_rd_atomic, path.has_rights ? 8 : 0);
			assert_int_equal(path.max_dest_rd_atomic, path.has_rights ? 2 : 0);
		}
	}
}

static void what_does_not_check_out_gives_no_address(void **state)
{
	static const uint8_t multicast[GID_SIZE] = { 0xff, 0x12 };
	struct qp_peek peek = peek_of((struct layout){}, multicast, 0);

	assert_false(peeked_path(&peek, &answer).is_known);
	peek = peek_of((struct layout){}, none, 0);
	assert_false(peeked_path(&peek, &answer).is_known);
	peek = peek_of((struct layout){}, peer, 0);
	peek.attributes.peer_qpn++;
	assert_false(peeked_path(&peek, &answer).is_known);
}

static void only_the_entry_that_the_grh_names_is_the_local_gid(void **state)
{
	struct qp_peek peek = peek_of((struct layout){}, peer, 0);
	struct peeked_gid entry = { .device = DEVICE, .type = 2, .index = SGID_INDEX, .port = 1 };

	/* A PD names its device in the same place, and has a pointer next. */
	memcpy(entry.gid, &(uint64_t){ 0xffff8bcf88d1fa20 }, sizeof(uint64_t));
	peek.gids[0] = entry;
	memcpy(entry.gid, local, GID_SIZE);
	peek.gids[2] = entry;
	peek.gids[2].index++;
	assert_memory_equal(peeked_path(&peek, &answer).local_gid, none, GID_SIZE);
	peek.gids[1] = entry;
	assert_memory_equal(peeked_path(&peek, &answer).local_gid, local, GID_SIZE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_primary_path_is_found_in_any_layout),
		cmocka_unit_test(what_does_not_check_out_gives_no_address),
		cmocka_unit_test(only_the_entry_that_the_grh_names_is_the_local_gid),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
