static volatile int sink;

static void tiny(void)
{
    sink++;
}

static void rare(void)
{
    for (int i = 0; i < 100000; i++)
        tiny();
}

int main(void)
{
    rare();
    return 0;
}
