/* marl is in no distribution, so the folder marl/ stands in for the few of its names that marl.h
 * replaces. One worker, with no fibers, spins between its tasks as marl's do. */
#include "../parallel/burn.h"
#include "marl/event.h"
#include "marl/waitgroup.h"

#include <atomic>
#include <deque>
#include <thread>

static std::mutex guard;
static std::deque<marl::Task> queue;
static std::atomic<bool> is_over;

void marl::enqueue(Task &&task)
{
    lock held(guard);
    queue.push_back(std::move(task));
}

static void work()
{
    MARL_NAME_THREAD("Thread<%.2d> Fiber<%.2d>", 0, 0);
    while (!is_over) {
        marl::lock held(guard, std::try_to_lock);
        if (!held || queue.empty())
            continue;
        marl::Task task = std::move(queue.front());
        queue.pop_front();
        held.unlock();
        task();
    }
}

int main()
{
    std::thread worker(work);
    marl::Event begun;
    marl::WaitGroup group(3);
    burn(20);
    marl::schedule([&] { begun.signal(); }); /* signals */
    begun.wait();
    for (int i = 3; i > 0; i--)
        marl::schedule([=](int ms) { burn(ms), group.done(); }, 20 * i);
    group.wait();
    burn(20);
    is_over = true;
    worker.join();
}
