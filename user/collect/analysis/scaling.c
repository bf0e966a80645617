// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/analysis/scaling.h"

#include <math.h>
#include <sys/param.h>

/* A process can claim any sizes. */
#define MAX_AMOUNT 1e18
/* An error in the packets may be magnified this much by a correction, and no more. */
#define MAX_GAIN 20
/* The share of the packets by which a sample may miss them, and still give the sizes. */
#define MAX_MISFIT 0.02
/* A PSN that has slowed to less than this share of its rate may have stopped. */
#define STEADY_SHARE 0.8

/* If more than this share of the packets is missing, and a late read can explain that, it does. */
#define MAX_SHORTFALL 0.05

#define FOR_EACH_CLASS(it, scaling)                                    \
	for (typeof (&(scaling)->classes[0])(it) = (scaling)->classes; \
	     (it) < (scaling)->classes + (scaling)->count; (it)++)

void scaling_init(struct scaling *scaling, const struct qp *qp)
{
	scaling->qp = qp;
	scaling->count = 0;
	scaling->wrs = scaling->packets = scaling->entries = 0;
}

void scaling_add(struct scaling *scaling, const struct qp_cell *cell, double count, double bytes)
{
	struct packets packets = cell_packets(scaling->qp, cell, count, bytes);
	struct wr_class class = { cell, count, .entries = 1 };
	size_t at = scaling->count;

	if (count <= 0 || at == ARRAY_SIZE(scaling->classes))
		return;
	class.bytes = bytes / count;
	class.packets = packets.likely / count;
	if (!scaling->qp->mtu || class.bytes != floor(class.bytes))
		class.doubt =
			MAX(packets.max - packets.likely, packets.likely - packets.min) / count;
	for (; at && scaling->classes[at - 1].bytes > class.bytes; at--)
		scaling->classes[at] = scaling->classes[at - 1];
	scaling->classes[at] = class;
	scaling->count++;
	scaling->wrs += count;
	scaling->entries += count;
	scaling->packets += packets.likely;
}

void scaling_add_fresh(struct scaling *scaling, enum side side)
{
	const struct qp *qp = scaling->qp;

	for (const struct qp_cell *cell = qp->cells; cell < qp->cells + qp->cell_count; cell++)
		if (cell_counts(cell, side))
			scaling_add(scaling, cell, (double)cell_fresh(cell).count,
				    (double)cell_fresh(cell).bytes);
}

/*
 * The reader goes on while its cells are collected, so one interval's cells need not agree. The
 * length of a class's WQEs is therefore its mean over the QP's life.
 */
void scaling_use_wqebbs(struct scaling *scaling)
{
	scaling->entries = 0;
	FOR_EACH_CLASS(it, scaling)
	{
		it->entries = 1 + (double)it->cell->extra_wqebbs / (double)it->cell->total.count;
		scaling->entries += it->read * it->entries;
	}
}

double scaling_deviation(const struct scaling *scaling)
{
	double mean = scaling->packets / scaling->entries, squares = 0;

	FOR_EACH_CLASS(it, scaling)
	squares += it->read * it->entries * pow(it->packets / it->entries - mean, 2);
	return sqrt(squares / scaling->entries);
}

struct wr_total scaling_total(double wrs, double bytes)
{
	return (struct wr_total){ (uint64_t)ceil(fmin(fmax(wrs, 0), MAX_AMOUNT)),
				  (uint64_t)ceil(fmin(fmax(bytes, 0), MAX_AMOUNT)) };
}

/* What is lost in rounding one class goes to the next smaller. */
static void add_to_row(const struct scaling *scaling, struct row *row)
{
	double rest = 0;

	for (size_t i = scaling->count; i--;) {
		const struct wr_class *class = &scaling->classes[i];
		double wrs = MAX(round(class->unread + rest), 0);
		struct wr_total total = scaling_total(wrs, round(wrs * class->bytes));

		rest += class->unread - wrs;
		row_infer(row, class->cell->kind, class->cell->index, total.wrs, total.bytes);
	}
}

void scaling_repeat(struct scaling *scaling, double times, struct row *row)
{
	FOR_EACH_CLASS(it, scaling)
	it->unread = it->read * times;
	add_to_row(scaling, row);
}

/* How many more packets the unread WRs have than the estimate can account for. */
static double misfit(const struct scaling *scaling, double packets)
{
	double doubt = 0;

	FOR_EACH_CLASS(it, scaling)
	{
		packets -= it->unread * it->packets;
		doubt += it->unread * it->doubt;
	}
	return copysign(MAX(fabs(packets) - doubt, 0), packets);
}

