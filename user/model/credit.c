// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "model/credit.h"

#include <sys/param.h>

#include "model/bounds.h"
#include "model/fields.h"

static uint64_t certain_posted_bytes(const struct row *row)
{
	uint64_t bytes = 0;

	for (int op = 0; op < OP_COUNT; op++)
		bytes += op == OP_RECV ? 0 : row_certain_op_bytes(row, op);
	return bytes;
}

/* The bounds on posts are over every op, so all that is not certain may be this one's. */
static struct flow flow_of_op(const struct row *row, enum op op)
{
	uint64_t bytes = row_op(row, op)->sum, certain = row_certain_op_bytes(row, op), others;
	struct bounds bounds;

	switch (row_quality(row, op)->accuracy) {
	case ACCURACY_EXACT:
		return flow_exact(bytes);
	case ACCURACY_PARTIAL:
		return flow_at_least(bytes);
	case ACCURACY_UNSEEN:
		return FLOW_UNSEEN;
	default:
		if (!row_bounds(row, side_of(op), &bounds))
			return flow_estimate(bytes, certain, FLOW_UNBOUNDED);
		others = op == OP_RECV ? 0 : certain_posted_bytes(row) - certain;
		return flow_estimate(bytes, certain,
				     bounds.high.bytes - MIN(others, bounds.high.bytes));
	}
}

/* Sends are only ever added to the writes, which have all of the margin already. */
static struct flow flow_of_sends(const struct row *row)
{
	struct flow sends = flow_of_op(row, OP_SEND);

	sends.high = sends.bytes;
	return sends;
}

struct posts row_posts(const struct row *row)
{
	return (struct posts){
		.writes = flow_of_op(row, OP_WRITE),
		.sends = flow_of_sends(row),
		.reads = flow_of_op(row, OP_READ),
		.has_written = row->has_written || row_op(row, OP_WRITE)->count,
		.has_failed = row->errors && row->root_error.status,
	};
}

void posts_add(struct posts *sum, const struct posts *more)
{
	sum->writes = flow_plus(sum->writes, more->writes);
	sum->sends = flow_plus(sum->sends, more->sends);
	sum->reads = flow_plus(sum->reads, more->reads);
	sum->has_written |= more->has_written;
	sum->has_failed |= more->has_failed;
}

/* It is not known which of the WRs failed. */
static struct flow less_failures(const struct posts *posts, struct flow flow)
{
	if (posts->has_failed && flow.bytes) {
		flow.low = 0;
		flow.is_estimate = true;
	}
	return flow;
}

struct flow posts_pushed(const struct posts *posts)
{
	return less_failures(posts, flow_plus(posts->writes, posts->sends));
}

struct flow posts_pulled(const struct posts *posts)
{
	return less_failures(posts, posts->reads);
}

struct flow row_receives(const struct row *row)
{
	/* The port's bytes stand in for those that are unseen. */
	if (row->from_port && row->receives.accuracy != ACCURACY_ESTIMATED)
		return flow_exact(row_op(row, OP_RECV)->sum);
	return flow_of_op(row, OP_RECV);
}

struct credit row_credit(const struct row *row)
{
	struct credit credit = { .is_set = true };
	bool is_target;

	if (row->credit.is_set)
		return row->credit;
	is_target = row->passive == PASSIVE_YES || row_may_be_target(row);
	credit.moved[SUM_TX_BYTES] = flow_exact(0);
	credit.moved[SUM_RX_BYTES] = row_receives(row);
	for (int way = 0; is_target && way < DIRECTIONS; way++)
		credit.moved[way].missing = credit.posted[way].missing = FLOW_UNBOUNDED;
	return credit;
}

void credit_add(struct credit *sum, const struct credit *more)
{
	sum->is_set = true;
	for (int way = 0; way < DIRECTIONS; way++) {
		sum->moved[way] = flow_plus(sum->moved[way], more->moved[way]);
		sum->posted[way] = flow_plus(sum->posted[way], more->posted[way]);
	}
}

/* Of two accounts of the same bytes. The first is kept unless the second is better. */
static struct flow better_of(struct flow first, struct flow second)
{
	enum accuracy a = flow_accuracy(first), b = flow_accuracy(second);

	return b < a || (a == ACCURACY_PARTIAL && b == a && second.low > first.low) ? second :
										      first;
}

/*
 * A QP's own figure is exact when it saw no sign of one-sided traffic. The peer's posts of some
 * overrule that, since their packets may have come later or gone uncounted.
 */
static struct flow overrule(struct flow own, struct flow posted, uint64_t one_sided_bytes)
{
	if (one_sided_bytes && flow_accuracy(own) == ACCURACY_EXACT && own.bytes < posted.bytes)
		return posted;
	return better_of(posted, own);
}

/*
 * A write with immediate is a receive too, and its bytes cannot be told from a send's there. So
 * once the peer has written, its sends are taken in place of the receives.
 */
