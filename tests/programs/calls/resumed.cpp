/* A coroutine whose first call is long gone from the stack when it is resumed. */
#include <coroutine>

struct task {
    struct promise_type {
        task get_return_object()
        {
            return {std::coroutine_handle<promise_type>::from_promise(*this)};
        }
        std::suspend_always initial_suspend()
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
    std::coroutine_handle<promise_type> handle;
};

static volatile int calls;

static void leaf()
{
    calls = calls + 1;
}

static __attribute__((noinline)) task count()
{
    for (int i = 0; i < 3; i++) {
        leaf();
        co_await std::suspend_always{};
    }
}

int main()
{
    task counting = count();
    for (int i = 0; i < 4; i++)
        counting.handle.resume();
    return calls != 3;
}
