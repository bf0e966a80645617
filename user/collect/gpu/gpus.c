// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Decides which GPUs are read, and when, and keeps a reader process for each vendor's. */
#include "collect/gpu/gpus.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "collect/gpu/reader.h"
#include "collect/gpu/tally.h"
#include "util/util.h"

/* A reading takes the driver's locks. This lets an interval of 100 ms have one each time. */
#define MIN_PERIOD_NS (80 * NS_PER_MS)
#define MIN_HEALTH_PERIOD_NS (900 * NS_PER_MS)
/* How long before a report its reading is asked for, besides the time that readings take. */
#define LEAD_NS (50 * NS_PER_MS)
/* What they are taken to need until they have been timed. */
#define FIRST_READING_NS (100 * NS_PER_MS)
/* NVML takes seconds to start without persistence mode. A ready file promises that it has. */
#define FIRST_WAIT_NS (2 * NS_PER_SECOND)
#define READY_WAIT_NS (20 * NS_PER_SECOND)
#define LAST_WAIT_NS NS_PER_SECOND
#define STUCK_NS (2 * NS_PER_SECOND)
/* A reader is killed if it is stuck for this long, and started again this long after a failure. */
#define RETRY_NS (60 * NS_PER_SECOND)
/* How often the use of CUDA is checked while NVML is held only for it. */
#define CUDA_PERIOD_NS (250 * NS_PER_MS)

struct vendor {
	enum gpu_link link;
	struct gpu_reader reader;
	uint64_t asked_ns;
	uint64_t heard_ns; /* its latest answer, or else that request */
	uint64_t health_due_ns;
	uint64_t start_due_ns;
	uint64_t reading_ns;	/* how long its readings have lately taken */
	uint64_t idle_since_ns; /* when CUDA was found to be out of use; or zero */
	bool is_of_no_use;	/* no link was up, so NVML is not held during this use of CUDA */
	bool was_asked;		/* for the coming report */
};

struct gpus {
	const struct trace_settings *settings;
	struct sysfs sysfs;
	struct vendor vendors[GPU_LINK_KINDS]; /* those that have a GPU here */
	struct vendor *vendors_end;
	struct gpu_tally *tallies;
	size_t count;
	bool has_explained[GPU_LINK_KINDS];
};

static const char *const sources[GPU_LINK_KINDS] = { "NVML", "amdgpu" };

/* All of the vendor's GPUs that have not been read since then. */
static void suspend(struct gpus *gpus, const struct vendor *vendor, uint64_t since_ns,
		    const char *why)
{
	for (size_t i = 0; i < gpus->count; i++)
		if (gpus->tallies[i].gpu.link == vendor->link &&
		    gpus->tallies[i].read_ns < since_ns)
			gpu_tally_suspend(&gpus->tallies[i], why);
}

static void give_up(struct gpus *gpus, struct vendor *vendor, const char *why)
{
	gpu_reader_stop(&vendor->reader);
	suspend(gpus, vendor, UINT64_MAX, why);
	vendor->start_due_ns = clock_ns() + RETRY_NS;
}

static void receive(struct gpus *gpus, struct vendor *vendor)
{
	struct gpu_reading reading;
	char why[GPU_NOTE_SIZE];
	int result;

	while ((result = gpu_reader_receive(&vendor->reader, &reading)) > 0) {
		struct gpu_tally *tally = &gpus->tallies[reading.request.slot % gpus->count];

		if (reading.is_fatal) {
			give_up(gpus, vendor, reading.failure);
			return;
		}
		/* The first reading includes the start of NVML. */
		if (tally->read_ns && reading.time_ns > vendor->asked_ns)
			vendor->reading_ns =
				MAX(vendor->reading_ns, reading.time_ns - vendor->asked_ns);
		gpu_tally_add(tally, &reading);
		vendor->heard_ns = clock_ns();
	}
	if (result < 0) {
		snprintf(why, sizeof(why),
			 "the process that reads %s died; it is retried each minute",
			 sources[vendor->link]);
		give_up(gpus, vendor, why);
	}
}

static bool is_stuck(const struct vendor *vendor, uint64_t for_ns)
{
	return vendor->reader.pending && clock_ns() - vendor->heard_ns >= for_ns;
}

static void note_silence(struct gpus *gpus, struct vendor *vendor, uint64_t since_ns)
{
	char why[GPU_NOTE_SIZE];

	snprintf(why, sizeof(why), "%s has not answered yet", sources[vendor->link]);
	if (is_stuck(vendor, RETRY_NS))
		give_up(gpus, vendor, why);
	else
		suspend(gpus, vendor, since_ns, why);
}

