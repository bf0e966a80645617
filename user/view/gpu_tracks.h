/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The GPUs' links as counters in a Perfetto trace. */
#ifndef VIEW_GPU_TRACKS_H
#define VIEW_GPU_TRACKS_H

#include "view/timeline.h"

/* `tracks` starts as zeros. The frame's GPUs are drawn under the process `pid`. */
void gpu_tracks_add(struct index *tracks, struct chrome *chrome, int64_t pid,
		    const struct frame *frame);
/* Ends each at zero, and frees them. */
void gpu_tracks_finish(struct index *tracks, struct chrome *chrome);

#endif
