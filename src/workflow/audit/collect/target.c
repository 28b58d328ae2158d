#include "workflow/audit/collect/target.h"

#include <elf.h>
#include <fcntl.h>

#include "base/io.h"
#include "base/secrets/mask.h"
#include "base/text/ascii.h"
#include "base/text/decoder.h"
#include "base/text/glob.h"
#include "base/text/text_file.h"
#include "base/text/utf8.h"
#include "fs/path.h"
#include "fs/walk.h"
#include "project/credentials.h"
#include "workflow/audit/collect/hardcoded_paths.h"
#include "workflow/audit/collect/interpreters.h"
#include "workflow/audit/collect/source_text.h"
#include "workflow/audit/packages/package_archives.h"
#include "json/members.h"
#include "json/text.h"

#define MAX_FILE_SIZE (4U << 20)
#define MAX_BYTES (256U << 20)
#define MAX_ARCHIVES 256U
#define MAX_CREDENTIALS 200U
#define MAX_GAPS 10U
#define SNIFF_SIZE 4096U
#define SHEBANG_SIZE 256U
#define LIBRARIES_AND_TEMPLATES \
	"*.so *.so.* *.node *.d.ts *.in *.j2 *.jinja *.tmpl *.tpl *.template"
/* These directories hold files that the target's author did not write. */
#define THIRD_PARTY_DIRECTORIES \
	"node_modules .git .hg .svn site-packages __pycache__ .venv venv .tox"

/* Directory entries come in no fixed order, so the lists are truncated only after sorting. */
#define MAX_COLLECTED (10 * (size_t)TARGET_MAX_LISTED)

struct scan {
	struct audit_target *target;
	struct mask *mask;
	const char *file; /* the current one, with secrets masked */
	bool is_one_file;
	uint64_t bytes;
	size_t archives;
	size_t unread;
};

void audit_target_release(struct audit_target *target)
{
	declarations_release(&target->declarations);
	for (size_t i = 0; i < target->script_count; i++) {
		free(target->scripts[i].file);
		free(target->scripts[i].path);
	}
	free(target->scripts);
	strlist_release(&target->files);
	for (size_t i = 0; i < target->program_count; i++) {
		free(target->programs[i].file);
		free(target->programs[i].path);
		free(target->programs[i].shebang);
	}
	free(target->programs);
	json_decref(target->not_run);
	json_decref(target->hardcoded_paths);
	json_decref(target->display_signs);
	strlist_release(&target->credentials);
	strlist_release(&target->gaps);
	*target = (struct audit_target){ 0 };
}

/* Takes ownership of `row`. */
static int append_row(json_t **rows, json_t *row)
{
	if (!*rows)
		*rows = json_array();
	return json_array_append_new(*rows, row);
}

int audit_target_note_not_run(struct audit_target *target, const char *file, char *why)
{
	AUTO_FREE char *owned = why;

	if (!owned)
		return -1;
	return append_row(&target->not_run,
			  json_pack("{so so}", "file", json_text(file), "why", json_text(owned)));
}

static int add_hardcoded_path(void *context, size_t line, const char *path, const char *suggestion)
{
	const struct scan *scan = context;

	if (scan->target->hardcoded_path_count++ >= MAX_COLLECTED)
		return 0;
	return append_row(&scan->target->hardcoded_paths,
			  json_pack("{so sI so so}", "file", json_text(scan->file), "line",
				    (json_int_t)line, "path", json_text(path), "suggestion",
				    json_text(suggestion)));
}

static int note_display(const struct scan *scan, const char *text)
{
	size_t line;
	const char *sign = find_display_sign(scan->file, text, &line);

	if (!sign || json_array_size(scan->target->display_signs) == MAX_COLLECTED)
		return 0;
	return append_row(&scan->target->display_signs,
			  json_pack("{so sI ss}", "file", json_text(scan->file), "line",
				    (json_int_t)line, "sign", sign));
}

static int note_script(const struct scan *scan, const char *sandbox_path, const char *text)
{
	const char *shell = shell_of(scan->file, text);
	struct script *script;

	if (!shell)
		return 0;
	script = ARRAY_ADD(scan->target->scripts, scan->target->script_count);
	if (!script)
		return -1;
	*script = (struct script){ strdup(scan->file), strdup(sandbox_path), shell };
	return script->file && script->path ? 0 : -1;
}

/* Archives and Windows file systems often mark every file as executable. */
static bool is_program(const char *file, const struct stat *st, const char *start)
{
	const char *name = path_last_name(file);

	if (st->st_size == 0 || matches_any_nocase(name, LIBRARIES_AND_TEMPLATES))
		return false;
	if (interpreter_for_file(name) || (starts_with(start, "#!") && start[2] != '['))
		return true;
	return (st->st_mode & S_IXUSR) &&
	       (starts_with(start, ELFMAG) || matches_any_nocase(name, "*.exe *.bin *.run") ||
		(!strchr(name, '.') &&
		 !matches_any_nocase(name, "licen[cs]e copying notice *file") && !is_prose(name)));
}

