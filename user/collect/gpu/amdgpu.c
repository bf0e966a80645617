// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Reads XGMI from amdgpu's gpu_metrics, whose layouts are in the kernel's kgd_pp_interface.h.
 * Each read is a message to the GPU's SMU. xgmi_error is left alone, since reading it clears it.
 */
#include "collect/gpu/reading.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "host/root.h"
#include "util/util.h"

/* A page, on any host. */
#define MAX_TABLE_SIZE 65536
#define LINKS_IN_TABLE 8

struct header {
	uint16_t size;
	uint8_t format;
	uint8_t revision;
};

enum item {
	ITEM_SENT = GPU_TX_BYTES,     /* xgmi_write_data_acc */
	ITEM_RECEIVED = GPU_RX_BYTES, /* xgmi_read_data_acc */
	ITEM_STATUS,
	ITEM_WIDTH,
	ITEM_SPEED, /* of a lane, in Gb/s */
	ITEM_BUSY,
	ITEMS,
};

/* Revision 1.9 lists attributes, each after a word that has its unit, type, id and count. */
#define SELF_DESCRIBING 9
#define UNIT_KB 9

static const struct {
	unsigned int id;
	size_t size;
	size_t count; /* in the fixed layouts */
} items[ITEMS] = {
	[ITEM_SENT] = { 30, 8, LINKS_IN_TABLE },
	[ITEM_RECEIVED] = { 29, 8, LINKS_IN_TABLE },
	[ITEM_STATUS] = { 31, 2, LINKS_IN_TABLE },
	[ITEM_WIDTH] = { 18, 2, 1 },
	[ITEM_SPEED] = { 19, 2, 1 },
	[ITEM_BUSY] = { 4, 2, 1 },
};

/* By revision of format 1. Zero: it has no such item. */
static const uint16_t offsets[SELF_DESCRIBING][ITEMS] = {
	[4] = { 168, 104, 0, 52, 54, 12 },   [5] = { 240, 176, 0, 116, 118, 12 },
	[6] = { 192, 128, 0, 64, 66, 12 },   [7] = { 200, 136, 264, 72, 74, 12 },
	[8] = { 200, 136, 264, 72, 74, 12 },
};

struct table {
	uint8_t bytes[MAX_TABLE_SIZE];
	size_t size;
	struct {
		size_t offset;
		size_t count; /* zero if it is missing */
	} places[ITEMS];
};

static void place_item(struct table *table, enum item item, size_t offset, size_t count)
{
	if (offset && offset + count * items[item].size <= table->size) {
		table->places[item].offset = offset;
		table->places[item].count = count;
	}
}

static void place_attributes(struct table *table)
{
	size_t at = sizeof(struct header) + sizeof(int32_t);
	uint64_t word;

	while (at + sizeof(word) <= table->size) {
		size_t size, count;

		memcpy(&word, table->bytes + at, sizeof(word));
		at += sizeof(word);
		/* The types are u8, s8, u16 and so on. Past a later one, nothing can be found. */
		size = (size_t)1 << (word >> 21 & 7);
		count = word & 0x3ff;
		if (size > sizeof(uint64_t))
			return;
		for (int item = 0; item < ITEMS; item++) {
			/* A single value for all links is the firmware's sum of rates, not of KB.
			 */
			bool is_data = (word >> 24 & 0xff) == UNIT_KB && count > 1 && count < 64;

			if ((word >> 10 & 0x3ff) == items[item].id && size == items[item].size &&
			    (item >= DIRECTIONS || is_data))
				place_item(table, item, at, count);
		}
		at += size * count;
	}
}

/* The driver leaves all ones in what it does not support. */
static int64_t get_item(const struct table *table, enum item item, size_t index)
{
	const uint8_t *at = table->bytes + table->places[item].offset;
	uint16_t narrow;
	int64_t wide;

	if (index >= table->places[item].count)
		return UNKNOWN;
	if (items[item].size == sizeof(narrow)) {
		memcpy(&narrow, at + index * sizeof(narrow), sizeof(narrow));
		return narrow == UINT16_MAX ? UNKNOWN : narrow;
	}
	memcpy(&wide, at + index * sizeof(wide), sizeof(wide));
	return wide < 0 ? UNKNOWN : wide;
}

