// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "host/system.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host/proc.h"
#include "host/root.h"
#include "util/job.h"
#include "util/util.h"

/* This namespace has the same inode on every host. */
#define INITIAL_PID_NAMESPACE 0xeffffffc
#define LINE_SIZE 2048

void system_host_name(char *name, size_t size, const char *host_root)
{
	int root = host_root ? root_open(host_root) : -1;
	char *text = root >= 0 ? root_read_text(root, "/etc/hostname", size - 1) : NULL;

	if (text)
		text[strcspn(text, " \r\n#")] = '\0';
	if (text && text[0])
		string_copy_sized(name, size, text);
	else if (gethostname(name, size))
		name[0] = '\0';
	free(text);
	if (root >= 0)
		close(root);
}

bool system_kernel_is_before(long major, long minor)
{
	struct utsname system;
	long running;
	char *at;

	if (uname(&system))
		return false;
	running = strtol(system.release, &at, 10);
	return running < major || (running == major && strtol(at + 1, NULL, 10) < minor);
}

bool system_has_capability(int capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct data[_LINUX_CAPABILITY_U32S_3] = {};

	return !syscall(SYS_capget, &header, data) &&
	       data[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability);
}

bool system_is_privileged(void)
{
	return system_has_capability(CAP_SYS_ADMIN);
}

bool system_sees_all_processes(void)
{
	return proc_namespace(getpid(), "pid") == INITIAL_PID_NAMESPACE;
}

void system_see_all_cgroups(void)
{
	int fd = open("/proc/1/ns/cgroup", O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return;
	if (proc_namespace(1, "cgroup") != proc_namespace(getpid(), "cgroup") &&
	    setns(fd, CLONE_NEWCGROUP))
		log_debug("cannot enter init's cgroup namespace: %s", strerror(errno));
	close(fd);
	jobs_retire_workers();
}

bool system_is_interrupted(void)
{
	sigset_t pending;

	sigpending(&pending);
	return sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM);
}

void system_allow_all_files(void)
{
	struct rlimit files;

	if (!getrlimit(RLIMIT_NOFILE, &files)) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
}

static bool exists(const char *before, const char *name, const char *after)
{
	char path[128];

	snprintf(path, sizeof(path), "%s%s%s", before, name, after);
	return !access(path, F_OK);
}

bool system_has_kernel_btf(void)
{
	return exists("/sys/kernel/btf/", "vmlinux", "");
}

bool system_has_module(const char *name)
{
	return exists("/sys/module/", name, "");
}

bool system_read_line(char *line, size_t size, const char *format, ...)
{
	char path[PATH_MAX];
	va_list arguments;
	FILE *file;

	va_start(arguments, format);
	vsnprintf(path, sizeof(path), format, arguments);
	va_end(arguments);
	file = fopen(path, "re");
	if (!file || !fgets(line, (int)size, file))
		line[0] = '\0';
	if (file)
		fclose(file);
	line[strcspn(line, "\n")] = '\0';
	return line[0];
}

/* Only debugfs shows the mode in force. From Linux 7.0, every mode of x86 and arm64 preempts. */
bool system_preempts(void)
{
	static bool known, preempts;
	struct utsname system = {};
	char options[LINE_SIZE];

	if (known)
		return preempts;
	uname(&system);
	system_read_line(options, sizeof(options), "/proc/cmdline");
	preempts = !system_kernel_is_before(7, 0) || strstr(system.version, " PREEMPT ") ||
		   strstr(system.version, " PREEMPT_RT ") || strstr(options, "preempt=full") ||
		   strstr(options, "preempt=lazy");
	known = true;
	return preempts;
}

bool system_has_ftrace_off(void)
{
	char value[LINE_SIZE];

	return system_read_line(value, sizeof(value), "/proc/sys/kernel/ftrace_enabled") &&
	       value[0] == '0';
}

enum lockdown system_lockdown(void)
{
	char modes[LINE_SIZE];
	bool known = system_read_line(modes, sizeof(modes), "/sys/kernel/security/lockdown");

