// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "recorder.h"

#include <err.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>

#include "random.h"
#include "recording/format.h"
#include "recording/writer.h"
#include "sampler.h"
#include "view/json_put.h"

#define POLL_SECONDS 0.01
#define EPOCH_SECONDS 1800000000
#define FIRST_PID 4100
#define FIRST_LID 2
#define UID 1000
#define DRIVER "mlx5_ib"

struct recorder {
	int host;
	char name[NAME_SIZE];
	struct end *ends;
	size_t end_count;
	double clock_skew;
	double started;
	double polled;
	double interval_began;
	int intervals;
	struct writer writer;
	/* The file is kept in memory, since there may be more hosts than descriptors. */
	FILE *out;
	char *text;
	size_t size;
};

static struct recorder *recorders;
static const char *output_directory;
static int running;

const char *name_host(char text[NAME_SIZE], int host)
{
	snprintf(text, NAME_SIZE, "node%04d", host);
	return text;
}

const char *name_device(char text[NAME_SIZE], const struct nic *nic)
{
	snprintf(text, NAME_SIZE, "mlx5_%d", nic->number);
	return text;
}

int pid_of(const struct rank *rank)
{
	return FIRST_PID + rank->number % job.plan.ranks_per_host;
}

static struct endpoint endpoint_of(const struct nic *nic, int64_t qpn)
{
	struct endpoint endpoint = { .qpn = qpn, .lid = UNKNOWN };

	if (job.plan.is_infiniband)
		endpoint.lid = FIRST_LID + (nic - job.nics);
	else
		snprintf(endpoint.gid, sizeof(endpoint.gid), "10.%d.%d.%d", nic->number,
			 nic->host / 250, nic->host % 250 + 1);
	return endpoint;
}

static const struct nic *nic_of(const struct recorder *recorder, int number)
{
	return &job.nics[recorder->host * job.plan.nics + number];
}

static struct timespec wall_clock(const struct recorder *recorder)
{
	return timespec_of(EPOCH_SECONDS * NS_PER_SECOND +
			   (int64_t)((now + recorder->clock_skew) * NS_PER_SECOND));
}

static void put_device(json_object *device, const struct nic *nic)
{
	struct endpoint address = endpoint_of(nic, UNKNOWN);
	char name[NAME_SIZE];
	json_object *port;

	put_text(device, "name", name_device(name, nic));
	put_text(device, "driver", DRIVER);
	port = append_object(put_array(device, "ports"));
	put_number(port, "port", 1);
	put_number(port, "lid", address.lid);
	if (job.plan.is_infiniband)
		snprintf(address.gid, sizeof(address.gid), "fe80::2:c903:%x:%x", nic->host + 1,
			 nic->number + 1);
	append_text(put_array(port, "gids"), address.gid);
}

static void write_header(struct recorder *recorder)
{
	json_object *header = new_report("recording", wall_clock(recorder), recorder->name);
	json_object *clock, *devices;

	put_number(header, "version", RECORDING_VERSION);
	put_text(header, "rdmasnoop", VERSION);
	clock = put(header, "clock", new_object());
	put_text(clock, "name", "realtime");
	put_count(clock, "realtime_ns", ns_of(wall_clock(recorder)), true);
	put_count(clock, "monotonic_ns", random_below(1000000 * NS_PER_SECOND), true);
	put_flag(clock, "synchronized", false, true);
	devices = put_array(header, "devices");
	for (int i = 0; i < job.plan.nics; i++)
		put_device(append_object(devices), nic_of(recorder, i));
	put_seconds(header, "interval", 1);
	writer_print_line(&recorder->writer, recorder->out, header);
}

static void add_port(struct snapshot *snapshot, const struct nic *nic)
{
	/* A slow link's port still claims its full rate. */
	struct port port = { .number = 1, .rate_bps = (int64_t)(job.plan.port_rate * 8) };

	name_device(port.device, nic);
	string_copy(port.driver, DRIVER);
	string_copy(port.link_layer, job.plan.is_infiniband ? "InfiniBand" : "Ethernet");
	string_copy(port.state, nic->is_down ? "DOWN" : "ACTIVE");
	string_copy(port.phys_state, nic->is_down ? "Polling" : "LinkUp");
	snapshot_add_port(snapshot, &port);
}

static void describe_owner(struct owner_identity *owner, const struct rank *rank)
{
	owner->pid = pid_of(rank);
	owner->start = owner->pid * (int64_t)NS_PER_SECOND;
	owner->uid = UID;
	owner->rank = rank->number;
	owner->world_size = job.plan.ranks;
	string_copy(owner->comm, "python3");
	owner->tags.of[TAG_USER] = "trainer";
	owner->tags.of[TAG_JOB_ID] = job.plan.has_slurm ? "4217" : NULL;
	owner->tags.of[TAG_JOB_STEP] = job.plan.has_slurm ? "0" : NULL;
}

