// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Netlink's dump of one device's QPs. The kernel queries each QP that it lists, so a dump is read
 * page by page, within the limit on firmware commands. This makes up for the QPs that the kernel
 * skips between pages, and for a query that fails.
 */
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "collect/discovery/route.h"
#include "host/firmware.h"
#include "util/util.h"

/* Lower numbers are QP 0 and QP 1, which must not be queried singly. */
#define FIRST_QPN 2
#define QPN_END (1U << 24)
/* At most this many QPNs are tried one by one. An unused QPN costs no firmware command. */
#define MAX_GAP 4096

struct dump {
	const struct route *route;
	struct device *device;
	uint64_t began_ns;
	uint32_t port; /* zero: all of them at once */
	int result;    /* so far */

	struct nldev_pages *pages; /* NULL before and after those of a port */
	bool is_over;		   /* the last of those has been read */
	uint64_t charged;	   /* for so many QPs of those pages */
	uint64_t filled_ns;	   /* when the kernel made the page that is to be read next */
	int64_t qp_count;	   /* the device's, as it did */
	uint64_t destroyed;	   /* likewise, the programs' count */
	bool may_have_skipped;	   /* QPs were destroyed between that page and the one before */
	uint32_t next_qpn;	   /* after the last that was listed */

	/* Numbers that have yet to be tried, and QPs that have yet to be added. */
	uint32_t gap_start;
	uint32_t gap_end;
	struct nldev_page page;
	uint64_t page_ns;
	size_t taken;
};

struct dump *dump_new(const struct route *route, struct device *device)
{
	struct dump *dump = must_alloc(sizeof(*dump));

	*dump = (struct dump){ route, device, .began_ns = clock_ns() };
	return dump;
}

void dump_free(struct dump *dump)
{
	if (!dump)
		return;
	nldev_pages_close(dump->pages);
	free(dump->page.qps);
	free(dump);
}

/*
 * Each call to netlink makes the kernel fill a page, of which one has QP 1. Before Linux 6.12.110,
 * querying that QP while ib_mad destroys it crashes the kernel. A device that is being removed or
 * moved leaves netlink's list first, and ib_mad is among the last to let go of it.
 */
static int prepare_page(struct dump *dump, unsigned int reserve)
{
	struct nldev *nldev = dump->route->registry->devices.nldev;
	uint32_t index = dump->device->info.index;
	int64_t count = nldev_qp_count(nldev, index);
	const struct maps *maps = dump->route->registry->maps;
	uint64_t expected, destroyed;

	if (count == UNKNOWN)
		return -ENODEV;
	/* The QP that did not fit into a page is queried again for the next. */
	expected = MIN((uint64_t)count - MIN(dump->charged, (uint64_t)count), nldev_page_qps());
	if (!firmware_take(device_cost(dump->device, expected + 1), reserve))
		return -EINPROGRESS;
	dump->charged += expected;
	destroyed = maps ? maps->state->destroyed : 0;
	dump->may_have_skipped = count != dump->qp_count || destroyed != dump->destroyed;
	dump->qp_count = count;
	dump->destroyed = destroyed;
	dump->filled_ns = clock_ns();
	return nldev_has_device(nldev, index) ? 0 : -ENODEV;
}

static int open_pages(struct dump *dump, unsigned int reserve)
{
	int err = prepare_page(dump, reserve);

	if (err)
		return err;
	dump->may_have_skipped = false;
	dump->next_qpn = FIRST_QPN;
	if (!dump->port)
		dump->device->qp_count = dump->qp_count;
	return nldev_pages_open(dump->route->registry->devices.nldev, dump->device->info.index,
				dump->port, &dump->pages);
}

/*
 * The kernel goes on from the same place in its table, counted in QPs. If listed ones have been
 * destroyed since, it skips as many others, whose numbers lie between the two pages.
 */
