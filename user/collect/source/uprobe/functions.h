/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The functions of one process that have uprobes. Each gets one, however many QPs use it. */
#ifndef COLLECT_SOURCE_UPROBE_FUNCTIONS_H
#define COLLECT_SOURCE_UPROBE_FUNCTIONS_H

#include "collect/source/uprobe/budget.h"
#include "collect/source/uprobe/provider.h"

/* A place in a file. A library that is mapped again has the same places at other addresses. */
struct place {
	dev_t device;
	ino_t inode;
	uint64_t offset;
};

struct attached_function {
	uint64_t address; /* zero until the process has been seen to use it */
	struct place place;
	unsigned int role;
	int error; /* of attaching, which is not tried twice */
	uint64_t attached_ns;
};

struct attached_functions {
	struct uprobe_target target;
	struct process_budget budget;
	struct attached_function *functions;
	size_t count;
	struct job *job; /* that is attaching to more, if any */
};

/*
 * Attaches to whichever of these functions have no uprobe yet, and sets `since_ns` to when the last
 * of them got one. The addresses come from the process and are not trusted: the result is -EFAULT
 * if one is not the start of a function in a file, and -ENOEXEC if the file cannot tell. Ask
 * again after -EAGAIN, when the process is stalled, and after -EINPROGRESS.
 */
int functions_attach(struct attached_functions *attached, struct uprobes *uprobes,
		     const struct provider_function *functions, size_t count, uint64_t *since_ns);
/* Takes the result of the job, if there is one and it has finished. Returns whether it did. */
bool functions_finish(struct attached_functions *attached);
/* Forgets the functions and the job, once their uprobes are being detached. */
void functions_forget(struct attached_functions *attached);
/* Attaches to the functions at these addresses in `child`, before the process maps their file. */
void functions_preload(struct attached_functions *attached, struct uprobes *uprobes,
		       const struct provider_function *functions, size_t count, pid_t child);
/*
 * Recognises, by the breakpoint on its post_send, that a QP uses a library that was attached to in
 * advance. That needs nothing from /proc, which a short-lived process may have left already.
 */
void functions_recognise(struct attached_functions *attached, const struct verbs_qp *verbs);

#endif
