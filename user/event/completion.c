// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Failed completions. They are counted in a QP's cells, and told of at each report. */
#include <string.h>
#include <sys/param.h>

#include "event/describe.h"
#include "model/names.h"
#include "qp/cells.h"
#include "ring/cqe.h"
#include "util/util.h"

/* Flushes wait this long for the rest, and for the event that says whether they were asked for. */
#define GATHER_NS (500 * NS_PER_MS)
/* A driver flushes before the call that asks for it returns. */
#define DRAIN_NS NS_PER_SECOND

enum {
	LOC_LEN_ERR = 1,
	LOC_QP_OP_ERR = 2,
	LOC_PROT_ERR = 4,
	LOC_ACCESS_ERR = 8,
	REM_INV_REQ_ERR = 9,
	REM_ACCESS_ERR = 10,
	REM_OP_ERR = 11,
	RETRY_EXC_ERR = 12,
	RNR_RETRY_EXC_ERR = 13,
};

/* What the status itself says. Those with `by_peer` follow the peer's name. */
static const struct {
	bool by_peer;
	const char *text;
} causes[] = {
	[LOC_LEN_ERR] = { false,
			  "a message was longer than the receive buffer, or than the port allows" },
	[LOC_QP_OP_ERR] = { false,
			    "a request does not suit this QP: its opcode, scatter list or inline size" },
	[LOC_PROT_ERR] = { false,
			   "a local buffer is not inside the region that its lkey names, or that region is another PD's or not writable" },
	[LOC_ACCESS_ERR] = { true, "wrote with immediate data to memory that it may not write" },
	[REM_INV_REQ_ERR] = { true,
			      "refused a request: its QP does not allow that operation, or the message is longer than its receive buffer" },
	[REM_ACCESS_ERR] = { true,
			     "refused access to its memory: the rkey is wrong or stale, the range is outside that region, or the region lacks the remote access flag" },
	[REM_OP_ERR] = { true, "failed at its own end; its completion there says why" },
	[RETRY_EXC_ERR] = { true,
			    "acknowledged nothing through all the retries: its QP has gone, failed or is not in RTR yet, or packets do not get through" },
	[RNR_RETRY_EXC_ERR] = { true,
				"had no receive posted through all the RNR retries; post receives sooner, or raise rnr_retry (7 never gives up)" },
};

static bool is_port_down(struct registry *registry, const struct qp *qp)
{
	int64_t state = UNKNOWN;

	if (qp->device)
		state = devices_port(&registry->devices, qp->device, qp->identity.port, GATHER_NS)
				.state;
	return state != UNKNOWN && state != PORT_ACTIVE;
}

static void hint(struct registry *registry, struct incident *incident, const struct qp *qp,
		 uint32_t status)
{
	char peer[ENDPOINT_NAME_SIZE];

	if (status >= ARRAY_SIZE(causes) || !causes[status].text)
		return;
	name_endpoint(peer, &qp->identity.peer);
	if (causes[status].by_peer)
		incident_hint(incident, "the peer %s%s", peer, peer[0] ? " " : "");
	incident_hint(incident, "%s", causes[status].text);
	if (status == RETRY_EXC_ERR && qp->identity.local.gid[0])
		incident_hint(incident, " from %s", qp->identity.local.gid);
	if (status == RETRY_EXC_ERR && is_port_down(registry, qp))
		incident_hint(incident, "; this port is down");
}

static struct incident *add(struct journal *journal, const struct qp *qp, uint64_t time_ns,
			    const char *event, const char *error, uint64_t count)
{
	struct scene scene = scene_of_qp(qp, time_ns);
	struct entry *entry;

	scene.is_count = true;
	entry = journal_add(journal, &scene, event, error);
	if (!entry)
		return NULL;
	entry_set_qp(entry, qp);
	entry->incident.count = count;
	return &entry->incident;
}

