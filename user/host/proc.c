// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "host/proc.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/capability.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "host/root.h"
#include "util/job.h"
#include "util/text.h"
#include "util/util.h"

#define PATH_SIZE 96
#define PF_EXITING 0x4
/* This namespace has the same inode on every host. */
#define INITIAL_USER_NAMESPACE 0xeffffffd
/* Room for a variable's name and any useful value, and for all that execve() takes by default. */
#define WORD_SIZE 512
#define MAX_WORDS_SIZE (2 << 20)

/* Fields of /proc/PID/stat, as proc(5) numbers them. */
enum {
	STAT_STATE = 3,
	STAT_PARENT = 4,
	STAT_FLAGS = 9,
	STAT_THREADS = 20,
	STAT_START = 22,
};

static const char *path_of(char path[PATH_SIZE], pid_t pid, const char *name)
{
	snprintf(path, PATH_SIZE, "/proc/%d/%s", pid, name);
	return path;
}

FILE *proc_open(pid_t thread, const char *name)
{
	char path[PATH_SIZE];

	return fopen(path_of(path, thread, name), "re");
}

bool proc_is_stalled(pid_t thread)
{
	return job_is_stuck(JOB_PROCESS_STATE, thread) ||
	       job_is_stuck(JOB_PROCESS_MEMORY, thread) || job_is_stuck(JOB_PROCESS_ROOT, thread);
}

struct text_read {
	char path[PATH_SIZE];
	char *text;
	int number;
};

static void run_text_read(void *data)
{
	struct text_read *read = data;
	FILE *file = fopen(read->path, "re");
	size_t size = 0;

	if (!file) {
		read->number = errno;
		return;
	}
	if (getdelim(&read->text, &size, '\0', file) <= 0) {
		read->number = feof(file) ? ESRCH : errno;
		free(read->text);
		read->text = NULL;
	}
	fclose(file);
}

static void discard_text_read(void *data)
{
	free(((struct text_read *)data)->text);
}

/* Returns the whole of a file, to be freed, or NULL and sets errno. */
static char *read_text(pid_t pid, const char *name)
{
	static const struct job_kind kind = { JOB_PROCESS_STATE, sizeof(struct text_read),
					      run_text_read, discard_text_read };
	struct text_read read = {};
	int err;

	path_of(read.path, pid, name);
	err = job_call(&kind, pid, &read);
	errno = err ? -err : read.number;
	return read.text;
}

int proc_parse_stat(const char *text, struct proc_stat *stat)
{
	/* The name may hold anything, brackets and spaces too. */
	const char *open = strchr(text, '('), *at = strrchr(text, ')');
	long long fields[STAT_START + 1];
	char state, *end;

	if (!open || !at || at < open || at[1] != ' ' || !at[2])
		return -EINVAL;
	snprintf(stat->comm, sizeof(stat->comm), "%.*s", (int)(at - open - 1), open + 1);
	state = at[2];
	at += 3;
	for (int i = STAT_STATE + 1; i <= STAT_START; i++, at = end) {
		fields[i] = strtoll(at, &end, 10);
		if (end == at)
			return -EINVAL;
	}
	stat->parent = (pid_t)fields[STAT_PARENT];
	stat->start = fields[STAT_START];
	stat->stopped = state == 'T' || state == 't';
	stat->state = stat->stopped ? "stopped" :
		      state == 'R'  ? "running" :
		      state == 'D'  ? "blocked" :
		      state == 'S'  ? "sleeping" :
				      NULL;
	stat->exiting = fields[STAT_FLAGS] & PF_EXITING;
	stat->ended = (state == 'Z' || state == 'X') && fields[STAT_THREADS] <= 1;
	return 0;
}

int proc_stat(pid_t pid, struct proc_stat *stat)
{
	char *text = read_text(pid, "stat");
	int err = text ? proc_parse_stat(text, stat) : errno == ENOENT ? -ESRCH : -errno;

	free(text);
	return err;
}

int64_t proc_start_ticks(uint64_t start_ns)
{
	return (int64_t)(start_ns / (NS_PER_SECOND / sysconf(_SC_CLK_TCK)));
}

/* The kernel escapes newlines in Name, the only field that a process controls. */
static const char *status_field(const char *text, const char *line_start)
{
	const char *line = text ? strstr(text, line_start) : NULL;

	return line ? line + strlen(line_start) : NULL;
}

