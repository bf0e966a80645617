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
/* A sample spends the budget of this long. Putting probes on has a cost too, so they are rare. */
#define SAMPLE_SECONDS 2
#define SHORTEST_TICK_NS (5.0 * NS_PER_MS)
#define LONGEST_TICK_NS (50.0 * NS_PER_MS)

/* The highest that has been published for real hardware. */
#define ASSUMED_TRAP_NS 2600.0
#define ROUNDS 4
#define CALLS 32

struct budget {
	struct thread thread;
	struct uprobes *uprobes;
	const struct maps *maps;
	LIST_HEAD(, budget_account) accounts;
	bool *meter_is_taken;
	uint32_t last_meter;
	double share;
	double trap_ns; /* zero until it has been measured */
};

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

/* The cost of a trap differs tenfold between hosts, so it is measured, on this process. */
static double trap_cost_ns(struct uprobes *uprobes)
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
	return cost_ns > 0 ? cost_ns : ASSUMED_TRAP_NS;
}

static double charge(struct budget *budget, struct budget_account *account)
{
	uint64_t traps = budget->maps->meters[account->target->meter].traps;
	double cost_ns = (double)(traps - account->traps) * budget->trap_ns;

	account->traps = traps;
	return token_bucket_spend(&account->time, cost_ns, clock_ns());
}

/* Traps go on until the kernel has removed the probes. They are charged, and delay the sample. */
static void detach(struct budget *budget, struct budget_account *account)
{
	budget->maps->meters[account->target->meter].closed = true;
	account->off = true;
	account->was_off = true;
	uprobes_detach(budget->uprobes, account->target, false);
	log_debug("pid %d: the probes are over their budget", account->target->pid);
}

static uint64_t work(void *context)
{
	struct budget *budget = context;
	double tick_ns = LONGEST_TICK_NS;
	struct budget_account *account;

	if (LIST_EMPTY(&budget->accounts))
		return UINT64_MAX;
	if (budget->trap_ns == 0)
		budget->trap_ns = trap_cost_ns(budget->uprobes);
	LIST_FOREACH(account, &budget->accounts, link) {
		double balance_ns = charge(budget, account);

		if (!account->off && balance_ns < 0)
			detach(budget, account);
		/* One thread cannot spend faster than time passes. */
		if (!account->off)
			tick_ns = MIN(tick_ns, balance_ns);
	}
	return clock_ns() + (uint64_t)MAX(tick_ns, SHORTEST_TICK_NS);
}

int budget_start(struct budget **started, struct uprobes *uprobes, const struct maps *maps,
		 double share)
{
	struct budget *budget = must_alloc(sizeof(*budget));
	int err;

	*budget = (struct budget){ .uprobes = uprobes, .maps = maps, .share = share };
	err = thread_start(&budget->thread, "probe-budget", work, budget);
	if (err) {
		free(budget);
		return err;
	}
	budget->meter_is_taken = must_alloc(maps->meter_count * sizeof(bool));
	*started = budget;
	return 0;
}

void budget_stop(struct budget *budget)
{
	thread_stop(&budget->thread);
	free(budget->meter_is_taken);
	free(budget);
}

void budget_lock(struct budget *budget)
{
	thread_lock(&budget->thread);
}

void budget_unlock(struct budget *budget)
{
	thread_unlock(&budget->thread);
}

/* In turn, since probes that are coming off still add to the meter that they had. */
static uint32_t take_meter(struct budget *budget)
{
	uint32_t count = budget->maps->meter_count - 1;

	for (uint32_t i = 0; i < count; i++) {
		budget->last_meter = budget->last_meter % count + 1;
		if (!budget->meter_is_taken[budget->last_meter]) {
			budget->meter_is_taken[budget->last_meter] = true;
			return budget->last_meter;
		}
	}
	return 0;
}

int budget_open(struct budget *budget, struct budget_account *account, struct uprobe_target *target)
{
	double per_second = budget->share * NS_PER_SECOND;

	if (budget->share == 0 || account->target)
		return 0;
	target->meter = take_meter(budget);
	if (!target->meter)
		return -E2BIG;
	budget->maps->meters[target->meter].closed = false;
	account->target = target;
	account->traps = budget->maps->meters[target->meter].traps;
	account->time = token_bucket_new(per_second, per_second * SAVED_SECONDS, clock_ns());
	LIST_INSERT_HEAD(&budget->accounts, account, link);
	thread_wake(&budget->thread);
	return 0;
}

void budget_close(struct budget *budget, struct budget_account *account)
{
	if (!account->target)
		return;
	budget->meter_is_taken[account->target->meter] = false;
	LIST_REMOVE(account, link);
	account->target = NULL;
}

bool budget_resume(struct budget *budget, struct budget_account *account)
{
	if (!account->off || account->time.balance < account->time.per_second * SAMPLE_SECONDS)
		return false;
	/* An old probe that was still in place would count everything a second time. */
	uprobes_detach(budget->uprobes, account->target, true);
	budget->maps->meters[account->target->meter].closed = false;
	account->off = false;
	thread_wake(&budget->thread);
	return true;
}
