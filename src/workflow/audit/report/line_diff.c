/* The greedy search of Myers, "An O(ND) Difference Algorithm and Its Variations" (1986). */
#include "workflow/audit/report/line_diff.h"

#include <stdbool.h>
#include <string.h>

#define CONTEXT 3
#define MAX_EDITS 1000
#define MAX_STEPS 2000000

struct line {
	const char *start;
	size_t size; /* with its newline */
	bool is_common;
};

struct side {
	struct line *lines;
	int count;
};

/* A position, given as the number of lines before it on each side. */
struct point {
	int before;
	int after;
};

static void side_release(struct side *side)
{
	free(side->lines);
}

static int split(const char *text, struct side *side)
{
	size_t count = 0;

	while (text && *text) {
		struct line *line = ARRAY_ADD(side->lines, count);
		const char *end = strchrnul(text, '\n');

		if (!line)
			return -1;
		line->start = text;
		line->size = (size_t)(end - text) + (*end == '\n');
		text += line->size;
	}
	side->count = (int)count;
	return 0;
}

static bool is_equal(const struct line *a, const struct line *b)
{
	return a->size == b->size && memcmp(a->start, b->start, a->size) == 0;
}

/* Removes the common prefix and suffix from both sides. */
static void trim(struct side *a, struct side *b)
{
	for (; a->count > 0 && b->count > 0 && is_equal(a->lines, b->lines); a->count--, b->count--)
		a->lines++->is_common = b->lines++->is_common = true;
	while (a->count > 0 && b->count > 0 &&
	       is_equal(&a->lines[a->count - 1], &b->lines[b->count - 1]))
		a->lines[--a->count].is_common = b->lines[--b->count].is_common = true;
}

/* Returns the slot for the furthest x that a path with `edits` edits reaches on `diagonal`. */
static int *reach(int *table, int edits, int diagonal)
{
	return &table[edits * (edits + 1) / 2 + (diagonal + edits) / 2];
}

/* Returns the x of that path just after its last edit, and sets `from` to its previous diagonal. */
static int last_edit(int *table, int edits, int diagonal, int *from)
{
	bool inserts;

	if (edits == 0)
		return *from = 0;
	inserts = diagonal == -edits ||
		  (diagonal != edits &&
		   *reach(table, edits - 1, diagonal - 1) < *reach(table, edits - 1, diagonal + 1));
	*from = inserts ? diagonal + 1 : diagonal - 1;
	return *reach(table, edits - 1, *from) + !inserts;
}

static void mark_path(const struct side *a, const struct side *b, int *table, int edits)
{
	for (int diagonal = a->count - b->count, from; edits >= 0; edits--, diagonal = from)
		for (int x = last_edit(table, edits, diagonal, &from);
		     x < *reach(table, edits, diagonal); x++)
			a->lines[x].is_common = b->lines[x - diagonal].is_common = true;
}

/* If the search gives up, everything between the common prefix and suffix counts as replaced. */
static int mark_common(struct side a, struct side b)
{
	AUTO_FREE int *table = NULL;
	int steps = 0;
	int max_edits;

	trim(&a, &b);
	if (a.count == 0 || b.count == 0)
		return 0;
	max_edits = a.count + b.count < MAX_EDITS ? a.count + b.count : MAX_EDITS;
	table = calloc((size_t)(max_edits + 1) * (size_t)(max_edits + 2) / 2, sizeof(*table));
	if (!table)
		return -1;
	for (int edits = 0; edits <= max_edits && steps < MAX_STEPS; edits++) {
		for (int diagonal = -edits, from; diagonal <= edits; diagonal += 2) {
			int x = last_edit(table, edits, diagonal, &from);

			for (; x < a.count && x - diagonal < b.count &&
			       is_equal(&a.lines[x], &b.lines[x - diagonal]);
			     steps++)
				x++;
			*reach(table, edits, diagonal) = x;
			if (x == a.count && x - diagonal == b.count) {
				mark_path(&a, &b, table, edits);
				return 0;
			}
		}
	}
	return 0;
}

