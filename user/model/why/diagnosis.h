/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What `rdmasnoop why` concludes. docs/jobs.md has the rules. */
#ifndef MODEL_WHY_DIAGNOSIS_H
#define MODEL_WHY_DIAGNOSIS_H

#include "model/why/watch.h"

#define EVIDENCE_SIZE 768
#define MAX_NOTES 12

/* Of several jobs, the one whose verdict comes last here gives it. */
enum verdict {
	VERDICT_IDLE,
	VERDICT_HEALTHY,
	VERDICT_UNKNOWN,
	VERDICT_STRAGGLER,
	VERDICT_HUNG,
};

enum cause {
	CAUSE_STOPPED,
	CAUSE_GONE,
	CAUSE_FAILED,
	CAUSE_NOT_POLLING,
	CAUSE_NOT_SENDING,
	CAUSE_SLOW,
	CAUSE_PATH,
};

/* For a path: one end of it. */
struct party {
	struct owner_identity owner; /* with no host, it stands for nobody */
	const char *device;
	int64_t port;
};

struct suspect {
	enum cause cause;
	struct party party; /* its pid and its rank are UNKNOWN if only the host can be named */
	struct party peer;  /* if a path's fault can be at either end */
	bool lives_on;	    /* with CAUSE_GONE: only its QP has, since it has others */
	bool has_ended;	    /* the whole job has by now, so there is no process to examine */
	char evidence[EVIDENCE_SIZE];
};

enum awaited {
	AWAITS_DATA,
	AWAITS_ACK,
};

/* The longest that one process waited for another, on any one connection. */
struct wait {
	const struct owner_identity *from;
	const struct owner_identity *to; /* NULL if it was not seen */
	struct endpoint address;	 /* the peer's */
	enum awaited awaited;
	double seconds;
	bool is_stuck; /* for the whole watch */
};

/* It points into the watch. Its texts hold names from users, not yet escaped. */
struct diagnosis {
	enum verdict verdict;
	double seconds; /* the longest that a host was watched */
	size_t host_count;
	size_t process_count;
	struct suspect *suspects;
	size_t suspect_count;
	struct wait *waits;
	size_t wait_count;
	struct endpoint *addresses; /* of peers that were not seen, and are where to look next */
	size_t address_count;
	char *notes[MAX_NOTES]; /* what could not be seen or decided, and how to get it */
	size_t note_count;
};

void diagnose(struct diagnosis *diagnosis, struct watch *watch);
void diagnosis_clear(struct diagnosis *diagnosis);

const char *name_of_verdict(enum verdict verdict);
const char *name_of_cause(enum cause cause);

#define OWNER_LABEL_SIZE (TAG_SIZE + 64)
/* As "rank 3", or else "pid 4121 on gpu-07", or the host's name. Returns `text`. */
const char *owner_label(char text[OWNER_LABEL_SIZE], const struct owner_identity *owner);

#endif
