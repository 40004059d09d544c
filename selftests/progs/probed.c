// SPDX-License-Identifier: MIT
/*
 * USDT probes, and functions of the shapes that compilers make. Usage: probed MODE
 *
 * build-flags: -O2 -fno-plt
 */
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <string.h>
#include <ucontext.h>

#include "../lib/pages.h"

#ifdef __clang__
#define FUNCTION static __attribute__((noinline, used))
#else
#define FUNCTION static __attribute__((noipa, used))
#endif
/* What follows it is no tail call. */
#define GO_ON() asm volatile("" ::: "memory")

/* A note of version 3, with a text in a register, a number in memory, and a constant. */
#define USDT(name, text, number) \
	asm volatile("990: nop\n.pushsection .note.stapsdt, \"\", %%note\n.balign 4\n" \
		     ".4byte 8, 992f - 991f, 3\n.asciz \"stapsdt\"\n" \
		     "991: .8byte 990b, 0, is_wanted\n.asciz \"shop\", \"" #name "\"\n" \
		     ".asciz \"8@%0 -4@%1 4@%2\"\n992: .balign 4\n.popsection" \
		     :: "r"(text), "m"(number), "n"(7) : "memory")

__attribute__((used, section(".probes"))) static volatile unsigned short is_wanted;
static ucontext_t home, fibers[2];
static sem_t turns[2];

FUNCTION void order(const char *item, int amount)
{
	if (!is_wanted)
		return;
	USDT(begin, item, amount);
	/* An order of nothing fails, and skips its closing probe. */
	if (amount)
		USDT(done, item, amount);
}

static void run_orders(void)
{
	static char long_name[5000];
	char *edge = fresh_pages(2);

	munmap(edge + TOUCH_STRIDE, TOUCH_STRIDE);
	order("tea", 2);
	order("nothing", 0);
	order((const char *)16, -3);
	order(strcpy(edge + TOUCH_STRIDE - 4, "end"), 4);
	order(memset(long_name, 'x', sizeof(long_name) - 1), 5);
}

FUNCTION void fill(size_t nr)
{
	touch_pages(fresh_pages(nr), nr);
	GO_ON();
}

FUNCTION void by_tail_call(size_t nr)
{
	fill(nr + 1);
}

FUNCTION void by_pointer(void (*next)(size_t), size_t nr)
{
	next(nr);
}

FUNCTION void in_rust(void) asm("_ZN4shop4Cart5total17h0123456789abcdefE");
FUNCTION void in_rust(void)
{
	fill(5);
}

FUNCTION void in_new_rust(void) asm("_RNvMCs1a2b_4shopNtB2_4Cart5clear");
FUNCTION void in_new_rust(void)
{
	fill(6);
}

static void run_shapes(void)
{
	fill(1);
	by_tail_call(9);
	by_pointer(fill, 20);
	in_rust();
	in_new_rust();
}

FUNCTION void step(int fiber)
{
	swapcontext(&fibers[fiber], &home);
	GO_ON();
}

static void take_steps(int fiber)
{
	for (int i = 0; i < 5; i++)
		step(fiber);
}

static void run_fibers(void)
{
	static char stacks[2][65536];

	for (volatile int i = 0; i < 2; i++) {
		getcontext(&fibers[i]);
		fibers[i].uc_stack = (stack_t){ .ss_sp = stacks[i], .ss_size = sizeof(stacks[i]) };
		fibers[i].uc_link = &home;
		makecontext(&fibers[i], (void (*)(void))take_steps, 1, i);
	}
	for (int i = 0; i < 12; i++)
		swapcontext(&home, &fibers[i % 2]);
}

FUNCTION void hand_over(long number)
{
	sem_post(&turns[number >= 0]);
	GO_ON();
}

FUNCTION void take_over(long number)
{
	sem_post(&turns[number < 0]);
	GO_ON();
}

static void *take_all(void *unused)
{
	for (long i = 0; i < 50; i++) {
		sem_wait(&turns[1]);
		take_over(i);
	}
	return unused;
}

static void run_relay(void)
{
	pthread_t thread;

	sem_init(&turns[0], 0, 0);
	sem_init(&turns[1], 0, 0);
	pthread_create(&thread, NULL, take_all, NULL);
	for (long i = 0; i < 50; i++) {
		hand_over(i);
		sem_wait(&turns[0]);
	}
	pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} modes[] = {
		{ "orders", run_orders }, { "shapes", run_shapes }, { "fibers", run_fibers },
		{ "relay", run_relay },
	};

	settle_memory();
	for (size_t i = 0; argc > 1 && i < sizeof(modes) / sizeof(modes[0]); i++) {
		if (!strcmp(argv[1], modes[i].name)) {
			modes[i].run();
			return 0;
		}
	}
	return 2;
}
