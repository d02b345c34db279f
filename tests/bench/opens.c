/* opens COUNT DISTINCT THREADS DIRECTORY [stdio]: opens numbered files round-robin. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static long count, distinct;
static const char *directory, *with_stdio;

static void *open_all(void *unused)
{
	char path[4096];

	for (long i = 0; i < count; i++) {
		snprintf(path, sizeof path, "%s/%ld", directory, i % distinct);
		if (with_stdio ? fclose(fopen(path, "r")) : close(open(path, O_RDONLY)))
			exit(1);
	}
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t threads[64];
	long thread_count = argc > 4 ? strtol(argv[3], NULL, 10) : 0;

	if (thread_count < 1 || thread_count > 64)
		return 2;
	count = strtol(argv[1], NULL, 10) / thread_count;
	distinct = strtol(argv[2], NULL, 10);
	directory = argv[4];
	with_stdio = argv[5];
	for (long i = 1; i < thread_count; i++)
		pthread_create(&threads[i], NULL, open_all, NULL);
	open_all(NULL);
	for (long i = 1; i < thread_count; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
