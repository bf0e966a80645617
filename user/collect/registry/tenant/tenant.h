/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Keeps a process's tags and rank up to date, from its cgroups, environment and the name cache. */
#ifndef COLLECT_REGISTRY_TENANT_TENANT_H
#define COLLECT_REGISTRY_TENANT_TENANT_H

#include <stdint.h>
#include <sys/types.h>

#include "collect/registry/tenant/name_cache.h"
#include "model/snapshot.h"
#include "model/tags.h"

struct environment {
	int64_t rank; /* starts as UNKNOWN */
	uint64_t world_size;
	const char *rank_scheduler; /* NULL if the rank is from a launcher that runs under any */
	struct tags tags;	    /* a job, and an Apptainer or Enroot container */
	char *flux_jobs;	    /* outermost first, with slashes between; NULL outside Flux */
};

/*
 * Keeps the old values if it finds none, since a process that sets its title loses its environment.
 * Returns -EAGAIN if the process is stalled.
 */
int environment_read(struct environment *environment, pid_t thread);
/* Sets the rank, and adds to the tags that came from the cgroups, which take precedence. */
void environment_apply(const struct environment *environment, struct owner_identity *identity);
void environment_clear(struct environment *environment);

struct tenant {
	char *cgroup; /* in the form of /proc/PID/cgroup; NULL while unknown */
	struct environment environment;
	int64_t named_uid;	/* whose name has been looked up */
	bool environment_stale; /* set this when the process may have called exec */
	bool cgroup_from_bpf;	/* `cgroup` was reported by the BPF programs */
	bool reported;		/* its present tags have appeared in a snapshot */
	bool named;		/* tenant_name() has nothing to add */
};

void tenant_init(struct tenant *tenant);
void tenant_clear(struct tenant *tenant, struct owner_identity *identity);

/* Reads /proc, and sets the ids. Returns false, changing nothing, if the thread has gone. */
bool tenant_refresh(struct tenant *tenant, struct owner_identity *identity, pid_t thread);
/* For a process that has gone: takes what the kernel reported while it lived. */
void tenant_set_cgroup(struct tenant *tenant, struct owner_identity *identity,
		       const struct cgroup_path *path);
/* Adds the names that are known by now. */
void tenant_name(struct tenant *tenant, struct owner_identity *identity,
		 struct name_cache *name_cache);

#endif
