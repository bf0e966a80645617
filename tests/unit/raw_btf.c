// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What is extracted from the kernel's and a module's BTF, as libbpf then reads it. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "host/bpf/raw_btf.h"
#include "unit.h"

/* Enough that the file has many pages, and that names share chains. */
#define FUNCTIONS 20000

static struct raw_btf *open_copy(struct paged *file, const struct btf *btf,
				 const struct raw_btf *base)
{
	int fd = memfd_create("btf", 0);
	uint32_t size;
	const void *data = btf__raw_data(btf, &size);

	assert_int_equal(write(fd, data, size), size);
	assert_int_equal(paged_open(file, fd, size), 0);
	return raw_btf_open(file, base);
}

static struct btf *make_kernel(void)
{
	struct btf *btf = btf__new_empty();
	int number = btf__add_int(btf, "int", 4, BTF_INT_SIGNED);
	int prototype = btf__add_func_proto(btf, number), alias;
	char name[32];

	for (int i = 0; i < FUNCTIONS; i++) {
		snprintf(name, sizeof(name), "function_%d", i);
		btf__add_func(btf, name, BTF_FUNC_STATIC, prototype);
	}
	alias = btf__add_typedef(btf, "s32", btf__add_const(btf, number));
	btf__add_struct(btf, "entry", 8);
	btf__add_field(btf, "first", alias, 0, 0);
	btf__add_field(btf, "flag", number, 35, 2);
	btf__add_enum(btf, "kind", 4);
	btf__add_enum_value(btf, "KIND_QP", 7);
	return btf;
}

static struct btf *make_module(struct btf *kernel)
{
	struct btf *btf = btf__new_empty_split(kernel);
	int entry = btf__find_by_name(kernel, "entry"), number = btf__find_by_name(kernel, "int");
	int array = btf__add_array(btf, number, entry, 3), pointer = btf__add_ptr(btf, entry);

	btf__add_struct(btf, "qp", 40);
	btf__add_field(btf, "next", pointer, 0, 0);
	btf__add_field(btf, "entries", array, 128, 0);
	btf__add_struct(btf, "entry", 64);
	btf__add_struct(btf, "unwanted", 0);
	btf__add_func(btf, "qp", BTF_FUNC_STATIC, btf__add_func_proto(btf, number));
	return btf;
}

static const struct btf_type *only_one(const struct btf *btf, const char *name)
{
	const struct btf_type *found = NULL;

	for (uint32_t id = 1; id < btf__type_cnt(btf); id++) {
		if (strcmp(btf__name_by_offset(btf, btf__type_by_id(btf, id)->name_off), name) != 0)
			continue;
		assert_null(found);
		found = btf__type_by_id(btf, id);
	}
	return found;
}

static void check_extract(const struct btf *btf)
{
	const struct btf_type *qp = only_one(btf, "qp"), *entry = only_one(btf, "entry");

	assert_null(only_one(btf, "unwanted"));
	assert_null(only_one(btf, "absent"));
	assert_int_equal(btf_enum(only_one(btf, "kind"))->val, 7);
	/* The kernel's comes before the module's. */
	assert_int_equal(entry->size, 8);
	assert_true(btf_is_int(btf__type_by_id(btf, btf_members(entry)[0].type)));
	assert_int_equal(btf_member_bit_offset(entry, 1), 35);
	assert_int_equal(btf_member_bitfield_size(entry, 1), 2);
	assert_true(btf_is_ptr(btf__type_by_id(btf, btf_members(qp)[0].type)));
	assert_string_equal(btf__name_by_offset(btf, btf_members(qp)[1].name_off), "entries");
	assert_int_equal(btf_member_bit_offset(qp, 1), 128);
	assert_int_equal(btf__resolve_size(btf, btf_members(qp)[1].type), 24);
}

static void types_and_functions_are_found_as_libbpf_finds_them(void **state)
{
	struct btf *kernel = make_kernel(), *module = make_module(kernel);
	struct btf *wanted = btf__new_empty(), *extract;
	struct raw_btf *sources[2];
	struct paged files[2];
	size_t size;
	void *data;

	sources[0] = open_copy(&files[0], kernel, NULL);
	sources[1] = open_copy(&files[1], module, sources[0]);
	assert_int_equal(raw_btf_find(sources[0], BTF_KIND_FUNC, "function_12345"),
			 btf__find_by_name(kernel, "function_12345"));
	assert_int_equal(raw_btf_find(sources[1], BTF_KIND_FUNC, "qp"),
			 btf__find_by_name_kind(module, "qp", BTF_KIND_FUNC));
	assert_int_equal(raw_btf_find(sources[0], BTF_KIND_FUNC, "function_"), 0);
	assert_int_equal(raw_btf_find(sources[0], BTF_KIND_FUNC, "entry"), 0);

	btf__add_struct(wanted, "qp___older", 0);
	btf__add_struct(wanted, "entry", 0);
	btf__add_struct(wanted, "absent", 0);
	btf__add_enum(wanted, "kind", 4);
	data = raw_btf_extract(wanted, sources, 2, &size);
	extract = btf__new(data, size);
	assert_non_null(extract);
	check_extract(extract);

	for (int i = 0; i < 2; i++) {
		assert_int_equal(files[i].error, 0);
		raw_btf_free(sources[i]);
		paged_close(&files[i]);
	}
	free(data);
	btf__free(extract);
	btf__free(wanted);
	btf__free(module);
	btf__free(kernel);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(types_and_functions_are_found_as_libbpf_finds_them),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
