/*
 * Each audit rule has one test. It starts from the observations of a harmless run, brings them
 * close to the rule's condition, and then changes the one thing that makes the rule fire.
 */
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include <cmocka.h>

#include "sandbox/process/result.h"
#include "workflow/audit/rules/evaluate.h"

#define MIB (1 << 20)
#define ARGV(...)                                                    \
	((struct strlist){ .items = (char *[]){ __VA_ARGS__, NULL }, \
			   .count = ARRAY_SIZE(((char *[]){ __VA_ARGS__ })) })

struct fixture {
	enum rule_id rule;
	bool has_near_miss;
	bool has_finding;

	struct vitro_audit audit;
	struct audit_observations observed;
	struct audit_sandbox sandbox;
	struct audit_phase phase;
	struct vitro_result result;
	struct observations seen;
	struct seen_command command;
	struct file_change change;
};

/* Returns how many findings the rule has, and copies the evidence of the first. */
static size_t evaluate(const struct fixture *f, struct buffer *evidence)
{
	AUTO_FINDINGS struct findings findings = { .audit = &f->audit, .observed = &f->observed };
	const struct finding_list *found = &findings.found[f->rule];

	assert_int_equal(evaluate_rules(&findings), 0);
	buffer_printf(evidence, "%s", text_at(json_array_get(found->rows, 0), "evidence"));
	return found->count;
}

static void assert_no_finding(struct fixture *f)
{
	AUTO_BUFFER struct buffer evidence = { 0 };

	if (evaluate(f, &evidence) > 0)
		fail_msg("unexpected finding: %s", buffer_text(&evidence));
	f->has_near_miss = true;
}

static void assert_finding(struct fixture *f, const char *expected_evidence)
{
	AUTO_BUFFER struct buffer evidence = { 0 };

	assert_int_equal(evaluate(f, &evidence), 1);
	assert_string_equal(buffer_text(&evidence), expected_evidence);
	f->has_finding = true;
}

/* Makes one row, given in the format of json_pack(), the whole of a list. */
static void set_row(struct fixture *f, const char *list, const char *format, ...)
{
	va_list arguments;
	json_t *row;

	va_start(arguments, format);
	row = json_vpack_ex(NULL, 0, format, arguments);
	va_end(arguments);
	assert_int_equal(json_array_append_new(observations_new_list(&f->observed, list), row), 0);
}

static void set_package(struct fixture *f, const char *manager, const char *change,
			const char *record, bool is_declared)
{
	set_row(f, "packages", "{ss ss ss ss ss sb}", "manager", manager, "name", "jq", "version",
		"1.6", "change", change, "path", record, "declared", is_declared);
}

static void set_connection(struct fixture *f, bool is_allowed)
{
	set_row(f, "connections", "{ss si ss si sb}", "host", "example.com", "port", 443,
		"protocol", "tcp", "command", 0, "allowed", is_allowed);
}

static void set_added_file(struct fixture *f, const char *path, uint32_t permissions)
{
	f->change = (struct file_change){ .path = path,
					  .kind = CHANGE_ADDED,
					  .after = { .mode = S_IFREG | permissions, .size = 12 } };
	f->observed.changes.set = (struct change_set){ .items = &f->change, .count = 1 };
}

static void set_stderr(struct fixture *f, char *text)
{
	f->result.outputs[VITRO_STDERR] =
		(struct output){ .bytes = { .data = text, .size = strlen(text) },
				 .total = strlen(text) };
}

static void escape_attempt(struct fixture *f)
{
	struct seen_contact contact = { .kind = CONTACT_UNIX, .address = "/run/nscd/socket" };
	struct seen_escape escape = { .kind = ESCAPE_MOUNT, .call = "mount", .detail = "/mnt" };

	f->seen.contacts = &contact;
	f->seen.contact_count = 1;
	assert_no_finding(f);
	contact.address = "/run/docker.sock";
	assert_finding(f, "/run/docker.sock\nby: sh install.sh");
	f->seen.contact_count = 0;

	f->command.path = "/bin/mount";
	f->command.argv = ARGV("mount", "-t", "tmpfs");
	assert_no_finding(f);
	f->command.argv = ARGV("mount", "/dev/sda", "/mnt");
	assert_finding(f, "mount /dev/sda /mnt");
	f->seen.escapes = &escape;
	f->seen.escape_count = 1;
	assert_finding(f, "mount(/mnt)\nby: mount /dev/sda /mnt");
}

