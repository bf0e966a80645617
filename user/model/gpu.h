/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the NVLinks or XGMI links of each GPU carried, by the GPU's own counters. */
#ifndef MODEL_GPU_H
#define MODEL_GPU_H

#include "model/port.h"

/* A domain can have 32 bits. */
#define PCI_ADDRESS_SIZE 20
#define MAX_LINKED_GPUS 256
#define GPU_NAME_SIZE 24
#define GPU_TEXT_SIZE 96
#define GPU_NOTE_SIZE 192

enum gpu_link {
	GPU_NVLINK,
	GPU_XGMI,
	GPU_LINK_KINDS,
};

enum gpu_sum {
	GPU_TX_BYTES = SUM_TX_BYTES,
	GPU_RX_BYTES = SUM_RX_BYTES,
	GPU_ERRORS,
	GPU_SUMS,
};

/* What is not known is empty or UNKNOWN. */
struct gpu {
	const char *host; /* only in replay */
	int64_t index;	  /* as in the topology */
	enum gpu_link link;
	char address[PCI_ADDRESS_SIZE];
	char model[GPU_TEXT_SIZE];
	char uuid[GPU_TEXT_SIZE];

	int64_t links;
	int64_t links_up;
	int64_t usual_links_up; /* more than that, if it seems to have lost some; not recorded */
	int64_t rate_bps;	/* of the links that are up, in each direction */
	int64_t busy_percent;

	/* Between its own readings. If no note says why the bytes are unknown, they count later. */
	double seconds;
	struct port_figure sums[GPU_SUMS];
	struct port_figure totals[GPU_SUMS]; /* since we began; not recorded */
	double rates[DIRECTIONS];	     /* bytes a second, between its latest two readings */
	char note[GPU_NOTE_SIZE];
};

/* Starts as zeros. */
struct gpu_list {
	struct gpu *items;
	size_t count;
};

extern const struct gpu gpu_blank;

/* Appends a copy, and returns it. Earlier GPUs may move. */
struct gpu *gpu_list_add(struct gpu_list *list, const struct gpu *gpu);
/* Appends a copy of each. */
void gpu_list_add_all(struct gpu_list *list, const struct gpu_list *from);
void gpu_list_clear(struct gpu_list *list);
/* Adds what each GPU did in an earlier interval, unless it is unseen now. */
void gpu_list_add_earlier(struct gpu_list *list, const struct gpu_list *earlier);
/* Adds a later interval to the totals of recordings, which stay in the order of hosts and GPUs. */
void gpu_list_add_later(struct gpu_list *totals, const struct gpu_list *later);
void gpu_list_mark_partial(struct gpu_list *list, const char *why);

/* Whether its bytes are unknown only because it was not read in this interval. */
bool gpu_counts_later(const struct gpu *gpu);
/* Whether they are unknown for a reason, which is its note. */
bool gpu_is_unseen(const struct gpu *gpu);
/* The share of its links' rate that it uses, or UNKNOWN. */
double gpu_load(const struct gpu *gpu, int way);
bool gpu_has_lost_links(const struct gpu *gpu);
/* As GPU0. Returns `text`. */
const char *gpu_name(char text[GPU_NAME_SIZE], const struct gpu *gpu);
const char *name_of_gpu_link(enum gpu_link link);
const char *name_of_gpu_sum(enum gpu_sum sum);

#endif
