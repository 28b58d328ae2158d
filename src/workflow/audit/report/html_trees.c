/*
 * Renders the trees of commands and of files. Both are flattened below DEPTH_MAX, which bounds the
 * recursion.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "workflow/audit/report/html.h"

enum { DEPTH_MAX = 12, MAX_OPEN_BRANCH_SIZE = 40, MAX_OPEN_DIFFS = 8, MAX_OPEN_DIFF_LENGTH = 1000 };

/* Node 0 is the root, and node N is command N - 1. As a child or sibling, 0 means none. */
struct node {
	size_t parent;
	size_t first_child;
	size_t next_sibling;
	size_t descendants;
	int depth;
	bool is_flattened;
};

static void link_nodes(struct node *nodes, const json_t *commands)
{
	const size_t count = json_array_size(commands);

	for (size_t i = 1; i <= count; i++) {
		size_t parent = (size_t)(amount_at(json_array_get(commands, i - 1), "parent") + 1);

		parent = parent < i ? parent : 0;
		nodes[i].is_flattened = nodes[parent].depth == DEPTH_MAX;
		nodes[i].parent = nodes[i].is_flattened ? nodes[parent].parent : parent;
		nodes[i].depth = nodes[nodes[i].parent].depth + 1;
	}
	for (size_t i = count; i > 0; i--) {
		struct node *parent = &nodes[nodes[i].parent];

		nodes[i].next_sibling = parent->first_child;
		parent->first_child = i;
		parent->descendants += nodes[i].descendants + 1;
	}
}

static void write_command(struct page *page, const json_t *commands, size_t index,
			  bool is_flattened)
{
	const json_t *command = json_array_get(commands, index);
	const struct phrase line = phrase_argv(member(command, "argv"));
	const int program = (int)strcspn(line.text, " ");

	page_wrap(page, "<code title=\"", text_at(command, "path"), "\">");
	page_wrap(page, "<b>", phrase_of("%.*s", program, line.text).text, "</b>");
	page_text(page, line.text + program);
	page_put(page, is_true_at(command, "argv_truncated") ? " ..." : "");
	page_printf(page, "</code><small>pid %" PRIu64, count_at(command, "pid"));
	if (is_flattened)
		page_printf(page, " from %" PRIu64,
			    count_at(json_array_get(commands, count_at(command, "parent")), "pid"));
	page_printf(page, " at %s</small>", phrase_duration(amount_at(command, "at_ms")).text);
}

static void write_children(struct page *page, const json_t *commands, const struct node *nodes,
			   size_t parent)
{
	page_put(page, "<ul>");
	for (size_t i = nodes[parent].first_child; i > 0; i = nodes[i].next_sibling) {
		const bool is_open = parent == 0 || nodes[i].descendants <= MAX_OPEN_BRANCH_SIZE;

		if (nodes[i].first_child > 0)
			page_printf(page, "<li><details%s><summary>", is_open ? " open" : "");
		else
			page_put(page, "<li><div>");
		write_command(page, commands, i - 1, nodes[i].is_flattened);
		page_put(page, nodes[i].first_child > 0 ? "</summary>" : "</div>\n");
		if (nodes[i].first_child > 0) {
			write_children(page, commands, nodes, i);
			page_put(page, "</details>\n");
		}
	}
	page_put(page, "</ul>");
}

void html_process_tree(struct page *page, const json_t *report)
{
	const json_t *commands = member(report, "commands");
	AUTO_FREE struct node *nodes = calloc(json_array_size(commands) + 1, sizeof(*nodes));

	page->has_failed |= !nodes;
	if (!nodes)
		return;
	link_nodes(nodes, commands);
	page_put(page, "<div class=\"tree\">");
	write_children(page, commands, nodes, 0);
	page_put(page, "</div>");
}

struct entry {
	const char *path;
	const json_t *change;
};

struct file_tree {
	struct page *page;
	int open_diffs;
};

/* Sorts "/" before any other byte, so that a directory's contents come straight after it. */
static int compare_entries(const void *left, const void *right)
{
	const unsigned char *a = (const unsigned char *)((const struct entry *)left)->path;
	const unsigned char *b = (const unsigned char *)((const struct entry *)right)->path;

	for (; *a && *a == *b; a++)
		b++;
	return (*a == '/' ? 1 : *a * 2) - (*b == '/' ? 1 : *b * 2);
}

static bool is_within(const char *path, const char *directory, size_t length)
{
	return strncmp(path, directory, length) == 0 && (path[length] == '/' || !path[length]);
}

/* Returns the length of the longest path that contains both. */
static size_t shared_length(const char *first, const char *last)
{
	size_t shared = 0;
	size_t at = 0;

	for (; first[at] && first[at] == last[at]; at++)
		shared = first[at] == '/' ? at : shared;
	return !first[at] && (!last[at] || last[at] == '/') ? at : shared;
}

