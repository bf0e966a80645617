// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A process cannot end while one of its threads is in uninterruptible sleep, as on mmap_lock or on
 * a FUSE request. So a worker is a child process that shares our memory and descriptors. The C
 * library knows only threads, so each worker borrows the stack and the thread-local storage of one,
 * which meanwhile does nothing but wait for it, as the caller of vfork() does.
 */
#include "util/job.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/queue.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

#include "abi/shared.h"
#include "util/thread.h"
#include "util/token_bucket.h"
#include "util/util.h"

/* How often a job that is awaited is checked for being blocked. */
#define SLICE_NS (2 * NS_PER_MS)
/* A read from a disk or a healthy file server takes less. */
#define MAX_BLOCKED_NS (300 * NS_PER_MS)
#define MAX_WAIT_NS NS_PER_SECOND
/* The limit on all waits for blocked jobs: at once, and as a share of the time. */
#define BLOCKED_BURST_NS (600.0 * NS_PER_MS)
#define BLOCKED_SHARE 0.2

#define MAX_EXIT_WAIT_NS (100 * NS_PER_MS)
#define MAX_IDLE_WORKERS 2
#define STACK_SIZE (512 << 10)

struct job {
	LIST_ENTRY(job) link; /* while it runs */
	const struct job_kind *kind;
	int64_t id;
	pid_t worker; /* zero until it runs */
	bool finished;
	bool taken;
	bool released;
	alignas(max_align_t) char data[];
};

struct worker {
	LIST_ENTRY(worker) link; /* while it is idle */
	sem_t wake;
	struct job *job; /* NULL once it is woken: it is to end */
	pid_t parent;
	bool outlives;
};

static struct pool {
	pthread_mutex_t lock;
	pthread_cond_t changed;
	LIST_HEAD(, job) running;
	LIST_HEAD(, worker) idle;
	size_t idle_count;
	size_t worker_count;
	struct token_bucket blocked_time;
} pool;

static __thread struct worker *this_worker;

static void free_job(struct job *job)
{
	if (!job->taken && job->kind->discard)
		job->kind->discard(job->data);
	free(job);
}

/* Returns whether the worker is to wait for another. */
static bool run_job(struct worker *worker, struct job *job)
{
	bool stays;

	__atomic_store_n(&job->worker, gettid(), __ATOMIC_RELAXED);
	job->kind->run(job->data);
	pthread_mutex_lock(&pool.lock);
	/* Discarding can block too, so until that is over the job counts as stuck. */
	if (job->released && job->kind->discard) {
		pthread_mutex_unlock(&pool.lock);
		job->kind->discard(job->data);
		pthread_mutex_lock(&pool.lock);
	}
	LIST_REMOVE(job, link);
	job->finished = true;
	if (job->released)
		free(job);
	worker->job = NULL;
	stays = !worker->outlives && pool.idle_count < MAX_IDLE_WORKERS;
	if (stays) {
		LIST_INSERT_HEAD(&pool.idle, worker, link);
		pool.idle_count++;
	}
	pthread_mutex_unlock(&pool.lock);
	pthread_cond_broadcast(&pool.changed);
	return stays;
}

static void serve(struct worker *worker)
{
	this_worker = worker;
	do {
		while (sem_wait(&worker->wake))
			;
	} while (worker->job && run_job(worker, worker->job));
}

static int serve_as_process(void *context)
{
	struct worker *worker = context;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_NAME, WORKER_NAME);
	if (getppid() == worker->parent)
		serve(worker);
	return 0;
}

