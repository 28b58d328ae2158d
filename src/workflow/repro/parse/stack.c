/*
 * A frame is written in one of these ways, perhaps with (BuildId: ...) after it:
 *
 *	#0 0x4f5 in FUNCTION FILE:LINE:COLUMN	#0 0x4f5 in FUNCTION (MODULE+0x5)
 *	#0 0x4f5  (MODULE+0x5)			#0 FUNCTION FILE:LINE:COLUMN (MODULE+0x5)
 *
 * Both a C++ name and a path may hold spaces and brackets, so it is read from its end.
 */
#include "workflow/repro/parse/stack.h"

#include "base/buffer.h"

#define HEX_DIGITS "0123456789abcdef"
/* Names of templates run to thousands of letters. */
#define MAX_NAME_LENGTH 8192

void stack_drop_first(struct stack *stack, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		free(stack->frames[i].function);
		free(stack->frames[i].file);
		free(stack->frames[i].module);
	}
	stack->count -= count;
	if (stack->count > 0)
		memmove(stack->frames, stack->frames + count,
			stack->count * sizeof(*stack->frames));
}

void stack_release(struct stack *stack)
{
	stack_drop_first(stack, stack->count);
	free(stack->frames);
	*stack = (struct stack){ 0 };
}

void stack_move(struct stack *to, struct stack *from)
{
	stack_release(to);
	*to = *from;
	*from = (struct stack){ 0 };
}

void stack_reverse(struct stack *stack)
{
	for (size_t i = 0; i < stack->count / 2; i++) {
		const struct stack_frame frame = stack->frames[i];

		stack->frames[i] = stack->frames[stack->count - 1 - i];
		stack->frames[stack->count - 1 - i] = frame;
	}
}

int stack_take_first(struct stack *stack, struct stack *from)
{
	if (!ARRAY_ADD(stack->frames, stack->count))
		return -1;
	memmove(stack->frames + 1, stack->frames, (stack->count - 1) * sizeof(*stack->frames));
	stack->frames[0] = from->frames[0];
	from->frames[0] = (struct stack_frame){ 0 };
	stack_release(from);
	return 0;
}

bool stack_line_read(struct slice *line, int64_t *number)
{
	for (struct slice rest = *line; slice_skip_past(&rest, "#");) {
		const char *mark = rest.at - 1;

		if ((mark > line->at && mark[-1] != ' ' && mark[-1] != '\t') ||
		    !slice_skip_number(&rest, number) || !slice_skip(&rest, " "))
			continue;
		if (!slice_starts(rest, "0x") && !slice_find(rest, "+0x"))
			return false;
		*line = slice_trim(rest);
		return true;
	}
	return false;
}

int stack_set_field(char **field, struct slice text)
{
	text = slice_trim(text);
	if (text.size == 0 || slice_is(text, "<null>") || slice_is(text, "??"))
		return 0;
	*field = strndup(text.at, text.size < MAX_NAME_LENGTH ? text.size : MAX_NAME_LENGTH);
	return *field ? 0 : -1;
}

/* Returns the parenthesis that matches the one at the end of `text`, or NULL. */
static const char *find_opening(struct slice text)
{
	size_t depth = 0;

	if (text.size == 0 || slice_end(text)[-1] != ')')
		return NULL;
	for (const char *at = slice_end(text); at-- > text.at;) {
		depth += *at == ')';
		if (*at == '(' && --depth == 0)
			return at;
	}
	return NULL;
}

static int cut_module(struct slice *text, struct stack_frame *frame)
{
	const char *open = find_opening(*text);
	struct slice inside, offset;

	if (open && slice_starts(slice_between(open, slice_end(*text)), "(BuildId:")) {
		*text = slice_trim(slice_between(text->at, open));
		open = find_opening(*text);
	}
	if (!open || (open > text->at && open[-1] != ' '))
		return 0;
	inside = slice_between(open + 1, slice_end(*text) - 1);
	offset.at = memrchr(inside.at, '+', inside.size);
	offset = slice_between(offset.at ? offset.at : slice_end(inside), slice_end(inside));
	if (!slice_starts(offset, "+0x") && !slice_is(inside, "<unknown module>"))
		return 0;
	*text = slice_trim(slice_between(text->at, open));
	if (offset.size == 0)
		return 0;
	/* The closing bracket ends the number. */
	frame->offset = strtoull(offset.at + 1, NULL, 16);
	return stack_set_field(&frame->module, slice_between(inside.at, offset.at));
}

static bool cut_number(struct slice *text, int64_t *number)
{
	const char *colon = text->size ? memrchr(text->at, ':', text->size) : NULL;
	struct slice digits = slice_between(colon ? colon + 1 : slice_end(*text), slice_end(*text));
	int64_t value = 0;

	/* addr2line has a question mark for a line that it does not know. */
	if (!slice_is(digits, "?") && (!slice_skip_number(&digits, &value) || digits.size > 0))
		return false;
	*number = value;
	*text = slice_between(text->at, colon);
	return true;
}

