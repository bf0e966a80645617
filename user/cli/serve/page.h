/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* One rendering of the metrics, shared by all the replies that are sending it. */
#ifndef CLI_SERVE_PAGE_H
#define CLI_SERVE_PAGE_H

#include <sys/queue.h>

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

#endif
