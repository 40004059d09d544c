// SPDX-License-Identifier: MIT
/*
 * Compresses files with zlib on several threads and says how well that went,
 * annotated with perfmark. It writes no file.
 *
 *	perf record -R -e perfmark/mark/ compress FILE...
 *	perfmark decode
 *
 * build-flags: -lz
 */
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include <perfmark.h>

#define WORKERS		3
#define BLOCK_SIZE	(256 * 1024)

struct job {
	const char *path;
	size_t size;
	size_t packed_size;
	int error;
};

struct buffers {
	unsigned char plain[BLOCK_SIZE];
	unsigned char packed[2 * BLOCK_SIZE];
};

static struct job *jobs;
static int job_count;
static atomic_int next_job;
static atomic_llong bytes_saved;

/* Returns the size of the file's next block, 0 at its end, or a negative errno. */
static long compress_block(struct job *job, FILE *file, struct buffers *buffers)
{
	uLongf packed_size = sizeof(buffers->packed);
	size_t size;
	int status;

	perfmark_begin("read");
	size = fread(buffers->plain, 1, sizeof(buffers->plain), file);
	perfmark_end();
	if (ferror(file))
		return -errno;
	if (!size)
		return 0;

	perfmark_begin("deflate");
	perfmark_arg_int("bytes", size);
	status = compress(buffers->packed, &packed_size, buffers->plain, size);
	perfmark_end();
	if (status != Z_OK)
		return -ENOMEM;

	job->size += size;
	job->packed_size += packed_size;
	return size;
}

static int compress_file(struct job *job, struct buffers *buffers)
{
	FILE *file = fopen(job->path, "rb");
	long result;

	if (!file)
		return -errno;
	do {
		result = compress_block(job, file, buffers);
	} while (result > 0 && !feof(file));
	fclose(file);
	return result < 0 ? result : 0;
}

static void *work(void *buffers)
{
	int i;

	while ((i = next_job++) < job_count) {
		struct job *job = &jobs[i];
		int64_t saved;

		/* The wait began on the main thread; its id pairs the two ends. */
		perfmark_async_end("queued", i);

		perfmark_begin("file");
		perfmark_arg_str("path", job->path);
		job->error = compress_file(job, buffers);
		perfmark_end();

		saved = (int64_t)job->size - (int64_t)job->packed_size;
		perfmark_counter("bytes saved", atomic_fetch_add(&bytes_saved, saved) + saved);
	}
	return NULL;
}

/* The calling thread is one of the workers, so all is done even if none starts. */
static void run_workers(void)
{
	static struct buffers buffers[WORKERS];
	pthread_t threads[WORKERS];
	int started = 1;

	while (started < WORKERS &&
	       !pthread_create(&threads[started], NULL, work, &buffers[started]))
		started++;
	work(&buffers[0]);
	while (--started)
		pthread_join(threads[started], NULL);
}

static int print_results(void)
{
	int status = EXIT_SUCCESS;

	for (struct job *job = jobs; job < jobs + job_count; job++) {
		if (job->error) {
			fprintf(stderr, "compress: %s: %s\n", job->path, strerror(-job->error));
			status = EXIT_FAILURE;
		} else {
			printf("%10zu -> %10zu  %s\n", job->size, job->packed_size, job->path);
		}
	}
	return status;
}

int main(int argc, char **argv)
{
	int status;

	if (argc < 2) {
		fprintf(stderr, "usage: compress FILE...\n");
		return 2;
	}
	job_count = argc - 1;
	jobs = calloc(job_count, sizeof(*jobs));
	if (!jobs) {
		perror("compress");
		return EXIT_FAILURE;
	}

	perfmark_printf("compressing %d files on %d threads", job_count, WORKERS);
	for (int i = 0; i < job_count; i++) {
		jobs[i].path = argv[i + 1];
		perfmark_async_begin("queued", i);
	}
	run_workers();

	status = print_results();
	free(jobs);
	return status;
}
