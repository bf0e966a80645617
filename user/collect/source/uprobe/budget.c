// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/source/uprobe/budget.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "host/proc.h"
#include "util/thread.h"
#include "util/util.h"

/* A process saves up the budget of this long, so that a short burst is counted whole. */
#define SAVED_SECONDS 5
/* A sample spends the budget of this long. Attaching has a cost too, so samples are rare. */
#define SAMPLE_SECONDS 2
#define MIN_TICK_NS (5.0 * NS_PER_MS)
#define MAX_TICK_NS (50.0 * NS_PER_MS)

/* The highest that has been published for real hardware. */
#define ASSUMED_TRAP_NS 2600.0
/* Traps are charged once their cost is known, or else after this long. */
#define MAX_MEASUREMENT_NS NS_PER_SECOND
#define ROUNDS 4
#define CALLS 32

/*
 * The kernel has to single-step a function that begins as this one does. That costs more than
 * most providers' functions, which makes up for the counting that is not done here.
 */
static __attribute__((noinline)) long trap_target(long number)
{
	return number + 1;
}

static double time_calls(void)
{
	long (*volatile call)(long) = trap_target;
	uint64_t min_ns = UINT64_MAX;

	for (int round = 0; round < ROUNDS; round++) {
		uint64_t start_ns = thread_cpu_ns(), spent_ns;

		for (int i = 0; i < CALLS; i++)
			call(0);
		spent_ns = thread_cpu_ns() - start_ns;
		min_ns = MIN(min_ns, spent_ns);
	}
	return (double)min_ns / CALLS;
}

struct measurement {
	const struct uprobes *uprobes;
	struct link_series *series;
	struct uprobe_target target;
	double cost_ns;
};

/* The cost of a trap differs tenfold between hosts, so it is measured, on the job's own worker. */
static void measure_trap(void *data)
{
	struct measurement *measurement = data;
	struct uprobe_target *target = &measurement->target;
	uintptr_t address = (uintptr_t)trap_target;
	struct proc_code code;
	int fd;

	target->pid = target->thread = getpid();
	fd = proc_find_code(target->pid, address, &code) ?: proc_open_code(target->pid, &code);
	if (fd >= 0) {
		struct uprobe_site site = { address - code.start + code.offset, ROLE_POST_SEND };

		if (!uprobes_attach(measurement->uprobes, target, measurement->series, fd, &site,
				    1))
			measurement->cost_ns = time_calls();
		close(fd);
	}
	links_end(measurement->series);
}

static void start_measurement(struct budget *budget)
{
	static const struct job_kind kind = { JOB_OTHER, sizeof(struct measurement), measure_trap,
					      NULL };
	struct links *links = uprobes_links(budget->uprobes);
	uint64_t number = links_new_target(links);
	struct measurement measurement = { budget->uprobes, links_begin(links, number),
					   .target.number = number };

	budget->measurement_ns = clock_ns();
	budget->measurement = job_start(&kind, 0, &measurement);
	if (!budget->measurement)
		links_end(measurement.series);
}

static void update_trap_cost(struct budget *budget)
{
	const struct measurement *measurement;

	if (!budget->measurement_ns)
		start_measurement(budget);
	measurement = job_result(budget->measurement);
	if (measurement) {
		log_debug("a trap takes %.0f ns", measurement->cost_ns);
		budget->trap_ns = measurement->cost_ns > 0 ? measurement->cost_ns : ASSUMED_TRAP_NS;
		uprobes_detach(budget->uprobes, &measurement->target, true);
		job_release(budget->measurement);
		budget->measurement = NULL;
	} else if (budget->trap_ns == 0 &&
		   clock_ns() > budget->measurement_ns + MAX_MEASUREMENT_NS) {
		budget->trap_ns = ASSUMED_TRAP_NS;
	}
}

