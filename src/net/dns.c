#include "net/dns.h"

#include <string.h>

#define HEADER 12
#define LONGEST_LABEL 63
#define TYPE_A 1
#define CLASS_INTERNET 1
#define TTL_SECONDS 60

/* In the header's third byte, and in its fourth. */
#define RESPONSE 0x80
#define AUTHORITATIVE 0x04
#define RECURSION_DESIRED 0x01
#define RECURSION_AVAILABLE 0x80
#define NO_SUCH_NAME 3

bool dns_parse_query(const uint8_t *message, size_t size, struct dns_question *question)
{
	static const uint8_t one_question_and_no_records[] = { 0, 1, 0, 0, 0, 0 };
	const uint8_t response_and_opcode = 0xf8;
	char *name = question->name;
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
	question->end = at + 4;
	if (question->end > size)
		return false;
	question->type = (uint16_t)(message[at] << 8 | message[at + 1]);
	question->is_internet = message[at + 2] == 0 && message[at + 3] == CLASS_INTERNET;
	return true;
}

bool dns_read_question(const uint8_t *message, size_t size, char name[DNS_NAME_SIZE])
{
	struct dns_question question;

	if (!dns_parse_query(message, size, &question) &&
	    (size <= 2 || !dns_parse_query(message + 2, size - 2, &question)))
		return false;
	memcpy(name, question.name, strlen(question.name) + 1);
	return true;
}

size_t dns_format_reply(const uint8_t *query, const struct dns_question *question,
			const struct address *address, uint8_t reply[DNS_MAX_REPLY])
{
	/* A pointer to the question's name, the type, the class, the TTL and the address's size. */
	static const uint8_t record[] = { 0xc0, HEADER, 0, TYPE_A,	0, CLASS_INTERNET,
					  0,	0,	0, TTL_SECONDS, 0, 4 };
	const bool has_record = address && question->type == TYPE_A && question->is_internet;

	memcpy(reply, query, question->end);
	reply[2] = RESPONSE | AUTHORITATIVE | (query[2] & RECURSION_DESIRED);
	reply[3] = RECURSION_AVAILABLE | (address ? 0 : NO_SUCH_NAME);
	reply[7] = has_record;
	reply[10] = reply[11] = 0; /* the additional records, which are left out */
	if (!has_record)
		return question->end;
	memcpy(reply + question->end, record, sizeof(record));
	memcpy(reply + question->end + sizeof(record), address->bytes + 12, 4);
	return question->end + sizeof(record) + 4;
}
