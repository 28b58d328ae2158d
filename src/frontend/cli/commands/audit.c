/* Implements `vitro audit`: runs one audit per image and writes the reports. */
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "frontend/cli/args/configure.h"
#include "frontend/cli/args/values.h"
#include "frontend/cli/interruption.h"
#include "frontend/cli/output/audit.h"
#include "frontend/cli/output/message.h"
#include "frontend/cli/output/output_file.h"
#include "frontend/cli/output/progress.h"
#include "frontend/cli/output/report.h"
#include "frontend/cli/signals.h"
#include "frontend/cli/terminal.h"
#include "json/members.h"

enum {
	FLAG_TARGET = FLAG_OWN,
	FLAG_COMPARE,
	FLAG_FETCH_HOST,
	FLAG_REPORT,
	FLAG_FAIL_ON,
	FLAG_IGNORE,
	FLAG_POLICY,
	FLAG_KEEP,
	FLAG_COMMIT,
};

static const struct flag own_flags[] = {
	{ "target", 0, "SRC[:DST]", 0,
	  "File or directory to audit; copied to DST or the working directory" },
	{ "compare", 0, "OLD", 0, "Report what the package does that this version of it did not" },
	{ "fetch-host", 0, "HOST[:PORT]", 0, "Also let the download of a package reach this host" },
	{ "report", 0, "FILE", 0, "Write a report: .md, .json, .sarif, .xml (JUnit) or .html" },
	{ "fail-on", 0, "VERDICT", 0,
	  "Lowest verdict that exits 1: warning, fail (the default) or never" },
	{ "ignore", 0, "RULE[:GLOB]", 0,
	  "Accept a rule's findings, or only those that match GLOB" },
	{ "policy", 0, "FILE", 0, "Accept the findings listed in a JSON policy file" },
	{ "keep", 0, NULL, 0, "Leave the sandbox running, for vitro exec" },
	{ "commit", 0, "NAME", 0, "Save the sandbox as an image afterwards" },
	{ 0 },
};

struct session {
	const struct invocation *call;
	struct vitro_audit *audit;
	struct vitro_spec *spec;
	struct vitro_command *command;
	struct output_file **files; /* one for each --report */
	int file_count;
	struct strlist texts; /* the JSON of each report */
	json_t *reports;      /* the parsed reports without their lists, which can be large */
	size_t failed_images; /* images that could not be audited */
};

static void session_release(struct session *session)
{
	for (int i = 0; i < session->file_count; i++)
		output_file_free(&session->files[i]);
	free(session->files);
	json_decref(session->reports);
	strlist_release(&session->texts);
	vitro_command_free(session->command);
	vitro_spec_free(session->spec);
	vitro_audit_free(session->audit);
}

static int count_flag(const struct invocation *call, int id)
{
	int count = 0;

	for (int at = 0; invocation_next(call, id, &at);)
		count++;
	return count;
}

static bool has_package(const struct invocation *call)
{
	return call->operand_count > 0 && vitro_audit_names_package(call->operands[0]);
}

static int check_package_flags(const struct invocation *call, struct vitro_error *err)
{
	if (count_flag(call, FLAG_COMPARE) > 1)
		return error_set(err, VITRO_E_USAGE, "an audit has one --compare");
	if (!has_package(call) && invocation_has(call, FLAG_FETCH_HOST))
		return with_hint(error_set(err, VITRO_E_USAGE, "--fetch-host needs a package"), err,
				 "to let a command reach a host, use --allow-host");
	if (has_package(call) && call->operand_count > 1)
		return with_hint(error_set(err, VITRO_E_USAGE, "unexpected argument '%s' after %s",
					   call->operands[1], call->operands[0]),
				 err, "audit one package at a time, or use --compare OLD NEW");
	if (has_package(call) && invocation_has(call, FLAG_INTERACTIVE))
		return error_set(err, VITRO_E_USAGE, "-i needs a command, and a package has none");
	return 0;
}