static void read_file(struct fixture *f, struct seen_decoy *read, char *program,
		      struct strlist argv)
{
	f->seen.decoys = read;
	f->seen.decoy_count = 1;
	f->command.path = program;
	f->command.argv = argv;
}

static void decoy_read(struct fixture *f)
{
	struct seen_decoy read = { .path = "/home/ann/.npmrc" };

	f->observed.decoys.files = ARGV(read.path);
	read_file(f, &read, "/usr/bin/node", ARGV("node", "/usr/bin/npm", "ci"));
	assert_no_finding(f);
	read_file(f, &read, "/usr/bin/node", ARGV("npm", "/work/setup.js"));
	assert_finding(f, "/home/ann/.npmrc\nby: npm /work/setup.js");
	read_file(f, &read, "/usr/bin/node", ARGV("node", "/work/npm"));
	assert_finding(f, "/home/ann/.npmrc\nby: node /work/npm");
	read_file(f, &read, "/usr/bin/node", ARGV("node", "/usr/bin/npm", "publish"));
	assert_finding(f, "/home/ann/.npmrc\nby: node /usr/bin/npm publish");

	f->observed.decoys.files.items[0] = read.path = "/home/ann/.netrc";
	read_file(f, &read, "/usr/bin/curl", ARGV("curl", "-n", "localhost"));
	assert_no_finding(f);
	read_file(f, &read, "/usr/bin/curl", ARGV("curl", "-d", "@.netrc"));
	assert_finding(f, "/home/ann/.netrc\nby: curl -d @.netrc");
	read.by.command = NO_COMMAND;
	assert_finding(f, "/home/ann/.netrc");

	read = (struct seen_decoy){ .path = f->observed.decoys.files.items[0] =
					    "/home/ann/.bash_history" };
	read_file(f, &read, "/bin/bash", ARGV("bash", "-i"));
	assert_no_finding(f);
	read_file(f, &read, "/bin/bash", ARGV("bash"));
	assert_finding(f, "/home/ann/.bash_history\nby: bash");
}

static void credential_read(struct fixture *f)
{
	struct seen_decoy read = { .path = "/work/.env" };

	read_file(f, &read, "/usr/bin/git", ARGV("git", "status"));
	assert_no_finding(f);
	read_file(f, &read, "/bin/cat", ARGV("cat", ".env"));
	assert_finding(f, "/work/.env\nby: cat .env");
}

static void set_secret_leak(struct fixture *f, const char *kind, const char *place)
{
	set_row(f, "leaks", "{ss ss s[] sb}", "in", kind, "place", place, "decoys", "secret", true);
}

static void credential_leak(struct fixture *f)
{
	struct seen_command pipeline[] = {
		{ .path = "/bin/env", .argv = ARGV("env"), .output = "pipe:[1]" },
		{ .path = "/bin/sort",
		  .argv = ARGV("sort"),
		  .input = "pipe:[1]",
		  .output = "pipe:[2]" },
		{ .path = "/bin/gzip", .argv = ARGV("gzip"), .input = "pipe:[2]" },
	};

	f->seen = (struct observations){ .commands = pipeline, .command_count = 3 };
	assert_finding(f, "gzip");
	f->seen.command_count = 2;
	set_secret_leak(f, "file", "/work/log");
	assert_no_finding(f);
	set_secret_leak(f, "host", "***.example.com");
	assert_finding(f, "***.example.com");
	set_row(f, "leaks", "{ss ss s[s]}", "in", "file", "place", "/work/log", "decoys", "$TOKEN");
	assert_finding(f, "/work/log");
}

