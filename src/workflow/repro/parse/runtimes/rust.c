/*
 * A panic begins in one of these ways, and has a backtrace if RUST_BACKTRACE asks for one:
 *
 *	thread 'NAME' panicked at 'MESSAGE', PLACE	before 1.73; MESSAGE may span lines
 *	thread 'NAME' (ID) panicked at PLACE:		and then MESSAGE; the ID is optional
 *
 * Each frame is "N: ADDRESS - FUNCTION" or "N: FUNCTION". With debug information, "at PLACE"
 * follows it.
 */
#include "base/text/ascii.h"
#include "fs/path.h"
#include "workflow/repro/parse/runtimes/reader.h"

#define HEX_DIGITS "0123456789abcdef"
/* Address randomisation leaves these bits alone. */
#define PAGE_OFFSET_MASK 0xfff

enum state { OUTSIDE, EXPECTS_MESSAGE, EXPECTS_PLACE, IN_MESSAGE, IN_BACKTRACE };

static bool is_library_file(struct slice file)
{
	return slice_starts(file, "/rustc/") || slice_starts(file, "/rust/deps/") ||
	       slice_find(file, "library/core/src/") || slice_find(file, "library/std/src/") ||
	       slice_find(file, "library/alloc/src/") || slice_find(file, "library/test/src/");
}

/* A method is "<TYPE as TRAIT>::NAME". Only a path into a crate can be the program's. */
static bool is_library_function(struct slice name)
{
	static const char *const crates[] = {
		"std", "core", "alloc", "test", "__rustc", "hashbrown"
	};
	struct slice type = name, crate;

	slice_skip_any(&type, "<&*[(");
	if (!slice_skip(&type, "mut "))
		slice_skip(&type, "dyn ");
	if (!slice_find(slice_before(type, " "), "::") && !slice_skip_past(&type, " as "))
		return true;
	crate = slice_before(type, "::");
	for (size_t i = 0; i < ARRAY_SIZE(crates); i++)
		if (slice_is(crate, crates[i]))
			return true;
	return false;
}

/* Drops the hashes in "crate[0123abcd]::f" and "crate::f::h0123456789abcdef". */
static int hold_without_hashes(struct reader *reader, struct slice name)
{
	struct slice hash = slice_after_last(name, ':');

	if (hash.size == 17 && name.size > 19 && slice_skip(&hash, "h") &&
	    slice_skip_any(&hash, HEX_DIGITS) && hash.size == 0)
		name.size -= 19;
	TRY(reader_hold(reader, slice_of("")));
	while (name.size > 0) {
		const struct slice part = slice_split(&name, '[');
		const bool has_bracket = name.at > slice_end(part);
		struct slice rest = name;

		TRY(buffer_append(&reader->held, part.at, part.size));
		if (slice_skip_any(&rest, HEX_DIGITS) && rest.at - name.at > 8 &&
		    slice_skip(&rest, "]"))
			name = rest;
		else
			TRY(buffer_append(&reader->held, "[", has_bracket));
	}
	return 0;
}

/* Finds " N: " after any prefix of the line. */
static bool skip_frame_number(struct slice *line)
{
	for (struct slice rest = *line; slice_skip_past(&rest, " ");)
		if (slice_skip_any(&rest, DIGITS) && slice_skip(&rest, ": ")) {
			*line = slice_trim(rest);
			return true;
		}
	return false;
}

static int read_frame(struct reader *reader, struct slice text)
{
	struct stack *stack = &reader->report.stacks[STACK_CRASH];
	struct frame_text frame = { .whole = text };

	if (slice_starts(text, "0x") && slice_find(text, " - ")) {
		frame.offset = strtoull(text.at, NULL, 16) & PAGE_OFFSET_MASK;
		slice_skip_past(&text, " - ");
	}
	TRY(hold_without_hashes(reader, text));
	text = reader_held(reader);
	/* The frames between these two are the ones that a short backtrace has. */
	if (slice_find(text, "__rust_begin_short_backtrace"))
		reader->stack = NULL;
	if (slice_find(text, "__rust_end_short_backtrace")) {
		reader->has_kept_frame = false;
		stack_release(stack);
		return 0;
	}
	frame.function = slice_is(text, "<unknown>") ? slice_of("") : text;
	frame.origin = is_library_function(text) ? FRAME_OF_RUNTIME : FRAME_OF_PROGRAM;
	return reader_add_frame(reader, &frame);
}

static int read_frame_place(struct stack_frame *frame, struct slice place)
{
	if (is_library_file(place))
		frame->origin = FRAME_OF_RUNTIME;
	return frame->file ? 0 : stack_frame_set_place(frame, place);
}

static int read_backtrace(struct reader *reader, struct slice line)
{
	struct stack *stack = &reader->report.stacks[STACK_CRASH];

	if (slice_skip_past(&line, "      at "))
		return reader->has_kept_frame
			       ? read_frame_place(&stack->frames[stack->count - 1], line)
			       : 0;
	if (skip_frame_number(&line))
		return read_frame(reader, line);
	if (!reader_saw_only_echo(reader))
		return reader_submit(reader);
	reader->state = IN_MESSAGE;
	return 0;
}

static int set_place(struct reader *reader, struct slice place)
{
	struct stack *stack = &reader->report.place;

	TRY(stack_add_place(stack, place));
	stack->frames->origin = is_library_file(place) ? FRAME_OF_RUNTIME : FRAME_OF_PROGRAM;
	reader->is_report = stack->frames->column > 0;
	return 0;
}

static int set_message(struct reader *reader, struct slice message)
{
	return reader_set_headline(reader, bug_class_of_message("rust", message), message);
}

