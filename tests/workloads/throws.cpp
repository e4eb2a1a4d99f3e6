// Throws through shop::Cart::check() three times, and exits with 0 if it caught them all.
#include <stdexcept>

namespace shop {
struct Base {
	int id = 12;
};

struct Cart : Base {
	int items = 3;
	int check(int limit);
};

__attribute__((noipa)) int twice(int n)
{
	return 2 * n;
}

__attribute__((noipa)) long twice(const char *s)
{
	return 2 * s[0];
}

__attribute__((noipa)) int Cart::check(int limit)
{
	if (limit < items)
		throw std::runtime_error("too many");
	return limit;
}
} // namespace shop

int main()
{
	shop::Cart cart;
	int caught = 0;

	for (int limit = 0; limit < 5; limit++) {
		try {
			cart.check(limit);
		} catch (const std::runtime_error &) {
			caught++;
		}
	}
	return caught != 3 || shop::twice(21) != 42 || shop::twice("!") != 66;
}
