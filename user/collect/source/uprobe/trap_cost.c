// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/source/uprobe/trap_cost.h"

#include <sys/param.h>
#include <unistd.h>

#include "host/proc.h"
#include "util/thread.h"
#include "util/util.h"

/* The highest that has been published for real hardware. */
#define ASSUMED_NS 2600.0
#define ROUNDS 4
#define CALLS 32

/*
 * The kernel has to single-step a function that begins as this one does. That costs more than
 * most providers' functions, which makes up for the counting that is not done here.
 */
static __attribute__((noinline)) long probe_target(long number)
{
	return number + 1;
}

static double time_calls(void)
{
	long (*volatile call)(long) = probe_target;
	uint64_t least_ns = UINT64_MAX;

	for (int round = 0; round < ROUNDS; round++) {
		uint64_t start_ns = thread_cpu_ns(), spent_ns;

		for (int i = 0; i < CALLS; i++)
			call(0);
		spent_ns = thread_cpu_ns() - start_ns;
		least_ns = MIN(least_ns, spent_ns);
	}
	return (double)least_ns / CALLS;
}

double trap_cost_ns(struct uprobes *uprobes)
{
	struct uprobe_target target = { .pid = getpid(), .thread = getpid() };
	uintptr_t address = (uintptr_t)probe_target;
	double cost_ns = 0;
	struct proc_code code;
	int fd = proc_find_code(target.pid, address, &code) ?: proc_open_code(target.pid, &code);

	if (fd >= 0) {
		struct uprobe_site site = { address - code.start + code.offset, ROLE_POST_SEND };

		if (!uprobes_attach(uprobes, &target, fd, &site, 1))
			cost_ns = time_calls();
		uprobes_detach(uprobes, &target, false);
		close(fd);
	}
	log_debug("a trap takes %.0f ns", cost_ns);
	return cost_ns > 0 ? cost_ns : ASSUMED_NS;
}
