// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* One rendering of the metrics, shared by all the replies that are sending it. */
#include "cli/serve/clients.h"

#include <stdlib.h>
#include <zlib.h>

#include "util/util.h"
#include "view/prometheus.h"

/* zlib's way of asking for a gzip header, and its default for memory. */
#define GZIP_WINDOW (MAX_WBITS + 16)
#define MEMORY_LEVEL 8

/* A stream that compresses as it goes, so that the plain text is never held whole. */
struct packer {
	z_stream stream;
	FILE *out;
};

static void pack(struct packer *packer, int flush)
{
	unsigned char chunk[16384];

	do {
		packer->stream.next_out = chunk;
		packer->stream.avail_out = sizeof(chunk);
		deflate(&packer->stream, flush);
		fwrite(chunk, 1, sizeof(chunk) - packer->stream.avail_out, packer->out);
	} while (!packer->stream.avail_out);
}

static ssize_t write_packed(void *context, const char *data, size_t size)
{
	struct packer *packer = context;

	packer->stream.next_in = (unsigned char *)data;
	packer->stream.avail_in = size;
	pack(packer, Z_NO_FLUSH);
	return (ssize_t)size;
}

static void print_packed(FILE *out, const struct series_set *set)
{
	struct packer packer = { .out = out };
	FILE *in = fopencookie(&packer, "w", (cookie_io_functions_t){ .write = write_packed });
	int result = deflateInit2(&packer.stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW,
				  MEMORY_LEVEL, Z_DEFAULT_STRATEGY);

	prometheus_print(must_have(result == Z_OK ? in : NULL), set);
	fclose(in);
	pack(&packer, Z_FINISH);
	deflateEnd(&packer.stream);
}

struct page *page_render(struct pages *pages, const struct series_set *set, bool gzip)
{
	struct page *page = must_alloc(sizeof(*page));
	FILE *out = must_have(open_memstream(&page->data, &page->size));
	bool whole;

	(gzip ? print_packed : prometheus_print)(out, set);
	whole = !ferror(out);
	must_have(!fclose(out) && whole ? page->data : NULL);
	page->pages = pages;
	page->users = 1;
	TAILQ_INSERT_TAIL(pages, page, link);
	return page;
}

void page_release(struct page *page)
{
	if (!page || --page->users)
		return;
	TAILQ_REMOVE(page->pages, page, link);
	free(page->data);
	free(page);
}
