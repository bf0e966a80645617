// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * collective DEVICE [OPTION=NUMBER]...
 *
 * One rank of an all-reduce, with RANK and WORLD_SIZE in its environment. tests/lab/collective.py
 * drives it. It prints a line of JSON with its addresses, and then one for each line that it reads:
 *
 *   connect send|recv PEER ADDRESS   gives a connection the address that its other end printed
 *   until COUNT                      enters collectives until it has entered that many in all
 *   forever
 *   compute MICROSECONDS             sleeps that long between collectives
 *   absent                           enters no further collective
 *   stop-polling                     polls no CQ once it has entered its next collective
 *   resume                           undoes those two
 *   report                           adds the counts of each QP to the answer
 *
 * After a failed completion it does nothing but answer. It exits at the end of its input.
 */
#include <arpa/inet.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include "collective.h"

#define MAX_SIZE (1 << 24)
#define NEVER UINT64_MAX
/* NCCL spins, but the lab has more ranks than CPUs. The longer a wait, the longer its naps. */
#define MIN_NAP_US 500
#define MAX_NAP_US 20000
#define NAPS_IN_WAIT 8

struct settings settings = {
	.steps = 12, .size = 16384, .buffers = 1, .qps = 1, .cts_bytes = 64, .timeout = 20
};

static const struct setting {
	const char *name;
	unsigned int *value, least, most, multiple;
} known_settings[] = {
	{ "tree", &settings.tree, 0, 1, 1 },
	/* Messages on each connection in a collective. A ring makes them up to whole rounds. */
	{ "steps", &settings.steps, 1, 1 << 20, 1 },
	/* Of each buffer that this rank sends, and of the largest that any rank does. */
	{ "size", &settings.size, 4, MAX_SIZE, 4 },
	{ "capacity", &settings.capacity, 4, MAX_SIZE, 4 },
	{ "buffers", &settings.buffers, 1, MAX_BUFFERS, 1 },
	{ "qps", &settings.qps, 1, MAX_QPS, 1 },
	{ "split", &settings.split, 0, 1, 1 },
	{ "adaptive", &settings.adaptive, 0, 1, 1 },
	{ "prepost", &settings.prepost, 0, 1, 1 },
	{ "flush", &settings.flush, 0, 1, 1 },
	{ "cts_bytes", &settings.cts_bytes, 32, MAX_CTS_BYTES, 32 },
	{ "inline", &settings.inline_cts, 0, 1, 1 },
	{ "timeout", &settings.timeout, 0, 31, 1 },
	{}
};

enum state {
	IDLE,
	ABSENT,
	COMPUTING,
	WORKING,
	NOT_POLLING,
	FAILED
};

static const char *const state_names[] = { "idle",    "absent",	     "computing",
					   "working", "not_polling", "failed" };

static struct device device;
static uint64_t entered, done, limit, last_polled = NEVER;
static uint64_t compute_us, done_at, active_at;
static bool is_absent;

static uint64_t now_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000ULL + now.tv_nsec / 1000;
}

static enum state state(void)
{
	for (unsigned int i = 0; i < connection_count; i++)
		if (connections[i].error)
			return FAILED;
	if (entered > done)
		return entered > last_polled ? NOT_POLLING : WORKING;
	if (is_absent)
		return ABSENT;
	return entered < limit ? COMPUTING : IDLE;
}

static bool work(bool polls)
{
	bool active = false;

	for (unsigned int i = 0; i < connection_count && polls; i++)
		active |= connection_poll(&connections[i]);
	if (state() == FAILED)
		return true;
	active |= pattern_advance();
	for (unsigned int i = 0; i < connection_count; i++)
		active |= connection_post(&connections[i]);
	if (pattern_is_done()) {
		done++;
		done_at = now_us();
	}
	return active;
}

/* Does what can be done now, and returns for how long to sleep. */
static uint64_t advance(void)
{
	enum state present = state();
	uint64_t now = now_us();

	if (present == COMPUTING) {
		if (done && now < done_at + compute_us)
			return done_at + compute_us - now;
		entered++;
		pattern_enter();
	} else if (present != WORKING && present != NOT_POLLING) {
		return NEVER;
	} else if (!work(present == WORKING)) {
		return MIN(MAX((now - active_at) / NAPS_IN_WAIT, MIN_NAP_US), MAX_NAP_US);
	}
	active_at = now;
	return 0;
}