static double charge(struct budget *budget, struct process_budget *process)
{
	uint64_t traps = budget->maps->trap_counters[process->target->counter].traps;
	double cost_ns = (double)(traps - process->traps) * budget->trap_ns;

	process->traps = traps;
	return token_bucket_spend(&process->time, cost_ns, clock_ns());
}

/* Traps go on until the kernel has removed the uprobes. They are charged, and delay the sample. */
static void detach(struct budget *budget, struct process_budget *process)
{
	budget->maps->trap_counters[process->target->counter].closed = true;
	process->off = true;
	process->was_off = true;
	uprobes_detach(budget->uprobes, process->target, true);
	log_debug("pid %d: the uprobes are over their budget", process->target->pid);
}

static uint64_t work(void *context)
{
	struct budget *budget = context;
	double tick_ns = MAX_TICK_NS;
	struct process_budget *process;

	if (LIST_EMPTY(&budget->processes))
		return UINT64_MAX;
	update_trap_cost(budget);
	if (budget->trap_ns == 0)
		return clock_ns() + (uint64_t)MIN_TICK_NS;
	LIST_FOREACH(process, &budget->processes, link) {
		double balance_ns = charge(budget, process);

		if (!process->off && balance_ns < 0)
			detach(budget, process);
		/* One thread cannot spend faster than time passes. */
		if (!process->off)
			tick_ns = MIN(tick_ns, balance_ns);
	}
	return clock_ns() + (uint64_t)MAX(tick_ns, MIN_TICK_NS);
}

int budget_start(struct budget *budget, struct uprobes *uprobes, const struct maps *maps,
		 double share)
{
	int err;

	*budget = (struct budget){ .uprobes = uprobes, .maps = maps, .share = share };
	err = thread_start(&budget->thread, "uprobe-budget", work, budget);
	if (!err)
		budget->counter_is_taken = must_alloc(maps->trap_counter_count * sizeof(bool));
	return err;
}

void budget_stop(struct budget *budget)
{
	if (budget->counter_is_taken)
		thread_stop(&budget->thread);
	job_release(budget->measurement);
	free(budget->counter_is_taken);
}

/* Counters are used in turn, since uprobes that are being detached still add to their old one. */
static uint32_t take_counter(struct budget *budget)
{
	uint32_t count = budget->maps->trap_counter_count - 1;

	for (uint32_t i = 0; i < count; i++) {
		budget->last_counter = budget->last_counter % count + 1;
		if (!budget->counter_is_taken[budget->last_counter]) {
			budget->counter_is_taken[budget->last_counter] = true;
			return budget->last_counter;
		}
	}
	return 0;
}

int budget_open(struct budget *budget, struct process_budget *process, struct uprobe_target *target)
{
	double per_second = budget->share * NS_PER_SECOND;

	if (budget->share == 0 || process->target)
		return 0;
	target->counter = take_counter(budget);
	if (!target->counter)
		return -E2BIG;
	budget->maps->trap_counters[target->counter].closed = false;
	process->target = target;
	process->traps = budget->maps->trap_counters[target->counter].traps;
	process->time = token_bucket_new(per_second, per_second * SAVED_SECONDS, clock_ns());
	LIST_INSERT_HEAD(&budget->processes, process, link);
	thread_wake(&budget->thread);
	return 0;
}

void budget_close(struct budget *budget, struct process_budget *process)
{
	if (!process->target)
		return;
	budget->counter_is_taken[process->target->counter] = false;
	LIST_REMOVE(process, link);
	process->target = NULL;
}

bool budget_resume(struct budget *budget, struct process_budget *process)
{
	if (!process->off || process->time.balance < process->time.per_second * SAMPLE_SECONDS)
		return false;
	/* An old uprobe that was still in place would count everything a second time. */
	if (!uprobes_are_detached(budget->uprobes, process->target))
		return false;
	/* A call that was under way then may have left a batch behind. */
	uprobes_detach(budget->uprobes, process->target, true);
	budget->maps->trap_counters[process->target->counter].closed = false;
	process->off = false;
	thread_wake(&budget->thread);
	return true;
}
