// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Stands in for libnvidia-ml.so.1. It is built with NVIDIA's own nvml.h, from which it takes every
 * name, constant and layout. tests/common/gpus.py keeps each GPU's state in files, in a directory
 * under $TEST_NVML that is named by its PCI address. What it hands out is logged there too.
 */
#include <fcntl.h>
#include <limits.h>
#include <nvml.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

struct nvmlDevice_st {
	char address[NVML_DEVICE_PCI_BUS_ID_BUFFER_SIZE];
};

static struct nvmlDevice_st host = { "." };
static bool is_initialised;

static FILE *open_file(nvmlDevice_t device, const char *name, const char *mode)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s/%s", getenv("TEST_NVML"), device->address, name);
	return fopen(path, mode);
}

/* Empty if there is no such file. It lasts until the next call. */
static const char *text(nvmlDevice_t device, const char *name)
{
	FILE *file = open_file(device, name, "r");
	static char line[256];

	if (!file || !fgets(line, sizeof(line), file))
		line[0] = '\0';
	if (file)
		fclose(file);
	line[strcspn(line, "\n")] = '\0';
	return line;
}

static unsigned long long number(nvmlDevice_t device, const char *name)
{
	return strtoull(text(device, name), NULL, 10);
}

static bool is(nvmlDevice_t device, const char *name, const char *value)
{
	return !strcmp(text(device, name), value);
}

static void log_value(nvmlDevice_t device, const char *name, unsigned long long value)
{
	FILE *file = open_file(device, "log", "a");
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	fprintf(file, "%s %llu %ld.%09ld\n", name, value, now.tv_sec, now.tv_nsec);
	fclose(file);
}

static nvmlReturn_t fault(nvmlDevice_t device)
{
	static const struct {
		const char *name;
		nvmlReturn_t result;
	} faults[] = { { "lost", NVML_ERROR_GPU_IS_LOST },
		       { "denied", NVML_ERROR_NO_PERMISSION },
		       { "blocked", NVML_ERROR_OPERATING_SYSTEM },
		       { "absent", NVML_ERROR_NOT_FOUND },
		       { "mismatch", NVML_ERROR_LIB_RM_VERSION_MISMATCH },
		       { "stub", NVML_ERROR_DRIVER_NOT_LOADED },
		       { "reset", NVML_ERROR_RESET_REQUIRED } };

	if (is(device, "fault", "crash"))
		raise(SIGKILL);
	while (is(device, "fault", "hang"))
		usleep(10000);
	for (size_t i = 0; i < sizeof(faults) / sizeof(faults[0]); i++)
		if (is(device, "fault", faults[i].name))
			return faults[i].result;
	return NVML_SUCCESS;
}

/* Like the real one, it keeps a device open, and can be talkative. */
nvmlReturn_t nvmlInit(void)
{
	nvmlReturn_t result;

	log_value(&host, "init", getpid());
	dprintf(STDOUT_FILENO, "a warning of NVML's\n");
	result = fault(&host);
	is_initialised = !result && open_file(&host, "nvidiactl", "a");
	return result;
}

const char *nvmlErrorString(nvmlReturn_t result)
{
	return result == NVML_ERROR_RESET_REQUIRED ? "GPU requires reset" : "Unknown Error";
}

nvmlReturn_t nvmlDeviceGetHandleByPciBusId(const char *address, nvmlDevice_t *device)
{
	static struct nvmlDevice_st found;

	if (!is_initialised)
		return NVML_ERROR_UNINITIALIZED;
	snprintf(found.address, sizeof(found.address), "%s", address);
	*device = &found;
	return is(&found, "fault", "lost") ? NVML_SUCCESS : fault(&found);
}

static nvmlReturn_t get_text(nvmlDevice_t device, const char *name, char *to, unsigned int size)
{
	if (size < NVML_DEVICE_NAME_V2_BUFFER_SIZE || size < NVML_DEVICE_UUID_V2_BUFFER_SIZE)
		return NVML_ERROR_INSUFFICIENT_SIZE;
	snprintf(to, size, "%s", text(device, name));
	return fault(device);
}

nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t device, char *name, unsigned int size)
{
	log_value(device, "name", 0);
	return get_text(device, "model", name, size);
}

nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t device, char *uuid, unsigned int size)
{
	return get_text(device, "uuid", uuid, size);
}

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t device, nvmlUtilization_t *utilization)
{
	if (is(device, "busy", "mig"))
		return NVML_ERROR_NOT_SUPPORTED;
	*utilization = (nvmlUtilization_t){ .gpu = number(device, "busy"), .memory = 99 };
	return fault(device);
}

/* `links` has a letter for each: up, down, asleep or not wired. */
nvmlReturn_t nvmlDeviceGetNvLinkState(nvmlDevice_t device, unsigned int link,
				      nvmlEnableState_t *state)
{
	const char *links = text(device, "links");

	if (link >= strlen(links))
		return NVML_ERROR_INVALID_ARGUMENT;
	if (links[link] == 'n')
		return NVML_ERROR_NOT_SUPPORTED;
	*state = links[link] == 'u' ? NVML_FEATURE_ENABLED :
		 links[link] == 'a' ? NVML_NVLINK_STATE_SLEEP :
				      NVML_FEATURE_DISABLED;
	return fault(device);
}