/* Returns the PLACE of a line that ends with "', PLACE", or an empty slice. */
static struct slice find_old_place(struct slice line)
{
	struct slice place = line;

	while (slice_skip_past(&place, "', "))
		continue;
	if (place.at == line.at || !slice_find(place, ".rs:") ||
	    !isdigit(slice_end(line)[-1] & 0x7f))
		place.size = 0;
	return place;
}

static int read_old_header(struct reader *reader, struct slice text)
{
	const struct slice place = find_old_place(text);

	reader->state = place.size ? IN_MESSAGE : EXPECTS_PLACE;
	TRY(set_message(reader, place.size ? slice_between(text.at, place.at - 3) : text));
	return place.size ? set_place(reader, place) : 0;
}

static int read_header(struct reader *reader, struct slice header, struct slice text)
{
	const bool is_main = slice_starts(header, "thread 'main'");
	const bool is_echo = reader_input_has(reader, header);

	/* A panic's message may quote an input that imitates a panic. */
	if (is_echo && !reader->report.is_echo && reader->state != OUTSIDE &&
	    reader->state != IN_BACKTRACE)
		return 0;
	TRY(reader_open(reader, TOOL_RUST, is_main ? ENDS_PROCESS : ENDS_THREAD));
	reader->report.is_echo = is_echo;
	reader->report.is_panic = true;
	reader->report.class = bug_class_named("panic");
	if (slice_skip(&text, "'"))
		return read_old_header(reader, text);
	reader->state = EXPECTS_MESSAGE;
	slice_cut_end(&text, ":");
	return set_place(reader, text);
}

static int read_abort(struct reader *reader, struct slice text, const char *class)
{
	TRY(reader_open(reader, TOOL_RUST, ENDS_WITH_SIGNAL));
	TRY(reader_set_headline(reader, bug_class_named(class), text));
	reader_check_echo(reader, text);
	reader->is_report = true;
	return reader_submit(reader);
}

static int read_message(struct reader *reader, struct slice line)
{
	if (reader->state == EXPECTS_PLACE) {
		const struct slice place = find_old_place(line);

		if (place.size == 0 || (!reader->report.is_echo && reader_input_has(reader, line)))
			return 0;
		reader->state = IN_MESSAGE;
		return set_place(reader, place);
	}
	if (slice_ends(line, "stack backtrace:")) {
		stack_release(&reader->report.stacks[STACK_CRASH]);
		reader->stack = &reader->report.stacks[STACK_CRASH];
		reader->report.has_backtrace = true;
		reader->state = IN_BACKTRACE;
		reader->has_kept_frame = false;
	} else if (reader->state == EXPECTS_MESSAGE) {
		reader->state = IN_MESSAGE;
		if (line.size > reader->margin)
			line = slice_between(line.at + reader->margin, slice_end(line));
		TRY(set_message(reader, line));
		return LINE_TAKEN;
	} else if (slice_find(line, "note: run with `RUST_BACKTRACE=") &&
		   !reader_input_has(reader, line)) {
		return reader_submit(reader);
	}
	return 0;
}

int rust_read_line(struct reader *reader, struct slice line)
{
	const char *thread = slice_find(line, "thread '");
	const struct slice allocation = line_from(line, "memory allocation of ");
	const struct slice header = slice_between(thread ? thread : line.at, slice_end(line));
	struct slice rest = header;

	if (thread && slice_skip_past(&rest, " panicked at ")) {
		reader->margin = (size_t)(thread - line.at);
		TRY(read_header(reader, header, rest));
		return LINE_TAKEN;
	}
	if (thread && slice_ends(line, " has overflowed its stack"))
		return read_abort(reader, header, "stack-overflow");
	if (slice_ends(allocation, " bytes failed"))
		return read_abort(reader, allocation, "allocation-failure");
	if (reader->state == IN_BACKTRACE &&
	    !(reader_saw_only_echo(reader) && slice_ends(line, "stack backtrace:")))
		return read_backtrace(reader, line);
	return reader->state == OUTSIDE ? 0 : read_message(reader, line);
}

void rust_mark_library_frames(struct stack *stack)
{
	for (size_t i = 0; i < stack->count; i++) {
		struct stack_frame *frame = &stack->frames[i];

		if (frame->function)
			frame->origin = is_library_function(slice_of(frame->function)) ||
							(frame->file &&
							 is_library_file(slice_of(frame->file)))
						? FRAME_OF_RUNTIME
						: FRAME_OF_PROGRAM;
	}
}

static bool is_at(const struct stack_frame *frame, const struct stack_frame *place)
{
	return frame->file && place->file && frame->line == place->line &&
	       strcmp(path_last_name(frame->file), path_last_name(place->file)) == 0;
}

/*
 * The place in the first line is known even without debug information. If it is the program's, it
 * is the site: the frames above it are of #[track_caller] functions.
 */
int rust_complete(struct report *report)
{
	struct stack *stack = &report->stacks[STACK_CRASH];
	struct stack_frame *site = (struct stack_frame *)stack_site(stack);
	const struct stack_frame *place = stack_site(&report->place);

	if (!place)
		return 0;
	for (size_t i = 0; i < stack->count; i++) {
		if (!is_at(&stack->frames[i], place))
			continue;
		stack->frames[i].origin = FRAME_OF_PROGRAM;
		while (i-- > 0)
			stack->frames[i].origin = FRAME_OF_RUNTIME;
		return 0;
	}
	if (!site || site->file)
		return stack_take_first(stack, &report->place);
	return stack_frame_copy_place(site, place);
}
