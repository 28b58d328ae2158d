/* The server's main loop and shutdown. */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "frontend/array_size.h"
#include "frontend/failure.h"
#include "frontend/mcp/exit_timer.h"
#include "frontend/mcp/rpc/lines.h"
#include "frontend/mcp/rpc/session.h"

/*
 * Lets calls that a script piped in finish. Clients wait longer than this before they send SIGTERM.
 */
enum { GRACE_SECONDS = 1 };
/* An agent usually makes one call at a time and then pauses, so one spare is enough. */
enum { SPARE_COUNT = 1 };

/*
 * Must run before any thread starts, so that all inherit the mask. With SIGPIPE blocked, a write
 * with no reader fails with EPIPE.
 */
static int watch_signals(void)
{
	static const int termination_signals[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM };
	sigset_t watched, blocked;

	sigemptyset(&watched);
	for (size_t i = 0; i < ARRAY_SIZE(termination_signals); i++) {
		struct sigaction inherited;

		if (sigaction(termination_signals[i], NULL, &inherited) == 0 && inherited.sa_handler != SIG_IGN)
			sigaddset(&watched, termination_signals[i]);
	}
	blocked = watched;
	sigaddset(&blocked, SIGPIPE);
	pthread_sigmask(SIG_BLOCK, &blocked, NULL);
	return signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK);
}

static int handle_lines(struct session *session, struct lines *lines, struct vitro_error *err)
{
	static const char hint[] = "stdin is for an MCP client, which sends a message on each line";
	enum line_status status;
	const char *line;
	size_t size;

	while ((status = lines_next(lines, &line, &size)) != LINE_NONE) {
		if (status == LINE_WHOLE)
			session_take_line(session, line, size);
		else
			session_refuse_long_line(session);
		if (session->bad_lines > MOST_BAD_LINES || session->blank_lines > MOST_BLANK_LINES)
			return fail(err, VITRO_E_BAD_INPUT, hint,
				    "stopped reading stdin: %zu lines in a row are not messages",
				    session->bad_lines + session->blank_lines);
	}
	if (lines->skipped > LONGEST_SKIPPED_LINE)
		return fail(err, VITRO_E_TOO_LARGE, hint,
			    "stopped reading stdin: a line has no end in its first %d MiB",
			    LONGEST_SKIPPED_LINE / MIB);
	return 0;
}

/* A signal is left unread, so that every thread that is writing sees it too. */
static int read_requests(struct session *session, struct lines *lines, struct vitro_error *err)
{
	while (!lines->has_ended && !session->outlet.error) {
		struct pollfd watched[] = { { .fd = STDIN_FILENO, .events = POLLIN },
					    { .fd = session->outlet.signals, .events = POLLIN },
					    { .fd = session->outlet.fd } };

		if (TEMP_FAILURE_RETRY(poll(watched, 3, -1)) < 0)
			return fail(err, VITRO_E_IO, NULL, "cannot wait for the client: %m");
		if (watched[1].revents || watched[2].revents)
			break;
		if (lines_fill(lines, STDIN_FILENO) < 0)
			return fail(err, VITRO_E_IO, NULL, "cannot read stdin: %m");

		const int status = handle_lines(session, lines, err);

		if (status < 0)
			return status;
	}
	return 0;
}

/* A cancel token does not interrupt a pull, which could delay shutdown for minutes. */
static bool allow_pull(void *context, const char *activity, uint64_t done, uint64_t total)
{
	const struct session *session = context;

	(void)activity, (void)done, (void)total;
	return !session->is_ending;
}

static int final_status(const struct outlet *outlet, struct vitro_error *err)
{
	struct signalfd_siginfo info;

	if (read(outlet->signals, &info, sizeof(info)) == sizeof(info))
		return (int)info.ssi_signo;
	errno = outlet->error;
	if (errno == 0 || errno == EPIPE || errno == ECONNRESET)
		return 0;
	return fail(err, VITRO_E_IO, NULL, "cannot write to stdout: %m");
}

int mcp_serve(struct mcp_ceiling *ceiling, struct vitro_error *err)
{
	struct session session = {
		.ceiling = ceiling,
		.outlet = { .fd = STDOUT_FILENO,
			    .signals = watch_signals(),
			    .lock = PTHREAD_MUTEX_INITIALIZER },
		.crew = CREW_INIT,
		.roster = ROSTER_INIT,
	};
	struct lines lines = { 0 };
	struct backstop backstop;

	if (session.outlet.signals < 0)
		return fail(err, VITRO_E_IO, NULL, "cannot watch for signals: %m");
	if (backstop_start(&backstop, session.outlet.signals) < 0) {
		fail(err, VITRO_E_IO, NULL, "cannot start a thread: %m");
		close(session.outlet.signals);
		return VITRO_E_IO;
	}
	vitro_spec_set_tied(ceiling->spec, true);
	vitro_spec_set_progress(ceiling->spec, allow_pull, &session);

	int status = vitro_pool_new(ceiling->spec, ceiling->command, SPARE_COUNT, &ceiling->pool, err);

	if (status == 0)
		status = read_requests(&session, &lines, err);
	backstop_arm(&backstop);
	crew_dismiss(&session.crew, lines.has_ended ? GRACE_SECONDS : 0);
	session.is_ending = true;
	crew_join(&session.crew);
	vitro_pool_free(ceiling->pool);
	backstop_release(&backstop);
	vitro_spec_set_progress(ceiling->spec, NULL, NULL);
	roster_release(&session.roster);
	lines_release(&lines);
	if (status == 0)
		status = final_status(&session.outlet, err);
	close(session.outlet.signals);
	return status;
}
