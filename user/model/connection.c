// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "model/connection.h"

#include <string.h>

const struct connection connection_blank = {
	.owner = OWNER_UNKNOWN,
	.qp = QP_IDENTITY_UNKNOWN,
	.attributes = QP_ATTRIBUTES_UNKNOWN,
	.credits.count = UNKNOWN,
	.in_flight.count = UNKNOWN,
	.unpolled.count = UNKNOWN,
	.progress = { UNKNOWN, UNKNOWN, UNKNOWN, false },
	.receives = UNKNOWN,
	.delivered = UNKNOWN,
	.sq_psn = UNKNOWN,
	.rq_psn = UNKNOWN,
};

bool connection_is_seen(const struct connection *connection)
{
	return connection->in_flight.count != UNKNOWN || connection->unpolled.count != UNKNOWN ||
	       connection->receives != UNKNOWN;
}

static bool is_same_word(const char *a, const char *b)
{
	return !strcmp(a ?: "", b ?: "");
}

static bool is_at_rest(const struct connection *now)
{
	return !now->has_moved && !now->has_ended && !now->wrs && !now->waiting_seconds &&
	       now->credits.count <= 0 && now->in_flight.count <= 0;
}

static bool has_same_queues(const struct connection *now, const struct connection *before)
{
	return now->role == before->role && now->credits.count == before->credits.count &&
	       now->in_flight.count == before->in_flight.count &&
	       now->unpolled.count == before->unpolled.count &&
	       (now->unpolled.count <= 0 ||
		now->unpolled.stuck_seconds > before->unpolled.stuck_seconds) &&
	       now->has_unpolled_receives == before->has_unpolled_receives &&
	       now->receives == before->receives && now->delivered == before->delivered &&
	       now->sq_psn == before->sq_psn && now->rq_psn == before->rq_psn;
}

bool connection_is_unchanged(const struct connection *now, const struct connection *before)
{
	return is_at_rest(now) && has_same_queues(now, before) &&
	       now->is_stopped == before->is_stopped && now->peer_is_gone == before->peer_is_gone &&
	       now->owner.rank == before->owner.rank && is_same_word(now->error, before->error) &&
	       is_same_word(now->qp.state, before->qp.state) &&
	       !endpoint_compare(&now->qp.local, &before->qp.local) &&
	       !endpoint_compare(&now->qp.peer, &before->qp.peer);
}

void connection_carry(struct connection *connection, double seconds)
{
	struct pending *unpolled = &connection->unpolled;

	connection->credits = (struct pending){ .count = connection->credits.count };
	connection->in_flight = (struct pending){ .count = connection->in_flight.count };
	unpolled->seconds = unpolled->count > 0 ? seconds : 0;
	unpolled->stuck_seconds += unpolled->seconds;
	unpolled->longest_seconds = unpolled->stuck_seconds;
	connection->has_moved = false;
	connection->samples = connection->wrs = connection->bytes = 0;
	connection->waiting_seconds = 0;
}
