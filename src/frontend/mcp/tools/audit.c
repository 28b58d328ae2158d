/*
 * The audit_command tool. An audit's target must be a directory on the host. This one contains only
 * the files in the call, so no argument can name a host file.
 */
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "frontend/mcp/tools/text.h"
#include "frontend/mcp/tools/tools.h"
#include "json/members.h"

/* Each directory in a name takes a block of the host's disk. */
enum { MAX_FILES = 1000, MAX_NAME_LENGTH = 1024, MAX_PATH_COMPONENTS = 16 };
enum { MAX_ROWS = 100, MAX_LIST_BYTES = 256 << 10 };

static const char *const lists[] = {
	"findings", "not_covered", "changes",  "commands",	     "connections",
	"lookups",  "listeners",   "packages", "leftover_processes", "hardcoded_paths",
};

static bool is_safe_relative_path(const char *name)
{
	int parts = 0;

	for (const char *part = name;; part += strcspn(part, "/") + 1) {
		const size_t size = strcspn(part, "/");

		if (++parts > MAX_PATH_COMPONENTS || size == 0 ||
		    (size == 2 && strncmp(part, "..", 2) == 0))
			return false;
		if (!part[size])
			return strlen(name) <= MAX_NAME_LENGTH;
	}
}

static int make_parents(int dir, const char *name)
{
	char parent[MAX_NAME_LENGTH + 1];

	for (const char *slash = name; (slash = strchr(slash, '/')); slash++) {
		snprintf(parent, sizeof(parent), "%.*s", (int)(slash - name), name);
		if (mkdirat(dir, parent, 0755) < 0 && errno != EEXIST)
			return -1;
	}
	return 0;
}

static int write_target_file(int dir, const char *name, const json_t *content,
			     struct vitro_error *err)
{
	const char *text = json_string_value(content);
	const size_t size = json_string_length(content);
	bool is_whole;
	FILE *file;
	int fd;

	if (!is_safe_relative_path(name))
		return with_hint(
			error_set(err, VITRO_E_USAGE, "'%.200s' cannot be the name of a file",
				  name),
			err,
			"use a relative path, such as lib/main.js, with at most 16 components");
	fd = make_parents(dir, name) < 0
		     ? -1
		     : openat(dir, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
			      strncmp(text, "#!", 2) == 0 ? 0755 : 0644);
	file = fd < 0 ? NULL : fdopen(fd, "w");
	if (!file && fd >= 0)
		close(fd);
	is_whole = file && fwrite(text, 1, size, file) == size;
	if (!file || fclose(file) != 0 || !is_whole)
		return error_with_errno(err, VITRO_E_BAD_INPUT, "cannot write '%.200s'", name);
	return 0;
}

static int write_target_files(const char *directory, json_t *files, struct vitro_error *err)
{
	const int dir = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
	int code = dir < 0 ? error_from_errno(err, "cannot open the directory for the files") : 0;

	for (void *at = json_object_iter(files); at && code == 0;
	     at = json_object_iter_next(files, at))
		code = write_target_file(dir, json_object_iter_key(at), json_object_iter_value(at),
					 err);
	if (dir >= 0)
		close(dir);
	return code;
}

static int remove_entry(const char *path, const struct stat *st, int type, struct FTW *place)
{
	(void)st, (void)type, (void)place;
	return remove(path);
}

/* Returns the start of a list, without diffs. The number of dropped rows is added to `omitted`. */
static json_t *truncate_list(json_t *rows, const char *name, json_t *omitted)
{
	json_t *kept = json_array();
	size_t size = 0;
	json_int_t left;

	for (size_t i = 0; i < json_array_size(rows) && i < MAX_ROWS; i++) {
		json_t *row = json_array_get(rows, i);

		json_object_del(row, "diff");
		size += json_dumpb(row, NULL, 0, JSON_ENSURE_ASCII);
		if (size > MAX_LIST_BYTES)
			break;
		json_array_append(kept, row);
	}
	left = (json_int_t)(json_array_size(rows) - json_array_size(kept)) +
	       integer_at(omitted, name);
	if (left > 0)
		json_object_set_new(omitted, name, json_integer(left));
	return kept;
}

static json_t *shorten_report(json_t *report)
{
	json_t *omitted = json_object_get(report, "omitted");
	const json_t *result = json_object_get(report, "result");
	json_t *short_report =
		json_pack("{sO sO sO sO sO}", "verdict", json_object_get(report, "verdict"),
			  "outcome", json_object_get(result, "outcome"), "exit_code",
			  json_object_get(result, "exit_code"), "counts",
			  json_object_get(report, "counts"), "omitted", omitted);
	json_int_t findings = 0;

	for (size_t i = 0; i < json_array_size(json_object_get(report, "rules")); i++)
		findings += json_integer_value(json_object_get(
			json_array_get(json_object_get(report, "rules"), i), "findings"));
	findings -= (json_int_t)json_array_size(json_object_get(report, "findings"));
	if (findings > 0)
		json_object_set_new(omitted, "findings", json_integer(findings));
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		json_object_set_new(
			short_report, lists[i],
			truncate_list(json_object_get(report, lists[i]), lists[i], omitted));
	return short_report;
}

