"""Interleaved timing. Machine speed varies, so only times from the same round are compared."""
import os
import random
import statistics
import time


def time_command(argv):
    start = time.perf_counter()
    pid = os.posix_spawnp(argv[0], argv, os.environ, file_actions=[
        (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0), (os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)])
    if os.waitpid(pid, 0)[1]:
        raise SystemExit(f"failed: {argv}")
    return time.perf_counter() - start


def time_interleaved(commands, round_count, prepare=lambda name: None):
    """Runs {name: argv} in a new order each round, after one round to warm up; returns {name: times}."""
    times = {name: [] for name in commands}
    for _ in range(round_count + 1):
        for name in random.sample(list(commands), len(commands)):
            prepare(name)
            times[name].append(time_command(commands[name]))
    return {name: each[1:] for name, each in times.items()}


def get_median_ms(times):
    return statistics.median(times) * 1e3


def get_overhead_ms(times, baseline_times):
    return get_median_ms([a - b for a, b in zip(times, baseline_times)])


def print_row(*cells):
    print("| " + " | ".join(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells) + " |",
          flush=True)


def print_heading(*cells):
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))
