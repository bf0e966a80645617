// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * job-simulator [OPTION...] SEED DIRECTORY
 *
 * Simulates an NCCL job with a fault, by discrete events. It writes the recording that
 * `rdmasnoop record --duration 5` would have made on each host, and prints the truth as JSON.
 * The seed chooses whatever the options do not.
 *
 *   --ranks N, --ranks-per-host N
 *   --pattern ring|tree|all-to-all
 *   --fault absent|stopped|killed|not-polling|slow|slow-link|dead-link|gpu-stall|none
 *   --victim-without-qp   the victim talks only over NVLink, and so is in no recording
 *   --lose-recording      one host has no recording
 */
#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "fault.h"
#include "random.h"
#include "recorder.h"
#include "truth.h"
#include "util/util.h"

#define EXIT_USAGE 2
#define TRIAL_BYTES (16 << 20)
/* NCCL's QPs fail after about 30 s without an acknowledgement, which is not simulated. */
#define MAX_DELAY_SECONDS 10

static const char *directory;

static uint64_t parse_number(const char *text, uint64_t min, uint64_t max)
{
	char *end;
	uint64_t number = strtoull(text, &end, 10);

	if (end == text || *end || number < min || number > max)
		errx(EXIT_USAGE, "'%s' is not a number in range", text);
	return number;
}

static int parse_name(const char *text, const char *const *names, int count)
{
	for (int i = 0; i < count; i++)
		if (!strcmp(text, names[i]))
			return i;
	errx(EXIT_USAGE, "'%s' is not known", text);
}

static void parse_arguments(struct plan *plan, int argc, char **argv)
{
	static const struct option options[] = {
		{ "ranks", required_argument, NULL, 'r' },
		{ "ranks-per-host", required_argument, NULL, 'h' },
		{ "pattern", required_argument, NULL, 'p' },
		{ "fault", required_argument, NULL, 'f' },
		{ "victim-without-qp", no_argument, NULL, 'v' },
		{ "lose-recording", no_argument, NULL, 'l' },
		{},
	};

	plan->ranks = plan->ranks_per_host = plan->pattern = plan->fault = UNKNOWN;
	for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
		if (option == 'r')
			plan->ranks = (int)parse_number(optarg, 2, MAX_RANKS);
		else if (option == 'h')
			plan->ranks_per_host = (int)parse_number(optarg, 1, MAX_RANKS_PER_HOST);
		else if (option == 'p')
			plan->pattern = parse_name(optarg, pattern_names, PATTERNS);
		else if (option == 'f')
			plan->fault = parse_name(optarg, fault_names, FAULTS);
		else if (option == 'v')
			plan->victim_has_no_qp = true;
		else if (option == 'l')
			plan->loses_recording = true;
		else
			exit(EXIT_USAGE);
	}
	if (argc - optind != 2)
		errx(EXIT_USAGE, "usage: job-simulator [OPTION...] SEED DIRECTORY");
	plan->seed = parse_number(argv[optind], 0, INT64_MAX);
	directory = argv[optind + 1];
}

/* Times one collective, and scales the messages so that the next take as long as planned. */
static void calibrate(void)
{
	job.message_bytes = TRIAL_BYTES;
	gpu_start_all();
	while (agenda_run_next())
		;
	job.message_bytes *= job.plan.collective_seconds / now;
	job.compute_seconds = job.plan.step_seconds - job.plan.collective_seconds;
}

/* A job that keeps running costs time to simulate, and looks the same after one step. */
static void start_recording(void)
{
	const struct plan *plan = &job.plan;
	double step = plan->step_seconds * plan->slowdown;
	double delay = plan->fault == FAULT_NONE ? random_between(0, step) :
		       plan->slowdown > 1	 ? random_between(step, 2 * step) :
						   random_log_uniform(0.1, MAX_DELAY_SECONDS);

	recorders_start(directory, now + delay, victim.unrecorded_host);
}

int main(int argc, char **argv)
{
	const char *problem;

	parse_arguments(&job.plan, argc, argv);
	problem = plan_complete(&job.plan);
	if (problem)
		errx(EXIT_USAGE, "%s", problem);
	topology_build();
	calibrate();
	if (!fault_choose_victim())
		errx(EXIT_USAGE, "every rank of this job has a QP");
	if (mkdir(directory, 0777) && errno != EEXIST)
		err(EXIT_FAILURE, "%s", directory);
	job.is_repeating = true;
	fault_arm(start_recording);
	gpu_start_all();
	while (!recorders_have_ended())
		if (!agenda_run_next())
			errx(EXIT_FAILURE, "the job hung before its fault began");
	truth_print();
	return EXIT_SUCCESS;
}
