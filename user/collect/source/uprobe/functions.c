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

#define NO_FILE SIZE_MAX

/* A function that a QP needs, and the index of the file that it is in if it has no uprobe yet. */
struct step {
	struct attached_function function;
	size_t file;
};

/* The data of two jobs: one finds the functions, and the other attaches to those that are new. */
struct plan {
	struct uprobes *uprobes;
	struct uprobe_target target;
	pid_t thread; /* in whose memory the addresses are */
	bool ahead;   /* that is not the process that gets the uprobes */
	struct provider_function wanted[PROVIDER_MAX_FUNCTIONS];
	size_t wanted_count;
	/* A copy of the process's functions. */
	struct attached_function known[MAX_FUNCTIONS];
	size_t known_count;

	int err;
	struct code_file files[PROVIDER_MAX_FUNCTIONS];
	size_t file_count;
	struct step steps[PROVIDER_MAX_FUNCTIONS];
	size_t count;
	struct link_series *series;
};

static bool is_same_place(const struct place *a, const struct place *b)
{
	return a->device == b->device && a->inode == b->inode && a->offset == b->offset;
}

static int open_file(struct plan *plan, uint64_t address, size_t *found)
{
	struct code_file *file = plan->files;
	int err;

	for (; file < plan->files + plan->file_count; file++) {
		*found = file - plan->files;
		if (address >= file->code.start && address < file->code.end)
			return 0;
	}
	err = proc_find_code(plan->thread, address, &file->code);
	if (err)
		return err;
	file->fd = proc_open_code(plan->thread, &file->code);
	if (file->fd < 0)
		return file->fd == -ENOENT ? -EFAULT : file->fd;
	*found = plan->file_count++;
	return fstat(file->fd, &file->status) ? -errno : 0;
}

/* A breakpoint inside an instruction would corrupt it, so the file must show a function there. */
static int locate(struct plan *plan, struct step *step)
{
	int err = open_file(plan, step->function.address, &step->file);
	const struct code_file *file;

	if (err)
		return err;
	file = &plan->files[step->file];
	step->function.place = (struct place){
		file->status.st_dev,
		file->status.st_ino,
		step->function.address - file->code.start + file->code.offset,
	};
	return elf_file_check_function(file->fd, step->function.place.offset);
}

static struct attached_function *find_among(struct attached_function *functions, size_t count,
					    const struct attached_function *like)
{
	for (size_t i = 0; i < count; i++)
		if (functions[i].address == like->address ||
		    is_same_place(&functions[i].place, &like->place))
			return &functions[i];
	return NULL;
}

static bool has_address(struct attached_functions *attached, uint64_t address)
{
	return find_among(attached->functions, attached->count,
			  &(struct attached_function){ .address = address });
}

/* Attaching also succeeds on a file that overlayfs has replaced since it was mapped. */
static int check_breakpoint(const struct plan *plan, const struct step *step)
{
	uint32_t in_memory, in_file;
	int err = proc_read_memory(plan->thread, &in_memory, sizeof(in_memory),
				   step->function.address);

	if (err)
		return err;
	if (pread(plan->files[step->file].fd, &in_file, sizeof(in_file),
		  (off_t)step->function.place.offset) != sizeof(in_file))
		return -EIO;
	return in_memory == in_file ? -ESTALE : 0;
}

