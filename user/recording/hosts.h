/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The hosts of some recordings, and which has which address. */
#ifndef RECORDING_HOSTS_H
#define RECORDING_HOSTS_H

#include "model/snapshot.h"

/* Starts as zeros. */
struct hosts {
	struct index names;
	struct index addresses;
};

/* The same pointer for the same name, which lasts as long as the hosts. */
const char *hosts_name(struct hosts *hosts, const char *name);
void hosts_clear(struct hosts *hosts);

/* An address that a QP `used` outweighs one that a port merely lists. */
void hosts_learn(struct hosts *hosts, const char *host, const struct endpoint *address, bool used);
/* NULL unless just one host has it. */
const char *hosts_find(const struct hosts *hosts, const struct endpoint *address);

#endif
