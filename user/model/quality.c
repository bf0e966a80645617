// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "model/quality.h"

#include <stdbool.h>

void quality_merge(struct quality *group, const struct quality *member)
{
	bool mixed = (group->accuracy == ACCURACY_UNSEEN) != (member->accuracy == ACCURACY_UNSEEN);

	if (member->accuracy > group->accuracy)
		*group = *member;
	if (mixed)
		group->accuracy = ACCURACY_PARTIAL;
}
