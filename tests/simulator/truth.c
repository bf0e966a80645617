// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "truth.h"

#include "fault.h"
#include "recorder.h"
#include "view/json_put.h"

static void put_host(json_object *object, const char *name, int host)
{
	char text[NAME_SIZE];

	put_text(object, name, host == UNKNOWN ? NULL : name_host(text, host));
}

static void put_victim(json_object *object)
{
	char text[NAME_SIZE];
	json_object *peers;

	put_host(object, "host", victim.host);
	if (victim.rank) {
		put_number(object, "pid", pid_of(victim.rank));
		put_number(object, "rank", victim.rank->number);
		put_number(object, "qps", victim.rank->qps);
		put_flag(object, "has_busy_qps", victim.rank->has_busy_qps, true);
	} else {
		put_text(object, "device", name_device(text, victim.nic));
		put_number(object, "port", 1);
		put_flag(object, "is_down", victim.nic->is_down, true);
	}
	peers = put_array(object, "peer_hosts");
	for (int host = 0; host < job.plan.hosts; host++)
		if (fault_is_next_to(host))
			append_text(peers, name_host(text, host));
}

static void put_job(json_object *object, const struct plan *plan)
{
	put_text(object, "pattern", pattern_names[plan->pattern]);
	put_number(object, "ranks", plan->ranks);
	put_number(object, "hosts", plan->hosts);
	put_number(object, "nics", plan->nics);
	put_number(object, "channels", plan->channels);
	put_number(object, "depth", plan->depth);
	put_number(object, "qps", plan->qps);
	put_number(object, "messages", (int64_t)plan->loops * plan->messages);
	put_flag(object, "shortened", plan->max_lead, true);
	put_flag(object, "local_rdma", plan->has_local_rdma, true);
	put_flag(object, "infiniband", plan->is_infiniband, true);
	put_flag(object, "slurm", plan->has_slurm, true);
	put_flag(object, "splits_data", plan->splits_data, true);
	put_flag(object, "adaptive_routing", plan->has_adaptive_routing, true);
	put_flag(object, "preposted", plan->preposts_receives, true);
	put_flag(object, "idle_connections", plan->has_idle_connections, true);
	put_flag(object, "uneven", plan->has_uneven_sizes, true);
	put_flag(object, "broadcast", plan->broadcast_history, true);
	put_seconds(object, "step_seconds", plan->step_seconds);
	put_seconds(object, "collective_seconds", plan->collective_seconds);
}

/* Over RDMA, since the connections were created. */
static void put_messages(json_object *object)
{
	uint64_t posted = 0, delivered = 0, lost = 0;

	for (size_t i = 0; i < job.link_count; i++) {
		const struct link *link = job.links[i];

		if (!link->is_rdma)
			continue;
		posted += link->posted;
		delivered += link->delivered;
		lost += link->lost;
	}
	put_count(object, "posted", posted, true);
	put_count(object, "delivered", delivered, true);
	put_count(object, "lost", lost, true);
}

void truth_print(void)
{
	json_object *truth = new_object();
	int steps = job.ranks[0].collectives - 3;

	put_count(truth, "seed", job.plan.seed, true);
	put_text(truth, "fault", fault_names[job.plan.fault]);
	if (victim.host == UNKNOWN)
		put(truth, "victim", NULL);
	else
		put_victim(put(truth, "victim", new_object()));
	put_host(truth, "unrecorded_host", victim.unrecorded_host);
	put_job(put(truth, "job", new_object()), &job.plan);
	put_seconds(truth, "measured_step_seconds",
		    steps > 0 ? (job.latest_entry - job.third_entry) / steps : UNKNOWN);
	put_messages(put(truth, "messages", new_object()));
	print_object(stdout, truth);
}
