// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "sampler.h"

#define CLEAR_TO_SEND_BYTES 64
#define PREPOSTED_RECEIVES 256
#define PSN_SPAN (1 << 24)

static uint64_t wrs_per_message(void)
{
	return 1 + job.plan.has_adaptive_routing;
}

/* A connection's first QP carries all its clear-to-send messages, each in one packet. */
static uint64_t on_first_qp(const struct end *end, uint64_t count)
{
	return end->qp ? 0 : count;
}

static struct activity activity_of(const struct end *end)
{
	const struct link *link = end->link;
	uint64_t credits = on_first_qp(end, link->credited);

	if (end->is_sender)
		return (struct activity){ net_share(link->posted, end->qp) * wrs_per_message(),
					  link->pairs[end->qp].posted_bytes,
					  net_share(link->acked, end->qp) };
	return (struct activity){ credits, credits * CLEAR_TO_SEND_BYTES,
				  net_share(link->delivered, end->qp) };
}

void sampler_attach(struct end *end)
{
	end->is_idle = !end->link->producer;
	end->reported = activity_of(end);
}

static void sample(struct sampled *sampled, uint64_t entered, uint64_t left, double seconds)
{
	struct pending *pending = &sampled->pending;
	bool is_stuck = pending->count > 0 && left == sampled->left;

	pending->count = (int64_t)(entered - left);
	pending->stuck_seconds = is_stuck ? pending->stuck_seconds + seconds : 0;
	if (pending->stuck_seconds > pending->longest_seconds)
		pending->longest_seconds = pending->stuck_seconds;
	if (pending->count)
		pending->seconds += seconds;
	sampled->left = left;
}

static void poll_end(struct end *end, double seconds)
{
	const struct link *link = end->link;
	/* The QPs of a connection share one CQ at each end. */
	uint64_t cqes = job.plan.splits_data ? job.plan.qps : 1;

	if (end->is_sender) {
		sample(&end->awaited, net_share(link->posted, end->qp) * wrs_per_message(),
		       net_share(link->acked, end->qp) * wrs_per_message(), seconds);
		sample(&end->unpolled, link->acked * cqes, link->reaped * cqes, seconds);
	} else {
		uint64_t filled = net_share(link->delivered, end->qp);

		/* Receives that are posted in advance do not show which QP a credit is for. */
		sample(&end->awaited,
		       job.plan.preposts_receives ?
			       filled + on_first_qp(end, link->credited - link->delivered) :
			       net_share(link->credited, end->qp),
		       filled, seconds);
		sample(&end->unpolled, link->delivered * cqes, link->polled * cqes, seconds);
	}
}

void sampler_poll(struct end *ends, size_t count, double seconds)
{
	int waiting[MAX_RANKS_PER_HOST] = {};

	for (struct end *end = ends; end < ends + count; end++) {
		if (end->is_idle)
			continue;
		poll_end(end, seconds);
		end->samples++;
		if (end->awaited.pending.count)
			waiting[end->rank->number % job.plan.ranks_per_host]++;
	}
	for (struct end *end = ends; end < ends + count; end++)
		if (end->awaited.pending.count)
			end->waiting_seconds +=
				seconds / waiting[end->rank->number % job.plan.ranks_per_host];
}

static struct pending take(struct sampled *sampled)
{
	struct pending pending = sampled->pending;

	sampled->pending.seconds = sampled->pending.longest_seconds = 0;
	return pending;
}

/* NCCL starts every PSN at zero. */
static void describe_sender(struct end *end, struct connection *connection)
{
	const struct link *link = end->link;

	connection->role = net_share(link->posted, end->qp) ? NCCL_SENDER : NCCL_NONE;
	connection->credits = (struct pending){};
	connection->in_flight = take(&end->awaited);
	connection->needs_receive = connection->in_flight.count > 0;
	connection->receives = connection->delivered = 0;
	connection->sq_psn = (int64_t)(net_sent_packets(link, end->qp) % PSN_SPAN);
	connection->rq_psn = (int64_t)(on_first_qp(end, link->cleared) % PSN_SPAN);
}

static void describe_receiver(struct end *end, struct connection *connection)
{
	const struct link *link = end->link;
	uint64_t delivered = net_share(link->delivered, end->qp);
	int64_t unpolled = (int64_t)(delivered - net_share(link->polled, end->qp));

	connection->role = link->credited ? NCCL_RECEIVER : NCCL_NONE;
	connection->credits = take(&end->awaited);
	connection->in_flight = (struct pending){};
	connection->has_unpolled_receives = unpolled > 0;
	/* One that was posted in advance is replaced when its CQE is polled. */
	connection->receives = job.plan.preposts_receives ? PREPOSTED_RECEIVES - unpolled :
							    connection->credits.count;
	connection->delivered = (int64_t)(delivered % MESSAGE_SPAN);
	connection->sq_psn = (int64_t)(on_first_qp(end, link->credited) % PSN_SPAN);
	connection->rq_psn = (int64_t)(link->pairs[end->qp].arrived_packets % PSN_SPAN);
}

void sampler_close_interval(struct end *end, struct connection *connection)
{
	struct activity activity = activity_of(end);

	if (end->is_sender)
		describe_sender(end, connection);
	else
		describe_receiver(end, connection);
	connection->unpolled = take(&end->unpolled);
	connection->wrs = activity.wrs - end->reported.wrs;
	connection->bytes = activity.bytes - end->reported.bytes;
	connection->has_moved = connection->wrs || activity.completed != end->reported.completed;
	connection->waiting_seconds = end->waiting_seconds;
	connection->samples = end->samples;
	end->samples = 0;
	end->reported = activity;
	end->waiting_seconds = 0;
}
