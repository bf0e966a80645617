/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* One reading of one GPU, and each vendor's way to take it. Only a reader process takes them. */
#ifndef COLLECT_GPU_READING_H
#define COLLECT_GPU_READING_H

#include "host/sysfs.h"
#include "model/gpu.h"

#define GPU_DEVICES "bus/pci/devices"

struct gpu_request {
	size_t slot; /* for the caller */
	char address[PCI_ADDRESS_SIZE];
	bool wants_health; /* the links' state, the errors and all else but the bytes */
};

struct gpu_counter {
	uint64_t value;
	/* Stands for what was added up. Two values compare only if it is equal. Zero: unknown. */
	uint64_t origin;
};

/* What is not known is empty or UNKNOWN. */
struct gpu_reading {
	struct gpu_request request;
	uint64_t time_ns; /* of the bytes */
	struct gpu_counter counters[GPU_SUMS];
	char model[GPU_TEXT_SIZE];
	char uuid[GPU_TEXT_SIZE];
	int64_t links;
	int64_t links_up;
	int64_t link_bps; /* of one link, in each direction */
	int64_t busy_percent;
	char failure[GPU_NOTE_SIZE]; /* why it has no bytes */
	bool is_fatal;		     /* this process can read no GPU, and ends */
};

#define READING_FAIL(reading, ...) snprintf((reading)->failure, GPU_NOTE_SIZE, __VA_ARGS__)

/* Each takes a reading that has only its request. */
void nvml_read(struct gpu_reading *reading);
void amdgpu_read(struct gpu_reading *reading, const struct sysfs *sysfs);

#endif
