/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Limits the descriptors and old pages that clients can hold. The client that has waited longest is
 * disconnected, so that stuck clients cannot lock out a new one. libevent 2.1 has no such limits
 * and does not report a connection's end, so a socket is identified by its descriptor and its
 * inode.
 */
#ifndef CLI_SERVE_CLIENTS_H
#define CLI_SERVE_CLIENTS_H

#include <sys/queue.h>
#include <sys/types.h>

#include "model/series.h"

struct page {
	TAILQ_ENTRY(page) link;
	struct pages *pages;
	char *data;
	size_t size;
	unsigned int users;
};

/* Those that are still in use, oldest first. */
TAILQ_HEAD(pages, page);

/* It has one user, the caller. */
struct page *page_render(struct pages *pages, const struct series_set *set, bool gzip);
/* Frees it with its last user. Takes NULL. */
void page_release(struct page *page);

#define MAX_CLIENTS 64

struct client {
	int fd;
	ino_t inode;
	uint64_t turn;		 /* of its connection or latest request; zero: the slot is free */
	const struct page *page; /* that it was last sent; only for comparing */
};

struct clients {
	struct client slots[MAX_CLIENTS];
	uint64_t turns;
};

void clients_admit(struct clients *clients, int fd);
/* Notes a reply. If the `pages` in use have grown too large, cuts off those who hold the oldest. */
void clients_serve(struct clients *clients, int fd, const struct page *page,
		   const struct pages *pages);

#endif
