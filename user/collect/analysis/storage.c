// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Estimates what a storage client's target read and wrote. The memory that the client registered
 * for each I/O gives the sizes and the directions. The packets that arrived say how much of it
 * moved, since an I/O can fail, be short or still be in flight.
 */
#include <math.h>
#include <sys/param.h>

#include "collect/analysis/analysis.h"
#include "collect/registry/cells.h"
#include "model/credit.h"

/* One interval of a client's QP. */
struct io_interval {
	struct io_buffers fresh;
	double likely_packets[IO_EXTENTS]; /* of those, if they are used in full */
	struct packets replies;
	double commands;
	double packets; /* that arrived */
	double mtu;	/* zero unless those are all known */
	bool is_counted;
	bool has_gap; /* many posts may be missing, and not only the polls of replies */
};

/* What moved one way. */
struct io_estimate {
	double bytes;
	double low;
	double high;
	double missing;
};

static void add_registrations(struct io_interval *io, const struct qp *qp,
			      const struct qp_cell *cell)
{
	bool is_whole = cell->kind == CELL_TO_BE_READ || cell->kind == CELL_TO_BE_WRITTEN;
	bool is_read = cell->kind == CELL_TO_BE_READ || cell->kind == CELL_MAY_BE_READ;
	enum io_extent extent = is_whole ? IO_WHOLE : IO_AT_MOST;
	struct io_size *size = &io->fresh.of[extent][is_read ? SUM_TX_BYTES : SUM_RX_BYTES];
	struct cell fresh = cell_fresh(cell);
	struct packets packets = cell_packets(qp, cell, (double)fresh.count, (double)fresh.bytes);

	size->bytes += (double)fresh.bytes;
	size->min_packets += packets.min;
	size->max_packets += packets.max;
	io->likely_packets[extent] += packets.likely;
	size->mrs += (double)fresh.count;
}

/*
 * Returns false if some registration was not understood, or if this is a server, which has the same
 * name in NFS. On iWARP a server registers the buffers of its own reads.
 */
static bool read_registrations(struct io_interval *io, const struct qp *qp)
{
	for (const struct qp_cell *cell = qp->cells; cell < qp->cells + qp->cell_count; cell++) {
		if (cell->kind == CELL_EXPOSED || cell->kind == OP_READ || cell->kind == OP_WRITE)
			return false;
		if (cell->kind >= CELL_TO_BE_READ && cell->kind < CELL_EXPOSED)
			add_registrations(io, qp, cell);
	}
	return true;
}

static struct io_size plus(struct io_size a, struct io_size b)
{
	return (struct io_size){ a.mrs + b.mrs, a.bytes + b.bytes, a.min_packets + b.min_packets,
				 a.max_packets + b.max_packets };
}

static struct io_size both_ways(const struct io_size *sizes)
{
	return plus(sizes[SUM_TX_BYTES], sizes[SUM_RX_BYTES]);
}

static struct io_size all_of(const struct io_buffers *buffers)
{
	return plus(both_ways(buffers->of[IO_WHOLE]), both_ways(buffers->of[IO_AT_MOST]));
}

/* Takes as much out of the buffers as `*packets` can have carried, and uses those up. */
static void move(struct io_size *sizes, double *packets, struct io_estimate *moved)
{
	double needed = both_ways(sizes).min_packets;
	double share = needed > 0 ? MIN(MAX(*packets, 0) / needed, 1) : 0;

	*packets -= needed * share;
	for (int way = 0; way < DIRECTIONS; way++) {
		struct io_size *size = &sizes[way];

		moved[way].bytes += size->bytes * share;
		*size = (struct io_size){ size->mrs * (1 - share), size->bytes * (1 - share),
					  size->min_packets * (1 - share),
					  size->max_packets * (1 - share) };
	}
}

/*
 * The interval's own buffers come first, so that those of I/O which failed get only packets that
 * nothing else explains. What is left over stays pending.
 */
static void move_by_packets(const struct io_interval *io, struct io_buffers *pending,
			    struct io_estimate *moved)
{
	struct io_buffers fresh = io->fresh;
	struct io_size whole = both_ways(fresh.of[IO_WHOLE]);
	bool has_offers = both_ways(fresh.of[IO_AT_MOST]).mrs > 0;
	double packets = io->packets - io->replies.likely;

	move(fresh.of[IO_WHOLE], &packets, moved);
	move(pending->of[IO_WHOLE], &packets, moved);
	/* Those took more than the least number of packets, unless every one was full. */
	packets -=
		(has_offers ? io->likely_packets[IO_WHOLE] : whole.max_packets) - whole.min_packets;
	move(fresh.of[IO_AT_MOST], &packets, moved);
	move(pending->of[IO_AT_MOST], &packets, moved);
	for (int extent = 0; extent < IO_EXTENTS; extent++)
		for (int way = 0; way < DIRECTIONS; way++)
			pending->of[extent][way] =
				plus(pending->of[extent][way], fresh.of[extent][way]);
}

/*
 * For packets that are only a lower bound, if they are known at all. Pending buffers may be of I/O
 * that failed long ago, so no more of them count than there were replies.
 */
static void move_unconfirmed(const struct io_interval *io, const struct io_buffers *pending,
			     struct io_estimate *moved)
{
	struct io_buffers fresh = io->fresh;
	double packets = io->packets - io->replies.likely - io->likely_packets[IO_WHOLE];
	double earlier = both_ways(pending->of[IO_WHOLE]).mrs;
	double share = earlier > io->replies.min ? io->replies.min / earlier : 1;

	move(fresh.of[IO_AT_MOST], &packets, moved);
	for (int way = 0; way < DIRECTIONS; way++) {
		moved[way].bytes +=
			fresh.of[IO_WHOLE][way].bytes + share * pending->of[IO_WHOLE][way].bytes;
		moved[way].high = io->is_counted ? moved[way].bytes : INFINITY;
		moved[way].missing = fresh.of[IO_AT_MOST][way].bytes;
	}
}