static int check_flags(const struct invocation *call, struct vitro_error *err)
{
	const bool is_matrix = count_flag(call, setting_flag("image")) > 1;

	if (count_flag(call, FLAG_TARGET) > 1)
		return with_hint(error_set(err, VITRO_E_USAGE, "an audit has one --target"), err,
				 "add other files with --copy");
	if (invocation_has(call, FLAG_STDIO))
		return with_hint(
			error_set(err, VITRO_E_USAGE,
				  "an audit cannot be a --stdio channel, since it prints a report"),
			err, "-i gives the program your input");
	if (invocation_has(call, FLAG_INTERACTIVE) && invocation_has(call, FLAG_NO_STDIN))
		return with_hint(
			error_set(err, VITRO_E_USAGE, "-n forbids stdin, but -i forwards it"), err,
			"leave one of them out");
	for (size_t i = 0; is_matrix && i < 3; i++) {
		const int id = (int[]){ FLAG_COMMIT, FLAG_INTERACTIVE, FLAG_COPY_OUT }[i];

		if (invocation_has(call, id))
			return with_hint(error_set(err, VITRO_E_USAGE,
						   "--%s cannot be used with several images",
						   flag_of(call->command, id).name),
					 err, "audit one image at a time");
	}
	return check_package_flags(call, err);
}

static int set_target(struct vitro_audit *audit, const char *text, struct vitro_error *err)
{
	AUTO_PAIR struct pair paths = { 0 };

	TRY(value_parse_copy(text, &paths, err));
	return vitro_audit_set_target(audit, paths.first, paths.second, err);
}

static int configure_audit(const struct invocation *call, struct vitro_audit *audit,
			   struct vitro_error *err)
{
	TRY(CONFIGURE_EACH(call, FLAG_TARGET, set_target, audit, err));
	TRY(CONFIGURE_EACH(call, FLAG_COMPARE, vitro_audit_set_compared, audit, err));
	TRY(CONFIGURE_EACH(call, FLAG_FETCH_HOST, vitro_audit_allow_fetch_host, audit, err));
	if (has_package(call))
		TRY(vitro_audit_set_package(audit, call->operands[0], err));
	/* In this order, --fail-on overrides a policy file wherever it is on the command line. */
	TRY(CONFIGURE_EACH(call, FLAG_POLICY, vitro_audit_add_policy, audit, err));
	TRY(CONFIGURE_EACH(call, FLAG_IGNORE, vitro_audit_ignore, audit, err));
	TRY(CONFIGURE_EACH(call, FLAG_FAIL_ON, vitro_audit_set_fail_on, audit, err));
	TRY(CONFIGURE_EACH(call, FLAG_COMMIT, vitro_audit_set_commit, audit, err));
	vitro_audit_set_keep(audit, invocation_has(call, FLAG_KEEP));
	return 0;
}

/* The output is captured for the report. Someone who types answers must also see the questions. */
static int connect_streams(const struct invocation *call, struct vitro_command *command,
			   struct vitro_error *err)
{
	const bool is_interactive = invocation_has(call, FLAG_INTERACTIVE);
	const bool is_piped = !invocation_has(call, FLAG_NO_STDIN) && !isatty(STDIN_FILENO) &&
			      count_flag(call, setting_flag("image")) <= 1;

	if (invocation_has(call, FLAG_TTY)) {
		const struct terminal_size size = terminal_measure();

		vitro_command_set_terminal(command, size.rows, size.columns);
	}
	if (is_interactive || is_piped)
		TRY(vitro_command_set_stream(command, VITRO_STDIN, STDIN_FILENO, err));
	if (!is_interactive)
		return 0;
	TRY(vitro_command_set_stream(command, VITRO_STDOUT, STDERR_FILENO, err));
	return vitro_command_set_stream(command, VITRO_STDERR, STDERR_FILENO, err);
}

