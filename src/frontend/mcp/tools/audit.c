/*
 * The audit_command tool. An audit's target must be a directory on the host. This one contains only
 * the files in the call, so no argument can name a host file.
 */
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "base/handles.h"
#include "base/io.h"
#include "base/text/affix.h"
#include "frontend/mcp/tools/text.h"
#include "frontend/mcp/tools/tools.h"
#include "fs/path.h"
#include "fs/remove.h"
#include "json/members.h"
#include "json/text.h"

/* Each directory in a name takes a block of the host's disk. */
enum { MAX_FILES = 1000, MAX_NAME_LENGTH = 1024, MAX_PATH_COMPONENTS = 16 };
enum { MAX_ROWS = 100, MAX_LIST_BYTES = 256 << 10 };

static const char *const lists[] = {
	"findings",	      "not_covered",	 "changes",	    "commands",
	"connections",	      "lookups",	 "listeners",	    "packages",
	"leftover_processes", "hardcoded_paths", "package_scripts", "not_run",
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

static int write_target_file(int dir, const char *name, const json_t *content,
			     struct vitro_error *err)
{
	const char *text = json_string_value(content);
	const char *last_name = path_last_name(name);
	AUTO_FREE char *parent_name = format_text("./%.*s", (int)(last_name - name), name);
	AUTO_CLOSE int parent = -1, fd = -1;

	if (!is_safe_relative_path(name))
		return with_hint(
			error_set(err, VITRO_E_USAGE, "'%.200s' cannot be the name of a file",
				  name),
			err,
			"use a relative path, such as lib/main.js, with at most 16 components");
	if (!parent_name || (parent = make_dirs_in_root(dir, parent_name, 0755)) < 0 ||
	    (fd = openat(parent, last_name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
			 starts_with(text, "#!") ? 0755 : 0644)) < 0 ||
	    write_all(fd, text, json_string_length(content)) < 0)
		return error_with_errno(err, VITRO_E_BAD_INPUT, "cannot write '%.200s'", name);
	return 0;
}

static int write_target_files(const char *directory, json_t *files, struct vitro_error *err)
{
	AUTO_CLOSE int dir = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
	const char *name;
	json_t *content;

	if (dir < 0)
		return error_from_errno(err, "cannot open the directory for the files");
	json_object_foreach (files, name, content)
		TRY(write_target_file(dir, name, content, err));
	return 0;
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
		size += json_dumpb(row, NULL, 0, JSON_ENSURE_ASCII | JSON_ENCODE_ANY);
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
	json_t *omitted = member(report, "omitted"), *compared = member(report, "compared");
	json_t *short_report = json_pack("{sO sO sO sO sO}", "verdict", member(report, "verdict"),
					 "outcome", member(report, "result.outcome"), "exit_code",
					 member(report, "result.exit_code"), "counts",
					 member(report, "counts"), "omitted", omitted);
	json_int_t findings = 0;

	FOR_EACH (rule, member(report, "rules"))
		findings += integer_at(rule, "findings");
	findings -= (json_int_t)json_array_size(member(report, "findings"));
	if (findings > 0)
		json_object_set_new(omitted, "findings", json_integer(findings));
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		json_object_set_new(
			short_report, lists[i],
			truncate_list(json_object_get(report, lists[i]), lists[i], omitted));
	if (!member(report, "compared"))
		return json_with(short_report, "package", json_incref(member(report, "package")));
	for (const char *const *name =
		     WORDS("new_scripts", "new_packages", "new_programs", "new_hosts");
	     *name; name++)
		json_object_set_new(compared, *name,
				    truncate_list(member(compared, *name), *name, omitted));
	return json_with(json_with(short_report, "compared", json_incref(compared)), "new_findings",
			 truncate_list(member(report, "new_findings"), "new_findings", omitted));
}

/* Writes an ASCII JSON string, so that a workload cannot forge a line of vitro's output. */
static void write_quoted(struct page *page, const json_t *string)
{
	AUTO_FREE char *quoted = json_dumps(string, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);

	page->has_failed |= !quoted;
	page_printf(page, "%s\n", quoted ? quoted : "");
}

static void write_finding(struct page *page, const char *label, const json_t *finding)
{
	page_printf(page, "%s%s, %s: ", label, text_at(finding, "severity"),
		    text_at(finding, "rule"));
	write_quoted(page, member(finding, "message"));
	if (string_at(finding, "package.name")) {
		page_put(page, "  Package: ");
		write_quoted(page, member(finding, "package.name"));
	}
}

static json_t *describe_report(const json_t *report)
{
	struct page page = { 0 };

	page_printf(&page, "Verdict: %s\nFiles: %lld added, %lld modified, %lld deleted\n",
		    text_at(report, "verdict"), integer_at(report, "counts.added"),
		    integer_at(report, "counts.modified"), integer_at(report, "counts.deleted"));
	if (member(report, "compared"))
		page_printf(&page, "New findings: %zu\n",
			    json_array_size(member(report, "new_findings")));
	FOR_EACH (finding, member(report, "new_findings"))
		write_finding(&page, "new ", finding);
	FOR_EACH (finding, member(report, "findings"))
		write_finding(&page, "", finding);
	if (member(report, "omitted.findings"))
		page_printf(&page, "And %lld more findings.\n",
			    integer_at(report, "omitted.findings"));
	FOR_EACH (gap, member(report, "not_covered")) {
		page_put(&page, "Not covered: ");
		write_quoted(&page, member(gap, "why"));
	}
	return text_finish(&page);
}

/* Only the operator's flags decide what the fetch can reach. */
static int set_package(const struct tool_call *call, struct vitro_audit *audit,
		       struct vitro_error *err)
{
	const char *package = string_at(call->arguments, "package");
	const char *compared = string_at(call->arguments, "compare");

	if (!package == !string_at(call->arguments, "command"))
		return error_set(err, VITRO_E_USAGE,
				 "audit_command needs either the argument 'command' or 'package'");
	vitro_audit_set_confined(audit, true);
	if (compared)
		TRY(vitro_audit_set_compared(audit, compared, err));
	return package ? vitro_audit_set_package(audit, package, err) : 0;
}

/* `directory` is NULL if there is no target. */
static int audit_in(struct tool_call *call, const char *directory, struct vitro_error *err)
{
	AUTO_AUDIT struct vitro_audit *audit = vitro_audit_new();
	AUTO_COMMAND struct vitro_command *command = NULL;
	AUTO_JSON json_t *report = NULL;
	json_t *short_report;
	char *json;

	TRY(audit ? set_package(call, audit, err) : error_no_memory(err));
	TRY(call_make_command(call, &command, err));
	if (directory)
		TRY(vitro_audit_set_target(audit, directory, NULL, err));
	TRY(vitro_audit_run(audit, call->config->spec, command, &json, err));
	report = parse_and_free_report(json);
	short_report = report ? shorten_report(report) : NULL;
	if (!short_report)
		return error_no_memory(err);
	call_answer(call, text_content(describe_report(short_report)), short_report, false);
	return 0;
}

int tool_audit_command(struct tool_call *call, struct vitro_error *err)
{
	json_t *files = member(call->arguments, "files");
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
	remove_tree(AT_FDCWD, directory);
	return code;
}
