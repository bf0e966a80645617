// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A GPU's reading can cover more than the interval that has it, so its rate is drawn backwards. */
#include "view/gpu_tracks.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "util/text.h"
#include "util/util.h"
#include "view/json_put.h"

/* A reading is taken some time before its interval ends, and that time varies. */
#define SLACK_NS (50 * NS_PER_MS)

struct track {
	int64_t pid;
	char name[2 * GPU_NAME_SIZE];
	uint64_t end_ns; /* of the latest rate */
	double shown[DIRECTIONS];
};

static int compare_tracks(const void *first, const void *second)
{
	const struct track *a = first, *b = second;

	return COMPARE(a->pid, b->pid) ?: strcmp(a->name, b->name);
}

static void print_rates(struct chrome *chrome, struct track *track, const double *rates,
			uint64_t time_ns)
{
	for (int way = 0; way < DIRECTIONS; way++) {
		char name[sizeof(track->name) + sizeof(" TX")];
		double rate = MAX(rates[way], 0);

		if (rate == track->shown[way])
			continue;
		track->shown[way] = rate;
		snprintf(name, sizeof(name), "%s %s", track->name, way ? "RX" : "TX");
		chrome_counter(chrome, track->pid, name, time_ns, "Gb/s",
			       new_real("%.7g", rate * 8e-9));
	}
}

static void end_track(void *track, void *chrome)
{
	print_rates(chrome, track, (double[DIRECTIONS]){}, ((struct track *)track)->end_ns);
}

void gpu_tracks_add(struct index *tracks, struct chrome *chrome, int64_t pid,
		    const struct frame *frame)
{
	const struct gpu_list *gpus = &frame->snapshot.gpus;

	tracks->compare = compare_tracks;
	for (const struct gpu *gpu = gpus->items; gpu < gpus->items + gpus->count; gpu++) {
		uint64_t length_ns = (uint64_t)(gpu->seconds * NS_PER_SECOND);
		uint64_t start_ns = frame->end_ns - MIN(length_ns, frame->end_ns);
		struct track like = { .pid = pid, .end_ns = frame->start_ns }, *track;

		text_append(like.name, sizeof(like.name), "%s %s",
			    gpu_name((char[GPU_NAME_SIZE]){}, gpu), name_of_gpu_link(gpu->link));
		track = index_keep(tracks, &like, sizeof(like));
		if (!length_ns || frame->end_ns <= track->end_ns)
			continue;
		if (start_ns > track->end_ns + SLACK_NS)
			end_track(track, chrome);
		else
			start_ns = track->end_ns;
		print_rates(chrome, track, gpu->rates, start_ns);
		track->end_ns = frame->end_ns;
	}
}

void gpu_tracks_finish(struct index *tracks, struct chrome *chrome)
{
	index_each(tracks, end_track, chrome);
	index_destroy(tracks, free);
}
