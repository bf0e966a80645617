// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Finds which GPUs are connected by NVLink. Only nvidia-smi knows. */
#include "collect/topo/topo.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "host/program.h"
#include "util/text.h"
#include "util/util.h"

/* With no persistence daemon, nvidia-smi first wakes each GPU, which takes seconds. */
#define TIMEOUT_SECONDS 30
/* Its matrix has a line and a column for each NIC too. */
#define MAX_TEXT (8 << 20)
#define MAX_LISTED_GPUS 128
#define BLANKS " \t\r"

/* The number of NVLinks between each two GPUs, as nvidia-smi numbers them. */
struct matrix {
	uint8_t links[MAX_LISTED_GPUS][MAX_LISTED_GPUS];
	size_t count;
};

/* Returns the number in a word such as "GPU3" or "NV18", or UNKNOWN. */
static int64_t number_after(const char *word, const char *prefix)
{
	const char *digits = word ? text_after(word, prefix) : NULL;

	return digits && text_is_made_of(digits, TEXT_DIGITS) ? strtol(digits, NULL, 10) : UNKNOWN;
}

/* A GPU's line has an X in that GPU's own column, which the headings and the legend have not. */
static void parse_line(struct matrix *matrix, char *line)
{
	uint8_t links[MAX_LISTED_GPUS] = {};
	bool has_self = false;
	char *rest, *word;

	if (matrix->count == MAX_LISTED_GPUS ||
	    number_after(strtok_r(line, BLANKS, &rest), "GPU") != (int64_t)matrix->count)
		return;
	for (size_t i = 0; i < MAX_LISTED_GPUS && (word = strtok_r(NULL, BLANKS, &rest)); i++) {
		int64_t count = number_after(word, "NV");

		has_self |= i == matrix->count && !strcmp(word, "X");
		links[i] = count > 0 && count <= UINT8_MAX ? count : 0;
	}
	if (has_self)
		memcpy(matrix->links[matrix->count++], links, sizeof(links));
}

static void parse_matrix(struct matrix *matrix, char *text)
{
	for (char *line; (line = strsep(&text, "\n"));)
		parse_line(matrix, line);
}

/* `places` maps nvidia-smi's GPU numbers to the topology's parts. NULL if they are the same. */
static void store_links(struct topology *topology, const struct matrix *matrix,
			const size_t *places)
{
	size_t count = topology->nvidia_count;

	topology->nvlinks = must_alloc(count * count);
	for (size_t a = 0; a < matrix->count; a++)
		for (size_t b = 0; b < matrix->count; b++)
			topology->nvlinks[(places ? places[a] : a) * count +
					  (places ? places[b] : b)] = matrix->links[a][b];
}

static bool is_same_address(const char *a, const char *b)
{
	char *rest_of_a, *rest_of_b;

	/* nvidia-smi pads the domain to eight digits. */
	return strtoul(a, &rest_of_a, 16) == strtoul(b, &rest_of_b, 16) &&
	       !strcasecmp(rest_of_a, rest_of_b);
}

/* In a container, nvidia-smi sees only some of the GPUs that sysfs has, and renumbers them. */
static bool find_places(const struct topology *topology, size_t count, size_t *places, char *text)
{
	static char *const command[] = { "nvidia-smi", "--query-gpu=pci.bus_id",
					 "--format=csv,noheader", NULL };
	char *rest = NULL;

	if (program_ask(command, text, MAX_TEXT, TIMEOUT_SECONDS * NS_PER_SECOND))
		return false;
	for (size_t i = 0; i < count; i++) {
		const char *address = strtok_r(i ? NULL : text, BLANKS "\n", &rest) ?: "";

		for (places[i] = 0; places[i] < topology->nvidia_count; places[i]++)
			if (is_same_address(address, topology->parts[places[i]].place.address))
				break;
		if (places[i] == topology->nvidia_count)
			return false;
	}
	return true;
}

static void parse_output(struct topology *topology, char *text)
{
	struct matrix matrix = {};
	size_t places[MAX_LISTED_GPUS];

	parse_matrix(&matrix, text);
	if (matrix.count == topology->nvidia_count) {
		store_links(topology, &matrix, NULL);
	} else if (matrix.count && find_places(topology, matrix.count, places, text)) {
		store_links(topology, &matrix, places);
		log_line("nvidia-smi sees %zu of the %zu GPUs; the others' NVLinks are not shown",
			 matrix.count, topology->nvidia_count);
	} else {
		log_line(
			"NVLink is not shown: `nvidia-smi topo -m` has %zu GPUs, and sysfs %zu; check that it works",
			matrix.count, topology->nvidia_count);
	}
}

void nvlink_ask(struct topology *topology)
{
	static char *const command[] = { "nvidia-smi", "topo", "-m", NULL };
	char *text;
	int err;

	if (topology->nvidia_count < 2)
		return;
	text = must_alloc(MAX_TEXT);
	err = program_ask(command, text, MAX_TEXT, TIMEOUT_SECONDS * NS_PER_SECOND);
	if (!err)
		parse_output(topology, text);
	else if (err != -ENOENT)
		log_line("NVLink is not shown: `nvidia-smi topo -m` %s; run it to see why",
			 err == -ETIMEDOUT ? "hangs" : "failed");
	free(text);
}

static char *read_file(const char *path)
{
	char *text = must_alloc(MAX_TEXT + 1);
	gzFile file = gzopen(path, "rbe");
	int length = file ? gzread(file, text, MAX_TEXT + 1) : -1;
	int number = errno, result = file ? gzclose(file) : Z_ERRNO;

	if (length >= 0 && length <= MAX_TEXT && result == Z_OK)
		return text;
	log_line("cannot read --nvlink %s: %s; give it the output of `nvidia-smi topo -m`", path,
		 length > MAX_TEXT    ? "it is longer than 8 MiB" :
		 length < 0 && number ? strerror(number) :
					"its compression is damaged");
	free(text);
	return NULL;
}

int nvlink_load(struct topology *topology, const char *path)
{
	struct matrix matrix = {};
	char *text;

	errno = 0;
	text = read_file(path);
	if (!text)
		return -EIO;
	parse_matrix(&matrix, text);
	free(text);
	if (matrix.count != topology->nvidia_count) {
		log_line(
			"--nvlink %s has %zu GPUs, and sysfs %zu of NVIDIA's; give it the output of `nvidia-smi topo -m` on that host",
			path, matrix.count, topology->nvidia_count);
		return -EINVAL;
	}
	store_links(topology, &matrix, NULL);
	return 0;
}
