// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "host/firmware.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/sliding_window.h"
#include "util/util.h"

/* Only root can write there, so no other user can use up root's limit. */
#define SHARED_DIRECTORY "/run/rdmasnoop"
#define SHARED_FILE SHARED_DIRECTORY "/firmware-commands"
/* Enough for one port's traffic and a QP, however short the interval. */
#define MIN_SHARE 6

static struct {
	struct sliding_window *window; /* NULL until it is first needed */
	struct sliding_window private;
	uint32_t limit;
	uint64_t interval_ns;
	bool listing;
} firmware = { .limit = FIRMWARE_DEFAULT_LIMIT, .interval_ns = NS_PER_SECOND };

/* NULL without root, or where /run is read-only. */
static struct sliding_window *map_shared(void)
{
	void *memory = MAP_FAILED;
	int fd;

	mkdir(SHARED_DIRECTORY, 0755);
	fd = open(SHARED_FILE, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	if (fd >= 0 && !posix_fallocate(fd, 0, sizeof(struct sliding_window)))
		memory = mmap(NULL, sizeof(struct sliding_window), PROT_READ | PROT_WRITE,
			      MAP_SHARED, fd, 0);
	if (fd >= 0)
		close(fd);
	if (memory != MAP_FAILED)
		return memory;
	log_debug("cannot use " SHARED_FILE ", so the limit on firmware commands is not shared");
	return NULL;
}

static struct sliding_window *window(void)
{
	if (!firmware.window)
		firmware.window = map_shared() ?: &firmware.private;
	return firmware.window;
}

void firmware_set_limit(uint32_t per_second)
{
	firmware.limit = per_second;
	firmware.window = &firmware.private;
}

uint32_t firmware_limit(void)
{
	return firmware.limit;
}

void firmware_set_interval(uint64_t interval_ns)
{
	firmware.interval_ns = interval_ns;
}

void firmware_set_listing(bool listing)
{
	firmware.listing = listing;
}

static uint64_t reports_in_window(void)
{
	return WINDOW_NS / firmware.interval_ns + 1;
}

unsigned int firmware_share(void)
{
	return MAX(firmware.limit / reports_in_window() / (firmware.listing ? 2 : 1), MIN_SHARE);
}

unsigned int firmware_available(void)
{
	return firmware.limit - MIN(sliding_window_sum(window(), clock_ns()), firmware.limit);
}

/* A read that costs more than the whole limit is allowed when nothing else has been spent. */
bool firmware_take(unsigned int cost, unsigned int reserve)
{
	uint32_t limit = firmware.limit - MIN(reserve, firmware.limit);

	return !cost || sliding_window_add(window(), cost, MAX(limit, cost), clock_ns());
}

void firmware_charge(unsigned int cost)
{
	if (cost)
		sliding_window_add(window(), cost, UINT32_MAX, clock_ns());
}

uint64_t firmware_retry_ns(void)
{
	return clock_ns() + 2 * WINDOW_BIN_NS;
}

bool firmware_pause(uint64_t deadline_ns)
{
	struct timespec until = timespec_of(MIN(firmware_retry_ns(), deadline_ns));
	sigset_t pending;

	sigpending(&pending);
	if (clock_ns() >= deadline_ns || sigismember(&pending, SIGINT) ||
	    sigismember(&pending, SIGTERM))
		return false;
	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
	return true;
}

bool firmware_await(unsigned int cost, unsigned int reserve, uint64_t deadline_ns)
{
	while (!firmware_take(cost, reserve))
		if (!firmware_pause(deadline_ns))
			return false;
	return true;
}

/* If there is no room after a whole window, other processes have it, and waiting would not help. */
void firmware_await_report(unsigned int wanted)
{
	uint64_t deadline_ns = clock_ns() + WINDOW_NS + WINDOW_BIN_NS;
	uint64_t room = MIN(wanted, firmware_share()) * reports_in_window();

	while (room && firmware_available() < MIN(room, firmware.limit) &&
	       firmware_pause(deadline_ns))
		;
}
