#include "net/dns.h"

#include <string.h>

#define HEADER 12
#define LONGEST_LABEL 63

static bool read_question(const uint8_t *message, size_t size, char name[DNS_NAME_SIZE])
{
	static const uint8_t one_question_and_no_records[] = { 0, 1, 0, 0, 0, 0 };
	const uint8_t response_and_opcode = 0xf8;
	size_t length = 0;
	size_t at = HEADER;

	if (size <= HEADER || (message[2] & response_and_opcode) ||
	    memcmp(message + 4, one_question_and_no_records, 6) != 0)
		return false;
	for (size_t label; (label = message[at++]) > 0; at += label) {
		if (label > LONGEST_LABEL || at + label >= size ||
		    length + label + 2 > DNS_NAME_SIZE)
			return false;
		for (size_t i = 0; i < label; i++)
			name[length++] = (char)(message[at + i] ? message[at + i] : '?');
		name[length++] = '.';
	}
	name[0] = (char)(length > 0 ? name[0] : '.');
	name[length > 0 ? length - 1 : 1] = '\0';
	/* The type and the class follow. */
	return at + 4 <= size;
}

bool dns_read_question(const uint8_t *message, size_t size, char name[DNS_NAME_SIZE])
{
	return read_question(message, size, name) ||
	       (size > 2 && read_question(message + 2, size - 2, name));
}
