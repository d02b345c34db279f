#pragma once

#include <pthread.h>

/* Uses a small stack, which fits under a low `ulimit -v`. */
bool thread_start(pthread_t *thread, void *(*routine)(void *), void *argument);
