// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Reading the structures of modules whose BTF clashes with the kernel's, or is missing. */
#include "host/bpf/object.h"
#include "collect/discovery/route.h"
#include "unit.h"

/* With a number at each of those two offsets, in bits. */
static void add_struct(struct btf *btf, const char *name, int first, int second)
{
	int number = btf__add_int(btf, "int", 4, 0);

	assert_true(btf__add_struct(btf, name, 16) > 0);
	assert_int_equal(btf__add_field(btf, "port", number, first, 0), 0);
	assert_int_equal(btf__add_field(btf, "qp_num", number, second, 0), 0);
}

static void a_layout_that_the_kernel_would_shadow_is_found(void **state)
{
	struct btf *wanted = btf__new_empty(), *kernel = btf__new_empty(), *module;

	add_struct(wanted, "ib_qp", 0, 32);
	add_struct(wanted, "ib_pd", 0, 32);
	add_struct(wanted, "ib_device", 0, 32);
	add_struct(kernel, "ib_pd", 0, 64);
	add_struct(kernel, "ib_device", 0, 64);
	add_struct(kernel, "unread", 0, 64);
	module = btf__new_empty_split(kernel);
	add_struct(module, "ib_qp", 0, 96);
	add_struct(module, "ib_pd", 0, 64);
	add_struct(module, "unread", 0, 96);
	assert_null(btf_find_clash(wanted, kernel, module));

	add_struct(module, "ib_device", 0, 96);
	assert_string_equal(btf_find_clash(wanted, kernel, module), "ib_device");
	btf__free(module);
	btf__free(kernel);
	btf__free(wanted);
}

static void a_peeked_mtu_counts_only_if_its_neighbours_agree(void **state)
{
	const struct nldev_resource answer = {
		.state = QP_STATE_RTS, .rq_psn = 11, .sq_psn = 22, .peer_qpn = 33
	};
	const struct peeked_attributes right = { QP_STATE_RTS, 0, 3, {}, 11, 22, 33, {} };
	struct qp_peek peek = { .attributes = right };

	assert_int_equal(route_mtu_of_peek(&peek, &answer), 1024);
	/* As if a field had been put in before the PSNs. */
	peek.attributes = (struct peeked_attributes){ QP_STATE_RTS, 0, 3, {}, 0, 11, 22, {} };
	assert_int_equal(route_mtu_of_peek(&peek, &answer), 0);
	peek.attributes = right;
	peek.attributes.mtu = 6;
	assert_int_equal(route_mtu_of_peek(&peek, &answer), 0);
	assert_int_equal(route_mtu_of_peek(&(struct qp_peek){}, &answer), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_layout_that_the_kernel_would_shadow_is_found),
		cmocka_unit_test(a_peeked_mtu_counts_only_if_its_neighbours_agree),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
