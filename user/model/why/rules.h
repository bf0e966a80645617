/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The rules that judge one job, and how they record what they find. */
#ifndef MODEL_WHY_RULES_H
#define MODEL_WHY_RULES_H

#include "model/why/cluster.h"
#include "model/why/diagnosis.h"
#include "util/units.h"

/* In this order, until one returns true. Each leaves its findings in the diagnosis. */

/* A process that is stopped, gone or not polling, a failed QP, or packets that do not arrive. */
bool judge_faults(struct diagnosis *diagnosis, struct job *job);
/* Credits that are never used: the root owes data, and waits for nobody. */
bool judge_starvation(struct diagnosis *diagnosis, struct job *job);
bool judge_slow_paths(struct diagnosis *diagnosis, struct job *job);
bool judge_stragglers(struct diagnosis *diagnosis, struct job *job);

/*
 * The rank that has given fewer credits than the others of its node, and has none outstanding. NULL
 * if there is none, or if a rank whose counts cannot be compared may be later still; the caller can
 * rule that out. `time` is that of the node's file, and INFINITY stands for its end.
 */
struct process *credits_laggard(const struct node *node, double time, bool is_among_receivers);
/* For a job that hangs: how many of the node's ranks have not entered the collective, and one. */
size_t credits_find_absent(const struct node *node, const struct process **absent);
/* The rank that the job lacks on that host, or UNKNOWN. */
int64_t gone_rank(const struct job *job, const char *host);

/* Names the ports, or else the connections, that account for these ends' trouble. */
typedef void path_evidence_fn(char evidence[EVIDENCE_SIZE], const struct end *end);
void paths_blame(struct diagnosis *diagnosis, struct end **ends, size_t count,
		 path_evidence_fn *describe);
bool port_is_down(const struct nic_port *port);

void findings_raise(struct diagnosis *diagnosis, enum verdict verdict);
/* The suspect is the caller's to complete, until the next is added. */
struct suspect *findings_blame(struct diagnosis *diagnosis, enum cause cause,
			       const struct owner_identity *owner, const char *format, ...)
	__attribute__((format(printf, 4, 5)));
/* The identity with all that is particular to one process left out. */
struct owner_identity findings_host_of(const struct owner_identity *owner);
/* The same text is kept once. */
void findings_note(struct diagnosis *diagnosis, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
void findings_look_at(struct diagnosis *diagnosis, const struct end *end);

/* Its peer as owner_label() has it, or else by its address. Returns `text`. */
const char *peer_label(char text[OWNER_LABEL_SIZE], const struct end *end);
/* These two return a text that lasts as long as the block that they are used in. */
#define LABEL(end) owner_label((char[OWNER_LABEL_SIZE]){}, (end)->process->owner)
#define DURATION(seconds) units_time((char[UNITS_SIZE]){}, seconds)

#endif