/* A suspended GPU moves nothing, and a reading would wake it. */
static bool is_to_be_read(const struct gpus *gpus, struct gpu_tally *tally)
{
	const struct sysfs *sysfs = &gpus->sysfs;
	char device[SYSFS_PATH_SIZE], text[PORT_WORD_SIZE];
	bool has_driver;

	if (!tally->gpu.links)
		return false;
	sysfs_resolve(sysfs, device, GPU_DEVICES, tally->gpu.address);
	sysfs_link_name(sysfs, text, sizeof(text), device, "driver");
	/* amdgpu gives that file only to the members of a hive. */
	has_driver = tally->gpu.link == GPU_NVLINK ? !strcmp(text, "nvidia") :
						     sysfs_has(sysfs, device, "xgmi_device_id");
	sysfs_read(sysfs, text, sizeof(text), device, "power/runtime_status");
	if (has_driver && strcmp(text, "suspended") != 0 && strcmp(text, "suspending") != 0)
		return true;
	gpu_tally_suspend(tally, has_driver || !tally->read_ns ? "" : "it has lost its driver");
	if (has_driver)
		tally->gpu.rates[GPU_TX_BYTES] = tally->gpu.rates[GPU_RX_BYTES] = 0;
	return false;
}

static bool start_reader(struct gpus *gpus, struct vendor *vendor)
{
	char why[GPU_NOTE_SIZE];
	int err;

	if (vendor->is_of_no_use || clock_ns() < vendor->start_due_ns)
		return false;
	err = gpu_reader_start(&vendor->reader, vendor->link, &gpus->sysfs);
	if (err && err != -EBUSY) {
		snprintf(why, sizeof(why), "cannot start a process to read it: %s", strerror(-err));
		give_up(gpus, vendor, why);
	}
	vendor->health_due_ns = 0;
	return !err;
}

static void ask(struct gpus *gpus, struct vendor *vendor)
{
	uint64_t now_ns = clock_ns();

	vendor->was_asked = true;
	vendor->asked_ns = vendor->heard_ns = now_ns;
	vendor->reading_ns -= vendor->reading_ns / 16;
	for (size_t i = 0; i < gpus->count; i++) {
		struct gpu_tally *tally = &gpus->tallies[i];
		struct gpu_request request = { .slot = i };

		if (tally->gpu.link != vendor->link || !is_to_be_read(gpus, tally))
			continue;
		if (!vendor->reader.is_running && !start_reader(gpus, vendor))
			return;
		request.wants_health = now_ns >= vendor->health_due_ns;
		string_copy(request.address, tally->gpu.address);
		gpu_reader_ask(&vendor->reader, &request);
	}
	if (now_ns >= vendor->health_due_ns)
		vendor->health_due_ns =
			now_ns + MAX(gpus->settings->ports.health_period_ns, MIN_HEALTH_PERIOD_NS);
	if (!vendor->reader.pending)
		gpu_reader_stop(&vendor->reader);
}

/* Many a PCIe card has links with no bridge on them, and most hosts have no use for such rows. */
static bool has_working_links(const struct gpus *gpus, enum gpu_link link)
{
	for (const struct gpu_tally *tally = gpus->tallies; tally < gpus->tallies + gpus->count;
	     tally++)
		if (tally->gpu.link == link && tally->read_ns &&
		    (link == GPU_XGMI || tally->most_links_up))
			return true;
	return false;
}

static bool follows_cuda(const struct gpus *gpus, const struct vendor *vendor)
{
	return vendor->link == GPU_NVLINK && gpus->settings->gpus.follows_cuda;
}

/*
 * NVML keeps /dev/nvidia* open, which makes a GPU reset, a change of MIG mode and the unloading of
 * the driver fail. So does a CUDA process, and each of those holds the module nvidia_uvm.
 */
static bool must_let_go(const struct gpus *gpus, const struct vendor *vendor)
{
	return follows_cuda(gpus, vendor) &&
	       sysfs_number(&gpus->sysfs, "module/nvidia_uvm", "refcnt") <= 0;
}

