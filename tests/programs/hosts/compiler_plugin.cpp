// A plug-in for a C++ program. As it is loaded, it waits for a thread that throws and catches.
#include <cstdio>
#include <stdexcept>
#include <thread>

namespace
{

void throw_and_catch()
{
    try {
        throw std::runtime_error("the plug-in is loaded");
    } catch (const std::exception &error) {
        std::fprintf(stderr, "%s\n", error.what());
    }
}

__attribute__((constructor)) void load()
{
    std::thread(throw_and_catch).join();
}

} // namespace
