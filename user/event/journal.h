/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The incidents of the interval under way, for the owners and devices that the filter matches. */
#ifndef EVENT_JOURNAL_H
#define EVENT_JOURNAL_H

#include "event/fold.h"
#include "notice.h"
#include "qp/registry.h"

/* Where and when something happened. */
struct scene {
	struct owner *owner;   /* NULL: it concerns all who use the device */
	struct device *device; /* NULL: not known */
	uint32_t port;	       /* zero: not known */
	uint32_t thread;
	uint64_t time_ns;
	uint64_t bytes;	 /* what it adds to a flood's sum */
	bool any_device; /* it is not known which, and -d should not hide it */
	bool is_count;	 /* it stands for several already, and is never folded */
};

struct entry {
	struct incident incident;
	struct scene scene;
	struct qp_id qp; /* zero: none */
	size_t serial;
};

struct journal {
	struct registry *registry;
	enum notices_wanted wanted;
	struct folds folds;
	struct entry *entries;
	size_t count;
	size_t capacity;
	uint64_t dropped;
	/* As of the latest report. */
	uint64_t closed_ns;
	uint64_t lost_notices;
};

void journal_init(struct journal *journal, struct registry *registry, enum notices_wanted wanted,
		  uint32_t limit);
void journal_clear(struct journal *journal);

/* NULL if it is not wanted, or has been folded. `error` may be NULL. Earlier entries may move. */
struct entry *journal_add(struct journal *journal, const struct scene *scene, const char *event,
			  const char *error);
/* The latest of that name that the thread has made since then, or NULL. */
struct entry *journal_find(struct journal *journal, uint32_t thread, const char *event,
			   uint64_t since_ns);
void entry_set_qp(struct entry *entry, const struct qp *qp);

/* Moves the entries to a snapshot that is otherwise complete, and that was closed at `now_ns`. */
void journal_close(struct journal *journal, struct snapshot *snapshot, uint64_t now_ns, bool last);

#endif
