/* Opens, calls and closes each library, and prints where it was. A folder is entered between
 * opening the next library and calling it. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int main(int count, char **words)
{
    for (int i = 1; i < count; i++) {
        const char *folder = strstr(words[i], ".so") ? "." : words[i++];
        void *library = dlopen(words[i], RTLD_NOW);
        if (!library || chdir(folder))
            return 1;
        int (*enter)(void) = (int (*)(void))dlsym(library, "enter");
        printf("%p\n", (void *)enter);
        enter();
        dlclose(library);
    }
    return 0;
}
