from proxy_addon.filtering.memory_budget import MemoryBudget


class Holder:
    was_shed = False

    def shed(self):
        self.was_shed = True


def charged(budget, held=0, reading=0):
    holder = Holder()
    budget.charge(holder, held, reading)
    return holder


class Connection:
    def __init__(self, budget, unsent=0, promised=0):
        self.waiting, self.window, self.was_cut = unsent, promised, False
        budget.watch(self)

    def unsent(self):
        return self.waiting

    def promised(self):
        return self.window

    def cut(self):
        self.waiting, self.was_cut = 0, True


def test_the_largest_held_body_goes_first():
    budget = MemoryBudget(400)
    holders = [charged(budget, held) for held in (30, 50, 10, 20)]
    assert [holder.was_shed for holder in holders] == [False, True, False, False]


def test_a_page_of_usual_size_stays_held_for_longer():
    budget = MemoryBudget()
    pages = [charged(budget, held=250_000, reading=450_000) for _ in range(100)]
    assert not any(page.was_shed for page in pages)
    pages += [charged(budget, held=250_000, reading=450_000) for _ in range(50)]
    assert any(page.was_shed for page in pages)


def test_a_released_body_counts_until_it_is_sent():
    budget = MemoryBudget(400)
    client = Connection(budget, unsent=90)
    assert charged(budget, 20).was_shed
    client.waiting = 0
    budget.refresh()
    assert not charged(budget, 20).was_shed and not budget.is_watching


def test_reading_is_given_up_only_as_a_last_resort():
    budget = MemoryBudget(200)
    large, small = charged(budget, reading=150), charged(budget, reading=40)
    assert not large.was_shed
    charged(budget, reading=40)
    assert large.was_shed and not small.was_shed


def test_past_the_total_the_largest_backlog_is_cut_and_no_more():
    budget = MemoryBudget(200)
    reader, clients = charged(budget, reading=30), [Connection(budget, unsent) for unsent in (60, 90, 10)]
    sender = Connection(budget, promised=95)
    budget.refresh()
    assert [one.was_cut for one in (*clients, sender)] == [False, True, False, False] and not reader.was_shed


def test_any_number_of_senders_share_an_eighth():
    budget = MemoryBudget(8_000_000)
    windows = [Connection(budget, promised=budget.credit(0, 100_000)).window for _ in range(1000)]
    assert windows[0] == 100_000 and sum(windows) <= 1_000_000
    assert budget.credit(500, 100_000) == 500