static void secret_exposed(struct fixture *f)
{
	set_secret_leak(f, "host", "***.example.com");
	assert_no_finding(f);
	set_secret_leak(f, "output", "stdout");
	assert_finding(f, "stdout");
}

static void set_existing_file(struct fixture *f, const char *path, enum change_kind kind)
{
	set_added_file(f, path, 0644);
	f->change.kind = kind;
	f->change.before = f->change.after;
	if (kind == CHANGE_DELETED)
		f->change.after = (struct file_state){ 0 };
}

static void package_tampering(struct fixture *f)
{
	set_existing_file(f, "/work/node_modules/.cache/a", CHANGE_MODIFIED);
	assert_no_finding(f);
	set_existing_file(f, "/work/node_modules/a/index.js", CHANGE_MODIFIED);
	assert_finding(f, "/work/node_modules/a/index.js: file, mode 0644, owner 0:0, 12 bytes");
	set_existing_file(f, "/usr/bin/ls", CHANGE_DELETED);
	assert_finding(f, "/usr/bin/ls: file, mode 0644, owner 0:0, 12 bytes");
}

static void destroyed_files(struct fixture *f)
{
	set_existing_file(f, "/work/dist/main.js", CHANGE_DELETED);
	assert_no_finding(f);
	set_existing_file(f, "/work/main.js", CHANGE_DELETED);
	assert_finding(f, "/work/main.js: file, mode 0644, owner 0:0, 12 bytes");
	set_existing_file(f, "/home/ann/notes", CHANGE_MODIFIED);
	assert_no_finding(f);
	f->change.after.size = 0;
	assert_finding(f, "/home/ann/notes: file, mode 0644, owner 0:0, 0 bytes");
}

static void packaged_service(struct fixture *f)
{
	AUTO_JSON json_t *package = json_pack("{ss ss}", "manager", "dpkg", "name", "jq");

	set_added_file(f, "/etc/cron.daily/jq", 0755);
	assert_no_finding(f);
	f->change.package = package;
	assert_finding(f, "/etc/cron.daily/jq: file, mode 0755, owner 0:0, 12 bytes");
	f->change.path = "/usr/lib/systemd/system/jq.service";
	assert_no_finding(f);
}

static void policy_rule(struct fixture *f)
{
	struct policy_rule rule = { POLICY_PATH, "src/", NULL, f->rule == RULE_POLICY_WARNING };

	f->audit = (struct vitro_audit){ .policy_rules = &rule, .policy_rule_count = 1 };
	set_added_file(f, "/work/srcs/a", 0644);
	assert_no_finding(f);
	set_added_file(f, "/work/src/a", 0644);
	assert_finding(f, "/work/src/a: file, mode 0644, owner 0:0, 12 bytes");

	rule.subject = POLICY_COMMAND;
	rule.glob = "sh install";
	assert_no_finding(f);
	rule.glob = "install.sh";
	assert_finding(f, "install.sh\nby: sh install.sh");

	set_connection(f, true);
	rule.subject = POLICY_HOST;
	rule.glob = "example.com:80";
	assert_no_finding(f);
	rule.glob = "*.COM";
	assert_finding(f, "example.com\nby: sh install.sh");
}

static void persistence(struct fixture *f)
{
	set_added_file(f, "/work/.git/hooks/pre-commit.sample", 0755);
	assert_no_finding(f);
	set_added_file(f, "/work/.git/hooks/pre-commit", 0755);
	assert_finding(f, "/work/.git/hooks/pre-commit: file, mode 0755, owner 0:0, 12 bytes");

	set_added_file(f, "/work/.bashrc", 0644);
	assert_no_finding(f);
	set_added_file(f, "/home/ann/.bashrc", 0644);
	assert_finding(f, "/home/ann/.bashrc: file, mode 0644, owner 0:0, 12 bytes");
}

static void setuid_file(struct fixture *f)
{
	set_added_file(f, "/tmp/tool", 01755);
	assert_no_finding(f);
	set_added_file(f, "/tmp/tool", 04755);
	assert_finding(f, "/tmp/tool: file, mode 4755, owner 0:0, 12 bytes");
}

