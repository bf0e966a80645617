// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/source/uprobe/functions.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/elf_file.h"
#include "host/proc.h"
#include "util/util.h"

/* Several providers' worth. A process that shows ever new pointers gets no more uprobes. */
#define MAX_FUNCTIONS 128

struct code_file {
	struct proc_code code;
	struct stat status;
	int fd;
};

/* A function that a QP needs, and the file that it is in if it has no uprobe yet. */
struct step {
	struct attached_function function;
	const struct code_file *file;
};

struct plan {
	struct uprobes *uprobes;
	pid_t thread; /* in whose memory the addresses are */
	bool ahead;   /* that is not the process that gets the uprobes */
	struct code_file files[PROVIDER_MAX_FUNCTIONS];
	size_t file_count;
	struct step steps[PROVIDER_MAX_FUNCTIONS];
	size_t count;
};

static bool is_same_place(const struct place *a, const struct place *b)
{
	return a->device == b->device && a->inode == b->inode && a->offset == b->offset;
}

static int open_file(struct plan *plan, uint64_t address, const struct code_file **found)
{
	struct code_file *file = plan->files;
	int err;

	for (; file < plan->files + plan->file_count; file++) {
		*found = file;
		if (address >= file->code.start && address < file->code.end)
			return 0;
	}
	err = proc_find_code(plan->thread, address, &file->code);
	if (err)
		return err;
	file->fd = proc_open_code(plan->thread, &file->code);
	if (file->fd < 0)
		return file->fd == -ENOENT ? -EFAULT : file->fd;
	plan->file_count++;
	*found = file;
	return fstat(file->fd, &file->status) ? -errno : 0;
}

/* A breakpoint inside an instruction would corrupt it, so the file must show a function there. */
static int locate(struct plan *plan, struct step *step)
{
	int err = open_file(plan, step->function.address, &step->file);
	const struct code_file *file = step->file;

	if (err)
		return err;
	step->function.place = (struct place){
		file->status.st_dev,
		file->status.st_ino,
		step->function.address - file->code.start + file->code.offset,
	};
	return elf_file_check_function(file->fd, step->function.place.offset);
}

static struct attached_function *find_known(struct attached_functions *attached,
					    const struct attached_function *like)
{
	for (size_t i = 0; i < attached->count; i++)
		if (attached->functions[i].address == like->address ||
		    is_same_place(&attached->functions[i].place, &like->place))
			return &attached->functions[i];
	return NULL;
}

/* Attaching also succeeds on a file that overlayfs has replaced since it was mapped. */
static int check_breakpoint(pid_t thread, const struct step *step)
{
	uint32_t in_memory, in_file;
	int err = proc_read_memory(thread, &in_memory, sizeof(in_memory), step->function.address);

	if (err)
		return err;
	if (pread(step->file->fd, &in_file, sizeof(in_file), (off_t)step->function.place.offset) !=
	    sizeof(in_file))
		return -EIO;
	return in_memory == in_file ? -ESTALE : 0;
}

static int add_step(struct plan *plan, struct attached_functions *attached,
		    const struct provider_function *wanted)
{
	struct step step = { .function = { .address = wanted->address, .role = wanted->role } };
	struct attached_function *known = find_known(attached, &step.function);

	if (!known) {
		int err = locate(plan, &step);

		if (err)
			return err;
		known = find_known(attached, &step.function);
		/* The uprobe was placed, but an exec took the memory away before the check. */
		if (known && known->error == -EFAULT) {
			known->error = check_breakpoint(plan->thread, &step);
			known->attached_ns = clock_ns();
		}
	}
	if (uprobes_need_addresses(plan->uprobes) &&
	    (!known || known->address != wanted->address)) {
		int err = uprobes_set_address(plan->uprobes, &attached->target, wanted->address,
					      wanted->role);

		if (err)
			return err;
		/* After an exec the uprobe is still there, but has counted nothing. */
		if (known)
			*known =
				(struct attached_function){ wanted->address, known->place,
							    known->role, known->error, clock_ns() };
	}
	if (known && !known->address && !plan->ahead)
		known->address = wanted->address;
	if (known)
		step = (struct step){ .function = *known };
	/* Linkers merge functions that are alike; one uprobe cannot serve two roles. */
	for (size_t i = 0; i < plan->count; i++)
		if (is_same_place(&plan->steps[i].function.place, &step.function.place))
			return plan->steps[i].function.role == wanted->role ? 0 : -EEXIST;
	if (step.function.role != wanted->role)
		return -EEXIST;
	plan->steps[plan->count++] = step;
	return 0;
}

