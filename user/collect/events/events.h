/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Turns updates, raw events and failed completions into the events of the log, with their hints. */
#ifndef COLLECT_EVENTS_EVENTS_H
#define COLLECT_EVENTS_EVENTS_H

#include "collect/events/event_log.h"
#include "host/memory.h"
#include "host/port.h"

/* A QP's extension. */
struct qp_history {
	uint64_t file;	 /* the uverbs file that it is in; zero while unknown */
	uint32_t handle; /* by which commands name it there */
	bool has_handle;
	bool awaits_query;    /* without BTF, no query has given the result of its latest change */
	int64_t former_state; /* before its latest change */
	uint64_t drained_ns;  /* when its owner moved it to ERR; zero: it has not */
	uint64_t flushes;     /* that are being held back, since `flushes_ns` */
	uint64_t flushes_ns;
};

static inline struct qp_history *history_of(const struct event_log *event_log, struct qp *qp)
{
	return extension_get(&qp->extensions, event_log->slot, sizeof(struct qp_history));
}

/* An observer, whose context is the log. Logs a QP's creation, change or end, or a raw event. */
void describe_update(void *context, const struct update *update);
/* An asynchronous event of an object or a port, and an event of the connection manager. */
void describe_async(struct event_log *event_log, const struct raw_event *raw);
void describe_cm(struct event_log *event_log, const struct raw_event *raw);
/* The QP's failed completions, at each report, before its counts are marked as reported. */
void describe_completions(struct event_log *event_log, struct qp *qp, uint64_t now_ns, bool last);

/* The raw event's owner, device and time. */
struct event_meta meta_of_raw_event(struct event_log *event_log, const struct raw_event *raw);
struct event_meta meta_of_qp(const struct qp *qp, uint64_t time_ns);

/* What hooks_start() could not attach. */
struct hooks_missing {
	char text[128]; /* the kinds of event that this host can have and that are unseen */
};

struct async_bpf *hooks_start(const struct registry *registry, struct hooks_missing *missing);
void hooks_stop(struct async_bpf *object);

/* How many methods of one uverbs object can have names. */
#define MAX_METHODS 8

/* A command's name as libibverbs has it, without the `ibv_`. */
void command_name(char name[EVENT_NAME_SIZE], const struct call_name *call);
/* An errno's name, or NULL for zero. */
const char *errno_name(char buffer[EVENT_NAME_SIZE], int error);

struct change_facts {
	const struct call_modify *change;
	int error;
	int64_t from;
	bool roce;
	struct port_gid gid; /* the local GID that it chose */
};

struct memory_facts {
	const struct call_facts *call;
	int error;
	uint64_t page_size;
	struct memory_range range; /* what the process has at the addresses, if it got EFAULT */
	const char *peer_memory;   /* the module that pins GPUs' memory, or NULL */
};

/* These two do no I/O. The first goes by the event's addresses too. */
void hint_change(struct rdma_event *event, const struct change_facts *facts);
void hint_memory(struct rdma_event *event, const struct memory_facts *facts);

/* Gathers the facts of a command's memory. `thread` is a live one of its process, or zero. */
void hint_call(struct rdma_event *event, const struct raw_event *raw, pid_t thread);

/* In mlx5/events.c. The name is NULL unless the call is one of mlx5's own uverbs methods. */
const char *mlx5_method_name(const struct call_name *call);
void mlx5_describe_firmware(struct event_log *event_log, const struct raw_event *raw);

#endif
