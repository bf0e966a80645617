// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The static program's stand-ins for those functions of glibc that load the host's libraries.
 * Such a library brings the host's own glibc into the process, which can crash unless the two are
 * of one version. Names are asked of getent instead, which knows LDAP's users too.
 */
#include <arpa/inet.h>
#include <locale.h>
#include <netdb.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "host/program.h"
#include "util/text.h"
#include "util/util.h"

/* A directory server may be down. */
#define PATIENCE_NS (5 * NS_PER_SECOND)
/* Enough for the 65,536 groups that Linux allows. */
#define ANSWER_SIZE (1 << 20)
#define PASSWD_SIZE 16384
#define SPACES " \t\n"

/* rules.mk has the linker send each call of NAME to __wrap_NAME. */
#define REPLACEMENT(type, name, ...)     \
	type __wrap_##name(__VA_ARGS__); \
	type __wrap_##name(__VA_ARGS__)

char *__real_setlocale(int category, const char *name);

/* To be freed. It is empty if there is no such key, or no getent. */
static char *ask(const char *database, const char *key)
{
	const char *command[] = { "getent", "--", database, key, NULL };
	char *answer = must_alloc(ANSWER_SIZE);

	if (program_ask((char *const *)command, answer, ANSWER_SIZE, PATIENCE_NS))
		answer[0] = '\0';
	return answer;
}

/* Without libibverbs no offsets are preloaded, so a new process is probed from its first QP. */
REPLACEMENT(void *, dlopen, const char *name, int flags)
{
	(void)name, (void)flags;
	return NULL;
}

/* Character sets other than UTF-8 and ASCII are converted by the host's gconv modules. */
REPLACEMENT(char *, setlocale, int category, const char *name)
{
	static const char *const variables[] = { "LC_ALL", "LC_CTYPE", "LANG" };
	const char *meant = name;

	for (size_t i = 0; meant && !meant[0] && i < ARRAY_SIZE(variables); i++)
		meant = getenv(variables[i]) ?: "";
	if (meant && !strcasestr(meant, ".utf-8") && !strcasestr(meant, ".utf8"))
		name = "C";
	return __real_setlocale(category, name);
}

/* Where a user's entry goes. */
struct user_room {
	struct passwd *entry;
	char *strings;
	size_t size;
};

/* By name, or with NULL by number. It closes the file. */
static struct passwd *scan_users(FILE *file, const char *name, uid_t uid, struct user_room room)
{
	struct passwd *user = NULL;

	if (!file)
		return NULL;
	while (!fgetpwent_r(file, room.entry, room.strings, room.size, &user) &&
	       (name ? strcmp(user->pw_name, name) != 0 : user->pw_uid != uid))
		;
	fclose(file);
	return user;
}

static struct passwd *find_user(const char *name, uid_t uid, struct user_room room)
{
	struct passwd *user = scan_users(fopen("/etc/passwd", "re"), name, uid, room);
	char number[16], *answer;

	if (user)
		return user;
	snprintf(number, sizeof(number), "%u", uid);
	answer = ask("passwd", name ?: number);
	/* A directory may spell a name otherwise than it was asked for, so the answer's is used. */
	if (answer[0]) {
		char *spelling = must_have(strndup(answer, strcspn(answer, ":")));

		user = scan_users(fmemopen(answer, strlen(answer), "r"), spelling, uid, room);
		free(spelling);
	}
	free(answer);
	return user;
}

static struct user_room shared_room(void)
{
	static char strings[PASSWD_SIZE];
	static struct passwd entry;

	return (struct user_room){ &entry, strings, sizeof(strings) };
}

REPLACEMENT(struct passwd *, getpwnam, const char *name)
{
	return find_user(name, 0, shared_room());
}

REPLACEMENT(struct passwd *, getpwuid, uid_t uid)
{
	return find_user(NULL, uid, shared_room());
}

REPLACEMENT(int, getpwuid_r, uid_t uid, struct passwd *entry, char *strings, size_t size,
	    struct passwd **user)
{
	*user = find_user(NULL, uid, (struct user_room){ entry, strings, size });
	return 0;
}

REPLACEMENT(int, getgrouplist, const char *name, gid_t primary, gid_t *groups, int *count)
{
	char *answer = ask("initgroups", name), *rest;
	const char *list = text_after(answer, name);
	int room = *count;

	if (!list)
		log_line("getent does not list the groups of %s, who gets only the primary one",
			 name);
	*count = 0;
	for (gid_t group = primary;; list = rest) {
		if (!*count || group != primary) {
			if (*count < room)
				groups[*count] = group;
			++*count;
		}
		if (!list)
			break;
		group = strtoul(list, &rest, 10);
		if (rest == list)
			break;
	}
	free(answer);
	return *count <= room ? *count : -1;
}

struct address {
	struct addrinfo info;
	union {
		struct sockaddr any;
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
	};
};

static struct addrinfo *parse_address(const char *text, uint16_t port)
{
	struct address *address = must_alloc(sizeof(*address));

	*address = (struct address){ .info = { .ai_socktype = SOCK_STREAM,
					       .ai_addr = &address->any,
					       .ai_addrlen = sizeof(address->v6) } };
	if (inet_pton(AF_INET, text, &address->v4.sin_addr) > 0) {
		address->info.ai_family = AF_INET;
	} else if (inet_pton(AF_INET6, text, &address->v6.sin6_addr) > 0) {
		address->info.ai_family = AF_INET6;
	} else {
		free(address);
		return NULL;
	}
	address->any.sa_family = address->info.ai_family;
	/* Both families keep it in the same place. */
	address->v4.sin_port = htons(port);
	return &address->info;
}

/* As much as --listen needs: streams, and a port's number. */
REPLACEMENT(int, getaddrinfo, const char *host, const char *service, const struct addrinfo *hints,
	    struct addrinfo **list)
{
	uint16_t port = service ? strtoul(service, NULL, 10) : 0;
	struct addrinfo **end = list;
	char *answer, *rest;

	(void)hints;
	if (!host)
		return EAI_NONAME;
	*list = parse_address(host, port);
	if (*list)
		return 0;
	rest = answer = ask("ahosts", host);
	for (char *line; (line = strsep(&rest, "\n"));) {
		*end = parse_address(strsep(&line, SPACES), port);
		end = *end ? &(*end)->ai_next : end;
	}
	free(answer);
	return *list ? 0 : EAI_NONAME;
}

REPLACEMENT(void, freeaddrinfo, struct addrinfo *list)
{
	for (struct addrinfo *next; list; list = next) {
		next = list->ai_next;
		free(list);
	}
}

/* Only libevent's resolver has these two, and the program does not use it. */
REPLACEMENT(struct protoent *, getprotobynumber, int number)
{
	(void)number;
	return NULL;
}

REPLACEMENT(struct servent *, getservbyname, const char *name, const char *protocol)
{
	(void)name, (void)protocol;
	return NULL;
}