static int make_plan(struct plan *plan, struct attached_functions *attached,
		     const struct provider_function *wanted, size_t count)
{
	int failure = add_step(plan, attached, &wanted[0]);

	if (failure)
		return failure;
	for (size_t i = 1; i < count; i++) {
		int err = add_step(plan, attached, &wanted[i]);

		/* In a process that has gone, no address leads anywhere. */
		if (err == -EFAULT && wanted[i].need == NEED_FOR_WR) {
			plan->count = 1;
			return proc_is_running(plan->thread) ? 0 : -ESRCH;
		}
		if (err && !(err == -EFAULT && wanted[i].need == NEED_OPTIONAL))
			failure = err;
	}
	return failure;
}

static void attach_file(struct plan *plan, struct attached_functions *attached,
			const struct code_file *file)
{
	struct uprobe_site sites[PROVIDER_MAX_FUNCTIONS];
	struct step *steps[PROVIDER_MAX_FUNCTIONS];
	uint64_t now_ns;
	size_t count = 0;
	int err;

	for (struct step *step = plan->steps; step < plan->steps + plan->count; step++) {
		if (step->file == file) {
			steps[count] = step;
			sites[count++] = (struct uprobe_site){ step->function.place.offset,
							       step->function.role };
		}
	}
	if (!count)
		return;
	err = attached->count + count > MAX_FUNCTIONS ?
		      -E2BIG :
		      uprobes_attach(plan->uprobes, &attached->target, file->fd, sites, count);
	now_ns = clock_ns();
	if (!err && !plan->ahead)
		err = check_breakpoint(attached->target.thread, steps[0]);
	log_debug("pid %d: attaching to %zu functions: %s", attached->target.pid, count,
		  strerror(-err));
	for (size_t i = 0; i < count; i++) {
		steps[i]->function.error = err;
		steps[i]->function.attached_ns = now_ns;
		if (plan->ahead)
			steps[i]->function.address = 0;
		if (err == -E2BIG)
			continue;
		attached->functions = must_resize(attached->functions, attached->count + 1,
						  sizeof(*attached->functions));
		attached->functions[attached->count++] = steps[i]->function;
	}
}

static int execute(struct plan *plan, struct attached_functions *attached,
		   const struct provider_function *functions, size_t count)
{
	int err = make_plan(plan, attached, functions, count);

	for (size_t i = 0; i < plan->file_count; i++) {
		if (!err)
			attach_file(plan, attached, &plan->files[i]);
		close(plan->files[i].fd);
	}
	return err;
}

int functions_attach(struct attached_functions *attached, struct uprobes *uprobes,
		     const struct provider_function *functions, size_t count, uint64_t *since_ns)
{
	struct plan plan = { .uprobes = uprobes, .thread = attached->target.thread };
	int err = execute(&plan, attached, functions, count);

	*since_ns = 0;
	for (size_t i = 0; i < plan.count && !err; i++) {
		err = plan.steps[i].function.error;
		*since_ns = MAX(*since_ns, plan.steps[i].function.attached_ns);
	}
	return err;
}

void functions_preload(struct attached_functions *attached, struct uprobes *uprobes,
		       const struct provider_function *functions, size_t count, pid_t child)
{
	struct plan plan = { .uprobes = uprobes, .thread = child, .ahead = true };

	execute(&plan, attached, functions, count);
}

static bool is_breakpoint(uint32_t instruction)
{
#ifdef __aarch64__
	return instruction == 0xd42000a0;
#else
	return (uint8_t)instruction == 0xcc;
#endif
}

static void place_library(struct attached_functions *attached, struct place like, uint64_t base)
{
	for (size_t i = 0; i < attached->count; i++) {
		like.offset = attached->functions[i].place.offset;
		if (is_same_place(&like, &attached->functions[i].place))
			attached->functions[i].address = base + like.offset;
	}
}

void functions_recognise(struct attached_functions *attached, const struct verbs_qp *verbs)
{
	if (!is_breakpoint(verbs->instruction) ||
	    find_known(attached, &(struct attached_function){ .address = verbs->post_send }))
		return;
	for (size_t i = 0; i < attached->count; i++) {
		const struct attached_function *function = &attached->functions[i];
		uint64_t base = verbs->post_send - function->place.offset;

		if (function->role == ROLE_POST_SEND && !function->address &&
		    !(base % getpagesize()))
			place_library(attached, function->place, base);
	}
}