/* Returns whether the table could be read. */
static bool read_table(struct table *table, struct gpu_reading *reading, const struct sysfs *sysfs,
		       const char *device)
{
	char path[SYSFS_PATH_SIZE];
	FILE *file = sysfs_resolve(sysfs, path, device, "gpu_metrics") ?
			     root_open_file(sysfs->root, path) :
			     NULL;
	int number;

	if (!file) {
		READING_FAIL(reading, "amdgpu has no gpu_metrics for it");
		return false;
	}
	table->size = fread(table->bytes, 1, sizeof(table->bytes), file);
	number = ferror(file) ? errno : 0;
	reading->time_ns = clock_ns();
	fclose(file);
	if (number)
		READING_FAIL(reading, "cannot read gpu_metrics, as during a reset: %s",
			     strerror(number));
	return !number;
}

static void take_bytes(struct gpu_reading *reading, struct table *table)
{
	struct gpu_counter counters[DIRECTIONS] = {};
	struct header header;

	memcpy(&header, table->bytes, sizeof(header));
	if (table->size < sizeof(header) || table->size < header.size) {
		READING_FAIL(reading, "gpu_metrics is cut short");
		return;
	}
	table->size = header.size;
	if (header.format != 1 || header.revision > SELF_DESCRIBING) {
		READING_FAIL(reading,
			     "gpu_metrics %u.%u is a revision that rdmasnoop does not know",
			     header.format, header.revision);
		return;
	}
	if (header.revision == SELF_DESCRIBING)
		place_attributes(table);
	for (int item = 0; header.revision < SELF_DESCRIBING && item < ITEMS; item++)
		place_item(table, item, offsets[header.revision][item], items[item].count);
	for (int way = 0; way < DIRECTIONS; way++) {
		for (size_t link = 0; link < table->places[way].count; link++) {
			int64_t kib = get_item(table, way, link);

			if (kib == UNKNOWN)
				continue;
			counters[way].value += (uint64_t)kib * 1024;
			counters[way].origin |= 1ULL << link;
		}
	}
	if (counters[0].origin && counters[1].origin)
		memcpy(reading->counters, counters, sizeof(counters));
	else
		READING_FAIL(reading, "its gpu_metrics, of revision 1.%u, counts no bytes of XGMI",
			     header.revision);
}

/* The file has the number of links to each GPU of the hive, in hexadecimal. */
static int64_t count_links(const struct sysfs *sysfs, const char *device)
{
	char text[256], *rest = text;
	int64_t links = 0;

	sysfs_read(sysfs, text, sizeof(text), device, "xgmi_num_links");
	for (const char *word; (word = strsep(&rest, " "));)
		links += (uint8_t)strtoul(word, NULL, 16);
	return links ?: UNKNOWN;
}

/* On a virtual function every link is said to be down, or else has a third state. */
static void take_health(struct gpu_reading *reading, const struct table *table,
			const struct sysfs *sysfs, const char *device)
{
	int64_t width = get_item(table, ITEM_WIDTH, 0), speed = get_item(table, ITEM_SPEED, 0);
	int64_t busy = get_item(table, ITEM_BUSY, 0), up = 0, down = 0;

	for (size_t link = 0; link < table->places[ITEM_STATUS].count; link++) {
		up += get_item(table, ITEM_STATUS, link) == 1;
		down += get_item(table, ITEM_STATUS, link) == 0;
	}
	reading->links = up ? up + down : count_links(sysfs, device);
	reading->links_up = up ?: UNKNOWN;
	reading->link_bps = width > 0 && speed > 0 ? width * speed * 1000000000 : UNKNOWN;
	reading->busy_percent = busy <= 100 ? busy : UNKNOWN;
	sysfs_read(sysfs, reading->model, sizeof(reading->model), device, "product_name");
	sysfs_read(sysfs, reading->uuid, sizeof(reading->uuid), device, "unique_id");
}

void amdgpu_read(struct gpu_reading *reading, const struct sysfs *sysfs)
{
	struct table *table = must_alloc(sizeof(*table));
	char device[SYSFS_PATH_SIZE];

	sysfs_resolve(sysfs, device, GPU_DEVICES, reading->request.address);
	if (read_table(table, reading, sysfs, device)) {
		take_bytes(reading, table);
		if (reading->request.wants_health)
			take_health(reading, table, sysfs, device);
	}
	free(table);
}
