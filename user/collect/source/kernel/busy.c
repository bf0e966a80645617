// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/source/kernel/busy.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "host/firmware.h"
#include "util/text.h"

/* A little under the default interval, so that each of those has a check. */
#define CHECK_PERIOD_NS (900 * NS_PER_MS)
/* NVMe-oF has a QP for each CPU and controller. With more than this, they take turns. */
#define QUERIES_PER_CHECK 64
/* Keep-alives and lease renewals are far fewer. */
#define BUSY_PACKETS_PER_SECOND 5
#define MAX_NAMED 4

struct ulp_qp {
	const struct device *device;
	uint32_t port;
	uint32_t qpn;
	char name[KERNEL_NAME_SIZE];
	uint64_t queried_ns; /* zero: never */
	uint32_t sq_psn;
	uint32_t rq_psn;
	bool is_busy;
};

static int compare_qps(const void *first, const void *second)
{
	const struct ulp_qp *a = first, *b = second;

	return strcmp(a->name, b->name)					     ?:
		       COMPARE(a->device->info.index, b->device->info.index) ?:
		       COMPARE(a->qpn, b->qpn);
}

/* Listing rdma_cm's ids costs no firmware command, and they name the ULP on every stack. */
static void list_device(struct busy_ulps *now, const struct busy_ulps *before, struct nldev *nldev,
			const struct device *device)
{
	struct nldev_resources ids = nldev_dump(nldev, device->info.index, NLDEV_CM_IDS);

	for (const struct nldev_resource *id = ids.items; id < ids.items + ids.count; id++) {
		struct ulp_qp qp = { device, (uint32_t)MAX(id->port, 0), .qpn = (uint32_t)id->qpn };
		const struct ulp_qp *known = NULL;

		if (!id->kernel_name[0] || id->qpn <= 1)
			continue;
		string_copy(qp.name, id->kernel_name);
		if (before->count)
			known = bsearch(&qp, before->qps, before->count, sizeof(qp), compare_qps);
		now->qps = must_grow(now->qps, now->count, sizeof(qp));
		now->qps[now->count++] = known ? *known : qp;
	}
	free(ids.items);
}

static void list_qps(struct busy_ulps *busy, const struct devices *devices)
{
	struct busy_ulps now = { .turn = busy->turn, .checked_ns = clock_ns() };
	const struct device *device;

	LIST_FOREACH(device, &devices->list, link)
		if (device->listed && device->wanted && device_has(device, DRIVER_LIVE_PSNS))
			list_device(&now, busy, devices->nldev, device);
	if (now.count)
		qsort(now.qps, now.count, sizeof(*now.qps), compare_qps);
	free(busy->qps);
	*busy = now;
}

static void query(struct ulp_qp *qp, const struct devices *devices)
{
	uint64_t now_ns = clock_ns(), before_ns = qp->queried_ns, packets;
	struct nldev_resource answer;

	qp->is_busy = false;
	qp->queried_ns = 0;
	if (devices_query_qp(devices, qp->device, qp->port, qp->qpn, &answer) ||
	    answer.state != QP_STATE_RTS)
		return;
	packets = ((answer.sq_psn - qp->sq_psn) & PSN_MASK) +
		  ((answer.rq_psn - qp->rq_psn) & PSN_MASK);
	qp->is_busy = before_ns &&
		      packets * NS_PER_SECOND >= BUSY_PACKETS_PER_SECOND * (now_ns - before_ns);
	qp->queried_ns = now_ns;
	qp->sq_psn = (uint32_t)answer.sq_psn;
	qp->rq_psn = (uint32_t)answer.rq_psn;
}

static void query_in_turn(struct busy_ulps *busy, const struct devices *devices)
{
	for (size_t i = 0; i < MIN(busy->count, QUERIES_PER_CHECK); i++, busy->turn++) {
		struct ulp_qp *qp = &busy->qps[busy->turn % busy->count];

		if (!firmware_take(device_cost(qp->device, COST_QP_QUERY), firmware_limit() / 2))
			return;
		query(qp, devices);
	}
}

/* Notes outlive their snapshots. There are as few as there are sets of ULPs. */
static const char *make_note(const struct busy_ulps *busy)
{
	static struct index notes;
	char names[MAX_NAMED * (KERNEL_NAME_SIZE + 4)] = "", note[512] = "";
	const char *first = NULL, *last = "";
	size_t count = 0;

	for (const struct ulp_qp *qp = busy->qps; qp < busy->qps + busy->count; qp++) {
		if (!qp->is_busy || !strcmp(qp->name, last) || count == MAX_NAMED)
			continue;
		text_append(names, sizeof(names), "%s[%s]", count++ ? ", " : "", qp->name);
		first = first ?: qp->name;
		last = qp->name;
	}
	if (!first)
		return NULL;
	text_append(
		note, sizeof(note),
		"a process's I/O counts for the kernel ULP that carries it, and %s busy: %s; see `rdmasnoop --comm %s`",
		count == 1 ? "this one is" : "these are", names, first);
	return index_keep_text(&notes, note);
}

static bool is_without_qps(const struct row *row)
{
	return row->kind == ROW_OWNER && row->owner.pid != UNKNOWN && !row_holds_qps(row) &&
	       row->sends.accuracy == ACCURACY_EXACT;
}

static bool is_wanted(const struct snapshot *snapshot)
{
	bool has_process = false;

	for (const struct row *row = snapshot->rows; row < snapshot->rows + snapshot->count;
	     row++) {
		if (row_holds_qps(row))
			return false;
		has_process |= is_without_qps(row);
	}
	return has_process;
}

void busy_ulps_note(struct busy_ulps *busy, const struct devices *devices,
		    struct snapshot *snapshot)
{
	if (!is_wanted(snapshot)) {
		busy_ulps_clear(busy);
		return;
	}
	if (clock_ns() - busy->checked_ns >= CHECK_PERIOD_NS) {
		list_qps(busy, devices);
		query_in_turn(busy, devices);
		busy->note = make_note(busy);
	}
	for (struct row *row = snapshot->rows; row < snapshot->rows + snapshot->count; row++)
		if (is_without_qps(row))
			row->sends.note = busy->note;
}

void busy_ulps_clear(struct busy_ulps *busy)
{
	free(busy->qps);
	*busy = (struct busy_ulps){};
}