static uint64_t number(const char *text)
{
	char *end = NULL;
	uint64_t value = text ? strtoull(text, &end, 0) : 0;

	if (end == text || *end)
		errx(2, "not a number: %s", text ?: "nothing");
	return value;
}

static const char *next_word(char **line)
{
	return strsep(line, " \n") ?: "";
}

static void connect_as_told(char *line)
{
	bool sends = !strcmp(next_word(&line), "send");
	uint64_t peer = number(next_word(&line));
	struct remote remote = {};

	CHECK(inet_pton(AF_INET6, next_word(&line), &remote.gid) == 1);
	remote.lid = number(next_word(&line));
	remote.memory = number(next_word(&line));
	remote.rkey = number(next_word(&line));
	for (unsigned int i = 0; i < settings.qps; i++)
		remote.qpns[i] = number(next_word(&line));
	for (unsigned int i = 0; i < connection_count; i++) {
		if (connections[i].sends == sends && connections[i].peer == peer) {
			connection_connect(&device, &connections[i], &remote);
			return;
		}
	}
	errx(2, "no such connection with rank %" PRIu64, peer);
}

static void begin_answer(void)
{
	printf("{\"rank\": %u, \"pid\": %d, \"state\": \"%s\", \"entered\": %" PRIu64
	       ", \"done\": %" PRIu64,
	       settings.rank, getpid(), state_names[state()], entered, done);
}

static void obey(char *line)
{
	const char *command = next_word(&line);
	bool reports = !strcmp(command, "report");

	if (!strcmp(command, "connect")) {
		connect_as_told(line);
	} else if (!strcmp(command, "until")) {
		limit = number(next_word(&line));
	} else if (!strcmp(command, "forever")) {
		limit = NEVER;
	} else if (!strcmp(command, "compute")) {
		compute_us = number(next_word(&line));
	} else if (!strcmp(command, "absent")) {
		is_absent = true;
	} else if (!strcmp(command, "stop-polling")) {
		last_polled = MIN(last_polled, entered);
	} else if (!strcmp(command, "resume")) {
		is_absent = false;
		last_polled = NEVER;
	} else if (!reports) {
		errx(2, "unknown command: %s", command);
	}
	begin_answer();
	if (reports)
		report_counts();
	puts("}");
}

static void take_setting(char *text)
{
	const char *name = strsep(&text, "=");
	const struct setting *setting = known_settings;
	uint64_t value = number(text);

	while (setting->name && strcmp(setting->name, name) != 0)
		setting++;
	if (!setting->name)
		errx(2, "unknown option: %s", name);
	if (value < setting->least || value > setting->most || value % setting->multiple)
		errx(2, "%s must be a multiple of %u from %u to %u", name, setting->multiple,
		     setting->least, setting->most);
	*setting->value = value;
}

static bool has_input(uint64_t wait_us)
{
	struct timespec wait = { (time_t)(wait_us / 1000000), (long)(wait_us % 1000000 * 1000) };
	struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };

	return ppoll(&input, 1, wait_us == NEVER ? NULL : &wait, NULL) > 0;
}

int main(int argc, char **argv)
{
	char line[512];

	if (argc < 2 || !getenv("RANK") || !getenv("WORLD_SIZE"))
		errx(2, "usage: RANK=N WORLD_SIZE=N collective DEVICE [OPTION=NUMBER]...");
	settings.rank = number(getenv("RANK"));
	settings.ranks = number(getenv("WORLD_SIZE"));
	if (settings.ranks < 2 || settings.rank >= settings.ranks)
		errx(2, "WORLD_SIZE must be at least 2, and above RANK");
	for (int i = 2; i < argc; i++)
		take_setting(argv[i]);
	settings.capacity = MAX(settings.capacity, settings.size);
	/* ppoll() would not see a line that waits in stdio's buffer. */
	setvbuf(stdin, NULL, _IONBF, 0);
	setvbuf(stdout, NULL, _IOLBF, 0);

	device_open(&device, argv[1]);
	pattern_create(&device);
	begin_answer();
	report_addresses(&device);
	puts("}");
	for (;;) {
		if (!has_input(advance()))
			continue;
		if (!fgets(line, sizeof(line), stdin))
			return 0;
		obey(line);
	}
}