/* One more reading gets the end of the job's traffic, if it is quick. Returns as gpus_poll(). */
static uint64_t let_go(struct gpus *gpus, struct vendor *vendor)
{
	if (vendor->reader.is_running && !vendor->idle_since_ns) {
		vendor->idle_since_ns = clock_ns();
		vendor->health_due_ns = 0;
		if (!vendor->reader.pending)
			ask(gpus, vendor);
	}
	if (vendor->reader.is_running && clock_ns() < vendor->idle_since_ns + CUDA_PERIOD_NS)
		return vendor->idle_since_ns + CUDA_PERIOD_NS;
	if (vendor->reader.is_running)
		suspend(gpus, vendor, UINT64_MAX, "");
	gpu_reader_stop(&vendor->reader);
	vendor->is_of_no_use = false;
	return UINT64_MAX;
}

static uint64_t poll_vendor(struct gpus *gpus, struct vendor *vendor, uint64_t report_ns)
{
	uint64_t due_ns, next_ns;

	receive(gpus, vendor);
	if (must_let_go(gpus, vendor))
		return let_go(gpus, vendor);
	vendor->idle_since_ns = 0;
	if (follows_cuda(gpus, vendor) && vendor->reader.is_running && !vendor->reader.pending &&
	    !has_working_links(gpus, vendor->link)) {
		gpu_reader_stop(&vendor->reader);
		vendor->is_of_no_use = true;
	}
	due_ns = MAX(report_ns - MIN(LEAD_NS + 2 * vendor->reading_ns, report_ns),
		     vendor->asked_ns + MIN_PERIOD_NS);
	if (!vendor->was_asked && !vendor->reader.pending && clock_ns() >= due_ns)
		ask(gpus, vendor);
	next_ns = vendor->was_asked	 ? UINT64_MAX :
		  vendor->reader.pending ? MAX(due_ns, clock_ns() + MIN_PERIOD_NS) :
					   due_ns;
	return follows_cuda(gpus, vendor) ? MIN(next_ns, clock_ns() + CUDA_PERIOD_NS) : next_ns;
}

uint64_t gpus_poll(struct gpus *gpus, uint64_t report_ns)
{
	uint64_t next_ns = UINT64_MAX;

	if (!gpus)
		return next_ns;
	for (struct vendor *vendor = gpus->vendors; vendor < gpus->vendors_end; vendor++) {
		uint64_t its_ns = poll_vendor(gpus, vendor, report_ns);

		next_ns = MIN(next_ns, its_ns);
	}
	return next_ns;
}

static void await(struct gpus *gpus, struct vendor *vendor, uint64_t deadline_ns)
{
	for (uint64_t now_ns; vendor->reader.pending && (now_ns = clock_ns()) < deadline_ns;) {
		struct timespec delay = timespec_of(deadline_ns - now_ns);

		ppoll(&(struct pollfd){ vendor->reader.socket, POLLIN, 0 }, 1, &delay, NULL);
		receive(gpus, vendor);
	}
}

/* Takes a whole reading now, unless the reader is known to be stuck. */
static void read_now(struct gpus *gpus, struct vendor *vendor, uint64_t wait_ns)
{
	uint64_t start_ns = clock_ns(), deadline_ns = start_ns + wait_ns;

	if (!is_stuck(vendor, STUCK_NS))
		await(gpus, vendor, deadline_ns);
	if (!vendor->reader.pending && !must_let_go(gpus, vendor)) {
		vendor->health_due_ns = 0;
		ask(gpus, vendor);
		await(gpus, vendor, deadline_ns);
	}
	if (vendor->reader.pending)
		note_silence(gpus, vendor, start_ns);
}

static bool is_insisted_on(const struct gpus *gpus)
{
	return gpus->settings->gpus.choice != GPUS_AUTO;
}

static bool is_shown(const struct gpus *gpus, const struct gpu_tally *tally)
{
	return tally->gpu.links && (tally->gpu.links > 0 || tally->read_ns || tally->failure[0]) &&
	       (is_insisted_on(gpus) || has_working_links(gpus, tally->gpu.link));
}

/* A failure that has no row to carry its note is logged, once. */
static void explain_absence(struct gpus *gpus)
{
	for (const struct gpu_tally *tally = gpus->tallies; tally < gpus->tallies + gpus->count;
	     tally++) {
		char name[GPU_NAME_SIZE];

		if (gpus->has_explained[tally->gpu.link] || !tally->failure[0] ||
		    is_shown(gpus, tally))
			continue;
		gpus->has_explained[tally->gpu.link] = true;
		log_line("%s is unseen on %s: %s", name_of_gpu_link(tally->gpu.link),
			 gpu_name(name, &tally->gpu), tally->failure);
	}
}

