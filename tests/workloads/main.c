// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Takes commands from its arguments, then from standard input, one a line. Answers each with a
 * line of JSON: every QP that it ever had, and what it has posted and received on it. Commands that
 * are joined by semicolons follow one another at once, and get one answer.
 *
 *   repeat COUNT COMMANDS        the rest of the line, that many times
 *   open DEVICE                  later pairs are made on it
 *   create rc|uc|ud post|wr DEPTH   a pair, left in RESET; made by a thread that then exits
 *   connect                      every pair that is in RESET
 *   mix COUNT                    that many random requests on each pair, a thread for each
 *   chain LENGTH | sends COUNT | fail   on the latest pair; see traffic.c
 *   flood SECONDS PERIOD | burst COUNT PERIOD | direct COUNT   likewise; see workload.h
 *   reuse-cqs                    for later pairs: the latest's CQs, which it then cannot close
 *   resize ENTRIES               the CQs of the latest pair
 *   reset | close                every verbs pair
 *   srq | psn NUMBER             for later pairs: one receive queue, and the first sequence number
 *   long BYTES                   the size of a flood's long requests
 *   pace RATE                    holds floods and devx-post to that many requests a second
 *   idle COUNT                   that many connected QPs, which the answers leave out
 *   dct | dct-connect            a DCT, left in INIT, which the answers leave out; its move to RTR
 *   crowd COUNT [DEPTH]          that many connected pairs
 *   murmur COUNT                 that many writes on every pair
 *   steps COUNT BYTES            that many writes with immediate on every pair, as NCCL posts
 *   devx COMMAND [faulty]        a DEVX CQ (0x400), QP (0x500) or DCT (0x710)
 *   devx-writes COUNT BYTES      on the latest such QP, which the answers leave out
 *   devx-pairs COUNT [OPTION...]   that many connected DEVX pairs; devx.c lists the options
 *   devx-post COUNT BYTES [sends] [nowait]   that many writes, or sends, on every DEVX pair
 *   devx-settle | devx-fail | devx-error | devx-reset | devx-connect | devx-close | devx-query
 *                                every DEVX pair. With pair=INDEX, these and devx-post take one.
 *   devx-refused                 asks to destroy every DEVX sender, which the model has to refuse
 *   devx-churn COUNT [pause=MS] [OPTION...]   makes, uses and destroys a DEVX pair that many
 *                                times; "failures" counts calls to modify or destroy that failed
 *   devx-lies SEED COUNT         makes that many DEVX pairs; see devx_lies.c. The answers leave
 *                                out these and churned pairs.
 *   timeout EXPONENT | starve    for later connections; see struct device
 *   misconnect HOW | drop-receiver | drain | post COUNT [HOW] | settle | atomics COUNT |
 *   give-up [close]              on the latest pair; see workload.h
 *   memlock BYTES | register BYTES [unmapped|read-only] | churn COUNT BYTES | cq ENTRIES
 *   lie                          point the latest context's post_send inside an instruction
 *   disguise [cq]                the latest sender's QP or CQ; see disguise.c
 *   wild-chains | wild-circle | wild-swap   on the latest pair; see wild.c
 *   exec [thread]                start afresh with no QPs, from this thread or from another
 *   refuse PORT                  listen through the connection manager, and reject all comers
 *   hold-lock PATH | populate BYTES   hold mmap_lock in the background; see stall.c
 *   withhold-qp                  leave the first ibv_qp to a userfaultfd; no command can follow
 *   name TEXT | become PID | confine | no-ioctl | fork | leave-main | pause MS | exit | die
 */
#include <errno.h>
#include <inttypes.h>
#include <linux/filter.h>
#include <linux/sched.h>
#include <linux/seccomp.h>
#include <math.h>
#include <pthread.h>
#include <rdma/rdma_user_ioctl_cmds.h>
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

	printf("{\"device\":\"%s\",\"qpn\":%u,\"peer\":%u,\"errors\":%" PRIu64
	       ",\"packets\":%" PRIu64 ",\"ops\":{",
	       pair->device->context->device->name, end->qpn, peer->qpn, end->tally.errors,
	       end->tally.packets);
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