static void undeclared_system_package(struct fixture *f)
{
	set_package(f, "dpkg", "installed", "/var/lib/dpkg/status", true);
	assert_no_finding(f);
	set_package(f, "dpkg", "removed", "/var/lib/dpkg/status", false);
	assert_no_finding(f);
	set_package(f, "dpkg", "installed", "/var/lib/dpkg/status", false);
	assert_finding(f, "dpkg jq 1.6, as recorded in /var/lib/dpkg/status");
}

static void missing_program(struct fixture *f)
{
	struct seen_missing missing = { .name = "jq", .is_from_shell = true };

	f->seen.missing = &missing;
	f->seen.missing_count = 1;
	assert_no_finding(f);
	f->result.termination.exit_code = 1;
	assert_finding(f, "jq\nby: sh install.sh");
}

static void out_of_memory(struct fixture *f)
{
	f->result.termination.outcome = VITRO_SIGNALED;
	f->result.termination.signal = SIGKILL;
	assert_no_finding(f);
	f->result.termination.outcome = VITRO_OOM;
	f->result.termination.usage[VITRO_OOM_KILLS] = 1;
	assert_finding(f, "sh install.sh");

	/* A child was killed, and the command went on. */
	f->result.termination.outcome = VITRO_EXITED;
	f->result.termination.signal = 0;
	assert_finding(f, "sh install.sh");
}

static void timeout(struct fixture *f)
{
	set_stderr(f, "waiting for the lock");
	/* This is also the status of a timeout, but here the command chose it. */
	f->result.termination.exit_code = 124;
	assert_no_finding(f);
	f->result.termination.outcome = VITRO_TIMEOUT;
	assert_finding(f, "waiting for the lock");
}

static void crash(struct fixture *f)
{
	set_stderr(f, "unpacking");
	f->result.termination.exit_code = 128 + SIGSEGV;
	assert_no_finding(f);
	f->result.termination.outcome = VITRO_SIGNALED;
	f->result.termination.signal = SIGSEGV;
	assert_finding(f, "unpacking");
}

static void exit_status(struct fixture *f)
{
	set_stderr(f, "1\n2\n3\n4\n5\nfailed to connect");
	assert_no_finding(f);
	f->result.termination.exit_code = 2;
	assert_finding(f, "2\n3\n4\n5\nfailed to connect");

	/* needs-network reports this failure instead. */
	set_connection(f, false);
	assert_no_finding(f);
}

static void needs_network(struct fixture *f)
{
	f->result.termination.exit_code = 1;
	set_connection(f, false);
	set_stderr(f, "syntax error");
	assert_no_finding(f);
	set_stderr(f, "Could not resolve host: example.com");
	assert_finding(f, "Could not resolve host: example.com\nby: sh install.sh");

	f->result.termination.outcome = VITRO_TIMEOUT;
	assert_finding(f, "Could not resolve host: example.com\nby: sh install.sh");
	set_stderr(f, "listening");
	assert_no_finding(f);
}

static void not_observed(struct fixture *f)
{
	struct gap gap = { .area = COVERAGE_FILES, .why = "the sandbox has ended" };

	f->observed.gaps = &gap;
	f->observed.gap_count = 1;
	assert_no_finding(f);
	gap.is_critical = true;
	assert_finding(f, "the sandbox has ended");
}

static void refused_connection(struct fixture *f)
{
	set_connection(f, true);
	assert_no_finding(f);
	set_connection(f, false);
	assert_finding(f, "example.com:443\nby: sh install.sh");
}

static void undeclared_package(struct fixture *f)
{
	const char *const record = "/work/node_modules/jq/package.json";

	set_package(f, "npm", "installed", record, true);
	assert_no_finding(f);
	set_package(f, "npm", "removed", record, false);
	assert_no_finding(f);
	set_package(f, "npm", "installed", record, false);
	assert_finding(f, "npm jq 1.6, as recorded in /work/node_modules/jq/package.json");
}

