// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/source/mlx5/reader.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "abi/mlx5.h"
#include "host/bpf/layout.h"
#include "host/bpf/object.h"
#include "mlx5.skel.h"
#include "mlx5_direct.skel.h"
#include "util/thread.h"
#include "util/token_bucket.h"
#include "util/util.h"

/* The reader's share of one CPU. Beyond it, only doorbell records that could wrap are polled. */
#define CPU_SHARE 0.05
/* Unused CPU time is saved up to this, so that a burst of traffic is read in full. */
#define MAX_SAVED_NS (200.0 * NS_PER_MS)
/* With less than this saved, the reader is throttled. */
#define THROTTLE_NS (MAX_SAVED_NS * 3 / 4)
/* It waits to have this much before a pass, or the cost of waking would leave none for reading. */
#define MIN_SAVED_NS (2.0 * NS_PER_MS)
/* The thread's CPU time takes a system call to read, so that is done only this often. */
#define ACCOUNTING_NS (50 * NS_PER_MS)
#define ACCOUNTING_PASSES 8

/* Once no queue has moved for this long, polling gets a smaller share, down to half the rate. */
#define QUIET_NS NS_PER_SECOND
#define QUIET_CPU_SHARE 0.01

/* Most QPs share a CQ, or have one of their own. */
#define SLOTS_PER_QP 2
/* A chunk lists 64 KiB of a queue's pages. */
#define CHUNKS_PER_QP 4
#define MIN_CHUNKS 8192

#define BACKOFF_US 100

#define MAX_LINKS 9
#define DEVX_START_HOOKS 2

struct reader {
	struct mlx5_bpf *object;
	struct bpf_link *links[MAX_LINKS]; /* besides the skeleton's */
	size_t link_count;
	bool hooks_devx;
	/* Its lock is held while a program's variables are in use. */
	struct thread thread;
	bool has_thread;
	bool is_needed; /* there has been a QP to read */
	struct token_bucket time;
	uint64_t cpu_ns;
	uint64_t accounted_ns;
	double pass_cpu_ns;  /* lately, for each wake-up */
	unsigned int passes; /* since `accounted_ns` */
	uint64_t moved_ns;
	uint64_t all_due_ns; /* the next pass over all the queues */
	unsigned int seed;
	pass_listener *listener;
	void *listener_context;
};

static int run(const struct reader *reader, enum reader_command command)
{
	uint64_t argument = command;
	LIBBPF_OPTS(bpf_test_run_opts, options, .ctx_in = &argument,
		    .ctx_size_in = sizeof(argument));

	return bpf_prog_test_run_opts(bpf_program__fd(reader->object->progs.command), &options);
}

/* Returns whether the program found a lock held, and so has to be run again. */
static bool back_off(struct backoff *backoff)
{
	if (!backoff->is_due)
		return false;
	backoff->is_due = false;
	usleep(BACKOFF_US);
	return true;
}

static struct pass run_pass(const struct reader *reader, enum pass_kind kind,
			    enum throttle throttle)
{
	struct pass *pass = &reader->object->bss->pass;

	*pass = (struct pass){ kind, throttle, .due_ns = IDLE_PERIOD_NS, .urgent_ns = UINT32_MAX };
	while (!run(reader, READER_PASS) && pass->cursor)
		back_off(&pass->backoff);
	return *pass;
}

static enum throttle throttle_of(const struct reader *reader)
{
	if (reader->time.balance < 0)
		return THROTTLE_DBRECS;
	return reader->time.balance < THROTTLE_NS ? THROTTLE_SAMPLES : THROTTLE_NONE;
}

static void account(struct reader *reader, uint64_t now_ns)
{
	double earlier = reader->time.balance, before;
	uint64_t cpu_ns;

	if (now_ns < reader->accounted_ns + ACCOUNTING_NS && reader->passes < ACCOUNTING_PASSES &&
	    throttle_of(reader) == THROTTLE_NONE)
		return;
	cpu_ns = thread_cpu_ns();
	before = token_bucket_spend(&reader->time, 0, now_ns);
	token_bucket_spend(&reader->time, (double)(cpu_ns - reader->cpu_ns), now_ns);
	/* Half of the refill always repays the debt, or urgent polls would starve the others. */
	if (before < 0)
		reader->time.balance = MAX(reader->time.balance, (earlier + before) / 2);
	reader->pass_cpu_ns = (double)(cpu_ns - reader->cpu_ns) / MAX(reader->passes, 1);
	reader->passes = 0;
	reader->cpu_ns = cpu_ns;
	reader->accounted_ns = now_ns;
}

