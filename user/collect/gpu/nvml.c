// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Reads NVLink through NVIDIA's library, which comes with the driver. Only getters are called.
 * tests/nvml/library.c is built with the real nvml.h, and so checks the declarations here.
 */
#include "collect/gpu/reading.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <sys/param.h>

#include "util/util.h"

/* It is found as libc is, and never under --host-root or --sysfs, which others may control. */
#define LIBRARY "libnvidia-ml.so.1"
/* No GPU has more than 36. */
#define MAX_LINKS 64
#define ALL_LINKS UINT_MAX

enum nvml_return {
	NVML_SUCCESS = 0,
	NVML_NOT_SUPPORTED = 3,
	NVML_NO_PERMISSION = 4,
	NVML_NOT_FOUND = 6,
	NVML_DRIVER_NOT_LOADED = 9,
	NVML_GPU_IS_LOST = 15,
	NVML_BLOCKED_BY_OS = 17,
	NVML_VERSION_MISMATCH = 18,
	NVML_UNKNOWN = 999,
};

enum nvml_type {
	NVML_UNSIGNED_INT = 1,
	NVML_UNSIGNED_LONG = 2,
	NVML_UNSIGNED_LONG_LONG = 3,
};

enum nvml_field_id {
	NVML_COMMON_MBPS = 90,
	NVML_LINK_COUNT = 91,
	NVML_DATA_TX_KIB = 138,
	NVML_DATA_RX_KIB = 139,
	NVML_LINK_MBPS = 164,
	/* Up to Hopper. */
	NVML_REPLAYS = 161,
	NVML_RECOVERIES = 162,
	NVML_CRC_ERRORS = 163,
	/* From Blackwell. */
	NVML_XMIT_BYTES = 202,
	NVML_RCV_BYTES = 204,
	NVML_RCV_ERRORS = 208,
	NVML_RECOVERY_EVENTS = 215,
};

struct nvml_field {
	unsigned int id;
	unsigned int scope;
	long long timestamp;
	long long latency;
	enum nvml_type type;
	enum nvml_return result;
	union {
		unsigned int narrow;
		unsigned long long wide;
	};
};

struct nvml_utilization {
	unsigned int gpu;
	unsigned int memory;
};

static struct {
	enum nvml_return (*init)(void);
	const char *(*describe)(enum nvml_return result);
	enum nvml_return (*find)(const char *address, void **device);
	enum nvml_return (*get_fields)(void *device, int count, struct nvml_field *fields);
	enum nvml_return (*get_link_state)(void *device, unsigned int link, unsigned int *state);
	enum nvml_return (*get_name)(void *device, char *name, unsigned int size);
	enum nvml_return (*get_uuid)(void *device, char *uuid, unsigned int size);
	enum nvml_return (*get_utilization)(void *device, struct nvml_utilization *utilization);
	bool is_ready;
} nvml;

static const struct {
	const char *name;
	void *pointer;
} functions[] = {
	{ "nvmlInit_v2", &nvml.init },
	{ "nvmlErrorString", &nvml.describe },
	{ "nvmlDeviceGetHandleByPciBusId_v2", &nvml.find },
	{ "nvmlDeviceGetFieldValues", &nvml.get_fields },
	{ "nvmlDeviceGetNvLinkState", &nvml.get_link_state },
	{ "nvmlDeviceGetName", &nvml.get_name },
	{ "nvmlDeviceGetUUID", &nvml.get_uuid },
	{ "nvmlDeviceGetUtilizationRates", &nvml.get_utilization },
};

static void explain(struct gpu_reading *reading, enum nvml_return result)
{
	if (result == NVML_NOT_SUPPORTED)
		READING_FAIL(reading, "NVML has no byte counters for its links");
	else if (result == NVML_NO_PERMISSION || result == NVML_BLOCKED_BY_OS)
		READING_FAIL(reading,
			     "NVML is denied access, as in a job or container with only some GPUs");
	else if (result == NVML_NOT_FOUND)
		READING_FAIL(reading,
			     "NVML does not list it: it is outside this container, or has failed");
	else if (result == NVML_DRIVER_NOT_LOADED)
		READING_FAIL(
			reading,
			"NVML finds no driver: /dev/nvidiactl is missing, or LD_LIBRARY_PATH has CUDA's stubs");
	else if (result == NVML_GPU_IS_LOST)
		READING_FAIL(reading, "it has fallen off the bus; dmesg has its Xid");
	else if (result == NVML_VERSION_MISMATCH)
		READING_FAIL(reading,
			     LIBRARY " and the loaded driver differ in version; reload the driver");
	else
		READING_FAIL(reading, "NVML failed: %s", nvml.describe(result));
}

static bool load(struct gpu_reading *reading)
{
	void *library = dlopen(LIBRARY, RTLD_LAZY);
	const char *why = library ? NULL : dlerror();

	if (why)
		READING_FAIL(reading,
			     "%s; install NVML, or in a container add NVIDIA's `utility` files",
			     why);
	else if (!library)
		READING_FAIL(reading,
			     "this static program cannot load NVML; use a package's, or `make`");
	for (size_t i = 0; library && i < ARRAY_SIZE(functions); i++) {
		void *function = dlsym(library, functions[i].name);

		if (!function) {
			READING_FAIL(reading, LIBRARY " has no %s; update the driver",
				     functions[i].name);
			return false;
		}
		*(void **)functions[i].pointer = function;
	}
	return library;
}

static bool start(struct gpu_reading *reading)
{
	enum nvml_return result;

	if (!load(reading))
		return false;
	result = nvml.init();
	if (result)
		explain(reading, result);
	return !result;
}