static void *lend_thread(void *context)
{
	alignas(max_align_t) char stack[STACK_SIZE];
	struct worker *worker = context;
	pid_t child = clone(serve_as_process, stack + sizeof(stack),
			    CLONE_VM | CLONE_FILES | CLONE_FS, worker);
	int status = 0;

	/* An emulator or a seccomp filter may allow only threads. */
	if (child < 0)
		serve(worker);
	/* waitpid() is a cancellation point, and so would use the thread-local storage. */
	while (child > 0 && syscall(SYS_wait4, child, &status, __WALL, NULL) != child)
		;
	/* It may have held a lock, so its death is the whole process's, as a thread's would be. */
	if (status)
		kill(getpid(), SIGKILL);
	sem_destroy(&worker->wake);
	free(worker);
	pthread_mutex_lock(&pool.lock);
	pool.worker_count--;
	pthread_cond_broadcast(&pool.changed);
	pthread_mutex_unlock(&pool.lock);
	return NULL;
}

/* With the lock. */
static struct worker *take_worker(void)
{
	struct worker *worker = LIST_FIRST(&pool.idle);
	pthread_t thread;

	if (worker) {
		LIST_REMOVE(worker, link);
		pool.idle_count--;
		return worker;
	}
	worker = must_alloc(sizeof(*worker));
	worker->parent = getpid();
	sem_init(&worker->wake, 0, 0);
	if (thread_spawn(&thread, "worker", lend_thread, worker)) {
		free(worker);
		return NULL;
	}
	pthread_detach(thread);
	pool.worker_count++;
	return worker;
}

void jobs_retire_workers(void)
{
	pthread_mutex_lock(&pool.lock);
	while (pool.idle_count)
		sem_post(&take_worker()->wake);
	pthread_mutex_unlock(&pool.lock);
}

/* With the lock. Returns false at the deadline. */
static bool await_change(uint64_t deadline_ns)
{
	struct timespec until = timespec_of(deadline_ns);

	return !pthread_cond_clockwait(&pool.changed, &pool.lock, CLOCK_MONOTONIC, &until);
}

/* Workers keep our descriptors open, and whoever reads our output would wait for them. */
static void close_inherited(void)
{
	DIR *directory = opendir("/proc/self/fd");
	int nowhere = open("/dev/null", O_RDWR | O_CLOEXEC);

	for (struct dirent *entry; directory && (entry = readdir(directory));) {
		int fd = (int)strtol(entry->d_name, NULL, 10);

		if (!fcntl(fd, F_GETFD))
			dup3(nowhere, fd, O_CLOEXEC);
	}
	if (directory)
		closedir(directory);
}

/* The rest of exit() takes locks that a stuck job may hold, such as the dynamic loader's. */
static void leave_workers(int status, void *unused)
{
	uint64_t deadline_ns = clock_ns() + MAX_EXIT_WAIT_NS;
	bool are_left;

	(void)unused;
	jobs_retire_workers();
	pthread_mutex_lock(&pool.lock);
	while (pool.worker_count && await_change(deadline_ns))
		;
	are_left = pool.worker_count;
	pthread_mutex_unlock(&pool.lock);
	if (!are_left)
		return;
	fflush(stdout);
#ifdef __SANITIZE_ADDRESS__
	__lsan_do_leak_check();
#endif
	close_inherited();
	_exit(status);
}

static void reset_pool(void)
{
	pool = (struct pool){ .lock = PTHREAD_MUTEX_INITIALIZER,
			      .changed = PTHREAD_COND_INITIALIZER,
			      .blocked_time = token_bucket_new(BLOCKED_SHARE * NS_PER_SECOND,
							       BLOCKED_BURST_NS, clock_ns()) };
}

static void set_up(void)
{
	reset_pool();
	pthread_atfork(NULL, NULL, reset_pool);
	on_exit(leave_workers, NULL);
}

struct job *job_start(const struct job_kind *kind, int64_t id, const void *data)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct job *job = must_alloc(sizeof(*job) + kind->size);
	struct worker *worker;

	pthread_once(&once, set_up);
	job->kind = kind;
	job->id = id;
	memcpy(job->data, data, kind->size);
	pthread_mutex_lock(&pool.lock);
	worker = take_worker();
	if (worker) {
		LIST_INSERT_HEAD(&pool.running, job, link);
		worker->job = job;
	}
	pthread_mutex_unlock(&pool.lock);
	if (!worker) {
		free(job);
		return NULL;
	}
	sem_post(&worker->wake);
	return job;
}

