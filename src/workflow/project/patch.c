/*
 * Describes changes as a Git patch, or as a list with the number of lines. libgit2 gets only the
 * two versions of each file, so no attribute can change what is shown.
 */
#include <stdio.h>

#include "base/io.h"
#include "base/sigpipe.h"
#include "base/text/format.h"
#include "base/text/invisible.h"
#include "git/line_diff.h"
#include "workflow/project/holds.h"
#include "workflow/project/renames.h"
#include "json/text.h"

#define FLUSH_SIZE (64U << 10)
#define BOLD "\033[1m"
#define RED "\033[31m"
#define GREEN "\033[32m"
#define CYAN "\033[36m"
#define RESET "\033[m"

/* One file of the patch. The two paths differ only if it was renamed. */
struct delta {
	const char *old_path;
	const char *new_path;
	struct version old;
	struct version new;
	int similarity;
};

typedef int delta_visitor(void *context, const struct libgit2 *git, const struct delta *delta,
			  struct vitro_error *err);

static int each_delta(const struct vitro_changes *changes, delta_visitor *visit, void *context,
		      struct vitro_error *err)
{
	AUTO_FREE struct rename_file *files = calloc(changes->count + 1, sizeof(*files));
	const struct libgit2 *git = NULL;

	if (!files)
		return error_no_memory(err);
	for (size_t i = 0; i < changes->count; i++)
		files[i] = rename_file_of(changes->items[i].path, &changes->items[i].old,
					  &changes->items[i].new);
	TRY(renames_find(files, changes->count, err));
	for (size_t i = 0; i < changes->count; i++) {
		const struct project_change *change = &changes->items[i];
		const struct rename_file *from = files[i].partner;

		if (from && files[i].is_deleted)
			continue;
		TRY(git ? 0 : libgit2_load(&git, err));
		TRY(visit(context, git,
			  &(struct delta){ from ? from->path : change->path, change->path,
					   from ? from->version : change->old, change->new,
					   files[i].similarity },
			  err));
	}
	return 0;
}

/* One NUL makes a file binary to Git, and would hide a script that still runs. */
static bool looks_like_text(const struct version *version)
{
	size_t controls = 0;

	for (size_t i = 0; i < probe_size(version); i++)
		controls += (unsigned char)version->data[i] < '\t';
	return !is_binary(version) || controls * 50 < probe_size(version) ||
	       (version->size > 2 && memcmp(version->data, "#!", 2) == 0);
}

static bool is_binary_delta(const struct delta *delta, bool is_for_people)
{
	if (!is_for_people)
		return is_binary(&delta->old) || is_binary(&delta->new);
	return !looks_like_text(delta->old.size ? &delta->old : &delta->new) &&
	       !(delta->new.size &&looks_like_text(&delta->new));
}

static int compare(const struct libgit2 *git, const struct delta *delta, uint32_t flags,
		   git_patch **patch, struct vitro_error *err)
{
	return line_diff_patch(
		git, delta->new_path, (struct slice){ delta->old.data, delta->old.size },
		(struct slice){ delta->new.data, delta->new.size }, flags, patch, err);
}

/* After a failure it keeps the errno, and writes nothing more. */
struct writer {
	int fd;
	enum vitro_patch_style style;
	struct buffer out;
	int cause;
};

static void flush(struct writer *writer)
{
	if (!writer->cause && write_all(writer->fd, writer->out.data, writer->out.size) < 0)
		writer->cause = errno;
	if (writer->out.data)
		buffer_resize(&writer->out, 0);
}

static void put(void *context, const char *bytes, size_t size)
{
	struct writer *writer = context;

	if (!writer->cause && buffer_append(&writer->out, bytes, size) < 0)
		writer->cause = errno;
	if (writer->out.size >= FLUSH_SIZE)
		flush(writer);
}

static void put_colour(struct writer *writer, const char *code)
{
	if (code && writer->style == VITRO_PATCH_COLOURED)
		put(writer, code, strlen(code));
}

PRINTF(2) static void put_header(struct writer *writer, const char *format, ...)
{
	AUTO_FREE char *line = FORMAT_ARGUMENTS(format);

	if (!line) {
		writer->cause = ENOMEM;
		return;
	}
	put_colour(writer, BOLD);
	put(writer, line, strlen(line));
	put_colour(writer, RESET);
	put(writer, "\n", 1);
}

