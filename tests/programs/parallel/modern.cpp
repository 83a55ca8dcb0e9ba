/* C++20's waits and threads, in a program that knows nothing of Wisp: modern SCENE */
#include "burn.h"

#include <atomic>
#include <cstring>
#include <latch>
#include <mutex>
#include <thread>
#include <unistd.h>

static std::mutex table_lock;

/* Its unlock is a tail call. */
__attribute__((noinline)) static void compact()
{
    std::lock_guard<std::mutex> held(table_lock);
    usleep(20000);
}

__attribute__((noinline)) static void look_up()
{
    std::lock_guard<std::mutex> held(table_lock);
}

static void background(const char *, int rounds)
{
    for (int i = 0; i < rounds; i++) {
        compact();
        usleep(5000);
    }
}

struct reader {
    void run()
    {
        for (int i = 0; i < 30; i++) {
            look_up();
            usleep(1000);
        }
    }
};

int main(int, char **arguments)
{
    if (!std::strcmp(arguments[1], "holder")) {
        reader one;
        std::jthread first(background, "name", 3), second(&reader::run, &one),
            third([] { burn(1); });
        return 0;
    }
    std::latch ready(1);
    std::atomic<int> done;
    std::jthread worker([&] {
        ready.wait();
        burn(40);
        done = 1;
        done.notify_one();
    });
    burn(30);
    ready.count_down();
    done.wait(0);
    burn(30);
}
