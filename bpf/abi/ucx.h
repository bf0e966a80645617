/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the BPF programs and user space share about UCX. */
#ifndef BPF_ABI_UCX_H
#define BPF_ABI_UCX_H

#include "abi/shared.h"

/* The ucp_*_nbx functions that move data. Those that receive come last. */
enum ucx_function {
	UCX_TAG_SEND,
	UCX_TAG_SEND_SYNC,
	UCX_STREAM_SEND,
	UCX_AM_SEND,
	UCX_PUT,
	UCX_ATOMIC_OP,
	UCX_TAG_RECV,
	UCX_TAG_MSG_RECV,
	UCX_STREAM_RECV,
	UCX_AM_RECV_DATA,
	UCX_GET,
	UCX_FUNCTIONS,
	/* Not counted. None of the others can be called before it. */
	UCX_WORKER_CREATE = UCX_FUNCTIONS,
};

/*
 * A process's calls are in the `counts` map, under an id of its pid and its start time. Their
 * kind is CELL_UCX plus the function, and their index the size bucket, or this.
 */
#define UCX_UNSIZED SIZE_BUCKETS
/* The kind of the cell whose `bytes` is the first function that the process was seen to call. */
#define CELL_UCX_FIRST (CELL_UCX + UCX_FUNCTIONS)

/* Python wheels add a suffix to the name, as in libucp-5720f0c9.so.0. */
#define UCX_LIBRARY "libucp"
#define UCX_LIBRARY_LENGTH (sizeof(UCX_LIBRARY) - 1)

static inline bool ucx_is_library(const char *file_name)
{
	for (unsigned int i = 0; i < UCX_LIBRARY_LENGTH; i++)
		if (file_name[i] != UCX_LIBRARY[i])
			return false;
	return file_name[UCX_LIBRARY_LENGTH] == '.' || file_name[UCX_LIBRARY_LENGTH] == '-';
}

#endif
