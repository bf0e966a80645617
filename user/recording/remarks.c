// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Keeps rdmasnoop's messages off the recorded command's stderr. They go into the recording. */
#include "recording/sink.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "util/util.h"

/* The limit for one interval. Past it, the latest message replaces the last one. */
#define MAX_HELD 32

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char *held[MAX_HELD];
static size_t count;

static void hold(const char *line)
{
	char *copy = strdup(line);

	pthread_mutex_lock(&lock);
	if (count == MAX_HELD)
		free(held[--count]);
	if (copy)
		held[count++] = copy;
	pthread_mutex_unlock(&lock);
}

void remarks_hold(void)
{
	log_diversion = hold;
}

char *remarks_take(void)
{
	char *oldest = NULL;

	pthread_mutex_lock(&lock);
	if (count) {
		oldest = held[0];
		memmove(held, held + 1, --count * sizeof(*held));
	}
	pthread_mutex_unlock(&lock);
	return oldest;
}

void remarks_explain(const char *more)
{
	char *last = NULL;

	log_diversion = NULL;
	for (char *next; (next = remarks_take()); last = next)
		free(last);
	if (last)
		log_line("%s%s", last, more);
	free(last);
}