	if (strstr(modes, "[confidentiality]"))
		return LOCKDOWN_CONFIDENTIALITY;
	if (strstr(modes, "[integrity]"))
		return LOCKDOWN_INTEGRITY;
	return known ? LOCKDOWN_NONE : LOCKDOWN_UNKNOWN;
}

bool system_module_lacks_btf(const char *name)
{
	return exists("/sys/module/", name, "/initstate") && !exists("/sys/kernel/btf/", name, "");
}

bool system_module_has_btf(const char *name)
{
	return system_has_module(name) && !system_module_lacks_btf(name);
}

bool system_module_is_foreign(const char *name)
{
	char taint[LINE_SIZE];

	return system_read_line(taint, sizeof(taint), "/sys/module/%s/taint", name) &&
	       strchr(taint, 'O');
}

bool system_module_is_new(const char *name, ino_t *known)
{
	char path[128], state[LINE_SIZE];
	struct stat status;

	snprintf(path, sizeof(path), "/sys/module/%s", name);
	if (stat(path, &status) || status.st_ino == *known ||
	    (system_read_line(state, sizeof(state), "%s/initstate", path) &&
	     strcmp(state, "live") != 0))
		return false;
	*known = status.st_ino;
	return true;
}

#ifdef __x86_64__

/*
 * From Linux 6.11 a uretprobe makes the probed process issue a system call of this number. Until
 * that was exempted from seccomp, a filter could refuse it, which kills the process.
 * Distributions backport both changes, so a child of ours tries the call.
 */
#define SYSCALL_URETPROBE 335

enum trampoline {
	TRAMPOLINE_UNKNOWN,
	TRAMPOLINE_TRAP,
	TRAMPOLINE_EXEMPT_CALL,
	TRAMPOLINE_FILTERED_CALL,
};

/* The child's exit codes, distinct from any that a crash or a sanitizer would give. */
enum {
	CALL_REACHED = 70,
	CALL_MISSING,
	CALL_REFUSED
};

/* The kernel answers the call with SIGILL when it does not come from a trampoline. */
static void on_sigill(int number)
{
	(void)number;
	_exit(CALL_REACHED);
}

static _Noreturn void try_call(bool filtered)
{
	struct sock_filter refuse[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYSCALL_URETPROBE, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { ARRAY_SIZE(refuse), refuse };

	signal(SIGILL, on_sigill);
	if (filtered && (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
			 prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program)))
		_exit(CALL_REFUSED);
	syscall(SYSCALL_URETPROBE);
	_exit(errno == ENOSYS ? CALL_MISSING : CALL_REFUSED);
}

static int call_in_child(bool filtered)
{
	/* A launcher may have left SIGCHLD ignored, which discards the child's status. */
	void (*previous)(int) = signal(SIGCHLD, SIG_DFL);
	pid_t child = fork();
	int status = 0;
	bool exited;

	if (!child)
		try_call(filtered);
	exited = child > 0 && waitpid(child, &status, 0) == child && WIFEXITED(status);
	signal(SIGCHLD, previous);
	return exited ? WEXITSTATUS(status) : CALL_REFUSED;
}

static enum trampoline find_trampoline(void)
{
	if (call_in_child(true) == CALL_REACHED)
		return TRAMPOLINE_EXEMPT_CALL;
	/* A filter on this very process can make the call seem missing; then only the version
	 * tells. */
	if (prctl(PR_GET_SECCOMP) ? system_kernel_is_before(6, 11) :
				    call_in_child(false) == CALL_MISSING)
		return TRAMPOLINE_TRAP;
	return TRAMPOLINE_FILTERED_CALL;
}

bool system_return_probes_are_safe(pid_t thread)
{
	static enum trampoline trampoline;

	if (trampoline == TRAMPOLINE_UNKNOWN)
		trampoline = find_trampoline();
	/* uretprobes support shadow stacks only in kernels that have the system call. */
	if (trampoline == TRAMPOLINE_TRAP)
		return !proc_has_shadow_stack(thread);
	return trampoline == TRAMPOLINE_EXEMPT_CALL;
}

#else

bool system_return_probes_are_safe(pid_t thread)
{
	(void)thread;
	return true;
}

#endif
