import threading
import time

from core.write_lock import FairLock


def test_waiters_get_the_lock_in_order_and_before_a_holder_who_asks_again():
    lock = FairLock()
    order = []

    def take(name):
        with lock:
            order.append(name)

    threads = [threading.Thread(target=take, args=[name]) for name in ("first", "second", "third")]
    with lock:
        for count, thread in enumerate(threads, start=2):
            thread.start()
            while len(lock._turns) < count:
                time.sleep(0)
    take("holder")
    for thread in threads:
        thread.join()
    assert order == ["first", "second", "third", "holder"]