void credit_posts(struct credit *credit, struct flow receives, const struct posts *peer)
{
	struct flow pushed = posts_pushed(peer), *moved = credit->moved;

	if (!peer->writes.is_seen)
		return;
	if (!peer->has_written && flow_is_none(peer->writes))
		pushed = better_of(receives, pushed);
	moved[SUM_TX_BYTES] = overrule(moved[SUM_TX_BYTES], posts_pulled(peer), peer->reads.bytes);
	moved[SUM_RX_BYTES] = overrule(moved[SUM_RX_BYTES], pushed, peer->writes.bytes);
	credit->posted[SUM_TX_BYTES] = peer->reads;
	credit->posted[SUM_RX_BYTES] = peer->writes;
}

void credit_lower(struct credit *credit)
{
	for (int way = 0; way < DIRECTIONS; way++)
		credit->moved[way].missing = credit->posted[way].missing = FLOW_UNBOUNDED;
}

/*
 * Packets are counted at another moment than posts. If an estimate from packets stood in whenever a
 * hook was skipped, the bytes between those moments would count twice or not at all.
 */
static void drop_estimates(struct credit *credit)
{
	for (int way = 0; way < DIRECTIONS; way++)
		if (flow_accuracy(credit->moved[way]) == ACCURACY_ESTIMATED)
			credit->moved[way] = FLOW_UNSEEN;
}

void credit_rows(struct snapshot *snapshot)
{
	for (struct row *row = snapshot->rows; row < snapshot->rows + snapshot->count; row++) {
		const struct row *peer = row->peer_row ? &snapshot->rows[row->peer_row - 1] : NULL;
		struct posts posts;

		if (!peer || peer->sends.accuracy == ACCURACY_UNSEEN)
			continue;
		posts = row_posts(peer);
		row->credit = row_credit(row);
		if (peer->sends.reasons && !(peer->sends.reasons & ~REASONS_OF_SKIPS))
			drop_estimates(&row->credit);
		credit_posts(&row->credit, row_receives(row), &posts);
	}
}

/* Its packets are all of writes or reads, and it is not known of which. */
static bool awaits_direction(const struct row *row)
{
	const struct flow *arrived = &row->credit.moved[SUM_RX_BYTES];

	return row->credit.is_set && !row->credit.posted[SUM_RX_BYTES].is_seen && !arrived->bytes &&
	       !row_op(row, OP_RECV)->count && arrived->missing &&
	       arrived->missing < FLOW_UNBOUNDED;
}

static bool had_too_few_packets(const struct port *port, int way, const struct row *row)
{
	const struct port_figure *packets = &port->sums[SUM_TX_PACKETS + way];

	return packets->known && !packets->partial && packets->value < row->rq_psns.count / 2;
}

/*
 * Each packet of a write arrives at the port, and each of a read leaves it. So a port that had far
 * fewer packets one way shows that they went the other. Other users only make that less likely.
 * If it had too few both ways, it counted them in another interval.
 */
static void place_packets(struct row *row, const struct port *port, double room)
{
	for (int way = 0; way < DIRECTIONS; way++) {
		int other = DIRECTIONS - 1 - way;
		const struct port_figure *rest = &port->account.unaccounted[way];
		uint64_t most = row->credit.moved[way].missing;

		if (!rest->known || !rest->value || !had_too_few_packets(port, other, row) ||
		    had_too_few_packets(port, way, row))
			continue;
		row->credit.moved[way] = flow_estimate(
			(uint64_t)((double)most * MIN((double)rest->value / room, 1)), 0, most);
		row->credit.moved[other] = flow_estimate(0, 0, most);
		return;
	}
}

static const struct port *port_of(const struct snapshot *snapshot, const struct row *row)
{
	return snapshot_find_port(snapshot, row->qp.device, row->qp.port);
}

void credit_by_ports(struct snapshot *snapshot)
{
	struct row *end = snapshot->rows + snapshot->count, *row;

	/* The owner has been given the port's bytes, which hold those packets. */
	for (row = snapshot->rows; row < end; row++)
		if ((row->within_port || row->from_port) &&
		    !row->credit.posted[SUM_RX_BYTES].is_seen)
			row->credit = (struct credit){};
	for (size_t i = 0; snapshot->has_accounts && i < snapshot->port_count; i++) {
		const struct port *port = &snapshot->ports[i];
		double room = 0;

		for (row = snapshot->rows; row < end; row++)
			if (awaits_direction(row) && port_of(snapshot, row) == port)
				room += (double)row->credit.moved[SUM_RX_BYTES].missing;
		for (row = snapshot->rows; room > 0 && row < end; row++)
			if (awaits_direction(row) && port_of(snapshot, row) == port)
				place_packets(row, port, room);
	}
}

/* What peers can have moved beyond row_counted_bytes(). */
static uint64_t most_uncounted(const struct row *row, int way)
{
	struct credit credit = row_credit(row);
	uint64_t most = flow_most(credit.moved[way]);
	uint64_t counted =
		add_capped(way == SUM_RX_BYTES ? row_op(row, OP_RECV)->sum : 0, row->io_bytes[way]);

	/* Of a QP that is unseen itself, the port's bytes are all that is known. */
	if (credit.posted[way].is_seen || row->sends.accuracy == ACCURACY_UNSEEN || row->from_port)
		return 0;
	most = MIN(most, MIN(row->rq_psns.count, UINT64_MAX / MAX_MTU) * MAX_MTU);
	return most - MIN(most, counted);
}