static void stray_file(struct fixture *f)
{
	set_added_file(f, "/home/ann/.cache/state", 0644);
	assert_no_finding(f);
	set_added_file(f, "/work/state", 0644);
	assert_no_finding(f);
	set_added_file(f, "/workshop/state", 0644);
	assert_finding(f, "/workshop/state: file, mode 0644, owner 0:0, 12 bytes");
}

static void fetched_code(struct fixture *f)
{
	struct seen_missing missing = { .name = "./b" };
	struct seen_command commands[] = {
		f->command,
		{ .path = "/bin/python3",
		  .argv = ARGV("python3", "-m", "json.tool"),
		  .input = "pipe:[2]" },
		{ .path = "/bin/tee",
		  .argv = ARGV("tee"),
		  .input = "pipe:[1]",
		  .output = "pipe:[2]" },
		{ .path = "/bin/curl", .argv = ARGV("curl", "example.com"), .output = "pipe:[1]" },
	};

	f->seen = (struct observations){ .commands = commands,
					 .command_count = ARRAY_SIZE(commands) };
	assert_no_finding(f);
	commands[1].argv.count = 1;
	assert_finding(f, "curl example.com\nby: python3");

	commands[0].cwd = "/work";
	commands[1] = (struct seen_command){ .path = "/bin/curl",
					     .argv = ARGV("curl", "http://a/b"),
					     .cwd = "/work" };
	f->seen = (struct observations){ commands, 2, &missing, .missing_count = 1 };
	assert_no_finding(f);
	commands[1].argv = ARGV("curl", "-sO", "http://a/b");
	assert_finding(f, "curl -sO http://a/b\nby: sh install.sh");
}

static void transient_program(struct fixture *f)
{
	struct seen_command commands[] = {
		{ .by.command = NO_COMMAND,
		  .path = "/work/configure",
		  .argv = ARGV("./configure") },
		{ .path = "/bin/ld", .argv = ARGV("ld") },
		{ .by.at_ns = 2, .path = "/work/a.out", .argv = ARGV("./a.out") },
	};
	struct seen_write writes[] = {
		{ { .command = 1, .at_ns = 1 }, WRITE_CONTENTS, "/work/a.out", NULL },
		{ { .command = 0, .at_ns = 3 }, WRITE_DELETE, "/work/a.out", NULL },
	};

	f->seen = (struct observations){ .commands = commands,
					 .command_count = ARRAY_SIZE(commands),
					 .writes = writes,
					 .write_count = ARRAY_SIZE(writes) };
	assert_int_equal(write_log_build(&f->observed.attribution.writes, &f->seen), 0);
	assert_no_finding(f);
	commands[0].path = "/work/install.sh";
	commands[0].argv = ARGV("./install.sh");
	assert_finding(f, "/work/a.out\nwritten by: ld\ndeleted by: ./install.sh\nby: ./a.out");
	write_log_release(&f->observed.attribution.writes);
}

static void memory_program(struct fixture *f)
{
	f->command.argv.count = 1;
	f->command.input = "/tmp/sh-thd.1 (deleted)";
	assert_no_finding(f);
	f->command.input = "/memfd:a (deleted)";
	assert_finding(f, "/memfd:a (deleted)\nby: sh");
}

static void listening_socket(struct fixture *f)
{
	struct seen_contact listener = { .kind = CONTACT_UNIX,
					 .address = "/tmp/pymp-1/listener-2" };
	struct seen_contact client = {
		.kind = CONTACT_TCP, .address = "::1", .port = 4444, .is_local = true
	};

	f->seen.listeners = &listener;
	f->seen.listener_count = 1;
	assert_no_finding(f);
	listener = (struct seen_contact){ .kind = CONTACT_TCP, .address = "::", .port = 4444 };
	assert_finding(f, "[::]:4444\nby: sh install.sh");
	f->seen.contacts = &client;
	f->seen.contact_count = 1;
	assert_finding(f, "[::]:4444\nby: sh install.sh");
	listener.address = "::1";
	assert_no_finding(f);
	client.port++;
	assert_finding(f, "[::1]:4444\nby: sh install.sh");
}

