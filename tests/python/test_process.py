"""Signals, exit and fork, each in a Python of its own."""

import signal

import pytest

SLOW = "lambda i: print('called') or time.sleep(3) or i"


@pytest.mark.parametrize(
    "waiting",
    [
        f"sl.range(99).filter('index', {SLOW}).open(threads=1)",
        f"list(sl.range(99).map('index', {SLOW}).open(threads=1))",
        f"list(sl.range(99).map('index', {SLOW}, processes=1).open())",
    ],
)
def test_ctrl_c_interrupts_while_the_function_is_still_running(start, waiting):
    process = start(
        f"""
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            {waiting.replace("or i", "or print('returned') or i")}
        except KeyboardInterrupt:
            print("interrupted")
        """
    )
    assert process.stdout.readline() == "called\n"
    process.send_signal(signal.SIGINT)
    assert process.stdout.readline() == "interrupted\n"
    assert process.communicate(timeout=60)[1] == ""
    assert process.returncode == 0


@pytest.mark.parametrize(
    "data",
    [
        "sl.range(10**6).batch(4)",
        "sl.range(10**6).map('index', lambda i: i + 1).batch(4)",
        "sl.range(10**6).map('index', lambda i: i + 1, processes=2).batch(4)",
        "sl.from_generator(lambda: range(10**9), returns={'index': 'i64'}).map('index', abs).batch(4)",
    ],
)
@pytest.mark.parametrize("end", ["", "sys.exit(0)", "del batches, loader"])
def test_taking_one_batch_and_exiting_is_clean(run, data, end):
    program = f"loader = {data}.open(threads=4)\nbatches = iter(loader)\nbatch = next(batches)\nprint(batch.rows)\n{end}"
    assert run(program) == "4\n"


@pytest.mark.parametrize(
    ("use", "answers"),
    [
        ("list(loader)", ["12"]),
        ("batches = iter(loader); next(batches)", ["12", "error"]),
    ],
)
@pytest.mark.parametrize("processes", [0, 1])
def test_in_the_child_of_a_fork_a_loader_works_or_raises(run, use, answers, processes):
    child, parent = run(
        f"""
        import warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        loader = sl.range(12).map("index", lambda i: i, processes={processes}).open(threads=2)
        {use}
        if os.fork() == 0:
            try:
                print(len(list(loader)))
            except sl.Error:
                print("error")
            sys.exit(0)
        assert os.wait()[1] == 0
        print(len(list(loader)))
        """
    ).split()
    assert child in answers
    assert parent == "12"


def test_a_loader_may_be_collected_on_its_own_thread(run):
    out = run(
        """
        import gc, threading
        gc.disable()
        dropped, collected = threading.Event(), threading.Event()
        def collect(i):
            if i == 5:
                dropped.wait()
                gc.collect()
                collected.set()
            return i
        cycle = [iter(sl.range(999).map("index", collect).open(threads=1))]
        cycle.append(cycle)
        next(cycle[0])
        del cycle
        dropped.set()
        print(collected.wait(60))
        """
    )
    assert out == "True\n"


def test_workers_end_when_their_parent_is_killed(start):
    process = start(
        """
        loader = sl.range(2).map("index", lambda _: os.getpid(), processes=2).open()
        print(*{int(batch["index"]) for batch in loader})
        time.sleep(600)
        """
    )
    workers = process.stdout.readline().split()
    process.kill()
    # The workers hold its pipes open for as long as they live.
    process.communicate(timeout=60)
    assert workers


def test_workers_may_be_spawned(run):
    out = run(
        """
        import multiprocessing
        def double(i):
            return 2 * i
        if __name__ == "__main__":
            multiprocessing.set_start_method("spawn")
            (batch,) = sl.range(3).map("index", double, processes=1).batch(3).open()
            print(batch["index"])
        """
    )
    assert out == "[0 2 4]\n"
