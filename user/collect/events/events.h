/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Turns updates, raw events and failed completions into the events of the log, with their hints. */
#ifndef COLLECT_EVENTS_EVENTS_H
#define COLLECT_EVENTS_EVENTS_H

#include "collect/events/call.h"
#include "collect/events/event_log.h"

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
	const char *async_error; /* its latest asynchronous event that was a failure */
	uint64_t async_error_ns;
	uint64_t gid_lost_ns; /* when its local GID was removed; zero: it has not been */
	bool has_unseen_posts;
};

/* An owner's extension. */
struct owner_history {
	bool probes; /* it has a library that binds to every address */
	uint64_t next_read_ns;
};

/* A kind of asynchronous event. */
struct async_kind {
	const char *name;
	const char *hint; /* NULL unless it is a failure */
};

static inline struct qp_history *history_of(const struct event_log *event_log, struct qp *qp)
{
	return extension_get(&qp->extensions, event_log->slot, sizeof(struct qp_history));
}

/* An observer, whose context is the log. Logs a QP's creation, change or end, or a raw event. */
void describe_update(void *context, const struct update *update);
/* An asynchronous event of an object or a port. */
void describe_async(struct event_log *event_log, const struct raw_event *raw);
/* `type` is an enum ibv_event_type. `own_kind` is NULL unless verbs has no such type. */
void describe_qp_event(struct event_log *event_log, const struct event_qp *about, uint32_t type,
		       const struct async_kind *own_kind, uint64_t time_ns);
void describe_gid_change(struct event_log *event_log, const struct event_meta *meta,
			 const struct async_facts *facts);
/* An event of the connection manager, or else a command of its that failed. */
void describe_cm(struct event_log *event_log, const struct raw_event *raw);
void describe_cm_call(struct event_log *event_log, const struct raw_event *raw);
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

/* In mlx5/events.c. The name is NULL unless the call is one of mlx5's own uverbs methods. */
const char *mlx5_method_name(const struct call_name *call);
void mlx5_describe_firmware(struct event_log *event_log, const struct raw_event *raw);
/* In mlx5/eqe.c. */
void mlx5_describe_eqe(struct event_log *event_log, const struct raw_event *raw);

#endif
