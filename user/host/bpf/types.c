// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Whether CO-RE would take a module's structures from that very module. */
#include "host/bpf/object.h"

#include <string.h>

#include "host/system.h"

/* The first structure of that name from the id `from` on, or NULL. */
static const struct btf_type *find_struct(const struct btf *btf, __u32 from, const char *name)
{
	for (__u32 id = from; id < btf__type_cnt(btf); id++) {
		const struct btf_type *type = btf__type_by_id(btf, id);

		if (btf_is_struct(type) && !strcmp(btf__name_by_offset(btf, type->name_off), name))
			return type;
	}
	return NULL;
}

/* A module's BTF has the kernel's strings too. */
static bool are_alike(const struct btf *module, const struct btf_type *a, const struct btf_type *b)
{
	if (a->size != b->size || btf_vlen(a) != btf_vlen(b))
		return false;
	for (int i = 0; i < btf_vlen(a); i++)
		if (btf_member_bit_offset(a, i) != btf_member_bit_offset(b, i) ||
		    strcmp(btf__name_by_offset(module, btf_members(a)[i].name_off),
			   btf__name_by_offset(module, btf_members(b)[i].name_off)) != 0)
			return false;
	return true;
}

const char *btf_find_clash(const struct btf *wanted, const struct btf *kernel,
			   const struct btf *module)
{
	for (__u32 id = 1; id < btf__type_cnt(wanted); id++) {
		const struct btf_type *type = btf__type_by_id(wanted, id), *own, *kernels;
		const char *name = btf__name_by_offset(wanted, type->name_off);

		if (!btf_is_struct(type) || !name[0])
			continue;
		own = find_struct(module, btf__type_cnt(kernel), name);
		kernels = own ? find_struct(kernel, 1, name) : NULL;
		if (kernels && !are_alike(module, own, kernels))
			return name;
	}
	return NULL;
}

const char *btf_find_module_clash(const struct btf *wanted, const char *name)
{
	struct btf *kernel = system_module_is_foreign(name) ? btf__load_vmlinux_btf() : NULL;
	struct btf *module = kernel ? btf__load_module_btf(name, kernel) : NULL;
	const char *clash = module ? btf_find_clash(wanted, kernel, module) : NULL;

	btf__free(module);
	btf__free(kernel);
	return clash;
}
