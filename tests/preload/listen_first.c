// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Makes a client's Nth rdma_connect() wait for its server's Nth rdma_listen(). perftest -R connects
 * twice, and the second time it does not wait, so a server that is slow rejects it. Both ends get
 * the same $LISTENS, a file that grows by a byte for each listen.
 */
#include <dlfcn.h>
#include <rdma/rdma_cma.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *path(void)
{
	const char *name = getenv("LISTENS");

	if (!name)
		abort();
	return name;
}

int rdma_listen(struct rdma_cm_id *id, int backlog)
{
	typeof(rdma_listen) *next = dlsym(RTLD_NEXT, "rdma_listen");
	int result = next(id, backlog);
	FILE *listens = fopen(path(), "a");

	if (!listens || fputc('.', listens) == EOF || fclose(listens))
		abort();
	return result;
}

int rdma_connect(struct rdma_cm_id *id, struct rdma_conn_param *conn_param)
{
	typeof(rdma_connect) *next = dlsym(RTLD_NEXT, "rdma_connect");
	static off_t connects;
	struct stat status;

	connects++;
	while (stat(path(), &status) || status.st_size < connects)
		usleep(10000);
	return next(id, conn_param);
}
