#include "workflow/repro/parse/dedup_token.h"

#include <endian.h>
#include <stdio.h>

#include "base/text/affix.h"
#include "base/text/glob.h"
#include "data/repro/failure_helpers.words.h"
#include "fs/path.h"
#include "fs/transfer/fingerprint.h"
#include "workflow/repro/parse/dependency.h"

/* How many of the program's functions tell one crash from another. */
#define TOKEN_DEPTH 3
/* Without symbols, the first few may be those of a runtime that is linked into the program. */
#define UNSYMBOLIZED_TOKEN_DEPTH 6
/* In a static program, abort() and the checks before it are many frames that look like its own. */
#define STATIC_TOKEN_DEPTH 10

static uint64_t hash(uint64_t seed, struct slice text)
{
	return fingerprint_bytes(&(struct fingerprint_key){ 0 }, seed, text.at, text.size);
}

/* Addresses and directories are ignored, because they change with the run and the engine. */
static uint64_t hash_frame(const struct stack_frame *frame)
{
	if (frame->function)
		return hash(0, stack_frame_name(frame));
	if (frame->file)
		return hash(0, slice_of(path_last_name(frame->file)));
	return hash(frame->offset, slice_of(frame->module ? path_last_name(frame->module) : ""));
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

static bool is_overflow(const char *class)
{
	return starts_with(class, "stack-overflow") || strcmp(class, "recursion-error") == 0;
}

/* With a column, the place says it all. Node's name for a function depends on its receiver. */
static uint64_t hash_position(const struct stack_frame *frame)
{
	if (!frame->file || !frame->line)
		return mix(hash_frame(frame), frame->offset);
	return mix(mix(hash(0, slice_of(path_last_name(frame->file))), (uint64_t)frame->line),
		   frame->column && frame->origin != FRAME_NATIVE ? (uint64_t)frame->column
								  : hash_frame(frame));
}

static bool is_failure_helper(const struct stack_frame *frame)
{
	struct slice name = slice_before(stack_frame_name(frame), "[");
	char last[64];

	name = slice_after_last(slice_after_last(slice_after_last(name, '.'), ':'), ' ');
	snprintf(last, sizeof(last), "%.*s", (int)name.size, name.at);
	return matches_any_nocase(last, DATA_FAILURE_HELPERS);
}

/* Adds the callers of `frame`, for as long as a function fails on behalf of the next. */
static uint64_t hash_helped(uint64_t token, const struct stack *stack,
			    const struct stack_frame *frame)
{
	for (const struct stack_frame *caller = frame + 1;
	     caller < stack->frames + stack->count && is_failure_helper(frame); caller++) {
		if (!stack_frame_is_own(caller) || hash_frame(caller) == hash_frame(frame))
			continue;
		token = mix(token, hash_position(caller));
		frame = caller;
	}
	return token;
}

static struct slice crate_of(const struct stack_frame *frame)
{
	struct slice name = stack_frame_name(frame);

	slice_skip_any(&name, "<&");
	return slice_before(name, "::");
}

/*
 * Many bugs can misuse one line of a library, and a library can have many bugs below one call. So
 * this adds the innermost frame of each package, from the site's out to the program's own code.
 */
static uint64_t hash_package_callers(uint64_t token, enum tool tool, const struct stack *stack,
				     const struct stack_frame *site)
{
	uint64_t seen[STACK_MAX_FRAMES + 2];
	struct slice package = frame_dependency(tool, site);
	size_t count = 0;

	if (package.size == 0)
		return token;
	seen[count++] = hash(0, package);
	/* The function may be the program's, with the library's line inlined into it. */
	if (tool == TOOL_RUST) {
		token = mix(token, hash_frame(site));
		seen[count++] = hash(0, crate_of(site));
	}
	for (const struct stack_frame *caller = site + 1;
	     caller < stack->frames + stack->count && package.size > 0; caller++) {
		size_t first = 0;

		if (!stack_frame_is_own(caller))
			continue;
		/* Without debug information, only the site of a panic has a file. */
		package = tool == TOOL_RUST && !caller->file ? crate_of(caller)
							     : frame_dependency(tool, caller);
		seen[count] = hash(0, package);
		while (seen[first] != seen[count])
			first++;
		if (first < count)
			continue;
		token = hash_helped(mix(token, hash_position(caller)), stack, caller);
		count++;
	}
	return token;
}

/* Callers vary with the input, so they count only if the site may fail because of them. */
static uint64_t hash_callers(uint64_t token, enum tool tool, const struct stack *stack)
{
	const struct stack_frame *site = stack_site(stack);

	return site ? hash_package_callers(hash_helped(token, stack, site), tool, stack, site)
		    : token;
}

/* A runtime's report gives the very line that failed. `place` stands for it, if it is not NULL. */
static uint64_t hash_site(enum tool tool, const struct stack *stack,
			  const struct stack_frame *place)
{
	place = place ? place : stack_site(stack);
	return hash_callers(place ? hash_position(place) : 0, tool, stack);
}

/* A stripped Rust program has only addresses. Each counts once, as in hash_stack(). */
static uint64_t hash_unknown_site(const struct stack *stack)
{
	uint64_t token = 0;

	for (size_t i = 0; i < stack->count; i++) {
		const struct stack_frame *frame = &stack->frames[i];
		size_t first = 0;

		if (frame->file)
			return hash_position(frame);
		while (stack->frames[first].offset != frame->offset)
			first++;
		token += first == i ? mix(0, frame->offset) : 0;
	}
	return token;
}

static uint64_t hash_runtime_report(const struct report *report)
{
	const struct stack *crash = &report->stacks[STACK_CRASH];
	const struct stack *cause = &report->stacks[STACK_CAUSE];
	const struct stack_frame *site = stack_site(crash), *place = stack_site(&report->place);
	uint64_t token = hash_site(report->tool, crash, report->tool == TOOL_LIBC ? place : NULL);

	if (!site)
		token = hash_unknown_site(crash);
	else if (site->origin == FRAME_NATIVE && !site->function && !place)
		token = hash_callers(hash_stack(TOOL_NATIVE, crash), TOOL_NATIVE, crash);
	if (!report->cause.name[0])
		return token;
	return mix(hash(token, slice_of(report->cause.name)),
		   is_overflow(report->cause.name) ? hash_cycle(cause)
						   : hash_site(report->tool, cause, NULL));
}

/* Node's own frames show only how an error was delivered, and not whose it is. */
bool has_dedup_token(const struct report *report)
{
	const struct stack *crash = &report->stacks[STACK_CRASH];

	if (report->tool < TOOL_PYTHON)
		return report->tool != TOOL_NONE;
	return stack_site(crash) || stack_site(&report->stacks[STACK_CAUSE]) ||
	       (crash->count > 0 && report->tool != TOOL_NODE);
}

/* The two sides of a race are added, since either may come first. */
uint64_t dedup_token(const struct report *report)
{
	const struct stack *crash = &report->stacks[STACK_CRASH];
	uint64_t token =
		report->is_overflow || is_overflow(report->class.name) ? hash_cycle(crash) : 0;

	if (token == 0 && report->tool >= TOOL_PYTHON)
		token = hash_runtime_report(report);
	if (token == 0 && report->tool == TOOL_NATIVE)
		token = hash_callers(hash_stack(TOOL_NATIVE, crash), TOOL_NATIVE, crash);
	if (token == 0)
		token = hash_stack(report->tool, crash) +
			hash_stack(report->tool, &report->stacks[STACK_OTHER_ACCESS]);
	return hash(token, slice_of(report->class.name));
}