/*
 * A queue is sampled at certain times, so some classes are found too often. Those with more packets
 * to an entry than the mean trade entries with the others, until the packets are right too.
 */
static void trade(struct scaling *scaling, const struct unread *unread)
{
	double mean = scaling->packets / scaling->entries, entries[2] = {}, packets[2] = {};
	double excess = misfit(scaling, unread->packets), gap, fewest, traded;

	FOR_EACH_CLASS(it, scaling)
	{
		entries[it->packets > mean * it->entries] += it->unread * it->entries;
		packets[it->packets > mean * it->entries] += it->unread * it->packets;
	}
	fewest = MIN(entries[false], entries[true]);
	if (fewest <= 0 ||
	    (-excess > MAX_SHORTFALL * (packets[false] + packets[true]) && -excess < unread->late))
		return;
	gap = packets[true] / entries[true] - packets[false] / entries[false];
	if ((gap * fewest + fabs(excess)) * MAX_GAIN < packets[false] + packets[true] || gap <= 0)
		return;
	traded = MIN(MAX(excess / gap, -entries[true]), entries[false]);
	FOR_EACH_CLASS(it, scaling)
	it->unread *= it->packets > mean * it->entries ? 1 + traded / entries[true] :
							 1 - traded / entries[false];
}

static double clamp(double value, uint64_t low, uint64_t high)
{
	return MIN(MAX(value, (double)low), (double)high);
}

/* The WRs that were read are unlike the others, which therefore go in no size bucket. */
static void add_unsized(const struct scaling *scaling, const struct unread *unread, struct row *row)
{
	const struct wr_class *commonest = scaling->classes;
	double mtu = scaling->qp->mtu ?: MAX_MTU, last_packet = 0;
	double wrs = MIN(unread->entries / scaling->entries * scaling->wrs, unread->packets), bytes;
	struct wr_total total;

	FOR_EACH_CLASS(it, scaling)
	{
		last_packet += MIN(it->bytes, mtu / 2) * it->read / scaling->wrs;
		if (it->read > commonest->read)
			commonest = it;
	}
	wrs = clamp(round(wrs), MAX(unread->bounds.low.wrs, 1), unread->bounds.high.wrs);
	bytes = MAX(unread->packets - wrs, 0) * mtu + wrs * last_packet;
	total = scaling_total(wrs,
			      clamp(bytes, unread->bounds.low.bytes, unread->bounds.high.bytes));
	if (total.wrs)
		row_infer(row, commonest->cell->kind, SIZE_BUCKETS, total.wrs, total.bytes);
}

double scaling_fit(struct scaling *scaling, const struct unread *unread, struct row *row)
{
	double bytes = 0, left;

	FOR_EACH_CLASS(it, scaling)
	it->unread = it->read * unread->entries / scaling->entries;
	trade(scaling, unread);
	FOR_EACH_CLASS(it, scaling)
	bytes += it->unread * it->bytes;
	left = misfit(scaling, unread->packets);
	if (fabs(left) > MAX_MISFIT * unread->packets + MAX(unread->noise, unread->late) ||
	    bytes > (double)unread->bounds.high.bytes) {
		add_unsized(scaling, unread, row);
		return 0;
	}
	add_to_row(scaling, row);
	return left;
}

double scaling_late_packets(struct pace *pace, const struct psn_counter *counter, uint64_t span_ns,
			    uint64_t now_ns, uint64_t read_ns)
{
	uint64_t queried_ns = counter->rate.read_ns - counter->anchor_ns;
	uint64_t lag_ns = read_ns - MIN(counter->rate.read_ns, read_ns);
	uint64_t least_ns = now_ns - MIN(counter->rate.read_ns, now_ns);
	struct pace before = *pace;

	/* The span has the time at which this very queue was read. */
	if (before.per_ns > 0 && span_ns)
		lag_ns = MIN(lag_ns, MAX(before.lag_ns + span_ns, queried_ns) - queried_ns);
	else
		lag_ns = least_ns;
	*pace = (struct pace){ queried_ns ? (double)counter->moved / (double)queried_ns : 0,
			       lag_ns };
	if (counter->is_moving ||
	    (before.per_ns > 0 && pace->per_ns >= STEADY_SHARE * before.per_ns))
		return pace->per_ns * (double)lag_ns;
	return 0;
}

void scaling_set_bounds(struct row *row, enum side side, struct wr_total read, struct bounds unread)
{
	unread.low.wrs += read.wrs;
	unread.low.bytes += read.bytes;
	unread.high.wrs += read.wrs;
	unread.high.bytes += read.bytes;
	row_set_bounds(row, side, unread);
}