static uint64_t idle_period(const struct reader *reader, uint64_t now_ns)
{
	uint64_t affordable_ns = (uint64_t)(reader->pass_cpu_ns / QUIET_CPU_SHARE);

	if (throttle_of(reader) != THROTTLE_NONE)
		return 2 * IDLE_PERIOD_NS;
	if (now_ns < reader->moved_ns + QUIET_NS)
		return IDLE_PERIOD_NS;
	return MIN(MAX(affordable_ns, IDLE_PERIOD_NS), 2 * IDLE_PERIOD_NS);
}

static uint64_t work(void *context)
{
	struct reader *reader = context;
	uint64_t now_ns = clock_ns(), next_ns;
	enum throttle throttle;
	struct pass pass;
	bool all;

	if (!reader->is_needed)
		return UINT64_MAX;
	account(reader, now_ns);
	throttle = throttle_of(reader);
	all = now_ns >= reader->all_due_ns && throttle != THROTTLE_DBRECS;
	pass = run_pass(reader, all ? PASS_ALL : PASS_FAST, throttle);
	reader->passes++;
	if (pass.has_moved)
		reader->moved_ns = now_ns;
	if (reader->listener && (all || pass.has_moved))
		reader->listener(reader->listener_context, now_ns, pass.has_moved);
	if (all)
		reader->all_due_ns = now_ns + idle_period(reader, now_ns);
	next_ns = reader->all_due_ns;
	/* Jitter keeps the polls of a busy queue out of step with its traffic. */
	if (pass.due_ns < IDLE_PERIOD_NS)
		next_ns = MIN(next_ns,
			      now_ns + pass.due_ns - rand_r(&reader->seed) % (pass.due_ns / 4));
	next_ns = MAX(next_ns, token_bucket_reaches(&reader->time, MIN_SAVED_NS));
	/* A fast queue that had paused for this pass may be at full speed again at once. */
	if (pass.due_ns < IDLE_PERIOD_NS)
		next_ns = MIN(next_ns, now_ns + 2 * IDLE_PERIOD_NS);
	return MIN(next_ns, now_ns + MAX(pass.urgent_ns, MIN_PERIOD_NS));
}

