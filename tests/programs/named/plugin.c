/* Built with several NAMEs, so that different functions have the same offset. */
static int NAME(void)
{
    return 1;
}

int enter(void)
{
    return NAME();
}
