// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Finds the offsets of the host's own providers' functions before a traced process has used them. A
 * stripped library reveals them only in a QP, so a child process creates some, and sends nothing.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <infiniband/verbs.h>
#include <poll.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "collect/source/uprobe/process.h"
#include "host/system.h"
#include "util/thread.h"
#include "util/util.h"

/* For each QP. A NIC whose firmware is stuck must not hold up the command for longer. */
#define TIMEOUT_MS 10000
#define SLICE_MS 100

#define SENDS (IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM)
#define UC_OPS                                                                    \
	(SENDS | IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM | \
	 IBV_QP_EX_WITH_LOCAL_INV | IBV_QP_EX_WITH_BIND_MW | IBV_QP_EX_WITH_SEND_WITH_INV)
#define RC_OPS                                                                   \
	(UC_OPS | IBV_QP_EX_WITH_RDMA_READ | IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP | \
	 IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD)

/* The library is loaded in the child alone, so the program runs on hosts without it. */
static void *library;
#define CALL(function, ...) ((typeof(&(function)))find(#function))(__VA_ARGS__)

static void *find(const char *name)
{
	void *function = library ? dlsym(library, name) : NULL;

	if (!function)
		_exit(EXIT_FAILURE);
	return function;
}

static struct ibv_context *open_device(const struct device *device)
{
	struct ibv_device **list = CALL(ibv_get_device_list, NULL);

	for (; list && *list; list++)
		if (!strcmp((*list)->name, device->info.name))
			return CALL(ibv_open_device, *list);
	return NULL;
}

/* Creates a QP with as many of the ibv_wr_* `ops` as the provider accepts, or else with none. */
static struct ibv_qp *make_qp(struct ibv_qp_init_attr_ex wanted, uint64_t ops)
{
	struct verbs_context *context = verbs_get_ctx_op(wanted.pd->context, create_qp_ex);
	struct ibv_qp *qp = NULL;

	for (uint64_t op = 1; context && op <= ops; op <<= 1) {
		struct ibv_qp_init_attr_ex attributes = wanted;
		struct ibv_qp *better;

		attributes.send_ops_flags |= op;
		better = op & ops ? context->create_qp_ex(wanted.pd->context, &attributes) : NULL;
		if (!better)
			continue;
		if (qp)
			CALL(ibv_destroy_qp, qp);
		qp = better;
		wanted.send_ops_flags |= op;
	}
	return qp ?: CALL(ibv_create_qp, wanted.pd, (struct ibv_qp_init_attr *)&wanted);
}

/* libmlx5 swaps a function at RTS, which a datagram QP can reach with no peer. */
static void make_ready(struct ibv_qp *qp)
{
	struct ibv_qp_attr change = { .qp_state = IBV_QPS_INIT, .port_num = 1, .qkey = 1 };

	CALL(ibv_modify_qp, qp, &change,
	     IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY);
	change.qp_state = IBV_QPS_RTR;
	CALL(ibv_modify_qp, qp, &change, IBV_QP_STATE);
	change.qp_state = IBV_QPS_RTS;
	CALL(ibv_modify_qp, qp, &change, IBV_QP_STATE | IBV_QP_SQ_PSN);
}

static void send_qps(struct ibv_context *context, int socket)
{
	static const struct {
		enum ibv_qp_type type;
		uint64_t ops;
	} kinds[] = { { IBV_QPT_RC, RC_OPS }, { IBV_QPT_UC, UC_OPS }, { IBV_QPT_UD, SENDS } };
	struct ibv_cq *cq = CALL(ibv_create_cq, context, 1, NULL, NULL, 0);
	struct ibv_qp_init_attr_ex wanted = {
		.send_cq = cq,
		.recv_cq = cq,
		.cap = { .max_send_wr = 1, .max_recv_wr = 1, .max_send_sge = 1, .max_recv_sge = 1 },
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.pd = CALL(ibv_alloc_pd, context),
	};

	for (size_t i = 0; cq && wanted.pd && i < ARRAY_SIZE(kinds); i++) {
		struct ibv_qp *qp;
		uint64_t handle;

		wanted.qp_type = kinds[i].type;
		qp = make_qp(wanted, kinds[i].ops);
		if (!qp)
			continue;
		if (kinds[i].type == IBV_QPT_UD)
			make_ready(qp);
		handle = (uintptr_t)qp;
		send(socket, &handle, sizeof(handle), MSG_NOSIGNAL);
	}
}