static int add_step(struct plan *plan, const struct provider_function *wanted)
{
	struct step step = { { .address = wanted->address, .role = wanted->role }, NO_FILE };
	struct attached_function *known =
		find_among(plan->known, plan->known_count, &step.function);

	if (!known) {
		int err = locate(plan, &step);

		if (err)
			return err;
		known = find_among(plan->known, plan->known_count, &step.function);
		/* The uprobe was placed, but an exec took the memory away before the check. */
		if (known && known->error == -EFAULT) {
			known->error = check_breakpoint(plan, &step);
			known->attached_ns = clock_ns();
		}
	}
	if (uprobes_need_addresses(plan->uprobes) &&
	    (!known || known->address != wanted->address)) {
		int err = uprobes_set_address(plan->uprobes, &plan->target, wanted->address,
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
		step = (struct step){ *known, NO_FILE };
	/* Linkers merge functions that are alike; one uprobe cannot serve two roles. */
	for (size_t i = 0; i < plan->count; i++)
		if (is_same_place(&plan->steps[i].function.place, &step.function.place))
			return plan->steps[i].function.role == wanted->role ? 0 : -EEXIST;
	if (step.function.role != wanted->role)
		return -EEXIST;
	plan->steps[plan->count++] = step;
	return 0;
}

static int add_steps(struct plan *plan)
{
	const struct provider_function *wanted = plan->wanted;
	int failure = add_step(plan, &wanted[0]);

	if (failure)
		return failure;
	for (size_t i = 1; i < plan->wanted_count; i++) {
		int err = add_step(plan, &wanted[i]);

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

static void close_files(void *data)
{
	struct plan *plan = data;

	while (plan->file_count)
		close(plan->files[--plan->file_count].fd);
}

/* The files stay open only if there is something to attach to. */
static void make_plan(void *data)
{
	struct plan *plan = data;
	size_t new_count = 0;

	plan->err = add_steps(plan);
	for (size_t i = 0; i < plan->count; i++)
		new_count += plan->steps[i].file != NO_FILE;
	if (!plan->err && plan->known_count + new_count > MAX_FUNCTIONS)
		plan->err = -E2BIG;
	if (plan->err || !new_count)
		close_files(plan);
}

static void attach_file(struct plan *plan, size_t file)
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
	err = uprobes_attach(plan->uprobes, &plan->target, plan->series, plan->files[file].fd,
			     sites, count);
	now_ns = clock_ns();
	if (!err && !plan->ahead)
		err = check_breakpoint(plan, steps[0]);
	for (size_t i = 0; i < count; i++) {
		steps[i]->function.error = err;
		steps[i]->function.attached_ns = now_ns;
		if (plan->ahead)
			steps[i]->function.address = 0;
	}
}

static void execute(void *data)
{
	struct plan *plan = data;

	for (size_t i = 0; i < plan->file_count; i++)
		attach_file(plan, i);
	links_end(plan->series);
	close_files(plan);
}

bool functions_finish(struct attached_functions *attached)
{
	const struct plan *plan = job_result(attached->job);
	size_t before = attached->count;
	int err = 0;

	if (!plan)
		return false;
	attached->functions = must_resize(attached->functions, attached->count + plan->count,
					  sizeof(*attached->functions));
	for (const struct step *step = plan->steps; step < plan->steps + plan->count; step++) {
		if (step->file == NO_FILE)
			continue;
		attached->functions[attached->count++] = step->function;
		err = err ?: step->function.error;
	}
	log_debug("pid %d: attaching to %zu functions: %s", attached->target.pid,
		  attached->count - before, strerror(-err));
	job_release(attached->job);
	attached->job = NULL;
	return true;
}

void functions_forget(struct attached_functions *attached)
{
	job_release(attached->job);
	attached->job = NULL;
	attached->count = 0;
}

/* Functions that are all known by their addresses need nothing from the process or its files. */
static int find_functions(struct plan *plan, struct attached_functions *attached)
{
	static const struct job_kind kind = { JOB_PROCESS_MEMORY, sizeof(*plan), make_plan,
					      close_files };
	size_t size = attached->count * sizeof(*attached->functions);
	bool are_known = true;
	int err = 0;

	for (size_t i = 0; i < plan->wanted_count; i++)
		are_known &= has_address(attached, plan->wanted[i].address);
	plan->known_count = attached->count;
	if (size)
		memcpy(plan->known, attached->functions, size);
	if (are_known)
		make_plan(plan);
	else if (attached->job || !uprobes_are_detached(plan->uprobes, &attached->target))
		err = -EINPROGRESS;
	else
		err = uprobes_prepare(plan->uprobes, &attached->target) ?:
			      job_call(&kind, plan->thread, plan);
	if (size)
		memcpy(attached->functions, plan->known, size);
	return err ?: plan->err;
}

/* The plan has its steps' results if this returns zero. */
static int attach_functions(struct plan *plan, struct attached_functions *attached)
{
	static const struct job_kind kind = { JOB_OTHER, sizeof(*plan), execute, NULL };
	const struct plan *result;

	plan->series = links_begin(uprobes_links(plan->uprobes), attached->target.number);
	attached->job = job_start(&kind, 0, plan);
	if (!attached->job) {
		links_end(plan->series);
		close_files(plan);
		return -EAGAIN;
	}
	uprobes_await(plan->uprobes, &attached->target, attached->job);
	result = job_result(attached->job);
	if (!result)
		return -EINPROGRESS;
	*plan = *result;
	functions_finish(attached);
	return 0;
}

static int follow_plan(struct plan *plan, struct attached_functions *attached,
		       const struct provider_function *functions, size_t count)
{
	plan->target = attached->target;
	plan->wanted_count = count;
	memcpy(plan->wanted, functions, count * sizeof(*functions));
	return find_functions(plan, attached) ?:
		       plan->file_count	      ? attach_functions(plan, attached) :
						0;
}

int functions_attach(struct attached_functions *attached, struct uprobes *uprobes,
		     const struct provider_function *functions, size_t count, uint64_t *since_ns)
{
	struct plan plan = { .uprobes = uprobes, .thread = attached->target.thread };
	int err = follow_plan(&plan, attached, functions, count);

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

	follow_plan(&plan, attached, functions, count);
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
	if (!is_breakpoint(verbs->instruction) || has_address(attached, verbs->post_send))
		return;
	for (size_t i = 0; i < attached->count; i++) {
		const struct attached_function *function = &attached->functions[i];
		uint64_t base = verbs->post_send - function->place.offset;

		if (function->role == ROLE_POST_SEND && !function->address &&
		    !(base % getpagesize()))
			place_library(attached, function->place, base);
	}
}