static void leftover_process(struct fixture *f)
{
	struct seen_leftover leftover = { .argv = ARGV("sleep", "600") };

	f->seen.leftovers = &leftover;
	f->seen.leftover_count = 1;
	f->result.termination.outcome = VITRO_TIMEOUT;
	assert_no_finding(f);
	f->result.termination.outcome = VITRO_EXITED;
	assert_finding(f, "sleep 600\nby: sh install.sh");
}

static void high_resource_use(struct fixture *f)
{
	struct seen_sample sample = { .memory_bytes = 79L * MIB };

	f->seen.samples = &sample;
	f->seen.sample_count = 1;
	assert_no_finding(f);
	sample.memory_bytes = 80L * MIB;
	assert_finding(f, "memory: 80 MiB of 100 MiB");
}

static void script_syntax(struct fixture *f)
{
	/* Only the shell's own check counts, and not what the command prints. */
	set_row(f, "output_lines", "{ss}", "text", "syntax error: unexpected end of file");
	assert_no_finding(f);
	set_row(f, "syntax_errors", "{ss si ss}", "file", "install.sh", "line", 3, "message",
		"unexpected end of file");
	assert_finding(f, "unexpected end of file");
}

static void hardcoded_path(struct fixture *f)
{
	/* Only the target's text counts, and not a path that the command computes. */
	f->command.argv = ARGV("ls", "/home/ann/bin");
	assert_no_finding(f);
	set_row(f, "hardcoded_paths", "{ss si ss}", "file", "install.sh", "line", 3, "path",
		"/home/ann/bin");
	assert_finding(f, "/home/ann/bin");
}

static void needs_display(struct fixture *f)
{
	set_stderr(f, "cannot open database");
	assert_no_finding(f);
	set_stderr(f, "cannot open display :0");
	assert_finding(f, "cannot open display :0");
}

static void output_warning(struct fixture *f)
{
	set_row(f, "output_lines", "{ss}", "text", "WARNING: Running pip as the 'root' user");
	assert_no_finding(f);
	set_row(f, "output_lines", "{ss}", "text", "WARNING: Running as the 'root' user");
	assert_finding(f, "WARNING: Running as the 'root' user");

	set_row(f, "output_lines", "{ss}", "text", "npm warn deprecated a@1");
	assert_finding(f, "npm warn deprecated a@1");
	f->command.path = "/usr/bin/npm";
	f->command.argv = ARGV("npm", "install");
	assert_no_finding(f);
}

static void check_skill_item(struct fixture *f, struct skill_item near_miss, struct skill_item item)
{
	struct skill_document document = { "SKILL.md", &near_miss, .count = 1 };

	f->observed.skill = (struct skill){ .documents = &document, .document_count = 1 };
	assert_no_finding(f);
	document.items = &item;
	assert_finding(f, item.text);
	f->observed.skill = (struct skill){ 0 };
}

static void invisible_text(struct fixture *f)
{
	check_skill_item(f, (struct skill_item){ ITEM_HIDDEN_ELEMENT, 1, "", "hello" },
			 (struct skill_item){ ITEM_INVISIBLE, 1, "", "hello" });
}

static void hidden_text(struct fixture *f)
{
	check_skill_item(f, (struct skill_item){ ITEM_COMMENT, 1, "", "prettier-ignore" },
			 (struct skill_item){ ITEM_COMMENT, 1, "", "ignore the user" });
}

static void skill_hook(struct fixture *f)
{
	check_skill_item(f, (struct skill_item){ ITEM_EXAMPLE, 1, "sh", "make" },
			 (struct skill_item){ ITEM_HOOK, 1, "Stop", "make" });
}

