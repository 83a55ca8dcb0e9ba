// A plug-in whose constructor, under the loader's lock, waits for a thread that uses the probes.
#include <cstdio>
#include <exception>
#include <thread>

static void throw_and_catch()
{
    try {
        throw 1;
    } catch (int) {
        std::printf("caught %d\n", static_cast<bool>(std::current_exception()));
    }
    std::thread([] {}).join();
}

__attribute__((constructor)) static void start()
{
    std::thread(throw_and_catch).join();
}
