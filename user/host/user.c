// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "host/user.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "util/text.h"
#include "util/util.h"

static const struct passwd *look_up(const char *name)
{
	const struct passwd *entry = getpwnam(name);
	unsigned long number = strtoul(name, NULL, 10);

	if (entry || !text_is_made_of(name, TEXT_DIGITS) || number != (uid_t)number)
		return entry;
	return getpwuid(number);
}

int user_find(struct user *user, const char *name)
{
	const struct passwd *entry;

	name = name ?: getenv("SUDO_UID");
	if (!name) {
		log_line(
			"--sudo-user finds no SUDO_UID; run it with sudo, or name someone with --user");
		return -ENOENT;
	}
	entry = look_up(name);
	if (!entry) {
		log_line("no user is named '%s'; `getent passwd` lists those that there are", name);
		return -ENOENT;
	}
	*user = (struct user){ entry->pw_uid, entry->pw_gid, NULL, 1 };
	do
		user->groups = must_resize(user->groups, user->group_count, sizeof(gid_t));
	while (getgrouplist(entry->pw_name, user->gid, user->groups, &user->group_count) < 0);
	return 0;
}

int user_become(const struct user *user)
{
	if (setgroups(user->group_count, user->groups) || setgid(user->gid) || setuid(user->uid))
		return -errno;
	return 0;
}

static int set_file_ids(uid_t uid, gid_t gid)
{
	int on_parents_death = 0;

	/* The kernel clears the parent-death signal when any id changes. */
	prctl(PR_GET_PDEATHSIG, &on_parents_death);
	setfsgid(gid);
	setfsuid(uid);
	prctl(PR_SET_PDEATHSIG, on_parents_death);
	return (uid_t)setfsuid(uid) == uid && (gid_t)setfsgid(gid) == gid ? 0 : -EPERM;
}

int user_begin_files(const struct user *user)
{
	return setgroups(user->group_count, user->groups) ? -errno :
							    set_file_ids(user->uid, user->gid);
}

void user_end_files(void)
{
	set_file_ids(geteuid(), getegid());
}
