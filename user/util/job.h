/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Runs whatever a traced process, a file system or a name service can stall, on workers that are
 * waited for only briefly. A job works on its own copy of its data, and may point to nothing that
 * its caller frees, since the caller may have gone on without it.
 */
#ifndef UTIL_JOB_H
#define UTIL_JOB_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What a job may be held up by. With an id, such as a pid, this is its key. */
enum job_subject {
	JOB_OTHER,
	JOB_PROCESS_STATE,  /* exec_update_lock, which an exec holds while it closes files */
	JOB_PROCESS_MEMORY, /* mmap_lock, a page fault, or the file system of a mapped file */
	JOB_PROCESS_ROOT,   /* the file system that a process has as its root */
	JOB_UVERBS_FILE,    /* the firmware, or the closing of a process's uverbs file */
	JOB_RTNL, /* the kernel's one lock for network interfaces, or the firmware under it */
	JOB_CONTAINER_NAME,
	JOB_USER_NAME,
};

struct job_kind {
	enum job_subject subject;
	size_t size; /* of the data */
	void (*run)(void *data);
	/* Releases a result that nobody has taken. It may be NULL. */
	void (*discard)(void *data);
};

struct job;

/* Returns NULL if no worker can be started, and the functions that take a job accept that. */
struct job *job_start(const struct job_kind *kind, int64_t id, const void *data);
/* The job's data once it has finished, else NULL. What is in it is then the caller's. */
void *job_result(struct job *job);
/*
 * The same after a wait, which lasts while the job has work for a CPU, but only a moment if it is
 * blocked. Those moments have a limit in total too, so many stalls delay a report no more than two.
 */
void *job_await(struct job *job);
/* The same after a plain wait. */
void *job_await_until(struct job *job, uint64_t deadline_ns);
/* Frees the job, or has its worker do so when it finishes. */
void job_release(struct job *job);

/*
 * Runs a job, awaits it and copies its data back. Returns -EAGAIN, leaving `data` alone, if it is
 * blocked, or while an earlier call with its key still is. Within a job it is a plain call.
 */
int job_call(const struct job_kind *kind, int64_t id, void *data);
/* The same for a job that is expected to sleep, which takes nothing from that limit in total. */
int job_call_until(const struct job_kind *kind, int64_t id, void *data, uint64_t deadline_ns);
/* Whether a job with this key was given up on, and has not finished since. */
bool job_is_stuck(enum job_subject subject, int64_t id);
size_t jobs_running(enum job_subject subject);

/* Within a job: its worker is not killed if this process exits before the job has finished. */
void job_outlive_process(void);
/* Ends the idle workers, so that later jobs run in the namespaces that this thread is in now. */
void jobs_retire_workers(void);

#endif