static void set_gap(struct dump *dump, bool may_have_skipped)
{
	const struct nldev_page *page = &dump->page;
	uint32_t end = QPN_END;

	for (size_t i = 0; i < page->count; i++)
		if (!verbs_is_special(page->qps[i].type))
			end = MIN(end, page->qps[i].qpn);
	dump->gap_start = dump->next_qpn;
	dump->gap_end = may_have_skipped ? MIN(end, dump->next_qpn + MAX_GAP) : 0;
	if (may_have_skipped && end > dump->gap_end && !dump->result)
		dump->result = -EAGAIN;
	for (size_t i = 0; i < page->count; i++)
		dump->next_qpn = MAX(dump->next_qpn, page->qps[i].qpn + 1);
}

static int read_page(struct dump *dump, unsigned int reserve)
{
	bool may_have_skipped = dump->may_have_skipped;
	uint64_t filled_ns = dump->filled_ns;
	int err = prepare_page(dump, reserve);

	if (err)
		return err;
	free(dump->page.qps);
	err = nldev_pages_read(dump->pages, &dump->page);
	dump->page_ns = filled_ns;
	dump->taken = 0;
	dump->is_over = err || dump->page.is_last;
	if (dump->page.count > nldev_page_qps())
		firmware_charge(device_cost(dump->device, dump->page.count - nldev_page_qps()));
	/*
	 * A query that fails takes its whole page with it. If that happens by port too, trying the
	 * numbers is all that is left.
	 */
	if (err)
		dump->result = err;
	set_gap(dump, err ? dump->port != 0 : may_have_skipped);
	netlink_scan_sort(dump->page.qps, dump->page.count);
	return 0;
}

static int try_gap(struct dump *dump, unsigned int reserve)
{
	struct device *device = dump->device;

	for (; dump->gap_start < dump->gap_end; dump->gap_start++) {
		uint64_t asked_ns = clock_ns();
		struct nldev_resource found;
		int err;

		if (device_cost(device, COST_QP_QUERY) && firmware_available() <= reserve)
			return -EINPROGRESS;
		err = devices_query_qp(&dump->route->registry->devices, device, dump->port,
				       dump->gap_start, &found);
		if (err != -ENOENT && err != -EAGAIN)
			firmware_charge(device_cost(device, COST_QP_QUERY));
		if (!err && !netlink_scan_take(dump->route, device, &found, 1, asked_ns, reserve))
			return -EINPROGRESS;
	}
	return 0;
}

static int take_page(struct dump *dump, unsigned int reserve)
{
	if (dump->taken < dump->page.count)
		dump->taken +=
			netlink_scan_take(dump->route, dump->device, dump->page.qps + dump->taken,
					  dump->page.count - dump->taken, dump->page_ns, reserve);
	return dump->taken < dump->page.count ? -EINPROGRESS : 0;
}

/*
 * Some QPs always fail their query, such as those for RSS. They have no port, so a dump by port
 * passes them over, as it does QPs in RESET. Returns whether there is a further port to dump.
 */
static bool next_port(struct dump *dump)
{
	nldev_pages_close(dump->pages);
	dump->pages = NULL;
	dump->is_over = false;
	dump->charged = 0;
	if (!dump->port && (!dump->result || dump->result == -EAGAIN))
		return false;
	if (!dump->port)
		dump->result = 0;
	return ++dump->port <= dump->device->info.ports;
}

int dump_advance(struct dump *dump, unsigned int reserve)
{
	struct update done = { .kind = UPDATE_DUMP_DONE,
			       .answer = { .asked_ns = dump->began_ns, .device = dump->device } };
	int err = try_gap(dump, reserve) ?: take_page(dump, reserve);

	if (err)
		return err;
	if (!dump->is_over || next_port(dump))
		return (dump->pages ? read_page(dump, reserve) : open_pages(dump, reserve)) ?:
			       SCAN_AGAIN;
	if (!dump->result)
		update_queue_add(dump->route->queue, &done);
	return dump->result;
}
