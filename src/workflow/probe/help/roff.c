/*
 * Formats a manual page, since few images have the programs that would. It keeps what parse.c
 * needs: headings, tags and indentation. Each paragraph becomes one line.
 */
#include "workflow/probe/help/help.h"

#define BASE_INDENT 7
#define STEP 4
#define MAX_LEVELS 8

struct formatter {
	struct strlist *lines;
	struct buffer line;
	char name[HELP_MAX_NAME_LENGTH + 1]; /* what mdoc's .Nm stands for */
	size_t level;
	size_t sections;
	bool in_body;	  /* of a tagged paragraph */
	bool awaits_tag;  /* the next text is the tag */
	bool is_extended; /* the tag goes on until .Xc */
	bool is_literal;  /* each input line is an output line */
	bool in_synopsis;
	bool joins; /* no space goes before the next word */
	bool in_definition;
	size_t conditions; /* depth of the blocks that are being skipped */
};

static void formatter_release(struct formatter *out)
{
	buffer_release(&out->line);
}

/* Unlike help_word_in(), this tells .br from .BR. */
static bool is_among(struct slice name, const char *names)
{
	for (struct slice rest = slice_of(names); rest.size > 0;) {
		const struct slice known = slice_split(&rest, ' ');

		if (known.size == name.size && memcmp(known.at, name.at, name.size) == 0)
			return true;
	}
	return false;
}

static int end_line(struct formatter *out)
{
	const size_t level = (out->level < MAX_LEVELS ? out->level : MAX_LEVELS) + out->in_body;
	const struct slice text = slice_trim(slice_of(buffer_text(&out->line)));

	if (text.size == 0)
		return 0;
	TRY(strlist_take(out->lines, format_text("%*s%.*s", (int)(BASE_INDENT + STEP * level), "",
						 (int)text.size, text.at)));
	buffer_resize(&out->line, 0);
	return 0;
}

static int end_paragraph(struct formatter *out)
{
	TRY(end_line(out));
	return strlist_add(out->lines, "");
}

/* Skips the name in an escape, which is "x", "(xx" or "[name]". */
static struct slice take_escape_name(struct slice *text)
{
	struct slice name;

	if (slice_skip(text, "["))
		return slice_split(text, ']');
	name.size = slice_skip(text, "(") ? 2 : 1;
	name = (struct slice){ text->at, name.size < text->size ? name.size : text->size };
	*text = slice_between(slice_end(name), slice_end(*text));
	return name;
}

