/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The variables that launchers and schedulers set. A process can forge its environment, which also
 * holds secrets, so only these are taken.
 */
#ifndef COLLECT_REGISTRY_TENANT_VARIABLES_H
#define COLLECT_REGISTRY_TENANT_VARIABLES_H

#include "collect/registry/tenant/tenant.h"

/* clang-format off */
#define VARIABLES(X) \
	X(RANK) X(WORLD_SIZE) X(OMPI_COMM_WORLD_RANK) X(OMPI_COMM_WORLD_SIZE) X(PMIX_RANK) \
	X(PMI_RANK) X(PMI_SIZE) X(PALS_RANKID) X(JSM_NAMESPACE_RANK) X(JSM_NAMESPACE_SIZE) \
	X(SLURM_JOB_ID) X(SLURM_STEP_ID) X(SLURM_PROCID) X(SLURM_NTASKS) \
	X(PBS_JOBID) X(PBS_VERSION) \
	X(LSB_JOBID) X(LSB_JOBINDEX) X(LSF_PM_TASKID) \
	X(FLUX_JOB_ID_PATH) X(FLUX_ENCLOSING_ID) X(FLUX_JOB_ID) X(FLUX_TASK_RANK) X(FLUX_JOB_SIZE) \
	X(NOMAD_JOB_ID) X(NOMAD_NAMESPACE) X(NOMAD_GROUP_NAME) X(NOMAD_ALLOC_ID) X(NOMAD_ALLOC_INDEX) \
	X(APPTAINER_INSTANCE) X(APPTAINER_NAME) X(SINGULARITY_NAME)

enum variable {
	NO_VARIABLE,
#define AS_CONSTANT(name) ENV_##name,
	VARIABLES(AS_CONSTANT)
#undef AS_CONSTANT
	VARIABLE_COUNT,
};
/* clang-format on */

/* Empty where one is not set. */
struct variables {
	char of[VARIABLE_COUNT][TAG_SIZE];
};

/* These leave `environment` as it is where the variables say nothing. */
void launcher_find_rank(const struct variables *variables, struct environment *environment);
void launcher_find_job(const struct variables *variables, struct environment *environment);

#endif