static int put_line(const git_diff_delta *delta, const git_diff_hunk *hunk,
		    const git_diff_line *line, void *context)
{
	struct writer *writer = context;
	const char origin = line->origin;
	const char *colour = origin == '+'   ? GREEN
			     : origin == '-' ? RED
			     : origin == 'H' ? CYAN
					     : NULL;
	const bool has_end = line->content_len > 0 && line->content[line->content_len - 1] == '\n';
	const size_t size = line->content_len - has_end;

	(void)delta, (void)hunk;
	/* libgit2's own header has neither the modes nor the rename. */
	if (origin == GIT_DIFF_LINE_FILE_HDR)
		return 0;
	put_colour(writer, colour);
	if (origin == '+' || origin == '-' || origin == ' ')
		put(writer, &origin, 1);
	/* Without its newline, the carriage return of a CRLF is escaped too. */
	if (writer->style == VITRO_PATCH_EXACT)
		put(writer, line->content, size);
	else
		text_escape(&(struct text_sink){ .write = put, .context = writer }, line->content,
			    size, true);
	put_colour(writer, colour ? RESET : NULL);
	put(writer, "\n", has_end);
	return writer->cause ? -1 : 0;
}

/* Returns the path as Git quotes it, in printable ASCII, or NULL. */
static char *quote(const char *prefix, const char *path)
{
	static const char special[] = "\a\b\t\n\v\f\r\"\\", letters[] = "abtnvfr\"\\";
	AUTO_BUFFER struct buffer text = { 0 };
	int status = 0;

	for (const unsigned char *at = (const unsigned char *)path; *at; at++) {
		const char *found = strchr(special, *at);

		if (found)
			status |= buffer_printf(&text, "\\%c", letters[found - special]);
		else
			status |=
				buffer_printf(&text, *at < ' ' || *at > '~' ? "\\%03o" : "%c", *at);
	}
	if (status < 0)
		return NULL;
	return format_text(text.size == strlen(path) ? "%s%s" : "\"%s%s\"", prefix, text.data);
}

struct object_name {
	char text[GIT_OID_HEXSZ + 1];
};

/* `git apply` takes a binary patch only with whole object names. */
static struct object_name name_object(const struct libgit2 *git, const struct version *version,
				      bool is_whole)
{
	struct object_name name;
	git_oid id = { 0 };

	if (version->mode)
		git->git_odb_hash(&id, version->data, version->size, GIT_OBJECT_BLOB);
	git->git_oid_tostr(name.text, is_whole ? sizeof(name.text) : sizeof("1234567"), &id);
	return name;
}

static void put_file_name(struct writer *writer, const char *sign, const char *name, uint32_t mode)
{
	put_header(writer, "%s %s%s", sign, mode ? name : "/dev/null",
		   mode && strchr(name, ' ') ? "\t" : "");
}

static int put_headers(struct writer *writer, const struct libgit2 *git, const struct delta *delta,
		       bool has_hunks)
{
	const struct version *old = &delta->old, *new = &delta->new;
	AUTO_FREE char *a = quote("a/", delta->old_path);
	AUTO_FREE char *b = quote("b/", delta->new_path);
	AUTO_FREE char *from = quote("", delta->old_path);
	AUTO_FREE char *to = quote("", delta->new_path);
	char mode[16] = "";

	if (!a || !b || !from || !to)
		return -1;
	put_header(writer, "diff --git %s %s", a, b);
	if (!old->mode || !new->mode) {
		put_header(writer, "%s file mode %o", old->mode ? "deleted" : "new",
			   old->mode | new->mode);
	} else if (old->mode != new->mode) {
		put_header(writer, "old mode %o", old->mode);
		put_header(writer, "new mode %o", new->mode);
	} else {
		snprintf(mode, sizeof(mode), " %o", new->mode);
	}
	if (delta->similarity) {
		put_header(writer, "similarity index %d%%", delta->similarity);
		put_header(writer, "rename from %s", from);
		put_header(writer, "rename to %s", to);
	}
	if (!old->mode || !new->mode || !is_same_data(old, new))
		put_header(writer, "index %s..%s%s", name_object(git, old, !has_hunks).text,
			   name_object(git, new, !has_hunks).text, mode);
	if (has_hunks && !is_same_data(old, new)) {
		put_file_name(writer, "---", a, old->mode);
		put_file_name(writer, "+++", b, new->mode);
	}
	return 0;
}

static int put_file(struct writer *writer, const struct libgit2 *git, const struct delta *delta,
		    struct vitro_error *err)
{
	const bool is_for_people = writer->style != VITRO_PATCH_EXACT;
	const bool is_text = !is_binary_delta(delta, is_for_people);
	git_patch *patch;