static const char *character_named(struct slice name)
{
	static const char *const characters[][2] = {
		{ "aq Aq cq oq", "'" },
		{ "dq lq rq L\" R\" C` C'", "\"" },
		{ "em en hy mi --", "-" },
		{ "ba bv or", "|" },
		{ "bu", "*" },
		{ "ti", "~" },
		{ "ha", "^" },
		{ "rs", "\\" },
		{ "la", "<" },
		{ "ra", ">" },
		{ "lB", "[" },
		{ "rB", "]" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(characters); i++)
		if (is_among(name, characters[i][0]))
			return characters[i][1];
	return "";
}

/* Only its font tells a value from the flag that it is attached to. */
static int start_italics(struct formatter *out, struct slice next)
{
	const char *text = buffer_text(&out->line);
	size_t start = out->line.size;

	while (start > 0 && out->line.size - start < HELP_MAX_NAME_LENGTH &&
	       is_one_of(text[start - 1], ALPHANUMERIC "-"))
		start--;
	if (text[start] != '-' || !is_one_of(text[out->line.size - 1], ALPHANUMERIC) ||
	    next.size == 0 || !is_one_of(next.at[0], ALPHANUMERIC))
		return 0;
	return buffer_printf(&out->line, "=");
}

static int append_escape(struct formatter *out, struct slice *text)
{
	char letter;

	if (slice_starts(*text, "(") || slice_starts(*text, "[") || slice_skip(text, "*"))
		return buffer_printf(&out->line, "%s", character_named(take_escape_name(text)));
	letter = take_escape_name(text).at[0];
	if (letter == '"' || letter == '#') {
		*text = slice_between(slice_end(*text), slice_end(*text));
	} else if (is_one_of(letter, "fFmMnk")) {
		if (slice_is(take_escape_name(text), "I") && letter == 'f')
			return start_italics(out, *text);
	} else if (letter == 's') {
		slice_skip_any(text, "+-");
		take_escape_name(text);
	} else if (is_one_of(letter, "hvwlXN") && slice_skip(text, "'")) {
		slice_split(text, '\'');
	} else if (letter == 'c') {
		out->joins = true;
	} else if (is_one_of(letter, "-.'`\\e ~0")) {
		letter = (char)(is_one_of(letter, "~0") ? ' ' : letter == 'e' ? '\\' : letter);
		return buffer_append(&out->line, &letter, 1);
	}
	return 0;
}

static int append(struct formatter *out, struct slice text, bool is_italic)
{
	if (out->line.size > 0 && !out->joins)
		TRY(buffer_printf(&out->line, " "));
	out->joins = false;
	if (is_italic)
		TRY(start_italics(out, text));
	while (text.size > 0) {
		const struct slice plain = slice_split(&text, '\\');

		TRY(buffer_append(&out->line, plain.at, plain.size));
		if (text.size > 0)
			TRY(append_escape(out, &text));
	}
	return 0;
}

static struct slice take_argument(struct slice *rest)
{
	size_t size = 0;
	struct slice argument;

	slice_skip_any(rest, " \t");
	if (slice_skip(rest, "\""))
		return slice_split(rest, '"');
	while (size < rest->size && !is_one_of(rest->at[size], " \t"))
		size += rest->at[size] == '\\' && size + 1 < rest->size ? 2 : 1;
	argument = (struct slice){ rest->at, size };
	*rest = slice_between(slice_end(argument), slice_end(*rest));
	return argument;
}

static int end_text(struct formatter *out)
{
	if (out->joins || out->is_extended || out->line.size == 0 ||
	    (!out->awaits_tag && !out->is_literal))
		return 0;
	TRY(end_line(out));
	out->in_body |= out->awaits_tag;
	out->awaits_tag = false;
	return 0;
}

/* A macro such as .BI alternates between two fonts, and joins its arguments. */
static int append_in_fonts(struct formatter *out, struct slice fonts, struct slice rest)
{
	for (size_t i = 0; rest.size > 0; i++) {
		out->joins |= i > 0 && fonts.size > 1 && fonts.at[0] != 'S';
		TRY(append(out, take_argument(&rest), fonts.at[i % fonts.size] == 'I'));
	}
	return end_text(out);
}

static int append_mdoc_word(struct formatter *out, struct slice word, struct slice rest)
{
	const bool opens = slice_is(word, "Op") || slice_is(word, "Oo");

	if (opens || slice_is(word, "Fl")) {
		TRY(append(out, slice_of(opens ? "[" : "-"), false));
		out->joins = opens || rest.size > 0;
	} else if (slice_is(word, "Oc")) {
		return buffer_printf(&out->line, "]");
	} else if (slice_is(word, "Nm")) {
		TRY(out->in_synopsis ? end_line(out) : 0);
		return rest.size > 0 ? 0 : append(out, slice_of(out->name), false);
	} else if (slice_is(word, "Nd")) {
		return append(out, slice_of("-"), false);
	} else if (slice_is(word, "Ns")) {
		out->joins = true;
	} else if (slice_is(word, "Xo") || slice_is(word, "Xc")) {
		out->is_extended = slice_is(word, "Xo");
	} else if (slice_is(word, "Ar") && rest.size == 0) {
		return append(out, slice_of("<file>"), false);
	}
	return 0;
}

static bool is_mdoc_macro(struct slice word)
{
	return word.size == 2 && is_one_of(word.at[0], UPPER_CASE) &&
	       is_one_of(word.at[1], LOWER_CASE);
}

static int append_mdoc(struct formatter *out, struct slice rest)
{
	size_t open_brackets = 0;

	for (bool is_operand = false; rest.size > 0;) {
		const struct slice word = take_argument(&rest);

		if (is_mdoc_macro(word)) {
			open_brackets += slice_is(word, "Op");
			is_operand = slice_is(word, "Ar");
			TRY(append_mdoc_word(out, word, rest));
		} else if (is_operand && word.size > 0 && is_one_of(word.at[0], ALPHANUMERIC)) {
			TRY(append(out, slice_of("<"), false));
			out->joins = true;
			TRY(append(out, word, false));
			TRY(buffer_printf(&out->line, ">"));
		} else {
			out->joins |= word.size == 1 && is_one_of(word.at[0], ".,:;)");
			TRY(append(out, word, false));
		}
	}
	while (open_brackets-- > 0)
		TRY(buffer_printf(&out->line, "]"));
	return end_text(out);
}

static int start_section(struct formatter *out, struct slice rest)
{
	TRY(end_paragraph(out));
	out->level = 0;
	out->in_body = out->awaits_tag = out->is_literal = out->is_extended = false;
	while (rest.size > 0)
		TRY(append(out, take_argument(&rest), false));
	out->in_synopsis = strcasecmp(buffer_text(&out->line), "SYNOPSIS") == 0;
	TRY(strlist_add(out->lines, buffer_text(&out->line)));
	if (out->line.size > 0)
		buffer_resize(&out->line, 0);
	return 0;
}

static int start_paragraph(struct formatter *out, struct slice name, struct slice rest)
{
	const struct slice tag = slice_is(name, "IP") ? take_argument(&rest) : slice_of("");

	TRY(slice_is(name, "TQ") ? end_line(out) : end_paragraph(out));
	out->awaits_tag = is_among(name, "TP TQ It") || tag.size > 0;
	out->in_body = slice_is(name, "IP") && tag.size == 0;
	if (slice_is(name, "It"))
		return append_mdoc(out, rest);
	TRY(append(out, slice_is(name, "SY") ? take_argument(&rest) : tag, false));
	return end_text(out);
}

static int run_request(struct formatter *out, struct slice line)
{
	struct slice rest = line;
	const struct slice name = take_argument(&rest);

	if (is_among(name, "de de1 ig am")) {
		out->in_definition = true;
	} else if (is_among(name, "SH Sh")) {
		out->sections++;
		return start_section(out, rest);
	} else if (slice_is(name, "SS") && out->sections == 1) {
		/* A page that was made from Markdown can have everything under NAME. */
		return start_section(out, rest);
	} else if (is_among(name, "SS Ss PP P LP HP TP TQ IP SY It")) {
		return start_paragraph(out, name, rest);
	} else if (is_among(name, "sp Sp Pp")) {
		return end_paragraph(out);
	} else if (is_among(name, "br nf fi EX EE Bd Ed")) {
		TRY(end_line(out));
		out->is_literal =
			slice_is(name, "br") ? out->is_literal : is_among(name, "nf EX Bd");
	} else if (slice_is(name, "RS") || slice_is(name, "RE")) {
		TRY(end_line(out));
		out->level = slice_is(name, "RS") ? out->level + 1 : out->level - (out->level > 0);
	} else if (slice_is(name, "El")) {
		TRY(end_paragraph(out));
		out->in_body = false;
	} else if (is_among(name, "B I SM SB BR BI IR IB RB RI")) {
		return append_in_fonts(out, name, rest);
	} else if (slice_is(name, "OP")) {
		TRY(buffer_printf(&out->line, " ["));
		out->joins = true;
		TRY(append_in_fonts(out, slice_of("B"), rest));
		return buffer_printf(&out->line, "]");
	} else if (is_mdoc_macro(name) && !is_among(name, "Dd Dt Os Bl Bk Ek Sm Vb Ve Tg")) {
		if (slice_is(name, "Nm") && !out->name[0] && rest.size > 1 &&
		    rest.size <= HELP_MAX_NAME_LENGTH)
			memcpy(out->name, rest.at + 1, rest.size - 1);
		return append_mdoc(out, line);
	}
	return 0;
}

/* Skips definitions and conditions, except for a single request that is meant for terminals. */
static bool is_skipped(struct formatter *out, struct slice *line)
{
	const bool was_skipping = out->conditions > 0 || out->in_definition;
	const bool opens = slice_find(*line, "\\{");

	out->in_definition &= !slice_starts(*line, "..");
	out->conditions += opens;
	out->conditions -= slice_find(*line, "\\}") && out->conditions > 0;
	if (slice_starts(*line, ".ie n .") || slice_starts(*line, ".if n ."))
		*line = slice_between(line->at + strlen(".if n "), slice_end(*line));
	return was_skipping || opens;
}

int help_format_manual(const char *source, struct strlist *lines)
{
	AUTO(formatter_release) struct formatter out = { .lines = lines };

	TRY(strlist_add(lines, "MANUAL(1)"));
	for (struct slice rest = slice_of(source); rest.size > 0;) {
		struct slice line = slice_split(&rest, '\n');

		while (line.size > 0 && is_one_of(line.at[line.size - 1], " \r"))
			line.size--;
		if (is_skipped(&out, &line))
			continue;
		if (slice_skip(&line, ".") || slice_skip(&line, "'")) {
			TRY(run_request(&out, line));
		} else if (line.size == 0) {
			TRY(end_paragraph(&out));
		} else {
			TRY(append(&out, line, false));
			TRY(end_text(&out));
		}
	}
	return end_line(&out);
}
