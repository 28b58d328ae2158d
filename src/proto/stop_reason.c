#include "proto/stop_reason.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/socket.h>

#include "base/text/quantity.h"

PRINTF(1) static struct stop_reason reason_of(const char *format, ...)
{
	struct stop_reason reason;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(reason.text, sizeof(reason.text), format, arguments);
	va_end(arguments);
	return reason;
}

struct stop_reason describe_stop(const struct exit_reason *exit_reason)
{
	switch (exit_reason->reason) {
	case ENDED_EXITED:
		return exit_reason->exit_code < 0
			       ? reason_of("its main program could not start")
			       : reason_of("its main program exited with status %d",
					   exit_reason->exit_code);
	case ENDED_SIGNALED:
		return reason_of("its main program was killed by signal %d", exit_reason->signal);
	case ENDED_OOM:
		return reason_of("the memory limit killed its main program");
	case ENDED_STOPPED:
		if (exit_reason->purpose == STOP_TO_REMOVE)
			return reason_of("it was removed");
		if (exit_reason->purpose == STOP_TO_ROLL_BACK)
			return reason_of("it was rolled back");
		return reason_of("it was asked to %s",
				 exit_reason->purpose == STOP_TO_RESTART ? "restart" : "stop");
	case ENDED_TTL:
		return exit_reason->ttl_ms ? reason_of("its TTL (--ttl %s) ran out",
						       describe_duration(exit_reason->ttl_ms).text)
					   : reason_of("its TTL (--ttl) ran out");
	case ENDED_DISK:
		return reason_of("its files passed the disk limit");
	default:
		return reason_of("its supervisor was killed or lost");
	}
}

void stop_reason_send(int control_fd, const struct exit_reason *exit_reason)
{
	AUTO_BUFFER struct buffer bytes = { 0 };

	if (wire_encode(exit_reason_codec, exit_reason, &bytes) == 0)
		send(control_fd, bytes.data, bytes.size, MSG_DONTWAIT | MSG_NOSIGNAL);
}

bool stop_reason_peek(int control_fd, struct exit_reason *exit_reason)
{
	char bytes[256];
	ssize_t got = recv(control_fd, bytes, sizeof(bytes), MSG_PEEK | MSG_DONTWAIT);

	/*
	 * A socket that was closed with unread requests reports ECONNRESET once, before its data.
	 */
	if (got < 0 && errno == ECONNRESET)
		got = recv(control_fd, bytes, sizeof(bytes), MSG_PEEK | MSG_DONTWAIT);
	*exit_reason = (struct exit_reason){ 0 };
	return got > 0 &&
	       wire_decode_stored(exit_reason_codec, exit_reason, bytes, (size_t)got) == 0;
}

int error_stopped(const struct exit_reason *exit_reason, struct vitro_error *err)
{
	return error_set(err, VITRO_E_NOT_RUNNING, "the sandbox stopped: %s",
			 describe_stop(exit_reason).text);
}

int check_not_stopped(int control_fd, struct vitro_error *err)
{
	struct exit_reason exit_reason;

	return stop_reason_peek(control_fd, &exit_reason) ? error_stopped(&exit_reason, err) : 0;
}
