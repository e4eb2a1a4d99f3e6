// Spends its CPU time in a template's method, called through a lambda: shares_cxx MILLISECONDS
#include <cstdlib>
#include <ctime>

namespace shop {
template <typename T> struct Mill {
	volatile T flour = 1;

	__attribute__((noinline)) void grind(long microseconds)
	{
		for (long end = std::clock() + microseconds; std::clock() < end;)
			for (int i = 0; i < 200000; i++)
				flour = flour * 3 + 1;
	}
};
}

int main(int, char **argv)
{
	shop::Mill<unsigned> mill;
	auto run = [&] { mill.grind(std::atol(argv[1]) * 1000); };

	run();
	return 0;
}
