#include "base/library.h"

#include <dlfcn.h>
#include <pthread.h>

int kt_library_load(const char *soname, const char *names, void *functions, struct kt_err *err)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	void *library = dlopen(soname, RTLD_NOW), **slot = functions;

	pthread_mutex_lock(&lock);
	for (; library && *names && (*slot || (*slot = dlsym(library, names))); slot++)
		names += strlen(names) + 1;
	pthread_mutex_unlock(&lock);
	return *names ? kt_fail(err, -ELIBACC, "%s; install or upgrade %s", dlerror(), soname) : 0;
}
