/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The events of the interval under way, for the owners and devices that the filter matches. */
#ifndef COLLECT_EVENTS_EVENT_LOG_H
#define COLLECT_EVENTS_EVENT_LOG_H

#include "abi/raw_event.h"
#include "collect/events/destroyed.h"
#include "collect/registry/update.h"
#include "util/token_bucket.h"

/* A flood of like events, which is folded into one count each second. */
struct fold {
	LIST_ENTRY(fold) link;
	/* What makes events alike. */
	struct owner *owner;
	struct device *device;
	char name[EVENT_NAME_SIZE];
	char error[EVENT_NAME_SIZE];

	bool flooding; /* the second before was over the limit, so none of this one is shown */
	/* Of the second under way. */
	uint64_t began_ns;
	uint64_t seen;
	uint64_t folded;
	uint64_t bytes; /* of those folded */
	uint64_t latest_ns;
};

struct folds {
	LIST_HEAD(, fold) list;
	struct index index;
	uint32_t limit; /* of successes a second; failures get a tenth of it */
};

void folds_init(struct folds *folds, uint32_t limit);
/* Whether an event like `like`, of which the first four members are set, gets a line of its own. */
bool folds_admit(struct folds *folds, const struct fold *like, uint64_t time_ns, uint64_t bytes);
/*
 * Passes `emit` each count whose second is over or whose owner has ended, and forgets those owners.
 * With `last`, that is all of them.
 */
void folds_close(struct folds *folds, uint64_t now_ns, bool last,
		 void (*emit)(void *context, const struct fold *fold), void *context);
void folds_clear(struct folds *folds);

/* Where and when something happened. */
struct event_meta {
	struct owner *owner;   /* NULL: it concerns all who use the device */
	struct device *device; /* NULL: not known */
	uint32_t port;	       /* zero: not known */
	uint32_t thread;
	uint64_t time_ns;
	uint64_t bytes;	 /* what it adds to a flood's sum */
	bool any_device; /* it is not known which, and -d should not hide it */
	bool is_count;	 /* it stands for several already, and is never folded */
};

/* What an event that can repeat is about, besides its owner, device and port. */
struct event_subject {
	uint64_t object;
	uint32_t type;
	bool comes_in_bursts; /* so that even the first is held back for the rest */
};

struct logged_event {
	struct rdma_event event;
	struct event_meta meta;
	struct qp_id qp; /* zero: none */
	size_t serial;
	struct event_subject subject;
	/* Of the events that it counts. Both are zero unless it has a subject. */
	uint64_t first_ns;
	uint64_t latest_ns;
};

struct event_log {
	struct registry *registry;
	enum events_wanted wanted;
	unsigned int slot; /* as an observer, if any events are wanted */
	struct folds folds;
	struct destroyed_qps destroyed;
	struct logged_event *items;
	size_t count;
	uint64_t dropped;
	struct token_bucket look_ups; /* of addresses on the host, for hints */
	/* As of the latest report. */
	uint64_t closed_ns;
	uint64_t lost_raw_events;
};

void event_log_init(struct event_log *event_log, struct registry *registry,
		    enum events_wanted wanted, uint32_t limit);
void event_log_clear(struct event_log *event_log);

/* NULL if it is not wanted, or has been folded. `error` may be NULL. Earlier events may move. */
struct logged_event *event_log_add(struct event_log *event_log, const struct event_meta *meta,
				   const char *name, const char *error);
/* Likewise, but if the subject's latest event is the same, that counts it, and this gives NULL. */
struct logged_event *event_log_add_repeat(struct event_log *event_log,
					  const struct event_meta *meta, const char *name,
					  const char *error, struct event_subject subject);
/* Returns the thread's latest event of that name since `since_ns`, or NULL. */
struct logged_event *event_log_find(struct event_log *event_log, uint32_t thread, const char *name,
				    uint64_t since_ns);
void logged_event_set_qp(struct logged_event *item, const struct qp *qp);

/*
 * Moves the events to a snapshot that is otherwise complete, and that was closed at `now_ns`. One
 * that may still be repeating stays for the next.
 */
void event_log_close(struct event_log *event_log, struct snapshot *snapshot, uint64_t now_ns,
		     bool last);

#endif