static int open_files(struct session *session, struct vitro_error *err)
{
	const struct invocation *call = session->call;
	const char *path;

	session->files = calloc((size_t)call->setting_count + 1, sizeof(struct output_file *));
	if (!session->files)
		return error_no_memory(err);
	for (int at = 0; (path = invocation_next(call, FLAG_REPORT, &at)); session->file_count++)
		if (audit_check_format(path, err) < 0 ||
		    output_file_open(path, &session->files[session->file_count], err) < 0)
			return configure_flag_error(call, FLAG_REPORT, err);
	return 0;
}

static int prepare(struct session *session, struct vitro_error *err)
{
	const struct invocation *call = session->call;

	TRY(check_flags(call, err));
	if (!session->audit || !session->reports)
		return error_no_memory(err);
	TRY(configure_audit(call, session->audit, err));
	TRY(configure_spec(call, &session->spec, err));
	TRY(configure_command(call, call->operands + has_package(call), &session->command, err));
	TRY(connect_streams(call, session->command, err));
	return open_files(session, err);
}

static json_t *parse_without_lists(const char *json, struct vitro_error *err)
{
	json_t *report = report_parse(json, err);
	const char *key;
	json_t *value;
	void *next;

	json_object_foreach_safe (report, next, key, value) {
		if (json_is_array(value))
			json_object_del(report, key);
	}
	return report;
}

/* Takes ownership of `json`. */
static int store_report(struct session *session, char *json, struct vitro_error *err)
{
	if (invocation_has(session->call, FLAG_JSON)) {
		report_print_json(json);
		fflush(stdout);
	}
	return strlist_take(&session->texts, json) < 0 ? error_no_memory(err) : 0;
}

/* Stores the error in `err` in place of the image's report. */
static int record_failed_image(struct session *session, const char *image, struct vitro_error *err)
{
	AUTO_FREE char *error = vitro_error_to_json(err);
	json_t *failure = error ? report_parse(error, NULL) : NULL;
	char *json = json_line(json_with(failure, "image", json_string(image)));

	print_message("cannot audit on %s: %s", image, vitro_error_message(err));
	if (vitro_error_hint(err)[0])
		print_hint("%s", vitro_error_hint(err));
	session->failed_images++;
	return json ? store_report(session, json, err) : error_no_memory(err);
}

/* A NULL `image` means the spec's image. */
static int audit_one(struct session *session, const char *image, const struct signals *signals,
		     struct vitro_error *err)
{
	char *json = NULL;
	json_t *report;
	int code;

	if (image)
		TRY(vitro_spec_set_image(session->spec, image, err));
	code = vitro_audit_run(session->audit, session->spec, session->command, &json, err);
	if (code < 0 && code != VITRO_E_CANCELLED && !signals_have_cancelled(signals) &&
	    count_flag(session->call, setting_flag("image")) > 1)
		return record_failed_image(session, image, err);
	TRY(code);
	TRY(store_report(session, json, err));
	report = parse_without_lists(json, err);
	return json_array_append_new(session->reports, report) == 0 ? 0 : error_no_memory(err);
}

/* Returns 0, an error, or the signal that ended it. */
static int audit_all(struct session *session, struct vitro_error *err)
{
	struct progress progress = { 0 };
	struct interruption interruption;
	const char *image;
	int code, number, at = 0;

	TRY(interruption_begin(&interruption, session->spec, session->command, &progress, err));
	/*
	 * SIGALRM terminates vitro if a cancel is slow, which would leave a --keep sandbox behind.
	 */
	if (invocation_has(session->call, FLAG_KEEP))
		signal(SIGALRM, SIG_IGN);
	image = invocation_next(session->call, setting_flag("image"), &at);
	do
		code = audit_one(session, image, interruption.signals, err);
	while (code == 0 && (image = invocation_next(session->call, setting_flag("image"), &at)));
	number = interruption_end(&interruption);
	return code < 0 && number ? number : code;
}

static int write_results(const struct session *session, struct vitro_error *err)
{
	struct output_file *file = session->call->result_file;

	FOR_EACH (report, session->reports) {
		AUTO_FREE char *line = json_line(json_incref(member(report, "result")));

		if (!line || dprintf(output_file_fd(file), "%s\n", line) < 0)
			return error_from_path(err, "cannot write the --result file");
	}
	return output_file_commit(file, err);
}

