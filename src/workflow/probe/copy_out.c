/* Copies /output, and the files that a glob names, into the output directory. */
#include <string.h>
#include <sys/stat.h>

#include "base/text/glob.h"
#include "fs/path.h"
#include "fs/transfer/extractor.h"
#include "proto/files.h"
#include "sandbox/files/files.h"
#include "sandbox/files/listing.h"
#include "workflow/probe/masking_sink.h"
#include "workflow/probe/session.h"

#define MAX_BYTES (UINT64_C(1) << 30)
#define MAX_ENTRIES 100000
#define MAX_MATCHES 10000

struct matcher {
	const char *pattern;
	size_t start; /* where the part that it applies to begins in a path */
	struct strlist *paths;
};

static int match(void *context, const char *path, bool is_directory, struct vitro_error *err)
{
	const struct matcher *matcher = context;
	struct strlist *paths = matcher->paths;

	(void)is_directory;
	/* A directory is copied whole, so its contents, which follow it, are skipped. */
	if (!glob_matches(matcher->pattern, path + matcher->start) ||
	    (paths->count > 0 && path_is_within(path, paths->items[paths->count - 1])))
		return 0;
	if (paths->count == MAX_MATCHES)
		return error_set(err, VITRO_E_TOO_LARGE, "more than %d paths match", MAX_MATCHES);
	return strlist_add(paths, path) < 0 ? error_no_memory(err) : 0;
}

int copy_out_list(const struct probe_session *session, const char *glob, struct strlist *paths,
		  struct vitro_error *err)
{
	AUTO_FREE char *clean = path_clean(sandbox_workdir(session->sandbox), glob);
	AUTO_FREE char *directory = clean ? strndup(clean, glob_fixed_length(clean)) : NULL;
	struct matcher matcher = { .paths = paths };
	int status;

	if (!directory)
		return error_no_memory(err);
	matcher.start = strlen(directory);
	matcher.pattern = clean + matcher.start;
	status = listing_visit(sandbox_control_fd(session->sandbox), directory,
			       matcher.pattern[0] ? glob_depth(matcher.pattern) : 1, match,
			       &matcher, err);
	return status == VITRO_E_NO_SUCH_PATH ? 0 : status;
}

/* Each path is recreated under `part`, but the contents of /output go directly into it. */
static int copy_paths(const struct probe_session *session, const struct vitro_sandbox *sandbox,
		      const char *part, const struct strlist *paths, size_t *files,
		      struct vitro_error *err)
{
	AUTO_CLOSE int dir = directory_make(&session->directory, part, err);
	const struct extractor_options options = {
		.policy = EXTRACT_ON_HOST,
		.dir = dir,
		.label = part,
		.max_bytes = MAX_BYTES,
		.max_entries = MAX_ENTRIES,
	};
	AUTO_SINK struct sink *extractor = NULL;
	AUTO(masking_sink_release) struct masking_sink masking = { 0 };
	int status = 0;

	TRY(dir);
	TRY(extractor_new(&options, &extractor, err));
	masking_sink_start(&masking, extractor, &session->secrets);
	for (size_t i = 0; i < paths->count && status == 0; i++) {
		if (strcmp(part, DIRECTORY_EXTRACTED) == 0)
			masking.top = paths->items[i] + 1;
		status = files_fetch(sandbox_control_fd(sandbox),
				     &(struct get_request){ .path = paths->items[i] },
				     &masking.sink, err);
	}
	*files = masking.files;
	return status < 0 ? status : extractor->finish(extractor, err);
}

static int record_copy(struct probe_session *session, const char *part, const char *source,
		       size_t files, const struct vitro_error *failure, struct vitro_error *err)
{
	if (failure)
		return probe_session_note_incomplete(session, source, err,
						     "%s could not be copied whole: %s", source,
						     failure->message);
	return probe_session_record(session, "copy", json_pack("{ss}", "file", part), err,
				    "copied %zu file%s from %s", files, files == 1 ? "" : "s",
				    source);
}

static int copy_output(struct probe_session *session, const struct vitro_sandbox *sandbox,
		       struct vitro_error *err)
{
	const struct strlist paths = { (char *[]){ OUTPUT_PATH, NULL }, 1, 0 };
	struct vitro_error failure;
	size_t files = 0;
	const int status = copy_paths(session, sandbox, DIRECTORY_OUTPUT, &paths, &files, &failure);

