// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/registry/hooking.h"

#include <errno.h>

static bool suits(enum hook_use use, enum hook_method discovery, enum hook_method method)
{
	if (use == HOOK_FOR_COMMANDS)
		return method == discovery || method == HOOK_NO_BTF;
	if (method == HOOK_MIXED)
		return use == HOOK_FOR_SOFT_DATA_PATH && object_prefers_kprobes();
	/* On a data path, fentry's lower cost is worth an occasional skipped run. */
	if (method == HOOK_FENTRY)
		return use != HOOK_FOR_DISCOVERY || !object_prefers_kprobes();
	return method == HOOK_KPROBES;
}

bool hook_next_method(enum hook_use use, enum hook_method discovery, enum hook_method *method)
{
	while (*method < HOOK_NO_BTF)
		if (suits(use, discovery, ++*method))
			return true;
	return false;
}

int hook_kprobe(const struct bpf_program *program, struct bpf_link **link, bool on_return,
		const char *const *functions)
{
	if (!bpf_program__autoload(program))
		return 0;
	for (; *functions && !*link; functions++)
		*link = bpf_program__attach_kprobe(program, on_return, *functions);
	return *link ? 0 : -errno;
}