/* Afterwards each has a result of its own, and on success its value in `wide`. */
static void get_fields(void *device, struct nvml_field *fields, size_t count)
{
	enum nvml_return result;

	for (size_t i = 0; i < count; i++)
		fields[i].result = NVML_UNKNOWN;
	result = nvml.get_fields(device, (int)count, fields);
	for (struct nvml_field *field = fields; field < fields + count; field++) {
		if (result || field->result)
			field->result = result ?: field->result;
		else if (field->type == NVML_UNSIGNED_INT)
			field->wide = field->narrow;
		else if (field->type != NVML_UNSIGNED_LONG &&
			 field->type != NVML_UNSIGNED_LONG_LONG)
			field->result = NVML_NOT_SUPPORTED;
	}
}

static struct nvml_field get_field(void *device, unsigned int id, unsigned int scope)
{
	struct nvml_field field = { .id = id, .scope = scope };

	get_fields(device, &field, 1);
	return field;
}

/* The second pair includes headers, so it serves only where the first is missing. */
static enum nvml_return read_bytes(struct gpu_reading *reading, void *device)
{
	static const struct {
		unsigned int tx, rx, unit;
	} pairs[] = { { NVML_DATA_TX_KIB, NVML_DATA_RX_KIB, 1024 },
		      { NVML_XMIT_BYTES, NVML_RCV_BYTES, 1 } };

	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++) {
		struct nvml_field fields[DIRECTIONS] = { { .id = pairs[i].tx, .scope = ALL_LINKS },
							 { .id = pairs[i].rx,
							   .scope = ALL_LINKS } };
		enum nvml_return result;

		get_fields(device, fields, DIRECTIONS);
		reading->time_ns = clock_ns();
		result = fields[0].result ?: fields[1].result;
		for (int way = 0; !result && way < DIRECTIONS; way++)
			reading->counters[way] =
				(struct gpu_counter){ fields[way].wide * pairs[i].unit,
						      fields[way].id };
		/* An older library calls a later field an invalid argument. */
		if (!result || (!i && result != NVML_NOT_SUPPORTED))
			return result;
	}
	return NVML_NOT_SUPPORTED;
}

/* A link that is asleep is up. One that is not wired, or is off for MIG, may have no state. */
static void read_links(struct gpu_reading *reading, void *device)
{
	struct nvml_field count = get_field(device, NVML_LINK_COUNT, 0), speed;
	unsigned int one_up = 0;
	int64_t up = 0;

	if (count.result && count.result != NVML_NOT_SUPPORTED)
		return;
	reading->links = count.result ? 0 : (int64_t)MIN(count.wide, MAX_LINKS);
	for (unsigned int link = 0; link < reading->links; link++) {
		unsigned int state = 0;
		enum nvml_return result = nvml.get_link_state(device, link, &state);

		if (result && result != NVML_NOT_SUPPORTED)
			return;
		if (!result && state) {
			one_up = link;
			up++;
		}
	}
	reading->links_up = up;
	if (!up)
		return;
	speed = get_field(device, NVML_COMMON_MBPS, 0);
	if (speed.result || !speed.wide)
		speed = get_field(device, NVML_LINK_MBPS, one_up);
	if (!speed.result && speed.wide && speed.wide < UINT_MAX)
		reading->link_bps = (int64_t)speed.wide * 8000000;
}

static bool add_errors(struct gpu_counter *sum, void *device, struct nvml_field *fields,
		       size_t count)
{
	get_fields(device, fields, count);
	for (size_t i = 0; i < count; i++) {
		if (fields[i].result)
			continue;
		sum->value += fields[i].wide;
		sum->origin = 31 * sum->origin + ((uint64_t)fields[i].id << 32 | fields[i].scope);
	}
	return sum->origin;
}

static void read_errors(struct gpu_reading *reading, void *device)
{
	struct nvml_field whole[] = { { .id = NVML_RCV_ERRORS, .scope = ALL_LINKS },
				      { .id = NVML_RECOVERY_EVENTS, .scope = ALL_LINKS } };
	struct nvml_field each[MAX_LINKS * (NVML_CRC_ERRORS - NVML_REPLAYS + 1)];
	struct gpu_counter *sum = &reading->counters[GPU_ERRORS];
	size_t count = 0;

	if (reading->links <= 0 || add_errors(sum, device, whole, ARRAY_SIZE(whole)))
		return;
	for (unsigned int link = 0; link < reading->links; link++)
		for (unsigned int id = NVML_REPLAYS; id <= NVML_CRC_ERRORS; id++)
			each[count++] = (struct nvml_field){ .id = id, .scope = link };
	add_errors(sum, device, each, count);
}

static void read_health(struct gpu_reading *reading, void *device)
{
	struct nvml_utilization utilization;

	if (nvml.get_name(device, reading->model, sizeof(reading->model)))
		reading->model[0] = '\0';
	if (nvml.get_uuid(device, reading->uuid, sizeof(reading->uuid)))
		reading->uuid[0] = '\0';
	if (!nvml.get_utilization(device, &utilization) && utilization.gpu <= 100)
		reading->busy_percent = utilization.gpu;
	read_links(reading, device);
	read_errors(reading, device);
}

void nvml_read(struct gpu_reading *reading)
{
	enum nvml_return result;
	void *device;

	nvml.is_ready = nvml.is_ready || start(reading);
	reading->is_fatal = !nvml.is_ready;
	if (reading->is_fatal)
		return;
	result = nvml.find(reading->request.address, &device);
	if (!result) {
		result = read_bytes(reading, device);
		if (reading->request.wants_health)
			read_health(reading, device);
	}
	if (result)
		explain(reading, result);
}