static void size_maps(struct mlx5_bpf *object, uint32_t max_qps, bool wants_depths)
{
	const struct {
		struct bpf_map *map;
		uint32_t entries;
	} sizes[] = {
		{ object->maps.watches, SLOTS_PER_QP * max_qps + 1 },
		{ object->maps.free_slots, SLOTS_PER_QP * max_qps },
		{ object->maps.queues, SLOTS_PER_QP * max_qps },
		{ object->maps.slots, SLOTS_PER_QP * max_qps },
		{ object->maps.members, 2 * max_qps },
		{ object->maps.chunks, MAX(CHUNKS_PER_QP * max_qps, MIN_CHUNKS) },
		{ object->maps.marks,
		  wants_depths ? SLOTS_PER_QP * max_qps / MARKS_AT_ONCE + 1 : 1 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		bpf_map__set_max_entries(sizes[i].map, sizes[i].entries);
}

static int add_hook(struct reader *reader, const struct bpf_program *program, bool on_return,
		    const char *function)
{
	return hook_kprobe(program, &reader->links[reader->link_count++], on_return,
			   (const char *const[]){ function, NULL });
}

/* A QP is never read unless its last read is in place. */
static int attach(struct reader *reader)
{
	struct mlx5_bpf *object = reader->object;
	const struct bpf_program *finish = object->progs.finish;
	int err = KPROBE(finish, false, "ib_umem_release");

	err = err ?: add_hook(reader, finish, true, "ib_modify_qp_with_udata");
	err = err ?: add_hook(reader, finish, true, "ib_destroy_qp_user");
	if (!err && object->rodata->defers_resets)
		err = add_hook(reader, finish, false, "rdma_lookup_put_uobject");
	err = err ?: KPROBE(resize, false, "mlx5_ib_resize_cq", "mlx5_ib_resize_user_cq");
	return err ?: ATTACH(destroy) ?: ATTACH(modify);
}

static int attach_for_devx(struct reader *reader)
{
	const struct mlx5_bpf *object = reader->object;
	int err = add_hook(reader, object->progs.finish, true, DEVX_MODIFY_HANDLER);

	err = err ?: add_hook(reader, object->progs.finish, true, "devx_obj_cleanup");
	/* A kernel without the rdma cgroup lacks it, and the rows then say `no_final_read`. */
	if (!err && object->rodata->defers_resets)
		add_hook(reader, object->progs.finish, false, "ib_rdmacg_uncharge");
	err = err ?: add_hook(reader, object->progs.destroy, false, "devx_obj_cleanup");
	err = err ?: add_hook(reader, object->progs.modify, false, DEVX_MODIFY_HANDLER);
	return err ?: add_hook(reader, object->progs.modify, false, "alloc_commit_idr_uobject");
}

/* Returns a copy of the object that has direct loads, or NULL if the kernel lacks their kfunc. */
static void *link_direct_loads(size_t *size)
{
	uint32_t cast = object_find_in_kernel(BTF_KIND_FUNC, "bpf_rdonly_cast");
	uint32_t type = object_find_in_kernel(BTF_KIND_STRUCT, READABLE_STRUCT);
	const void *bytes = mlx5_direct_bpf__elf_bytes(size);
	struct bpf_insn *copy = cast && type ? must_copy(bytes, *size) : NULL;

	/* The file's sections of code are aligned as instructions are. */
	for (size_t i = 0; copy && i < *size / sizeof(*copy); i++) {
		if (copy[i].code == (BPF_JMP | BPF_CALL) &&
		    copy[i].imm == RDONLY_CAST_PLACEHOLDER) {
			copy[i].src_reg = BPF_PSEUDO_KFUNC_CALL;
			copy[i].imm = (int32_t)cast;
		} else if (BPF_OP(copy[i].code) == BPF_MOV &&
			   copy[i].imm == READABLE_STRUCT_PLACEHOLDER) {
			copy[i].imm = (int32_t)type;
		}
	}
	return copy;
}

/* The two objects are of one source, so one skeleton fits both. */
static int open_object(struct mlx5_bpf *object, bool has_direct_loads)
{
	int err = mlx5_bpf__create_skeleton(object);
	void *linked = NULL;

	if (!err && has_direct_loads) {
		object->skeleton->data = linked = link_direct_loads(&object->skeleton->data_sz);
		err = linked ? 0 : -EOPNOTSUPP;
	}
	err = err ?: bpf_object__open_skeleton(object->skeleton, object_options());
	free(linked);
	return err;
}

static int load(struct reader *reader, const struct registry *registry,
		const struct trace_settings *settings, bool has_direct_loads)
{
	struct mlx5_bpf *object = must_alloc(sizeof(*object));
	int err = open_object(object, has_direct_loads);

	if (!err) {
		object->rodata->counts_devx_sends = wants_send_queues(&settings->wants);
		object->rodata->counts_verbs_sends =
			wants_send_queues(&settings->wants) && settings->source != SOURCE_PROBE;
		object->rodata->wants_outstanding = settings->wants.outstanding;
		object->rodata->wants_samples = settings->wants.connections;
		object->rodata->wants_depths = settings->wants.latency;
		bpf_program__set_autoload(object->progs.sample, settings->wants.connections);
		object->rodata->has_btf = registry->has_btf;
		/* Linux 5.11 removed this lock, which was held around every kretprobe. */
		object->rodata->defers_resets =
			object_find_in_kernel(BTF_KIND_FUNC, "kretprobe_hash_lock");
		size_maps(object, settings->max_qps, settings->wants.latency);
		err = object_load(object->skeleton, registry->maps);
	}
	if (err)
		mlx5_bpf__destroy(object);
	else
		reader->object = object;
	if (!err && has_direct_loads)
		log_debug("the queues are read with direct loads");
	return err;
}

static int find_layout(const struct mlx5_bpf *object)
{
	int err = layout_find(bpf_program__fd(object->progs.try_layout), &object->bss->layout,
			      &object->bss->trial);

	if (err)
		log_debug("the direct map was not found: %s", strerror(-err));
	return err ? -ENXIO : 0;
}

int reader_start(struct reader **started, const struct registry *registry,
		 const struct trace_settings *settings)
{
	struct reader *reader = must_alloc(sizeof(*reader));
	int err = 0;

	reader->time = token_bucket_new(CPU_SHARE * NS_PER_SECOND, MAX_SAVED_NS, clock_ns());
	/* A kernel that has the kfunc still refuses it if its JIT is off. */
	if (load(reader, registry, settings, true))
		err = load(reader, registry, settings, false);
	err = err ?: find_layout(reader->object) ?: attach(reader);
	reader->hooks_devx = !err && !attach_for_devx(reader);
	err = err ?: thread_start(&reader->thread, "ring-reader", work, reader);
	reader->has_thread = !err;
	if (err)
		reader_stop(reader);
	else
		*started = reader;
	return err;
}

void reader_stop(struct reader *reader)
{
	if (!reader)
		return;
	if (reader->has_thread)
		thread_stop(&reader->thread);
	while (reader->link_count)
		bpf_link__destroy(reader->links[--reader->link_count]);
	mlx5_bpf__destroy(reader->object);
	free(reader);
}

bool reader_hooks_devx(const struct reader *reader)
{
	return reader->hooks_devx;
}

void reader_wake(struct reader *reader)
{
	/* Only this thread sets it. */
	if (reader->is_needed)
		return;
	thread_lock(&reader->thread);
	reader->is_needed = true;
	thread_wake(&reader->thread);
	thread_unlock(&reader->thread);
}

struct reader_request reader_ask(struct reader *reader, enum reader_command command,
				 const struct qp_id *qp, uint32_t qpn)
{
	struct reader_request *request = &reader->object->bss->request;

	/* The thread's passes use no variable that a request does. */
	*request = (struct reader_request){ .qp = *qp, .qpn = qpn };
	while (!run(reader, command) && back_off(&request->backoff))
		;
	return *request;
}

void reader_sample(struct reader *reader, struct qp_sample *samples, size_t count)
{
	struct backoff *backoff = &reader->object->bss->samples_backoff;

	*backoff = (struct backoff){};
	do
		object_run_on(reader->object->progs.sample, reader->object->bss->samples, samples,
			      count, sizeof(*samples));
	while (back_off(backoff));
}

void reader_sample_depths(struct reader *reader,
			  void (*take)(void *context, const struct depth_sample *sample),
			  void *context)
{
	struct depth_round *round = &reader->object->bss->depth_round;

	round->cursor = 0;
	round->backoff = (struct backoff){};
	while (!run(reader, READER_DEPTHS)) {
		for (size_t i = 0; i < round->count; i++)
			take(context, &round->samples[i]);
		if (!round->cursor)
			break;
		back_off(&round->backoff);
	}
}

void reader_listen(struct reader *reader, pass_listener *listener, void *context)
{
	thread_lock(&reader->thread);
	reader->listener = listener;
	reader->listener_context = context;
	thread_unlock(&reader->thread);
}

void reader_report(struct reader *reader)
{
	for (enum pass_kind kind = PASS_REPORT_CQS; kind <= PASS_REPORT_QPS; kind++) {
		thread_lock(&reader->thread);
		run_pass(reader, kind, MIN(throttle_of(reader), THROTTLE_SAMPLES));
		thread_unlock(&reader->thread);
	}
}

static bool is_entry_hook(const char *program)
{
	return strcmp(program, "finish") != 0;
}

uint64_t reader_skipped(const struct reader *reader)
{
	uint64_t skipped = object_misses(reader->object->skeleton, is_entry_hook);

	/* The last hooks are those that start a DEVX QP. */
	for (size_t i = 1; reader->hooks_devx && i <= DEVX_START_HOOKS; i++)
		skipped += object_link_misses(reader->links[reader->link_count - i]);
	return skipped;
}