	return record_copy(session, DIRECTORY_OUTPUT, OUTPUT_PATH, files,
			   status < 0 ? &failure : NULL, err);
}

int copy_out_output_directory(struct probe_session *session, struct vitro_error *err)
{
	return copy_output(session, session->sandbox, err);
}

int copy_out_glob(struct probe_session *session, const char *glob, struct vitro_error *err)
{
	AUTO_STRLIST struct strlist paths = { 0 };
	struct vitro_error failure;
	size_t files = 0;
	int status = copy_out_list(session, glob, &paths, &failure);

	if (status == 0 && paths.count == 0)
		return strlist_has(&session->matched_globs, glob)
			       ? 0
			       : probe_session_note(session, err, "nothing matches %s", glob);
	if (status == 0)
		status = copy_paths(session, session->sandbox, DIRECTORY_EXTRACTED, &paths, &files,
				    &failure);
	return record_copy(session, DIRECTORY_EXTRACTED, glob, files, status < 0 ? &failure : NULL,
			   err);
}

/* As in a listing, a glob that matches a directory covers what is in it. */
static bool is_extracted(const struct vitro_sandbox *sandbox, const char *glob,
			 const struct file_change *change)
{
	AUTO_FREE char *clean = path_clean(sandbox_workdir(sandbox), glob);
	AUTO_FREE char *below = clean ? format_text("%s/**", clean) : NULL;

	return below && (S_ISREG(change->after.mode) || S_ISLNK(change->after.mode)) &&
	       (glob_matches(clean + 1, change->path + 1) ||
		glob_matches(below + 1, change->path + 1));
}

static bool is_output(const struct file_change *change)
{
	return change->after.mode && path_is_within(change->path, OUTPUT_PATH);
}

static bool is_wanted(const struct probe_session *session, const struct vitro_sandbox *sandbox,
		      const struct file_change *change)
{
	const struct strlist *globs = &session->probe->globs;

	for (size_t i = 0; i < globs->count; i++)
		if (is_extracted(sandbox, globs->items[i], change))
			return true;
	return is_output(change);
}

bool copy_out_wants(const struct probe_session *session, const struct vitro_sandbox *sandbox,
		    const struct change_set *changes)
{
	for (size_t i = 0; i < changes->count; i++)
		if (is_wanted(session, sandbox, &changes->items[i]))
			return true;
	return false;
}

static int copy_changed_matches(struct probe_session *session, const struct vitro_sandbox *sandbox,
				const struct change_set *changes, const char *glob,
				struct vitro_error *err)
{
	AUTO_STRLIST struct strlist paths = { 0 };
	struct vitro_error failure;
	size_t files = 0;
	int status;

	for (size_t i = 0; i < changes->count; i++)
		if (is_extracted(sandbox, glob, &changes->items[i]) &&
		    strlist_add(&paths, changes->items[i].path) < 0)
			return error_no_memory(err);
	if (paths.count == 0)
		return 0;
	if (!strlist_has(&session->matched_globs, glob) &&
	    strlist_add(&session->matched_globs, glob) < 0)
		return error_no_memory(err);
	status = copy_paths(session, sandbox, DIRECTORY_EXTRACTED, &paths, &files, &failure);
	return record_copy(session, DIRECTORY_EXTRACTED, glob, files, status < 0 ? &failure : NULL,
			   err);
}

/* Each call starts with an empty /output, so the limits apply to all calls together. */
int copy_out_changes(struct probe_session *session, const struct vitro_sandbox *sandbox,
		     const struct change_set *changes, struct vitro_error *err)
{
	const struct strlist *globs = &session->probe->globs;
	bool has_output = false;

	for (size_t i = 0; i < changes->count; i++) {
		const struct file_change *change = &changes->items[i];

		if (!is_wanted(session, sandbox, change))
			continue;
		has_output |= is_output(change);
		session->copied_entries++;
		session->copied_bytes +=
			change->after.size < MAX_BYTES ? change->after.size : MAX_BYTES;
	}
	if (session->copied_bytes >= MAX_BYTES || session->copied_entries > MAX_ENTRIES)
		return probe_session_note_incomplete(
			session, "files that the calls wrote", err,
			"at most 1 GiB and %d files that the calls wrote are copied", MAX_ENTRIES);
	if (has_output)
		TRY(copy_output(session, sandbox, err));
	for (size_t i = 0; i < globs->count; i++)
		TRY(copy_changed_matches(session, sandbox, changes, globs->items[i], err));
	return 0;
}
