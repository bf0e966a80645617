// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "util/thread.h"

#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>

#include "util/util.h"

/* Work that is always due would otherwise never give the lock up for long enough. */
#define MIN_SLEEP_NS 20000

static void *run(void *context)
{
	struct thread *thread = context;

	thread_lock(thread);
	while (!thread->stopping) {
		uint64_t wake_ns = thread->work(thread->context);
		uint64_t earliest_ns = clock_ns() + MIN_SLEEP_NS;
		struct timespec until = timespec_of(MAX(wake_ns, earliest_ns));

		pthread_cond_clockwait(&thread->wake, &thread->lock, CLOCK_MONOTONIC, &until);
	}
	thread_unlock(thread);
	return NULL;
}

int thread_spawn(pthread_t *id, const char *name, void *(*body)(void *), void *context)
{
	sigset_t all, former;
	int number;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &former);
	number = pthread_create(id, NULL, body, context);
	pthread_sigmask(SIG_SETMASK, &former, NULL);
	if (number)
		log_line("cannot start a thread: %s; raise the limit on tasks", strerror(number));
	else
		pthread_setname_np(*id, name);
	return -number;
}

int thread_start(struct thread *thread, const char *name, uint64_t (*work)(void *), void *context)
{
	*thread = (struct thread){ .lock = PTHREAD_MUTEX_INITIALIZER,
				   .wake = PTHREAD_COND_INITIALIZER,
				   .work = work,
				   .context = context };
	return thread_spawn(&thread->id, name, run, thread);
}

void thread_stop(struct thread *thread)
{
	thread_lock(thread);
	thread->stopping = true;
	thread_wake(thread);
	thread_unlock(thread);
	pthread_join(thread->id, NULL);
}

void thread_lock(struct thread *thread)
{
	pthread_mutex_lock(&thread->lock);
}

bool thread_try_lock(struct thread *thread)
{
	return !pthread_mutex_trylock(&thread->lock);
}

void thread_unlock(struct thread *thread)
{
	pthread_mutex_unlock(&thread->lock);
}

void thread_wake(struct thread *thread)
{
	pthread_cond_signal(&thread->wake);
}

uint64_t thread_cpu_ns(void)
{
	struct timespec used;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	return ns_of(used);
}