static int note_program(struct audit_target *target, int fd, const struct stat *st,
			const char *file, const char *sandbox_path)
{
	char bytes[SHEBANG_SIZE + 1] = { 0 };
	const ssize_t got = pread(fd, bytes, SHEBANG_SIZE, 0);
	const char *start = bytes + utf8_bom_size(bytes, SHEBANG_SIZE);
	struct target_program *program;

	if (got < 0 || !is_program(file, st, start))
		return 0;
	program = ARRAY_ADD(target->programs, target->program_count);
	if (!program)
		return -1;
	*program = (struct target_program){ strdup(file), strdup(sandbox_path),
					    .is_binary = strlen(bytes) < (size_t)got };
	if (starts_with(start, "#!") &&
	    !(program->shebang = strndup(start + 2, strcspn(start + 2, "\r\n"))))
		return -1;
	return program->file && program->path ? 0 : -1;
}

/* Returns 1 and fills `text`, 0 for a binary file, or -1 for a text file that was not read. */
static int read_if_text(struct scan *scan, int fd, uint64_t size, struct buffer *text)
{
	ssize_t got;

	TRY(buffer_reserve(text, SNIFF_SIZE));
	TRY(got = read_full(fd, text->data, SNIFF_SIZE));
	buffer_resize(text, (size_t)got);
	if (strlen(text->data) < text->size && !text_needs_decoding(text->data, text->size))
		return 0;
	if (size > MAX_FILE_SIZE || scan->bytes + size > MAX_BYTES)
		return -1;
	scan->bytes += size;
	TRY(read_to_end(fd, MAX_FILE_SIZE, text));
	TRY(text_file_normalise(text));
	return strlen(text->data) == text->size;
}

static int scan_text(struct scan *scan, const char *text, const char *sandbox_path)
{
	AUTO_FREE char *masked = mask_copy(scan->mask, text);
	int is_damaged;

	if (!masked)
		return -1;
	TRY(is_damaged = declarations_read(&scan->target->declarations, scan->file, text));
	if (is_damaged && scan->target->gaps.count < MAX_GAPS)
		TRY(strlist_take(
			&scan->target->gaps,
			format_text("The target's %s is not valid JSON, so it declares nothing.",
				    scan->file)));
	TRY(find_hardcoded_paths(scan->file, masked, add_hardcoded_path, scan));
	TRY(note_display(scan, text));
	return note_script(scan, sandbox_path, text);
}

/* Fails only if memory runs out. `fd` may be -1. */
static int scan_file(struct scan *scan, int fd, const char *file, const char *sandbox_path)
{
	AUTO_FREE char *masked = mask_copy(scan->mask, file);
	AUTO_BUFFER struct buffer text = { 0 };
	struct stat st;
	int status;

	scan->file = masked;
	if (!masked)
		return -1;
	if (fd < 0 || fstat(fd, &st) < 0 || !S_ISREG(st.st_mode)) {
		scan->unread++;
		return 0;
	}
	TRY(note_program(scan->target, fd, &st, file, sandbox_path));
	/* An audit should report a bundled system package, unless the user asked to install it. */
	if (is_package_file(file) && (scan->is_one_file || scan->target->declares_system_packages ||
				      !matches_any_nocase(file, "*.deb *.apk"))) {
		TRY(status = scan->archives++ < MAX_ARCHIVES
				     ? package_archive_declare(&scan->target->declarations, fd,
							       masked)
				     : 1);
		scan->unread += (size_t)status;
		return 0;
	}
	errno = 0;
	status = read_if_text(scan, fd, (uint64_t)st.st_size, &text);
	if (status < 0 && errno == ENOMEM)
		return -1;
	scan->unread += status < 0;
	return status > 0 ? scan_text(scan, text.data, sandbox_path) : 0;
}

static int open_file(int dir, const char *name, int flags)
{
	return openat(dir, name, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC | flags);
}

/* The keys that tests use are published with them. */
static int note_credentials(const struct scan *scan, const struct walk_entry *entry,
			    const char *path)
{
	struct strlist *credentials = &scan->target->credentials;

	if (credentials->count == MAX_CREDENTIALS ||
	    matches_any_nocase(entry->path, "test*/* */test*/* *fixtures/* vendor/* example*/*") ||
	    !holds_credentials(entry->dir, entry->name, entry->path, (uint64_t)entry->st.st_size))
		return 0;
	return strlist_add(credentials, path);
}

