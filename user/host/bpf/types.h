/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Whether CO-RE would take a module's structures from that very module. */
#ifndef HOST_BPF_TYPES_H
#define HOST_BPF_TYPES_H

#include <bpf/btf.h>

/*
 * libbpf prefers the kernel's own BTF to any module's. A vendor's module can have another layout
 * for a structure that the kernel was built with too. Returns the name of the first in `wanted`,
 * or NULL. `module` is split from `kernel`.
 */
const char *types_find_clash(const struct btf *wanted, const struct btf *kernel,
			     const struct btf *module);
/* The same for a loaded module. An in-tree module never clashes. */
const char *types_find_module_clash(const struct btf *wanted, const char *module);

#endif
