from eyecatch.jobs.job import Identity, Job, Worker
from eyecatch.jobs.placement import place


def job(id, devices="", **fields):
    fields.setdefault("gpus", len(devices))
    return Job(id=id, name="j", command=("true",), folder=".", devices=tuple(devices), **fields)


def decide(waiting, running, slots, gpus=""):
    plan = place(waiting, running, Worker(process=Identity(1, 0, ""), slots=slots, gpus=[*gpus]))
    return {j.id: "".join(devices) for j, devices in plan.starts}, [j.id for j in plan.preemptions]


def test_small_jobs_do_not_take_the_gpus_that_a_large_one_waits_for():
    waiting = [job(2, gpus=2), job(3, gpus=1), job(4)]
    assert decide(waiting, [job(1, "0")], 4, "01") == ({4: ""}, [])
    assert decide(waiting, [job(9)], 2, "01") == ({2: "01"}, [])


def test_the_fewest_lowest_and_newest_jobs_are_preempted():
    running = [job(id, preemptible=True, priority=p) for id, p in {1: 0, 2: 0, 3: 1, 4: 5}.items()]
    assert decide([job(5, priority=5)], running, 4) == ({}, [2])
    assert decide([job(id, priority=5) for id in range(5, 9)], running, 4) == ({}, [2, 1, 3])


def test_nothing_is_preempted_unless_that_makes_room():
    running = [job(1, "0", preemptible=True), job(2, "1"), job(3, preemptible=True)]
    assert decide([job(4, gpus=2, priority=1)], running, 3, "01") == ({}, [])
    assert decide([job(4, gpus=1, priority=1)], running, 3, "01") == ({}, [1])


def test_room_that_is_being_made_is_counted_and_kept():
    running = [job(1, "0", preemptible=True, stop="preempt"), job(2, preemptible=True)]
    assert decide([job(3, gpus=2, priority=1), job(4, gpus=1)], running, 3, "01") == ({}, [])


def test_a_worker_with_fewer_slots_than_its_predecessor_starts_nothing():
    assert decide([job(4, priority=1)], [job(1), job(2, preemptible=True)], 1) == ({}, [])