static bool is_edited(const struct side *side, int at)
{
	return at < side->count && !side->lines[at].is_common;
}

static int count_common(const struct side *a, const struct side *b, struct point at)
{
	int count = 0;

	while (at.before + count < a->count && !is_edited(a, at.before + count) &&
	       !is_edited(b, at.after + count))
		count++;
	return count;
}

static struct point moved(struct point point, int lines)
{
	return (struct point){ point.before + lines, point.after + lines };
}

static bool is_end(const struct side *a, const struct side *b, struct point at)
{
	return at.before == a->count && at.after == b->count;
}

/* `at` is a hunk's first edit. Edits whose contexts would touch share the hunk. */
static struct point end_of_hunk(const struct side *a, const struct side *b, struct point at)
{
	for (;;) {
		int common;

		while (is_edited(a, at.before))
			at.before++;
		while (is_edited(b, at.after))
			at.after++;
		common = count_common(a, b, at);
		if (common > 2 * CONTEXT || is_end(a, b, moved(at, common)))
			return moved(at, common < CONTEXT ? common : CONTEXT);
		at = moved(at, common);
	}
}

static int put_line(char sign, const struct line *line, struct buffer *out)
{
	const bool is_ended = line->start[line->size - 1] == '\n';

	TRY(buffer_append(out, &sign, 1));
	TRY(buffer_append(out, line->start, line->size));
	return is_ended ? 0 : buffer_printf(out, "\n\\ No newline at end of file\n");
}

static int put_range(const char *lead, int start, int count, struct buffer *out)
{
	if (count == 1)
		return buffer_printf(out, "%s%d", lead, start + 1);
	return buffer_printf(out, "%s%d,%d", lead, start + (count > 0), count);
}

static int put_hunk(const struct side *a, const struct side *b, struct point at, struct point end,
		    struct buffer *out)
{
	TRY(put_range("@@ -", at.before, end.before - at.before, out));
	TRY(put_range(" +", at.after, end.after - at.after, out));
	TRY(buffer_printf(out, " @@\n"));
	while (at.before < end.before || at.after < end.after) {
		if (is_edited(a, at.before)) {
			TRY(put_line('-', &a->lines[at.before++], out));
		} else if (is_edited(b, at.after)) {
			TRY(put_line('+', &b->lines[at.after++], out));
		} else {
			TRY(put_line(' ', &a->lines[at.before], out));
			at = moved(at, 1);
		}
	}
	return 0;
}

/* A newline in a name must not be able to forge lines of the diff. */
static int put_name(const char *lead, const char *path, struct buffer *out)
{
	TRY(buffer_printf(out, "%s", lead));
	for (; *path; path++)
		TRY(buffer_append(out, (unsigned char)*path < ' ' ? "?" : path, 1));
	return buffer_append(out, "\n", 1);
}

int line_diff(const char *path, const char *before, const char *after, struct buffer *out)
{
	AUTO(side_release) struct side a = { 0 };
	AUTO(side_release) struct side b = { 0 };

	if (strcmp(before ? before : "", after ? after : "") == 0)
		return 0;
	TRY(split(before, &a));
	TRY(split(after, &b));
	TRY(mark_common(a, b));
	TRY(put_name(before ? "--- a" : "--- ", before ? path : "/dev/null", out));
	TRY(put_name(after ? "+++ b" : "+++ ", after ? path : "/dev/null", out));
	for (struct point at = { 0, 0 };;) {
		const int common = count_common(&a, &b, at);
		const struct point edit = moved(at, common);

		if (is_end(&a, &b, edit))
			return 0;
		at = end_of_hunk(&a, &b, edit);
		TRY(put_hunk(&a, &b, moved(edit, common < CONTEXT ? -common : -CONTEXT), at, out));
	}
}
