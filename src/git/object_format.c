#include "git/object_format.h"

#include <limits.h>

#include "base/buffer.h"
#include "base/text/ascii.h"
#include "base/text/number.h"

#define ID_SIZE ((size_t)20)
#define OLD_FILE_MODE 0100664

bool take_id_line(struct slice *text, const char *key, git_oid *id)
{
	static const char digits[] = DIGITS "abcdef";
	struct slice rest = *text;

	if (!slice_skip(&rest, key) || rest.size <= 2 * ID_SIZE || rest.at[2 * ID_SIZE] != '\n')
		return false;
	*id = (git_oid){ 0 };
	for (size_t i = 0; i < 2 * ID_SIZE; i++) {
		if (!is_one_of(rest.at[i], digits))
			return false;
		id->id[i / 2] |=
			(unsigned char)((strchr(digits, rest.at[i]) - digits) << (i % 2 ? 0 : 4));
	}
	*text = slice_between(rest.at + 2 * ID_SIZE + 1, slice_end(rest));
	return true;
}

static bool take_person(struct slice *text, const char *key)
{
	struct slice line = slice_split(text, '\n');

	return slice_skip(&line, key) && slice_skip_past(&line, "<") &&
	       slice_skip_past(&line, "> ") && slice_skip_any(&line, DIGITS) &&
	       (slice_skip(&line, " +") || slice_skip(&line, " -")) &&
	       slice_skip_any(&line, DIGITS) && line.size == 0;
}

bool has_valid_authors(struct slice text)
{
	return !memchr(text.at, '\0', text.size) && take_person(&text, "author ") &&
	       take_person(&text, "committer ");
}

bool take_tree_item(struct slice *tree, struct tree_item *item)
{
	struct slice rest = *tree;
	const int64_t mode = parse_digits(slice_split(&rest, ' '), 8, UINT16_MAX);

	*item = (struct tree_item){ .mode = (unsigned)mode, .name = slice_split(&rest, '\0') };
	if (mode < 0 || rest.size < ID_SIZE)
		return false;
	memcpy(item->id.id, rest.at, ID_SIZE);
	*tree = slice_between(rest.at + ID_SIZE, slice_end(rest));
	return true;
}

/* macOS ignores U+200C to U+200F, U+202A to U+202E, U+206A to U+206F and U+FEFF in a name. */
static bool skip_ignorable(struct slice *name)
{
	const unsigned last = name->size >= 3 ? (unsigned char)name->at[2] : 0;
	const bool is_ignorable =
		(slice_starts(*name, "\xe2\x80") &&
		 ((last >= 0x8c && last <= 0x8f) || (last >= 0xaa && last <= 0xae))) ||
		(slice_starts(*name, "\xe2\x81") && last >= 0xaa && last <= 0xaf) ||
		slice_starts(*name, "\xef\xbb\xbf");

	if (is_ignorable)
		*name = slice_between(name->at + 3, slice_end(*name));
	return is_ignorable;
}

/* Windows ignores dots and spaces at the end, and what follows a colon. */
static bool is_spelling_of(struct slice name, const char *wanted)
{
	while (name.size > 0) {
		if (skip_ignorable(&name))
			continue;
		if (!*wanted || ascii_lower(*name.at) != *wanted++)
			break;
		name = slice_between(name.at + 1, slice_end(name));
		if (*wanted)
			continue;
		while (skip_ignorable(&name) || slice_skip_any(&name, ". "))
			continue;
		return name.size == 0 || *name.at == ':';
	}
	return false;
}

/* The branch may be pushed, and then checked out on any system. */
static const char *find_item_fault(const struct tree_item *item)
{
	if (item->mode != GIT_FILEMODE_TREE && item->mode != GIT_FILEMODE_BLOB &&
	    item->mode != GIT_FILEMODE_BLOB_EXECUTABLE && item->mode != GIT_FILEMODE_LINK &&
	    item->mode != GIT_FILEMODE_COMMIT && item->mode != OLD_FILE_MODE)
		return "has an entry of an unknown type";
	if (item->name.size == 0 || item->name.size >= PATH_MAX || slice_is(item->name, ".") ||
	    slice_is(item->name, "..") || slice_find(item->name, "/"))
		return "has an entry whose name is not that of a file";
	for (struct slice rest = item->name; rest.size > 0;) {
		const struct slice name = slice_split(&rest, '\\');

		if (is_spelling_of(name, ".git") || is_spelling_of(name, "git~1"))
			return "has an entry named .git";
		if (item->mode == GIT_FILEMODE_LINK && is_spelling_of(name, ".gitmodules"))
			return "has a symbolic link named .gitmodules";
	}
	return NULL;
}

/* A directory sorts as if its name ended in a slash. Every name has a NUL after it. */
static bool is_before(const struct tree_item *a, const struct tree_item *b)
{
	size_t i = 0;

	while (a->name.at[i] && a->name.at[i] == b->name.at[i])
		i++;
	return (a->name.at[i] || a->mode != GIT_FILEMODE_TREE ? (unsigned char)a->name.at[i]
							      : '/') <
	       (b->name.at[i] || b->mode != GIT_FILEMODE_TREE ? (unsigned char)b->name.at[i] : '/');
}

static int compare_names(const void *left, const void *right)
{
	return strcmp(*(const char *const *)left, *(const char *const *)right);
}

const char *find_tree_fault(struct slice tree)
{
	AUTO_FREE const char **names = NULL;
	struct tree_item item, previous = { 0 };
	size_t count = 0;

	for (; tree.size > 0; previous = item) {
		const char *fault =
			take_tree_item(&tree, &item) ? find_item_fault(&item) : "is malformed";

		if (fault)
			return fault;
		if (count > 0 && !is_before(&previous, &item))
			return "is not sorted, or has a name twice";
		if (!ARRAY_ADD(names, count))
			return "is too large to check";
		names[count - 1] = item.name.at;
	}
	/* A link and a directory of one name would write through the link. They need not be
	 * adjacent. */
	if (count > 0)
		qsort(names, count, sizeof(*names), compare_names);
	for (size_t i = 1; i < count; i++)
		if (strcmp(names[i - 1], names[i]) == 0)
			return "has a name twice";
	return NULL;
}
