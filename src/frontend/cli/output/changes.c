#include "frontend/cli/output/changes.h"

#include <string.h>

#include "base/error.h"
#include "base/text/utf8.h"
#include "frontend/cli/output/message.h"
#include "frontend/cli/output/pager.h"
#include "frontend/cli/output/report.h"
#include "frontend/cli/output/text.h"
#include "fs/path.h"

enum { MAX_NAME_WIDTH = 50, MAX_BAR_WIDTH = 20 };

int changes_show_patch(const struct vitro_changes *changes, struct vitro_error *err)
{
	const enum vitro_patch_style style =
		text_wants_colour() ? VITRO_PATCH_COLOURED : VITRO_PATCH_ESCAPED;
	FILE *out;
	int code;

	if (!isatty(STDOUT_FILENO))
		return report_streamed(
			vitro_changes_write_patch(changes, VITRO_PATCH_EXACT, STDOUT_FILENO, err));
	if (vitro_changes_count(changes) == 0)
		return 0;
	out = pager_open();
	fflush(out);
	code = vitro_changes_write_patch(changes, style, fileno(out), err);
	pager_close(out);
	return code < 0 && err->cause == EPIPE ? 0 : code;
}

static size_t name_width(const json_t *file)
{
	const char *from = text_at(file, "from"), *path = text_at(file, "path");

	return utf8_length(path, strlen(path)) +
	       (*from ? utf8_length(from, strlen(from)) + strlen(" => ") : 0);
}

static json_int_t lines_of(const json_t *file)
{
	return integer_at(file, "insertions") + integer_at(file, "deletions");
}

static void print_bar(FILE *out, json_int_t lines, json_int_t most, char sign, const char *colour)
{
	const bool is_coloured = lines > 0 && text_wants_colour() && isatty(fileno(out));

	if (most > MAX_BAR_WIDTH)
		lines = (lines * MAX_BAR_WIDTH + most - 1) / most;
	fputs(is_coloured ? colour : "", out);
	while (lines-- > 0)
		fputc(sign, out);
	fputs(is_coloured ? "\033[m" : "", out);
}

static void print_file(FILE *out, const json_t *file, size_t width, json_int_t most)
{
	fputc(' ', out);
	if (*text_at(file, "from"))
		text_write_between(out, "", text_at(file, "from"), " => ");
	text_write(out, text_at(file, "path"));
	fprintf(out, "%*s | ", (int)(width > name_width(file) ? width - name_width(file) : 0), "");
	if (is_true_at(file, "binary"))
		fputs("Bin", out);
	else
		fprintf(out, "%3lld%s", lines_of(file), lines_of(file) ? " " : "");
	print_bar(out, integer_at(file, "insertions"), most, '+', "\033[32m");
	print_bar(out, integer_at(file, "deletions"), most, '-', "\033[31m");
	fputs(*text_at(file, "held_back") ? " (held back)\n" : "\n", out);
}

static const char *plural(json_int_t count)
{
	return count == 1 ? "" : "s";
}

int changes_show_stat(const struct vitro_changes *changes, FILE *out, struct vitro_error *err)
{
	json_int_t count = 0, insertions = 0, deletions = 0, most = 0;
	AUTO_JSON json_t *report = NULL;
	AUTO_FREE char *json = NULL;
	size_t width = 0;

	TRY(vitro_changes_list(changes, &json, err));
	if (!(report = report_parse(json, err)))
		return VITRO_E_IO;
	FOR_EACH (file, member(report, "files")) {
		count++;
		insertions += integer_at(file, "insertions");
		deletions += integer_at(file, "deletions");
		if (lines_of(file) > most)
			most = lines_of(file);
		if (name_width(file) > width && name_width(file) <= MAX_NAME_WIDTH)
			width = name_width(file);
	}
	FOR_EACH (file, member(report, "files"))
		print_file(out, file, width, most);
	if (count > 0)
		fprintf(out, " %lld file%s changed, %lld insertion%s(+), %lld deletion%s(-)\n",
			count, plural(count), insertions, plural(insertions), deletions,
			plural(deletions));
	return 0;
}

static void print_branch(const json_t *fetched, bool is_dry_run, FILE *out)
{
	text_write_between(out, is_dry_run ? "would fetch " : "fetched ", text_at(fetched, "ref"),
			   "");
	text_write_between(out, " to the branch ", text_at(fetched, "branch"), "");
	if (!member_equals(fetched, "repository", "."))
		text_write_between(out, " in ", text_at(fetched, "repository"), "");
	fputc('\n', out);
}

/* Commits that cannot be fetched are held back as their .git, which no path can name. */
static bool holds_back_files(const json_t *held_back)
{
	FOR_EACH (held, held_back)
		if (strcmp(path_last_name(text_at(held, "path")), ".git") != 0)
			return true;
	return false;
}

int changes_explain_apply(const char *json, const char *name, bool is_dry_run, FILE *out,
			  struct vitro_error *err)
{
	AUTO_JSON json_t *report = report_parse(json, err);
	const json_t *applied = member(report, "applied");
	const json_t *held_back = member(report, "held_back");
	const json_t *conflicts = member(report, "conflicts");

	if (!report)
		return VITRO_E_IO;
	if (out) {
		FOR_EACH (path, applied)
			text_write_between(out, is_dry_run ? "would apply " : "applied ",
					   json_string_value(path), "\n");
		FOR_EACH (fetched, member(report, "branches"))
			print_branch(fetched, is_dry_run, out);
		fflush(out);
	}
	FOR_EACH (held, held_back)
		print_message("held back %s: %s", text_at(held, "path"), text_at(held, "reason"));
	FOR_EACH (conflict, conflicts)
		print_message("conflict in %s: %s", text_at(conflict, "path"),
			      text_at(conflict, "reason"));
	if (json_array_size(conflicts) > 0 && json_array_size(applied) == 0)
		print_message("nothing %s applied", is_dry_run ? "would be" : "was");
	if (name && json_array_size(conflicts) > 0)
		print_hint(
			"make the two sides agree, or name the other paths: vitro apply %s PATH...",
			name);
	else if (name && holds_back_files(held_back))
		print_hint("read it with `vitro diff --patch %s PATH`, and apply it with "
			   "`vitro apply %s PATH`",
			   name, name);
	else if (name && json_array_size(held_back) > 0)
		print_hint(
			"to keep the commits, run `git bundle create` in the sandbox, and copy the bundle out");
	return json_array_size(held_back) + json_array_size(conflicts) > 0 ? STATUS_NOT_APPLIED : 0;
}
