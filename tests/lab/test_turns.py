import threading
from concurrent.futures import ThreadPoolExecutor

from paylab.runner.turns import Turns


def test_cases_run_together_but_never_beside_a_lone_one():
    turns, inside, company = Turns(), [], []
    pair = threading.Barrier(2, timeout=30)

    def case(alone):
        with turns.alone() if alone else turns.together():
            inside.append(alone)
            company.append(list(inside))
            inside.remove(alone)

    def meet(_):
        with turns.together():
            return pair.wait()

    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(meet, range(2))) == [0, 1]
        list(pool.map(case, [number % 5 == 0 for number in range(2000)]))
    assert all(seen == [True] for seen in company if True in seen)
