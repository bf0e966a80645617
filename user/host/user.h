/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Acts as a user other than root. */
#ifndef HOST_USER_H
#define HOST_USER_H

#include <sys/types.h>

struct user {
	uid_t uid;
	gid_t gid;
	gid_t *groups; /* to be freed */
	int group_count;
};

/* By name or number; with NULL, the one who ran sudo. Explains its failure. */
int user_find(struct user *user, const char *name);
/* Drops root for good. */
int user_become(const struct user *user);
/* This thread opens, makes and removes files with the user's rights, until the second call. */
int user_begin_files(const struct user *user);
void user_end_files(void);

#endif