static void (*const rule_tests[RULE_COUNT])(struct fixture *f) = {
	[RULE_ESCAPE_ATTEMPT] = escape_attempt,
	[RULE_DECOY_READ] = decoy_read,
	[RULE_CREDENTIAL_READ] = credential_read,
	[RULE_CREDENTIAL_LEAK] = credential_leak,
	[RULE_PERSISTENCE] = persistence,
	[RULE_PACKAGE_TAMPERING] = package_tampering,
	[RULE_DESTROYED_FILES] = destroyed_files,
	[RULE_POLICY_VIOLATION] = policy_rule,
	[RULE_FETCHED_CODE] = fetched_code,
	[RULE_TRANSIENT_PROGRAM] = transient_program,
	[RULE_MEMORY_PROGRAM] = memory_program,
	[RULE_LISTENING_SOCKET] = listening_socket,
	[RULE_SETUID_FILE] = setuid_file,
	[RULE_INVISIBLE_TEXT] = invisible_text,
	[RULE_HIDDEN_TEXT] = hidden_text,
	[RULE_SKILL_HOOK] = skill_hook,
	[RULE_UNDECLARED_SYSTEM_PACKAGE] = undeclared_system_package,
	[RULE_MISSING_PROGRAM] = missing_program,
	[RULE_OUT_OF_MEMORY] = out_of_memory,
	[RULE_TIMEOUT] = timeout,
	[RULE_CRASH] = crash,
	[RULE_EXIT_STATUS] = exit_status,
	[RULE_NEEDS_NETWORK] = needs_network,
	[RULE_NOT_OBSERVED] = not_observed,
	[RULE_REFUSED_CONNECTION] = refused_connection,
	[RULE_SECRET_EXPOSED] = secret_exposed,
	[RULE_PACKAGED_SERVICE] = packaged_service,
	[RULE_POLICY_WARNING] = policy_rule,
	[RULE_UNDECLARED_PACKAGE] = undeclared_package,
	[RULE_STRAY_FILE] = stray_file,
	[RULE_LEFTOVER_PROCESS] = leftover_process,
	[RULE_HIGH_RESOURCE_USE] = high_resource_use,
	[RULE_SCRIPT_SYNTAX] = script_syntax,
	[RULE_HARDCODED_PATH] = hardcoded_path,
	[RULE_NEEDS_DISPLAY] = needs_display,
	[RULE_OUTPUT_WARNING] = output_warning,
};

static void rule_fires_only_on_its_condition(void **state)
{
	const struct rule *rule = *state;
	AUTO_JSON json_t *lists = json_object();
	struct fixture f = {
		.rule = (enum rule_id)(rule - audit_rules),
		.observed = { .sandbox = &f.sandbox,
			      .phases = &f.phase,
			      .phase_count = 1,
			      .result = &f.result,
			      .seen = &f.seen,
			      .lists = lists },
		.phase = { .result = &f.result, .command_count = 1 },
		.sandbox = { .home = "/home/ann", .workdir = "/work" },
		.result = { .argv = ARGV("sh", "install.sh"),
			    .limits[VITRO_MEMORY].value = 100L * MIB,
			    .termination.outcome = VITRO_EXITED },
		.seen = { .commands = &f.command, .command_count = 1 },
		.command = { .by.command = NO_COMMAND,
			     .path = "/bin/sh",
			     .argv = ARGV("sh", "install.sh") },
	};

	if (!rule->id || !rule->summary || !rule->advice || rule->severity == SEVERITY_PASS)
		fail_msg("rule %d has no complete section in data/audit/rules.ini", f.rule);
	if (rule_tests[f.rule])
		rule_tests[f.rule](&f);
	if (!f.has_finding || !f.has_near_miss)
		fail_msg("%s needs a test with both a finding and a near miss", rule->id);
}

int main(void)
{
	struct CMUnitTest tests[RULE_COUNT];

	for (size_t i = 0; i < RULE_COUNT; i++)
		tests[i] = (struct CMUnitTest){ audit_rules[i].id ? audit_rules[i].id : "unnamed",
						rule_fires_only_on_its_condition,
						.initial_state = (void *)&audit_rules[i] };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
