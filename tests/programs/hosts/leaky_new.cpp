// Leaks through operator new.
int main()
{
    static char *volatile block;
    for (int i = 0; i < 100; i++)
        block = new char[100000];
    return !block;
}
