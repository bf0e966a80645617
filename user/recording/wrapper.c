// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "recording/wrapper.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host/proc.h"
#include "util/util.h"

/* Once the command has ended, the recorder gets this long to finish, despite any signal. */
#define GRACE_NS (10 * NS_PER_SECOND)

/* The process state that the command must inherit unchanged. */
struct inheritance {
	sigset_t mask;
	struct sigaction on_child;
	pid_t parent; /* which is us */
};

/* Above the standard three, which may be closed, and must then stay so for the command. */
static int open_pair(int ends[2])
{
	int low[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, low))
		return -errno;
	for (int i = 0; i < 2; i++) {
		ends[i] = fcntl(low[i], F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
		close(low[i]);
	}
	return ends[0] < 0 || ends[1] < 0 ? -EMFILE : 0;
}

/* So that whoever shares a pipe with the command notices when the command closes its end. */
static void let_go_of_descriptors(int kept, int also_kept)
{
	const unsigned int bounds[] = { STDERR_FILENO, MIN(kept, also_kept), MAX(kept, also_kept),
					INT_MAX };
	int nowhere = open("/dev/null", O_RDWR);

	dup2(nowhere, STDIN_FILENO);
	dup2(nowhere, STDOUT_FILENO);
	if (fcntl(STDERR_FILENO, F_GETFD) < 0)
		dup2(nowhere, STDERR_FILENO);
	for (size_t i = 0; i + 1 < ARRAY_SIZE(bounds); i++)
		if (bounds[i] + 1 < bounds[i + 1])
			syscall(SYS_close_range, bounds[i] + 1, bounds[i + 1] - 1, 0);
}

static void die_with(pid_t parent)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	/* One that starts a pid namespace sees no parent. */
	if (getppid() && getppid() != parent)
		_exit(EXIT_WRAPPER_FAILED);
}

static _Noreturn void fail_to_start(int gate, int status)
{
	send(gate, "", 1, MSG_NOSIGNAL);
	_exit(status);
}

static _Noreturn void be_command(char *const *command, const struct user *user, int gate,
				 const struct inheritance *inheritance)
{
	pid_t pid = getpid();
	char byte;
	int err;

	send(gate, &pid, sizeof(pid), MSG_NOSIGNAL);
	if (recv(gate, &byte, 1, 0) != 1)
		_exit(EXIT_WRAPPER_FAILED);
	err = user ? user_become(user) : 0;
	if (err) {
		log_line("cannot become user %u: %s; run it with sudo", user->uid, strerror(-err));
		fail_to_start(gate, EXIT_WRAPPER_FAILED);
	}
	die_with(inheritance->parent);
	sigaction(SIGCHLD, &inheritance->on_child, NULL);
	sigprocmask(SIG_SETMASK, &inheritance->mask, NULL);
	execvp(command[0], command);
	err = errno;
	log_line("cannot run '%s': %s; %s", command[0], strerror(err),
		 err == ENOENT ? "give its whole path, since sudo changes PATH" :
				 "it must be a program");
	fail_to_start(gate, err == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE);
}

static _Noreturn void be_recorder(struct wrapped *wrapped, pid_t parent, wrapper_record_fn *record,
				  void *context)
{
	static const int faults[] = { SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE, SIGSEGV, SIGSYS };
	sigset_t own;

	die_with(parent);
	sigemptyset(&own);
	for (size_t i = 0; i < ARRAY_SIZE(faults); i++)
		sigaddset(&own, faults[i]);
	sigprocmask(SIG_UNBLOCK, &own, NULL);
	let_go_of_descriptors(wrapped->gate, wrapped->ending);
	if (recv(wrapped->gate, &wrapped->own_pid, sizeof(pid_t), 0) == sizeof(pid_t))
		record(context, wrapped);
	exit(EXIT_SUCCESS);
}

bool wrapper_release(const struct wrapped *wrapped)
{
	char byte;

	return send(wrapped->gate, "", 1, MSG_NOSIGNAL) == 1 && !recv(wrapped->gate, &byte, 1, 0);
}