static nvmlReturn_t put_narrow(nvmlFieldValue_t *field, unsigned int value)
{
	field->valueType = NVML_VALUE_TYPE_UNSIGNED_INT;
	field->value.uiVal = value;
	return NVML_SUCCESS;
}

/* Each link has an equal share. */
static nvmlReturn_t put_wide(nvmlFieldValue_t *field, unsigned long long value, size_t links)
{
	if (field->scopeId != UINT_MAX && field->scopeId >= links)
		return NVML_ERROR_INVALID_ARGUMENT;
	field->valueType = NVML_VALUE_TYPE_UNSIGNED_LONG_LONG;
	field->value.ullVal = field->scopeId == UINT_MAX ? value : value / links;
	return NVML_SUCCESS;
}

/* A base, and so many bytes for each second of the clock. */
static nvmlReturn_t put_bytes(nvmlDevice_t device, nvmlFieldValue_t *field, const char *way,
			      unsigned int unit, size_t links)
{
	unsigned long long bytes;
	struct timespec now;
	char rate[16];

	snprintf(rate, sizeof(rate), "%s_rate", way);
	clock_gettime(CLOCK_MONOTONIC, &now);
	bytes = (double)number(device, rate) *
		((double)(now.tv_sec - (time_t)number(&host, "epoch")) + (double)now.tv_nsec / 1e9);
	bytes = (bytes + number(device, way)) / unit * unit;
	log_value(device, way, bytes);
	return put_wide(field, bytes / unit, links);
}

static nvmlReturn_t get_older(nvmlDevice_t device, nvmlFieldValue_t *field, size_t links)
{
	switch (field->fieldId) {
	case NVML_FI_DEV_NVLINK_SPEED_MBPS_COMMON:
		return put_narrow(field, number(device, "mbps"));
	case NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_TX:
		return put_bytes(device, field, "tx", 1024, links);
	case NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_RX:
		return put_bytes(device, field, "rx", 1024, links);
	case NVML_FI_DEV_NVLINK_ERROR_DL_REPLAY:
		return put_wide(field, number(device, "replays"), links);
	case NVML_FI_DEV_NVLINK_ERROR_DL_RECOVERY:
		return put_wide(field, number(device, "recoveries"), links);
	case NVML_FI_DEV_NVLINK_ERROR_DL_CRC:
		return put_wide(field, number(device, "crc_errors"), links);
	default:
		return NVML_ERROR_NOT_SUPPORTED;
	}
}

static nvmlReturn_t get_newer(nvmlDevice_t device, nvmlFieldValue_t *field, size_t links)
{
	switch (field->fieldId) {
	case NVML_FI_DEV_NVLINK_GET_SPEED:
		if (field->scopeId >= links || text(device, "links")[field->scopeId] == 'd')
			return NVML_ERROR_INVALID_ARGUMENT;
		return put_narrow(field, number(device, "mbps"));
	case NVML_FI_DEV_NVLINK_COUNT_XMIT_BYTES:
		return put_bytes(device, field, "tx", 1, links);
	case NVML_FI_DEV_NVLINK_COUNT_RCV_BYTES:
		return put_bytes(device, field, "rx", 1, links);
	case NVML_FI_DEV_NVLINK_COUNT_RCV_ERRORS:
		return put_wide(field, number(device, "crc_errors"), links);
	case NVML_FI_DEV_NVLINK_COUNT_LINK_RECOVERY_EVENTS:
		return put_wide(field, number(device, "recoveries"), links);
	default:
		return NVML_ERROR_NOT_SUPPORTED;
	}
}

static nvmlReturn_t get_field(nvmlDevice_t device, nvmlFieldValue_t *field)
{
	size_t links = strlen(text(device, "links"));

	if (links && field->fieldId == NVML_FI_DEV_NVLINK_LINK_COUNT)
		return put_narrow(field, links);
	if (!links || is(device, "fields", "none"))
		return NVML_ERROR_NOT_SUPPORTED;
	return (is(device, "fields", "newer") ? get_newer : get_older)(device, field, links);
}

/* What is not set is left as rubbish. */
nvmlReturn_t nvmlDeviceGetFieldValues(nvmlDevice_t device, int count, nvmlFieldValue_t *fields)
{
	usleep(number(device, "delay_ms") * 1000);
	for (nvmlFieldValue_t *field = fields; field < fields + count; field++) {
		field->timestamp = field->latencyUsec = -1;
		field->valueType = NVML_VALUE_TYPE_UNSIGNED_LONG_LONG;
		memset(&field->value, 0x55, sizeof(field->value));
		field->nvmlReturn = fault(device) ?: get_field(device, field);
	}
	return NVML_SUCCESS;
}