void credit_allow_for_peers(struct snapshot *snapshot)
{
	for (const struct row *row = snapshot->rows; row < snapshot->rows + snapshot->count;
	     row++) {
		struct port *port = snapshot_find_port(snapshot, row->qp.device, row->qp.port);

		for (int way = 0; port && row->rq_psns.count && way < DIRECTIONS; way++)
			port->account.of_peers[way] =
				add_capped(port->account.of_peers[way], most_uncounted(row, way));
	}
}

struct flow row_own_flow(const struct row *row, int way)
{
	struct flow own = flow_of_op(row, way == SUM_TX_BYTES ? OP_WRITE : OP_READ);

	if (way == SUM_TX_BYTES)
		own = flow_plus(own, flow_of_sends(row));
	own.bytes = add_capped(own.bytes, row->port_bytes[way]);
	own.high = MAX(own.high, own.bytes);
	return own;
}

/* With no credit, the figure and its accuracy are those of `tx_bytes` or `rx_bytes`. */
static struct flow uncredited_flow(const struct row *row, int way, struct flow sum)
{
	enum field_id field = way == SUM_TX_BYTES ? FIELD_TX_BYTES : FIELD_RX_BYTES;
	uint64_t bytes = field_count(row, field);

	switch (field_accuracy(row, field)) {
	case ACCURACY_EXACT:
		return flow_exact(bytes);
	case ACCURACY_ESTIMATED:
		return flow_estimate(bytes, sum.low, flow_most(sum));
	case ACCURACY_PARTIAL:
		return flow_at_least(bytes);
	default:
		return FLOW_UNSEEN;
	}
}

/* It is of one storage client alone, whose estimate dwarfs any messages that were missed. */
static bool rests_on_io(const struct row *row, int way, struct flow theirs)
{
	return row->io_bytes[way] && row->owner.pid == UNKNOWN && row->owner.comm[0] &&
	       flow_accuracy(theirs) == ACCURACY_ESTIMATED;
}

struct flow row_flow(const struct row *row, int way)
{
	struct flow own = row_own_flow(row, way), theirs = row_credit(row).moved[way];
	struct flow sum = flow_plus(own, theirs);

	if (!row->credit.is_set)
		return uncredited_flow(row, way, sum);
	if (!sum.bytes && !(way == SUM_TX_BYTES ? own : theirs).is_seen)
		return FLOW_UNSEEN;
	/* A client's credit has room for any WRs of its own that were missed. */
	if (rests_on_io(row, way, theirs) && !row->credit.posted[way].is_seen && !theirs.missing)
		return flow_estimate(sum.bytes, sum.low, sum.high);
	/* A figure that holds an estimate of its own WRs is no lower bound, whatever it lacks. */
	if ((own.is_estimate && own.bytes) || rests_on_io(row, way, theirs))
		return flow_estimate(sum.bytes, sum.low, flow_most(sum));
	return sum;
}

enum accuracy row_credit_accuracy(const struct row *row, int way)
{
	struct credit credit = row_credit(row);
	enum accuracy theirs = flow_accuracy(credit.moved[way]);

	if (theirs == ACCURACY_UNSEEN ||
	    (!credit.posted[way].missing && !credit.posted[way].is_seen))
		return ACCURACY_EXACT;
	if (!row->credit.is_set)
		return ACCURACY_PARTIAL;
	if (way == SUM_RX_BYTES && theirs == row->receives.accuracy &&
	    flow_accuracy(credit.posted[way]) == ACCURACY_EXACT)
		return ACCURACY_EXACT;
	return MIN(theirs, flow_accuracy(row_flow(row, way)));
}

reason_set row_flow_reasons(const struct row *row, int way)
{
	reason_set own = row->sends.reasons | (way == SUM_RX_BYTES ? row->receives.reasons : 0);
	bool is_of_posts = row->credit.posted[way].is_seen &&
			   flow_accuracy(row->credit.moved[way]) == ACCURACY_PARTIAL;

	if (flow_accuracy(row_flow(row, way)) == ACCURACY_EXACT)
		return 0;
	if (own && row_credit_accuracy(row, way) == ACCURACY_EXACT)
		return own;
	return own |
	       (row->io_bytes[way] && !is_of_posts ? REASON(registered_io) : REASON(one_sided));
}

uint64_t row_counted_bytes(const struct row *row, int way)
{
	if (!row->credit.posted[way].is_seen)
		return add_capped(way == SUM_TX_BYTES ? row_tx_bytes(row) : row_rx_bytes(row),
				  row->io_bytes[way]);
	return add_capped(row_own_flow(row, way).bytes, flow_value(row->credit.moved[way]));
}
