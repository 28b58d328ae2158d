#include "workflow/repro/parse/report.h"

#include <endian.h>
#include <inttypes.h>

#include "base/buffer.h"
#include "fs/path.h"
#include "fs/transfer/fingerprint.h"

/* How many of the program's functions tell one crash from another. */
#define TOKEN_DEPTH 3
/* Without symbols, the first few may be those of a runtime that is linked into the program. */
#define UNSYMBOLIZED_TOKEN_DEPTH 6
/* In a static program, abort() and the checks before it are many frames that look like its own. */
#define STATIC_TOKEN_DEPTH 10

void report_release(struct report *report)
{
	for (size_t i = 0; i < STACK_ROLE_COUNT; i++)
		stack_release(&report->stacks[i]);
	stack_release(&report->place);
	free(report->headline);
	*report = (struct report){ 0 };
}

bool report_is_class(const struct report *report, const char *name)
{
	return report->tool != TOOL_NONE && strcmp(report->class.name, name) == 0;
}

const char *tool_name(enum tool tool)
{
	static const char *const names[] = { NULL,   "asan", "ubsan",	  "msan",
					     "tsan", "lsan", "libfuzzer", "native" };

	return names[tool];
}

static uint64_t hash(uint64_t seed, struct slice text)
{
	return fingerprint_bytes(&(struct fingerprint_key){ 0 }, seed, text.at, text.size);
}

/* Addresses and directories are ignored, because they change with the run and the engine. */
static uint64_t hash_frame(const struct stack_frame *frame)
{
	if (frame->function)
		return hash(0, function_name(frame->function));
	if (frame->file)
		return hash(0, slice_of(path_last_name(frame->file)));
	return hash(frame->offset, slice_of(path_last_name(frame->module)));
}

static uint64_t mix(uint64_t seed, uint64_t value)
{
	const uint64_t word = htole64(value);

	return hash(seed, (struct slice){ (const char *)&word, sizeof(word) });
}

static size_t token_depth(enum tool tool, const struct stack *stack)
{
	const struct stack_frame *site = stack_site(stack);

	if (tool == TOOL_NATIVE && site)
		return site->file || stack_has_shared_runtime(stack) ? TOKEN_DEPTH
								     : STATIC_TOKEN_DEPTH;
	return site && site->function ? TOKEN_DEPTH : UNSYMBOLIZED_TOKEN_DEPTH;
}

/* A function counts once, so that the depth of a recursion does not. */
static uint64_t hash_stack(enum tool tool, const struct stack *stack)
{
	const struct stack_frame *site = stack_site(stack);
	uint64_t token = site ? (uint64_t)site->line : 0;
	const size_t depth = token_depth(tool, stack);
	uint64_t seen[STATIC_TOKEN_DEPTH];
	size_t count = 0;

	for (size_t i = 0; i < stack->count && count < depth; i++) {
		size_t first = 0;

		if (!stack_frame_is_own(&stack->frames[i]))
			continue;
		seen[count] = hash_frame(&stack->frames[i]);
		while (seen[first] != seen[count])
			first++;
		if (first == count)
			token = mix(token, seen[count++]);
	}
	return token;
}

/*
 * Where a stack overflows is arbitrary, so this hashes the cycle: the functions that recur. The sum
 * is the same wherever the cycle was cut. Returns 0 if there is no cycle.
 */
static uint64_t hash_cycle(const struct stack *stack)
{
	uint64_t hashes[STACK_MAX_FRAMES];
	uint64_t token = 0;
	size_t count = 0;

	for (size_t i = 0; i < stack->count; i++) {
		size_t earlier = 0;

		if (!stack_frame_is_own(&stack->frames[i]))
			continue;
		hashes[count] = hash_frame(&stack->frames[i]);
		for (size_t j = 0; j < count; j++)
			earlier += hashes[j] == hashes[count];
		if (earlier == 1)
			token += hashes[count];
		count++;
	}
	return token;
}

/* The two sides of a race are added, since either may come first. */
static json_t *dedup_token(const struct report *report)
{
	const struct stack *crash = &report->stacks[STACK_CRASH];
	uint64_t token = report_is_class(report, "stack-overflow") ? hash_cycle(crash) : 0;

	if (token == 0)
		token = hash_stack(report->tool, crash) +
			hash_stack(report->tool, &report->stacks[STACK_OTHER_ACCESS]);
	return json_sprintf("%016" PRIx64, hash(token, slice_of(report->class.name)));
}

struct slice report_site(const struct report *report)
{
	const struct stack_frame *site = stack_site(&report->stacks[STACK_CRASH]);

	return site && site->function ? function_name(site->function) : slice_of("");
}

static json_t *access_to_json(const struct report *report)
{
	if (!report->access)
		return json_null();
	return json_pack("{ss so}", "type", report->access, "size",
			 json_integer_or_null(report->access_size ? report->access_size : -1));
}

json_t *report_to_json(const struct report *report)
{
	const struct stack *stacks = report->stacks;
	const struct stack_frame *site = stack_site(&stacks[STACK_CRASH]);
	const struct slice name = report_site(report);
	const bool is_one = report->tool != TOOL_NONE;

	return json_pack("{ss? ss? so so so so so so so so so}", "tool", tool_name(report->tool),
			 "bug_class", is_one ? report->class.name : NULL, "headline",
			 json_text_or_null(report->headline), "access", access_to_json(report),
			 "crash_site", name.size ? json_bytes(name.at, name.size) : json_null(),
			 "crash_frame",
			 json_integer_or_null(site ? site - stacks[STACK_CRASH].frames : -1),
			 "dedup_token", is_one ? dedup_token(report) : json_null(), "frames",
			 stack_to_json(&stacks[STACK_CRASH]), "allocation_frames",
			 stack_to_json(&stacks[STACK_ALLOCATION]), "free_frames",
			 stack_to_json(&stacks[STACK_FREE]), "other_access_frames",
			 stack_to_json(&stacks[STACK_OTHER_ACCESS]));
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
