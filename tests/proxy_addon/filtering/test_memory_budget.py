from proxy_addon.filtering.memory_budget import MemoryBudget


class Holder:
    was_shed = False

    def shed(self):
        self.was_shed = True


def charged(budget, held=0, reading=0):
    holder = Holder()
    budget.charge(holder, held, reading)
    return holder


def test_the_largest_held_body_goes_first():
    budget = MemoryBudget(100)
    holders = [charged(budget, held) for held in (30, 50, 10, 20)]
    assert [holder.was_shed for holder in holders] == [False, True, False, False]


def test_a_released_body_counts_until_it_is_sent():
    budget, unsent = MemoryBudget(100), [90]
    budget.watch(lambda: unsent[0])
    assert charged(budget, 20).was_shed
    unsent[0] = 0
    assert not charged(budget, 20).was_shed


def test_reading_is_given_up_only_as_a_last_resort():
    budget = MemoryBudget(100)
    large, small = charged(budget, reading=150), charged(budget, reading=40)
    assert not large.was_shed
    charged(budget, reading=40)
    assert large.was_shed and not small.was_shed
