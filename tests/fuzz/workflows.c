/* What repro, probe and build read of a program. */
#include <elf.h>
#include <string.h>

#include "base/text/glob.h"
#include "target.h"
#include "workflow/build/detect/elf_file.h"
#include "workflow/probe/explore/config_path.h"
#include "workflow/probe/help/help.h"
#include "workflow/repro/parse/parser.h"

static void sanitizer_reports(const struct input *in)
{
	AUTO_PARSED_LOG struct parsed_log parsed = { 0 };
	AUTO_FREE char *json = NULL;

	REQUIRE(parsed_log_parse(&parsed, in->bytes, in->size) == 0);
	REQUIRE((parsed.count > 0) == (parsed.first.tool != TOOL_NONE));
	REQUIRE(parsed.first.access_size >= 0);
	REQUIRE(vitro_sanitizer_parse(in->bytes, in->size, &json, NULL) == 0);
	require_report(json);
}

/* If a program prints only its input, no backtrace is the runtime's. */
static void runtime_reports(const struct input *in)
{
	const struct slice text = { in->bytes, in->size };
	AUTO_PARSED_LOG struct parsed_log parsed = { 0 };
	const struct runtime_reports *reports = &parsed.runtime;

	sanitizer_reports(in);
	REQUIRE(parsed_log_parse_output(&parsed, text, text) == 0);
	REQUIRE((reports->count > 0) == (reports->first.tool != TOOL_NONE));
	REQUIRE((reports->count > 1) == (reports->last.tool != TOOL_NONE));
	REQUIRE(!reports->first
			 .class.name[strspn(reports->first.class.name, LOWER_CASE DIGITS "-")]);
	if (!slice_find(text, "\x1b") && !memchr(in->bytes, 0, in->size))
		REQUIRE(reports->tools_with_backtrace == 0);
}

/* A subcommand is run, so it must be neither a flag nor a path. */
static void require_names(const struct help *help)
{
	for (size_t i = 0; i < help->commands.count; i++) {
		const struct strlist *names = &help->commands.entries[i].names;

		REQUIRE(names->count > 0);
		for (size_t at = 0; at < names->count; at++)
			REQUIRE(names->items[at][0] &&
				help_name_length(names->items[at]) == strlen(names->items[at]));
	}
	for (size_t i = 0; i < help->flags.count; i++)
		REQUIRE(help->flags.entries[i].names.items[0][0] == '-');
}

static void parse_help(const struct strlist *lines, const char *path)
{
	const struct help_subject subject = { .program = "t", .path = path };
	AUTO_HELP_POINTERS struct help_pointers pointers = { 0 };
	AUTO_HELP struct help help = { 0 };
	AUTO_HELP struct help nested = { 0 };

	REQUIRE(help_parse(lines, &subject, &help) == 0);
	REQUIRE(help_parse_forms(&help.forms,
				 &(struct help_subject){ .program = "t", .path = "remote add" },
				 &nested) == 0);
	REQUIRE(help_find_pointers(&help, &subject, &pointers) == 0);
	require_names(&help);
	require_names(&nested);
}

static void help_texts(const struct input *in)
{
	AUTO_STRLIST struct strlist lines = { 0 };
	AUTO_STRLIST struct strlist names = { 0 };

	REQUIRE(help_split(in->bytes, in->size, &lines) == 0);
	for (size_t i = 0; i < lines.count; i++)
		REQUIRE(!strpbrk(lines.items[i], "\x1b\b\r\n"));
	parse_help(&lines, "");
	parse_help(&lines, "remote");
	help_version_in_answer(&lines, "t", true);
	help_version_in_help(&lines, "t");
	help_rejects(&lines, "add");
	REQUIRE(help_variables(&lines, &names) == 0 && names.count <= HELP_MAX_VARIABLES);
	for (size_t i = 0; i < names.count; i++)
		REQUIRE(strlen(names.items[i]) <= HELP_MAX_NAME_LENGTH);
}

static void manual_pages(const struct input *in)
{
	AUTO_STRLIST struct strlist lines = { 0 };

	REQUIRE(help_format_manual(in->text, &lines) == 0);
	parse_help(&lines, "");
}

static void completion_scripts(const struct input *in)
{
	AUTO_STRLIST struct strlist lines = { 0 };
	AUTO_HELP struct help help = { 0 };

	REQUIRE(help_split(in->bytes, in->size, &lines) == 0);
	REQUIRE(help_parse_fish(&lines, "", &help) == 0 && help_parse_zsh(&lines, &help) == 0);
	REQUIRE(help_parse_ambiguity(&lines, &help.flags) == 0);
	for (size_t i = 0; i < lines.count; i++)
		REQUIRE(help_parse_offer(lines.items[i], &help) == 0);
	require_names(&help);
}

