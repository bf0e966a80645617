/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A thread that does a piece of work under a lock, and then sleeps until the work is due again. */
#ifndef UTIL_THREAD_H
#define UTIL_THREAD_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

struct thread {
	pthread_t id;
	pthread_mutex_t lock;
	pthread_cond_t wake;
	/* Returns when to be called again, by clock_ns(); UINT64_MAX for only when woken. */
	uint64_t (*work)(void *context);
	void *context;
	bool stopping;
};

int thread_start(struct thread *thread, const char *name, uint64_t (*work)(void *), void *context);
void thread_stop(struct thread *thread);
void thread_lock(struct thread *thread);
/* Returns whether it got the lock, without waiting. */
bool thread_try_lock(struct thread *thread);
void thread_unlock(struct thread *thread);
/* With the lock held. */
void thread_wake(struct thread *thread);

/* Starts a plain thread, which leaves signals to the main one. Says why if it cannot. */
int thread_spawn(pthread_t *id, const char *name, void *(*body)(void *), void *context);

/* The CPU time that the calling thread has used. */
uint64_t thread_cpu_ns(void);

#endif
