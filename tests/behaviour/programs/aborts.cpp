// The input's first word names a bug, and the second is a value for it.
#include <cassert>
#include <cstdio>
#include <stdexcept>
#include <string>

static void short_value(const std::string &value)
{
	assert(value.size() < 1);
}

static void long_value(const std::string &value)
{
	assert(value.size() > 100);
}

static void library(const std::string &value)
{
	(void)value.at(value.size() + 1);
}

static void first_throw(const std::string &value)
{
	throw std::runtime_error(value);
}

static void second_throw(const std::string &value)
{
	throw std::runtime_error(value);
}

int main(int, char **argv)
{
	char word[32] = "", value[32] = "";

	if (fscanf(fopen(argv[1], "r"), "%31s %31s", word, value) < 1)
		return 1;
	const std::string name = word;
	if (name == "short")
		short_value(value);
	if (name == "long")
		long_value(value);
	if (name == "library")
		library(value);
	if (name == "first")
		first_throw(value);
	if (name == "second")
		second_throw(value);
}
