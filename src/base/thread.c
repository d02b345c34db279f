#include "base/thread.h"

enum {
	STACK_SIZE = 256 << 10
};

bool thread_start(pthread_t *thread, void *(*routine)(void *), void *argument)
{
	pthread_attr_t attributes;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_SIZE);

	bool started = !pthread_create(thread, &attributes, routine, argument);

	pthread_attr_destroy(&attributes);
	return started;
}
