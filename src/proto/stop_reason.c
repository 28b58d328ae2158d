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

struct stop_reason describe_stop(const struct farewell *farewell)
{
	switch (farewell->reason) {
	case ENDED_EXITED:
		return farewell->exit_code < 0 ? reason_of("its main program could not start")
					       : reason_of("its main program exited with status %d",
							   farewell->exit_code);
	case ENDED_SIGNALED:
		return reason_of("its main program was killed by signal %d", farewell->signal);
	case ENDED_OOM:
		return reason_of("the memory limit killed its main program");
	case ENDED_STOPPED:
		if (farewell->purpose == STOP_TO_REMOVE)
			return reason_of("it was removed");
		return reason_of("it was asked to %s",
				 farewell->purpose == STOP_TO_RESTART ? "restart" : "stop");
	case ENDED_TTL:
		return farewell->ttl_ms ? reason_of("its TTL (--ttl %s) ran out",
						    describe_duration(farewell->ttl_ms).text)
					: reason_of("its TTL (--ttl) ran out");
	case ENDED_DISK:
		return reason_of("its files passed the disk limit");
	default:
		return reason_of("its supervisor was killed or lost");
	}
}

void stop_reason_send(int door, const struct farewell *farewell)
{
	AUTO_BUFFER struct buffer bytes = { 0 };

	if (wire_encode(farewell_codec, farewell, &bytes) == 0)
		send(door, bytes.data, bytes.size, MSG_DONTWAIT | MSG_NOSIGNAL);
}

bool stop_reason_peek(int door, struct farewell *farewell)
{
	char bytes[256];
	ssize_t got = recv(door, bytes, sizeof(bytes), MSG_PEEK | MSG_DONTWAIT);

	/*
	 * A socket that was closed with unread requests reports ECONNRESET once, before its data.
	 */
	if (got < 0 && errno == ECONNRESET)
		got = recv(door, bytes, sizeof(bytes), MSG_PEEK | MSG_DONTWAIT);
	*farewell = (struct farewell){ 0 };
	return got > 0 && wire_decode(farewell_codec, farewell, bytes, (size_t)got) == 0;
}

int error_stopped(const struct farewell *farewell, struct vitro_error *err)
{
	return error_set(err, VITRO_E_NOT_RUNNING, "the sandbox stopped: %s",
			 describe_stop(farewell).text);
}

int check_not_stopped(int door, struct vitro_error *err)
{
	struct farewell farewell;

	return stop_reason_peek(door, &farewell) ? error_stopped(&farewell, err) : 0;
}