/* A pattern, and a path. Only as many levels are listed as the pattern is said to reach. */
static void globs(const struct input *in)
{
	AUTO_FREE char *absolute = format_text("/%s", in->fields[1]);
	unsigned depth = *in->fields[1] != '\0';

	for (const char *at = in->fields[1]; *at; at++)
		depth += at[0] == '/' && at[1];
	if (glob_matches(in->fields[0], in->fields[1]))
		REQUIRE(depth <= glob_depth(in->fields[0]));
	REQUIRE(absolute[glob_fixed_length(absolute) - 1] == '/');
	is_config_path(absolute);
}

static void elf_files(const struct input *in)
{
	AUTO_CLOSE int fd = file_of(in->bytes, in->size);
	AUTO_ELF_FILE struct elf_file file = { 0 };
	const int status = elf_file_read(fd, "it", &file, NULL);

	REQUIRE(status == 0 || status == VITRO_E_BAD_INPUT);
	if (status < 0)
		return;
	REQUIRE(!file.loader || memmem(in->bytes, in->size, file.loader, strlen(file.loader)));
	for (size_t i = 0; i < file.needed.count; i++)
		REQUIRE(memmem(in->bytes, in->size, file.needed.items[i],
			       strlen(file.needed.items[i])));
}

struct tiny_library {
	Elf64_Ehdr header;
	Elf64_Phdr segments[3];
	Elf64_Shdr sections[3];
	Elf64_Dyn dynamic[5];
	Elf64_Sym symbols[2];
	char names[16];
};

#define AT(member) offsetof(struct tiny_library, member)
#define SIZE(member) sizeof(((struct tiny_library *)NULL)->member)

static void seed_library(struct buffer *out)
{
	static const struct tiny_library library = {
		.header = { .e_ident = ELFMAG "\2\1\1",
			    .e_type = ET_DYN,
#ifdef __aarch64__
			    .e_machine = EM_AARCH64,
#else
			    .e_machine = EM_X86_64,
#endif
			    .e_phoff = AT(segments), .e_phentsize = SIZE(segments[0]), .e_phnum = 3,
			    .e_shoff = AT(sections), .e_shentsize = SIZE(sections[0]), .e_shnum = 3 },
		.segments = {
			{ PT_LOAD, .p_filesz = sizeof(library) },
			{ PT_DYNAMIC, .p_offset = AT(dynamic), .p_filesz = SIZE(dynamic) },
			{ PT_INTERP + 1, .p_offset = AT(names) + 1, .p_filesz = 8 },
		},
		.sections = {
			[1] = { .sh_type = SHT_DYNSYM, .sh_offset = AT(symbols), .sh_size = SIZE(symbols),
				.sh_link = 2, .sh_entsize = SIZE(symbols[0]) },
			[2] = { .sh_type = SHT_STRTAB, .sh_offset = AT(names), .sh_size = SIZE(names) },
		},
		.dynamic = { { DT_NEEDED, { 1 } }, { DT_SONAME, { 1 } },
			     { DT_STRTAB, { AT(names) } }, { DT_STRSZ, { SIZE(names) } } },
		.symbols = { [1] = { 9, ELF64_ST_INFO(STB_GLOBAL, STT_FUNC), .st_shndx = 1 } },
		.names = "\0liba.so\0add",
	};

	REQUIRE(buffer_append(out, &library, sizeof(library)) == 0);
}