static void write_diff(struct page *page, const char *diff)
{
	bool is_in_hunk = false;

	page_put(page, "<pre class=\"diff\">");
	for (size_t size; *diff; diff += size + (diff[size] == '\n')) {
		const char *tag = *diff == '+'	 ? "ins"
				  : *diff == '-' ? "del"
				  : *diff == '@' ? "i"
						 : "span";

		size = strcspn(diff, "\n");
		is_in_hunk |= *diff == '@';
		if (!is_in_hunk)
			continue;
		page_printf(page, "<%s>", tag);
		page_lines(page, diff, size);
		page_printf(page, "\n</%s>", tag);
	}
	page_put(page, "</pre>");
}

/* `change` is NULL for a directory that has not changed itself. */
static void write_name(struct page *page, const json_t *change, const char *name, size_t size)
{
	static const char *const marks[][2] = { { "added", "+" },
						{ "modified", "~" },
						{ "deleted", "-" } };
	AUTO_FREE char *copy = strndup(name, size);
	const bool is_directory = !change || member_equals(change, "type", "directory");

	page->has_failed |= !copy;
	for (size_t i = 0; i < ARRAY_SIZE(marks); i++)
		if (member_equals(change, "change", marks[i][0]))
			page_printf(page, "<b class=\"mark %s\" title=\"%s\">%s</b>", marks[i][0],
				    marks[i][0], marks[i][1]);
	page_wrap(page, "<code>", copy ? copy : "",
		  is_directory && size > 0 && name[size - 1] != '/' ? "/</code>" : "</code>");
	page_wrap(page, "<small>", phrase_change(change).text, "");
	if (member(change, "diff_omitted"))
		page_wrap(page, ", no diff: ", text_at(change, "diff_omitted"), "");
}

static void write_file(struct file_tree *tree, const struct entry *entry, size_t from)
{
	const char *diff = text_at(entry->change, "diff");
	struct page *page = tree->page;

	if (!diff[0])
		page_put(page, "<li><div>");
	else if (strlen(diff) <= MAX_OPEN_DIFF_LENGTH && tree->open_diffs++ < MAX_OPEN_DIFFS)
		page_put(page, "<li><details open><summary>");
	else
		page_put(page, "<li><details><summary>");
	write_name(page, entry->change, entry->path + from, strlen(entry->path + from));
	page_put(page, diff[0] ? "</small></summary>" : "</small></div>\n");
	if (diff[0]) {
		write_diff(page, diff);
		page_put(page, "</details>\n");
	}
}

/* Returns the end of the entries that share their next path component with the first. */
static const struct entry *end_of_branch(const struct entry *first, const struct entry *end,
					 size_t from)
{
	const char *name = first->path + from;
	const size_t length = *name ? 1 + strcspn(name + 1, "/") : 0;
	const struct entry *next = first + 1;

	while (next < end && length > 0 && is_within(next->path + from, name, length))
		next++;
	return next;
}

/* All the paths share their first `from` bytes. */
static void write_entries(struct file_tree *tree, const struct entry *first,
			  const struct entry *end, size_t from, int depth)
{
	struct page *page = tree->page;

	page_put(page, "<ul>");
	for (const struct entry *next; first < end; first = next) {
		size_t length;
		bool is_listed;

		next = depth < DEPTH_MAX ? end_of_branch(first, end, from) : first + 1;
		length = shared_length(first->path, next[-1].path);
		is_listed = !first->path[length];
		if (next == first + 1 || (is_listed && !first[1].path[length])) {
			write_file(tree, first, from);
			next = first + 1;
			continue;
		}
		page_printf(page, "<li><details%s><summary>",
			    next - first <= MAX_OPEN_BRANCH_SIZE ? " open" : "");
		write_name(page, is_listed ? first->change : NULL, first->path + from,
			   length - from);
		page_printf(page, "%s%td below</small></summary>", is_listed ? " · " : "",
			    next - first - is_listed);
		write_entries(tree, first + is_listed, next, length + 1, depth + 1);
		page_put(page, "</details>\n");
	}
	page_put(page, "</ul>");
}

void html_file_tree(struct page *page, const json_t *report)
{
	const json_t *changes = member(report, "changes");
	const size_t count = json_array_size(changes);
	AUTO_FREE struct entry *entries = calloc(count + 1, sizeof(*entries));

	page->has_failed |= !entries;
	if (!entries)
		return;
	FOR_EACH (change, changes)
		entries[change_at] = (struct entry){ text_at(change, "path"), change };
	qsort(entries, count, sizeof(*entries), compare_entries);
	page_put(page, "<div class=\"tree\">");
	write_entries(&(struct file_tree){ .page = page }, entries, entries + count, 0, 0);
	page_put(page, "</div>");
}