/* Healthy GPUs of some models have links that are off, and under MIG all of them are. */
static int64_t usual_links_up(const struct gpus *gpus, const struct gpu_tally *tally)
{
	int64_t most = tally->most_links_up;

	for (size_t i = 0; tally->gpu.links_up > 0 && i < gpus->count; i++)
		if (!strcmp(gpus->tallies[i].gpu.model, tally->gpu.model))
			most = MAX(most, gpus->tallies[i].most_links_up);
	return most;
}

/* Text repeats a GPU's latest rate while a reading is awaited, but not one from long ago. */
static void forget_old_rates(struct gpus *gpus, const struct vendor *vendor)
{
	for (struct gpu_tally *tally = gpus->tallies; tally < gpus->tallies + gpus->count; tally++)
		if (tally->gpu.link == vendor->link && !tally->gpu.sums[GPU_TX_BYTES].known &&
		    tally->read_ns + STUCK_NS < clock_ns())
			tally->gpu.rates[GPU_TX_BYTES] = tally->gpu.rates[GPU_RX_BYTES] = UNKNOWN;
}

void gpus_read(struct gpus *gpus, struct snapshot *snapshot, bool last)
{
	if (!gpus)
		return;
	for (struct vendor *vendor = gpus->vendors; vendor < gpus->vendors_end; vendor++) {
		receive(gpus, vendor);
		if (last)
			read_now(gpus, vendor, LAST_WAIT_NS);
		if (is_stuck(vendor, STUCK_NS))
			note_silence(gpus, vendor, UINT64_MAX);
		else if (vendor->reader.pending)
			forget_old_rates(gpus, vendor);
		vendor->was_asked = false;
	}
	explain_absence(gpus);
	for (struct gpu_tally *tally = gpus->tallies; tally < gpus->tallies + gpus->count;
	     tally++) {
		struct gpu gpu = gpu_tally_take(tally);

		gpu.usual_links_up = usual_links_up(gpus, tally);
		if (is_shown(gpus, tally))
			gpu_list_add(&snapshot->gpus, &gpu);
	}
}

/* A copy of /sys has nothing of NVLink. */
static void add_gpus(struct gpus *gpus, const struct topology *topology)
{
	for (size_t i = 0; i < MIN(topology->gpu_count, MAX_LINKED_GPUS); i++) {
		const struct part *part = &topology->parts[i];
		struct gpu_tally tally = { .gpu = gpu_blank };

		if (part->vendor != VENDOR_AMD &&
		    (part->vendor != VENDOR_NVIDIA || gpus->settings->ports.sysfs))
			continue;
		tally.gpu.index = (int64_t)i;
		tally.gpu.link = part->vendor == VENDOR_AMD ? GPU_XGMI : GPU_NVLINK;
		string_copy(tally.gpu.address, part->place.address);
		/* NVIDIA's come first. */
		if (!gpus->count || gpus->vendors_end[-1].link != tally.gpu.link)
			gpus->vendors_end++->link = tally.gpu.link;
		gpus->tallies = must_grow(gpus->tallies, gpus->count, sizeof(tally));
		gpus->tallies[gpus->count++] = tally;
	}
}

struct gpus *gpus_open(const struct topology *topology, struct sysfs *sysfs,
		       const struct trace_settings *settings)
{
	struct gpus *gpus = must_alloc(sizeof(*gpus));

	gpus->settings = settings;
	gpus->sysfs = *sysfs;
	gpus->vendors_end = gpus->vendors;
	add_gpus(gpus, topology);
	if (!gpus->count) {
		gpus_close(gpus);
		return NULL;
	}
	for (struct vendor *vendor = gpus->vendors; vendor < gpus->vendors_end; vendor++) {
		vendor->reading_ns = FIRST_READING_NS;
		read_now(gpus, vendor, settings->awaits_listing ? READY_WAIT_NS : FIRST_WAIT_NS);
		vendor->was_asked = false;
	}
	explain_absence(gpus);
	for (size_t i = 0; i < gpus->count; i++)
		gpu_tally_take(&gpus->tallies[i]);
	return gpus;
}

void gpus_close(struct gpus *gpus)
{
	if (!gpus)
		return;
	for (struct vendor *vendor = gpus->vendors; vendor < gpus->vendors_end; vendor++)
		gpu_reader_stop(&vendor->reader);
	sysfs_close(&gpus->sysfs);
	free(gpus->tallies);
	free(gpus);
}

int gpus_require_one(const struct gpus *gpus)
{
	for (size_t i = 0; gpus && i < gpus->count; i++)
		if (is_shown(gpus, &gpus->tallies[i]))
			return 0;
	log_line("no GPU has NVLink or XGMI that can be read; `rdmasnoop topo` lists the GPUs");
	return -ENODEV;
}