/* Writes an ASCII JSON string, so that a workload cannot forge a line of vitro's output. */
static void write_quoted(FILE *out, const json_t *row, const char *key)
{
	json_dumpf(json_object_get(row, key), out, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
	fputc('\n', out);
}

static json_t *describe_report(const json_t *report)
{
	const json_t *findings = json_object_get(report, "findings");
	const json_t *gaps = json_object_get(report, "not_covered");
	const json_t *counts = json_object_get(report, "counts");
	const json_t *unlisted = json_object_get(json_object_get(report, "omitted"), "findings");
	struct text_builder builder;

	if (!text_builder_begin(&builder))
		return NULL;
	fprintf(builder.out, "Verdict: %s\nFiles: %lld added, %lld modified, %lld deleted\n",
		text_at(report, "verdict"), integer_at(counts, "added"),
		integer_at(counts, "modified"), integer_at(counts, "deleted"));
	for (size_t i = 0; i < json_array_size(findings); i++) {
		const json_t *finding = json_array_get(findings, i);

		fprintf(builder.out, "%s, %s: ", text_at(finding, "severity"),
			text_at(finding, "rule"));
		write_quoted(builder.out, finding, "message");
	}
	if (unlisted)
		fprintf(builder.out, "And %lld more findings.\n", json_integer_value(unlisted));
	for (size_t i = 0; i < json_array_size(gaps); i++) {
		fputs("Not covered: ", builder.out);
		write_quoted(builder.out, json_array_get(gaps, i), "why");
	}
	return text_builder_finish(&builder);
}

/* `directory` is NULL if there is no target. */
static int audit_in(struct tool_call *call, const char *directory, struct vitro_error *err)
{
	struct vitro_audit *audit = vitro_audit_new();
	struct vitro_command *command = NULL;
	int code = audit ? call_make_command(call, &command, err) : error_no_memory(err);
	char *json;

	if (code == 0 && directory)
		code = vitro_audit_set_target(audit, directory, NULL, err);
	if (code == 0)
		code = vitro_audit_run(audit, call->config->spec, command, &json, err);
	if (code == 0) {
		json_t *report = parse_and_free_report(json);
		json_t *short_report = report ? shorten_report(report) : NULL;

		if (short_report)
			call_answer(call, text_content(describe_report(short_report)), short_report,
				    false);
		else
			code = error_no_memory(err);
		json_decref(report);
	}
	vitro_command_free(command);
	vitro_audit_free(audit);
	return code;
}

static int audit_command(struct tool_call *call, struct vitro_error *err)
{
	json_t *files = json_object_get(call->arguments, "files");
	const char *parent = secure_getenv("TMPDIR");
	char directory[PATH_MAX];
	int code;

	if (json_object_size(files) == 0)
		return audit_in(call, NULL, err);
	if (json_object_size(files) > MAX_FILES)
		return error_set(err, VITRO_E_TOO_LARGE, "an audit takes at most %d files",
				 MAX_FILES);
	snprintf(directory, sizeof(directory), "%s/vitro-audit-XXXXXX",
		 parent && *parent ? parent : "/tmp");
	if (!mkdtemp(directory))
		return error_from_errno(err, "cannot make a directory for the files");
	code = write_target_files(directory, files, err);
	if (code == 0)
		code = audit_in(call, directory, err);
	nftw(directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
	return code;
}

const struct tool audit_command_tool = {
	.name = "audit_command",
	.description =
		"Audit a script or a package: run a shell command in a fresh sandbox, and get a verdict "
		"(pass, warning, fail or incomplete) on the files, programs, connections, packages "
		"and credentials that it touched. Quoted text comes from the audited code.",
	.parameters =
		(const struct parameter[]){
			{ "command", PARAMETER_TEXT, true, "The command, run with /bin/sh -c." },
			{ "files", PARAMETER_FILES, false,
			  "The files to audit, as a map from relative path to text. They are written "
			  "to the working directory. A file "
			  "that starts with #! is executable." },
			{ "timeout_seconds", PARAMETER_SECONDS, false,
			  "Timeout in seconds. It cannot exceed the server's limit." },
			{ 0 },
		},
	.fields =
		(const struct field[]){
			{ "verdict", "string" },
			{ "outcome", "string" },
			{ "exit_code", NULL },
			{ "findings", "array" },
			{ "not_covered", "array" },
			{ "changes", "array" },
			{ "commands", "array" },
			{ "connections", "array" },
			{ "packages", "array" },
			{ 0 },
		},
	.perform = audit_command,
};