	if (put_headers(writer, git, delta, is_text) < 0)
		return error_no_memory(err);
	if (is_same_data(&delta->old, &delta->new))
		return 0;
	if (is_for_people && !is_text) {
		put_header(writer, "Binary file: %ju bytes, was %ju", (uintmax_t)delta->new.size,
			   (uintmax_t)delta->old.size);
		return 0;
	}
	TRY(compare(git, delta,
		    is_text ? GIT_DIFF_FORCE_TEXT : GIT_DIFF_FORCE_BINARY | GIT_DIFF_SHOW_BINARY,
		    &patch, err));
	if (git->git_patch_print(patch, put_line, writer) < 0 && !writer->cause)
		writer->cause = ENOMEM;
	git->git_patch_free(patch);
	return 0;
}

static int check_writer(const struct writer *writer, struct vitro_error *err)
{
	errno = writer->cause;
	return errno ? error_from_errno(err, "cannot write the patch") : 0;
}

static int put_delta(void *context, const struct libgit2 *git, const struct delta *delta,
		     struct vitro_error *err)
{
	struct delta rest = *delta;

	/* A patch cannot change a file's type, but it can delete the file and add it again. */
	if (delta->old.mode && delta->new.mode && (delta->old.mode ^ delta->new.mode) & S_IFMT) {
		struct delta deletion = *delta;

		deletion.new = rest.old = version_of(0, 0);
		TRY(put_file(context, git, &deletion, err));
	}
	TRY(put_file(context, git, &rest, err));
	return check_writer(context, err);
}

int vitro_changes_write_patch(const struct vitro_changes *changes, enum vitro_patch_style style,
			      int fd, struct vitro_error *err)
{
	HOLD_SIGPIPE;
	struct writer writer = { .fd = fd, .style = style };
	int status;

	if ((unsigned)style > VITRO_PATCH_COLOURED)
		return error_set(err, VITRO_E_USAGE, "there is no patch style %d", (int)style);
	status = each_delta(changes, put_delta, &writer, err);
	if (status == 0)
		flush(&writer);
	buffer_release(&writer.out);
	return status < 0 ? status : check_writer(&writer, err);
}

struct listing {
	const struct vitro_changes *changes;
	const char **holds;
	json_t *rows;
};

static const char *hold_of(const struct listing *listing, const char *path)
{
	return listing->holds[changes_find(listing->changes, path) - listing->changes->items];
}

static const char *kind_of(const struct delta *delta)
{
	if (delta->similarity)
		return "renamed";
	return !delta->old.mode ? "added" : delta->new.mode ? "modified" : "deleted";
}

static int list_delta(void *context, const struct libgit2 *git, const struct delta *delta,
		      struct vitro_error *err)
{
	struct listing *listing = context;
	const struct strlist *secrets = &listing->changes->secrets;
	const char *hold = hold_of(listing, delta->new_path);
	const bool is_text = !is_binary_delta(delta, true);
	size_t insertions = 0, deletions = 0;
	git_patch *patch;

	if (is_text) {
		TRY(compare(git, delta, GIT_DIFF_FORCE_TEXT, &patch, err));
		git->git_patch_line_stats(NULL, &insertions, &deletions, patch);
		git->git_patch_free(patch);
	}
	listing->rows = json_with_item(
		listing->rows,
		json_pack("{so ss so sb sI sI ss?}", "path",
			  json_masked_text(delta->new_path, secrets), "change", kind_of(delta),
			  "from",
			  delta->similarity ? json_masked_text(delta->old_path, secrets)
					    : json_null(),
			  "binary", !is_text, "insertions", (json_int_t)insertions, "deletions",
			  (json_int_t)deletions, "held_back",
			  hold ? hold : hold_of(listing, delta->old_path)));
	return listing->rows ? 0 : error_no_memory(err);
}

int vitro_changes_list(const struct vitro_changes *changes, char **json, struct vitro_error *err)
{
	AUTO_FREE const char **holds = NULL;
	struct listing listing = { .changes = changes };
	int status;

	TRY(holds_find(changes, &holds, err));
	listing.holds = holds;
	listing.rows = json_array();
	status = each_delta(changes, list_delta, &listing, err);
	if (status == 0)
		status = json_report(
			json_pack("{ss sO sb so}", "schema", "vitro.changes/1", "files",
				  listing.rows, "has_commits",
				  commits_lack_branches(&changes->commits), "ignored",
				  json_masked_list(&changes->ignored, &changes->secrets)),
			json, err);
	json_decref(listing.rows);
	return status;
}
