/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Reads about processes under /proc. Any of them may exit at any moment, or stall. No function here
 * waits long for one that has stalled, but fails with -EAGAIN, unless it says that it is for jobs.
 */
#ifndef HOST_PROC_H
#define HOST_PROC_H

#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

#include "abi/shared.h"

/* Pids that are reused while the parents are followed could form a loop. */
#define PROC_MAX_ANCESTORS 1024

struct proc_stat {
	char comm[COMM_SIZE];
	pid_t parent;
	int64_t start;	   /* in clock ticks since boot */
	const char *state; /* in words; of the main thread */
	bool stopped;	   /* by a signal or a debugger */
	bool exiting;	   /* this thread */
	bool ended;	   /* all threads */
};

/* Whether some read of this thread's was given up on, and is blocked still. */
bool proc_is_stalled(pid_t thread);

/* For jobs. Opens /proc/THREAD/NAME, or returns NULL. */
FILE *proc_open(pid_t thread, const char *name);
/* -ESRCH if it has gone. Any other failure, such as -EMFILE, says nothing about the process. */
int proc_stat(pid_t pid, struct proc_stat *stat);
int proc_parse_stat(const char *text, struct proc_stat *stat);
/* Converts the kernel's nanoseconds since boot to the unit of proc_stat.start. */
int64_t proc_start_ticks(uint64_t start_ns);

/* The process that a thread belongs to, and its real user. */
int proc_thread_group(pid_t thread, pid_t *pid, int64_t *uid);
/* False only if the thread is known to have gone or to be exiting. */
bool proc_is_running(pid_t thread);
/* The first thread for which `visit` returns true, or 0. */
pid_t proc_find_thread(pid_t pid, bool (*visit)(pid_t thread, void *context), void *context);
/* The main thread unless that has exited, else another; 0 if none is left. */
pid_t proc_live_thread(pid_t pid);
bool proc_has_shadow_stack(pid_t thread);

struct proc_locking {
	uint64_t limit; /* UINT64_MAX: none */
	uint64_t pinned;
	bool exempt; /* it has CAP_IPC_LOCK on the host */
};

int proc_locking(pid_t thread, struct proc_locking *locking);

/* The text of its cgroup file, to be freed, or NULL. */
char *proc_cgroup(pid_t thread);
/* For jobs. Calls `visit` with the start of each word of "cmdline" or "environ". */
void proc_each_word(pid_t thread, const char *name, void (*visit)(const char *word, void *context),
		    void *context);
/* The inode of its namespace of one kind, such as "net"; zero if it cannot be seen. */
ino_t proc_namespace(pid_t thread, const char *kind);
/* For jobs. Its root directory, for host/root.h. */
int proc_open_root(pid_t thread);

/* Calls `visit` for each process, until it returns true. */
void proc_each(bool (*visit)(pid_t pid, void *context), void *context);

/* Whether the process has this uverbs device open, or any if `chardev` is NULL. */
bool proc_has_open(pid_t thread, const char *chardev);
/* Whether its /dev has a uverbs device. */
bool proc_sees_device(pid_t thread);

/* Returns 0 only if it read everything. Never stops or changes the process. */
int proc_read_memory(pid_t thread, void *to, size_t size, uint64_t address);

/* An executable, private mapping of a file. */
struct proc_code {
	uint64_t start;
	uint64_t end;
	uint64_t offset;
};

/* For jobs. A maps file that is being read. Set only `file`, which may be NULL. */
struct proc_maps {
	FILE *file;
	char *line;
	size_t size;
	/* The mapping of the current line. */
	struct proc_code range;
	const char *permissions;
	bool is_code;
	const char *path; /* empty if it maps no file */
};

bool proc_maps_next(struct proc_maps *maps);
void proc_maps_close(struct proc_maps *maps);

/* These two are for jobs. */
int proc_find_code(pid_t thread, uint64_t address, struct proc_code *code);
/* Opens the file that is mapped, in any mount namespace, and even if it was deleted. */
int proc_open_code(pid_t thread, const struct proc_code *code);

#endif
