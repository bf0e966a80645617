// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The report of `rdmasnoop doctor`, in any format. */
#include "view/view.h"

#include <string.h>

#include "view/csv.h"
#include "view/json.h"
#include "view/json_put.h"
#include "view/text.h"

/* The rest of a note is for the finding's detail. */
#define MAX_SUBJECTS_LENGTH 320

static const char *const statuses[] = { "ok", "warn", "fail" };

/* How much of a subject such as "ring on mlx5_0" comes before the device. */
static size_t lead_of(const char *subject)
{
	const char *on = strstr(subject, " on ");

	return on ? on + strlen(" on ") - subject : 0;
}

/* Whether they differ only in the device that they are about. */
static bool are_alike(const struct finding *a, const struct finding *b)
{
	size_t lead = lead_of(a->topic.subject);

	return a->status == b->status && a->fix == b->fix && !strcmp(a->detail, b->detail) &&
	       !strcmp(a->topic.check, b->topic.check) && lead == lead_of(b->topic.subject) &&
	       !strncmp(a->topic.subject, b->topic.subject, lead);
}

/* A host has many like devices, which share a line, and one fix can serve many findings. */
static void print_finding(const struct view *view, const struct doctor_report *report,
			  const struct finding *finding)
{
	char lead[32], subjects[NOTE_SIZE] = "";
	const struct finding *same_fix = NULL;
	size_t more = 0;

	for (const struct finding *other = report->findings; other < finding; other++) {
		if (are_alike(other, finding))
			return;
		if (!same_fix && finding->fix && other->fix && !strcmp(other->fix, finding->fix))
			same_fix = other;
	}
	string_copy(subjects, finding->topic.subject);
	for (const struct finding *other = finding + 1; other < report->findings + report->count;
	     other++)
		if (are_alike(other, finding) && strlen(subjects) < MAX_SUBJECTS_LENGTH)
			text_append(subjects, sizeof(subjects), ", %s",
				    other->topic.subject + lead_of(other->topic.subject));
		else
			more += are_alike(other, finding);
	if (more)
		text_append(subjects, sizeof(subjects), " and %zu more", more);
	snprintf(lead, sizeof(lead), "%-4s %-10s", statuses[finding->status], finding->topic.check);
	notes_print_wrapped(view, lead, "%s%s%s", subjects, subjects[0] ? ": " : "",
			    finding->detail);
	snprintf(lead, sizeof(lead), "%15s", "fix:");
	if (same_fix)
		notes_print_wrapped(view, lead, "as above, for %s %s", same_fix->topic.check,
				    same_fix->topic.subject);
	else
		notes_print_wrapped(view, lead, "%s", finding->fix ?: "");
}

static void put_finding(json_object *object, const struct finding *finding)
{
	put_text(object, "check", finding->topic.check);
	put_text(object, "subject", finding->topic.subject);
	put_text(object, "status", statuses[finding->status]);
	put_text(object, "detail", finding->detail);
	put_text(object, "fix", finding->fix);
}

void doctor_report_print(const struct view *view, const struct doctor_report *report,
			 struct timespec time)
{
	if (view->format != FORMAT_TEXT) {
		json_object *object = new_report("doctor", time, view->host), *rows;

		put_flag(object, "can_trace", !report->failed, true);
		rows = put_array(object, "rows");
		for (size_t i = 0; i < report->count; i++)
			put_finding(append_object(rows), &report->findings[i]);
		json_print_report(view, object, csv_doctor_columns);
		return;
	}
	for (size_t i = 0; i < report->count; i++)
		print_finding(view, report, &report->findings[i]);
	fputs(report->failed ? "\nTracing cannot work until what failed is fixed.\n" :
			       "\nTracing works.\n",
	      view->out);
}
