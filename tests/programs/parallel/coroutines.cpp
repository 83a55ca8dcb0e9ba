/* Nested tasks on a pool of threads, with coroutine.h. With PLAIN, the promise does not use it. */
#include "coroutine.h"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <unistd.h>
#include <vector>

#ifdef PLAIN
struct base {
    template <typename Awaiter> Awaiter traced(Awaiter given)
    {
        return given;
    }
    template <typename Awaiter> Awaiter finished(Awaiter given) noexcept
    {
        return given;
    }
};
#else
using base = wisp::promise;
#endif

using handle = std::coroutine_handle<>;

static std::mutex guard;
static std::condition_variable changed;
static std::deque<handle> ready;
static int unfinished;

static void post(handle next)
{
    std::lock_guard<std::mutex> held(guard);
    ready.push_back(next);
    changed.notify_all();
}

struct hop : std::suspend_always {
    void await_suspend(handle self)
    {
        post(self);
    }
};

struct task {
    struct promise_type : base {
        handle caller = std::noop_coroutine();
        int result = 0;
        struct back : std::suspend_always {
            handle await_suspend(std::coroutine_handle<promise_type> self) noexcept
            {
                return self.promise().caller;
            }
        };
        task get_return_object()
        {
            return task(std::coroutine_handle<promise_type>::from_promise(*this));
        }
        auto initial_suspend()
        {
            return traced(std::suspend_always{});
        }
        auto final_suspend() noexcept
        {
            return finished(back{});
        }
        void return_value(int given)
        {
            result = given;
        }
        void unhandled_exception()
        {
            abort();
        }
    };
    explicit task(std::coroutine_handle<promise_type> given) : own(given)
    {
    }
    task(task &&other) noexcept : own(std::exchange(other.own, nullptr))
    {
    }
    ~task()
    {
        if (own)
            own.destroy();
    }
    bool await_ready()
    {
        return false;
    }
    handle await_suspend(handle caller)
    {
        own.promise().caller = caller;
        return own;
    }
    int await_resume()
    {
        return own.promise().result;
    }
    std::coroutine_handle<promise_type> own;
};

static task child()
{
    WISP_SCOPE("child");
    usleep(1000);
    co_await hop{};
    usleep(2000);
    co_return 1;
}

static task parent()
{
    {
        WISP_SCOPE("parent");
        int sum = co_await child();
        co_await std::suspend_never{};
        sum += co_await child();
        co_await hop{};
        WISP_ARG_INT("sum", sum);
    }
    std::lock_guard<std::mutex> held(guard);
    unfinished--;
    changed.notify_all();
    co_return 0;
}

static task abandoned()
{
    WISP_SCOPE("abandoned");
    co_await std::suspend_always{};
    co_return 0;
}

static void serve()
{
    WISP_SCOPE("worker");
    for (;;) {
        std::unique_lock<std::mutex> held(guard);
        changed.wait(held, [] { return !ready.empty() || !unfinished; });
        if (ready.empty())
            return;
        handle next = ready.front();
        ready.pop_front();
        held.unlock();
        WISP_SCOPE("turn");
        next.resume();
    }
}

int main()
{
    WISP_SCOPE("main");
    std::vector<task> tasks;
    for (unfinished = 0; unfinished < 20; unfinished++) {
        tasks.push_back(parent());
        post(tasks.back().own);
    }
    abandoned().own.resume();
    std::jthread workers[] = {std::jthread(serve), std::jthread(serve), std::jthread(serve)};
}