int proc_thread_group(pid_t thread, pid_t *pid, int64_t *uid)
{
	char *text = read_text(thread, "status");
	const char *group = status_field(text, "\nTgid:"), *user = status_field(text, "\nUid:");
	int err = -ESRCH;

	if (group && user) {
		*pid = (pid_t)strtol(group, NULL, 10);
		*uid = strtoll(user, NULL, 10);
		err = 0;
	}
	free(text);
	return err;
}

bool proc_has_shadow_stack(pid_t thread)
{
	char *text = read_text(thread, "status");
	bool has = status_field(text, "\nx86_Thread_features:\tshstk");

	free(text);
	return has;
}

int proc_locking(pid_t thread, struct proc_locking *locking)
{
	char *status = read_text(thread, "status"), *limits = read_text(thread, "limits");
	const char *pinned = status_field(status, "\nVmPin:");
	const char *capabilities = status_field(status, "\nCapEff:");
	const char *limit = status_field(limits, "\nMax locked memory");
	int err = pinned && capabilities && limit ? 0 : -ESRCH;

	if (!err) {
		limit += strspn(limit, " ");
		locking->limit =
			text_after(limit, "unlimited") ? UINT64_MAX : strtoull(limit, NULL, 10);
		locking->pinned = strtoull(pinned, NULL, 10) * 1024;
		locking->exempt = strtoull(capabilities, NULL, 16) >> CAP_IPC_LOCK & 1 &&
				  proc_namespace(thread, "user") == INITIAL_USER_NAMESPACE;
	}
	free(status);
	free(limits);
	return err;
}

char *proc_cgroup(pid_t thread)
{
	return read_text(thread, "cgroup");
}

void proc_each_word(pid_t thread, const char *name, void (*visit)(const char *word, void *context),
		    void *context)
{
	FILE *file = proc_open(thread, name);
	char word[WORD_SIZE];
	size_t length = 0;
	int byte;

	if (!file)
		return;
	for (int i = 0; i < MAX_WORDS_SIZE && (byte = getc_unlocked(file)) != EOF; i++) {
		if (!byte) {
			word[length] = '\0';
			length = 0;
			visit(word, context);
		} else if (length < sizeof(word) - 1) {
			word[length++] = (char)byte;
		}
	}
	fclose(file);
}

struct inode_lookup {
	char path[PATH_SIZE];
	ino_t inode;
};

static void run_inode_lookup(void *data)
{
	struct inode_lookup *lookup = data;
	struct stat status;

	lookup->inode = stat(lookup->path, &status) ? 0 : status.st_ino;
}

ino_t proc_namespace(pid_t thread, const char *kind)
{
	static const struct job_kind look_up = { JOB_PROCESS_STATE, sizeof(struct inode_lookup),
						 run_inode_lookup, NULL };
	struct inode_lookup lookup = {};

	snprintf(lookup.path, sizeof(lookup.path), "/proc/%d/ns/%s", thread, kind);
	job_call(&look_up, thread, &lookup);
	return lookup.inode;
}

int proc_open_root(pid_t thread)
{
	char path[PATH_SIZE];

	return root_open(path_of(path, thread, "root"));
}

/* Returns the number of the entry at which `visit` returned true, or 0. */
static pid_t each_number(const char *path, bool (*visit)(pid_t, void *), void *context)
{
	DIR *directory = opendir(path);
	struct dirent *entry;
	pid_t found = 0;

	if (!directory)
		return 0;
	while (!found && (entry = readdir(directory))) {
		pid_t number = (pid_t)strtol(entry->d_name, NULL, 10);

		if (number > 0 && visit(number, context))
			found = number;
	}
	closedir(directory);
	return found;
}

void proc_each(bool (*visit)(pid_t pid, void *context), void *context)
{
	each_number("/proc", visit, context);
}

bool proc_is_running(pid_t thread)
{
	struct proc_stat stat = {};
	int err = proc_stat(thread, &stat);

	return err ? err != -ESRCH : !stat.exiting;
}

static bool is_running(pid_t thread, void *unused)
{
	(void)unused;
	return proc_is_running(thread);
}

pid_t proc_find_thread(pid_t pid, bool (*visit)(pid_t thread, void *context), void *context)
{
	char path[PATH_SIZE];

	return each_number(path_of(path, pid, "task"), visit, context);
}

pid_t proc_live_thread(pid_t pid)
{
	return proc_is_running(pid) ? pid : proc_find_thread(pid, is_running, NULL);
}

struct uverbs_search {
	pid_t thread;
	char chardev[32]; /* empty for any */
	bool found;
};

static bool is_uverbs(const char *name, const char *chardev)
{
	return chardev[0] ? !strcmp(name, chardev) : !strncmp(name, "uverbs", strlen("uverbs"));
}

