#include "git/line_diff.h"

#include "base/text/ascii.h"

int line_diff_patch(const struct libgit2 *git, const char *path, struct slice before,
		    struct slice after, uint32_t flags, git_patch **patch, struct vitro_error *err)
{
	const git_diff_options options = { .version = GIT_DIFF_OPTIONS_VERSION,
					   .flags = flags | GIT_DIFF_INDENT_HEURISTIC,
					   .context_lines = 3,
					   .max_size = -1 };

	if (git->git_patch_from_buffers(patch, before.at, before.size, "a", after.at, after.size,
					"b", &options) < 0)
		return error_set(err, VITRO_E_IO, "cannot compare the versions of %.600s: %s", path,
				 libgit2_reason(git));
	return 0;
}

/* A hunk's header ends with a nearby line, which libgit2 may have cut in the middle of a character.
 */
static int put_line(const git_diff_delta *delta, const git_diff_hunk *hunk,
		    const git_diff_line *line, void *out)
{
	const struct slice text = { line->content, line->content_len };

	(void)delta, (void)hunk;
	if (line->origin == GIT_DIFF_LINE_FILE_HDR)
		return 0;
	if (line->origin == GIT_DIFF_LINE_HUNK_HDR)
		return buffer_printf(out, "%.*s @@\n", (int)slice_before(text, " @@").size,
				     text.at);
	TRY(buffer_append(out, &line->origin, is_one_of(line->origin, "+- ")));
	return buffer_append(out, text.at, text.size);
}

/* A newline in a name must not be able to forge lines of the diff. */
static int put_name(const char *lead, const char *path, struct buffer *out)
{
	TRY(buffer_printf(out, "%s", lead));
	for (; *path; path++)
		TRY(buffer_append(out, (unsigned char)*path < ' ' ? "?" : path, 1));
	return buffer_append(out, "\n", 1);
}

int line_diff(const char *path, const char *before, const char *after, struct buffer *out,
	      struct vitro_error *err)
{
	const struct libgit2 *git;
	git_patch *patch;
	bool is_written;

	if (strcmp(before ? before : "", after ? after : "") == 0)
		return 0;
	TRY(libgit2_load(&git, err));
	TRY(line_diff_patch(git, path, slice_of(before), slice_of(after), GIT_DIFF_FORCE_TEXT,
			    &patch, err));
	is_written = put_name(before ? "--- a" : "--- ", before ? path : "/dev/null", out) == 0 &&
		     put_name(after ? "+++ b" : "+++ ", after ? path : "/dev/null", out) == 0 &&
		     git->git_patch_print(patch, put_line, out) == 0;
	git->git_patch_free(patch);
	return is_written ? 0 : error_no_memory(err);
}
