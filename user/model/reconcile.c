// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "model/reconcile.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "model/bounds.h"
#include "model/credit.h"
#include "util/util.h"

/* No transport has a shorter header for a message than InfiniBand's BTH. */
#define MIN_HEADER_BYTES 12
/* By how much a port may differ from an estimate that it confirms. */
#define SAMPLE_TOLERANCE 0.1

struct port_carry {
	char name[PORT_NAME_SIZE];
	uint64_t ahead[DIRECTIONS]; /* what owners had in the last interval, and the port had not */
	uint64_t so_far[DIRECTIONS];
	uint64_t carried[DIRECTIONS]; /* the port's bytes in the last interval */
	int64_t owner;		      /* that was given them; zero: none */
};

static int compare_ports(const void *a, const void *b)
{
	return strcmp(((const struct port_carry *)a)->name, ((const struct port_carry *)b)->name);
}

/* Moves a port's carry to the new index, so that those of ports that have gone are left behind. */
static struct port_carry *take_carry(struct index *from, struct index *to, const struct port *port)
{
	struct port_carry like = {};

	port_name(like.name, port);
	return index_keep(to, index_find(from, &like) ?: &like, sizeof(like));
}

static bool is_on(const struct row *row, const struct port *port)
{
	return row->qp.port == port->number && !strcmp(row->qp.device, port->device);
}

static bool is_scaled_sample(const struct row *row)
{
	return row->sends.accuracy == ACCURACY_ESTIMATED &&
	       row->sends.reasons & REASON(uprobes_sampled) && row->unread_sends;
}

static bool has_whole_bytes(const struct port *port)
{
	for (int way = 0; way < DIRECTIONS; way++)
		if (!port->sums[way].known || port->sums[way].partial)
			return false;
	return true;
}

/*
 * Whether the port carried about what its rows say that they wrote, sent and read. It is read a
 * little after the QPs are queried, so some of that may have shown in its last interval.
 */
static bool confirms(const struct snapshot *snapshot, const struct port *port,
		     const struct port_carry *past)
{
	double asked[DIRECTIONS] = {}, packets = 0, carried[DIRECTIONS], slack[DIRECTIONS];

	for (const struct row *row = snapshot->rows; row < snapshot->rows + snapshot->count;
	     row++) {
		if (!is_on(row, port))
			continue;
		asked[SUM_TX_BYTES] += (double)row_tx_bytes(row);
		asked[SUM_RX_BYTES] += (double)row_op(row, OP_READ)->sum;
		packets += (double)MAX(row->sq_psns.count, row_posted_wrs(row));
	}
	for (int way = 0; way < DIRECTIONS; way++) {
		carried[way] = (double)port->sums[way].value;
		slack[way] = SAMPLE_TOLERANCE * MAX(carried[way], (double)past->carried[way]);
		if (asked[way] > carried[way] + slack[way])
			return false;
	}
	/* What arrives may be the peers' doing. What leaves includes reads within the host. */
	return carried[SUM_TX_BYTES] * (1 - SAMPLE_TOLERANCE) <=
	       asked[SUM_TX_BYTES] + asked[SUM_RX_BYTES] + packets * MAX_HEADER_BYTES;
}

static void withdraw_sample(struct row *row)
{
	row->sends = quality_judge(true, (row->sends.reasons & ~REASON(uprobes_sampled)) |
						 REASON(over_budget));
	row_drop_uncertain(row);
}

void reconcile_samples(const struct carry *carry, struct snapshot *snapshot)
{
	struct row *end = snapshot->rows + snapshot->count, *row;

	for (size_t i = 0; i < snapshot->port_count; i++) {
		const struct port *port = &snapshot->ports[i];
		struct port_carry like = {};

		port_name(like.name, port);
		if (has_whole_bytes(port) &&
		    confirms(snapshot, port, index_find(&carry->ports, &like) ?: &like))
			continue;
		for (row = snapshot->rows; row < end; row++)
			if (is_scaled_sample(row) && is_on(row, port))
				withdraw_sample(row);
	}
	for (row = snapshot->rows; row < end; row++)
		if (is_scaled_sample(row) &&
		    !snapshot_find_port(snapshot, row->qp.device, row->qp.port))
			withdraw_sample(row);
	credit_rows(snapshot);
}

static void add_owners(struct snapshot *snapshot)
{
	for (size_t i = 0; i < snapshot->count; i++) {
		const struct row *row = &snapshot->rows[i];
		struct port *port = snapshot_find_port(snapshot, row->qp.device, row->qp.port);

		if (!port)
			continue;
		for (int way = 0; way < DIRECTIONS; way++)
			port->account.owned[way] += row_counted_bytes(row, way);
	}
}

