import threading
import time
from concurrent.futures import ThreadPoolExecutor

from bakeoff.gateway import slots as slots_module
from bakeoff.gateway.slots import Slots


def test_jobs_together_fill_the_slots_and_never_exceed_them(tmp_path):
    jobs = [Slots(tmp_path, 3) for _ in range(4)]
    inside, seen = set(), []
    all_three = threading.Barrier(3, timeout=30)

    def work(number):
        with jobs[number % 4].hold(number):
            inside.add(number)
            all_three.wait()
            seen.append(len(inside))
            time.sleep(0.002)
            inside.remove(number)

    with ThreadPoolExecutor(12) as pool:
        list(pool.map(work, range(60)))
    assert max(seen) == 3


def test_after_a_slow_call_the_same_episode_goes_first(tmp_path, monkeypatch):
    monkeypatch.setattr(slots_module, "_SLOW_CALL", 0)
    monkeypatch.setattr(threading.Timer, "start", lambda timer: None)
    slots, order = Slots(tmp_path, 1), []

    def call(episode):
        with slots.hold(episode):
            order.append(episode)

    call("a")
    waiting = threading.Thread(target=call, args=["b"])
    waiting.start()
    time.sleep(0.05)
    call("a")
    slots.leave("a")
    waiting.join()
    assert order == ["a", "a", "b"]
