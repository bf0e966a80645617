/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The connections that were watched, joined to their peers and sorted into jobs. */
#ifndef MODEL_WHY_CLUSTER_H
#define MODEL_WHY_CLUSTER_H

#include "model/why/watch.h"

/* A shorter watch cannot tell a hang from an ordinary wait. */
#define MIN_HANG_SECONDS 0.9

struct nic_port {
	const char *host;
	const char *device;
	int64_t number;
	const struct port *facts; /* NULL if they were not recorded */
	/* In each second, of the connections that were joined, less NCCL's clear-to-send messages.
	 */
	double wrs[DIRECTIONS];
	double bytes[DIRECTIONS];
	/* For path.c. */
	const struct nic_port *partner;
	bool has_many_partners;
	bool is_named;
};

enum peer_state {
	PEER_NONE, /* the QP has no single peer, or its address is not known */
	PEER_JOINED,
	PEER_GONE,
	PEER_UNSEEN,
};

/* One end of a connection. */
struct end {
	const struct connection *now;
	const struct history *history;
	struct activity activity; /* over the whole watch */
	double seconds;		  /* of that */
	struct process *process;
	struct nic_port *port;
	enum peer_state peer_state;
	struct end *peer;		/* if it is joined */
	const struct connection *ghost; /* a peer that has gone, if it was seen to end */
};

/* A process or a kernel ULP. */
struct process {
	const struct owner_identity *owner;
	struct end *ends;
	size_t end_count;
	struct node *node;
	struct process *leader; /* towards the one that stands for its job */
	struct job *job;
	bool moves_data;
	bool moves_nccl_data; /* in the second half of the watch */
	bool has_just_moved;  /* data, too lately to have hung since */
	bool receives_nccl;
	bool has_failed_qp;
	bool is_blind;	/* none of its queues could be read */
	bool is_named;	/* it is a suspect already */
	bool is_in_run; /* these two are for credits.c */
	bool has_entered;
	size_t path_count; /* for path.c */
};

/* The ranks of a job that can wait for each other unseen, over NVLink or shared memory. */
struct node {
	const struct job *job;
	struct process **processes;
	size_t process_count;
	struct end **ends;
	size_t end_count;
	bool may_hide_ranks; /* it seems to have ranks that have no QP */
	unsigned int marks;  /* for starvation.c */
};

struct job {
	struct process **processes; /* by rank */
	size_t process_count;
	struct node *nodes;
	size_t node_count;
	struct end **ends;
	size_t end_count;
	int64_t world_size;    /* zero unless its processes have distinct ranks, and agree on it */
	size_t ranks_per_node; /* zero if that is not known */
	bool is_ring;	       /* no two ranks are seen to send each other data */
	bool is_selected;
	bool has_local_connections; /* of NCCL's, between two ranks of one host */
	bool has_unseen_peers;
	bool moves_data;
	/* What the arrays of its nodes are parts of. */
	struct process **by_node;
};

struct cluster {
	struct end *ends;
	size_t end_count;
	struct process *processes;
	size_t process_count;
	struct job *jobs;
	size_t job_count;
	struct index ports;
	struct index hosts; /* those whose connections were collected */
	bool has_ended;	    /* no connection was left, so they are taken as they last were */
	/* The files that are left out. */
	size_t old_files;
	size_t damaged_files;
	size_t outdated_files;
};

/* It points into the watch. */
void cluster_build(struct cluster *cluster, struct watch *watch);
void cluster_clear(struct cluster *cluster);
bool cluster_uses(const struct cluster *cluster, const struct watched_file *file);

/* Whether that many seconds are all of the watch, but for the time before the first sample. */
bool end_whole_watch(const struct end *end, double seconds);
/* Whether it was pending, and none of it left, for the whole watch. */
bool end_is_stuck(const struct end *end, const struct pending *pending);
/* Whether it gave credits that were never used. A process that goes on working is not held up. */
bool end_starves(const struct end *end);
/* Whether it is NCCL's, and its credits cannot be counted. */
bool end_hides_credits(const struct end *end);
/* How far a share of the watch, as sampled at this end, can be from the truth. */
double end_sampling_error(const struct end *end, double share);
bool end_is_in_state(const struct end *end, const char *state);

/* Whether some process of the job has that rank. */
bool job_has_rank(const struct job *job, int64_t rank);

/* Of a job or of a node. */
#define FOR_EACH_IN(type, it, array, count)          \
	for (struct type **it##_at = (array), *(it); \
	     it##_at < (array) + (count) && ((it) = *it##_at); it##_at++)
#define FOR_EACH_END(it, group) FOR_EACH_IN(end, it, (group)->ends, (group)->end_count)
#define FOR_EACH_PROCESS(it, group) \
	FOR_EACH_IN(process, it, (group)->processes, (group)->process_count)

#define FOR_EACH_OWN_END(it, owner) \
	for (struct end * (it) = (owner)->ends; (it) < (owner)->ends + (owner)->end_count; (it)++)

/* The step of cluster_build() that jobs.c has. */
void jobs_build(struct cluster *cluster);

#endif
