// C++20 coroutines on a pool. One may be resumed elsewhere before its thread has switched back.
#include "cases.h"
#include "wisp.h"

#include <coroutine>
#include <pthread.h>
#include <unistd.h>

enum { TASKS = 8, LAPS = 50, THREADS = 3 };

static int queue[2];

UNTRACED static void post(void *address)
{
    CHECK(write(queue[1], &address, sizeof address) == sizeof address);
}

struct hop : std::suspend_always {
    UNTRACED void await_suspend(std::coroutine_handle<> self) const
    {
        post(self.address());
    }
};

struct task {
    struct promise_type {
        task get_return_object()
        {
            return {};
        }
        hop initial_suspend()
        {
            return {};
        }
        std::suspend_never final_suspend() noexcept
        {
            return {};
        }
        void return_void()
        {
        }
        void unhandled_exception()
        {
        }
    };
};

CALLED void thrower()
{
    throw 1;
}

static task job(int number)
{
    static int done;
    {
        WISP_ASYNC_SCOPE(number, "request");
        WISP_SCOPE("whole");
        for (int lap = 0; lap < LAPS; lap++) {
            WISP_SCOPE("lap");
            leaf();
            co_await hop{};
            try {
                thrower();
            } catch (int) {
                big();
            }
        }
    }
    if (__atomic_add_fetch(&done, 1, __ATOMIC_RELAXED) == TASKS)
        for (int i = 0; i < THREADS; i++)
            post(nullptr);
}

static void *worker(void *)
{
    void *address;
    while (read(queue[0], &address, sizeof address) > 0 && address) {
        WISP_FIBER_SWITCH(address);
        std::coroutine_handle<>::from_address(address).resume();
        WISP_FIBER_SWITCH(0);
    }
    return nullptr;
}

int main()
{
    pthread_t threads[THREADS];
    CHECK(!pipe(queue));
    for (int i = 0; i < TASKS; i++)
        job(i);
    for (pthread_t &thread : threads)
        CHECK(!pthread_create(&thread, nullptr, worker, nullptr));
    for (pthread_t thread : threads)
        pthread_join(thread, nullptr);
}
