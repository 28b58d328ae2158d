/*
 * Arranges commands and files in trees. Both are flattened below DEPTH_MAX, which bounds the
 * recursion.
 */
#include <stdlib.h>
#include <string.h>

#include "workflow/audit/report/html.h"
#include "json/object.h"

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

static json_t *view_of_commands(const json_t *commands, const struct node *nodes, size_t parent)
{
	json_t *views = json_array();

	for (size_t i = nodes[parent].first_child; i > 0; i = nodes[i].next_sibling) {
		const json_t *command = json_array_get(commands, i - 1);
		const json_t *started_by = json_array_get(commands, count_at(command, "parent"));
		const struct phrase line = phrase_argv(member(command, "argv"));
		const size_t program = strcspn(line.text, " ");
		json_t *view = json_object_of((const struct json_member[]){
			{ "path", json_string(text_at(command, "path")) },
			{ "program", json_stringn(line.text, program) },
			{ "arguments", json_string(line.text + program) },
			{ "is_truncated", json_boolean(is_true_at(command, "argv_truncated")) },
			{ "at", json_string(phrase_duration(amount_at(command, "at_ms")).text) },
			{ "pid", json_integer((json_int_t)count_at(command, "pid")) },
			{ "parent_pid", json_integer((json_int_t)count_at(started_by, "pid")) },
			{ "is_flattened", json_boolean(nodes[i].is_flattened) },
			{ "is_open", json_boolean(parent == 0 ||
						  nodes[i].descendants <= MAX_OPEN_BRANCH_SIZE) },
			{ "children", view_of_commands(commands, nodes, i) },
			{ 0 },
		});

		views = json_with_item(views, view);
	}
	return views;
}

json_t *html_process_tree(const json_t *report)
{
	const json_t *commands = member(report, "commands");
	AUTO_FREE struct node *nodes = calloc(json_array_size(commands) + 1, sizeof(*nodes));

	if (!nodes)
		return NULL;
	link_nodes(nodes, commands);
	return view_of_commands(commands, nodes, 0);
}

struct entry {
	const char *path;
	const json_t *change;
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

/* What a package adds is its own text, such as a licence, and would bury the changes that matter.
 */
static bool shows_contents(const json_t *change)
{
	return !is_true_at(change, "packaged") || !member_equals(change, "change", "added");
}

static const char *diff_of(const json_t *change)
{
	return shows_contents(change) ? text_at(change, "diff") : "";
}

/* `change` is NULL for a directory that has not changed itself. */
static json_t *view_of_name(const json_t *change, const char *name, size_t size)
{
	const bool is_directory = !change || member_equals(change, "type", "directory");

	return json_object_of((const struct json_member[]){
		{ "name", json_stringn(name, size) },
		{ "needs_slash", json_boolean(is_directory && size > 0 && name[size - 1] != '/') },
		{ "is_added", json_boolean(member_equals(change, "change", "added")) },
		{ "is_modified", json_boolean(member_equals(change, "change", "modified")) },
		{ "is_deleted", json_boolean(member_equals(change, "change", "deleted")) },
		{ "details", json_string(phrase_change(change).text) },
		{ "diff", json_string(diff_of(change)) },
		{ "diff_omitted",
		  json_string(shows_contents(change) ? text_at(change, "diff_omitted") : "") },
		{ 0 },
	});
}

static json_t *view_of_file(const struct entry *entry, size_t from, int *open_diffs)
{
	const size_t diff_size = strlen(diff_of(entry->change));
	const bool is_open = diff_size > 0 && diff_size <= MAX_OPEN_DIFF_LENGTH &&
			     (*open_diffs)++ < MAX_OPEN_DIFFS;
	json_t *view = view_of_name(entry->change, entry->path + from, strlen(entry->path + from));

	return json_with(json_with(view, "is_open", json_boolean(is_open)), "children",
			 json_null());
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
static json_t *view_of_entries(const struct entry *first, const struct entry *end, size_t from,
			       int depth, int *open_diffs)
{
	json_t *views = json_array();

	for (const struct entry *next; first < end; first = next) {
		size_t length;
		bool is_listed;
		json_t *view;

		next = depth < DEPTH_MAX ? end_of_branch(first, end, from) : first + 1;
		length = shared_length(first->path, next[-1].path);
		is_listed = !first->path[length];
		if (next == first + 1 || (is_listed && !first[1].path[length])) {
			views = json_with_item(views, view_of_file(first, from, open_diffs));
			next = first + 1;
			continue;
		}
		view = view_of_name(is_listed ? first->change : NULL, first->path + from,
				    length - from);
		view = json_with(view, "is_open",
				 json_boolean(next - first <= MAX_OPEN_BRANCH_SIZE));
		view = json_with(view, "is_listed", json_boolean(is_listed));
		view = json_with(view, "below", json_integer(next - first - is_listed));
		view = json_with(view, "children",
				 view_of_entries(first + is_listed, next, length + 1, depth + 1,
						 open_diffs));
		views = json_with_item(views, view);
	}
	return views;
}

json_t *html_file_tree(const json_t *report)
{
	const json_t *changes = member(report, "changes");
	const size_t count = json_array_size(changes);
	AUTO_FREE struct entry *entries = calloc(count + 1, sizeof(*entries));

	if (!entries)
		return NULL;
	FOR_EACH (change, changes)
		entries[change_at] = (struct entry){ text_at(change, "path"), change };
	qsort(entries, count, sizeof(*entries), compare_entries);
	return view_of_entries(entries, entries + count, 0, 0, &(int){ 0 });
}