const struct fuzz_target workflow_targets[] = {
	{ "runtime-reports", runtime_reports,
	  .seeds = SEEDS(
		  "  + Exception Group Traceback (most recent call last):\n"
		  "  |   File \"a.py\", line 3, in f\n  | ExceptionGroup: x\n"
		  "    | Traceback (most recent call last):\n"
		  "    |   File \"a.py\", line 1, in g\n    | KeyError: 1\n",
		  "Fatal Python error: Aborted\nCurrent thread 0x1 (most recent call first):\n"
		  "  File \"a.py\", line 3 in f\n",
		  "/a.js:2\n throw e\n ^\nError: x\n    at f (/a.js:2:3) {\n  [cause]: TypeError: y\n"
		  "      at /a.js:1:1\n}\nNode.js v20.1.0\n",
		  "thread 'main' panicked at 'a\nb', a.rs:1:2\nstack backtrace:\n"
		  "   0: 0x51 - a[0123456789ab]::f::h0123456789abcdef\n         at ./a.rs:1:2\n",
		  "thread 'w' (7) panicked at a.rs:1:2:\nx\nstack backtrace:\n   0: <a::T as b::U>::f\n",
		  "panic: x\ngoroutine 1 [running]:\nmain.f({0x1})\n\t/a.go:3 +0x1\npanic(...)\n"
		  "\t/go/src/runtime/panic.go:1\nmain.g()\n\t/a.go:9\n",
		  "Exception in thread \"main\" a.B$C: x\n\tat m/a.B.f(B.java:1)\n"
		  "Caused by: a.D\n\tat a.B.g(Native Method)\n\t... 1 more\n",
		  "# A fatal error has been detected by the Java Runtime Environment:\n#  SIGSEGV\n"
		  "# C  [a.so+0x1]  f+0x2\n---------------  T\nNative frames: \nj  a.B.f()V+1\nEND.\n",
		  "a: a.c:3: f: Assertion `x' failed.\nAssertion failed: x (a.c: f: 3)\n"
		  "terminate called after throwing an instance of 'a::B<c>'\n  what():  x\n") },
	{ "sanitizer-reports", sanitizer_reports,
	  .seeds = SEEDS(
		  "\x1b[1m==7==ERROR: AddressSanitizer: heap-use-after-free on address 0x60\r\n"
		  "READ of size 4 at 0x60 thread T0\n"
		  "    #0 0x41 in ns::f<a>(int) const /src/a.c:7:3\n    #1 0x42  (/a.out+0x1f)\n\n"
		  "freed by thread T0 here:\n    #0 0x43 in free (/libasan.so+0x2) (BuildId: 1)\n\n"
		  "previously allocated by thread T0 here:\n    #0 0x44 in make a.c:1\n\n"
		  "SUMMARY: AddressSanitizer: heap-use-after-free /src/a.c:7:3 in f\n",
		  "a.c:3:9: runtime error: signed integer overflow: 1 + 2147483647\n"
		  "SUMMARY: UndefinedBehaviorSanitizer: undefined-behavior a.c:3:9 in \n",
		  "WARNING: ThreadSanitizer: data race (pid=3)\n"
		  "  Write of size 8 at 0x1 by thread T1:\n    #0 f a.c:2 (a+0x1)\n\n"
		  "  Previous read of size 8 at 0x1 by main thread:\n    #0 g <null> (a+0x2)\n",
		  "==1==ERROR: LeakSanitizer: detected memory leaks\n\n"
		  "Direct leak of 7 byte(s) in 1 object(s) allocated from:\n    #0 0x1 in f a.c:1\n"
		  "==1== ERROR: libFuzzer: deadly signal\n"
		  "==1==WARNING: MemorySanitizer: use-of-uninitialized-value\n") },
	{ "help-texts", help_texts,
	  .seeds = SEEDS(
		  "Usage: t [-h] {add,rm} ...\n\n\x1b[1mCommands:\x1b[0m\n  add, a <f>   Adds\n"
		  "  t remote show  Shows\n  r\brm|del\tRemoves\r\n\nENVIRONMENT\n"
		  "  T_HOME  Where [env: T_A=] $T_B ${T_C}\n\x1b]8;;x\a",
		  "usage: t remote add <n>\n   or: t remote (rm | mv)\nAll commands:\n\n  a, b,\n  c\n",
		  "Usage: t [-ab] [-f[oo] X] OBJ\nwhere OBJ := { a | b }\n\nAliases:\n  t r, x\n\n"
		  "Options:\n  -o, --[no-]out=<f>  See 't help -a'\n\nt 1.2: see t(1), or t help <x>\n") },
	{ "manual-pages", manual_pages,
	  .seeds = SEEDS(
		  ".TH T 1\n.de X\n..\n.SH NAME\nt \\- x\n.SH COMMANDS\n.TP\n.BI \\-o \" f\"\n"
		  "a\\(aq\\*[x]\\s-1\n.PP\n\\fBadd\\fR\n.RS\nb\\c\n.RE\n.ie n .IP \"-x\"\n",
		  ".Sh NAME\n.Nm t\n.Sh SYNOPSIS\n.Nm\n.Op Fl a Ar b\n.It Xo\n.Fl c Ns Oo\n.Xc\n") },
	{ "completion-scripts", completion_scripts,
	  .seeds = SEEDS("complete -c t -n __fish_use_subcommand -xa 'a b' -d \"c\\\"\"\n"
			 "complete -c t -s o -l out -r\n'(-a)'{-a,--all=}'[d]:x' 'add:one'\n--x=\n"
			 "ambiguous; possibilities: '--a'\n") },
	{ "globs", globs, .seeds = SEEDS("a/**/*.[ch]" AND "a/b/c/d.c", "*/?" AND "etc/t.conf") },
	{ "elf-files", elf_files, .make_seed = seed_library },
	{ 0 },
};