bool wrapper_outcome(const struct wrapped *wrapped, int *status)
{
	int flags = proc_live_thread(wrapped->pid) ? MSG_DONTWAIT : 0;

	return recv(wrapped->ending, status, sizeof(*status), flags) == sizeof(*status);
}

/* Takes the signal as if it had not been blocked. */
static void suffer(int number)
{
	sigset_t one;

	sigemptyset(&one);
	sigaddset(&one, number);
	raise(number);
	sigprocmask(SIG_UNBLOCK, &one, NULL);
	sigprocmask(SIG_BLOCK, &one, NULL);
}

static bool should_pass_on(const siginfo_t *info, pid_t command)
{
	/* A terminal signals its whole process group, but tells only a leader that it hung up. */
	if (info->si_code == SI_KERNEL)
		return info->si_signo == SIGALRM ||
		       (info->si_signo == SIGHUP && getsid(0) == getpid());
	return info->si_code <= SI_USER && info->si_pid != command && info->si_pid != getpid();
}

static void reap_recorder(pid_t *recorder)
{
	int status;

	if (*recorder <= 0 || waitpid(*recorder, &status, WNOHANG) != *recorder)
		return;
	*recorder = 0;
	if (WIFSIGNALED(status))
		log_line("the recorder died (%s); the recording ends here",
			 strsignal(WTERMSIG(status)));
}

static int supervise(pid_t command, pid_t *recorder, const sigset_t *signals)
{
	int status = 0;
	siginfo_t info;

	while (waitpid(command, &status, WNOHANG) != command) {
		int number = sigwaitinfo(signals, &info);

		if (number > 0 && should_pass_on(&info, command))
			kill(command, number);
		/* A shell takes the terminal back only when its own child has stopped. */
		if (number == SIGTSTP || number == SIGTTIN || number == SIGTTOU)
			suffer(number);
		reap_recorder(recorder);
	}
	return status;
}

static void await_recorder(pid_t recorder, const sigset_t *signals)
{
	uint64_t patient_ns = clock_ns() + GRACE_NS;

	for (reap_recorder(&recorder); recorder > 0; reap_recorder(&recorder)) {
		int number = sigwaitinfo(signals, NULL);

		if ((number == SIGINT || number == SIGTERM) && clock_ns() > patient_ns)
			return;
	}
}

static int end_as(int status)
{
	if (!WIFSIGNALED(status))
		return WEXITSTATUS(status);
	/* Our core dump would replace the command's. */
	prctl(PR_SET_DUMPABLE, 0);
	signal(WTERMSIG(status), SIG_DFL);
	suffer(WTERMSIG(status));
	/* The first process of a pid namespace cannot be killed from within. */
	return 128 + WTERMSIG(status);
}

static int fail(int number)
{
	log_line("cannot start a process: %s; raise the limit that was reached", strerror(number));
	return EXIT_WRAPPER_FAILED;
}

int wrapper_run(char *const *command, const struct user *user, wrapper_record_fn *record,
		void *context)
{
	struct inheritance inheritance = { .parent = getpid() };
	int gate[2] = { -1, -1 }, ending[2] = { -1, -1 };
	int status, err = open_pair(gate) ?: open_pair(ending);
	struct wrapped wrapped;
	sigset_t signals;
	pid_t recorder;

	if (err)
		return fail(-err);
	sigfillset(&signals);
	sigprocmask(SIG_BLOCK, &signals, &inheritance.mask);
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &inheritance.on_child);
	wrapped = (struct wrapped){ .pid = fork(), .gate = gate[0], .ending = ending[0] };
	if (wrapped.pid < 0)
		return fail(errno);
	if (!wrapped.pid) {
		close(gate[0]);
		be_command(command, user, gate[1], &inheritance);
	}
	close(gate[1]);
	recorder = fork();
	if (!recorder) {
		close(ending[1]);
		be_recorder(&wrapped, inheritance.parent, record, context);
	}
	if (recorder < 0)
		fail(errno);
	close(gate[0]);
	let_go_of_descriptors(ending[1], ending[1]);

	status = supervise(wrapped.pid, &recorder, &signals);
	send(ending[1], &status, sizeof(status), MSG_NOSIGNAL);
	await_recorder(recorder, &signals);
	return end_as(status);
}