void *job_await_until(struct job *job, uint64_t deadline_ns)
{
	if (!job)
		return NULL;
	pthread_mutex_lock(&pool.lock);
	while (!job->finished && deadline_ns && await_change(deadline_ns))
		;
	job->taken = job->finished;
	pthread_mutex_unlock(&pool.lock);
	return job->taken ? job->data : NULL;
}

void *job_result(struct job *job)
{
	return job_await_until(job, 0);
}

static bool is_blocked(const struct job *job)
{
	pid_t worker = __atomic_load_n(&job->worker, __ATOMIC_RELAXED);
	char path[32], text[64] = "";
	int fd;

	if (!worker)
		return false;
	snprintf(path, sizeof(path), "/proc/%d/stat", worker);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return true;
	if (read(fd, text, sizeof(text) - 1) < 0)
		text[0] = '\0';
	close(fd);
	return !strstr(text, ") R ");
}

/* Returns whether any time is left. */
static bool spend_blocked_time(uint64_t ns)
{
	bool is_left;

	pthread_mutex_lock(&pool.lock);
	is_left = token_bucket_spend(&pool.blocked_time, 0, clock_ns()) >= (double)ns;
	if (is_left)
		token_bucket_spend(&pool.blocked_time, (double)ns, clock_ns());
	pthread_mutex_unlock(&pool.lock);
	return is_left;
}

void *job_await(struct job *job)
{
	uint64_t start_ns = clock_ns(), checked_ns = start_ns, blocked_ns = 0;

	while (job && !job_await_until(job, checked_ns + SLICE_NS)) {
		uint64_t slice_ns = clock_ns() - checked_ns;

		checked_ns += slice_ns;
		if (checked_ns - start_ns > MAX_WAIT_NS)
			break;
		if (!is_blocked(job))
			continue;
		blocked_ns += slice_ns;
		if (!spend_blocked_time(slice_ns) || blocked_ns > MAX_BLOCKED_NS)
			break;
	}
	return job_result(job);
}

/* Returns false, and leaves the job to the caller, if it has finished. */
static bool abandon(struct job *job)
{
	bool is_running;

	pthread_mutex_lock(&pool.lock);
	is_running = !job->finished;
	job->released = is_running;
	pthread_mutex_unlock(&pool.lock);
	return is_running;
}

void job_release(struct job *job)
{
	if (job && !abandon(job))
		free_job(job);
}

/* With no deadline, it waits as job_await() does. */
int job_call_until(const struct job_kind *kind, int64_t id, void *data, uint64_t deadline_ns)
{
	struct job *job;

	if (this_worker) {
		kind->run(data);
		return 0;
	}
	job = job_is_stuck(kind->subject, id) ? NULL : job_start(kind, id, data);
	if (!job ||
	    (!(deadline_ns ? job_await_until(job, deadline_ns) : job_await(job)) && abandon(job)))
		return -EAGAIN;
	memcpy(data, job->data, kind->size);
	free(job);
	return 0;
}

int job_call(const struct job_kind *kind, int64_t id, void *data)
{
	return job_call_until(kind, id, data, 0);
}

bool job_is_stuck(enum job_subject subject, int64_t id)
{
	const struct job *job;
	bool is = false;

	pthread_mutex_lock(&pool.lock);
	LIST_FOREACH(job, &pool.running, link)
		is |= job->released && job->kind->subject == subject && job->id == id;
	pthread_mutex_unlock(&pool.lock);
	return is;
}

size_t jobs_running(enum job_subject subject)
{
	const struct job *job;
	size_t count = 0;

	pthread_mutex_lock(&pool.lock);
	LIST_FOREACH(job, &pool.running, link)
		count += job->kind->subject == subject;
	pthread_mutex_unlock(&pool.lock);
	return count;
}

void job_outlive_process(void)
{
	if (!this_worker)
		return;
	this_worker->outlives = true;
	prctl(PR_SET_PDEATHSIG, 0);
}