#define PRINT_FUNCTION(comma, table, name) \
	printf(comma "\"" #name "\":%" PRIuPTR, (uintptr_t)(table)->name)

/* Of the provider that the latest pair uses. */
static void print_functions(const struct pair *pair)
{
	PRINT_FUNCTION("", &pair->device->context->ops, poll_cq);
	PRINT_FUNCTION(",", &pair->device->context->ops, post_send);
	if (pair->wr_api && pair->sender.qp) {
		const struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(pair->sender.qp);

		PRINT_FUNCTION(",", qp, wr_start);
		PRINT_FUNCTION(",", qp, wr_rdma_write);
		PRINT_FUNCTION(",", qp, wr_set_sge);
		PRINT_FUNCTION(",", qp, wr_complete);
	}
}

static void answer(void)
{
	printf("{\"pid\":%d,\"errno\":%d,\"address\":%" PRIu64, getpid(), outcome.error,
	       outcome.address);
	printf(",\"failures\":%u,\"lies\":%u,\"queried\":{%s},\"functions\":{", outcome.failures,
	       outcome.lies, outcome.queried);
	if (pair_count)
		print_functions(&pairs[pair_count - 1]);
	printf("},\"pairs\":[");
	for (const struct pair *pair = pairs; pair < pairs + pair_count; pair++) {
		printf("%s{\"refusals\":%" PRIu64 ",\"aborts\":%" PRIu64
		       ",\"seconds\":%f,\"sender\":",
		       pair == pairs ? "" : ",", pair->refusals, pair->aborts, pair->seconds);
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

static void crowd(unsigned int depth)
{
	CHECK(device && pair_count + amount <= MAX_PAIRS);
	for (; amount; amount--) {
		struct pair *pair = &pairs[pair_count++];

		*pair = (struct pair){ .device = device, .type = IBV_QPT_RC, .depth = depth ?: 16 };
		pair_create(pair);
		pair_connect(pair);
	}
}

static void crowd_with_devx(const char *options)
{
	CHECK(pair_count + amount <= MAX_PAIRS);
	devx_pairs_create(device, &pairs[pair_count], amount, options);
	pair_count += amount;
}

static void murmur(void)
{
	for (size_t i = 0; i < pair_count; i++)
		if (pairs[i].sender.qp)
			traffic_post(&pairs[i], amount, "");
	for (size_t i = 0; i < pair_count; i++)
		traffic_settle(&pairs[i]);
}

static void steps(uint32_t size)
{
	for (unsigned int step = 0; step < amount; step++) {
		for (size_t i = 0; i < pair_count; i++)
			if (pairs[i].sender.qp)
				traffic_step(&pairs[i], size);
		for (size_t i = 0; i < pair_count; i++)
			if (pairs[i].sender.qp)
				traffic_settle(&pairs[i]);
	}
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

/* libibverbs then gives every command by write(), as its old releases do. */
static void refuse_ioctls(void)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_ioctl, 0, 3),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[1])),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, RDMA_VERBS_IOCTL, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOTTY),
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

/* Its one command answers for the one that led here. */
static void *start_afresh(void *unused)
{
	execl("/proc/thread-self/exe", "workload", "name workload", NULL);
	fail("exec", __LINE__);
	return unused;
}

static void act_on_process(const char *command, const char *argument)
{
	pthread_t thread;

	if (!strcmp(command, "name")) {
		CHECK(!prctl(PR_SET_NAME, argument));
	} else if (!strcmp(command, "confine")) {
		confine();
	} else if (!strcmp(command, "no-ioctl")) {
		refuse_ioctls();
	} else if (!strcmp(command, "refuse")) {
		refuse_connections(amount);
	} else if (!strcmp(command, "become")) {
		become((pid_t)amount);
	} else if (!strcmp(command, "fork")) {
		/* A child that holds the device open and does nothing, as a data loader does. */
		if (!fork()) {
			prctl(PR_SET_PDEATHSIG, SIGKILL);
			pause();
		}
	} else if (!strcmp(command, "exec")) {
		if (!argument)
			start_afresh(NULL);
		CHECK(!pthread_create(&thread, NULL, start_afresh, NULL));
		pause();
	} else if (!strcmp(command, "leave-main")) {
		answer();
		CHECK(!pthread_create(&thread, NULL, obey_input, NULL));
		pthread_exit(NULL);
	} else if (!strcmp(command, "pause")) {
		usleep(amount * 1000);
	} else if (!strcmp(command, "die")) {
		answer();
		raise(SIGKILL);
	} else {
		CHECK(!strcmp(command, "exit"));
		answer();
		exit(0);
	}
}

/* These return false if the command is not theirs. `rest` follows its number, if it has one. */
static bool act_on_memory(const char *command, const char *rest)
{
	if (!strcmp(command, "memlock"))
		memory_limit(amount);
	else if (!strcmp(command, "register"))
		memory_register(device, amount, rest);
	else if (!strcmp(command, "churn"))
		memory_churn(device, amount, strtoul(rest, NULL, 0));
	else if (!strcmp(command, "cq"))
		memory_make_cq(device, (int)amount);
	else
		return false;
	return true;
}