/* A WR is counted when it is posted, and may reach the wire only in the next interval. */
static void subtract(struct port *port, struct port_carry *past, int way)
{
	struct port_figure *rest = &port->account.unaccounted[way];
	uint64_t owned = port->account.owned[way], carried;

	*rest = port->sums[way];
	carried = rest->value - MIN(rest->value, past->ahead[way]);
	rest->value = carried - MIN(carried, owned);
	past->ahead[way] = rest->known ? owned - MIN(carried, owned) : 0;
}

/* Uprobes that are over their budget leave a QP as good as unseen. */
static bool is_unseen(const struct row *row)
{
	return row->sends.accuracy == ACCURACY_UNSEEN || (row->sends.accuracy == ACCURACY_PARTIAL &&
							  row->sends.reasons & REASON(over_budget));
}

/* A row of DEVX queues has a device, and no port. */
static bool is_unseen_on(const struct row *row, const struct port *port)
{
	return is_unseen(row) && row->owner.pid != UNKNOWN &&
	       !strcmp(row->qp.device, port->device) &&
	       (row->qp.port == port->number || (row->qp.port == UNKNOWN && !row->qps));
}

static bool has_unseen_owner(const struct snapshot *snapshot, const struct port *port)
{
	for (size_t i = 0; i < snapshot->count; i++)
		if (is_unseen_on(&snapshot->rows[i], port))
			return true;
	return false;
}

/* Takes a row with no QP, which stands for queues that are not listed, or else adds one. */
static struct row *row_for_port(struct snapshot *snapshot, const struct port *port, int64_t pid)
{
	bool only_port = port->number == 1 && !snapshot_find_port(snapshot, port->device, 2);
	struct row *spare = NULL, like = {};

	for (size_t i = 0; i < snapshot->count; i++) {
		struct row *row = &snapshot->rows[i];

		if (!is_unseen_on(row, port) || row->owner.pid != pid)
			continue;
		like = *row;
		row->within_port = row->qp.port != UNKNOWN || only_port;
		if (row->within_port && !row->qps)
			spare = row;
	}
	if (spare || !is_unseen(&like))
		return spare;
	spare = snapshot_add_owner(snapshot, &like.owner);
	string_copy(spare->qp.device, port->device);
	spare->rdma_status = like.rdma_status;
	spare->sends = like.sends;
	spare->receives = like.receives;
	spare->control_quality = like.control_quality;
	return spare;
}

/* Nothing is subtracted for the other rows, since what they posted may not have gone yet. */
static struct wr_total most_carried(const struct port *port)
{
	uint64_t sent = port->sums[SUM_TX_BYTES].value;

	return (struct wr_total){ MAX(port->sums[SUM_TX_PACKETS].value, sent / MIN_HEADER_BYTES),
				  sent + port->sums[SUM_RX_BYTES].value };
}

static void give_rest(struct snapshot *snapshot, struct port *port, int64_t pid)
{
	struct row *row = row_for_port(snapshot, port, pid);

	if (!row)
		return;
	row->kind = ROW_PORT;
	row->qp.port = port->number;
	row_take_from_port(row);
	row_set_bounds(row, SIDE_SENDS, (struct bounds){ .high = most_carried(port) });
	for (int way = 0; way < DIRECTIONS; way++) {
		row->port_bytes[way] = port->account.unaccounted[way].value;
		port->account.owned[way] += row->port_bytes[way];
		port->account.unaccounted[way].value = 0;
	}
}

void reconcile_ports(struct carry *carry, struct snapshot *snapshot,
		     exclusive_owner_fn *exclusive_owner, void *context)
{
	struct index kept = { .compare = compare_ports };

	carry->ports.compare = compare_ports;
	snapshot->has_accounts = true;
	add_owners(snapshot);
	for (size_t i = 0; i < snapshot->port_count; i++) {
		struct port *port = &snapshot->ports[i];
		struct port_carry *past = take_carry(&carry->ports, &kept, port);
		int64_t owner = UNKNOWN;

		for (int way = 0; way < DIRECTIONS; way++)
			subtract(port, past, way);
		if (has_whole_bytes(port) && has_unseen_owner(snapshot, port))
			owner = exclusive_owner(context, port->device) ?: past->owner;
		if (owner > 0)
			give_rest(snapshot, port, owner);
		past->owner = MAX(owner, 0);
		for (int way = 0; way < DIRECTIONS; way++) {
			past->carried[way] = port->sums[way].value;
			past->so_far[way] += port->account.unaccounted[way].value;
			port->account.unaccounted_so_far[way] = past->so_far[way];
		}
	}
	carry_clear(carry);
	carry->ports = kept;
}

void carry_clear(struct carry *carry)
{
	index_destroy(&carry->ports, free);
}