static void add_connection(struct snapshot *snapshot, struct end *end, int64_t serial)
{
	const struct qp_pair *pair = &end->link->pairs[end->qp];
	struct endpoint sender = endpoint_of(end->link->from->nic, pair->sender_qpn);
	struct endpoint receiver = endpoint_of(end->link->to->nic, pair->receiver_qpn);
	const struct rank *peer = end->is_sender ? end->link->to : end->link->from;
	struct connection connection = connection_blank;

	describe_owner(&connection.owner, end->rank);
	connection.qp = (struct qp_identity){ .serial = serial,
					      .port = 1,
					      .type = "RC",
					      .state = "RTS",
					      .local = end->is_sender ? sender : receiver,
					      .peer = end->is_sender ? receiver : sender };
	name_device(connection.qp.device, end->rank->nic);
	connection.is_stopped = end->rank->is_stopped;
	connection.peer_is_gone = peer->is_killed && peer->host == end->rank->host;
	sampler_close_interval(end, &connection);
	snapshot_add_connection(snapshot, &connection);
}

static void write_interval(struct recorder *recorder)
{
	struct snapshot snapshot = { .time = wall_clock(recorder),
				     .seconds = now - recorder->interval_began,
				     .connection_scope = SCOPE_ALL };

	for (int i = 0; i < job.plan.nics; i++)
		add_port(&snapshot, nic_of(recorder, i));
	for (size_t i = 0; i < recorder->end_count; i++)
		add_connection(&snapshot, &recorder->ends[i], (int64_t)i + 1);
	writer_print_interval(&recorder->writer, recorder->out, &snapshot);
	snapshot_clear(&snapshot);
	recorder->interval_began = now;
	recorder->intervals++;
}

static void finish(struct recorder *recorder)
{
	/* writer_print_end() would read the real clock. */
	json_object *end = new_report("end", wall_clock(recorder), recorder->name);
	char path[PATH_MAX];
	FILE *file;

	writer_print_line(&recorder->writer, recorder->out, end);
	writer_clear(&recorder->writer);
	fclose(recorder->out);
	snprintf(path, sizeof(path), "%s/%s.jsonl", output_directory, recorder->name);
	file = fopen(path, "w");
	if (!file || !fwrite(recorder->text, recorder->size, 1, file) || fclose(file))
		err(EXIT_FAILURE, "%s", path);
	free(recorder->text);
	running--;
}

static double interval_end(const struct recorder *recorder)
{
	return recorder->started + recorder->intervals + 1;
}

static void poll_queues(void *subject)
{
	struct recorder *recorder = subject;
	double next = now + POLL_SECONDS * random_between(0.5, 1.5);

	sampler_poll(recorder->ends, recorder->end_count, now - recorder->polled);
	recorder->polled = now;
	if (now >= interval_end(recorder))
		write_interval(recorder);
	if (recorder->intervals == INTERVALS)
		finish(recorder);
	else
		agenda_at(fmin(next, interval_end(recorder)), poll_queues, recorder);
}

static void start(void *subject)
{
	struct recorder *recorder = subject;

	recorder->started = recorder->polled = recorder->interval_began = now;
	recorder->writer.host = name_host(recorder->name, recorder->host);
	recorder->out = must_have(open_memstream(&recorder->text, &recorder->size));
	write_header(recorder);
	for (size_t i = 0; i < recorder->end_count; i++)
		sampler_attach(&recorder->ends[i]);
	poll_queues(recorder);
}

static void add_ends(struct link *link, bool is_sender)
{
	struct rank *rank = is_sender ? link->from : link->to;
	struct recorder *recorder = &recorders[rank->host];

	for (int qp = 0; link->is_rdma && !rank->is_killed && qp < job.plan.qps; qp++) {
		recorder->ends = must_grow(recorder->ends, recorder->end_count, sizeof(struct end));
		recorder->ends[recorder->end_count++] = (struct end){
			.link = link, .rank = rank, .qp = qp, .is_sender = is_sender
		};
	}
}

void recorders_start(const char *directory, double time, int except)
{
	double max_skew = random_log_uniform(0.001, 100);

	output_directory = directory;
	recorders = must_alloc(job.plan.hosts * sizeof(*recorders));
	for (size_t i = 0; i < job.link_count; i++) {
		add_ends(job.links[i], true);
		add_ends(job.links[i], false);
	}
	for (int host = 0; host < job.plan.hosts; host++) {
		if (host == except)
			continue;
		recorders[host].host = host;
		recorders[host].clock_skew = random_between(-max_skew, max_skew);
		agenda_at(time + random_between(0, 1), start, &recorders[host]);
		running++;
	}
}

bool recorders_have_ended(void)
{
	return recorders && !running;
}
