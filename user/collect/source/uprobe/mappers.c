// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/source/uprobe/mappers.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "host/bpf/object.h"
#include "mappers.skel.h"
#include "util/util.h"

/* Page faults hold the lock too. It counts as held if it is in most of these further samples. */
#define SAMPLES 4
#define MIN_HELD_SAMPLES 3
#define SAMPLE_PAUSE_NS NS_PER_MS
/* A refusal stands for this long, however many ask. */
#define REFUSAL_NS (20 * NS_PER_MS)
/* A job that has kept its lock may soon take it again, so it is watched for as long, up to this. */
#define MAX_WATCH_NS NS_PER_SECOND
#define WATCH_PAUSE_NS (10 * NS_PER_MS)
/* Enough for a million mappings. A tree that changes under the walk could lead it in a circle. */
#define MAX_RUNS 16384
#define MAX_REFUSALS 16

#define MAX_HELD ARRAY_SIZE(((struct mappers_bpf *)NULL)->bss->held)

/* The refusals for one file since it was last quiet. */
struct refusals {
	uint64_t file;
	uint64_t first_ns;
	uint64_t last_ns;
};

struct mappers {
	pthread_mutex_t lock;
	struct mappers_bpf *object;
	struct refusals refusals[MAX_REFUSALS];
};

struct holders {
	uint64_t of[MAX_HELD];
	size_t count;
};

int mappers_open(struct mappers **opened)
{
	struct mappers_bpf *object = mappers_bpf__open_opts(object_options());
	int err = object ? object_load(object->skeleton, NULL) : -errno;

	if (err) {
		mappers_bpf__destroy(object);
		return err;
	}
	*opened = must_alloc(sizeof(**opened));
	**opened = (struct mappers){ .lock = PTHREAD_MUTEX_INITIALIZER, .object = object };
	return 0;
}

void mappers_close(struct mappers *mappers)
{
	mappers_bpf__destroy(mappers->object);
	free(mappers);
}

static int run(const struct bpf_program *program)
{
	LIBBPF_OPTS(bpf_test_run_opts, options);

	return bpf_prog_test_run_opts(bpf_program__fd(program), &options);
}

uint64_t mappers_identify(struct mappers *mappers, int fd)
{
	uint64_t file;

	pthread_mutex_lock(&mappers->lock);
	mappers->object->bss->descriptor = fd;
	file = run(mappers->object->progs.find_mapping) ? 0 : mappers->object->bss->mapping;
	pthread_mutex_unlock(&mappers->lock);
	return file;
}

static void sample(struct mappers *mappers, uint64_t file, struct holders *holders)
{
	const struct mappers_bpf *object = mappers->object;
	int err;

	pthread_mutex_lock(&mappers->lock);
	object->bss->mapping = file;
	err = run(object->progs.begin_walk);
	for (int i = 0; !err && object->bss->pending_count && i < MAX_RUNS; i++)
		err = run(object->progs.continue_walk);
	holders->count = err ? 0 : MIN(object->bss->held_count, MAX_HELD);
	memcpy(holders->of, object->bss->held, holders->count * sizeof(*holders->of));
	pthread_mutex_unlock(&mappers->lock);
}

static bool is_among(const struct holders *holders, uint64_t process)
{
	for (size_t i = 0; i < holders->count; i++)
		if (holders->of[i] == process)
			return true;
	return false;
}

static bool some_lock_stays_held(struct mappers *mappers, uint64_t file)
{
	uint8_t held_samples[MAX_HELD] = {};
	struct holders first, later;

	sample(mappers, file, &first);
	for (int i = 0; first.count && i < SAMPLES; i++) {
		clock_sleep(SAMPLE_PAUSE_NS);
		sample(mappers, file, &later);
		for (size_t k = 0; k < first.count; k++)
			if (is_among(&later, first.of[k]) && ++held_samples[k] == MIN_HELD_SAMPLES)
				return true;
	}
	return false;
}

/* With the lock. A file that has none takes the place of the oldest. */
static struct refusals *refusals_of(struct mappers *mappers, uint64_t file)
{
	struct refusals *oldest = mappers->refusals;

	for (struct refusals *some = oldest; some < mappers->refusals + MAX_REFUSALS; some++) {
		if (some->file == file)
			return some;
		if (some->last_ns < oldest->last_ns)
			oldest = some;
	}
	*oldest = (struct refusals){ .file = file };
	return oldest;
}

bool mappers_are_quiet(struct mappers *mappers, uint64_t file)
{
	struct refusals before, *refusals;
	uint64_t until_ns;
	bool is_held;

	pthread_mutex_lock(&mappers->lock);
	before = *refusals_of(mappers, file);
	pthread_mutex_unlock(&mappers->lock);
	if (clock_ns() < before.last_ns + REFUSAL_NS)
		return false;
	until_ns = clock_ns() + MIN(before.last_ns - before.first_ns, MAX_WATCH_NS);
	while (!(is_held = some_lock_stays_held(mappers, file)) && clock_ns() < until_ns)
		clock_sleep(WATCH_PAUSE_NS);

	pthread_mutex_lock(&mappers->lock);
	refusals = refusals_of(mappers, file);
	refusals->last_ns = is_held ? clock_ns() : 0;
	if (!is_held || !refusals->first_ns)
		refusals->first_ns = refusals->last_ns;
	pthread_mutex_unlock(&mappers->lock);
	return !is_held;
}