static bool act_on_device(const char *command, const char *rest)
{
	if (!strcmp(command, "lie"))
		device->context->ops.post_send =
			(void *)((char *)device->context->ops.post_send + 1);
	else if (!strcmp(command, "srq"))
		device_share_receives(device);
	else if (!strcmp(command, "psn"))
		device->first_psn = amount;
	else if (!strcmp(command, "long"))
		device->long_request = amount;
	else if (!strcmp(command, "pace"))
		device->pace = amount;
	else if (!strcmp(command, "idle"))
		device_make_idle(device, amount);
	else if (!strcmp(command, "dct"))
		verbs_dct_create(device);
	else if (!strcmp(command, "dct-connect"))
		verbs_dct_connect(device);
	else if (!strcmp(command, "devx-pairs"))
		crowd_with_devx(rest);
	else if (!strcmp(command, "timeout"))
		device->timeout = amount;
	else if (!strcmp(command, "starve"))
		device->starved = true;
	else
		return act_on_memory(command, rest) ||
		       devx_act_on_device(device, command, amount, rest) ||
		       devx_act_on_pairs(pairs, pair_count, command, amount, rest);
	return true;
}

static bool act_on_pair(struct pair *pair, const char *command, const char *rest)
{
	unsigned int period = strtoul(rest, NULL, 0);

	if (!strcmp(command, "chain"))
		traffic_chain(pair, amount);
	else if (!strcmp(command, "sends"))
		traffic_sends(pair, amount);
	else if (!strcmp(command, "fail"))
		traffic_fail(pair);
	else if (!strcmp(command, "direct"))
		direct_writes(pair, amount);
	else if (!strcmp(command, "resize"))
		CHECK(!ibv_resize_cq(pair->sender.cq, (int)amount) &&
		      !ibv_resize_cq(pair->receiver.cq, (int)amount));
	else if (!strcmp(command, "flood"))
		flood(pair, UINT64_MAX, amount, period);
	else if (!strcmp(command, "burst"))
		flood(pair, amount, INFINITY, period);
	else if (!strcmp(command, "misconnect"))
		pair_misconnect(pair, rest);
	else if (!strcmp(command, "drop-receiver"))
		pair_drop_receiver(pair);
	else if (!strcmp(command, "drain"))
		pair_drain(pair);
	else if (!strcmp(command, "post"))
		traffic_post(pair, amount, rest);
	else if (!strcmp(command, "settle"))
		traffic_settle(pair);
	else if (!strcmp(command, "give-up"))
		traffic_give_up(pair, rest[0]);
	else if (!strcmp(command, "disguise") && rest[0])
		disguise_cq(pair->sender.cq);
	else if (!strcmp(command, "disguise"))
		disguise_qp(pair->sender.qp);
	else if (!strcmp(command, "reuse-cqs"))
		pair->device->cq_donor = pair;
	else if (!strcmp(command, "wild-chains"))
		wild_chains(pair);
	else if (!strcmp(command, "wild-circle"))
		wild_circle(pair);
	else if (!strcmp(command, "wild-swap"))
		wild_swap(pair);
	else if (!strcmp(command, "atomics"))
		traffic_atomics(pair, amount);
	else
		return false;
	return true;
}

static void connect_if_reset(struct pair *pair)
{
	if (pair->sender.qp->state == IBV_QPS_RESET)
		pair_connect(pair);
}

static bool act_on_all(const char *command)
{
	void (*action)(struct pair *) = !strcmp(command, "connect") ? connect_if_reset :
					!strcmp(command, "reset")   ? pair_reset :
					!strcmp(command, "close")   ? pair_close :
								      NULL;

	for (size_t i = 0; action && i < pair_count; i++)
		if (pairs[i].sender.qp)
			action(&pairs[i]);
	return action;
}

static void act(char *line)
{
	const char *command = strsep(&line, " ");
	char *rest = "";

	amount = line ? strtoul(line, &rest, 0) : 0;
	if (!strcmp(command, "open"))
		device = device_open(line);
	else if (!strcmp(command, "create"))
		create(line);
	else if (!strcmp(command, "mix"))
		mix();
	else if (!strcmp(command, "crowd"))
		crowd(strtoul(rest, NULL, 0));
	else if (!strcmp(command, "steps"))
		steps(strtoul(rest, NULL, 0));
	else if (!strcmp(command, "hold-lock"))
		stall_on_file(line);
	else if (!strcmp(command, "populate"))
		stall_populating(amount);
	else if (!strcmp(command, "withhold-qp"))
		stall_readers_of(pairs[0].sender.qp);
	else if (!strcmp(command, "murmur"))
		murmur();
	else if (!act_on_all(command) && !(device && act_on_device(command, rest)) &&
		 !(pair_count && act_on_pair(&pairs[pair_count - 1], command, rest)))
		act_on_process(command, line);
}

void obey(char *line)
{
	unsigned long times = 1;

	if (!strncmp(line, "repeat ", strlen("repeat ")))
		times = strtoul(line + strlen("repeat "), &line, 0);
	for (; times; times--) {
		char *commands = strdup(line), *rest = commands;

		CHECK(commands);
		while (rest) {
			rest += strspn(rest, " ");
			act(strsep(&rest, ";"));
		}
		free(commands);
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
