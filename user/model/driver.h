/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The RDMA drivers, by the ids that the kernel gives them. A device's name says nothing. */
#ifndef MODEL_DRIVER_H
#define MODEL_DRIVER_H

#include <stdbool.h>
#include <stdint.h>

#include "abi/shared.h"

/* RDMA_DRIVER_ERDMA, which RHEL 9's headers lack. */
#define DRIVER_ID_ERDMA (RDMA_DRIVER_SIW + 1)

#define SUMMARY_MAX_PORTS 8

/* A device, as the header of a recording describes it. */
struct device_summary {
	char name[DEVICE_NAME_SIZE];
	uint32_t driver;
	uint32_t ports;
	int64_t lids[SUMMARY_MAX_PORTS]; /* zero or UNKNOWN: none */
};

enum driver_trait {
	DRIVER_SOFTWARE = 1 << 0,  /* it has no firmware */
	DRIVER_LIVE_PSNS = 1 << 1, /* a query returns the current PSNs, and not the first ones */
	DRIVER_READABLE_QUEUES = 1 << 2, /* a source reads its queues, with no uprobe */
	DRIVER_HAS_DC = 1 << 3,
	DRIVER_DOORBELL_BY_WRITE = 1 << 4, /* its provider rings doorbells by write() */
	DRIVER_TELLS_ATTRIBUTES = 1 << 5, /* a query returns the access flags and the read depths */
};

bool driver_has(uint32_t id, enum driver_trait trait);

/* The names of its kernel module and of its provider library; NULL if not known. */
const char *driver_module(uint32_t id);
const char *driver_provider(uint32_t id);
/* The RDMA module that goes with a NIC's PCI driver. Returns `parent` if it knows no other. */
const char *driver_module_over(const char *parent);

#endif