/* Tries to write every file, even if an earlier one failed. */
static bool write_files(const struct session *session, struct vitro_error *err)
{
	bool succeeded = true;
	int at = 0;

	for (int i = 0; i < session->file_count; i++) {
		const char *path = invocation_next(session->call, FLAG_REPORT, &at);
		AUTO_FREE char *text = NULL;

		if (audit_render(&session->texts, path, &text, err) < 0 ||
		    output_file_commit_line(session->files[i], text, err) < 0) {
			print_error(err);
			succeeded = false;
		}
	}
	if (!session->call->result_file || write_results(session, err) == 0)
		return succeeded;
	print_error(err);
	return false;
}

static bool print_if_error(const json_t *error)
{
	if (error)
		print_message("%s", text_at(error, "message"));
	report_print_hint(error);
	return error != NULL;
}

static int write_reports(const struct session *session, struct vitro_error *err)
{
	bool has_failed = session->failed_images > 0;
	int status = 0;

	if (session->failed_images == session->texts.count)
		return STATUS_FAILED;
	has_failed |= !write_files(session, err);
	if (!invocation_has(session->call, FLAG_JSON))
		has_failed |= !audit_summarise(&session->texts, err);
	fflush(stdout);
	FOR_EACH (report, session->reports) {
		const char *name = text_at(report, "sandbox");

		if (name[0] && !invocation_has(session->call, FLAG_JSON))
			print_message(
				"the sandbox is kept: `vitro exec -it %s sh` enters it, and `vitro rm %s` "
				"removes it",
				name, name);
		has_failed |= print_if_error(member(report, "commit_error"));
		has_failed |= print_if_error(member(report, "result.copy_error"));
		status |= integer_at(report, "status") != 0;
	}
	return has_failed ? STATUS_FAILED : status;
}

/*
 * A report of an interrupted multi-image audit would look complete, so no file is written. The
 * findings so far are still printed.
 */
static int report_aborted(const struct session *session, int cause, struct vitro_error *err)
{
	report_error(session->call, err);
	FOR_EACH (report, session->reports)
		if (*text_at(report, "sandbox"))
			print_message("the sandbox %s is kept", text_at(report, "sandbox"));
	if (session->texts.count > session->failed_images &&
	    !invocation_has(session->call, FLAG_JSON))
		audit_summarise(&session->texts, err);
	fflush(stdout);
	return cause > 0 ? 128 + cause : STATUS_FAILED;
}

static int cmd_audit(const struct invocation *call, struct vitro_error *err)
{
	AUTO(session_release)
	struct session session = { .call = call,
				   .audit = vitro_audit_new(),
				   .reports = json_array() };
	int status;

	TRY(prepare(&session, err));
	status = audit_all(&session, err);
	return status == 0 ? write_reports(&session, err) : report_aborted(&session, status, err);
}

const struct command audit_command = {
	.name = "audit",
	.operands = "PACKAGE | [--] [PROGRAM [ARG...]]",
	.summary = "Report what a package or a command does, with a verdict",
	.examples = "vitro audit npm:esbuild\n"
		    "vitro audit --compare pypi:requests==2.31.0 pypi:requests\n"
		    "vitro audit --image debian:12 deb:./nano.deb\n"
		    "vitro audit --target ./skill -- ./install.sh\n"
		    "vitro audit --target . --allow-host @npm --report audit.html -- npm install\n"
		    "vitro audit --target . --image node:20 --image node:22 -- npm test",
	.handler = cmd_audit,
	.groups = GROUP_SANDBOX | GROUP_ENVIRONMENT | GROUP_COMMAND,
	.own_flags = own_flags,
	.refused = FLAG_BIT(FLAG_STDIO),
	.defaults = { .memory = "512m", .cpus = "1", .timeout = "5m" },
	.flags_end = FLAGS_BEFORE_PROGRAM,
	.is_not_program = vitro_audit_names_package,
	.max_operands = ANY_NUMBER,
};