static int scan_directory(struct scan *scan, int top, const char *sandbox_path)
{
	AUTO_WALK struct walk walk = { 0 };
	struct walk_entry entry;
	int status;

	TRY(walk_start(&walk, top, "."));
	while ((status = walk_next(&walk, &entry)) > 0) {
		AUTO_FREE char *path = NULL;
		AUTO_CLOSE int fd = -1;

		scan->unread += entry.event == WALK_UNREADABLE;
		if (entry.event != WALK_ENTRY)
			continue;
		if (S_ISDIR(entry.st.st_mode) &&
		    matches_any_nocase(entry.name, THIRD_PARTY_DIRECTORIES))
			walk_skip(&walk);
		if (S_ISREG(entry.st.st_mode) || S_ISLNK(entry.st.st_mode))
			TRY(strlist_add(&scan->target->files, entry.path));
		if (!S_ISREG(entry.st.st_mode))
			continue;
		path = path_clean(sandbox_path, entry.path);
		fd = open_file(entry.dir, entry.name, O_NOFOLLOW);
		TRY(path ? scan_file(scan, fd, entry.path, path) : -1);
		TRY(note_credentials(scan, &entry, path));
	}
	return status;
}

/* The user named this path, so a symbolic link is followed here. */
static int scan_top(struct scan *scan, const char *source, const char *sandbox_path)
{
	AUTO_CLOSE int fd = -1;
	struct stat st;

	TRY(stat(source, &st));
	if (!S_ISDIR(st.st_mode) && !S_ISREG(st.st_mode))
		return 0;
	TRY(fd = open_file(AT_FDCWD, source, 0));
	if (S_ISDIR(st.st_mode))
		return scan_directory(scan, fd, sandbox_path);
	scan->is_one_file = true;
	TRY(strlist_add(&scan->target->files, path_last_name(source)));
	return scan_file(scan, fd, path_last_name(source), sandbox_path);
}

static int by_file(const void *left, const void *right)
{
	return strcmp(((const struct script *)left)->file, ((const struct script *)right)->file);
}

static int by_program_file(const void *left, const void *right)
{
	return strcmp(((const struct target_program *)left)->file,
		      ((const struct target_program *)right)->file);
}

int audit_target_scan(struct audit_target *target, const char *source, const char *sandbox_path,
		      const struct strlist *secrets, struct vitro_error *err)
{
	const struct strlist none = { 0 };
	AUTO(mask_release) struct mask mask = { .secrets = secrets ? secrets : &none };
	struct scan scan = { .target = target, .mask = &mask };

	if (scan_top(&scan, source, sandbox_path) < 0)
		return error_from_path(err, "cannot read the target %s", source);
	if (target->script_count > 0)
		qsort(target->scripts, target->script_count, sizeof(*target->scripts), by_file);
	if (target->program_count > 0)
		qsort(target->programs, target->program_count, sizeof(*target->programs),
		      by_program_file);
	strlist_sort(&target->files);
	if (scan.unread > 0 &&
	    strlist_take(
		    &target->gaps,
		    format_text("Files of the target that are unreadable, too large or too many "
				"were not scanned (%zu of them).",
				scan.unread)) < 0)
		return error_no_memory(err);
	return 0;
}

/* The rows of one file are collected in line order, so the index breaks a tie. */
static int by_file_and_index(const void *left, const void *right, void *rows)
{
	const size_t a = *(const size_t *)left;
	const size_t b = *(const size_t *)right;
	const int order = strcmp(text_at(json_array_get(rows, a), "file"),
				 text_at(json_array_get(rows, b), "file"));

	return order ? order : (a > b) - (a < b);
}

static int add_sorted(json_t *report, const char *key, json_t *rows)
{
	const size_t count = json_array_size(rows);
	AUTO_FREE size_t *order = calloc(count + 1, sizeof(*order));
	json_t *sorted = order ? json_array() : NULL;

	if (!order || json_object_set_new(report, key, sorted) < 0)
		return -1;
	for (size_t i = 0; i < count; i++)
		order[i] = i;
	qsort_r(order, count, sizeof(*order), by_file_and_index, rows);
	for (size_t i = 0; i < count && i < TARGET_MAX_LISTED; i++)
		TRY(json_array_append_new(sorted, json_copy(json_array_get(rows, order[i]))));
	return 0;
}

int audit_target_report(const struct audit_target *target, json_t *report, struct strlist *gaps,
			struct vitro_error *err)
{
	if (add_sorted(report, "hardcoded_paths", target->hardcoded_paths) < 0 ||
	    add_sorted(report, "display_signs", target->display_signs) < 0 ||
	    strlist_extend(gaps, &target->gaps) < 0 ||
	    (target->declarations.is_cut &&
	     strlist_add(gaps, "The target declares too many names, and some were left out.") < 0))
		return error_no_memory(err);
	return 0;
}
