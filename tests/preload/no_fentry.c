// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Preloaded, it makes the kernel seem to have no trampolines, as older arm64 kernels have none. */
#include <dlfcn.h>
#include <errno.h>
#include <linux/bpf.h>
#include <stdarg.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The kernel's own, which user space has no name for. */
#define ENOTSUPP 524

/* A raw tracepoint is opened by name, and fentry and fexit with none. */
static bool attaches_trampoline(long command, const union bpf_attr *attributes)
{
	if (command == BPF_LINK_CREATE)
		return attributes->link_create.attach_type == BPF_TRACE_FENTRY ||
		       attributes->link_create.attach_type == BPF_TRACE_FEXIT;
	return command == BPF_RAW_TRACEPOINT_OPEN && !attributes->raw_tracepoint.name;
}

long syscall(long number, ...)
{
	long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
	va_list arguments;
	long words[6];

	va_start(arguments, number);
	for (int i = 0; i < 6; i++)
		words[i] = va_arg(arguments, long);
	va_end(arguments);
	if (number == SYS_bpf && attaches_trampoline(words[0], (const union bpf_attr *)words[1])) {
		errno = ENOTSUPP;
		return -1;
	}
	return real(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
