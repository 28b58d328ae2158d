#include "workflow/repro/parse/report.h"

#include <inttypes.h>

#include "workflow/repro/parse/dedup_token.h"

#define MAX_HEADLINE_LENGTH 1024

void report_release(struct report *report)
{
	for (size_t i = 0; i < STACK_ROLE_COUNT; i++)
		stack_release(&report->stacks[i]);
	stack_release(&report->place);
	free(report->headline);
	*report = (struct report){ 0 };
}

void report_swap(struct report *left, struct report *right)
{
	const struct report kept = *left;

	*left = *right;
	*right = kept;
}

char *headline_excerpt(struct slice text)
{
	return strndup(text.at, text.size < MAX_HEADLINE_LENGTH ? text.size : MAX_HEADLINE_LENGTH);
}

bool report_is_class(const struct report *report, const char *name)
{
	return report->tool != TOOL_NONE && strcmp(report->class.name, name) == 0;
}

const char *tool_name(enum tool tool)
{
	static const char *const names[] = { NULL,   "asan",	  "ubsan",  "msan",   "tsan",
					     "lsan", "libfuzzer", "native", "python", "node",
					     "rust", "go",	  "jvm",    "libc",   "c++" };

	return names[tool];
}

static json_t *access_to_json(const struct report *report)
{
	if (!report->access)
		return json_null();
	return json_pack("{ss so}", "type", report->access, "size",
			 json_integer_or_null(report->access_size ? report->access_size : -1));
}

/* Returns the members that name a class and a site in `stack`. */
static json_t *site_to_json(const char *class, const struct stack *stack)
{
	const struct stack_frame *site = stack_site(stack);
	const struct slice name = site ? stack_frame_name(site) : slice_of("");

	return json_pack("{ss? so so so}", "bug_class", class, "crash_site",
			 name.size ? json_bytes(name.at, name.size) : json_null(), "crash_frame",
			 json_integer_or_null(site ? site - stack->frames : -1), "frames",
			 stack_to_json(stack));
}

json_t *report_to_json(const struct report *report)
{
	const struct stack *stacks = report->stacks;
	const bool is_one = report->tool != TOOL_NONE;
	AUTO_JSON json_t *members =
		json_pack("{ss? so so so}", "tool", tool_name(report->tool), "headline",
			  json_text_or_null(report->headline), "access", access_to_json(report),
			  "dedup_token",
			  has_dedup_token(report) ? json_sprintf("%016" PRIx64, dedup_token(report))
						  : json_null());

	if (json_object_update_new(members, site_to_json(is_one ? report->class.name : NULL,
							 &stacks[STACK_CRASH])) < 0 ||
	    json_object_update_new(
		    members, json_pack("{so so so so}", "allocation_frames",
				       stack_to_json(&stacks[STACK_ALLOCATION]), "free_frames",
				       stack_to_json(&stacks[STACK_FREE]), "other_access_frames",
				       stack_to_json(&stacks[STACK_OTHER_ACCESS]), "cause",
				       report->cause.name[0] ? site_to_json(report->cause.name,
									    &stacks[STACK_CAUSE])
							     : json_null())) < 0)
		return NULL;
	return take_pointer(&members);
}

json_t *finding_to_json(const struct report *fired, const char *evidence,
			const struct report *candidate, const char *source)
{
	AUTO_JSON json_t *finding =
		json_pack("{sb ss?}", "fired", evidence != NULL, "evidence", evidence);
	AUTO_JSON json_t *other = source ? json_pack("{ss}", "source", source) : json_null();

	if (json_object_update_new(finding, report_to_json(fired)) < 0 ||
	    (source && json_object_update_new(other, report_to_json(candidate)) < 0) ||
	    json_object_set(finding, "candidate", other) < 0)
		return NULL;
	return take_pointer(&finding);
}
