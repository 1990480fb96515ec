import ast
import gc
import time
from concurrent.futures import ThreadPoolExecutor

from bakeoff.core.loop import serialise_parsing


def test_threads_can_parse_while_the_collector_hands_over_between_them():
    def hand_over(phase, info):
        time.sleep(0.0001)

    def parse(depth):
        return parse(depth - 1) if depth else ast.literal_eval(str([[1]] * 500))

    serialise_parsing()
    gc.callbacks.append(hand_over)
    try:
        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(parse, range(40))) == [[[1]] * 500] * 40
    finally:
        gc.callbacks.remove(hand_over)