static _Noreturn void run_child(const struct device *device, int socket)
{
	int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
	struct ibv_context *context;
	char byte;

	dup2(nowhere, STDOUT_FILENO);
	dup2(nowhere, STDERR_FILENO);
	/* Variables can name further providers to load, and they are meant for the command. */
	clearenv();
	library = dlopen("libibverbs.so.1", RTLD_NOW);
	context = open_device(device);
	if (context)
		send_qps(context, socket);
	shutdown(socket, SHUT_WR);
	recv(socket, &byte, sizeof(byte), 0);
	_exit(EXIT_SUCCESS);
}

/* The addresses in `verbs` are those of `child`. */
static void attach_ahead(struct processes *processes, pid_t child, const struct verbs_qp *verbs)
{
	struct owner *owner =
		owners_get_thread(&processes->registry->owners, processes->settings->held_pid);
	struct process *process = owner ? process_of(processes, owner) : NULL;
	struct provider_function functions[PROVIDER_MAX_FUNCTIONS];
	size_t count = provider_functions(verbs, functions);

	thread_lock(&processes->budget.thread);
	if (process && !process_admit(processes, process))
		functions_preload(process->attached, processes->uprobes, functions, count, child);
	processes->are_attaching = true;
	thread_unlock(&processes->budget.thread);
}

static int await_answer(struct pollfd *answer)
{
	int ready = 0;

	for (int i = 0; !ready && i < TIMEOUT_MS / SLICE_MS && !system_is_interrupted(); i++)
		ready = poll(answer, 1, SLICE_MS);
	return ready;
}

static void preload_device(struct processes *processes, const struct device *device)
{
	struct owner child = {};
	struct pollfd answer;
	struct verbs_qp verbs;
	uint64_t handle;
	int ends[2], ready = 0;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return;
	child.thread = fork();
	close(ends[!child.thread ? 0 : 1]);
	if (!child.thread)
		run_child(device, ends[1]);
	answer = (struct pollfd){ ends[0], POLLIN, 0 };
	while (child.thread > 0 && (ready = await_answer(&answer)) > 0 &&
	       recv(ends[0], &handle, sizeof(handle), 0) == sizeof(handle))
		if (!verbs_read(&verbs, &child, handle))
			attach_ahead(processes, child.thread, &verbs);
	close(ends[0]);
	/* One that is stuck in its driver or on a file may never die. */
	if (child.thread > 0 && !kill(child.thread, SIGKILL))
		waitpid(child.thread, NULL, ready > 0 ? 0 : WNOHANG);
}

static bool gets_uprobes(const struct processes *processes, const struct device *device)
{
	if (device->driver == RDMA_DRIVER_RXE && processes->registry->maps->state->reads_rxe_queues)
		return false;
	return device->listed && device->wanted && !device->info.netns &&
	       (!device_has(device, DRIVER_READABLE_QUEUES) ||
		processes->settings->source == SOURCE_PROBE);
}

void processes_preload(struct processes *processes)
{
	const struct devices *devices = &processes->registry->devices;
	const struct device *device, *first;

	LIST_FOREACH(device, &devices->list, link) {
		LIST_FOREACH(first, &devices->list, link)
			if (first->driver == device->driver && gets_uprobes(processes, first))
				break;
		if (first == device)
			preload_device(processes, device);
	}
}
