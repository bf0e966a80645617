// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * NCCL's protocol on one connection, as its proxy threads and the NICs carry it out. A port sends
 * and receives messages in the order in which they were posted. Clear-to-send messages and
 * acknowledgements are single packets, which do not queue behind them.
 */
#include <math.h>
#include <sys/param.h>

#include "job.h"

/* The size of the messages that were sent before the simulation began. */
#define EARLIER_BYTES (512 << 10)

bool net_crosses_fabric(const struct link *link)
{
	return link->is_rdma && link->from->nic != link->to->nic;
}

static bool is_cut(const struct link *link)
{
	return link->from->is_killed || link->to->is_killed ||
	       (net_crosses_fabric(link) && (link->from->nic->is_dead || link->to->nic->is_dead));
}

uint64_t net_share(uint64_t messages, int qp)
{
	if (job.plan.splits_data || job.plan.qps == 1)
		return messages;
	return (messages + job.plan.qps - 1 - qp) / job.plan.qps;
}

static uint64_t part_of(uint64_t size)
{
	return job.plan.splits_data ? size / job.plan.qps : size;
}

/* With adaptive routing, an empty WRITE with immediate follows the data. */
static uint64_t packets_of(uint64_t bytes)
{
	return MAX(howmany(bytes, MTU), 1) + job.plan.has_adaptive_routing;
}

static bool uses_qp(uint64_t message, int qp)
{
	return net_share(message + 1, qp) > net_share(message, qp);
}

static uint64_t packets_on(const struct link *link, uint64_t message, int qp)
{
	return uses_qp(message, qp) ? packets_of(part_of(link->sizes[message % NCCL_STEPS])) : 0;
}

uint64_t net_sent_packets(const struct link *link, int qp)
{
	uint64_t packets = link->pairs[qp].posted_packets;

	for (uint64_t message = link->delivered; message < link->posted; message++)
		if (link->sent_at[message % NCCL_STEPS] > now)
			packets -= packets_on(link, message, qp);
	return packets;
}

void net_add_history(struct link *link, uint64_t messages)
{
	uint64_t total = link->consumed + messages;

	link->wanted = link->credited = link->cleared = link->produced = link->posted = total;
	link->delivered = link->polled = link->consumed = link->acked = link->reaped = total;
	for (int qp = 0; link->is_rdma && qp < job.plan.qps; qp++) {
		struct qp_pair *pair = &link->pairs[qp];

		pair->posted_packets = net_share(total, qp) * packets_of(part_of(EARLIER_BYTES));
		pair->arrived_packets = pair->posted_packets;
	}
}

static void poll_sends(void *subject)
{
	struct link *link = subject;

	if (link->from->proxy_is_halted)
		return;
	link->reaped = link->acked;
	gpu_wake(link->producer);
	gpu_run();
}

static void poll_receives(void *subject)
{
	struct link *link = subject;

	if (link->to->proxy_is_halted)
		return;
	link->polled = link->delivered;
	gpu_wake(link->consumer);
	gpu_run();
}

static void acknowledge(void *subject)
{
	struct link *link = subject;

	if (is_cut(link))
		return;
	link->acked++;
	agenda_soon(poll_sends, link);
}

static void deliver(void *subject)
{
	struct link *link = subject;

	if (is_cut(link)) {
		link->lost++;
		return;
	}
	for (int qp = 0; qp < job.plan.qps; qp++)
		link->pairs[qp].arrived_packets += packets_on(link, link->delivered, qp);
	link->delivered++;
	agenda_soon(poll_receives, link);
	agenda_soon(acknowledge, link);
}

/* Returns when its last packet leaves. The fabric is lossless, so a slow receiver holds it back. */
static double reserve_ports(const struct link *link, double bytes)
{
	struct nic *from = link->from->nic, *to = link->to->nic;
	double start = fmax(now, from->tx_free_at);

	/* A NIC loops its own traffic back without using the port. */
	if (from == to)
		return fmax(now, link->sent_at[(link->posted - 1) % NCCL_STEPS]) +
		       bytes / job.plan.port_rate;
	from->tx_free_at = start + bytes / from->rate;
	to->rx_free_at = fmax(now, to->rx_free_at) + bytes / to->rate;
	return fmax(from->tx_free_at, to->rx_free_at);
}

static void post_send(struct link *link)
{
	size_t slot = link->posted % NCCL_STEPS;

	for (int qp = 0; qp < job.plan.qps; qp++) {
		if (!uses_qp(link->posted, qp))
			continue;
		link->pairs[qp].posted_bytes += part_of(link->sizes[slot]);
		link->pairs[qp].posted_packets += packets_on(link, link->posted, qp);
	}
	link->sent_at[slot] = reserve_ports(link, link->sizes[slot]);
	link->posted++;
	agenda_at(link->sent_at[slot] + LATENCY_SECONDS, deliver, link);
}

void net_post_sends(struct link *link)
{
	while (!link->from->proxy_is_halted && link->posted < MIN(link->produced, link->cleared))
		post_send(link);
}

static void clear_to_send(void *subject)
{
	struct link *link = subject;

	if (is_cut(link))
		return;
	link->cleared++;
	net_post_sends(link);
}

void net_give_credits(struct link *link)
{
	if (!link->is_rdma || link->to->proxy_is_halted)
		return;
	while (link->credited < MIN(link->wanted, link->consumed + job.plan.depth)) {
		link->credited++;
		agenda_soon(clear_to_send, link);
	}
}
