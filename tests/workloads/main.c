// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Takes commands from its arguments, then from standard input, one a line. Answers each with a
 * line of JSON: every QP that it ever had, and what it has posted and received on it.
 *
 *   open DEVICE                  later pairs are made on it
 *   create rc|uc|ud post|wr DEPTH   a pair, left in RESET; made by a thread that then exits
 *   connect                      every pair that is in RESET
 *   mix COUNT                    that many random requests on each pair, a thread for each
 *   chain LENGTH | fail | direct    on the latest pair; see traffic.c
 *   close                        every pair
 *   lie                          point the latest context's post_send inside an instruction
 *   name TEXT | become PID | confine | fork | leave-main | exit
 */
#include <errno.h>
#include <inttypes.h>
#include <linux/filter.h>
#include <linux/sched.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

#define MAX_PAIRS 1024
#define SYSCALL_URETPROBE 335

static struct pair pairs[MAX_PAIRS];
static size_t pair_count;
static struct device *device;
static unsigned int amount;

void fail(const char *what, int line)
{
	fprintf(stderr, "workload: line %d: %s failed (%s)\n", line, what, strerror(errno));
	exit(1);
}

static void print_end(const struct pair *pair, const struct end *end, const struct end *peer)
{
	static const char *const names[] = { "write", "read", "send", "atomic", "recv" };
	const char *comma = "";

	printf("{\"device\":\"%s\",\"qpn\":%u,\"peer\":%u,\"errors\":%" PRIu64 ",\"ops\":{",
	       pair->device->context->device->name, end->qpn, peer->qpn, end->tally.errors);
	for (int kind = 0; kind < KINDS; kind++) {
		if (!end->tally.wrs[kind])
			continue;
		printf("%s\"%s\":{\"wrs\":%" PRIu64 ",\"bytes\":%" PRIu64 ",\"buckets\":[", comma,
		       names[kind], end->tally.wrs[kind], end->tally.bytes[kind]);
		for (int i = 0; i < BUCKETS; i++)
			printf("%s%" PRIu64, i ? "," : "", end->tally.buckets[kind][i]);
		printf("]}");
		comma = ",";
	}
	printf("}}");
}

static void answer(void)
{
	printf("{\"pid\":%d,\"poll_cq\":%" PRIuPTR ",\"pairs\":[", getpid(),
	       device ? (uintptr_t)device->context->ops.poll_cq : 0);
	for (const struct pair *pair = pairs; pair < pairs + pair_count; pair++) {
		printf("%s{\"refusals\":%" PRIu64 ",\"aborts\":%" PRIu64 ",\"sender\":",
		       pair == pairs ? "" : ",", pair->refusals, pair->aborts);
		print_end(pair, &pair->sender, &pair->receiver);
		printf(",\"receiver\":");
		print_end(pair, &pair->receiver, &pair->sender);
		printf("}");
	}
	printf("]}\n");
	fflush(stdout);
}

static void *create_thread(void *pair)
{
	pair_create(pair);
	return NULL;
}

static void create(char *arguments)
{
	const char *type = strsep(&arguments, " "), *api = strsep(&arguments, " ");
	pthread_t thread;

	CHECK(device && type && api && arguments && pair_count < MAX_PAIRS);
	pairs[pair_count] = (struct pair){
		.device = device,
		.type = !strcmp(type, "rc") ? IBV_QPT_RC :
			!strcmp(type, "uc") ? IBV_QPT_UC :
					      IBV_QPT_UD,
		.wr_api = !strcmp(api, "wr"),
		.depth = strtoul(arguments, NULL, 10),
		.seed = pair_count + 1,
	};
	CHECK(!pthread_create(&thread, NULL, create_thread, &pairs[pair_count++]));
	pthread_join(thread, NULL);
}

static void *mix_thread(void *pair)
{
	traffic_mix(pair, amount);
	return NULL;
}

static void mix(void)
{
	pthread_t threads[MAX_PAIRS];
	size_t count = 0;

	for (size_t i = 0; i < pair_count; i++)
		if (pairs[i].sender.qp)
			CHECK(!pthread_create(&threads[count++], NULL, mix_thread, &pairs[i]));
	while (count)
		pthread_join(threads[--count], NULL);
}

/* Dies of the system call that return probes make, if the kernel lets a filter see it. */
static void confine(void)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYSCALL_URETPROBE, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { sizeof(filter) / sizeof(filter[0]), filter };

	CHECK(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program));
}

/* Goes on as a child with this very pid. The parent only waits. */
static void become(pid_t pid)
{
	struct clone_args args = { .exit_signal = SIGCHLD,
				   .set_tid = (uintptr_t)&pid,
				   .set_tid_size = 1 };
	long child = syscall(SYS_clone3, &args, sizeof(args));

	CHECK(child >= 0);
	if (child)
		exit(wait(NULL) < 0);
}

static void obey(char *line);

static void *obey_input(void *unused)
{
	char line[256];

	while (fgets(line, sizeof(line), stdin)) {
		line[strcspn(line, "\n")] = '\0';
		obey(line);
	}
	exit(0);
	return unused;
}

static void act_on_process(const char *command, const char *argument)
{
	pthread_t thread;

	if (!strcmp(command, "name")) {
		CHECK(!prctl(PR_SET_NAME, argument));
	} else if (!strcmp(command, "confine")) {
		confine();
	} else if (!strcmp(command, "become")) {
		become((pid_t)amount);
	} else if (!strcmp(command, "fork")) {
		/* A child that holds the device open and does nothing, as a data loader does. */
		if (!fork()) {
			prctl(PR_SET_PDEATHSIG, SIGKILL);
			pause();
		}
	} else if (!strcmp(command, "leave-main")) {
		answer();
		CHECK(!pthread_create(&thread, NULL, obey_input, NULL));
		pthread_exit(NULL);
	} else {
		CHECK(!strcmp(command, "exit"));
		answer();
		exit(0);
	}
}

static void obey(char *line)
{
	struct pair *latest = &pairs[pair_count ? pair_count - 1 : 0];
	const char *command = strsep(&line, " ");

	amount = line ? strtoul(line, NULL, 10) : 0;
	if (!strcmp(command, "open")) {
		device = device_open(line);
	} else if (!strcmp(command, "create")) {
		create(line);
	} else if (!strcmp(command, "connect")) {
		for (size_t i = 0; i < pair_count; i++)
			if (pairs[i].sender.qp && pairs[i].sender.qp->state == IBV_QPS_RESET)
				pair_connect(&pairs[i]);
	} else if (!strcmp(command, "close")) {
		for (size_t i = 0; i < pair_count; i++)
			if (pairs[i].sender.qp)
				pair_close(&pairs[i]);
	} else if (!strcmp(command, "mix")) {
		mix();
	} else if (!strcmp(command, "chain")) {
		traffic_chain(latest, amount);
	} else if (!strcmp(command, "fail")) {
		traffic_fail(latest);
	} else if (!strcmp(command, "direct")) {
		traffic_direct(latest);
	} else if (!strcmp(command, "lie")) {
		CHECK(device);
		device->context->ops.post_send =
			(void *)((char *)device->context->ops.post_send + 1);
	} else {
		act_on_process(command, line);
	}
	answer();
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++)
		obey(argv[i]);
	obey_input(NULL);
	return 0;
}
