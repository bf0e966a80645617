/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The identities of owners (processes and kernel ULPs) and of QPs. */
#ifndef MODEL_IDENTITY_H
#define MODEL_IDENTITY_H

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>

#include "abi/shared.h"
#include "model/tags.h"
#include "util/util.h"

/* A process's name, or a kernel module's in brackets. */
#define OWNER_NAME_SIZE (KERNEL_NAME_SIZE + 2)

#define MIN_MTU 256
#define MAX_MTU 4096

struct owner_identity {
	int64_t pid;
	int64_t start; /* tells apart processes that had the same pid */
	int64_t uid;
	int64_t rank;
	uint64_t world_size; /* how many ranks its launcher says the job has; zero if unknown */
	char comm[OWNER_NAME_SIZE];
	const char *state; /* of the process, at the end of the interval */
	struct tags tags;
	const char *host; /* only in replay, where each name has one address */
};

struct endpoint {
	int64_t qpn;
	int64_t lid;
	char gid[INET6_ADDRSTRLEN];
};

/* The host of a live peer, which the view then names. */
#define THIS_HOST ""

/* Who holds the other end, where that QP is on this host or in one of the recordings. */
struct peer_owner {
	const char *host; /* NULL if the other end was not found */
	int64_t pid;
	int64_t start;
	int64_t rank;
};

struct qp_identity {
	int64_t serial; /* tells apart QPs that had the same number */
	char device[DEVICE_NAME_SIZE];
	int64_t port;
	const char *type;
	const char *state;
	bool is_devx;
	struct endpoint local;
	struct endpoint peer;
	const char *peer_host; /* only in replay, if a recording of it is there too */
	struct peer_owner peer_owner;
};

/* clang-format off */
#define OWNER_UNKNOWN { .pid = UNKNOWN, .start = UNKNOWN, .uid = UNKNOWN, .rank = UNKNOWN }
#define ENDPOINT_UNKNOWN { .qpn = UNKNOWN, .lid = UNKNOWN }
#define PEER_OWNER_UNKNOWN { .pid = UNKNOWN, .start = UNKNOWN, .rank = UNKNOWN }
#define QP_IDENTITY_UNKNOWN \
	{ .serial = UNKNOWN, .port = UNKNOWN, .local = ENDPOINT_UNKNOWN, .peer = ENDPOINT_UNKNOWN, \
	  .peer_owner = PEER_OWNER_UNKNOWN }
/* clang-format on */

int endpoint_compare(const struct endpoint *a, const struct endpoint *b);
int owner_identity_compare(const struct owner_identity *a, const struct owner_identity *b);
/* The user's name, or else the uid. May be "". */
const char *owner_show_user(const struct owner_identity *owner, char room[TAG_SIZE]);

#endif
