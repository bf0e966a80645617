/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Accesses the elements of a BPF map as libbpf does, but without making the kernel skip kprobes. */
#ifndef HOST_BPF_ENTRIES_H
#define HOST_BPF_ENTRIES_H

#include <stddef.h>
#include <stdint.h>

int entries_find(int fd, const void *key, void *value);
int entries_put(int fd, const void *key, const void *value, uint64_t flags);
void entries_remove(int fd, const void *key);

/* Visits each entry of a hash map. `take` may remove the entry that it is given. */
int entries_each(int fd, size_t key_size, size_t value_size,
		 void (*take)(void *context, const void *key, const void *value), void *context);

#endif