/* Goes by the links' text, since a stat() of each file could hang on a dead file server. */
static void search_descriptors(void *data)
{
	struct uverbs_search *search = data;
	char path[PATH_SIZE], target[256];
	DIR *directory = opendir(path_of(path, search->thread, "fd"));
	struct dirent *entry;

	if (!directory)
		return;
	while (!search->found && (entry = readdir(directory))) {
		ssize_t length =
			readlinkat(dirfd(directory), entry->d_name, target, sizeof(target) - 1);
		const char *name;

		target[length > 0 ? length : 0] = '\0';
		name = strstr(target, "/infiniband/");
		search->found = name && is_uverbs(name + strlen("/infiniband/"), search->chardev);
	}
	closedir(directory);
}

bool proc_has_open(pid_t thread, const char *chardev)
{
	static const struct job_kind kind = { JOB_PROCESS_STATE, sizeof(struct uverbs_search),
					      search_descriptors, NULL };
	struct uverbs_search search = { .thread = thread };

	if (chardev && !chardev[0])
		return false;
	string_copy(search.chardev, chardev ?: "");
	job_call(&kind, thread, &search);
	return search.found;
}

static void search_dev(void *data)
{
	struct uverbs_search *search = data;
	char path[PATH_SIZE];
	DIR *directory = opendir(path_of(path, search->thread, "root/dev/infiniband"));
	struct dirent *entry;

	if (!directory)
		return;
	while (!search->found && (entry = readdir(directory)))
		search->found = is_uverbs(entry->d_name, search->chardev);
	closedir(directory);
}

bool proc_sees_device(pid_t thread)
{
	static const struct job_kind kind = { JOB_PROCESS_ROOT, sizeof(struct uverbs_search),
					      search_dev, NULL };
	struct uverbs_search search = { .thread = thread };

	job_call(&kind, thread, &search);
	return search.found;
}

struct memory_read {
	pid_t thread;
	struct iovec remote;
	void *copy;
	int err;
};

static void run_memory_read(void *data)
{
	struct memory_read *read = data;
	struct iovec local = { must_alloc(read->remote.iov_len), read->remote.iov_len };
	ssize_t length = process_vm_readv(read->thread, &local, 1, &read->remote, 1, 0);

	read->copy = local.iov_base;
	read->err = length < 0 ? -errno : (size_t)length == local.iov_len ? 0 : -EFAULT;
}

static void discard_memory_read(void *data)
{
	free(((struct memory_read *)data)->copy);
}

int proc_read_memory(pid_t thread, void *to, size_t size, uint64_t address)
{
	static const struct job_kind kind = { JOB_PROCESS_MEMORY, sizeof(struct memory_read),
					      run_memory_read, discard_memory_read };
	struct memory_read read = { .thread = thread, .remote = { (void *)address, size } };
	int err = job_call(&kind, thread, &read) ?: read.err;

	if (!err)
		memcpy(to, read.copy, size);
	free(read.copy);
	return err;
}

/* A line is "START-END PERMISSIONS OFFSET DEVICE INODE PATH". */
bool proc_maps_next(struct proc_maps *maps)
{
	char *at;

	if (!maps->file || getline(&maps->line, &maps->size, maps->file) <= 0)
		return false;
	maps->line[strcspn(maps->line, "\n")] = '\0';
	maps->range.start = strtoull(maps->line, &at, 16);
	maps->range.end = strtoull(at + (*at == '-'), &at, 16);
	maps->permissions = at + (*at == ' ');
	maps->is_code = text_after(maps->permissions, "r-xp");
	maps->range.offset = strtoull(strchrnul(maps->permissions, ' '), NULL, 16);
	maps->path = strchr(at, '/') ?: "";
	return true;
}

void proc_maps_close(struct proc_maps *maps)
{
	free(maps->line);
	if (maps->file)
		fclose(maps->file);
}

int proc_find_code(pid_t thread, uint64_t address, struct proc_code *code)
{
	struct proc_maps maps = { .file = proc_open(thread, "maps") };
	int err = maps.file ? -EFAULT : -errno;

	while (err && proc_maps_next(&maps) && maps.range.start <= address)
		if (address < maps.range.end && maps.is_code)
			err = 0;
	*code = maps.range;
	proc_maps_close(&maps);
	return err;
}

int proc_open_code(pid_t thread, const struct proc_code *code)
{
	char path[PATH_SIZE];
	int place;

	snprintf(path, sizeof(path), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, thread, code->start,
		 code->end);
	place = open(path, O_PATH | O_CLOEXEC);
	return place < 0 ? -errno : root_reopen_regular(place);
}