static struct incident *tell_failure(struct journal *journal, const struct qp *qp, uint32_t index,
				     uint64_t count, uint64_t time_ns)
{
	uint32_t status = cell_status(index);
	struct incident *incident =
		add(journal, qp, time_ns, "completion_error", name_of_status(status), count);

	if (!incident)
		return NULL;
	incident_add(incident, "status", DETAIL_NUMBER, status);
	incident_add(incident, "vendor_err", DETAIL_NUMBER, cell_vendor_error(index));
	hint(journal->registry, incident, qp, status);
	return incident;
}

/* The event of the QP's destruction may have come first. The newest at an address is first too. */
static struct qp *find_ending(const struct registry *registry, uint64_t address)
{
	struct qp *qp = registry_find_live(registry, address);

	if (qp)
		return qp;
	LIST_FOREACH(qp, &registry->qps, link)
		if (qp->binding.id.address == address)
			break;
	return qp;
}

void describe_last_look(struct journal *journal, const struct notice *notice)
{
	struct qp *qp = find_ending(journal->registry, notice->last_look.qp);
	uint8_t entry[CQE_SIZE] = {};
	struct cqe cqe;

	memcpy(entry + CQE_SIZE - CQE_END_SIZE, notice->last_look.end, CQE_END_SIZE);
	if (!qp || qp->past_error || !cqe_decode(&cqe, entry, entry, cqe_is_of_lap(entry, true)) ||
	    cqe.kind != CQE_FAILED)
		return;
	qp->last_words = error_index(cqe.status, cqe.vendor_error);
	/* It came before the end, if only just. */
	qp->last_words_ns = notice->time_ns - NS_PER_MS;
}

/* Unless the reader saw it too. */
static void tell_last_words(struct journal *journal, struct qp *qp)
{
	struct incident *incident = NULL;

	if (!cells_get(qp, CELL_ERROR, qp->last_words)->total.count)
		incident = tell_failure(journal, qp, qp->last_words, 1, qp->last_words_ns);
	if (incident)
		incident_add(incident, "found_at_end", DETAIL_FLAG, true);
	qp->past_error = qp->last_words;
	qp->last_words = 0;
}

static void tell_flushes(struct journal *journal, const struct qp *qp)
{
	struct failure cause = cells_latest_failure(qp, false);
	/* After their cause, and after all that has been printed while they waited. */
	uint64_t time_ns = MAX(MAX(qp->flushes_ns, cause.time_ns), journal->closed_ns);
	bool caused = cause.time_ns > qp->life.began_ns;
	struct incident *incident;

	/* Moving a QP to ERR is how a connection is closed. */
	if (qp->drained_ns && qp->drained_ns < qp->flushes_ns + DRAIN_NS && !caused) {
		add(journal, qp, MAX(time_ns, qp->drained_ns), "flush", NULL, qp->flushes);
		return;
	}
	incident = add(journal, qp, time_ns, "completion_error", name_of_status(STATUS_FLUSHED),
		       qp->flushes);
	if (!incident)
		return;
	incident_add(incident, "status", DETAIL_NUMBER, STATUS_FLUSHED);
	if (caused)
		incident_hint(incident, "these only follow from this QP's %s",
			      name_of_status(cause.status));
	else
		incident_hint(
			incident,
			"the QP had failed, with no other completion seen to say why; look for an async event here, or an error at the peer");
}

void describe_completions(struct journal *journal, struct qp *qp, uint64_t now_ns, bool last)
{
	for (const struct qp_cell *cell = qp->cells; cell < qp->cells + qp->cell_count; cell++) {
		if (cell->kind != CELL_ERROR || !cell_fresh(cell).count)
			continue;
		if (cell_status(cell->index) != STATUS_FLUSHED) {
			tell_failure(journal, qp, cell->index, cell_fresh(cell).count,
				     cell->total.bytes);
			continue;
		}
		if (!qp->flushes)
			qp->flushes_ns = cell->total.bytes;
		qp->flushes += cell_fresh(cell).count;
	}
	if (qp->last_words)
		tell_last_words(journal, qp);
	if (qp->flushes && (last || qp->ended || qp->flushes_ns + GATHER_NS <= now_ns)) {
		tell_flushes(journal, qp);
		qp->flushes = 0;
	}
}