/* The low bound takes the target to fill every packet of an MR but the last. */
static void set_bounds(const struct io_interval *io, const struct io_buffers *pending, int way,
		       double surplus, struct io_estimate *moved)
{
	const struct io_size *whole = &io->fresh.of[IO_WHOLE][way];
	struct io_size own = plus(*whole, io->fresh.of[IO_AT_MOST][way]);
	double absent = all_of(&io->fresh).max_packets + all_of(pending).max_packets +
			io->replies.max - io->packets;

	moved->high = MAX(io->packets - io->replies.min, 0) * io->mtu;
	if (!io->is_counted)
		return;
	if (own.bytes > whole->bytes || pending->of[IO_AT_MOST][way].bytes > 0) {
		moved->low = (own.max_packets - MAX(absent, 0) - own.mrs) * io->mtu;
		return;
	}
	moved->low = whole->bytes - MAX(absent, 0) * io->mtu;
	moved->high = MAX(whole->bytes, moved->bytes) + surplus * io->mtu;
}

/* The posts that went uncounted are taken to be like the rest. */
static void add_missed(const struct io_interval *io, double surplus, struct io_estimate *moved)
{
	double packets = io->likely_packets[IO_WHOLE] + io->likely_packets[IO_AT_MOST];

	for (int way = 0; surplus > 0 && packets > 0 && way < DIRECTIONS; way++)
		moved[way].bytes +=
			surplus / packets *
			(io->fresh.of[IO_WHOLE][way].bytes + io->fresh.of[IO_AT_MOST][way].bytes);
}

/* Returns false if the registrations say nothing of the packets, or explain under half of them. */
static bool estimate_by_packets(const struct io_interval *io, struct io_buffers *pending,
				struct io_estimate *moved)
{
	const struct io_buffers before = *pending;
	const struct io_size fresh = all_of(&io->fresh);
	double offered = fresh.max_packets + all_of(pending).max_packets;
	double explained = offered + io->replies.max, surplus = MAX(io->packets - explained, 0);
	bool is_unexplained = surplus > explained + before.due_packets;
	double asked = fresh.max_packets + io->commands;

	if (io->is_counted ? offered + asked + before.due_packets <= 0 || is_unexplained :
			     is_unexplained && !fresh.mrs)
		return false;
	move_by_packets(io, pending, moved);
	pending->due_packets = MAX(before.due_packets + asked - io->packets, 0);
	if (io->has_gap)
		add_missed(io, surplus, moved);
	for (int way = 0; way < DIRECTIONS; way++)
		set_bounds(io, &before, way, surplus, &moved[way]);
	return true;
}

/* The most that the commands which were not counted can have held. */
static double missed_command_bytes(const struct qp *qp, const struct row *row)
{
	double counted = (double)row_op(row, OP_SEND)->count;

	if (row->sends.accuracy == ACCURACY_EXACT)
		return 0;
	if (!row->sq_psns.whole || !qp->mtu)
		return INFINITY;
	return MAX((double)row->sq_psns.count - counted, 0) * qp->mtu;
}

static uint64_t whole_bytes(double bytes)
{
	return bytes < (double)FLOW_UNBOUNDED ? (uint64_t)MAX(round(bytes), 0) : FLOW_UNBOUNDED;
}

/* Replies are a small part, so any that a hook missed do not make the estimate a lower bound. */
static void credit(struct row *row, int way, const struct io_estimate *moved, bool is_counted)
{
	struct flow flow = flow_exact(0);

	if (moved->high > 0 || !is_counted)
		flow = flow_estimate(whole_bytes(moved->bytes), whole_bytes(floor(moved->low)),
				     whole_bytes(ceil(moved->high)));
	flow.missing = whole_bytes(moved->missing);
	row->io_bytes[way] = flow.bytes;
	row->passive = flow.bytes ? PASSIVE_YES : row->passive;
	row->credit.is_set = true;
	row->credit.posted[way] =
		flow_accuracy(flow) == ACCURACY_EXACT ? (struct flow){} : FLOW_UNSEEN;
	row->credit.moved[way] =
		flow_plus(flow, flow_exact(way == SUM_RX_BYTES ? row_op(row, OP_RECV)->sum : 0));
}

void storage_judge(const struct qp *qp, struct io_buffers *pending, struct row *row)
{
	enum accuracy accuracy = MAX(row->sends.accuracy, row->receives.accuracy);
	struct io_interval io = { .packets = (double)row->rq_psns.count,
				  .commands = (double)row_op(row, OP_SEND)->count,
				  .mtu = row->rq_psns.whole ? qp->mtu : 0,
				  .is_counted = accuracy == ACCURACY_EXACT,
				  .has_gap = (row->sends.reasons & ~REASONS_OF_SKIPS) != 0 };
	struct io_estimate moved[DIRECTIONS] = {};
	bool is_estimated = true;

	if (!qp->sends.registers_io || accuracy == ACCURACY_UNSEEN || !read_registrations(&io, qp))
		return;
	io.replies = cells_fresh_packets(qp, SIDE_RECEIVES);
	if (io.mtu > 0)
		is_estimated = estimate_by_packets(&io, pending, moved);
	else
		move_unconfirmed(&io, pending, moved);
	moved[SUM_TX_BYTES].high += missed_command_bytes(qp, row);
	if (!is_estimated || !io.mtu || (!io.packets && !row_posted_wrs(row)))
		*pending = (struct io_buffers){};
	for (int way = 0; is_estimated && way < DIRECTIONS; way++)
		credit(row, way, &moved[way], io.is_counted);
}
