/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* One stream of pseudo-random numbers, so that a seed always gives the same job. */
#ifndef SIMULATOR_RANDOM_H
#define SIMULATOR_RANDOM_H

#include <stdbool.h>
#include <stdint.h>

void random_seed(uint64_t seed);
uint64_t random_below(uint64_t limit);
bool random_chance(double probability);
double random_between(double low, double high);
double random_log_uniform(double low, double high);

#endif