static bool cut_line_and_column(struct slice *text, struct stack_frame *frame)
{
	int64_t last;

	if (!cut_number(text, &last))
		return false;
	if (cut_number(text, &frame->line))
		frame->column = last;
	else
		frame->line = last;
	return true;
}

/* No word of a function name starts with a slash. A relative path is assumed to be one word. */
static const char *find_file(struct slice text)
{
	const char *space = slice_find(text, " /");

	if (!space && text.size > 0 && text.at[0] != '/')
		space = memrchr(text.at, ' ', text.size);
	return space ? space + 1 : text.at;
}

static bool is_file_name(struct slice word)
{
	return slice_is(word, "<null>") || slice_starts(word, "/") ||
	       ((slice_find(word, ".") || slice_find(word, "/")) &&
		isalnum(slice_end(word)[-1] & 0x7f));
}

static int read_frame(struct slice text, struct stack_frame *frame)
{
	const char *file;
	bool has_line;

	if (slice_skip(&text, "0x")) {
		slice_skip_any(&text, HEX_DIGITS);
		slice_skip(&text, " in ");
	}
	text = slice_trim(text);
	TRY(cut_module(&text, frame));
	has_line = cut_line_and_column(&text, frame);
	file = find_file(text);
	if (!has_line && (file == text.at || !is_file_name(slice_between(file, slice_end(text)))))
		file = slice_end(text);
	TRY(stack_set_field(&frame->file, slice_between(file, slice_end(text))));
	return stack_set_field(&frame->function, slice_between(text.at, file));
}

int stack_add(struct stack *stack, struct slice description)
{
	struct stack_frame *frame;

	if (stack->count == STACK_MAX_FRAMES)
		return 0;
	frame = ARRAY_ADD(stack->frames, stack->count);
	return frame ? read_frame(description, frame) : -1;
}

int stack_add_place(struct stack *stack, struct slice place)
{
	struct stack_frame *frame = ARRAY_ADD(stack->frames, stack->count);

	return frame ? stack_frame_set_place(frame, place) : -1;
}

int stack_frame_copy_place(struct stack_frame *frame, const struct stack_frame *from)
{
	frame->line = from->line;
	frame->column = from->column;
	return from->file ? stack_set_field(&frame->file, slice_of(from->file)) : 0;
}

int stack_frame_set_place(struct stack_frame *frame, struct slice place)
{
	if (!frame->module)
		TRY(cut_module(&place, frame));
	cut_line_and_column(&place, frame);
	return slice_is(place, "<unknown>") ? 0 : stack_set_field(&frame->file, place);
}

static struct slice without_parameters(struct slice name)
{
	const char *close = memrchr(name.at, ')', name.size);
	struct slice after = slice_between(close ? close + 1 : name.at, slice_end(name));
	const char *open = close ? find_opening(slice_between(name.at, close + 1)) : NULL;

	while (slice_skip(&after, " const") || slice_skip(&after, " volatile") ||
	       slice_skip_any(&after, " &"))
		continue;
	if (!open || open == name.at || after.size > 0)
		return name;
	/* gcc leaves some parameters out, and those of operator() are then its name. */
	if (open - name.at >= 8 && memcmp(open - 8, "operator", 8) == 0)
		return name;
	return slice_between(name.at, open);
}

static struct slice without_return_type(struct slice name)
{
	const char *start = name.at;
	int depth = 0;

	for (const char *at = name.at; at < slice_end(name); at++) {
		if (depth == 0 && slice_starts(slice_between(at, slice_end(name)), "operator") &&
		    (at == start || at[-1] == ':'))
			break;
		depth += (*at == '(' || *at == '<' || *at == '{') -
			 (*at == ')' || *at == '>' || *at == '}');
		/* What follows a method's parameters is a name inside it, such as a lambda's. */
		if (depth == 0 && *at == ' ' &&
		    !slice_starts(slice_between(at, slice_end(name)), " const::"))
			start = at + 1;
	}
	return slice_between(start, slice_end(name));
}

struct slice function_name(const char *function)
{
	static const char *const suffixes[] = { " [clone ", " (.",	   ".isra.", ".part.",
						".cold",    ".constprop.", ".llvm." };
	struct slice name = slice_of(function);

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++)
		name = slice_before(name, suffixes[i]);
	return without_return_type(without_parameters(name));
}

struct slice stack_frame_name(const struct stack_frame *frame)
{
	if (!frame->function)
		return slice_of("");
	return frame->origin == FRAME_NATIVE ? function_name(frame->function)
					     : slice_of(frame->function);
}

json_t *stack_to_json(const struct stack *stack)
{
	json_t *frames = json_array();

	for (size_t i = 0; i < stack->count; i++) {
		const struct stack_frame *frame = &stack->frames[i];
		json_t *one = json_pack(
			"{so so so so so so}", "function", json_text_or_null(frame->function),
			"file", json_text_or_null(frame->file), "line",
			json_integer_or_null(frame->line ? frame->line : -1), "column",
			json_integer_or_null(frame->column ? frame->column : -1), "module",
			json_text_or_null(frame->module), "offset",
			json_integer_or_null(frame->module ? (int64_t)frame->offset : -1));

		frames = json_with_item(frames, one);
	}
	return frames;
}
