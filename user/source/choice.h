/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* --source: how the sends of processes are counted. */
#ifndef SOURCE_CHOICE_H
#define SOURCE_CHOICE_H

enum source_choice {
	SOURCE_AUTO,  /* rings where they can be read, else probes on a budget */
	SOURCE_PROBE, /* probes, whatever they cost */
	SOURCE_RING,  /* rings, and no probe in any data path */
};

#endif
