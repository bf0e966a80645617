/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * BTF that is indexed by name, and otherwise read as it is needed. libbpf holds two copies of the
 * kernel's while it parses it, does that again for each object, and then searches all of it for
 * every name.
 */
#ifndef HOST_BPF_RAW_BTF_H
#define HOST_BPF_RAW_BTF_H

#include <bpf/btf.h>
#include <stdint.h>

#include "host/bpf/paged.h"

#define RAW_BTF_CHAINS 8192

struct raw_btf {
	const struct raw_btf *base; /* the kernel's, if this is a module's */
	struct paged *file;
	size_t types_at;
	size_t strings_at;
	uint32_t first_id;
	uint32_t count;
	uint32_t first_string;
	uint32_t strings_size;
	struct raw_btf_entry *entries;
	uint32_t chains[RAW_BTF_CHAINS]; /* the first id for each hash of a name */
};

/* `file` must outlive the result. It is trusted, as it is the kernel's. NULL if it is no BTF. */
struct raw_btf *raw_btf_open(struct paged *file, const struct raw_btf *base);
/* Takes NULL. */
void raw_btf_free(struct raw_btf *btf);

/* The id of a function or type that `btf` itself has, or zero. `kind` is a BTF_KIND_*. */
uint32_t raw_btf_find(const struct raw_btf *btf, int kind, const char *name);

/*
 * Makes a small BTF against which CO-RE relocates `wanted` as it would against all the `sources`.
 * Each type is taken from the first source that has its name. The caller frees the result.
 */
void *raw_btf_extract(const struct btf *wanted, struct raw_btf *const *sources, size_t count,
		      size_t *size);

#endif
