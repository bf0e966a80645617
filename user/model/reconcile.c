// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "model/reconcile.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "util/util.h"

struct port_carry {
	char name[PORT_NAME_SIZE];
	uint64_t ahead[DIRECTIONS]; /* what owners had in the last interval, and the port had not */
	uint64_t so_far[DIRECTIONS];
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

static void add_owners(struct snapshot *snapshot)
{
	for (size_t i = 0; i < snapshot->count; i++) {
		const struct row *row = &snapshot->rows[i];
		struct port *port = snapshot_find_port(snapshot, row->qp.device, row->qp.port);

		if (!port)
			continue;
		port->account.has_owners = true;
		port->account.owned[SUM_TX_BYTES] += row_tx_bytes(row);
		port->account.owned[SUM_RX_BYTES] += row_rx_bytes(row);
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

/* A row of DEVX queues has a device, and no port. */
static bool is_unseen_on(const struct row *row, const struct port *port)
{
	return row->sends.accuracy == ACCURACY_UNSEEN && row->owner.pid != UNKNOWN &&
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
	if (spare || like.sends.accuracy != ACCURACY_UNSEEN)
		return spare;
	spare = snapshot_add_owner(snapshot, &like.owner);
	string_copy(spare->qp.device, port->device);
	spare->rdma_status = like.rdma_status;
	spare->sends = like.sends;
	spare->receives = like.receives;
	spare->control_quality = like.control_quality;
	return spare;
}

static void give_rest(struct snapshot *snapshot, struct port *port, int64_t pid)
{
	struct row *row = row_for_port(snapshot, port, pid);

	if (!row)
		return;
	row->kind = ROW_PORT;
	row->qp.port = port->number;
	row_take_from_port(row);
	port->account.has_owners = true;
	for (int way = 0; way < DIRECTIONS; way++) {
		row->port_bytes[way] = port->account.unaccounted[way].value;
		port->account.owned[way] += row->port_bytes[way];
		port->account.unaccounted[way].value = 0;
	}
}

static bool has_whole_bytes(const struct port *port)
{
	for (int way = 0; way < DIRECTIONS; way++)
		if (!port->sums[way].known || port->sums[way].partial)
			return false;
	return true;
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

		for (int way = 0; way < DIRECTIONS; way++)
			subtract(port, past, way);
		if (has_whole_bytes(port) && has_unseen_owner(snapshot, port))
			give_rest(snapshot, port, exclusive_owner(context, port->device));
		for (int way = 0; way < DIRECTIONS; way++) {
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
