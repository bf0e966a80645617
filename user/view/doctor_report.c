// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The report of `rdmasnoop doctor`, in any format. */
#include "view/view.h"

#include "view/csv.h"
#include "view/json.h"
#include "view/json_put.h"
#include "view/text.h"

static const char *const statuses[] = { "ok", "warn", "fail" };

static void print_finding(const struct view *view, const struct finding *finding)
{
	const struct topic *topic = &finding->topic;
	char lead[32];

	snprintf(lead, sizeof(lead), "%-4s %-10s", statuses[finding->status], topic->check);
	notes_print_wrapped(view, lead, "%s%s%s", topic->subject, topic->subject[0] ? ": " : "",
			    finding->detail);
	snprintf(lead, sizeof(lead), "%15s", "fix:");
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
		print_finding(view, &report->findings[i]);
	fputs(report->failed ? "\nTracing cannot work until what failed is fixed.\n" :
			       "\nTracing works.\n",
	      view->out);
}
