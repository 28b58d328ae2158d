/* A bug behind C++ names: in a template's operator, reached through the standard library. */
#include <algorithm>
#include <vector>

namespace
{
template <typename T> struct Sum {
	T *total;

	void operator()(const T &item) const
	{
		*total += item; /* add */
	}
};
} // namespace

int main(int argc, char **)
{
	const std::vector<int> items(1, argc);
	const Sum<int> sum = { new int };

	delete sum.total;
	std::for_each(items.begin(), items.end(), sum);
}
